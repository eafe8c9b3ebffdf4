"""A link over a network: reliable channels on queue pairs of any kind, one of them for copies."""

import contextlib
import itertools
import os
import secrets
import threading
from collections.abc import Callable
from typing import Annotated, Any, TypeVar

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from qpulink import _native
from qpulink.errors import LinkError
from qpulink.link.base import Ask, Link, Region, Site, Ticket, check_range
from qpulink.link.queue_pair import Endpoint, Geometry, QueuePair
from qpulink.link.roce import RoceQueuePair
from qpulink.link.settings import LinkCounters, LinkSettings
from qpulink.link.shm import ShmLink
from qpulink.link.udp import UdpQueuePair
from qpulink.link.verbs import VerbsQueuePair

_QUEUE_PAIRS: dict[str, type[QueuePair]] = {
    "roce": RoceQueuePair,
    "verbs": VerbsQueuePair,
    "udp": UdpQueuePair,
}
_SLICE = 8 << 20  # bytes that are copied between chances for Ctrl-C

_U64 = Annotated[int, Field(ge=0, lt=2**64)]
_Model = TypeVar("_Model", bound=BaseModel)


class _ChannelTicket(BaseModel):
    model_config = ConfigDict(strict=True, extra="forbid")
    endpoint: Endpoint
    session: Annotated[int, Field(ge=0, lt=2**32)]
    needs_crc: bool


class _RegionTicket(BaseModel):
    model_config = ConfigDict(strict=True, extra="forbid")
    key: _U64
    address: _U64
    size: _U64


class NetworkLink(Link):
    def __init__(self, settings: LinkSettings, site: Site) -> None:
        self._settings, self._site = settings, site
        self._counters = _native.Counters()
        self._channels: list[_native.PortChannel] = []
        self._connected: list[tuple[Endpoint, Endpoint]] = []
        self._seeds = itertools.count()
        self._closing = contextlib.ExitStack()
        self._owner = os.getpid()

    def open_channel(self, ask: Ask) -> _native.PortChannel:
        return self._open(ask, is_bulk=False)

    def accept_channel(self, ticket: Ticket) -> tuple[_native.PortChannel, dict[str, Any]]:
        return self._accept(ticket, is_bulk=False)

    def open_copies(self, ask: Ask, check: Callable[[], None]) -> None:
        self._check = check
        self._client = _native.CopyClient(self._open(ask, is_bulk=True))

    def accept_copies(self, ticket: Ticket) -> dict[str, Any]:
        channel, answer = self._accept(ticket, is_bulk=True)
        self._server = _native.CopyServer(channel)
        threading.Thread(target=self._server.run, name="qpulink copies", daemon=True).start()
        return answer

    def register(self, size: int) -> tuple[Region, Ticket]:
        region, local = ShmLink().register(size)
        local.close()
        self._server.expose(key := secrets.randbits(64), region.mapping)
        region.on_close = lambda: self._server.withdraw(key)
        return region, Ticket({"key": key, "address": region.address, "size": size})

    def attach(self, ticket: Ticket) -> Region:
        return _PeersRegion(self._client, self._check, _parse(_RegionTicket, ticket.data))

    def queue_pairs(self) -> list[dict[str, Any]]:
        return [{"local": own.model_dump(), "peer": peer.model_dump()} for own, peer in self._connected]

    def counters(self) -> LinkCounters:
        return LinkCounters(**self._counters.read())

    def is_lost(self) -> bool:
        return any(channel.is_lost() for channel in self._channels)

    def close(self) -> None:
        if os.getpid() == self._owner:  # a forked child has none of the channels' threads
            self._channels.clear()
            self._closing.close()

    def queue_pair(self, geometry: Geometry | None = None) -> QueuePair:
        """One that lasts as long as the link."""
        pair = _QUEUE_PAIRS[self._settings.name](self._settings, self._site, geometry)
        self._closing.callback(pair.close)
        return pair

    def bare_channel(
        self,
        make_port: Callable[[_native.Counters], _native.Port],
        geometry: Geometry,
        *,
        is_caller: bool,
        padded_size: int = 0,
    ) -> _native.PortChannel:
        """A channel to someone else's endpoint."""
        channel = _native.bare_channel(
            port=self._with_faults(make_port(self._counters), is_caller),
            is_caller=is_caller,
            longest_frame=padded_size or geometry.slot_size,
            padded_size=padded_size,
            slots=geometry.slots,
            patience_ns=round(self._settings.peer_timeout * 1e9),
            counters=self._counters,
        )
        return self._keep(channel)

    def _open(self, ask: Ask, is_bulk: bool) -> _native.PortChannel:
        own = self._ticket_for(pair := self.queue_pair())
        peer = _parse(_ChannelTicket, ask(Ticket(own.model_dump())))
        return self._join(pair, own, peer, is_bulk, is_opener=True)

    def _accept(self, ticket: Ticket, is_bulk: bool) -> tuple[_native.PortChannel, dict[str, Any]]:
        peer = _parse(_ChannelTicket, ticket.data)
        own = self._ticket_for(pair := self.queue_pair())
        return self._join(pair, own, peer, is_bulk, is_opener=False), own.model_dump()

    def _ticket_for(self, pair: QueuePair) -> _ChannelTicket:
        """Between two of our RoCE sockets the ICRC is enough, unless messages are damaged above it."""
        corrupts = self._settings.faults is not None and self._settings.faults.corruption > 0
        needs_crc = corrupts or not pair.endpoint.is_socket
        return _ChannelTicket(endpoint=pair.endpoint, session=secrets.randbits(32), needs_crc=needs_crc)

    def _join(
        self, pair: QueuePair, own: _ChannelTicket, peer: _ChannelTicket, is_bulk: bool, is_opener: bool
    ) -> _native.PortChannel:
        self._connected.append((own.endpoint, peer.endpoint))
        channel = _native.reliable_channel(
            port=self._with_faults(pair.connect(peer.endpoint, self._counters, is_bulk=is_bulk), is_opener),
            longest_message=min(own.endpoint.mtu, peer.endpoint.mtu),
            session=own.session,
            peer_session=peer.session,
            patience_ns=round(self._settings.peer_timeout * 1e9),
            has_crc=own.needs_crc or peer.needs_crc,
            is_bulk=is_bulk,
            counters=self._counters,
        )
        return self._keep(channel)

    def _with_faults(self, port: _native.Port, is_opener: bool) -> _native.Port:
        if not (faults := self._settings.faults):
            return port
        seed = faults.seed ^ (2 * next(self._seeds) + is_opener) << 48  # another for each port
        rates = faults.loss, faults.duplication, faults.reordering, faults.corruption
        return _native.faulty_port(port, rates, seed % 2**64, self._counters)

    def _keep(self, channel: _native.PortChannel) -> _native.PortChannel:
        self._channels.append(channel)
        self._closing.callback(channel.close)
        return channel


class _PeersRegion(Region):
    def __init__(self, client: _native.CopyClient, check: Callable[[], None], ticket: _RegionTicket) -> None:
        self._client, self._check, self._key = client, check, ticket.key
        self.address, self.size = ticket.address, ticket.size

    def write(self, offset: int, source: memoryview) -> None:
        self._copy(self._client.write, offset, source)

    def read(self, offset: int, destination: memoryview) -> None:
        self._copy(self._client.read, offset, destination)

    def buffer(self) -> None:
        return None

    def close(self) -> None:
        pass

    def _copy(self, move: Callable[..., None], offset: int, data: memoryview) -> None:
        check_range(offset, len(data), self.size)
        for start in range(0, len(data), _SLICE):
            move(self._key, offset + start, data[start : start + _SLICE], self._check)


def _parse(model: type[_Model], data: dict[str, Any]) -> _Model:
    try:
        return model.model_validate(data)
    except ValidationError as error:
        raise LinkError(f"the peer sent an invalid ticket: {error}") from None
