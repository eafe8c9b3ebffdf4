"""A repetition code with PyMatching in the loop. It needs the `qec` extra."""

import numpy as np
import pymatching
from numpy.typing import NDArray

import qpulink as ql
from qpulink.ops import cx, mz, qvector, reset, rx, x

DISTANCE = 5

cpu = ql.CPU()
matching = pymatching.Matching(np.eye(DISTANCE - 1, DISTANCE) + np.eye(DISTANCE - 1, DISTANCE, 1))


@cpu.callback
def decode(syndrome: NDArray[np.bool_]) -> list[bool]:
    return matching.decode(syndrome)


@ql.kernel
def memory(rounds: int, error_angle: float, correct: bool) -> bool:
    data, ancillas = qvector(DISTANCE), qvector(DISTANCE - 1)
    for _ in range(rounds):
        rx(error_angle, data)
        for i, ancilla in enumerate(ancillas):
            cx(data[i], ancilla)
            cx(data[i + 1], ancilla)
        syndrome = mz(ancillas)
        reset(ancillas)
        if correct:
            for i, flip in enumerate(decode(syndrome)):
                if flip:
                    x(data[i])
    return mz(data[0])


with ql.initialize(ql.PPU(), cpu):
    for correct in (False, True):
        result = ql.run(memory, 5, 0.3, correct, shots=2000, seed=1)
        print(f"Error rate {'with' if correct else 'without'} the decoder: {result.values.mean():.4f}")
    print(f"Median round trip, decoding included: {result.latency['decode'].p50_ns} ns")
