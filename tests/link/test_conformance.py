"""What every link must do, on a clean path and on a bad one."""

import contextlib
import random
import threading

import pytest
from support import LINKS, eventually, join

import qpulink as ql
from qpulink import _native
from qpulink.link import make_link
from qpulink.link.base import Site
from qpulink.link.shm import ShmLink

BAD_PATH = ql.Faults(loss=0.1, duplication=0.1, reordering=0.1, corruption=0.1)
SETTINGS = {name: ql.LinkSettings(name) for name in LINKS} | {
    f"{name} with faults": ql.LinkSettings(name, faults=BAD_PATH, mtu=512) for name in LINKS if name != "shm"
}


@pytest.fixture(params=SETTINGS)
def ends(request):
    links = [make_link(SETTINGS[request.param], Site()) for _ in range(2)]
    with contextlib.closing(links[0]), contextlib.closing(links[1]):
        yield links


@pytest.fixture(params=["to the controller", "to the host"])
def channels(ends, request):
    pair = join(*ends)
    return pair if request.param == "to the controller" else pair[::-1]


@pytest.fixture
def regions(ends):
    ends[0].open_copies(ends[1].accept_copies, check=lambda: None)
    own, ticket = ends[1].register(100_000)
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
            reader.join(0.001)
            assert reader.is_alive()
    reader.join()
    assert arrived == frames
    assert receiver.receive(0.01) is None


def test_a_fast_sender_is_held_back_and_nothing_is_overwritten(channels):
    sender, receiver = channels
    accepted = [n for n in range(10_000) if sender.send(str(n).encode())]
    assert 8 <= len(accepted) < 10_000
    assert [int(receiver.receive(10)) for _ in accepted] == accepted
    eventually(lambda: sender.send(b"again"))


def test_a_sleeping_receiver_is_woken(channels):
    sender, receiver = channels
    threading.Timer(0.1, sender.send, [b"late"]).start()
    assert receiver.receive(3600) == b"late"


def test_a_frame_too_long_for_a_slot_is_refused(ends, channels):
    longest = _native.FRAME_CAPACITY if isinstance(ends[0], ShmLink) else 4096
    with pytest.raises(ValueError, match="longer"):
        channels[0].send(bytes(longest + 1))
    assert channels[1].receive(0.01) is None


def test_registered_memory_starts_zeroed_and_takes_writes_from_both_ends(regions):
    own, peers = regions
    assert (peers.size, peers.address) == (100_000, own.address)
    assert read(peers, 0, 100_000) == bytes(100_000)
    peers.write(4095, memoryview(b"abc"))
    own.write(99_999, memoryview(b"z"))
    assert read(own, 4094, 5) == b"\0abc\0"
    assert read(peers, 99_998, 2) == b"\0z"


@pytest.mark.parametrize("offset", [-1, 99_998, 2**62])
def test_bounds_are_checked(regions, offset):
    own, peers = regions
    with pytest.raises(ql.LinkError, match="outside"):
        peers.write(offset, memoryview(b"abc"))
    with pytest.raises(ql.LinkError, match="outside"):
        read(peers, offset, 3)
    assert read(own, 0, 100_000) == bytes(100_000)


def test_copies_of_many_sizes_arrive_whole(regions):
    own, peers = regions
    generator = random.Random(0)
    for size in [*range(470, 482), *range(4054, 4066), *(generator.randrange(99_000) for _ in range(10))]:
        data, offset = generator.randbytes(size), generator.randrange(1000)
        peers.write(offset, memoryview(data))
        assert read(own, offset, size) == read(peers, offset, size) == data


def test_memory_outlives_a_peer_that_lets_go(regions):
    own, peers = regions
    peers.write(0, memoryview(b"kept"))
    peers.close()
    assert read(own, 0, 4) == b"kept"


def test_memory_that_cannot_be_reserved_is_an_error_with_its_size(ends):
    with pytest.raises(ql.OutOfMemory, match=str(2**50)):
        ends[0].register(2**50)
