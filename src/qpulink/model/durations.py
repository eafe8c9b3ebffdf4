"""How long operations take on the PPU's timeline."""

from typing import NamedTuple


class Durations(NamedTuple):
    """The defaults are round figures for superconducting qubits. Releasing a qubit resets it."""

    gate_ns: int = 20
    multi_qubit_gate_ns: int = 40
    measurement_ns: int = 500
    reset_ns: int = 200
