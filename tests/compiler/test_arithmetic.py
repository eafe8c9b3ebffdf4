"""Quake's arithmetic at every width, against Python's integers and NumPy's floats."""

import itertools
import math
import operator

import numpy as np
import pytest
from compiler.quake_text import function

import qpulink as ql


def truncated(a, b):
    return abs(a) // abs(b) * (1 if (a < 0) == (b < 0) else -1)


ORDERS = {"lt": operator.lt, "le": operator.le, "gt": operator.gt, "ge": operator.ge}
SIGNED = {
    "arith.addi": operator.add,
    "arith.subi": operator.sub,
    "arith.muli": operator.mul,
    "arith.andi": operator.and_,
    "arith.ori": operator.or_,
    "arith.xori": operator.xor,
    "arith.minsi": min,
    "arith.maxsi": max,
    "arith.divsi": truncated,
    "arith.floordivsi": operator.floordiv,
    "arith.remsi": lambda a, b: a - b * truncated(a, b),
}
UNSIGNED = {
    "arith.divui": operator.floordiv,
    "arith.remui": operator.mod,
    "arith.minui": min,
    "arith.maxui": max,
}


def evaluator(parameters, rows):
    """Runs one kernel that returns every row, each an expression and its type."""
    types = ", ".join(type_ for _, type_ in rows)
    body = [f"%r{i} = {expression}" for i, (expression, _) in enumerate(rows)]
    results = ", ".join(f"%r{i}" for i in range(len(rows)))
    handle = ql.load_kernel(function(f"@k({parameters}) -> ({types})", *body, f"return {results} : {types}"))
    return lambda *arguments: list(ql.run(handle, *arguments).values[0].item())


def edges(width):
    half = 2 ** (width - 1)
    return [-1, 0] if width == 1 else [-half, -half + 1, -7, -1, 0, 1, 3, half - 1]


def stored(value, width):
    """As a kernel takes and returns it: an i1 is a bool."""
    return bool(value % 2) if width == 1 else (value + 2 ** (width - 1)) % 2**width - 2 ** (width - 1)


@pytest.mark.parametrize("width", [1, 8, 16, 32, 64])
def test_integers(runtime, width):
    t = f"i{width}"
    predicates = ["eq", "ne", *(sign + order for sign in "su" for order in ORDERS)]
    rows = [(f"{name} %a, %b : {t}", t) for name in (*SIGNED, *UNSIGNED)]
    rows += [(f"arith.cmpi {predicate}, %a, %b : {t}", "i1") for predicate in predicates]
    evaluate = evaluator(f"%a: {t}, %b: {t}", rows)
    for a, b in itertools.product(edges(width), filter(None, edges(width))):
        unsigned = a % 2**width, b % 2**width
        numbers = [f(a, b) for f in SIGNED.values()] + [f(*unsigned) for f in UNSIGNED.values()]
        truths = [a == b, a != b, *(f(*pair) for pair in ((a, b), unsigned) for f in ORDERS.values())]
        assert evaluate(stored(a, width), stored(b, width)) == [stored(n, width) for n in numbers] + truths


@pytest.mark.parametrize("width", [8, 32, 64])
def test_shifts_powers_and_bits(runtime, width):
    t = f"i{width}"
    rows = [
        (f"{name} %a, %b : {t}", t) for name in ("arith.shli", "arith.shrsi", "arith.shrui", "math.ipowi")
    ]
    rows += [(f"{name} %a : {t}", t) for name in ("math.absi", "math.ctpop")]
    evaluate = evaluator(f"%a: {t}, %b: {t}", rows)
    for a, b in itertools.product(edges(width), (0, 3, width - 1)):
        expected = [a << b, a >> b, a % 2**width >> b, a**b, abs(a), (a % 2**width).bit_count()]
        assert evaluate(a, b) == [stored(value, width) for value in expected]


@pytest.mark.parametrize("width", [1, 8, 32, 64])
def test_casts_of_integers(runtime, width):
    targets = ["i1", "i16", "i64", "f64"]
    rows = [(f"cc.cast {sign} %a : (i{width}) -> {t}", t) for sign in ("signed", "unsigned") for t in targets]
    evaluate = evaluator(f"%a: i{width}", rows)
    for a in edges(width):
        expected = [[stored(n, 1), stored(n, 16), stored(n, 64), float(n)] for n in (a, a % 2**width)]
        assert evaluate(stored(a, width)) == expected[0] + expected[1]


def test_ariths_own_casts_and_constants(runtime):
    rows = [
        ("arith.extsi %i : i8 to i32", "i32"),
        ("arith.extui %i : i8 to i32", "i32"),
        ("arith.trunci %i : i8 to i1", "i1"),
        ("arith.sitofp %i : i8 to f32", "f32"),
        ("arith.uitofp %i : i8 to f64", "f64"),
        ("arith.fptosi %x : f64 to i32", "i32"),
        ("arith.truncf %x : f64 to f32", "f32"),
        ("arith.extf %r6 : f32 to f64", "f64"),
        ("arith.constant 255 : i8", "i8"),
        ("arith.constant true", "i1"),
        ("arith.select %r2, %r0, %r1 : i32", "i32"),
    ]
    rounded = float(np.float32(-2.7))
    expected = [-3, 253, True, -3.0, 253.0, -2, rounded, rounded, -1, True, -3]
    assert evaluator("%i: i8, %x: f64", rows)(-3, -2.7) == expected


@pytest.mark.parametrize(("t", "real"), [("f32", np.float32), ("f64", np.float64)])
def test_floats(runtime, t, real):
    binary = {"addf": np.add, "subf": np.subtract, "mulf": np.multiply, "divf": np.divide, "maxnumf": np.fmax}
    relations = {"eq": operator.eq, "ne": operator.ne, **ORDERS}
    predicates = [kind + relation for kind in "ou" for relation in relations] + [
        "ord",
        "uno",
        "true",
        "false",
    ]
    rows = [(f"arith.{name} %a, %b : {t}", t) for name in binary]
    rows += [(f"arith.subf %r0, %a : {t}", t)]  # tells whether the sum was rounded
    rows += [(f"arith.cmpf {predicate}, %a, %b : {t}", "i1") for predicate in predicates]
    evaluate = evaluator(f"%a: {t}, %b: {t}", rows)
    for a, b in itertools.product(map(real, [0.0, 0.1, -3e7, math.inf, math.nan]), repeat=2):
        with np.errstate(all="ignore"):
            numbers = [f(a, b) for f in binary.values()] + [a + b - a]
        unordered = math.isnan(a) or math.isnan(b)
        truths = [result if unordered else f(a, b) for result in (False, True) for f in relations.values()]
        expected = [*numbers, *truths, not unordered, unordered, True, False]
        np.testing.assert_array_equal(evaluate(float(a), float(b)), expected)


def test_math_functions(runtime):
    unary = {name: getattr(math, name) for name in ("sin", "acos", "sqrt", "log", "exp", "erf", "floor")}
    unary |= {"absf": abs, "roundeven": round}
    rows = [(f"math.{name} %a : f64", "f64") for name in unary]
    rows += [(f"math.{name} %a, %b : f64", "f64") for name in ("atan2", "powf", "copysign")]
    rows += [("math.fpowi %b, %n : f64, i32", "f64")]
    expected = [*(f(0.5) for f in unary.values()), math.atan2(0.5, -3), 8.0, -0.5, -27.0]
    assert evaluator("%a: f64, %b: f64, %n: i32", rows)(0.5, -3.0, 3) == pytest.approx(expected, rel=1e-15)
