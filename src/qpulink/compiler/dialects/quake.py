"""CUDA-Q's quantum dialect, with `delay`, `barrier` and projective measurements of our own.

An operation that is given wires returns a new wire for each, in the order of its operands.
"""

from collections.abc import Sequence
from typing import ClassVar

from xdsl.dialects.builtin import (
    I1,
    I64,
    DenseArrayBase,
    Float32Type,
    Float64Type,
    IntAttr,
    IntegerAttr,
    IntegerType,
    StringAttr,
    SymbolRefAttr,
    UnitAttr,
    i1,
    i64,
)
from xdsl.ir import Attribute, Dialect, ParametrizedAttribute, SSAValue, TypeAttribute
from xdsl.irdl import (
    AttrSizedOperandSegments,
    IRDLOperation,
    base,
    irdl_attr_definition,
    irdl_op_definition,
    operand_def,
    opt_operand_def,
    opt_prop_def,
    prop_def,
    result_def,
    traits_def,
    var_operand_def,
    var_result_def,
)
from xdsl.parser import AttrParser
from xdsl.printer import Printer
from xdsl.traits import Pure
from xdsl.utils.exceptions import VerifyException

from qpulink.compiler.dialects.cc import MeasureHandleType, SequenceType

DYNAMIC = -1  # in place of a size or an index that is only known at run time


@irdl_attr_definition
class RefType(ParametrizedAttribute, TypeAttribute):
    name = "quake.ref"


@irdl_attr_definition
class WireType(ParametrizedAttribute, TypeAttribute):
    name = "quake.wire"


@irdl_attr_definition
class MeasureType(ParametrizedAttribute, TypeAttribute):
    """The older spelling of `cc.measure_handle`."""

    name = "quake.measure"


@irdl_attr_definition
class VeqType(ParametrizedAttribute, TypeAttribute):
    name = "quake.veq"

    size: IntAttr

    def __init__(self, size: int = DYNAMIC) -> None:
        super().__init__(IntAttr(size))

    @classmethod
    def parse_parameters(cls, parser: AttrParser) -> Sequence[Attribute]:
        with parser.in_angle_brackets():
            dynamic = parser.parse_optional_punctuation("?")
            return [IntAttr(DYNAMIC if dynamic else parser.parse_integer(allow_negative=False))]

    def print_parameters(self, printer: Printer) -> None:
        printer.print_string("<?>" if self.size.data == DYNAMIC else f"<{self.size.data}>")


ref, veq, wire = RefType(), VeqType(), WireType()
_REFERENCES = base(RefType) | base(VeqType)
_QUBITS = _REFERENCES | base(WireType)
_MEASURED = base(MeasureHandleType) | base(MeasureType) | base(SequenceType)


def wires_of(values: Sequence[SSAValue]) -> list[SSAValue]:
    return [value for value in values if isinstance(value.type, WireType)]


def _flag(is_set: bool) -> UnitAttr | None:
    return UnitAttr() if is_set else None


class _Threaded(IRDLOperation):
    def verify_(self) -> None:
        if len(wires_of(self.operands)) != len(wires_of(self.results)):
            raise VerifyException("it must return one wire for each wire that it is given")


@irdl_op_definition
class AllocaOp(IRDLOperation):
    """One qubit, or a vector of them whose size is in its type or is the operand."""

    name = "quake.alloca"

    size = opt_operand_def(IntegerType)
    result = result_def(_REFERENCES)

    def __init__(self, type_: Attribute, size: SSAValue | None = None) -> None:
        super().__init__(operands=[size], result_types=[type_])

    def verify_(self) -> None:
        if (self.size is not None) != (self.result.type == veq):
            raise VerifyException("it takes a size if, and only if, it makes a !quake.veq<?>")


@irdl_op_definition
class DeallocOp(IRDLOperation):
    name = "quake.dealloc"

    qubits = operand_def(_REFERENCES)

    def __init__(self, qubits: SSAValue) -> None:
        super().__init__(operands=[qubits])


@irdl_op_definition
class ExtractRefOp(IRDLOperation):
    """Traps on an index that is out of range, a negative one included."""

    name = "quake.extract_ref"

    vector = operand_def(VeqType)
    index = opt_operand_def(IntegerType)
    result = result_def(RefType)
    raw_index = prop_def(IntegerAttr[I64], prop_name="rawIndex")

    def __init__(self, vector: SSAValue, index: SSAValue | int) -> None:
        operand, raw = (None, index) if isinstance(index, int) else (index, DYNAMIC)
        super().__init__(
            operands=[vector, operand], result_types=[ref], properties={"rawIndex": IntegerAttr(raw, i64)}
        )


@irdl_op_definition
class SubVeqOp(IRDLOperation):
    """The qubits from `lower` to `upper`, both included."""

    name = "quake.subveq"

    vector = operand_def(VeqType)
    lower = opt_operand_def(IntegerType)
    upper = opt_operand_def(IntegerType)
    result = result_def(VeqType)
    raw_lower = prop_def(IntegerAttr[I64], prop_name="rawLower")
    raw_upper = prop_def(IntegerAttr[I64], prop_name="rawUpper")

    irdl_options = (AttrSizedOperandSegments(as_property=True),)


@irdl_op_definition
class VeqSizeOp(IRDLOperation):
    name = "quake.veq_size"

    vector = operand_def(VeqType)
    result = result_def(i64)

    traits = traits_def(Pure())

    def __init__(self, vector: SSAValue) -> None:
        super().__init__(operands=[vector], result_types=[i64])


@irdl_op_definition
class RelaxSizeOp(IRDLOperation):
    name = "quake.relax_size"

    vector = operand_def(VeqType)
    result = result_def(veq)

    traits = traits_def(Pure())

    def __init__(self, vector: SSAValue) -> None:
        super().__init__(operands=[vector], result_types=[veq])


@irdl_op_definition
class ConcatOp(IRDLOperation):
    name = "quake.concat"

    parts = var_operand_def(_REFERENCES)
    result = result_def(VeqType)

    traits = traits_def(Pure())

    def __init__(self, parts: Sequence[SSAValue]) -> None:
        super().__init__(operands=[parts], result_types=[veq])


class ControlledOp(_Threaded):
    """What may be controlled or inverted. A negated control is active on zero."""

    is_adj = opt_prop_def(UnitAttr)
    negated_qubit_controls = opt_prop_def(DenseArrayBase[I1])

    irdl_options = (AttrSizedOperandSegments(as_property=True),)

    def negations(self, controls: Sequence[SSAValue]) -> list[bool]:
        flags = self.negated_qubit_controls
        return [False] * len(controls) if flags is None else [bool(flag) for flag in flags.iter_values()]

    def _verify_controls(self, controls: Sequence[SSAValue]) -> None:
        if len(self.negations(controls)) != len(controls):
            raise VerifyException("it needs one negation flag for each control")


def _modifiers(adjoint: bool, negated: Sequence[bool]) -> dict[str, Attribute | None]:
    flags = DenseArrayBase.from_list(i1, negated) if any(negated) else None
    return {"is_adj": _flag(adjoint), "negated_qubit_controls": flags}


class GateOp(ControlledOp):
    """A gate. Controls may be vectors, and a one-qubit gate acts on every qubit of a vector target."""

    ANGLES: ClassVar[int] = 0
    TARGETS: ClassVar[int] = 1

    angles = var_operand_def(base(Float32Type) | base(Float64Type))
    controls = var_operand_def(_QUBITS)
    targets = var_operand_def(_QUBITS)
    wires = var_result_def(WireType)

    def __init__(
        self,
        targets: Sequence[SSAValue],
        controls: Sequence[SSAValue] = (),
        angles: Sequence[SSAValue] = (),
        *,
        adjoint: bool = False,
        negated: Sequence[bool] = (),
    ) -> None:
        super().__init__(
            operands=[angles, controls, targets],
            result_types=[[wire] * len(wires_of([*controls, *targets]))],
            properties=_modifiers(adjoint, negated),
        )

    def verify_(self) -> None:
        if (len(self.angles), len(self.targets)) != (self.ANGLES, self.TARGETS):
            raise VerifyException(f"it takes {self.ANGLES} angle(s) and {self.TARGETS} target(s)")
        if self.TARGETS > 1 and any(isinstance(target.type, VeqType) for target in self.targets):
            raise VerifyException("its targets must be single qubits")
        self._verify_controls(self.controls)
        super().verify_()


def _gate(gate: str, angles: int = 0, targets: int = 1) -> type[GateOp]:
    class Gate(GateOp):
        name = f"quake.{gate}"

        ANGLES: ClassVar[int] = angles
        TARGETS: ClassVar[int] = targets

    return irdl_op_definition(Gate)


GATES: dict[str, type[GateOp]] = {
    **{name: _gate(name) for name in ("h", "x", "y", "z", "s", "t")},
    **{name: _gate(name, angles=1) for name in ("rx", "ry", "rz", "r1")},
    "u3": _gate("u3", angles=3),
    "swap": _gate("swap", targets=2),
}


@irdl_op_definition
class ApplyOp(ControlledOp):
    """Calls a function of the module, controlled or inverted."""

    name = "quake.apply"

    indirect_callee = opt_operand_def()
    controls = var_operand_def(_REFERENCES)
    arguments = var_operand_def()
    outputs = var_result_def()
    callee = opt_prop_def(SymbolRefAttr)

    def __init__(
        self,
        callee: str,
        arguments: Sequence[SSAValue],
        controls: Sequence[SSAValue] = (),
        *,
        adjoint: bool = False,
        negated: Sequence[bool] = (),
        result_types: Sequence[Attribute] = (),
    ) -> None:
        super().__init__(
            operands=[(), controls, arguments],
            result_types=[result_types],
            properties={"callee": SymbolRefAttr(callee), **_modifiers(adjoint, negated)},
        )

    def verify_(self) -> None:
        self._verify_controls(self.controls)


class MeasureOp(_Threaded):
    """Gives a handle for one qubit, and a sequence of handles for a vector or for several targets.

    CUDA-Q leaves a qubit in the Z basis after `mx` or `my`. A `projective` one is rotated back.
    """

    targets = var_operand_def(_QUBITS)
    result = result_def(_MEASURED)
    wires = var_result_def(WireType)
    register_name = opt_prop_def(StringAttr, prop_name="registerName")
    projective = opt_prop_def(UnitAttr)

    def __init__(self, *targets: SSAValue, projective: bool = True) -> None:
        handle = MeasureHandleType()
        super().__init__(
            operands=[targets],
            result_types=[
                handle if _is_one(targets) else SequenceType(handle),
                [wire] * len(wires_of(targets)),
            ],
            properties={"projective": _flag(projective)},
        )

    def verify_(self) -> None:
        if _is_one(self.targets) == isinstance(self.result.type, SequenceType):
            raise VerifyException("one qubit gives a handle, and anything else a sequence of handles")
        super().verify_()


def _is_one(targets: Sequence[SSAValue]) -> bool:
    return len(targets) == 1 and not isinstance(targets[0].type, VeqType)


@irdl_op_definition
class MxOp(MeasureOp):
    name = "quake.mx"


@irdl_op_definition
class MyOp(MeasureOp):
    name = "quake.my"


@irdl_op_definition
class MzOp(MeasureOp):
    name = "quake.mz"


@irdl_op_definition
class DiscriminateOp(IRDLOperation):
    """The bit of a handle, or the bits of a sequence of them."""

    name = "quake.discriminate"

    measurement = operand_def(_MEASURED)
    result = result_def(base(IntegerType) | base(SequenceType))

    traits = traits_def(Pure())

    def __init__(self, measurement: SSAValue) -> None:
        many = isinstance(measurement.type, SequenceType)
        super().__init__(operands=[measurement], result_types=[SequenceType(i1) if many else i1])

    def verify_(self) -> None:
        if isinstance(self.measurement.type, SequenceType) != isinstance(self.result.type, SequenceType):
            raise VerifyException("a handle gives a bit, and a sequence of handles a sequence of bits")


@irdl_op_definition
class ResetOp(_Threaded):
    name = "quake.reset"

    qubits = operand_def(_QUBITS)
    wires = var_result_def(WireType)

    def __init__(self, qubits: SSAValue) -> None:
        super().__init__(operands=[qubits], result_types=[[wire] * len(wires_of([qubits]))])


@irdl_op_definition
class DelayOp(IRDLOperation):
    """Idles the qubits given, or all if there are none."""

    name = "quake.delay"

    duration_ns = operand_def(i64)
    qubits = var_operand_def(_REFERENCES)

    def __init__(self, duration_ns: SSAValue, qubits: Sequence[SSAValue] = ()) -> None:
        super().__init__(operands=[duration_ns, qubits])


@irdl_op_definition
class BarrierOp(IRDLOperation):
    """Makes the qubits given, or all if there are none, wait for each other."""

    name = "quake.barrier"

    qubits = var_operand_def(_REFERENCES)

    def __init__(self, qubits: Sequence[SSAValue] = ()) -> None:
        super().__init__(operands=[qubits])


@irdl_op_definition
class NullWireOp(IRDLOperation):
    name = "quake.null_wire"

    result = result_def(WireType)


@irdl_op_definition
class SinkOp(IRDLOperation):
    name = "quake.sink"

    qubits = operand_def(WireType)


@irdl_op_definition
class UnwrapOp(IRDLOperation):
    name = "quake.unwrap"

    reference = operand_def(RefType)
    result = result_def(WireType)


@irdl_op_definition
class WrapOp(IRDLOperation):
    """Hands a wire back to the reference that it was unwrapped from."""

    name = "quake.wrap"

    value = operand_def(WireType)
    reference = operand_def(RefType)


@irdl_op_definition
class WrapNewOp(IRDLOperation):
    name = "quake.wrap_new"

    value = operand_def(WireType)
    result = result_def(RefType)


@irdl_op_definition
class LogOutputOp(_Threaded):
    """CUDA-Q's own bookkeeping, which has no effect here."""

    name = "quake.log_output"

    values = var_operand_def()
    wires = var_result_def(WireType)
    compiler_generated = opt_prop_def(UnitAttr, prop_name="compilerGenerated")


QUAKE = Dialect(
    "quake",
    [
        *GATES.values(),
        *(AllocaOp, DeallocOp, ExtractRefOp, SubVeqOp, VeqSizeOp, RelaxSizeOp, ConcatOp),
        *(ApplyOp, MxOp, MyOp, MzOp, DiscriminateOp, ResetOp, DelayOp, BarrierOp, LogOutputOp),
        *(NullWireOp, SinkOp, UnwrapOp, WrapOp, WrapNewOp),
    ],
    [MeasureType, RefType, VeqType, WireType],
)
