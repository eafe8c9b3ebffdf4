"""CUDA-Q Realtime's UDP transport, in a queue pair's shape: one frame a datagram."""

from qpulink import _native
from qpulink.link.base import Site
from qpulink.link.queue_pair import OWN_SLOTS, Endpoint, Geometry, QueuePair
from qpulink.link.settings import LinkSettings
from qpulink.link.sockets import allow_fragments, bound_socket, choose_route, host_and_port

LONGEST_DATAGRAM = 65507


class UdpQueuePair(QueuePair):
    def __init__(self, settings: LinkSettings, site: Site, geometry: Geometry | None = None) -> None:
        address, mtu = choose_route(settings, site)
        self._socket = allow_fragments(bound_socket(address))
        self._capacity = LONGEST_DATAGRAM if geometry else mtu
        slots, slot_size = geometry or (OWN_SLOTS, mtu)
        port = self._socket.getsockname()[1]
        self.endpoint = Endpoint(address=address, udp_port=port, mtu=mtu, slots=slots, slot_size=slot_size)

    def connect(
        self, peer: Endpoint, counters: _native.Counters, *, writes: bool = True, is_bulk: bool = False
    ) -> _native.Port:
        far = host_and_port(peer.address, peer.udp_port)
        return _native.udp_port(self._socket.fileno(), far, self._capacity, is_bulk, counters)

    def close(self) -> None:
        self._socket.close()
