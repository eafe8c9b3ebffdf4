"""The control channel, and its form between two local processes.

There a packet is one datagram, so Ctrl-C can never leave half of one in the socket. A packet that is too
long for that crosses in a memfd.
"""

import itertools
import os
import select
import socket
import struct
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from typing import NamedTuple

from qpulink.errors import LinkError
from qpulink.wire.messages import Message

_MAX_DATAGRAM = 1 << 15
_MAX_DESCRIPTORS = 4
_HEADER = struct.Struct("<QI")  # the request's number, and how many parts follow, each sized by a u64
_IN_A_FILE = b"\0"


class Packet(NamedTuple):
    number: int
    message: Message
    parts: Sequence[bytes | memoryview] = ()
    descriptors: Sequence[int] = ()


class Control(ABC):
    """Raises `ConnectionError` once the peer has gone."""

    @abstractmethod
    def send(self, packet: Packet) -> None: ...

    @abstractmethod
    def receive(self, timeout: float | None) -> Packet | None:
        """The receiver owns the packet's descriptors."""

    @abstractmethod
    def close(self) -> None: ...


class LocalControl(Control):
    def __init__(self, connection: socket.socket) -> None:
        connection.setblocking(True)  # whatever the program's default time-out is
        self._socket = connection
        self._poll = select.poll()
        self._poll.register(connection, select.POLLIN)

    @staticmethod
    def socket_pair() -> tuple[socket.socket, socket.socket]:
        return socket.socketpair(socket.AF_UNIX, socket.SOCK_SEQPACKET)

    def send(self, packet: Packet) -> None:
        parts = serialize_packet(packet)
        if sum(map(len, parts)) <= _MAX_DATAGRAM:
            self._send(b"".join(parts), packet.descriptors)
            return
        with open(os.memfd_create("qpulink"), "wb") as file:
            file.writelines(parts)
            file.flush()
            self._send(_IN_A_FILE, [*packet.descriptors, file.fileno()])

    def receive(self, timeout: float | None) -> Packet | None:
        if timeout is not None and not self._poll.poll(1000 * timeout):
            return None
        data, extras, _, _ = self._socket.recvmsg(
            _MAX_DATAGRAM, socket.CMSG_SPACE(4 * _MAX_DESCRIPTORS), socket.MSG_CMSG_CLOEXEC
        )
        if not data:
            raise ConnectionResetError("the peer closed the control channel")
        descriptors = [number for _, _, numbers in extras for number in memoryview(numbers).cast("i")]
        if data == _IN_A_FILE and descriptors:
            with open(descriptors.pop(), "rb") as file:
                file.seek(0)
                data = file.read()
        return parse_packet(memoryview(data), descriptors, Message.decode)

    def close(self) -> None:
        self._socket.close()

    def _send(self, data: bytes, descriptors: Sequence[int]) -> None:
        rights = struct.pack(f"{len(descriptors)}i", *descriptors)
        extras = [(socket.SOL_SOCKET, socket.SCM_RIGHTS, rights)] if rights else []
        self._socket.sendmsg([data], extras, socket.MSG_NOSIGNAL)


def serialize_packet(packet: Packet) -> list[bytes | memoryview]:
    parts = [packet.message.encode(), *packet.parts]
    return [
        _HEADER.pack(packet.number, len(parts)) + struct.pack(f"<{len(parts)}Q", *map(len, parts)),
        *parts,
    ]


def parse_packet(data: memoryview, descriptors: list[int], decode: Callable[[bytes], Message]) -> Packet:
    try:
        number, count = _HEADER.unpack_from(data)
        sizes = struct.unpack_from(f"<{count}Q", data, _HEADER.size)
    except struct.error:
        raise LinkError("a control packet is cut short") from None
    ends = list(itertools.accumulate(sizes, initial=_HEADER.size + 8 * count))
    if count == 0 or ends[-1] != len(data):
        raise LinkError("a control packet's length is wrong")
    text, *parts = (data[start:end] for start, end in itertools.pairwise(ends))
    return Packet(number, decode(bytes(text)), parts, descriptors)
