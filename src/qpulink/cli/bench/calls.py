"""Round trips against the floor, and calls with no result against calls that wait."""

import json
import subprocess
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

import qpulink as ql
from qpulink import _native
from qpulink.cli.bench.pairing import Benchmark, Sample, timed_launch

_CALLS = 20_000
_SUM = sum(range(_CALLS))


def benchmarks(cpu: ql.CPU, skipped: list[str]) -> Iterator[Benchmark]:
    def add(a: int, b: int) -> int:
        return a + b

    @cpu.callback(library=_native.__file__)
    def qpulink_bench_add(a: int, b: int) -> int:
        raise NotImplementedError

    @cpu.callback(library=_native.__file__)
    def qpulink_bench_note(a: int, b: int) -> None: ...

    @cpu.callback
    def note(a: int, b: int) -> None: ...

    @cpu.callback
    def count(bits: NDArray[np.bool_]) -> int:
        return len(bits)

    in_c, in_python = _waiting(qpulink_bench_add), _waiting(cpu.callback(add))
    yield Benchmark("Round trip, C callback / floor", in_c, _floor, at_most=2)
    try:
        in_numba = _waiting(cpu.callback(add, name="add_with_numba", jit=True))
        yield Benchmark("Round trip, Numba callback / floor", in_numba, _floor, at_most=2)
    except ql.DeviceUnavailable as error:
        skipped.append(str(error))
    yield Benchmark("Round trip, Python callback / floor", in_python, _floor, at_most=3)
    yield Benchmark("Round trip, Python given 24 bools / floor", _with_array(count), _floor, at_most=4.5)
    yield Benchmark("Rate with no result, C / waiting", _streaming(qpulink_bench_note), in_c, at_least=3)
    yield Benchmark("Rate with no result, Python / waiting", _streaming(note), in_python, at_least=3)


def _floor() -> Sample:
    command = [Path(_native.__file__).with_name("floor"), "shm", str(_CALLS)]
    try:
        report = json.loads(subprocess.run(list(map(str, command)), capture_output=True, check=True).stdout)
    except (OSError, subprocess.CalledProcessError) as error:
        raise ql.Error(f"the floor could not be measured: {error}") from None
    return Sample(report["mean"], ql.Latency(_CALLS, *(report[key] for key in ("p50", "p99", "p999", "max"))))


def _waiting(callback: Callable[[int, int], int]) -> Callable[[], Sample]:
    @ql.kernel
    def chain(calls: int) -> int:
        total = 0
        for i in range(calls):
            total = callback(total, i)
        return total

    return _launcher(chain, _SUM)


def _with_array(callback: Callable[[Any], int]) -> Callable[[], Sample]:
    @ql.kernel
    def chain(calls: int) -> int:
        bits = [False] * 24
        total = 0
        for _ in range(calls):
            total += callback(bits)
            bits[0] = total & 8 != 0
        return total

    return _launcher(chain, 24 * _CALLS)


def _streaming(callback: Callable[[int, int], None]) -> Callable[[], Sample]:
    @ql.kernel
    def stream(calls: int) -> int:
        for i in range(calls):
            callback(calls, i)
        return calls

    return _launcher(stream, _CALLS)


def _launcher(kernel: object, expected: int) -> Callable[[], Sample]:
    def is_right(result: ql.Result) -> bool:
        return bool(result.values[0] == expected) and [n.count for n in result.latency.values()] == [_CALLS]

    handle = ql.load_kernel(kernel)
    return lambda: timed_launch(lambda: ql.run(handle, _CALLS), _CALLS, is_right)
