"""Idle, crowded and long-running runtimes. The time-outs tell a stall from a slow-down, and no more."""

import gc
import os
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
from numpy.typing import NDArray
from support import holdings, over, resident_bytes

import qpulink as ql

# A scheduler's time slice for each of these calls would take minutes.
CALLS = 100_000


def chain_on(cpu):
    @cpu.callback
    def add(a: int, b: int) -> int:
        return a + b

    @ql.kernel
    def chain(n: int) -> int:
        total = 0
        for i in range(n):
            total = add(total, i)
        return total

    return chain


def assert_does_not_stall(runtime):
    result = runtime.run(chain_on(runtime.devices[1]), CALLS, timeout=60)
    assert result.values.tolist() == [sum(range(CALLS))]


def activity(task):
    """How often a thread has been switched to, and how long it has run."""
    switches = [line for line in (task / "status").read_text().splitlines() if "ctxt_switches" in line]
    return switches, (task / "stat").read_text().rpartition(")")[2].split()[11:13]


@over("shm", "roce")
@pytest.mark.parametrize("ending", ["finished", "timed out"])
def test_an_idle_runtime_never_runs(runtime, ppu, cpu, ending):
    if ending == "finished":
        assert_does_not_stall(runtime)
    else:
        with pytest.raises(ql.Timeout):
            ql.run(chain_on(cpu), 2**60, timeout=0.1)
    ours = {str(thread.native_id) for thread in threading.enumerate() if thread.name.startswith("qpulink")}
    tasks = [
        task
        for task in Path("/proc/self/task").iterdir()
        if task.name in ours or (task / "comm").read_text().startswith("qpulink")
    ]
    tasks += Path(f"/proc/{ppu.pid}/task").iterdir()
    time.sleep(0.5)
    before = list(map(activity, tasks))
    time.sleep(0.6)
    assert len(tasks) >= 3
    assert list(map(activity, tasks)) == before


@over("shm", "roce")
def test_one_core(link):
    allowed = os.sched_getaffinity(0)
    os.sched_setaffinity(0, {min(allowed)})  # new threads and processes inherit it
    try:
        with ql.Runtime(ql.PPU(link), ql.CPU()) as runtime:
            assert_does_not_stall(runtime)
            assert os.sched_getaffinity(runtime.devices[0].pid) == {min(allowed)}
    finally:
        os.sched_setaffinity(0, allowed)


def test_two_runtimes_at_once():
    with ql.Runtime() as first, ql.Runtime() as second, ThreadPoolExecutor(2) as pool:
        list(pool.map(assert_does_not_stall, [first, second]))


def test_two_devices_with_python_callbacks_share_the_gil(ppu, cpu):
    """If each kept it for a millisecond, this would take 40 s."""
    other = ql.CPU()

    def successor(n: int) -> int:
        return n + 1

    first, second = cpu.callback(successor), other.callback(successor)

    @ql.kernel
    def alternate() -> int:
        total = 0
        for _ in range(20_000):
            total = second(first(total))
        return total

    with ql.Runtime(ppu, cpu, other) as runtime:
        assert runtime.run(alternate, timeout=30).counts() == {40_000: 1}


def test_beside_a_busy_thread_both_make_progress(runtime, cpu):
    done, turns, seen = threading.Event(), [0], set()

    def keep_busy():
        while not done.is_set():
            turns[0] += 1

    @cpu.callback
    def look() -> int:
        seen.add(turns[0])
        return len(seen)

    @ql.kernel
    def until_the_thread_has_run():
        while look() < 5:
            pass

    with ThreadPoolExecutor(1) as pool:
        pool.submit(keep_busy)
        try:
            assert_does_not_stall(runtime)
            ql.run(until_the_thread_has_run, timeout=60)
        finally:
            done.set()


def growth(pids, work):
    gc.collect()
    before = list(map(resident_bytes, pids))
    work()
    gc.collect()
    return max(resident_bytes(pid) - start for pid, start in zip(pids, before, strict=True))


@pytest.mark.measures_memory
def test_memory_does_not_grow_with_calls(runtime, ppu, cpu):
    @cpu.callback
    def flip(bits: NDArray[np.bool_], values: list[float]) -> tuple[list[bool], float]:
        return ~bits, values[0] + 1

    @cpu.callback
    def controller_size() -> int:
        return resident_bytes(ppu.pid)

    @ql.kernel
    def many(n: int) -> tuple[float, int]:
        bits, count, before = [False] * 30, 0.0, controller_size()
        for _ in range(n):
            bits, count = flip(bits, [count])
        return count, controller_size() - before

    def work():
        ((count, grown_meanwhile),) = ql.run(many, 1_000_000).values.tolist()
        assert count == 1_000_000
        assert grown_meanwhile < 2 << 20

    ql.run(many, 1000)
    assert growth(["self", ppu.pid], work) < 2 << 20


@pytest.mark.measures_memory
@pytest.mark.timeout(600)
def test_memory_and_descriptors_level_off_over_thirty_thousand_kernels(runtime, ppu):
    def make(n):
        @ql.kernel
        def give() -> int:
            return n

        return give

    def work(count):
        for n in range(count):
            assert ql.run(make(n)).values[0] == n

    work(3_000)
    before = holdings(), holdings(ppu.pid)
    assert growth(["self", ppu.pid], lambda: work(27_000)) < 3 << 20
    assert (holdings(), holdings(ppu.pid)) == before
