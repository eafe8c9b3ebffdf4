"""What the host and the controller say on the control channel. Bulk data travels beside a message."""

import json
from dataclasses import dataclass
from typing import Any, ClassVar

from qpulink.errors import LinkError


@dataclass
class Message:
    _kinds: ClassVar[dict[str, type["Message"]]] = {}

    def __init_subclass__(cls) -> None:
        Message._kinds[cls.__name__] = cls

    def encode(self) -> bytes:
        return json.dumps([type(self).__name__, vars(self)]).encode()

    @staticmethod
    def decode(text: bytes) -> "Message":
        try:
            kind, fields = json.loads(text.decode())
            return Message._kinds[kind](**fields)
        except (ValueError, KeyError, TypeError) as error:
            raise LinkError(f"a control message is corrupt: {error!r}") from None


@dataclass
class OpenChannel(Message):
    """Gives the controller the far end of a callback device's channel."""

    device: int
    ticket: dict[str, Any]


@dataclass
class Allocate(Message):
    size: int


@dataclass
class Allocated(Message):
    region: int
    ticket: dict[str, Any]


@dataclass
class Free(Message):
    region: int


@dataclass
class Upload(Message):
    """The program's bytes travel beside it."""


@dataclass
class Uploaded(Message):
    program: int


@dataclass
class Unload(Message):
    program: int


@dataclass
class Trigger(Message):
    """The arguments' payload travels beside it. The reply is `Finished` or `Faulted`."""

    program: int
    routes: list[int]  # a device for each entry of the call table
    launch: int
    shots: int
    seed: int


@dataclass
class Cancel(Message):
    """Ends the launch that is running, which then gets no reply."""


@dataclass
class Finished(Message):
    """Each field's elements, and then its lengths, travel beside it."""

    duration_ns: int
    latencies: list[list[int]]  # function id, count, p50, p99, p99.9 and max


@dataclass
class Faulted(Message):
    kind: str
    text: str
    instruction: int | None
    call: int | None


@dataclass
class Done(Message):
    pass


@dataclass
class Refused(Message):
    error: str  # the name of a class in qpulink.errors
    text: str
