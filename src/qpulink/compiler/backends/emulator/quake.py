"""Lowers the Quake dialect. A wire is held as the qubit that it belongs to."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from xdsl.ir import Operation, SSAValue

from qpulink.compiler.backends.emulator.control import inline
from qpulink.compiler.backends.emulator.emitter import Emitter, lowers
from qpulink.compiler.dialects import quake
from qpulink.program.assembler import Register, gate_mode

# The gates, each with whether it is inverted, that turn a basis into Z.
_TO_Z_BASIS: dict[type[Operation], list[tuple[str, bool]]] = {
    quake.MxOp: [("h", False)],
    quake.MyOp: [("s", True), ("h", False)],
    quake.MzOp: [],
}


@lowers(quake.AllocaOp)
def _allocate(emitter: Emitter, op: quake.AllocaOp) -> None:
    type_ = op.result.type
    if isinstance(type_, quake.VeqType):
        emitter.emit("allocate_list", emitter.define(op.result), _given(emitter, op.size, type_.size.data))
    else:
        emitter.emit("allocate", emitter.define(op.result))


@lowers(quake.NullWireOp)
def _null_wire(emitter: Emitter, op: quake.NullWireOp) -> None:
    emitter.emit("allocate", emitter.define(op.result))


@lowers(quake.DeallocOp, quake.SinkOp)
def _release(emitter: Emitter, op: quake.DeallocOp | quake.SinkOp) -> None:
    emitter.emit("release", emitter[op.qubits])


@lowers(quake.RelaxSizeOp, quake.UnwrapOp, quake.WrapNewOp, quake.DiscriminateOp)
def _retype(emitter: Emitter, op: Operation) -> None:
    emitter.alias(op.results[0], emitter[op.operands[0]])


@lowers(quake.WrapOp, quake.LogOutputOp)
def _pass_wires_on(emitter: Emitter, op: Operation) -> None:
    for result, operand in zip(quake.wires_of(op.results), quake.wires_of(op.operands), strict=False):
        emitter.alias(result, emitter[operand])


@lowers(quake.ExtractRefOp)
def _extract(emitter: Emitter, op: quake.ExtractRefOp) -> None:
    index = _given(emitter, op.index, op.raw_index.value.data)
    emitter.emit("list_get", emitter.define(op.result), emitter[op.vector], index)


@lowers(quake.SubVeqOp)
def _slice(emitter: Emitter, op: quake.SubVeqOp) -> None:
    vector, one = emitter[op.vector], emitter.constant(1)
    start = _given(emitter, op.lower, op.raw_lower.value.data)
    stop = emitter.compute("add", _given(emitter, op.upper, op.raw_upper.value.data), one)
    size = emitter.compute("list_size", vector)
    for bound in (start, stop):
        emitter.require(
            emitter.compute("less_equal", bound, size, mode=1), "a slice of qubits is out of range"
        )
    emitter.emit("list_slice", emitter.define(op.result), vector, [start, stop, one])


@lowers(quake.VeqSizeOp)
def _size(emitter: Emitter, op: quake.VeqSizeOp) -> None:
    emitter.emit("list_size", emitter.define(op.result), emitter[op.vector])


@lowers(quake.ConcatOp)
def _concatenate(emitter: Emitter, op: quake.ConcatOp) -> None:
    emitter.alias(op.result, _joined(emitter, op.parts))


@lowers(*quake.GATES.values())
def _gate(emitter: Emitter, op: quake.GateOp) -> None:
    controls = op.controls
    flagged = list(zip(controls, op.negations(controls), strict=True))
    on_one = emitter.group(control for control, negated in flagged if not negated)
    mode = gate_mode(op.name.removeprefix("quake."), op.is_adj is not None)
    with _controlled(emitter, [(control, negated) for control, negated in flagged if negated]):
        emitter.emit("gate", emitter.group(op.targets), on_one, emitter.group(op.angles), mode=mode)
    _pass_wires_on(emitter, op)


@lowers(quake.ApplyOp)
def _apply(emitter: Emitter, op: quake.ApplyOp) -> None:
    assert op.callee is not None, "a call through a value has been refused"
    with _controlled(emitter, list(zip(op.controls, op.negations(op.controls), strict=True))):
        if op.is_adj is not None:
            emitter.emit("begin_adjoint")
        inline(emitter, op.callee.root_reference.data, op.arguments, op.outputs)
        if op.is_adj is not None:
            emitter.emit("end_adjoint")


@lowers(*_TO_Z_BASIS)
def _measure(emitter: Emitter, op: quake.MeasureOp) -> None:
    qubits = emitter[op.targets[0]] if len(op.targets) == 1 else _joined(emitter, op.targets)
    rotations = _TO_Z_BASIS[type(op)]
    for name, adjoint in rotations:
        emitter.emit("gate", [qubits], [], [], mode=gate_mode(name, adjoint))
    emitter.emit("measure", emitter.define(op.result), qubits)
    if op.projective is not None:
        for name, adjoint in reversed(rotations):
            emitter.emit("gate", [qubits], [], [], mode=gate_mode(name, not adjoint))
    _pass_wires_on(emitter, op)


@lowers(quake.ResetOp)
def _reset(emitter: Emitter, op: quake.ResetOp) -> None:
    emitter.emit("reset", emitter[op.qubits])
    _pass_wires_on(emitter, op)


@lowers(quake.DelayOp)
def _delay(emitter: Emitter, op: quake.DelayOp) -> None:
    emitter.emit("delay", emitter.group(op.qubits), emitter[op.duration_ns])


@lowers(quake.BarrierOp)
def _barrier(emitter: Emitter, op: quake.BarrierOp) -> None:
    emitter.emit("barrier", emitter.group(op.qubits))


def _given(emitter: Emitter, operand: SSAValue | None, literal: int) -> Register:
    return emitter.constant(literal) if operand is None else emitter[operand]


def _joined(emitter: Emitter, parts: Sequence[SSAValue]) -> Register:
    vectors = [isinstance(part.type, quake.VeqType) for part in parts]
    leading = vectors.index(True) if any(vectors) else len(parts)
    joined = emitter.compute("list_new", emitter.group(parts[:leading]))
    for part, is_vector in zip(parts[leading:], vectors[leading:], strict=True):
        emitter.emit("list_extend" if is_vector else "list_append", joined, emitter[part])
    return joined


@contextmanager
def _controlled(emitter: Emitter, controls: Sequence[tuple[SSAValue, bool]]) -> Iterator[None]:
    for control, negated in controls:
        emitter.emit("push_controls", emitter[control], mode=int(negated))
    yield
    for _ in controls:
        emitter.emit("pop_controls")
