"""Copies to and from the controller, against NumPy's copy between two arrays."""

from collections.abc import Iterator

import numpy as np

import qpulink as ql
from qpulink.cli.bench.pairing import Benchmark, Sample, timed

_SIZE = 16 << 20


def benchmarks() -> Iterator[Benchmark]:
    source = np.random.default_rng(0).integers(0, 256, _SIZE, np.uint8)
    copy, returned = source.copy(), np.ones_like(source)  # written now, so that no page fault is timed
    ptr = ql.malloc(_SIZE)

    def with_numpy() -> Sample:
        return timed(lambda: np.copyto(copy, source), 1)

    def to_qpu() -> Sample:
        return timed(lambda: ql.memcpy_to_qpu(ptr, source), 1)

    def from_qpu() -> Sample:
        return timed(lambda: ql.memcpy_from_qpu(returned, ptr), 1)

    yield Benchmark("Rate of 16 MiB memcpy_to_qpu / NumPy", to_qpu, with_numpy, at_least=0.5)
    yield Benchmark("Rate of 16 MiB memcpy_from_qpu / NumPy", from_qpu, with_numpy, at_least=0.5)
