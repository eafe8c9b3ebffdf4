"""Iterative phase estimation on one probe qubit. The host keeps the estimate and returns each next angle."""

import math

import qpulink as ql
from qpulink.ops import h, mz, qubit, r1

cpu = ql.CPU()
known = 0.0  # the binary fraction that the bits so far make


@cpu.callback
def next_angle(bit: bool) -> float:
    global known
    known = (known + bit) / 2
    return -math.pi * known


@ql.kernel
def estimate(phase: float, bits: int):
    angle = 0.0
    for k in range(bits - 1, -1, -1):  # the least significant bit first
        probe = qubit()
        h(probe)
        r1(2 * math.pi * phase * 2**k, probe)
        r1(angle, probe)
        h(probe)
        angle = next_angle(mz(probe))


with ql.initialize(ql.PPU(), cpu):
    ql.run(estimate, 717 / 1024, 10)
    print(f"The phase is {known * 1024:.0f}/1024")
