"""UDP sockets, set up as RoCE needs them."""

import contextlib
import ctypes
import errno
import os
import socket
import struct
import threading
import weakref
from collections.abc import Iterator
from typing import ClassVar

from qpulink import _native
from qpulink.errors import LinkError
from qpulink.link.base import Site
from qpulink.link.settings import MTUS, LinkSettings

LOOPBACK = "127.0.0.1"

# Linux's numbers, which Python's socket module lacks.
_IP_MTU_DISCOVER, _IP_PMTUDISC_DO, _IP_MTU, _SO_ATTACH_REUSEPORT_CBPF = 10, 2, 14, 51

_HEADERS = 20 + 8 + _native.ROCE_OVERHEAD  # with IP's and UDP's
_BUFFER = 4 << 20  # the kernel grants less unless it is configured for more

_PRIVATE: weakref.WeakSet[socket.socket] = weakref.WeakSet()


def kept_from_children(own: socket.socket) -> socket.socket:
    """A forked child's copy would keep a port taken, or a dead client looking alive."""
    _PRIVATE.add(own)
    return own


def _close_private() -> None:
    for each in list(_PRIVATE):
        each.close()


os.register_at_fork(after_in_child=_close_private)


@contextlib.contextmanager
def reporting(action: str) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        hint = "; if an earlier server has it, close that" if error.errno == errno.EADDRINUSE else ""
        raise LinkError(f"cannot {action}: {error.strerror or error}{hint}") from None


def bound_socket(address: str, port: int = 0, *, shared: bool = False) -> socket.socket:
    """It never fragments, and is left unconnected, so Linux sends 0 in the IP identification field."""
    with reporting(f"bind UDP port {port} of {address}"), contextlib.ExitStack() as on_failure:
        udp = on_failure.enter_context(socket.socket(socket.AF_INET, socket.SOCK_DGRAM))
        udp.setsockopt(socket.IPPROTO_IP, _IP_MTU_DISCOVER, _IP_PMTUDISC_DO)
        udp.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, _BUFFER)
        udp.setsockopt(socket.SOL_SOCKET, socket.SO_SNDBUF, _BUFFER)
        udp.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEPORT, shared)
        udp.bind((address, port))
        on_failure.pop_all()
    return kept_from_children(udp)


def allow_fragments(udp: socket.socket) -> socket.socket:
    udp.setsockopt(socket.IPPROTO_IP, _IP_MTU_DISCOVER, 0)
    return udp


def choose_route(settings: LinkSettings, site: Site) -> tuple[str, int]:
    """This end's address and MTU: those that were set, or else the route's to the peer. Nothing is sent."""
    peer = site.peer_address or settings.address or LOOPBACK
    with reporting(f"find a route to {peer}"), socket.socket(socket.AF_INET, socket.SOCK_DGRAM) as probe:
        probe.connect((peer, 9))
        address, room = probe.getsockname()[0], probe.getsockopt(socket.IPPROTO_IP, _IP_MTU) - _HEADERS
    fitting = max((mtu for mtu in MTUS if mtu <= room), default=MTUS[0])
    if settings.mtu and settings.mtu > fitting:
        raise LinkError(f"mtu={settings.mtu} does not fit the route to {peer}, which takes {fitting}")
    return settings.address or site.address or address, settings.mtu or fitting


def host_and_port(address: str, port: int) -> tuple[int, int]:
    return int.from_bytes(socket.inet_aton(address)), port


class SharedPort:
    """Sockets on one UDP port. The kernel gives a packet to the one that its QP number's low byte names.

    Closing one would renumber the others, so a socket is lent and returned, and they all close together.
    """

    _ports: ClassVar[dict[tuple[str, int], "SharedPort"]] = {}
    _lock = threading.Lock()

    def __init__(self, address: str, port: int) -> None:
        bound_socket(address, port).close()  # fails if another process has the port, even to share
        self._key = address, port
        self._sockets = [bound_socket(address, port, shared=True)]
        self._lent: set[int] = set()
        # Classic BPF: load byte 7 of the payload, and return it.
        code = ctypes.create_string_buffer(struct.pack("HBBIHBBI", 0x30, 0, 0, 7, 0x16, 0, 0, 0))
        program = struct.pack("HP", 2, ctypes.addressof(code))
        self._sockets[0].setsockopt(socket.SOL_SOCKET, _SO_ATTACH_REUSEPORT_CBPF, program)

    @classmethod
    def borrow(cls, address: str, port: int, closing: contextlib.ExitStack) -> tuple[socket.socket, int]:
        """A socket and its index, until `closing` ends."""
        with cls._lock:
            if (address, port) not in cls._ports:
                cls._ports[address, port] = cls(address, port)
            self = cls._ports[address, port]
            index = min(set(range(len(self._sockets) + 1)) - self._lent)
            if index > 0xFF:
                raise LinkError(f"UDP port {port} of {address} has no room for another queue pair")
            if index == len(self._sockets):
                self._sockets.append(bound_socket(address, port, shared=True))
            self._lent.add(index)
        closing.callback(self._take_back, index)
        return self._sockets[index], index

    @classmethod
    def _forget(cls) -> None:
        cls._ports, cls._lock = {}, threading.Lock()

    def _take_back(self, index: int) -> None:
        with self._lock:
            self._lent.remove(index)
            if not self._lent:
                del self._ports[self._key]
                for each in self._sockets:
                    each.close()


os.register_at_fork(after_in_child=SharedPort._forget)
