"""CUDA-Q Realtime's cpu_roce peer, from its published format. It shares no code with qpulink."""

import ctypes
import mmap
import socket
import struct
import time

from pyverbs.addr import GID, AHAttr, GlobalRoute
from pyverbs.cq import CQ
from pyverbs.device import Context
from pyverbs.mr import MR
from pyverbs.pd import PD
from pyverbs.qp import QP, QPAttr, QPCap, QPInitAttr
from pyverbs.wr import SGE, RecvWR, SendWR
from verbs.guest import ADDRESSES, PATIENCE

# From <infiniband/verbs.h>, since pyverbs has moved its names for them.
UC, MTU_1024, LOCAL_AND_REMOTE_WRITE, WRITE_WITH_IMMEDIATE, SEND, RECEIVED_SEND = 3, 3, 3, 1, 2, 128

RECORD = struct.Struct(">II4s")
SLOTS, SLOT_SIZE = 8, 256
INCREMENT, ADD_THEM = 0x191B6322, 0x5A6C901E


def request(function, number, payload):
    return struct.pack("<IIIIQ", 0x43555152, function, len(payload), number, 500) + payload


def response(number, payload, status=0, timestamp=500):
    return struct.pack("<IiIIQ", 0x43555153, status, len(payload), number, timestamp) + payload


class Peer:
    """A UC queue pair on the kernel's device, with a ring at address 0."""

    def __init__(self):
        self._context = Context(name="rxe0")
        domain = PD(self._context)
        self._sent, self._received = CQ(self._context, 64), CQ(self._context, 64)
        self._qp = QP(domain, QPInitAttr(UC, scq=self._sent, rcq=self._received, cap=QPCap(32, 32)))
        self._outgoing = MR(domain, 4096, LOCAL_AND_REMOTE_WRITE)
        self._incoming = MR(domain, 32 * SLOT_SIZE, LOCAL_AND_REMOTE_WRITE)
        self._ring = mmap.mmap(-1, SLOTS * SLOT_SIZE)
        self._library = ctypes.CDLL("libibverbs.so.1")
        self._library.ibv_reg_mr_iova.restype = ctypes.POINTER(ctypes.c_uint32)
        start = ctypes.addressof(ctypes.c_char.from_buffer(self._ring))
        pd = ctypes.c_size_t.from_address(id(domain) + PD.__base__.__basicsize__).value  # `PD.pd` may crash
        arguments = pd, start, len(self._ring), 0, LOCAL_AND_REMOTE_WRITE
        self._region = self._library.ibv_reg_mr_iova(*map(ctypes.c_size_t, arguments))
        self.record = RECORD.pack(self._qp.qp_num, self._region[10], socket.inet_aton(ADDRESSES["verbs"]))

    def connect(self, record):
        number, self._rkey, address = RECORD.unpack(record)
        route = GlobalRoute(GID("0000:0000:0000:0000:0000:ffff:" + address.hex(":", 2)), sgid_index=1)
        attributes = QPAttr()
        attributes.qp_access_flags, attributes.path_mtu = LOCAL_AND_REMOTE_WRITE, MTU_1024
        attributes.dest_qp_num, attributes.ah_attr = number, AHAttr(is_global=1, gr=route)
        self._qp.to_rts(attributes)
        for index in range(32):
            self._post_receive(index)

    def write(self, slot, data, immediate=None):
        work = self._work(WRITE_WITH_IMMEDIATE, data)
        work.set_wr_rdma(self._rkey, slot * SLOT_SIZE)
        work.imm_data = socket.htonl(slot if immediate is None else immediate)
        self._post(work)

    def send(self, data):
        self._post(self._work(SEND, data))

    def receive(self):
        """The slot that was written to, or `None` for a SEND, and the message."""
        done = self._completion(self._received)
        if done.opcode == RECEIVED_SEND:
            slot, data = None, self._incoming.read(done.byte_len, done.wr_id * SLOT_SIZE)
        else:
            slot = socket.ntohl(done.imm_data)
            data = self._ring[slot * SLOT_SIZE :][: done.byte_len]
        self._post_receive(done.wr_id)
        return slot, data

    def close(self):
        self._library.ibv_dereg_mr(self._region)
        self._context.close()

    def _work(self, opcode, data):
        self._outgoing.write(data, len(data))
        return SendWR(opcode=opcode, num_sge=1, sg=[SGE(self._outgoing.buf, len(data), self._outgoing.lkey)])

    def _post(self, work):
        self._qp.post_send(work)
        self._completion(self._sent)

    def _post_receive(self, index):
        piece = SGE(self._incoming.buf + index * SLOT_SIZE, SLOT_SIZE, self._incoming.lkey)
        self._qp.post_recv(RecvWR(index, 1, [piece]))

    def _completion(self, queue):
        deadline = time.monotonic() + PATIENCE
        while not (completions := queue.poll(1)[1]):
            assert time.monotonic() < deadline, "nothing completed"
            time.sleep(0.001)
        assert completions[0].status == 0
        return completions[0]
