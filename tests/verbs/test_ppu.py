"""Whole programs over the kernel's RoCE, with it at both ends or at either."""

import contextlib
import random
import subprocess
import sys
from pathlib import Path

import pytest
from verbs.guest import ADDRESSES, PATIENCE, at_the_end_for, rdma_holdings, settings

import qpulink as ql
from qpulink.ops import mz, qubit, x


def check_calls_and_copies(ppu):
    cpu, seen = ql.CPU(), []

    @cpu.callback
    def add(a: ql.i32, b: ql.i32) -> ql.i32:
        seen.append(a)
        return a + b

    @ql.kernel
    def count(times: ql.i32) -> ql.i32:
        q = qubit()
        x(q)
        total = 0
        for _ in range(times):
            total = add(total, mz(q))
        return total

    with ql.initialize(ppu, cpu):
        assert ql.run(count, 300, shots=1).counts() == {300: 1}
        assert seen == list(range(300))
        data = random.Random(0).randbytes(500_001)
        ql.memcpy_to_qpu(pointer := ql.malloc(len(data)), data)
        ql.memcpy_from_qpu(back := bytearray(len(data)), pointer)
        assert back == data
        return ppu.link_counters()


@contextlib.contextmanager
def controller_on(link):
    there = ["ip", "netns", "exec", "peer"] if link == "roce" else []
    script = Path(__file__).with_name("controller.py")
    command = [*there, sys.executable, script, ADDRESSES[link], "secret", link]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        yield ADDRESSES[link], int(process.stdout.readline())
        process.stdin.close()
        assert process.wait(PATIENCE) == 0


def test_an_embedded_controller_runs_and_leaves_nothing_behind():
    before = rdma_holdings()
    counters = check_calls_and_copies(ql.PPU(link="verbs"))
    assert counters.received > 1000
    assert (counters.refused, counters.strangers) == (0, 0)
    assert rdma_holdings() == before


@pytest.mark.parametrize(("host", "controller"), [("verbs", "roce"), ("roce", "verbs")])
def test_the_kernels_roce_and_ours_understand_each_other(host, controller):
    with controller_on(controller) as address, at_the_end_for(host):
        counters = check_calls_and_copies(ql.PPU.connect(address, link=settings(host), token="secret"))
    assert counters.received > 1000
    assert (counters.refused, counters.strangers) == (0, 0)


@pytest.mark.parametrize(("caller", "server"), [("verbs", "verbs"), ("verbs", "roce"), ("roce", "verbs")])
def test_our_own_server_is_called(cpu, caller, server):
    def double(n: int) -> int:
        return 2 * n

    cpu.callback(double)
    with at_the_end_for(server) as host:
        serving = ql.serve(cpu, link=server, address=(host, 0))
    remote = ql.RemoteDevice(link=settings(caller), address=serving.address)
    with serving, at_the_end_for(caller), contextlib.closing(remote):
        declared = remote.callback(double)
        assert [declared(n) for n in range(100)] == list(range(0, 200, 2))
        assert serving.link_counters().received >= 100
