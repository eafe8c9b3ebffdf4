"""Python's built-in functions."""

import ast
import sys

from xdsl.dialects.builtin import f64, i64

from qpulink.compiler.frontends.python import arithmetic, iteration, library, operators, sequences, types
from qpulink.compiler.frontends.python.arithmetic import as_integer, by_kind, float_word
from qpulink.compiler.frontends.python.context import Context
from qpulink.compiler.frontends.python.intrinsics import implements
from qpulink.compiler.frontends.python.layout import to_word
from qpulink.compiler.frontends.python.types import FLOAT, FLOATS, INT, NUMBER, NUMBERS
from qpulink.compiler.frontends.python.values import (
    FALSE,
    NONE,
    ONE,
    TRUE,
    ZERO,
    Constant,
    Group,
    Value,
    Word,
    describe,
    is_none,
    number,
    tuple_of,
)


def to_integer(cx: Context, value: Value, rounding: str) -> Value:
    """Rounds a number with the C function named."""

    def convert(known: Value) -> Value:
        if known.type in types.INTEGERS:
            return as_integer(cx, known, "the argument")
        word = float_word(cx, known, "the argument")
        rounded = word if rounding == "trunc" else cx.primitive("math", f64, word, word, variant=rounding)
        return Word(INT, cx.primitive("to_int", i64, rounded))

    return by_kind(cx, value, convert)


@implements(int)
def _int(cx: Context, value: Value = ZERO, /) -> Value:
    if value.type is types.STR:
        raise cx.error("int() cannot parse a string in a kernel", "Compare it instead, as in c == '1'.")
    return to_integer(cx, value, "trunc")


@implements(round)
def _round(cx: Context, value: Value, /) -> Value:
    return to_integer(cx, value, "nearbyint")


@implements(float)
def _float(cx: Context, value: Value = ZERO, /) -> Value:
    if not (isinstance(value, Constant) and value.type is types.STR):
        return Word(FLOAT, float_word(cx, value, "the argument"))
    try:
        return number(float(value.value))
    except ValueError:
        raise cx.error(f"{value.value!r} is not a number", "Write it as float('inf') is written.") from None


@implements(bool)
def _bool(cx: Context, value: Value = FALSE, /) -> Value:
    condition = operators.truth(cx, value)
    return (
        number(condition.value)
        if isinstance(condition, Constant)
        else Word(types.BOOL, to_word(cx, condition))
    )


@implements(abs)
def absolute(cx: Context, value: Value, /) -> Value:
    def of(known: Value) -> Value:
        if known.type is types.NUMPY_BOOL:
            return known
        if known.type in FLOATS:
            word = to_word(cx, known)
            return Word(known.type, cx.primitive("math", f64, word, word, variant="fabs"))
        integer = as_integer(cx, known, "the argument")
        negative = arithmetic.compare(cx, ast.Lt, integer, ZERO)
        return cx.choose(negative, lambda: arithmetic.binary(cx, ast.Sub, ZERO, integer), lambda: integer)

    return by_kind(cx, value, of)


@implements(pow)
def _pow(cx: Context, base: Value, exp: Value, mod: Value = NONE) -> Value:
    if is_none(mod):
        return operators.binary(cx, ast.Pow, base, exp)
    integers = [as_integer(cx, each, "an argument of pow() with a modulus") for each in (base, exp, mod)]
    return cx.inline(library.modular_power, *integers)


@implements(divmod)
def _divmod(cx: Context, dividend: Value, divisor: Value, /) -> Value:
    return tuple_of(operators.binary(cx, op, dividend, divisor) for op in (ast.FloorDiv, ast.Mod))


@implements(isinstance)
def _isinstance(cx: Context, value: Value, kind: Value, /) -> Value:
    if not (isinstance(kind, Constant) and kind.value is float):
        raise cx.error(
            "isinstance() can test only for float in a kernel", "Other types are fixed at compile time."
        )
    return (
        value.items[0] if isinstance(value, Group) and value.type is NUMBER else number(value.type is FLOAT)
    )


@implements(len)
def _len(cx: Context, sequence: Value, /) -> Value:
    return sequences.length(cx, sequence)


@implements(range)
def _range(cx: Context, start: Value, stop: Value | None = None, step: Value = ONE, /) -> Value:
    given = (ZERO, start, step) if stop is None else (start, stop, step)
    bounds = tuple(as_integer(cx, bound, "an argument of range()") for bound in given)
    if not (isinstance(step, Constant) and step.value):
        cx.require(to_word(cx, arithmetic.is_nonzero(cx, step)), "ValueError: the step of range() is zero")
    return Group(types.RANGE, bounds)


@implements(enumerate)
def _enumerate(cx: Context, iterable: Value, start: Value = ZERO) -> Value:
    return iteration.enumerated(cx, iteration.cursor_of(cx, iterable), as_integer(cx, start, "the start"))


@implements(zip)
def _zip(cx: Context, *iterables: Value, strict: Value = FALSE) -> Value:
    if not isinstance(strict, Constant):
        raise cx.error("'strict' must be a constant", "Write strict=True or strict=False.")
    return iteration.zipped(cx, [iteration.cursor_of(cx, each) for each in iterables], bool(strict.value))


@implements(reversed)
def _reversed(cx: Context, sequence: Value, /) -> Value:
    return iteration.reversed_(cx, sequence)


@implements(list)
def to_list(cx: Context, iterable: Value | None = None, /) -> Value:
    if iterable is None:
        return sequences.new_list(cx, [])
    if types.element_of(iterable.type) is not None:
        return sequences.copy_to_list(cx, iterable)
    return cx.inline(library.collect, iterable)


@implements(tuple)
def _tuple(cx: Context, iterable: Value = tuple_of([]), /) -> Value:  # noqa: B008
    if isinstance(iterable.type, types.Tuple | types.Row):
        return iterable
    list_, element = sequences.in_list(cx, to_list(cx, iterable))
    return Word(types.Row(element), list_)


@implements(sum)
def _sum(cx: Context, iterable: Value, /, start: Value = ZERO) -> Value:
    # CPython compensates its own floats only, and not NumPy's.
    compensated = sys.version_info >= (3, 12) and not isinstance(iterable.type, types.Array)
    return cx.inline(library.compensated_total if compensated else library.total, iterable, start)


@implements(any)
def _any(cx: Context, iterable: Value, /) -> Value:
    return cx.inline(library.any_of, iterable)


@implements(all)
def _all(cx: Context, iterable: Value, /) -> Value:
    return cx.inline(library.all_of, iterable)


@implements(min)
def _min(cx: Context, first: Value, /, *others: Value) -> Value:
    return _extreme(cx, ast.Lt, first, others)


@implements(max)
def _max(cx: Context, first: Value, /, *others: Value) -> Value:
    return _extreme(cx, ast.Gt, first, others)


def _extreme(cx: Context, beats: type[ast.cmpop], best: Value, others: tuple[Value, ...]) -> Value:
    if not others and best.type in NUMBERS:
        raise cx.error(
            f"a lone {describe(best)} has no minimum or maximum", "Pass a sequence, or several values."
        )
    if not others:
        return cx.inline(library.extreme, best, TRUE if beats is ast.Gt else FALSE)
    for other in others:
        wins, loses = cx.fork(operators.compare(cx, beats, other, best))
        best = cx.merge([*(path.giving(other) for path in wins), *(path.giving(best) for path in loses)])
    return best
