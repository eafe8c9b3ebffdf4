"""The functions of `math`, which trap where CPython raises, and NumPy's, which give NaN or infinity."""

import ast
import math
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from xdsl.dialects.builtin import f64

from qpulink.compiler.frontends.python import arithmetic, library, types
from qpulink.compiler.frontends.python.arithmetic import as_integer, float_word
from qpulink.compiler.frontends.python.builtins import absolute, to_integer
from qpulink.compiler.frontends.python.context import Context
from qpulink.compiler.frontends.python.intrinsics import implements
from qpulink.compiler.frontends.python.types import FLOAT
from qpulink.compiler.frontends.python.values import ONE, Value, Word, number

_UNARY = "acos acosh asin asinh atan atanh cbrt cos cosh erf erfc exp exp2 expm1 fabs log10 log1p log2"
_UNARY += " sin sinh sqrt tan tanh"
_BINARY = "atan2 copysign fmod hypot pow remainder"
# NumPy's name for each, where it is not C's. Its pow, fmod and remainder keep integers, so they are left out.
_NUMPY_NAMES = {name: "arc" + name[1:] for name in _UNARY.split() + _BINARY.split() if name.startswith("a")}


def _apply(cx: Context, name: str, *operands: Value, checked: bool) -> Value:
    words = [float_word(cx, operand, "the argument") for operand in operands]
    return Word(
        FLOAT, cx.primitive("checked_math" if checked else "math", f64, words[0], words[-1], variant=name)
    )


def _unary(name: str, checked: bool, cx: Context, x: Value, /) -> Value:
    return _apply(cx, name, x, checked=checked)


def _binary(name: str, checked: bool, cx: Context, x: Value, y: Value, /) -> Value:
    return _apply(cx, name, x, y, checked=checked)


def _scaled(factor: float, cx: Context, x: Value, /) -> Value:
    return arithmetic.binary(cx, ast.Mult, Word(FLOAT, float_word(cx, x, "the argument")), number(factor))


def _classified(op: type[ast.cmpop], bound: float | None, cx: Context, x: Value, /) -> Value:
    magnitude = _apply(cx, "fabs", x, checked=False)
    return arithmetic.compare(cx, op, magnitude, magnitude if bound is None else number(bound))


def _rounded(name: str, cx: Context, x: Value, /) -> Value:
    return to_integer(cx, x, name)


def _numpy_rounded(name: str, cx: Context, x: Value, /) -> Value:
    if x.type is not FLOAT:  # what an integer gives has changed between releases of NumPy
        raise cx.error(
            "NumPy's rounding needs a float here", "Convert it with float(), or use the math module."
        )
    return _apply(cx, name, x, checked=False)


def _implement_numpy(function: Callable[..., Any], handler: Callable[..., Value]) -> None:
    """NumPy computes in the precision of its arguments, which for a bool is half precision."""

    def in_double_precision(cx: Context, *operands: Value) -> Value:
        for operand in operands:
            if operand.type in (*types.BOOLS, types.FLOAT32):
                raise cx.error(
                    f"NumPy would compute in low precision on {operand.type}",
                    "Convert the value with float().",
                )
        return handler(cx, *operands)

    in_double_precision.__wrapped__ = handler  # type: ignore[attr-defined]
    implements(function)(in_double_precision)


@implements(math.log)
def _log(cx: Context, x: Value, base: Value | None = None, /) -> Value:
    natural = _apply(cx, "log", x, checked=True)
    return natural if base is None else arithmetic.binary(cx, ast.Div, natural, _log(cx, base))


@implements(math.prod)
def _prod(cx: Context, iterable: Value, /, *, start: Value = ONE) -> Value:
    return cx.inline(library.product, iterable, start)


@implements(math.gcd)
def _gcd(cx: Context, a: Value, b: Value, /) -> Value:
    return cx.inline(library.gcd, as_integer(cx, a, "the argument"), as_integer(cx, b, "the argument"))


def _register() -> None:
    for names, handler in ((_UNARY, _unary), (_BINARY, _binary)):
        for name in names.split():
            # hypot overflows to infinity without an error.
            implements(getattr(math, name))(partial(handler, name, name != "hypot"))
            if name not in ("erf", "erfc", "pow", "fmod", "remainder"):
                _implement_numpy(getattr(np, _NUMPY_NAMES.get(name, name)), partial(handler, name, False))
    for name in ("floor", "ceil", "trunc"):
        implements(getattr(math, name))(partial(_rounded, name))
        implements(getattr(np, name))(partial(_numpy_rounded, name))
    for name, factor in (("degrees", 180 / math.pi), ("radians", math.pi / 180)):
        implements(getattr(math, name))(partial(_scaled, factor))
        for alias in (name, "rad2deg" if name == "degrees" else "deg2rad"):
            _implement_numpy(getattr(np, alias), partial(_scaled, factor))
    implements(math.isnan)(partial(_classified, ast.NotEq, None))
    implements(math.isinf)(partial(_classified, ast.Eq, math.inf))
    implements(math.isfinite)(partial(_classified, ast.Lt, math.inf))
    implements(np.rint)(partial(_numpy_rounded, "nearbyint"))
    _implement_numpy(np.log, partial(_unary, "log", False))
    _implement_numpy(np.abs, absolute)


_register()
