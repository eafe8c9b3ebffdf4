"""Whole runtimes on links that lose, repeat, reorder and damage what they carry."""

import os
import signal
import socket
import threading
import time

import pytest
from network.workloads import copy_both_ways, numbered_calls
from support import eventually, join

import qpulink as ql
from qpulink import _native
from qpulink.link import make_link
from qpulink.link.base import Site


def runtime_on(name, **options):
    return ql.Runtime(ql.PPU(ql.LinkSettings(name, **options)), ql.CPU())


@pytest.mark.slow
@pytest.mark.timeout(600)
def test_a_million_calls_and_256_mib_at_five_percent_loss():
    with runtime_on("roce", faults=ql.Faults(loss=0.05, duplication=0.02, reordering=0.02)) as runtime:
        numbered_calls(runtime, 1_000_000)
        copy_both_ways(runtime, 256 << 20)
        counters = runtime.devices[0].link_counters()
    assert counters.retransmitted > 50_000
    assert min(counters.duplicates, counters.out_of_order) > 10_000


@pytest.mark.parametrize("name", ["roce", "udp"])
@pytest.mark.parametrize(
    ("fault", "counter"),
    [("loss", "retransmitted"), ("duplication", "duplicates"), ("reordering", "out_of_order"),
     ("corruption", "corrupt")],
)  # fmt: skip
def test_each_fault_is_survived_and_counted(name, fault, counter):
    with runtime_on(name, faults=ql.Faults(**{fault: 0.2})) as runtime:
        numbered_calls(runtime, 2000)
        copy_both_ways(runtime, 1 << 20)
        counters = runtime.devices[0].link_counters()
    assert counters.injected == pytest.approx(0.2 * counters.sent, rel=0.2)
    assert getattr(counters, counter) > 100


@pytest.mark.parametrize("name", ["roce", "udp"])
def test_nothing_is_resent_on_a_clean_path(name):
    with runtime_on(name) as runtime:
        numbered_calls(runtime, 20_000)
        counters = runtime.devices[0].link_counters()
    assert counters.sent > 25_000
    assert (counters.retransmitted, counters.duplicates, counters.corrupt, counters.injected) == (0, 0, 0, 0)


def test_each_connection_has_keys_of_its_own():
    ends = []
    for _ in range(2):
        with runtime_on("roce") as runtime:
            pairs = runtime.devices[0].rdma_connection_data()["queue_pairs"]
            ends += [end for pair in pairs for end in pair.values()]
    assert len({end["rkey"] for end in ends}) == len(ends) == 8  # copies and calls, at both ends, twice


def test_the_same_seed_strikes_the_same_messages():
    def survivors(seed):
        with socket.socket(type=socket.SOCK_DGRAM) as udp:
            udp.bind(("127.0.0.1", 0))
            counters = _native.Counters()
            to_itself = _native.udp_port(
                udp.fileno(), (0x7F000001, udp.getsockname()[1]), 64, False, counters
            )
            port = _native.faulty_port(to_itself, (0.2, 0.2, 0.2, 0.2), seed, counters)
            for number in range(100):
                port.send(bytes([number] * 4))
            return list(iter(port.receive, None))

    assert survivors(1) == survivors(1) != survivors(2)


def test_a_slow_callback_is_not_a_dead_peer():
    with runtime_on("roce", peer_timeout=0.5, faults=ql.Faults(loss=0.05)) as runtime:
        cpu, naps = runtime.devices[1], []

        @cpu.callback
        def nap(seconds: float, ballast: list[int]) -> None:
            time.sleep(seconds)
            naps.append(seconds)

        @ql.kernel
        def dawdle():
            nap(1.5, [0])
            for _ in range(100):  # more than the window holds, so the sender is held back
                nap(0.012, [0] * 1000)

        runtime.run(dawdle)
    assert naps == [1.5] + [0.012] * 100


def test_a_link_that_carries_nothing_is_lost_and_a_new_runtime_works():
    ppu, cpu = ql.PPU(ql.LinkSettings("roce", peer_timeout=0.3, faults=ql.Faults(loss=1))), ql.CPU()
    for work in (numbered_calls, copy_both_ways):
        with ql.Runtime(ppu, cpu) as runtime:
            with pytest.raises(ql.PeerLost, match=r"did not answer on the 'roce' link for 0\.3 s"):
                work(runtime, 80)
            with pytest.raises(ql.PeerLost):
                runtime.malloc(8)


COPIES = pytest.mark.parametrize(
    "copy",
    [lambda rt, ptr, data: rt.memcpy_to_qpu(ptr, data), lambda rt, ptr, data: rt.memcpy_from_qpu(data, ptr)],
    ids=["to the qpu", "from the qpu"],
)


@COPIES
@pytest.mark.parametrize(
    ("blow", "patience", "complaint"),
    [(signal.SIGKILL, 600, "signal 9"), (signal.SIGSTOP, 0.3, "did not answer")],
)
def test_a_controller_that_goes_in_the_middle_of_a_copy_is_lost(copy, blow, patience, complaint):
    with runtime_on("roce", peer_timeout=patience) as runtime:
        ptr, data = runtime.malloc(32 << 20), bytearray(32 << 20)
        threading.Timer(0.1, os.kill, [runtime.devices[0].pid, blow]).start()
        with pytest.raises(ql.PeerLost, match=complaint):
            [copy(runtime, ptr, data) for _ in range(1000)]


@COPIES
def test_ctrl_c_ends_a_stalled_copy_and_the_next_is_right(copy):
    with runtime_on("roce", peer_timeout=600) as runtime:
        ptr, data, pid = runtime.malloc(32 << 20), bytearray(32 << 20), runtime.devices[0].pid
        for stop_after in (0, 0.05):
            threading.Timer(stop_after, os.kill, [pid, signal.SIGSTOP]).start()
            for _ in range(2):  # the second is interrupted while it clears up after the first
                threading.Timer(0.2, os.kill, [os.getpid(), signal.SIGINT]).start()
                with pytest.raises(KeyboardInterrupt):
                    [copy(runtime, ptr, data) for _ in range(1000)]
            os.kill(pid, signal.SIGCONT)
            copy_both_ways(runtime, 1 << 20)


@pytest.mark.parametrize("name", ["roce", "udp"])
def test_strangers_and_earlier_connections_are_counted_and_ignored(name):
    """The stale frames come from the right socket, with the right queue pair and key."""
    links = [make_link(ql.LinkSettings(name), Site()) for _ in range(2)]
    tickets, ports, join_pair = [], [], links[0]._with_faults
    links[0]._with_faults = lambda port, side: ports.append(port) or join_pair(port, side)
    accept = links[1].accept_channel
    links[1].accept_channel = lambda ticket: tickets.append(accept(ticket)) or tickets[0]
    sender, receiver = join(*links)

    earlier = _native.reliable_channel(ports[0], 256, 1, 2, 10**9, name == "udp", False, _native.Counters())
    earlier.send(b"stale")
    earlier.close()
    with socket.socket(type=socket.SOCK_DGRAM) as stranger:
        stranger.sendto(bytes(100), ("127.0.0.1", tickets[0][1]["endpoint"]["udp_port"]))
    eventually(lambda: links[1].counters().strangers >= 2)
    sender.send(b"fresh")
    assert (receiver.receive(10), receiver.receive(0.01)) == (b"fresh", None)
    for link in links:
        link.close()


@pytest.mark.parametrize(
    ("make", "complaint"),
    [
        (lambda: ql.LinkSettings("shm", faults=ql.Faults()), "'shm' link has no option faults"),
        (lambda: ql.LinkSettings("roce", card="mlx5_0"), "no option card"),
        (lambda: ql.LinkSettings("roce", mtu=1500), "one of 256, 512"),
        (lambda: ql.LinkSettings("roce", address="localhost"), "IPv4"),
        (lambda: ql.LinkSettings("roce", peer_timeout=float("nan")), "peer_timeout"),
        (lambda: ql.LinkSettings("roce", faults={"loss": 0.1}), "ql.Faults"),
        (lambda: ql.Faults(loss=5), "loss must be a number from 0 to 1"),
        (lambda: ql.Faults(seed=0.5), "seed must be an integer"),
    ],
)
def test_bad_settings_are_named(make, complaint):
    with pytest.raises(ql.Error, match=complaint):
        make()
