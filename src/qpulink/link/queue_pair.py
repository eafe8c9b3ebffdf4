"""One end of an unreliable connection. Python sets it up, and gives the native core a port."""

from abc import ABC, abstractmethod
from typing import Annotated, NamedTuple

from pydantic import BaseModel, ConfigDict, Field

from qpulink import _native
from qpulink.link.base import Site
from qpulink.link.settings import MTUS, LinkSettings

ROCE_PORT = 4791
# A window of frames, and the probes and duplicates that may come with it while nobody reads.
OWN_SLOTS = 256

_BYTE = r"(25[0-5]|2[0-4][0-9]|1[0-9][0-9]|[1-9]?[0-9])"


class Endpoint(BaseModel):
    """What a peer needs to reach a queue pair. It has a ring of slots, which the peer may write to."""

    model_config = ConfigDict(frozen=True, strict=True, extra="forbid")

    address: Annotated[str, Field(pattern=rf"^({_BYTE}\.){{3}}{_BYTE}$")]
    udp_port: Annotated[int, Field(ge=1, lt=2**16)] = ROCE_PORT
    qp: Annotated[int, Field(ge=0, lt=2**24)] = 0
    psn: Annotated[int, Field(ge=0, lt=2**24)] = 0  # of the first packet that it sends
    mtu: Annotated[int, Field(ge=MTUS[0], le=MTUS[-1])]
    rkey: Annotated[int, Field(ge=0, lt=2**32)] = 0
    ring_address: Annotated[int, Field(ge=0, lt=2**64)] = 0
    slots: Annotated[int, Field(ge=1, le=4096)]
    slot_size: Annotated[int, Field(ge=24, lt=2**32)]
    is_socket: bool = False  # it is our own RoCE, and not a card or the kernel

    def ring(self) -> _native.SlotRing:
        return _native.SlotRing(self.ring_address, self.rkey, self.slots, self.slot_size)


class Geometry(NamedTuple):
    """The ring that someone else's endpoint expects. Such a ring lies at address 0, and PSNs start at 0."""

    slots: int
    slot_size: int


class QueuePair(ABC):
    """With no geometry, the peer is our own, and the ring has `OWN_SLOTS` slots of one packet each."""

    endpoint: Endpoint

    @abstractmethod
    def __init__(self, settings: LinkSettings, site: Site, geometry: Geometry | None = None) -> None:
        """Raises `DeviceUnavailable` or `LinkError`."""

    @abstractmethod
    def connect(
        self, peer: Endpoint, counters: _native.Counters, *, writes: bool = True, is_bulk: bool = False
    ) -> _native.Port:
        """The port writes to the peer's ring, or else uses SENDs. It receives both."""

    @abstractmethod
    def close(self) -> None:
        """The port's channel must be closed first. Idempotent."""
