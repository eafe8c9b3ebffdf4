"""Lowers MLIR's math dialect. As in C, a float outside a function's domain gives NaN."""

from xdsl.dialects import math
from xdsl.ir import Operation

from qpulink import _native
from qpulink.compiler.backends.emulator.emitter import Emitter, lowers
from qpulink.compiler.backends.emulator.numbers import as_signed, as_unsigned, choose, fit
from qpulink.program.assembler import function_mode

_C_NAMES = {
    **{f"math.{name}": name for name in _native.FUNCTIONS},
    "math.absf": "fabs",
    "math.powf": "pow",
    "math.roundeven": "nearbyint",
}


@lowers(*(op_type for op_type in math.Math.operations if op_type.name in _C_NAMES))
def _function(emitter: Emitter, op: Operation) -> None:
    first, last = emitter[op.operands[0]], emitter[op.operands[-1]]
    wide = emitter.compute("math", first, last, mode=function_mode(_C_NAMES[op.name]))
    emitter.alias(op.results[0], fit(emitter, wide, op.results[0].type))


@lowers(math.IPowIOp)
def _integer_power(emitter: Emitter, op: math.IPowIOp) -> None:
    wide = emitter.compute("power", emitter[op.lhs], emitter[op.rhs])
    emitter.alias(op.result, fit(emitter, wide, op.result.type))


@lowers(math.FPowIOp)
def _float_to_integer_power(emitter: Emitter, op: math.FPowIOp) -> None:
    exponent = emitter.compute("to_float", as_signed(emitter, op.rhs))
    wide = emitter.compute("math", emitter[op.lhs], exponent, mode=function_mode("pow"))
    emitter.alias(op.result, fit(emitter, wide, op.result.type))


@lowers(math.AbsIOp)
def _absolute(emitter: Emitter, op: math.AbsIOp) -> None:
    value, zero = emitter[op.operand], emitter.constant(0)
    wide = choose(
        emitter, emitter.compute("less", value, zero), emitter.compute("subtract", zero, value), value
    )
    emitter.alias(op.result, fit(emitter, wide, op.result.type))


@lowers(math.CtPopOp)
def _count_bits(emitter: Emitter, op: math.CtPopOp) -> None:
    emitter.alias(op.result, emitter.compute("bit_count", as_unsigned(emitter, op.operand)))
