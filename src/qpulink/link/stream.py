"""The control channel between two hosts, over TCP. Every message is limited in size, and validated."""

import contextlib
import functools
import io
import json
import math
import select
import socket
import struct
import threading
import time
from collections.abc import Iterator
from typing import Any

from pydantic import TypeAdapter, ValidationError

from qpulink.errors import LinkError, UsageError
from qpulink.link.control import Control, Packet, parse_packet, serialize_packet
from qpulink.link.sockets import kept_from_children
from qpulink.wire.messages import Message

SMALL_PACKET = 1 << 20  # the most for a message, and for a packet from a peer that has proved nothing
LARGE_PACKET = 1 << 31  # with a program, arguments or results beside it
_LENGTH = struct.Struct("<Q")
_CHUNK = 1 << 20

Address = tuple[str, int]


class StreamControl(Control):
    """Progress is recorded by the same C call that makes it, so Ctrl-C never loses part of a packet."""

    def __init__(self, connection: socket.socket, limit: int = SMALL_PACKET) -> None:
        connection.setblocking(True)
        connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, True)
        self.socket, self.limit = kept_from_children(connection), limit
        self._incoming = io.BytesIO()
        self._outgoing: tuple[bytes, list[int]] = (
            b"",
            [],
        )  # a packet, and the sizes of the parts that have left
        self._sending = threading.Lock()
        self._poll = select.poll()
        self._poll.register(connection, select.POLLIN)

    def expect_answers_within(self, seconds: float) -> None:
        """The kernel does the asking, so an idle process stays asleep."""
        self.socket.setsockopt(socket.SOL_SOCKET, socket.SO_KEEPALIVE, True)
        self.socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_KEEPIDLE, 1)
        self.socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_KEEPINTVL, 1)
        self.socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_USER_TIMEOUT, math.ceil(1000 * seconds))

    def send(self, packet: Packet) -> None:
        parts = serialize_packet(packet)
        if (size := sum(map(len, parts))) > self.limit:
            raise LinkError(
                f"{size} bytes cannot cross the control channel, which takes {self.limit} at once"
            )
        self.send_bytes(b"".join([_LENGTH.pack(size), *parts]))

    def send_bytes(self, data: bytes) -> None:
        with self._sending, _as_connection_error():
            self._finish_sending()
            self._outgoing = data, []
            self._finish_sending()
            self._outgoing = b"", []

    def receive(self, timeout: float | None) -> Packet | None:
        deadline = time.monotonic() + (math.inf if timeout is None else timeout)
        if not self._fill(_LENGTH.size, deadline):
            return None
        (size,) = _LENGTH.unpack_from(self._incoming.getbuffer())
        if size > self.limit:
            raise LinkError(f"the peer announced a control packet of {size} bytes; the limit is {self.limit}")
        if not self._fill(_LENGTH.size + size, deadline):
            return None
        return parse_packet(memoryview(self._take())[_LENGTH.size :], [], _validate)

    def receive_bytes(self, size: int, timeout: float) -> bytes:
        if not self._fill(size, time.monotonic() + timeout):
            raise TimeoutError(f"no answer came in {timeout:g} s")
        return self._take()

    def close(self) -> None:
        self.socket.close()

    def has_ended(self) -> bool:
        if self.socket.fileno() < 0:
            return True
        watch = select.poll()
        watch.register(self.socket, select.POLLRDHUP)
        return bool(watch.poll(0))

    def hang_up(self) -> None:
        """Ends the connection for every thread and process that has it."""
        with contextlib.suppress(OSError):
            self.socket.shutdown(socket.SHUT_RDWR)

    def _finish_sending(self) -> None:
        data, sent = self._outgoing
        while (done := sum(sent)) < len(data):
            sent.extend(map(self.socket.send, [memoryview(data)[done:]], [socket.MSG_NOSIGNAL]))

    def _fill(self, size: int, deadline: float) -> bool:
        while (had := self._incoming.tell()) < size:
            left = max(deadline - time.monotonic(), 0)
            if not self._poll.poll(None if math.isinf(left) else 1000 * left):
                return False
            with _as_connection_error():
                self._incoming.writelines(map(self.socket.recv, [min(size - had, _CHUNK)]))
            if self._incoming.tell() == had:
                raise ConnectionResetError("the peer closed the control channel")
        return True

    def _take(self) -> bytes:
        whole, self._incoming = self._incoming, io.BytesIO()
        return whole.getvalue()


def parse_address(address: object, *, to_listen: bool = False) -> Address:
    """From "host:port" or a pair. Port 0 asks a listener for any free one."""
    host, port = address.rpartition(":")[::2] if isinstance(address, str) else _pair(address)
    if isinstance(port, str) and port.isascii() and port.isdigit():
        port = int(port)
    if not host or not isinstance(host, str) or type(port) is not int or not (not to_listen) <= port < 2**16:
        raise UsageError(f"an address is 'host:port' or a (host, port) pair; got {address!r}")
    if ":" in host:
        raise UsageError(f"only IPv4 is supported; got {address!r}")
    return host, port


def resolve(host: str) -> str:
    try:
        return socket.gethostbyname(host)
    except (OSError, ValueError) as error:
        raise LinkError(f"cannot find an IPv4 address for {host!r}: {error}") from None


def connect(address: Address, timeout: float) -> StreamControl:
    """Raises `OSError` if nobody is there."""
    return StreamControl(socket.create_connection((resolve(address[0]), address[1]), timeout))


def _pair(address: object) -> tuple[Any, Any]:
    return (
        (address[0], address[1]) if isinstance(address, tuple | list) and len(address) == 2 else (None, None)
    )


@contextlib.contextmanager
def _as_connection_error() -> Iterator[None]:
    """A time-out or a lost route ends a TCP connection as surely as a reset does."""
    try:
        yield
    except ConnectionError:
        raise
    except OSError as error:
        raise ConnectionAbortedError(error.errno, error.strerror) from None


def _validate(text: bytes) -> Message:
    if len(text) > SMALL_PACKET:
        raise LinkError(f"a control message of {len(text)} bytes is too long")
    message = Message.decode(text)
    try:
        return _adapter(type(message).__name__).validate_json(json.dumps(vars(message)), strict=True)
    except ValidationError as error:
        raise LinkError(f"a control message is invalid: {error}") from None


@functools.cache
def _adapter(kind: str) -> TypeAdapter[Message]:
    return TypeAdapter(Message._kinds[kind])
