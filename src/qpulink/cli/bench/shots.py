"""Whole experiments, against the loop over Stim's tableau simulator that one would write by hand."""

import math
from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

import qpulink as ql
from qpulink.cli.bench.pairing import Benchmark, timed, timed_launch
from qpulink.ops import cx, h, mz, qvector, reset, rx, s, x, z

_DATA = 5  # qubits of the repetition code, with an ancilla between each two
_ROUNDS = 5
_FLIP_PROBABILITY = 0.02


def benchmarks(cpu: ql.CPU, skipped: list[str]) -> Iterator[Benchmark]:
    try:
        import pymatching
        import stim
    except ImportError as error:
        skipped.append(f"shots a second need Stim and PyMatching; install qpulink's 'qec' extra ({error})")
        return
    # The loops reset one simulator. Making one for each shot, as many do, would cost more than the shot.
    yield _teleportation(cpu, stim.TableauSimulator())
    yield _repetition_code(cpu, stim.TableauSimulator(), pymatching)


def _teleportation(cpu: ql.CPU, simulator: Any, shots: int = 20_000, loop_shots: int = 1_000) -> Benchmark:
    def choose(source_bit: bool, pair_bit: bool) -> tuple[bool, bool]:
        return pair_bit, source_bit

    corrections = cpu.callback(choose)

    @ql.kernel
    def teleport() -> bool:
        q = qvector(3)
        h(q[0])
        s(q[0])
        h(q[1])
        cx(q[1], q[2])
        cx(q[0], q[1])
        h(q[0])
        flip_bit, flip_phase = corrections(mz(q[0]), mz(q[1]))
        if flip_bit:
            x(q[2])
        if flip_phase:
            z(q[2])
        s.adj(q[2])
        h(q[2])
        return mz(q[2])

    def by_hand() -> None:
        for _ in range(loop_shots):
            simulator.reset(0, 1, 2)
            simulator.h(0)
            simulator.s(0)
            simulator.h(1)
            simulator.cx(1, 2)
            simulator.cx(0, 1)
            simulator.h(0)
            flip_bit, flip_phase = choose(simulator.measure(0), simulator.measure(1))
            if flip_bit:
                simulator.x(2)
            if flip_phase:
                simulator.z(2)
            simulator.s_dag(2)
            simulator.h(2)
            if simulator.measure(2):
                raise ql.Error("the hand-written teleportation gave a wrong answer")

    handle = ql.load_kernel(teleport)
    return Benchmark(
        "Shot rate, teleportation / Stim loop",
        lambda: timed_launch(
            lambda: ql.run(handle, shots=shots), shots, lambda result: not result.values.any()
        ),
        lambda: timed(by_hand, loop_shots),
        at_least=20,
    )


def _repetition_code(cpu: ql.CPU, simulator: Any, pymatching: Any, shots: int = 300) -> Benchmark:
    checks = np.eye(_DATA - 1, _DATA, dtype=np.uint8) + np.eye(_DATA - 1, _DATA, 1, dtype=np.uint8)
    matching = pymatching.Matching(checks)
    angle = 2 * math.asin(math.sqrt(_FLIP_PROBABILITY))

    @cpu.callback
    def decode(syndrome: NDArray[np.bool_]) -> list[bool]:
        return matching.decode(syndrome)  # type: ignore[no-any-return]

    @ql.kernel
    def memory() -> bool:
        data, ancillas = qvector(_DATA), qvector(_DATA - 1)
        for _ in range(_ROUNDS):
            rx(angle, data)
            for i in range(_DATA - 1):
                cx(data[i], ancillas[i])
                cx(data[i + 1], ancillas[i])
            flips = decode(mz(ancillas))  # type: ignore[arg-type]
            reset(ancillas)
            for i in range(_DATA):
                if flips[i]:
                    x(data[i])
        return mz(data[0])

    data, ancillas = range(_DATA), range(_DATA, 2 * _DATA - 1)
    pairs = [qubit for i in range(_DATA - 1) for qubit in (i, _DATA + i, i + 1, _DATA + i)]

    def by_hand() -> None:
        for _ in range(shots):
            simulator.reset(*data)
            for _ in range(_ROUNDS):
                simulator.x_error(*data, p=_FLIP_PROBABILITY)
                simulator.cx(*pairs)
                flips = matching.decode(simulator.measure_many(*ancillas))
                simulator.reset(*ancillas)
                for i in data:
                    if flips[i]:
                        simulator.x(i)
            simulator.measure(0)

    def is_protected(result: ql.Result) -> bool:
        return bool(result.values.mean() < 0.1)  # left uncorrected, the rotations add up to 0.43

    handle = ql.load_kernel(memory)
    return Benchmark(
        "Shot rate, repetition code / Stim loop",
        lambda: timed_launch(lambda: ql.run(handle, shots=shots), shots, is_protected),
        lambda: timed(by_hand, shots),
        at_least=1.25,
    )
