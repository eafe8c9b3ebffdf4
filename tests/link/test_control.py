import os
import struct

import pytest
from support import holdings

import qpulink as ql
from qpulink.link.control import LocalControl, Packet
from qpulink.link.shm import ShmLink
from qpulink.wire import messages


@pytest.fixture
def sockets():
    near, far = LocalControl.socket_pair()
    with near, far:
        yield near, far


@pytest.mark.parametrize("size", [0, 100, 32_700, 32_768, 5_000_000])
def test_packets_of_any_size_cross_whole(sockets, size):
    near, far = map(LocalControl, sockets)
    before, data = holdings(), os.urandom(size)
    near.send(Packet(7, messages.Allocate(3), [data, b"", b"x"]))
    packet = far.receive(10)
    assert (packet.number, packet.message) == (7, messages.Allocate(3))
    assert list(map(bytes, packet.parts)) == [data, b"", b"x"]
    assert far.receive(0) is None
    assert holdings() == before


def packet_of(text):
    return struct.pack("<QIQ", 1, 1, len(text)) + text


@pytest.mark.parametrize(
    "datagram",
    [b"abc", b"\0", struct.pack("<QI", 1, 2**31), packet_of(b"[]")[:-1], packet_of(b"\xff"),
     packet_of(b'["Nonsense", {}]'), packet_of(b'["Free", {"size": 1}]')],
)  # fmt: skip
def test_a_corrupt_packet_is_a_link_error(sockets, datagram):
    sockets[0].send(datagram)
    with pytest.raises(ql.LinkError):
        LocalControl(sockets[1]).receive(10)


def test_shared_memory_cannot_be_shrunk_under_its_readers():
    _, ticket = ShmLink().register(4096)
    with ticket, pytest.raises(PermissionError):
        os.ftruncate(ticket.descriptors[0], 0)


def test_shared_memory_smaller_than_announced_is_refused():
    _, ticket = ShmLink().register(4096)
    ticket.data["size"] = 8192
    with ticket, pytest.raises(ql.LinkError, match="smaller"):
        ShmLink().attach(ticket)
