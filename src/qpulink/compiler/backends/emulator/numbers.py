"""Keeps integers and floats of every width in the machine's 64-bit registers."""

from xdsl.dialects.builtin import Float32Type, Float64Type, IndexType, IntegerType
from xdsl.ir import Attribute, SSAValue

from qpulink.compiler.backends.emulator.emitter import Emitter
from qpulink.program.assembler import Register
from qpulink.wire.types import Scalar

_NARROW = {8: Scalar.I8, 16: Scalar.I16, 32: Scalar.I32}


def is_float(type_: Attribute) -> bool:
    return isinstance(type_, Float32Type | Float64Type)


def width_of(emitter: Emitter, type_: Attribute) -> int:
    """The bits of a number type. Any type that the machine cannot compute with is refused."""
    if isinstance(type_, IndexType | Float64Type):
        return 64
    if isinstance(type_, IntegerType | Float32Type) and type_.bitwidth in (1, 8, 16, 32, 64):
        return type_.bitwidth
    raise emitter.error(f"arithmetic on the type '{type_}' is not supported")


def fit(emitter: Emitter, register: Register, type_: Attribute) -> Register:
    """Wraps an integer, or rounds a float, to its type."""
    width = width_of(emitter, type_)
    if width == 64:
        return register
    if width == 1:
        return emitter.compute("bit_and", register, emitter.constant(1))
    return emitter.compute("wrap", register, mode=(Scalar.F32 if is_float(type_) else _NARROW[width]).code)


def as_signed(emitter: Emitter, value: SSAValue) -> Register:
    if width_of(emitter, value.type) == 1:  # as a signed number, a set bit is -1
        return emitter.compute("subtract", emitter.constant(0), emitter[value])
    return emitter[value]


def as_unsigned(emitter: Emitter, value: SSAValue) -> Register:
    width = width_of(emitter, value.type)
    if width in _NARROW:
        return emitter.compute("bit_and", emitter[value], emitter.constant(2**width - 1))
    return emitter[value]


def convert(emitter: Emitter, value: SSAValue, target: Attribute, *, signed: bool) -> Register:
    """Converts between any two number types. `signed` says how to read an integer."""
    source_width, target_width = width_of(emitter, value.type), width_of(emitter, target)
    if is_float(value.type) == is_float(target) and target_width <= source_width:
        return emitter[value] if target_width == source_width else fit(emitter, emitter[value], target)
    if is_float(value.type):
        if is_float(target):
            return emitter[value]
        return fit(emitter, emitter.compute("to_integer", emitter[value]), target)
    integer = (as_signed if signed else as_unsigned)(emitter, value)
    if not is_float(target):
        return integer
    if signed or source_width < 64:
        return fit(emitter, emitter.compute("to_float", integer), target)
    # Each half converts exactly, so the sum is rounded only once.
    high = emitter.compute("to_float", emitter.compute("shift_right", integer, emitter.constant(32), mode=1))
    low = emitter.compute("to_float", emitter.compute("bit_and", integer, emitter.constant(2**32 - 1)))
    scaled = emitter.compute("fmultiply", high, emitter.constant(2.0**32))
    return fit(emitter, emitter.compute("fadd", scaled, low), target)


def choose(emitter: Emitter, condition: Register, if_true: Register, if_false: Register) -> Register:
    result = emitter.compute("move", if_false)
    emitter.emit("move_if", result, if_true, condition)
    return result
