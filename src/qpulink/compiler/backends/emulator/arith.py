"""Lowers MLIR's arith dialect."""

from collections.abc import Callable

from xdsl.dialects import arith
from xdsl.dialects.builtin import FloatAttr, IntegerAttr
from xdsl.ir import Operation, SSAValue

from qpulink.compiler.backends.emulator.emitter import Emitter, lowers
from qpulink.compiler.backends.emulator.numbers import as_signed, as_unsigned, choose, convert, fit, width_of
from qpulink.program.assembler import Register, function_mode

_as_stored = Emitter.__getitem__

# The instruction, its mode, and how it reads its operands.
_BINARY: dict[type[Operation], tuple[str, int, Callable[[Emitter, SSAValue], Register]]] = {
    arith.AddiOp: ("add", 0, _as_stored),
    arith.SubiOp: ("subtract", 0, _as_stored),
    arith.MuliOp: ("multiply", 0, _as_stored),
    arith.FloorDivSIOp: ("divide", 0, as_signed),
    arith.DivSIOp: ("divide", 1, as_signed),
    arith.DivUIOp: ("divide", 2, as_unsigned),
    arith.RemSIOp: ("modulo", 1, as_signed),
    arith.RemUIOp: ("modulo", 2, as_unsigned),
    arith.ShLIOp: ("shift_left", 0, _as_stored),
    arith.ShRSIOp: ("shift_right", 0, _as_stored),
    arith.ShRUIOp: ("shift_right", 1, as_unsigned),
    arith.AddfOp: ("fadd", 0, _as_stored),
    arith.SubfOp: ("fsubtract", 0, _as_stored),
    arith.MulfOp: ("fmultiply", 0, _as_stored),
    arith.DivfOp: ("fdivide", 0, _as_stored),
    arith.MaxnumfOp: ("math", function_mode("fmax"), _as_stored),
    arith.MinnumfOp: ("math", function_mode("fmin"), _as_stored),
}
_BITWISE: dict[type[Operation], str] = {
    arith.AndIOp: "bit_and",
    arith.OrIOp: "bit_or",
    arith.XOrIOp: "bit_xor",
}
_EXTREMES: dict[type[Operation], str] = {
    arith.MinSIOp: "slt",
    arith.MaxSIOp: "sgt",
    arith.MinUIOp: "ult",
    arith.MaxUIOp: "ugt",
}
# A predicate that holds for NaN is the negation of one that does not.
_UNORDERED = {
    "ueq": "one",
    "une": "oeq",
    "ugt": "ole",
    "uge": "olt",
    "ult": "oge",
    "ule": "ogt",
    "uno": "ord",
    "true": "false",
}


@lowers(arith.ConstantOp)
def _constant(emitter: Emitter, op: arith.ConstantOp) -> None:
    width = width_of(emitter, op.result.type)
    if isinstance(op.value, FloatAttr):
        emitter.alias(op.result, emitter.constant(float(op.value.value.data)))
    else:
        assert isinstance(op.value, IntegerAttr)
        half = 2 ** (width - 1) if width > 1 else 0
        emitter.alias(op.result, emitter.constant((op.value.value.data + half) % 2**width - half))


@lowers(*_BINARY)
def _binary(emitter: Emitter, op: Operation) -> None:
    opcode, mode, read = _BINARY[type(op)]
    wide = emitter.compute(opcode, *(read(emitter, operand) for operand in op.operands), mode=mode)
    emitter.alias(op.results[0], fit(emitter, wide, op.results[0].type))


@lowers(*_BITWISE)
def _bitwise(emitter: Emitter, op: Operation) -> None:
    emitter.emit(_BITWISE[type(op)], emitter.define(op.results[0]), *emitter.group(op.operands))


@lowers(arith.NegfOp)
def _negate(emitter: Emitter, op: arith.NegfOp) -> None:
    emitter.emit("fnegate", emitter.define(op.result), emitter[op.operand])


@lowers(arith.SelectOp)
def _select(emitter: Emitter, op: arith.SelectOp) -> None:
    emitter.alias(op.result, choose(emitter, *emitter.group(op.operands)))


@lowers(*_EXTREMES)
def _extreme(emitter: Emitter, op: Operation) -> None:
    first_wins = _compare_integers(emitter, _EXTREMES[type(op)], *op.operands)
    emitter.alias(op.results[0], choose(emitter, first_wins, *emitter.group(op.operands)))


@lowers(arith.CmpiOp)
def _cmpi(emitter: Emitter, op: arith.CmpiOp) -> None:
    predicate = _predicate(emitter, op.predicate.value.data, arith.CMPI_COMPARISON_OPERATIONS)
    emitter.alias(op.result, _compare_integers(emitter, predicate, op.lhs, op.rhs))


@lowers(arith.CmpfOp)
def _cmpf(emitter: Emitter, op: arith.CmpfOp) -> None:
    predicate = _predicate(emitter, op.predicate.value.data, arith.CMPF_COMPARISON_OPERATIONS)
    emitter.alias(op.result, _compare_floats(emitter, predicate, emitter[op.lhs], emitter[op.rhs]))


@lowers(arith.ExtSIOp, arith.TruncIOp, arith.IndexCastOp, arith.SIToFPOp, arith.FPToSIOp)
@lowers(arith.ExtUIOp, arith.UIToFPOp, arith.FPToUIOp, arith.ExtFOp, arith.TruncFOp)
def _cast(emitter: Emitter, op: Operation) -> None:
    signed = not isinstance(op, arith.ExtUIOp | arith.UIToFPOp)
    emitter.alias(op.results[0], convert(emitter, op.operands[0], op.results[0].type, signed=signed))


def _predicate(emitter: Emitter, number: int, names: list[str]) -> str:
    if number not in range(len(names)):
        raise emitter.error(f"{number} is not a comparison's predicate")
    return names[number]


def _compare_integers(emitter: Emitter, predicate: str, left: SSAValue, right: SSAValue) -> Register:
    if predicate in ("eq", "ne"):
        return emitter.compute("equal" if predicate == "eq" else "not_equal", emitter[left], emitter[right])
    sign, direction, strictness = list(predicate)
    read = as_signed if sign == "s" else _as_stored  # extending the sign keeps the unsigned order
    smaller, larger = (left, right) if direction == "l" else (right, left)
    opcode = "less" if strictness == "t" else "less_equal"
    return emitter.compute(opcode, read(emitter, smaller), read(emitter, larger), mode=int(sign == "u"))


def _compare_floats(emitter: Emitter, predicate: str, left: Register, right: Register) -> Register:
    match predicate:
        case "false":
            return emitter.constant(0)
        case "oeq":
            return emitter.compute("fequal", left, right)
        case "olt" | "ole":
            return emitter.compute("fless" if predicate == "olt" else "fless_equal", left, right)
        case "ogt" | "oge":
            return emitter.compute("fless" if predicate == "ogt" else "fless_equal", right, left)
        case "one" | "ord":
            below = _compare_floats(emitter, "olt" if predicate == "one" else "ole", left, right)
            return emitter.compute("bit_or", below, _compare_floats(emitter, "ogt", left, right))
    opposite = _compare_floats(emitter, _UNORDERED[predicate], left, right)
    return emitter.compute("bit_xor", opposite, emitter.constant(1))
