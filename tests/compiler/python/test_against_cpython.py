"""CPython is the oracle: a kernel returns what the same function returns, and traps where it raises."""

import copy
import enum
import itertools
import math
import random
import textwrap
import warnings
from types import SimpleNamespace

import numpy as np
import pytest

import qpulink as ql

pytestmark = pytest.mark.usefixtures("runtime")

RAISES = "raises"
EDGES = {
    "bool": [False, True],
    "int": [0, 1, -1, 2, -3, 4, -11, 63, 64, 2**53 + 1, 2**63 - 1, -(2**63)],
    "float": [
        0.0,
        -0.0,
        0.5,
        -1.0,
        2.5,
        -7.25,
        5e-324,
        2.0**53,
        2.0**63,
        1e308,
        math.inf,
        -math.inf,
        math.nan,
    ],
}


def wrapped(value):
    return (value + 2**63) % 2**64 - 2**63


def in_python(kernel, *args):
    try:
        with warnings.catch_warnings(action="ignore"):
            return kernel.__wrapped__(*copy.deepcopy(args))
    except (ArithmeticError, ValueError, LookupError, TypeError, UnboundLocalError, AssertionError):
        return RAISES


def on_ppu(kernel, *args):
    try:
        return ql.run(kernel, *args, timeout=10).values.tolist()[0]
    except ql.KernelError:
        return RAISES


def either_kind(define, parameters, expression):
    """A kernel that tells an int result from a float one."""
    return define(f"""
        def k({parameters}) -> tuple[bool, int, float]:
            r = {expression}
            return (True, 0, float(r)) if isinstance(r, float) else (False, int(r), 0.0)
    """)


@pytest.mark.parametrize(
    "symbol",
    ["+", "-", "*", "/", "//", "%", "**", "<<", ">>", "&", "|", "^", "==", "!=", "<", "<=", ">", ">="],
)
def test_binary_operators_at_edge_values(define, symbol):
    kinds = ["bool", "int"] if symbol in ("<<", ">>", "&", "|", "^") else list(EDGES)
    for left, right in itertools.product(kinds, repeat=2):
        kernel = either_kind(define, f"a: {left}, b: {right}", f"a {symbol} b")
        for a, b in itertools.product(EDGES[left], EDGES[right]):
            if symbol in ("**", "<<") and "float" not in (left, right) and b > 64:
                expected = (False, pow(a, b, 2**64) if symbol == "**" else 0, 0.0)
            else:
                expected = in_python(kernel, a, b)  # a complex power raises at int()
            if expected != RAISES:
                expected = (expected[0], wrapped(expected[1]), expected[2])
            assert repr(on_ppu(kernel, a, b)) == repr(expected), (a, symbol, b)


@pytest.mark.parametrize(
    "expression",
    [
        "-a",
        "+a",
        "not(a)",
        "abs(a)",
        "int(a)",
        "float(a)",
        "bool(a)",
        "round(a)",
        "math.floor(a)",
        "math.ceil(a)",
        "math.trunc(a)",
        "math.isnan(a)",
        "math.isinf(a)",
        "math.isfinite(a)",
        "math.degrees(a)",
        "math.radians(a)",
        "max(a,0)",
        "min(0.5,a)",
        "~int(a)",
        "int(a).bit_count()",
        "int(a).bit_length()",
        "math.gcd(int(a),12)",
        "divmod(a,-3)[1]",
    ],
)
def test_unary_operations_at_edge_values(define, expression):
    for kind, values in EDGES.items():
        kernel = either_kind(define, f"a: {kind}", expression)
        for a in values:
            expected = in_python(kernel, a)
            rounds = any(name in expression for name in ("int(", "round", "floor", "ceil", "trunc"))
            if rounds and kind == "float" and abs(a) >= 2**63:
                expected = RAISES
            elif expected != RAISES:
                expected = (expected[0], wrapped(expected[1]), expected[2])
            assert repr(on_ppu(kernel, a)) == repr(expected), (expression, a)


def test_modular_powers_do_not_wrap(define):
    kernel = define("def k(a: int, b: int, m: int) -> int: return pow(a, b, m)")
    for arguments in itertools.product([0, 1, -1, 7, -15, 2**53 + 1, 2**63 - 1, -(2**63)], repeat=3):
        assert on_ppu(kernel, *arguments) == in_python(kernel, *arguments), arguments


UNARY = [
    "cbrt",
    "cos",
    "cosh",
    "exp",
    "exp2",
    "expm1",
    "fabs",
    "log",
    "log10",
    "log1p",
    "log2",
    "sin",
    "sinh",
    "sqrt",
    "tan",
    "tanh",
]
CALLS = [
    *(
        f"math.{name}(a)"
        for name in [*UNARY, "acos", "acosh", "asin", "asinh", "atan", "atanh", "erf", "erfc"]
    ),
    *(f"np.{name}(a)" for name in [*UNARY, "arccos", "arccosh", "arcsin", "arcsinh", "arctan", "arctanh"]),
    *(
        f"np.{name}(a)"
        for name in ["floor", "ceil", "trunc", "rint", "abs", "degrees", "radians", "deg2rad", "rad2deg"]
    ),
    *(f"math.{name}(a, b)" for name in ["atan2", "copysign", "fmod", "hypot", "pow", "remainder", "log"]),
    *(f"np.{name}(a, b)" for name in ["arctan2", "copysign", "hypot"]),
]


def test_math_functions_at_edge_values(define):
    for call in CALLS:
        kernel = define(f"def k(a: float, b: float) -> float: return {call}")
        for a, b in itertools.product([*EDGES["float"], 1.0], EDGES["float"] if ", b" in call else [0.0]):
            expected = in_python(kernel, a, b)
            if expected != RAISES:
                expected = pytest.approx(expected, rel=1e-15, abs=0, nan_ok=True)
            assert on_ppu(kernel, a, b) == expected, (call, a, b)


# Each runs with several values of `n` and `v`, and leaves a list of numbers in `r`.
PROGRAMS = {
    "aliases": "a = [1, 2]\nb = a\nb.append(n)\nc = a[:]\nc[0] = 9\na += [4]\na = a + [5]\nr = a + b + c",
    "negative indices": "v[-1] = 7\nr = [v[n], v[-n]]",
    "slices": "r = v[n:] + v[:n] + v[::-1] + v[-n::2] + v[1:-1] + v[::n]",
    "methods": "v.insert(n, 8)\nv.extend(v)\nv.reverse()\nv.remove(8)\nv.extend(range(2))\n"
    "r = [v.pop(), v.pop(0), v.count(1), v.index(8), *v.copy()]\nv.clear()\nr.append(len(v))",
    "repetition": "w = v\nv *= n\nr = w + n * [1, 2]",
    "shared rows": "g = [[0] * 2] * 2\ng[0][1] = n\nu = [[0] * 2 for _ in g]\nu[0][1] += 3\n"
    "r = g[1] + u[0] + u[1]",
    "comprehensions": "i = 5\nr = [i * j for i in v if i for j in range(i) if j != n if j < 3]\nr.append(i)",
    "reductions": "r = [sum(v), sum(v, 0.5), any(v), all(v), n in v, n not in range(3), max(v), "
    "math.prod(v)]",
    "lazy any": "r = [any(6 // i > 1 for i in v), sum(i / 2 for i in v), min(i - n for i in v)]",
    "iterators": "r = [i * a - b for i, (a, b) in enumerate(zip(v, reversed(range(n))), start=2)]",
    "strict zip": "r = [a + b for a, b in zip(v, range(n), strict=True)]",
    "ranges": "s = range(7, -4, n)\nr = [*s, len(s), *reversed(s), s[-1], s[1]]",
    "long ranges": "r = [i % 7 for i in range(-(2**63), 2**63 - 1, 2**62 + n)]",
    "growing while iterating": "r = []\nfor i in v:\n if len(v) < 7: v.append(i + 1)\n r.append(i)",
    "shrinking while iterating": "r = []\nfor i in reversed(v):\n r.append(i)\n"
    " if len(v) > 1: v.pop(); v.pop()",
    "loop variable": "for i in range(n):\n i += 2\nr = [i]",
    "loop else": "r = [0]\nfor i in v:\n if i == n: break\n if i == 1: continue\n r.append(i)\nelse:\n"
    " r.append(9)",
    "while else": "r = []\nwhile (n := n - 1) > 0:\n if n == 3: break\n r.append(n)\nelse:\n r.append(-1)",
    "over a generator": "r = []\ni = -5\nfor i in (a + b for a in v for b in v if a != n):\n"
    " if i > 6: break\n r.append(i)\nr.append(i)",
    "assigned in an earlier turn": "r = []\nfor i, a in enumerate(v):\n if i: r.append(a - last)\n last = a",
    "maybe unassigned": "if n > 1:\n w = (1, 2)\nif n > 2:\n w = (1.5, 2, 3)\nr = list(w)",
    "int then float": "total = 0\nfor i in v:\n total += 0.5\n"
    "r = [total, total * -1, total // 2, [4, 5, 6][total]]",
    "mixed list": "r = [0] * 3\nw = r\nw[n] = 0.5\nr = [a * -1 for a in r] + [2**n, 2**-n]",
    "widened argument": "v[0] /= 2\nr = v",
    "tuples": "a, (b, c) = p = n, (1.5, True)\na, b = b, a\n"
    "r = [a, b, c, len(p + p), (4, 5, 6)[n], *p[1][::-1]]",
    "stars": "a, *b, c = v\nr = [c, *b, a]",
    "unpacking": "a, b, c = v\nr = [c, b, a]",
    "pairs": "p = [(i, i / 2) for i in v]\np.append((1, 2))\nr = [a + b for a, b in p] + [max(p)[0]]",
    "sequence order": "r = [v == [3, 1, 2], v != [], v < [3, n], tuple(v) >= (3, 1), [v] == [[0]], "
    "(1, n) in [(1, 2)]]",
    "short circuits": "r = [n and 6 // n, n or 2.5, 0 < n < 6 // n, not v, (v or [7])[0], "
    "1 if v and n else 2]",
    "bools": "b = n > 0\nr = [b + b, -b, ~int(b), b & True, b * 2.5, b << 2, b / 2, b ^ 3]",
    "read before its type is known": "r = []\nfor i in v:\n r.append(r[-1] + 0.5 if r else i)",
    "a type that is dropped": "w = 1\nif n:\n w = [1]\nw = 2\nr = [w]",
    "shadowed builtin": "len = n\nmax = min\nr = [len, max(n, 1)]",
    "assert and raise": "assert n != 2, 'two'\nif n == 3: raise ValueError('three')\nr = [n]",
    "strings": "w = ['XZ', 'ZZX', ''][n]\nr = [c == 'X' for c in w] + [len(w), 'ZX' in w, w[:1] < 'Y']",
    "tables": "r = [a for row in CHECKS for a in row] + [*CHECKS[n], *RAGGED[n], len(RAGGED[1])]",
    "arrays": "r = [MATRIX[n, 1], MATRIX[0][n], MATRIX.shape[1], sum(MATRIX[n][1:]), "
    "*FLAGS.tolist(), FLAGS[n] + 1]",
    "objects": "r = [OPTIONS['gain'] * n, np.pi, SCALE * 2, math.inf, float('-inf'), "
    "np.e if NOTHING is None else 0]",
    "dicts": "r = [GAINS[n], GAINS.get(n + 1, -1), n + 1 in GAINS, len(GAINS), *GAINS, sum(GAINS.values())]",
    "dict views": "a, b, c = GAINS\nr = [k * g for k, g in GAINS.items()] + [a, *GAINS.keys(), not GAINS]",
    "tuples as keys": "r = [FLIPS[n > 0, n % 2], FLIPS[0, 1], FLIPS[tuple(v[:2])]]",
    "sets": "r = [n in ODD, len(ODD), max(ODD)]",
    "enums": "r = [BASIS == Basis.X, BASIS != Basis.Z, BASIS in [Basis.Z], BASIS == n, n == None]",
    "a loop over objects": "r = [step.size * i for i in v for step in STEPS]",
    "a loop over mixed types": "r = []\nfor a in [v, 'ab', (2, 3, 4)]:\n if len(a) == n: break\n"
    " if not a: continue\n r.append(len(a))\nelse:\n r.append(9)",
    "array methods": "r = [FLAGS.sum(), FLAGS[n:].any(), FLAGS[:n].all(), MATRIX[n].sum()]",
    "a range as a list": "r = range(n)",
    "raise from": "if n > 1: raise ValueError(f'{n}') from None\nr = [n]",
}
Basis = enum.Enum("Basis", "X Z")
CAPTURED = {
    "GAINS": {0: 0.5, 3: 2, -1: 7},
    "FLIPS": {(0, 0): -1, (1, 0): 0, (1, 1): 1, (0, 1): 2},
    "ODD": frozenset({1, 3, 5}),
    "Basis": Basis,
    "BASIS": Basis.X,
    "STEPS": [SimpleNamespace(size=2), SimpleNamespace(size=0.5)],
    "CHECKS": [(0, 1), (1, 2, 3), ()],
    "RAGGED": [[1], [], [2, 0.5]],
    "MATRIX": np.arange(6, dtype=np.uint8).reshape(2, 3),
    "FLAGS": np.array([True, False, True]),
    "OPTIONS": {"gain": 1.5},
    "SCALE": np.float64(0.25),
    "NOTHING": None,
}


def assert_agrees(kernel, *args):
    expected = in_python(kernel, *args)
    expected = expected if expected is RAISES else list(map(float, expected))
    assert repr(on_ppu(kernel, *args)) == repr(expected), args
    return expected is not RAISES


@pytest.mark.parametrize("name", PROGRAMS)
def test_programs(define, name):
    body = textwrap.indent(PROGRAMS[name], " ")
    kernel = define(f"def k(n: int, v: list[int]) -> list[float]:\n{body}\n return r", **CAPTURED)
    inputs = itertools.product([-2, -1, 0, 1, 2, 3, 5], [[], [0], [3, 1, 2], [1, 0, 5, 1, 4]])
    assert sum(assert_agrees(kernel, n, v) for n, v in inputs) > 0


class Programs:
    """Random programs over numbers that stay small, so that no integer wraps."""

    def __init__(self, seed):
        self.pick = random.Random(seed).choice

    def expression(self, depth=2):
        if not depth:
            return self.pick(["a", "b", "c", "a", "b", "n", "len(v)", "1", "-2", "3", "0.5", "True"])
        form = self.pick([
            "({} + {})", "({} - {})", "({} * {})", "({} // ({} or 2))", "({} % 5)", "({} / 4)", "(-{})",
            "({} < {})", "({} <= {} != {})", "({} and {})", "({} or {})", "(not {})", "({} if {} else {})",
            "min({}, {})", "abs({})", "int({})", "v[int({}) % len(v)]", "w[-1]", "({} in v)",
            "sum([e + {} for e in w[-2:]])", "{}",
        ])  # fmt: skip
        return form.format(*(self.expression(depth - 1) for _ in range(3)))

    def block(self, depth, in_loop=False):
        return "\n".join(self.statement(depth, in_loop) for _ in range(self.pick([1, 2, 3])))

    def statement(self, depth, in_loop):
        def inner(looping=in_loop):
            return textwrap.indent(self.block(depth - 1, looping), " ")

        name, value = self.pick("abc"), f"{self.expression()} % 97"
        forms = [
            lambda: f"{name} = {value}",
            lambda: f"{name} -= {value}",
            lambda: f"a, {name} = {name}, a",
            lambda: f"{self.pick('vw')}.append({value})",
            lambda: f"w[0] = {value}",
            lambda: self.pick(["w = v", "w = v[:3]", "v, w = w, v"]),
            lambda: f"if {self.expression(1)} > 2: return [a, b] + w",
        ]
        if in_loop:
            forms += [lambda: f"if {self.expression(1)}: {self.pick(['break', 'continue'])}"] * 2
        if depth:
            forms += [
                lambda: f"if {self.expression()}:\n{inner()}",
                lambda: f"if {self.expression()}:\n{inner()}\nelif {value}:\n{inner()}\nelse:\n{inner()}",
                lambda: (
                    f"for {name} in {self.pick(['range(n)', 'v[:3]', 'range(4, n, -2)'])}:\n{inner(True)}"
                ),
                lambda: f"while (fuel := fuel - 1) > 0 and {value}:\n{inner(True)}\nelse:\n{inner()}",
            ] * 2
        return self.pick(forms)()


@pytest.mark.parametrize("seed", range(60))
def test_generated_programs(define, seed):
    programs = Programs(seed)
    body = f"a, b, c, w, fuel = n, 2, False, [1], 6\n{programs.block(2)}\n{programs.block(2)}"
    body = textwrap.indent(f"{body}\nreturn [a, b, c] + v + w", " ")
    text = f"def k(n: int, v: list[int]) -> list[float]:\n{body}"
    kernel = define(text)
    print(text)
    for n, v in itertools.product([-1, 0, 2, 3], [[0], [3, 1, 2]]):
        assert_agrees(kernel, n, v)
