"""The port on the kernel's RoCE, with no reliability above it, and the life of its queue pair."""

import contextlib
import gc
import os
import random
import socket
import time

import pytest
from support import eventually, join
from verbs.foreign import RECORD, SLOT_SIZE, SLOTS, Peer
from verbs.guest import PATIENCE, at_the_end_for, rdma_holdings, settings

import qpulink as ql
from qpulink import _native
from qpulink.link.base import Site
from qpulink.link.network import NetworkLink
from qpulink.link.queue_pair import Geometry
from qpulink.link.rendezvous import Record
from qpulink.link.verbs import VerbsQueuePair

RING = Geometry(SLOTS, SLOT_SIZE)


@pytest.fixture
def new_link():
    with contextlib.ExitStack() as closing:

        def make(name="verbs", site=Site(), **options):  # noqa: B008
            return closing.enter_context(contextlib.closing(NetworkLink(settings(name, **options), site)))

        yield make


@pytest.fixture
def peer():
    with contextlib.closing(Peer()) as foreign:
        yield foreign


def connect(pair, peer, counters):
    own = pair.endpoint
    peer.connect(RECORD.pack(own.qp, own.rkey, socket.inet_aton(own.address)))
    return pair.connect(Record.decode(peer.record).endpoint(own), counters, writes=False)


def next_message(port):
    deadline = time.monotonic() + PATIENCE
    while (message := port.receive()) is None:
        assert time.monotonic() < deadline, "no message came"
    return message


def processor_share_of(wait):
    start, used = time.monotonic(), time.process_time()
    wait()
    return (time.process_time() - used) / (time.monotonic() - start)


@pytest.mark.parametrize("writes", [True, False], ids=["WRITE", "SEND"])
@pytest.mark.parametrize("other", ["roce", "verbs"])
def test_messages_of_one_packet_or_many_cross_both_ways(new_link, other, writes):
    geometry = Geometry(4, 5000)
    near = new_link().queue_pair(geometry)
    with at_the_end_for(other) as address:
        far = new_link(other, Site(address, near.endpoint.address)).queue_pair(geometry)
    assert (near.endpoint.mtu, near.endpoint.ring_address, near.endpoint.psn) == (1024, 0, 0)
    counters = _native.Counters()
    ports = [a.connect(b.endpoint, counters, writes=writes) for a, b in [(near, far), (far, near)]]
    for size in [0, 1, 255, 256, 257, 1023, 1024, 1025, 2048, 2049, 3073, 5000] * 8:  # every queue wraps
        for sender, receiver in (ports, ports[::-1]):
            sender.send(message := random.randbytes(size))
            assert next_message(receiver) == message
    assert not any(counters.read().values())


def test_the_slot_is_the_immediates_low_bits_and_is_checked(new_link, peer):
    port = connect(new_link().queue_pair(RING), peer, counters := _native.Counters())
    peer.write(0, b"no such slot", immediate=SLOTS)
    peer.write(0, b"nor this", immediate=0xFFFF_FFFF)
    peer.write(0, bytes(SLOT_SIZE + 1))
    peer.write(SLOTS - 1, b"last slot", immediate=0xABCDE << 12 | SLOTS - 1)
    peer.send(b"sent")
    assert [next_message(port), next_message(port)] == [b"last slot", b"sent"]
    assert counters.read()["refused"] == 3


def test_a_message_longer_than_a_slot_is_not_sent(new_link, peer):
    port = connect(new_link().queue_pair(RING), peer, counters := _native.Counters())
    port.send(bytes(SLOT_SIZE + 1))
    port.send(b"next")
    assert peer.receive() == (None, b"next")
    assert counters.read()["refused"] == 1


def test_a_queue_pair_in_the_error_state_sleeps_and_closes(new_link, peer):
    before = rdma_holdings()
    pair = (link := new_link()).queue_pair(RING)
    channel = link.bare_channel(lambda counters: connect(pair, peer, counters), RING, is_caller=False)
    peer.send(bytes(SLOT_SIZE + 1))
    eventually(lambda: channel.receive(0.01) or link.counters().refused)
    assert processor_share_of(lambda: channel.receive(1)) < 0.3
    assert all(channel.send(b"lost") for _ in range(100))
    assert link.counters().refused == 1
    link.close()
    assert rdma_holdings() == before


def test_idle_channels_sleep_and_a_peer_that_goes_is_reported(new_link):
    sender, receiver = join(new_link(peer_timeout=0.5), far := new_link())
    assert sender.send(b"here")
    assert receiver.receive(PATIENCE) == b"here"
    assert processor_share_of(lambda: receiver.receive(1)) < 0.3
    far.close()
    assert sender.send(b"gone")
    with pytest.raises(ql.PeerLost):
        sender.receive(PATIENCE)


def test_closing_frees_everything_and_silences_the_port(peer):
    before = rdma_holdings()
    pair = VerbsQueuePair(settings("verbs"), Site(), RING)
    port = connect(pair, peer, _native.Counters())
    assert rdma_holdings() != before
    pair.close()
    pair.close()
    assert rdma_holdings() == before
    port.send(b"nowhere")
    assert port.receive() is None


def test_a_set_up_that_fails_halfway_frees_everything():
    before = rdma_holdings()
    with pytest.raises(ql.LinkError, match=r"cannot set up a queue pair on .*rxe0") as raised:
        VerbsQueuePair(settings("verbs"), Site(), Geometry(50_000, 24))  # too many for a completion queue
    assert rdma_holdings() == before, raised  # which still holds the half-made object


@pytest.mark.parametrize(
    ("change", "message"),
    [({"udp_port": 5000}, "only to UDP port 4791"), ({"address": "203.0.113.1"}, "reach")],
)
def test_a_peer_out_of_reach_is_an_error(new_link, change, message):
    pair = new_link().queue_pair()
    with pytest.raises(ql.LinkError, match=message):
        pair.connect(pair.endpoint.model_copy(update=change), _native.Counters())


def test_a_forked_child_that_drops_a_queue_pair_does_not_destroy_it(peer):
    pairs = [VerbsQueuePair(settings("verbs"), Site(), RING)]
    try:
        port = connect(pairs[0], peer, _native.Counters())
        if (child := os.fork()) == 0:
            pairs.clear()
            gc.collect()
            os._exit(0)
        assert os.waitpid(child, 0)[1] == 0
        peer.write(0, b"still here")
        assert next_message(port) == b"still here"
    finally:
        pairs[0].close()
