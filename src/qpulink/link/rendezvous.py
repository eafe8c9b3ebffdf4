"""The 12 bytes that each end of CUDA-Q Realtime's cpu_roce transport sends over TCP."""

import socket
import struct
from typing import NamedTuple, Self

from qpulink.errors import LinkError
from qpulink.link.queue_pair import Endpoint

_RECORD = struct.Struct(">II4s")
RECORD_SIZE = _RECORD.size

# Replies are SENDs, so nobody uses a caller's rkey. Our callers put this there, and our servers answer with
# it and with no queue pair. The connection then becomes a control channel.
MARK = int.from_bytes(b"QLNK")


class Record(NamedTuple):
    qp: int
    rkey: int
    address: str

    @classmethod
    def decode(cls, data: bytes) -> Self:
        qp, rkey, address = _RECORD.unpack(data)
        if qp >> 24:
            raise LinkError(f"the peer's rendezvous record is not cpu_roce's: {data!r}")
        return cls(qp, rkey, socket.inet_ntoa(address))

    def encode(self) -> bytes:
        return _RECORD.pack(self.qp, self.rkey, socket.inet_aton(self.address))

    def endpoint(self, own: Endpoint) -> Endpoint:
        """The ring's geometry and the MTU are not exchanged, so the peer's are taken to be our own."""
        return Endpoint(**self._asdict(), mtu=own.mtu, slots=own.slots, slot_size=own.slot_size)


OURS = Record(0, MARK, "0.0.0.0")
