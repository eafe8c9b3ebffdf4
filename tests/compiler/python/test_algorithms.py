"""Whole algorithms, written as their users would write them. The answers come from Qiskit or from theory."""

import math
from collections.abc import Callable

import numpy as np
import pytest
from numpy.typing import NDArray
from qiskit import QuantumCircuit
from qiskit.circuit.library import QFTGate
from qiskit.quantum_info import Statevector
from support import assert_distribution

import qpulink as ql
from qpulink.ops import (
    adjoint,
    control,
    cr1,
    cx,
    h,
    mz,
    qubit,
    qvector,
    qview,
    r1,
    reset,
    ry,
    s,
    swap,
    t,
    x,
    z,
)

pytestmark = pytest.mark.usefixtures("runtime")


def assert_like(circuit, kernel, *args):
    expected = {key[::-1]: p for key, p in Statevector(circuit).probabilities_dict().items()}
    assert_distribution(ql.run(kernel, *args, shots=20_000, seed=1).counts(), expected)


@ql.kernel
def qft(q: qview):
    for j in reversed(range(len(q))):
        h(q[j])
        for i in range(j):
            cr1(np.pi / 2 ** (j - i), q[i], q[j])
    for a, b in zip(q[: len(q) // 2], q[::-1], strict=False):
        swap(a, b)


@ql.kernel
def inverse_qft(q: qview):
    adjoint(qft, q)


def test_a_controlled_inverse_fourier_transform():
    angles = np.array([1.1, 0.4, 2.0, 2.7])

    @ql.kernel
    def k():
        q = qvector(len(angles))
        for angle, each in zip(angles, q, strict=True):
            ry(angle, each)
        s(q[2])
        control(inverse_qft, q[0], q[1:])
        h(q[0])
        mz(q)

    circuit = QuantumCircuit(4)
    for i, angle in enumerate(angles):
        circuit.ry(angle, i)
    circuit.s(2)
    circuit.append(QFTGate(3).inverse().control(annotated=True), range(4))
    circuit.h(0)
    assert_like(circuit, k)


def test_a_loop_over_gates_and_sub_kernels():
    @ql.kernel
    def k():
        q = qvector(2)
        for gate, i in [(h, 0), (t, 0), (h, 1), (s.adj, 1)]:
            gate(q[i])
        for step in (qft, t, h):
            step(q)
        mz(q)

    circuit = QuantumCircuit(2)
    circuit.h([0, 1])
    circuit.t(0)
    circuit.sdg(1)
    circuit.append(QFTGate(2), [0, 1])
    circuit.t([0, 1])
    circuit.h([0, 1])
    assert_like(circuit, k)


def test_the_adjoint_of_a_kernel_with_classical_state():
    @ql.kernel
    def walk(q: qview, angles: list[float]):
        left, turn = angles[:], 0
        while left:
            angle = left.pop()
            if angle < 0:
                return
            ry(angle, q[turn % 2])
            cx(q[turn % 2], q[1 - turn % 2])
            turn += 1

    @ql.kernel
    def k(angles: list[float]):
        q = qvector(2)
        adjoint(walk, q, angles)
        mz(q)

    circuit = QuantumCircuit(2)
    for turn, angle in enumerate([0.5, 1.3, 2.2]):
        circuit.ry(angle, turn % 2)
        circuit.cx(turn % 2, 1 - turn % 2)
    assert_like(circuit.inverse(), k, [0.7, -1.0, 2.2, 1.3, 0.5])


def test_grover_search_with_an_oracle_as_an_argument():
    @ql.kernel
    def mark(q: qview, wanted: int):
        zeros = [each for i, each in enumerate(q) if not wanted >> i & 1]
        x(zeros)
        z.ctrl(q[:-1], q[-1])
        x(zeros)

    @ql.kernel
    def amplify(q: qview, oracle: Callable[[qview, int], None], wanted: int):
        for _ in range(int(math.pi / 4 * math.sqrt(2 ** len(q)))):
            oracle(q, wanted)
            h(q)
            oracle(q, 0)
            h(q)

    @ql.kernel
    def k(wanted: int) -> bool:
        q = qvector(4)
        h(q)
        amplify(q, mark, wanted)
        return sum(bit << i for i, bit in enumerate(mz(q))) == wanted

    found = math.sin(7 * math.asin(1 / 4)) ** 2
    assert_distribution(ql.run(k, 11, shots=4000, seed=2).counts(), {True: found, False: 1 - found})


def test_order_finding():
    @ql.kernel
    def times(work: qview, factor: int):
        for _ in range(factor.bit_length() - 1):  # modulo 15, doubling rotates the bits
            for i in range(3, 0, -1):
                swap(work[i], work[i - 1])

    @ql.kernel
    def k() -> int:
        counting, work = qvector(3), qvector(4)
        h(counting)
        x(work[0])
        for i, each in enumerate(counting):
            control(times, each, work, pow(2, 2**i, 15))
        adjoint(qft, counting)
        return sum(bit * 2**i for i, bit in enumerate(mz(counting)))

    assert_distribution(ql.run(k, shots=2000, seed=3).counts(), dict.fromkeys([0, 2, 4, 6], 0.25))


def test_iterative_phase_estimation_with_the_feedback_on_the_host(cpu):
    @cpu.callback
    def correction(bits: list[bool]) -> float:
        return -sum(bit * math.pi / 2 ** (i + 1) for i, bit in enumerate(bits))

    @ql.kernel
    def k(phase: float, precision: int) -> float:
        probe, target = qvector(2)
        x(target)
        bits: list[bool] = []
        for power in range(precision - 1, -1, -1):
            h(probe)
            cr1(math.tau * phase * 2**power, probe, target)
            r1(correction(bits), probe)
            h(probe)
            bits.insert(0, mz(probe))
            reset(probe)
        return sum(bit * 2**-i for i, bit in enumerate(bits, start=1))

    assert ql.run(k, 45 / 64, 6, shots=20).counts() == {45 / 64: 20}


def test_repeat_until_success():
    @ql.kernel
    def k(limit: int) -> int:
        for attempt in range(1, limit + 1):
            ancilla = qubit()
            ry(1.0, ancilla)
            if mz(ancilla):
                return attempt
        return 0

    p = math.sin(0.5) ** 2
    expected = {n: p * (1 - p) ** (n - 1) for n in (1, 2, 3)} | {0: (1 - p) ** 3}
    assert_distribution(ql.run(k, 3, shots=4000, seed=4).counts(), expected)


def test_rounds_of_the_hamming_code_with_a_table_and_with_a_decoder(cpu):
    checks = np.array([[(column + 1) >> row & 1 for column in range(7)] for row in range(3)], np.uint8)
    culprits = {tuple(column): i for i, column in enumerate(checks.T)}

    @cpu.callback
    def decode(syndrome: NDArray[np.bool_]) -> NDArray[np.bool_]:
        return (syndrome == checks.T).all(axis=1)

    @ql.kernel
    def parity(data: qview, row: NDArray[np.uint8]) -> bool:
        ancilla = qubit()
        for j in range(row.size):
            if row[j]:
                cx(data[j], ancilla)
        return mz(ancilla)

    @ql.kernel
    def k(errors: list[int]) -> tuple[list[int], bool]:
        data, found = qvector(checks.shape[1]), []
        for error in errors:
            if error >= 0:
                x(data[error])
            syndrome = [parity(data, row) for row in checks]
            found.append(culprits.get(tuple(syndrome), -1))
            flips = decode(syndrome)
            if flips.any():
                x([each for each, flip in zip(data, flips, strict=True) if flip])
        return found, any(mz(data))

    errors = (3, -1, 0, 6, 6, 1)
    assert ql.run(k, list(errors), shots=5).counts() == {(errors, False): 5}
