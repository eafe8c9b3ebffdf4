import enum
from collections.abc import Callable, Sequence
from typing import Any

SCALARS: tuple[str, ...]
SHAPES: tuple[str, ...]
FUNCTIONS: tuple[str, ...]
GATES: tuple[tuple[str, int, int], ...]
OPCODES: tuple[tuple[str, str, int], ...]
PROGRAM_MAGIC: int
PROGRAM_VERSION: int
LIST_TAG: int
RING_SIZE: int
SLOT_COUNT: int
FRAME_CAPACITY: int
TRAILER_SIZE: int
ROCE_OVERHEAD: int
BATCH: int

class Mapping:
    def __init__(self, descriptor: int, size: int, /) -> None: ...
    def __buffer__(self, flags: int, /) -> memoryview: ...
    @property
    def address(self) -> int: ...

class Channel:
    def send(self, frame: bytes, /) -> bool: ...
    def receive(self, timeout: float) -> bytes | None: ...

def shm_channel(descriptor: int, is_host: bool) -> Channel: ...

class Counters:
    def read(self) -> dict[str, int]: ...

class SlotRing:
    def __init__(self, address: int, rkey: int, slots: int, slot_size: int) -> None: ...

class Port:
    def send(self, message: bytes, /) -> None: ...
    def receive(self) -> bytes | None: ...

def udp_port(
    socket: int, peer: tuple[int, int], capacity: int, is_bulk: bool, counters: Counters
) -> Port: ...
def udp_server_port(socket: int, /) -> Port: ...
def roce_port(
    socket: int,
    qp: int,
    ring: SlotRing,
    peer: tuple[int, int],
    peer_qp: int,
    peer_ring: SlotRing | None,
    peer_is_socket: bool,
    mtu: int,
    first_psn: int,
    is_bulk: bool,
    counters: Counters,
) -> Port: ...
def faulty_port(port: Port, rates: Sequence[float], seed: int, counters: Counters) -> Port: ...

HAS_VERBS: bool  # without it, the next two are missing

class VerbsPort(Port):
    def close(self) -> None: ...

def verbs_port(
    pointers: tuple[int, ...],
    qp: int,
    ring: tuple[int, int, int, int],
    receives: tuple[int, int, int, int],
    sends: tuple[int, int, int, int],
    longest_inline: int,
    peer_ring: SlotRing | None,
    counters: Counters,
) -> VerbsPort: ...

class PortChannel(Channel):
    def close(self) -> None: ...
    def is_lost(self) -> bool: ...

def reliable_channel(
    port: Port,
    longest_message: int,
    session: int,
    peer_session: int,
    patience_ns: int,
    has_crc: bool,
    is_bulk: bool,
    counters: Counters,
) -> PortChannel: ...
def bare_channel(
    port: Port,
    is_caller: bool,
    longest_frame: int,
    padded_size: int,
    slots: int,
    patience_ns: int,
    counters: Counters,
) -> PortChannel: ...

class CopyClient:
    def __init__(self, channel: Channel, /) -> None: ...
    def write(self, key: int, offset: int, source: memoryview, check: Callable[[], None], /) -> None: ...
    def read(self, key: int, offset: int, destination: memoryview, check: Callable[[], None], /) -> None: ...

class CopyServer:
    def __init__(self, channel: Channel, /) -> None: ...
    def run(self) -> None: ...
    def expose(self, key: int, memory: Mapping, /) -> None: ...
    def withdraw(self, key: int, /) -> None: ...

def call_remotely(
    channel: Channel,
    launch: int,
    function_id: int,
    parameters: list[int],
    results: list[int],
    is_packed: bool,
    request: bytes,
    check: Callable[[], None],
    /,
) -> bytes | tuple[int, str]: ...
def encode(types: list[int], labels: list[str], values: tuple[object, ...], is_call: bool) -> bytes: ...
def decode(types: list[int], outputs: list[tuple[int, int]], payload: bytes) -> list[Any]: ...

class Convention(enum.Enum):
    PLAIN = 0
    STATUS = 1
    WIDE = 2

class Turn: ...

class Handler:
    def call(self, request: bytes, turn: Turn, /) -> bytes | tuple[bool, str, BaseException | None]: ...
    def packed(self) -> Handler: ...

def python_handler(
    parameters: list[int], results: list[int], function: object, is_tuple: bool, /
) -> Handler: ...
def compiled_handler(
    parameters: list[int], results: list[int], address: int, convention: Convention, /
) -> Handler: ...

class Dispatcher:
    def __init__(self, channel: Channel, /) -> None: ...
    def serve(self, on_fault: Callable[[int, int, str, BaseException | None], None] | None) -> None: ...
    def prepare(self, launch: int, handlers: list[tuple[int, Handler, Turn | None]], /) -> None: ...
    def abandon(self, launch: int, /) -> None: ...
    def stop(self) -> None: ...
    def is_idle(self) -> bool: ...
    def running(self) -> int | None: ...
    def take_exception(self) -> BaseException | None: ...
    def raise_in_callback(self, exception: type[BaseException], /) -> None: ...

def become_controller() -> None: ...

class Program:
    def __init__(self, code: bytes, /) -> None: ...

class Launch:
    def __init__(
        self,
        program: Program,
        arguments: bytes,
        routes: list[tuple[Channel, bool]],
        number: int,
        shots: int,
        seed: int,
        memory: int,
        durations: Sequence[int],
    ) -> None: ...
    def advance(self, slice_ns: int) -> bool: ...
    def cancel(self) -> None: ...
    def fault(self) -> tuple[str, str, int | None, int | None] | None: ...
    def columns(self) -> list[bytes]: ...
    def latencies(self) -> dict[int, tuple[int, int, int, int, int]]: ...
    def duration_ns(self) -> int: ...
