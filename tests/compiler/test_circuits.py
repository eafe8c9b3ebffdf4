"""Gates, controls, adjoints and measurements, against Qiskit."""

import random

import pytest
from compiler.quake_text import allocate, compile_text, function, gate, measure
from qiskit import QuantumCircuit
from qiskit.circuit import library
from qiskit.quantum_info import Statevector
from support import assert_distribution

import qpulink as ql

QISKIT_GATES = {
    **{name: (getattr(library, f"{name.upper()}Gate"), 0) for name in "hxyzst"},
    **{name: (getattr(library, f"{name.upper()}Gate"), 1) for name in ("rx", "ry", "rz")},
    "r1": (library.PhaseGate, 1),
    "u3": (library.UGate, 3),
    "swap": (library.SwapGate, 0),
}
ANGLES = {"%a": 0.7, "%b": -1.9, "%c": 2.6}
DEFINE_ANGLES = "\n".join(f"{name} = arith.constant {value} : f64" for name, value in ANGLES.items())
QUBITS = ["%q0", "%q1", "%q2", "%q3"]
MEASURE_ALL = "\n".join(measure(f"%m{i}", qubit) for i, qubit in enumerate(QUBITS))


def random_gates(rng, width, count):
    """The same gates as Quake and for Qiskit. Many are followed by their inverse, at once or soon after."""
    steps = []
    for _ in range(count):
        name = rng.choice(list(QISKIT_GATES))
        targets = 2 if name == "swap" else 1
        qubits = rng.sample(range(width), rng.choice([targets, targets, rng.randint(targets, width)]))
        negated = [rng.random() < 0.3 for _ in qubits[targets:]]
        step = name, qubits, negated, rng.choices(list(ANGLES), k=QISKIT_GATES[name][1])
        adjoint = rng.random() < 0.5
        steps.append((*step, adjoint))
        if rng.random() < 0.5:
            steps.insert(max(len(steps) - rng.randint(1, 3), 0), (*step, not adjoint))
    lines, circuit = [DEFINE_ANGLES], QuantumCircuit(width)
    for name, qubits, negated, angles, adjoint in steps:
        names, split = [QUBITS[i] for i in qubits], len(negated)
        lines.append(
            gate(
                name + "<adj>" * adjoint,
                *names[split:],
                controls=names[:split],
                angles=angles,
                negated=negated,
            )
        )
        operation = QISKIT_GATES[name][0](*map(ANGLES.get, angles))
        operation = operation.inverse() if adjoint else operation
        state = sum((not flag) << i for i, flag in enumerate(negated))
        circuit.append(
            operation.control(split, ctrl_state=state, annotated=True) if split else operation, qubits
        )
    return "\n".join(lines), circuit


def assert_matches(body, circuit, functions="", optimize=True):
    """Runs the body between two layers of Hadamards, which make its phases visible."""
    layer = [gate("h", qubit) for qubit in QUBITS]
    text = functions + function("@k()", allocate(*QUBITS), *layer, body, *layer, MEASURE_ALL, "return")
    hadamards = QuantumCircuit(4)
    hadamards.h(range(4))
    state = Statevector(hadamards).evolve(circuit).evolve(hadamards)
    expected = {bits[::-1]: p for bits, p in state.probabilities_dict(decimals=12).items()}
    result = ql.run(ql.load_kernel(text, optimize=optimize), shots=4000, seed=1)
    assert_distribution(result.counts(), expected)
    return result.duration_ns


def test_random_circuits_before_and_after_the_passes(runtime):
    before = after = 0
    for seed in range(15):
        body, circuit = random_gates(random.Random(seed), 4, 25)
        before += assert_matches(body, circuit, optimize=False)
        after += assert_matches(body, circuit, optimize=True)
    assert after < before


@pytest.mark.parametrize("adjoint", [False, True])
def test_a_function_is_controlled_and_inverted_as_a_whole(runtime, adjoint):
    for seed in range(4):
        body, inner = random_gates(random.Random(seed), 3, 10)
        callee = function("@f(%q0: !quake.ref, %q1: !quake.ref, %q2: !quake.ref)", body, "return")
        on_zero = seed % 2
        apply = f"quake.apply{'<adj>' * adjoint} @f [%q0{' neg [true]' * on_zero}] (%q1, %q2, %q3)"
        circuit = QuantumCircuit(4)
        whole = (inner.inverse() if adjoint else inner).to_gate()
        circuit.append(whole.control(ctrl_state=1 - on_zero, annotated=True), range(4))
        assert_matches(f"{apply} : ({', '.join(['!quake.ref'] * 4)}) -> ()", circuit, callee)


@pytest.mark.parametrize(("basis", "prepare"), [("x", ["x", "h"]), ("y", ["x", "h", "s"])])
def test_only_a_projective_measurement_leaves_the_qubit_in_its_basis(runtime, basis, prepare):
    start = [allocate("%q"), *(gate(name, "%q") for name in prepare)]
    once = f"%first = quake.m{basis} %q : (!quake.ref) -> !cc.measure_handle"
    as_in_cudaq = function("@k()", *start, once, measure("%second", "%q"), "return")
    projective = function("@k()", *start, once + " {projective}", measure("%second", "%q", basis), "return")
    assert ql.run(as_in_cudaq, shots=50).counts() == ql.run(projective, shots=50).counts() == {"11": 50}


def test_vectors_are_sliced_joined_and_measured_in_order(runtime):
    text = function(
        "@k(%last: i64)",
        allocate("%q"),
        """
        %v = quake.alloca !quake.veq<4>
        %part = quake.subveq %v, 1, %last : (!quake.veq<4>, i64) -> !quake.veq<?>
        quake.x %part : (!quake.veq<?>) -> ()
        quake.x [%part] %q : (!quake.veq<?>, !quake.ref) -> ()
        %all = quake.concat %q, %v : (!quake.ref, !quake.veq<4>) -> !quake.veq<5>
        %m = quake.mz %all, %q : (!quake.veq<5>, !quake.ref) -> !cc.sequence<!cc.measure_handle>
        return
        """,
    )
    assert ql.run(text, 2).counts() == {"101101": 1}
    with pytest.raises(ql.KernelError, match="a slice of qubits is out of range"):
        ql.run(text, 4)


def test_twenty_thousand_gates_compile():
    gates = [gate(name, "%q") for name in "ht"] * 10_000
    compiled = compile_text(function("@k()", allocate("%q"), *gates, measure("%m", "%q"), "return"))
    assert [location.line for location in compiled.locations[1:-2]] == list(range(3, 20_003))
