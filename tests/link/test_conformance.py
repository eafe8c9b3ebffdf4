"""What every link must do. A new link passes this suite by being listed in `LINKS`."""

import random
import threading

import pytest

import qpulink as ql
from qpulink import _native
from qpulink.link import LINKS


@pytest.fixture(params=LINKS)
def ends(request):
    return LINKS[request.param](), LINKS[request.param]()


@pytest.fixture(params=["to the controller", "to the host"])
def channels(ends, request):
    host, ticket = ends[0].open_channel()
    with ticket:
        pair = host, ends[1].accept_channel(ticket)
    return pair if request.param == "to the controller" else pair[::-1]


@pytest.fixture
def regions(ends):
    own, ticket = ends[1].register(10_000)
    with ticket:
        return own, ends[0].attach(ticket)


def read(region, offset, size):
    region.read(offset, data := memoryview(bytearray(b"?" * size)))
    return bytes(data)


def test_frames_of_every_size_arrive_whole_and_in_order(channels):
    sender, receiver = channels
    frames = [random.Random(size).randbytes(size) for size in range(_native.FRAME_CAPACITY + 1)] * 5
    arrived = []
    reader = threading.Thread(target=lambda: arrived.extend(receiver.receive(10) for _ in frames))
    reader.start()
    for frame in frames:
        while not sender.send(frame):
            assert reader.is_alive()
    reader.join()
    assert arrived == frames
    assert receiver.receive(0.01) is None


def test_a_fast_sender_is_held_back_and_nothing_is_overwritten(channels):
    sender, receiver = channels
    accepted = [n for n in range(10_000) if sender.send(str(n).encode())]
    assert 8 <= len(accepted) < 10_000
    assert [int(receiver.receive(10)) for _ in accepted] == accepted
    assert sender.send(b"again")


def test_a_sleeping_receiver_is_woken(channels):
    sender, receiver = channels
    threading.Timer(0.1, sender.send, [b"late"]).start()
    assert receiver.receive(3600) == b"late"


def test_a_frame_too_long_for_a_slot_is_refused(channels):
    with pytest.raises(ValueError, match="longer"):
        channels[0].send(bytes(_native.FRAME_CAPACITY + 1))
    assert channels[1].receive(0.01) is None


def test_registered_memory_starts_zeroed_and_takes_writes_from_both_ends(regions):
    own, peers = regions
    assert (peers.size, peers.address) == (10_000, own.address)
    assert read(peers, 0, 10_000) == bytes(10_000)
    peers.write(4095, memoryview(b"abc"))
    own.write(9999, memoryview(b"z"))
    assert read(own, 4094, 5) == b"\0abc\0"
    assert read(peers, 9998, 2) == b"\0z"


@pytest.mark.parametrize("offset", [-1, 9998, 2**62])
def test_bounds_are_checked(regions, offset):
    own, peers = regions
    with pytest.raises(ql.LinkError, match="outside"):
        peers.write(offset, memoryview(b"abc"))
    with pytest.raises(ql.LinkError, match="outside"):
        read(peers, offset, 3)
    assert read(own, 0, 10_000) == bytes(10_000)


def test_memory_outlives_a_peer_that_lets_go(regions):
    own, peers = regions
    peers.write(0, memoryview(b"kept"))
    peers.close()
    assert read(own, 0, 4) == b"kept"


def test_memory_that_cannot_be_reserved_is_an_error_with_its_size(ends):
    with pytest.raises(ql.OutOfMemory, match=str(2**50)):
        ends[0].register(2**50)
