"""Python's operators on numbers."""

import ast
import operator
from collections.abc import Callable
from typing import Any, NamedTuple

from xdsl.dialects import arith
from xdsl.dialects.builtin import f64, i64
from xdsl.ir import Operation, SSAValue

from qpulink.compiler.frontends.python import types
from qpulink.compiler.frontends.python.flow import Flow
from qpulink.compiler.frontends.python.layout import checked_integer, to_word
from qpulink.compiler.frontends.python.types import BOOL, BOOLS, FLOAT, FLOATS, INT, INTEGERS, NUMBER, NUMBERS
from qpulink.compiler.frontends.python.values import (
    INT_MIN,
    TRUE,
    ZERO,
    Constant,
    Group,
    Value,
    Word,
    describe,
    number,
)

_Emitted = Callable[[SSAValue, SSAValue], Operation] | str  # an arith operation, or the name of a primitive


class Operator(NamedTuple):
    symbol: str
    fold: Callable[[Any, Any], Any]
    on_integers: _Emitted
    on_floats: _Emitted | None = None


OPERATORS: dict[type[ast.operator], Operator] = {
    ast.Add: Operator("+", operator.add, arith.AddiOp, arith.AddfOp),
    ast.Sub: Operator("-", operator.sub, arith.SubiOp, arith.SubfOp),
    ast.Mult: Operator("*", operator.mul, arith.MuliOp, arith.MulfOp),
    ast.Div: Operator("/", operator.truediv, "truediv", "fdiv"),
    ast.FloorDiv: Operator("//", operator.floordiv, "floordiv", "ffloordiv"),
    ast.Mod: Operator("%", operator.mod, "mod", "fmod"),
    ast.Pow: Operator(
        "**", lambda a, b: pow(a, b, 2**64) if _is_exact_power(a, b) else a**b, "pow", "checked_math"
    ),
    ast.LShift: Operator("<<", lambda a, b: a << min(b, 64), "lshift"),
    ast.RShift: Operator(">>", operator.rshift, "rshift"),
    ast.BitAnd: Operator("&", operator.and_, arith.AndIOp),
    ast.BitOr: Operator("|", operator.or_, arith.OrIOp),
    ast.BitXor: Operator("^", operator.xor, arith.XOrIOp),
}
_BITWISE = (ast.BitAnd, ast.BitOr, ast.BitXor)

# The symbol, the function, and arith's predicates for integers and for floats.
COMPARISONS: dict[type[ast.cmpop], tuple[str, Callable[[Any, Any], bool], str, str]] = {
    ast.Eq: ("==", operator.eq, "eq", "oeq"),
    ast.NotEq: ("!=", operator.ne, "ne", "une"),
    ast.Lt: ("<", operator.lt, "slt", "olt"),
    ast.LtE: ("<=", operator.le, "sle", "ole"),
    ast.Gt: (">", operator.gt, "sgt", "ogt"),
    ast.GtE: (">=", operator.ge, "sge", "oge"),
}


def as_integer(flow: Flow, value: Value, what: str) -> Value:
    if isinstance(value, Group) and value.type is NUMBER:
        is_integer = to_word(flow, invert(flow, value.items[0]))
        flow.require(is_integer, f"TypeError: {what} must be an integer, not a float")
        return value.items[1]
    if value.type not in INTEGERS:
        hint = "Convert it with int() or round()." if value.type in FLOATS else "Use an int or a bool."
        raise flow.error(f"{what} must be an integer, not {describe(value)}", hint)
    return number(int(value.value)) if isinstance(value, Constant) else Word(INT, to_word(flow, value, INT))


def integer_word(flow: Flow, value: Value, what: str) -> SSAValue:
    return to_word(flow, as_integer(flow, value, what))


def float_word(flow: Flow, value: Value, what: str) -> SSAValue:
    if value.type not in NUMBERS:
        raise flow.error(f"{what} must be a number, not {describe(value)}", "Use a float or an int.")
    return to_word(flow, value, FLOAT)


def by_kind(flow: Flow, value: Value, action: Callable[[Value], Value]) -> Value:
    """Applies an action to a number. One that may be an int or a float gets a branch for each."""
    if not (isinstance(value, Group) and value.type is NUMBER):
        return action(value)
    is_float, integer, real = value.items
    return flow.choose(is_float, lambda: action(real), lambda: action(integer))


def invert(flow: Flow, condition: Value) -> Value:
    if isinstance(condition, Constant):
        return number(not condition.value)
    return Word(BOOL, flow.compute(arith.XOrIOp(to_word(flow, condition), to_word(flow, TRUE))))


def is_nonzero(flow: Flow, value: Value) -> Value:
    if isinstance(value, Constant):
        return number(bool(value.value))
    if value.type in BOOLS:
        return Word(BOOL, to_word(flow, value))
    return compare(
        flow, ast.NotEq, value if value.type is INT else Word(FLOAT, to_word(flow, value, FLOAT)), ZERO
    )


def unary(flow: Flow, op: type[ast.unaryop], value: Value) -> Value:
    if op is ast.Invert and value.type in BOOLS:  # to Python ~True is -2, and to NumPy it is False
        raise flow.error("~ is not supported on a bool", "Use 'not'.")
    refuse_numpy_arithmetic(flow, value)
    if op is ast.Invert:
        return binary(flow, ast.BitXor, as_integer(flow, value, "the operand of ~"), number(-1))
    if isinstance(value, Constant) and value.value != INT_MIN:
        return number(-value.value if op is ast.USub else +value.value)
    if op is ast.UAdd:
        return as_integer(flow, value, "the operand") if value.type is BOOL else value
    if value.type is FLOAT:
        return Word(FLOAT, flow.compute(arith.NegfOp(to_word(flow, value))))
    if value.type is NUMBER:
        return by_kind(flow, value, lambda known: unary(flow, op, known))
    return binary(flow, ast.Sub, ZERO, value)


def binary(flow: Flow, op: type[ast.operator], left: Value, right: Value) -> Value:
    symbol, fold, on_integers, on_floats = OPERATORS[op]
    both_bools = left.type in BOOLS and right.type in BOOLS
    for operand in (left, right):
        if operand.type is types.FLOAT32 or (both_bools and op not in _BITWISE):
            refuse_numpy_arithmetic(flow, operand)
        if isinstance(operand, Constant) and operand.type is INT:
            checked_integer(flow, operand.value)
    if both_bools and op in _BITWISE:
        kind = flow.inference.join(left.type, right.type)
        if isinstance(left, Constant) and isinstance(right, Constant):
            return Constant(kind, fold(left.value, right.value))
        return Word(kind, _emit(flow, on_integers, to_word(flow, left), to_word(flow, right)))
    if on_floats is None:
        left, right = (as_integer(flow, operand, f"an operand of {symbol}") for operand in (left, right))
    if (folded := _folded(fold, left, right)) is not None:
        return folded
    if on_floats is not None and FLOAT in (left.type, right.type):
        return Word(FLOAT, _emit(flow, on_floats, to_word(flow, left, FLOAT), to_word(flow, right, FLOAT)))
    if NUMBER in (left.type, right.type):
        return by_kind(flow, left, lambda a: by_kind(flow, right, lambda b: binary(flow, op, a, b)))

    def on_words() -> Value:
        result = _emit(flow, on_integers, to_word(flow, left, INT), to_word(flow, right, INT))
        return Word(FLOAT if op is ast.Div else INT, result)

    if op is ast.Pow:  # a negative exponent gives a float
        negative = compare(flow, ast.Lt, right, ZERO)
        return flow.choose(
            negative, lambda: binary(flow, op, Word(FLOAT, to_word(flow, left, FLOAT)), right), on_words
        )
    return on_words()


def compare(flow: Flow, op: type[ast.cmpop], left: Value, right: Value) -> Value:
    _, fold, on_integers, on_floats = COMPARISONS[op]
    if types.FLOAT32 in (left.type, right.type) and left.type != right.type:
        refuse_numpy_arithmetic(flow, left if left.type is types.FLOAT32 else right)
    kind = types.NUMPY_BOOL if {left.type, right.type} & {types.NUMPY_BOOL, types.FLOAT32} else BOOL
    if isinstance(left, Constant) and isinstance(right, Constant):
        return Constant(kind, fold(left.value, right.value))
    if NUMBER in (left.type, right.type):
        return by_kind(flow, left, lambda a: by_kind(flow, right, lambda b: compare(flow, op, a, b)))
    if left.type in INTEGERS and right.type in INTEGERS:
        words = to_word(flow, left, INT), to_word(flow, right, INT)
        return Word(kind, flow.compute(arith.CmpiOp(*words, on_integers)))
    if _is_exact_as_float(left) and _is_exact_as_float(right):
        words = to_word(flow, left, FLOAT), to_word(flow, right, FLOAT)
    elif left.type is INT:
        words = (
            flow.primitive("compare", f64, to_word(flow, left), to_word(flow, right)),
            flow.literal(0.0, f64),
        )
    else:
        words = (
            flow.literal(0.0, f64),
            flow.primitive("compare", f64, to_word(flow, right), to_word(flow, left)),
        )
    return Word(kind, flow.compute(arith.CmpfOp(*words, on_floats)))


def refuse_numpy_arithmetic(flow: Flow, value: Value) -> None:
    remedies = {types.NUMPY_BOOL: "int() or bool()", types.FLOAT32: "float()"}
    if isinstance(value.type, types.Basic) and value.type in remedies:
        raise flow.error(
            f"NumPy's arithmetic on {value.type} is not supported",
            f"It differs from Python's. Convert the value with {remedies[value.type]} first.",
        )


def _emit(flow: Flow, operation: _Emitted, left: SSAValue, right: SSAValue) -> SSAValue:
    if not isinstance(operation, str):
        return flow.compute(operation(left, right))
    result = f64 if operation == "truediv" or left.type == f64 else i64
    return flow.primitive(
        operation, result, left, right, variant="pow" if operation == "checked_math" else None
    )


def _folded(fold: Callable[[Any, Any], Any], left: Value, right: Value) -> Constant | None:
    if not (isinstance(left, Constant) and isinstance(right, Constant)):
        return None
    try:
        result = fold(left.value, right.value)
    except (ArithmeticError, ValueError):  # it traps, but only if it is reached
        return None
    if isinstance(result, int):
        return number((result - INT_MIN) % 2**64 + INT_MIN)
    return number(result) if isinstance(result, float) else None


def _is_exact_power(base: float, exponent: float) -> bool:
    return isinstance(base, int) and isinstance(exponent, int) and exponent >= 0


def _is_exact_as_float(value: Value) -> bool:
    return value.type is not INT or (isinstance(value, Constant) and abs(value.value) <= 2**53)
