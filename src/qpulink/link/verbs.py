"""UC queue pairs on an RDMA card. pyverbs sets one up, and the native core posts and polls."""

import contextlib
import ctypes
import ipaddress
import mmap
import secrets
from typing import Any, NamedTuple

from qpulink import _native
from qpulink.errors import LinkError
from qpulink.link.base import Site
from qpulink.link.cards import choose_source, find_sources
from qpulink.link.queue_pair import OWN_SLOTS, ROCE_PORT, Endpoint, Geometry, QueuePair
from qpulink.link.rdma_core import Pyverbs, ZeroBasedRegion
from qpulink.link.settings import MTUS, LinkSettings

# Queue entries beyond one a slot: for the receive that is being read, and the sends not yet known to be done.
_SPARE = 32
_INLINE_SIZES = (256, 64, 0)  # a card does not say how much it takes, except by refusing
_HOP_LIMIT = 64


class _Buffers(NamedTuple):
    address: int
    lkey: int
    slots: int
    slot_size: int


class VerbsQueuePair(QueuePair):
    def __init__(self, settings: LinkSettings, site: Site, geometry: Geometry | None = None) -> None:
        self._verbs = verbs = Pyverbs()
        self.source = source = choose_source(find_sources(verbs), settings, site)
        slots, slot_size = geometry or (OWN_SLOTS, source.mtu)
        self._closing = contextlib.ExitStack()
        with contextlib.ExitStack() as on_failure, verbs.reporting(f"set up a queue pair on {source}"):
            on_failure.callback(self.close)
            context = self._own(verbs.device.Context(name=source.card))
            self._domain = self._own(verbs.pd.PD(context))
            self._ring, rkey = self._register(slots, slot_size, is_shared=True, is_at_zero=bool(geometry))
            self._receives, _ = self._register(slots + _SPARE, slot_size)
            self._sends, _ = self._register(slots + _SPARE, slot_size)
            self._create(context, depth=slots + _SPARE)
            self.endpoint = Endpoint(
                address=source.address,
                qp=self._qp.qp_num,
                psn=0 if geometry else secrets.randbits(24),
                mtu=source.mtu,
                rkey=rkey,
                ring_address=0 if geometry else self._ring.address,
                slots=slots,
                slot_size=slot_size,
            )
            on_failure.pop_all()
        # pyverbs destroys what is collected, even under a native thread that still polls it, and even from a
        # forked child. So this reference, which nothing but `close` drops, outlasts the interpreter.
        ctypes.pythonapi.Py_IncRef(ctypes.py_object(self))
        self._closing.callback(ctypes.pythonapi.Py_DecRef, ctypes.py_object(self))

    def connect(
        self, peer: Endpoint, counters: _native.Counters, *, writes: bool = True, is_bulk: bool = False
    ) -> _native.Port:
        if peer.udp_port != ROCE_PORT:
            raise LinkError(f"a card sends only to UDP port {ROCE_PORT}, and the peer is on {peer.udp_port}")
        wrappers = (self._qp, "qp"), (self._send_queue, "cq"), (self._receive_queue, "cq")
        port = _native.verbs_port(  # first, so that receives are posted before anything can arrive
            pointers=tuple(self._verbs.pointer(*each) for each in wrappers),
            qp=self.endpoint.qp,
            ring=self._ring,
            receives=self._receives,
            sends=self._sends,
            longest_inline=self._longest_inline,
            peer_ring=peer.ring() if writes else None,
            counters=counters,
        )
        self._own(port)
        with self._verbs.reporting(f"reach {peer.address} from {self.source}"):
            self._move_to(
                "RTR",
                ("AV", "PATH_MTU", "DEST_QPN", "RQ_PSN"),
                ah_attr=self._path_to(peer.address),
                path_mtu=self._path_mtu(peer),
                dest_qp_num=peer.qp,
                rq_psn=peer.psn,
            )
            self._move_to("RTS", ("SQ_PSN",), sq_psn=self.endpoint.psn)
        return port

    def close(self) -> None:
        with self._verbs.reporting(f"close a queue pair on {self.source}"):
            self._closing.close()

    def _own(self, resource: Any) -> Any:
        self._closing.callback(resource.close)
        return resource

    def _register(
        self, slots: int, slot_size: int, *, is_shared: bool = False, is_at_zero: bool = False
    ) -> tuple[_Buffers, int]:
        """New buffers, and their remote key."""
        verbs, size = self._verbs, slots * slot_size
        access = verbs.constant("ACCESS_LOCAL_WRITE", *(["ACCESS_REMOTE_WRITE"] if is_shared else []))
        with verbs.reporting(
            f"register {size} bytes", "; is the limit on locked memory (ulimit -l) too low?"
        ):
            memory = self._own(mmap.mmap(-1, size))  # a shared mapping, so a fork never moves its pages
            address = ctypes.addressof(ctypes.c_char.from_buffer(memory))
            region = self._own(
                ZeroBasedRegion(verbs.pointer(self._domain, "pd"), size, access, address)
                if is_at_zero
                else verbs.mr.MR(self._domain, size, access, address)
            )
        return _Buffers(address, region.lkey, slots, slot_size), region.rkey

    def _create(self, context: Any, depth: int) -> None:
        verbs = self._verbs
        self._send_queue = self._own(verbs.cq.CQ(context, depth))
        self._receive_queue = self._own(
            verbs.cq.CQ(context, depth, None, self._own(verbs.cq.CompChannel(context)))
        )
        for self._longest_inline in _INLINE_SIZES:
            wanted = verbs.qp.QPInitAttr(
                qp_type=verbs.constant("QPT_UC"),
                scq=self._send_queue,
                rcq=self._receive_queue,
                cap=verbs.qp.QPCap(
                    max_send_wr=depth, max_recv_wr=depth, max_inline_data=self._longest_inline
                ),
                sq_sig_all=0,
            )
            try:
                self._qp = self._own(verbs.qp.QP(self._domain, wanted))
                break
            except verbs.Error as error:
                if not self._longest_inline:
                    raise LinkError(
                        f"{self.source} gives no UC queue pair of {depth} entries: {error}"
                    ) from None
        self._move_to(
            "INIT",
            ("PKEY_INDEX", "PORT", "ACCESS_FLAGS"),
            pkey_index=0,
            port_num=self.source.card_port,
            qp_access_flags=verbs.constant("ACCESS_REMOTE_WRITE"),
        )

    def _move_to(self, state: str, mask: tuple[str, ...], **values: Any) -> None:
        verbs = self._verbs
        attributes = verbs.qp.QPAttr(qp_state=verbs.constant(f"QPS_{state}"))
        for name, value in values.items():
            setattr(attributes, name, value)
        self._qp.modify(attributes, verbs.constant("QP_STATE", *(f"QP_{name}" for name in mask)))

    def _path_to(self, address: str) -> Any:
        addr, digits = self._verbs.addr, ipaddress.IPv4Address(address).packed.hex(":", 2)
        gid = addr.GID(f"{'0000:' * 5}ffff:{digits}")  # it takes no "::"
        route = addr.GlobalRoute(dgid=gid, sgid_index=self.source.gid_index, hop_limit=_HOP_LIMIT)
        return addr.AHAttr(port_num=self.source.card_port, is_global=1, gr=route)

    def _path_mtu(self, peer: Endpoint) -> int:
        fitting = max(mtu for mtu in MTUS if mtu <= min(self.endpoint.mtu, peer.mtu))
        return self._verbs.constant(f"MTU_{fitting}")
