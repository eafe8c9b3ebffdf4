"""What every link offers: registered memory for bulk copies, and channels of frames for calls.

The shape is RDMA's. One end registers memory or opens a channel and gets a ticket, the ticket crosses on the
control channel, and the other end presents it. After that the control channel takes no part.
"""

import os
from abc import ABC, abstractmethod
from dataclasses import dataclass, field
from typing import Any, Self

from qpulink import _native


@dataclass
class Ticket:
    """What the peer needs to reach a region or a channel. As a context, it closes its descriptors."""

    data: dict[str, Any]
    descriptors: list[int] = field(default_factory=list)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        while self.descriptors:
            os.close(self.descriptors.pop())


class Region(ABC):
    """Registered memory, this end's or the peer's. A copy is complete on return."""

    address: int  # where its owner has it
    size: int

    @abstractmethod
    def write(self, offset: int, source: memoryview) -> None: ...

    @abstractmethod
    def read(self, offset: int, destination: memoryview) -> None: ...

    @abstractmethod
    def buffer(self) -> memoryview | None:
        """The memory itself, if this process can address it. It stays readable after `close`."""

    @abstractmethod
    def close(self) -> None: ...


class Link(ABC):
    """One end of a link."""

    @abstractmethod
    def register(self, size: int) -> tuple[Region, Ticket]:
        """Reserves zeroed memory at this end, or raises `OutOfMemory`."""

    @abstractmethod
    def attach(self, ticket: Ticket) -> Region:
        """Reaches memory that the peer registered."""

    @abstractmethod
    def open_channel(self) -> tuple[_native.Channel, Ticket]:
        """The host's end of a new channel."""

    @abstractmethod
    def accept_channel(self, ticket: Ticket) -> _native.Channel:
        """The controller's end of it."""
