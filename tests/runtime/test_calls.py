"""Kernels that call the host."""

import gc
import threading
import time

import numpy as np
import pytest
from numpy.typing import NDArray
from support import over

import qpulink as ql

pytestmark = [pytest.mark.usefixtures("runtime"), over("shm", "roce")]

MIB = 1 << 20


def relay(callback, type_):
    @ql.kernel
    def ask() -> type_:
        return callback()

    return ask


def test_a_tuple_is_echoed_exactly(cpu):
    @cpu.callback
    def echo(a: bool, b: int, c: bool) -> tuple[bool, int, bool]:
        return a, b, c

    @ql.kernel
    def ask() -> tuple[bool, int, bool]:
        return echo(True, 2**41 + 3, False)

    assert ql.run(ask).counts() == {(True, 2**41 + 3, False): 1}


@pytest.mark.parametrize("convert", [list, np.array, lambda flags: list(np.array(flags))])
def test_nine_flags_keep_their_places(cpu, convert):
    @cpu.callback
    def echo(flags: list[bool]) -> list[bool]:
        return convert(flags)

    @ql.kernel
    def ask(flags: list[bool]) -> list[bool]:
        return echo(flags)

    flags = [False] * 8 + [True]
    assert ql.run(ask, convert(flags)).values.tolist() == [flags]


def test_any_kind_of_number_can_be_returned_as_a_float(cpu):
    answers = iter([1, 1.5, np.float64(2.5)])

    @cpu.callback
    def give() -> float:
        return next(answers)

    @cpu.callback
    def pair() -> tuple[ql.i32, ql.f32]:
        return np.int64(3), np.float64(0.25)

    assert ql.run(relay(give, float), shots=3).values.tolist() == [1, 1.5, 2.5]
    assert ql.run(relay(pair, tuple[int, float])).values.tolist() == [(3, 0.25)]


@pytest.mark.parametrize(
    ("type_", "bad", "complaint", "good"),
    [
        (list[ql.i32], [12, 2**35], "element 1: 34359738368 does not fit i32", [13]),
        (int, None, "expected i64, got None", 5),
        (tuple[int, int], (1, 2, 3), "expected a tuple of 2", (1, 2)),
        (tuple[int, int], (1, "2"), "field 1", (1, 2)),
    ],
)
def test_a_bad_result_is_an_error_and_the_next_call_works(cpu, type_, bad, complaint, good):
    answers = iter([bad, good])

    @cpu.callback
    def give() -> type_:
        return next(answers)

    ask = relay(give, type_)
    with pytest.raises(ql.CallbackError, match=complaint) as caught:
        ql.run(ask)
    assert isinstance(caught.value, ql.MarshalError)
    assert ql.run(ask).values.tolist() == [good]


@pytest.mark.parametrize("exception", [ValueError("no"), KeyboardInterrupt(), SystemExit(3), StopIteration()])
def test_an_exception_is_the_cause(cpu, exception):
    @cpu.callback
    def give() -> int:
        raise exception

    with pytest.raises(ql.CallbackError, match="'give' raised") as caught:
        ql.run(relay(give, int), shots=5)
    assert caught.value.__cause__ is exception
    assert exception.__traceback__.tb_frame.f_code.co_name == "give"


def test_a_kept_vector_outlasts_many_more_calls(cpu):
    @cpu.callback
    def fill(n: int) -> list[int]:
        return [n, n + 1, n + 2]

    @ql.kernel
    def keep() -> list[int]:
        kept = fill(100)
        latest = kept
        for i in range(5000):
            latest = fill(i)
        return kept + latest

    assert ql.run(keep, shots=2).values.tolist() == [[100, 101, 102, 4999, 5000, 5001]] * 2


def test_a_callback_may_keep_its_arrays(cpu):
    kept = []

    @cpu.callback
    def keep(values: NDArray[np.int32]) -> None:
        kept.append(values)

    @ql.kernel
    def give():
        for i in range(1000):
            keep([i, -i])

    ql.run(give)
    ql.shutdown()
    gc.collect()
    assert np.array_equal(kept, [[i, -i] for i in range(1000)])


def test_requests_up_to_a_mebibyte(cpu):
    seen = []

    @cpu.callback
    def take(data: NDArray[np.int8]) -> int:
        seen.append(data)
        return len(data)

    @ql.kernel
    def send(data: list[ql.i8]) -> int:
        return take(data)

    data = np.random.default_rng(0).integers(-128, 128, MIB, np.int8)
    for size in (MIB - 9, MIB - 8):  # the count takes 8
        assert ql.run(send, data[:size]).values.tolist() == [size]
        assert np.array_equal(seen.pop(), data[:size])
    with pytest.raises(ql.MarshalError, match=f"{MIB + 1} bytes.*at most {MIB}"):
        ql.run(send, data[: MIB - 7])
    assert ql.run(send, [7]).values.tolist() == [1]
    assert len(seen) == 1


def test_replies_up_to_a_mebibyte(cpu):
    data = np.random.default_rng(0).integers(-128, 128, MIB, np.int8)

    @cpu.callback
    def give(size: int) -> NDArray[np.int8]:
        return data[:size]

    @ql.kernel
    def fetch(size: int) -> list[ql.i8]:
        return give(size)

    for size in (MIB - 9, MIB - 8):
        assert np.array_equal(ql.run(fetch, size).values, [data[:size]])
    with pytest.raises(ql.MarshalError, match=f"{MIB + 1} bytes"):
        ql.run(fetch, MIB - 7)
    assert ql.run(fetch, 1).values.tolist() == [[data[0]]]


def test_every_size_around_the_edges_of_frames(cpu):
    @cpu.callback
    def reverse(data: list[ql.i8]) -> list[ql.i8]:
        return data[::-1]

    @ql.kernel
    def sweep() -> int:
        right = 0
        for size in range(720):
            back = reverse([i % 127 for i in range(size)])
            if len(back) == size and all(back[size - 1 - i] == i % 127 for i in range(size)):
                right += 1
        return right

    assert ql.run(sweep).values.tolist() == [720]


def test_output_vectors_are_filled_beside_a_result(cpu):
    @cpu.callback
    def fill(bits: ql.Out[NDArray[np.bool_]], step: float, reals: ql.Out[NDArray[np.float64]]) -> ql.i8:
        assert not bits.any()
        bits[-1] = True
        reals[:] = step * np.arange(len(reals))
        return 7

    @ql.kernel
    def ask() -> tuple[int, list[bool], list[float]]:
        bits, reals = [True] * 3, [9.0] * 2
        return fill(bits, 0.5, reals), bits, reals

    assert ql.run(ask, shots=2).counts() == {(7, (False, False, True), (0.0, 0.5)): 2}
    bits, reals = np.ones(2, bool), [0.0] * 3
    assert cpu.launch_callback("fill", bits, 2, reals) == 7
    assert (bits.tolist(), reals) == ([False, True], [0, 2, 4])


def test_narrowing_at_a_call_is_checked_before_anything_is_sent(cpu):
    seen = []

    @cpu.callback
    def take(a: ql.i8) -> None:
        seen.append(a)

    @ql.kernel
    def count():
        for i in range(126, 130):
            take(i)

    with pytest.raises(ql.KernelError, match="'take', argument 1: 128 does not fit i8"):
        ql.run(count)
    assert seen == [126, 127]


def test_calls_with_no_result_do_not_wait_and_all_finish_in_order(ppu, cpu):
    other, gate, seen = ql.CPU(), threading.Event(), []

    @cpu.callback
    def slow(i: int) -> None:
        assert gate.wait(30)
        seen.append(i)

    @other.callback
    def unblock() -> None:
        gate.set()

    @ql.kernel
    def stream(n: int):
        slow(0)
        unblock()  # reached only if the first call did not wait
        for i in range(1, n):
            slow(i)

    with ql.initialize(ppu, cpu, other):
        result = ql.run(stream, 5000)
    assert seen == list(range(5000))
    assert {name: each.count for name, each in result.latency.items()} == {"slow": 5000, "unblock": 1}


@pytest.mark.parametrize("calls", [4, 2**62], ids=["last", "in an endless stream"])
def test_a_call_with_no_result_still_reports_its_error_and_nothing_runs_after_it(cpu, calls):
    seen = []

    @cpu.callback
    def note(i: int) -> None:
        seen.append(i)
        if i == 3:
            raise KeyError(i)

    @ql.kernel
    def stream(n: int):
        for i in range(n):
            note(i)

    with pytest.raises(ql.CallbackError, match=r"'note' raised KeyError(.|\n)*note\(i\)"):
        ql.run(stream, calls)
    ql.run(stream, 2)
    assert seen == [0, 1, 2, 3, 0, 1]


def test_that_error_also_ends_a_kernel_that_never_calls_again(cpu):
    @cpu.callback
    def fail() -> None:
        raise RuntimeError

    @ql.kernel
    def spin():
        fail()
        while True:
            pass

    with pytest.raises(ql.CallbackError):
        ql.run(spin)


def test_calls_made_before_a_trap_are_not_lost(cpu):
    seen = []

    @cpu.callback
    def note(i: int) -> None:
        time.sleep(0.01)
        seen.append(i)

    @ql.kernel
    def divide() -> int:
        total = 0
        for i in range(5, -1, -1):
            note(i)
            total += 10 // i
        return total

    with pytest.raises(ql.KernelError, match="division by zero"):
        ql.run(divide)
    assert seen == [5, 4, 3, 2, 1, 0]


def test_latency_is_real_time(cpu):
    @cpu.callback
    def nap(seconds: float) -> bool:
        time.sleep(seconds)
        return True

    @ql.kernel
    def naps():
        for i in range(200):
            nap(0.05 if i == 7 else 0.01 if i < 5 else 0.001)

    start = time.perf_counter_ns()
    result = ql.run(naps)
    elapsed, latency = time.perf_counter_ns() - start, result.latency["nap"]
    # Only bounds that hold however slow the machine is.
    assert latency.count == 200
    assert 1e6 <= latency.p50_ns <= latency.p99_ns <= latency.p999_ns == latency.max_ns <= elapsed
    assert (latency.p99_ns >= 1e7, latency.max_ns >= 5e7) == (True, True)
    assert 0.295e9 <= result.duration_ns <= elapsed
    assert 100 * latency.p50_ns <= 1.01 * result.duration_ns


def test_inside_a_callback_views_and_host_memory_work(cpu):
    shared = ql.malloc(8, cpu)

    @cpu.callback
    def bump() -> int:
        cpu.view(shared, np.int64)[0] += 1
        ql.free(ql.malloc(8, cpu))
        ql.memcpy_from_qpu(copy := np.empty(1, np.int64), shared)
        return copy[0]

    assert ql.run(relay(bump, int), shots=3).values.tolist() == [1, 2, 3]


@pytest.mark.parametrize(
    "action",
    [
        lambda kernel, ptr: ql.malloc(4),
        lambda kernel, ptr: ql.free(ptr),
        lambda kernel, ptr: ql.memcpy_to_qpu(ptr, np.int32(1)),
        lambda kernel, ptr: ql.memcpy_from_qpu(bytearray(4), ptr),
        lambda kernel, ptr: ql.load_kernel(kernel),
        lambda kernel, ptr: ql.run(kernel),
        lambda kernel, ptr: ql.shutdown(),
        lambda kernel, ptr: ql.initialize(),
    ],
)
def test_inside_a_callback_the_controller_is_refused(cpu, action):
    ptr = ql.malloc(4)

    @cpu.callback
    def meddle() -> int:
        with pytest.raises(ql.Error, match="needs the controller"):
            action(ask, ptr)
        return 1

    ask = relay(meddle, int)
    assert ql.run(ask).values.tolist() == [1]
    ql.free(ptr)


def test_a_direct_call_waits_its_turn(cpu):
    started, log = threading.Event(), []

    @cpu.callback
    def work(who: int) -> int:
        log.append(who)
        started.set()
        time.sleep(0.02)
        log.append(who)
        return who

    @ql.kernel
    def twice() -> int:
        return work(1) + work(1)

    thread = threading.Thread(target=lambda: started.wait(30) and cpu.launch_callback("work", 2))
    thread.start()
    ql.run(twice)
    thread.join()
    assert log == [1, 1, 1, 1, 2, 2]
