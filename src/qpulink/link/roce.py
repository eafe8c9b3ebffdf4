"""RoCEv2 UC queue pairs on ordinary UDP sockets, with no card and no privileges."""

import contextlib
import secrets

from qpulink import _native
from qpulink.errors import LinkError
from qpulink.link.base import Site
from qpulink.link.queue_pair import OWN_SLOTS, ROCE_PORT, Endpoint, Geometry, QueuePair
from qpulink.link.settings import LinkSettings
from qpulink.link.sockets import SharedPort, bound_socket, choose_route, host_and_port


class RoceQueuePair(QueuePair):
    def __init__(self, settings: LinkSettings, site: Site, geometry: Geometry | None = None) -> None:
        address, mtu = choose_route(settings, site)
        self._closing = contextlib.ExitStack()
        index = 0
        if geometry or site.peer_link == "verbs":  # cards and the kernel send only to the standard port
            try:
                self._socket, index = SharedPort.borrow(address, ROCE_PORT, self._closing)
            except LinkError as error:
                raise LinkError(
                    f"{error}. A RoCE peer that is not qpulink's 'roce' link sends only to that port. Give "
                    "this end an address of its own, or use link='verbs' if a card or Soft-RoCE has this one."
                ) from None
        else:
            self._socket = self._closing.enter_context(bound_socket(address))
        slots, slot_size = geometry or (OWN_SLOTS, mtu)
        self.endpoint = Endpoint(
            address=address,
            udp_port=self._socket.getsockname()[1],
            qp=(1 + secrets.randbelow(0xFFFE)) << 8 | index,
            psn=0 if geometry else secrets.randbits(24),
            mtu=mtu,
            rkey=secrets.randbits(32),
            slots=slots,
            slot_size=slot_size,
            is_socket=True,
        )

    def connect(
        self, peer: Endpoint, counters: _native.Counters, *, writes: bool = True, is_bulk: bool = False
    ) -> _native.Port:
        return _native.roce_port(
            socket=self._socket.fileno(),
            qp=self.endpoint.qp,
            ring=self.endpoint.ring(),
            peer=host_and_port(peer.address, peer.udp_port),
            peer_qp=peer.qp,
            peer_ring=peer.ring() if writes else None,
            peer_is_socket=peer.is_socket,
            mtu=min(self.endpoint.mtu, peer.mtu),
            first_psn=self.endpoint.psn,
            is_bulk=is_bulk,
            counters=counters,
        )

    def close(self) -> None:
        self._closing.close()
