"""Random signatures and values, against a plain statement of the layout's rules."""

import inspect
import struct

import numpy as np
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from numpy.typing import NDArray
from peers import REQUEST, RESPONSE, dispatcher_of, frame
from support import write_script

import qpulink as ql
from qpulink.wire.payload import encode_arguments
from qpulink.wire.signature import function_id

SCALARS = {"?": "bool", "b": "ql.i8", "h": "ql.i16", "i": "ql.i32", "q": "int", "f": "ql.f32", "d": "float"}
SCOPE = {"ql": ql, "np": np, "NDArray": NDArray}


def scalar_values(code):
    bits = 8 * struct.calcsize(code)
    if code in "fd":
        return st.floats(width=bits, allow_nan=False)
    return st.booleans() if code == "?" else st.integers(-(2 ** (bits - 1)), 2 ** (bits - 1) - 1)


@st.composite
def fields(draw, longest):
    code, shape = draw(st.sampled_from(list(SCALARS))), draw(st.sampled_from(["scalar", "list", "array"]))
    values = scalar_values(code)
    return code, shape, draw(values if shape == "scalar" else st.lists(values, max_size=longest))


def annotation(code, shape, _value):
    array = f"NDArray[np.{np.dtype(code).name}]"
    return {"scalar": SCALARS[code], "list": f"list[{SCALARS[code]}]", "array": array}[shape]


def laid_out(items):
    payload = b""
    for code, shape, value in items:
        if shape == "scalar":
            payload += bytes(-len(payload) % struct.calcsize(code)) + struct.pack(f"<{code}", value)
            continue
        payload += bytes(-len(payload) % 8) + struct.pack("<Q", len(value))
        if code == "?":
            payload += np.packbits(np.array(value, bool), bitorder="little").tobytes()
        else:
            payload += struct.pack(f"<{len(value)}{code}", *value)
    return payload


def offer_echo(cpu, items, seen):
    def echo(*args):
        seen[:] = args
        return args

    types = [eval(annotation(*item), SCOPE) for item in items]
    kind = inspect.Parameter.POSITIONAL_ONLY
    parameters = [inspect.Parameter(f"a{i}", kind, annotation=each) for i, each in enumerate(types)]
    echo.__signature__ = inspect.Signature(parameters, return_annotation=tuple[tuple(types)])
    return cpu.callback(echo)


def assert_received(seen, items):
    for argument, (code, shape, value) in zip(seen, items, strict=True):
        if shape == "array":
            assert argument.dtype == np.dtype(code)
            argument = argument.tolist()
        assert repr(argument) == repr(value)  # tells True from 1, and 0.0 from -0.0


@settings(max_examples=300)
@given(st.lists(fields(longest=20), min_size=1, max_size=12))
def test_the_host_follows_the_layout(items):
    cpu, seen = ql.CPU(), []
    echo = offer_echo(cpu, items, seen)
    payload = laid_out(items)
    assert encode_arguments("echo", echo.signature, [value for *_, value in items], is_call=True) == payload
    assert cpu._exchange(echo, payload) == payload
    assert_received(seen, items)


@settings(max_examples=50)
@given(st.lists(fields(longest=4), min_size=1, max_size=4))
def test_the_dispatcher_follows_the_layout(items):
    cpu = ql.CPU()
    offer_echo(cpu, items, [])
    with dispatcher_of(cpu) as ring:
        ring.send(frame(REQUEST, function_id("echo"), laid_out(items), 7))
        assert ring.receive(10) == frame(RESPONSE, 0, laid_out(items), 7)


@settings(max_examples=100, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.lists(fields(longest=200), min_size=1, max_size=10))
def test_values_survive_the_whole_way_round(runtime, cpu, tmp_path, items):
    """From the host to the kernel, to a callback, back to the kernel, and into the result."""
    seen = []
    types = [annotation(*item) for item in items]
    names = [f"a{i}" for i in range(len(items))]
    source = f"""
        @ql.kernel
        def relay({", ".join(map("{}: {}".format, names, types))}) -> tuple[{", ".join(types)}]:
            return echo({", ".join(names)})
    """
    path = write_script(tmp_path, source, f"relay{len(list(tmp_path.iterdir()))}.py")
    scope = SCOPE | {"echo": offer_echo(cpu, items, seen)}
    exec(compile(path.read_text(), path, "exec"), scope)

    (row,) = ql.run(scope["relay"], *(value for *_, value in items)).values
    assert_received(seen, items)
    for returned, (code, _, value) in zip(row, items, strict=True):
        assert (returned.dtype, repr(returned.tolist())) == (np.dtype(code), repr(value))


def returning(type_, value):
    def give() -> type_:
        return value

    cpu = ql.CPU()
    cpu.callback(give)
    return cpu.launch_callback("give")


@pytest.mark.parametrize(
    ("type_", "value", "expected"),
    [
        (float, 1, 1.0),
        (float, True, 1.0),
        (float, np.float64(1.5), 1.5),
        (float, np.float16(1.5), 1.5),
        (float, np.int8(-3), -3.0),
        (float, 2**70, 2.0**70),
        (float, np.array(1.5), 1.5),
        (ql.f32, 0.1, float(np.float32(0.1))),
        (ql.f32, float("inf"), float("inf")),
        (int, np.True_, 1),
        (int, np.uint64(2**63 - 1), 2**63 - 1),
        (ql.i8, -128, -128),
        (bool, np.uint8(1), True),
        (list[bool], np.array([0, 1], np.uint8), [False, True]),
        (list[bool], np.array([2, 0], np.uint8).view(bool), [True, False]),
        (list[int], range(3), [0, 1, 2]),
        (list[int], np.arange(6)[::-2], [5, 3, 1]),
        (list[int], np.array([1, 258], ">i8"), [1, 258]),
        (list[float], (1, np.float32(0.5)), [1.0, 0.5]),
        (list[ql.i16], [], []),
        (tuple[int, float], (np.int32(3), np.float64(1.5)), (3, 1.5)),
        (tuple[int], (3,), (3,)),
    ],
)
def test_values_that_convert(type_, value, expected):
    assert repr(returning(type_, value)) == repr(expected)


@pytest.mark.parametrize(
    ("type_", "value", "complaint"),
    [
        (int, 1.0, "expected i64, got 1.0"),
        (int, np.float32(1), "expected i64"),
        (int, 2**63, "9223372036854775808 does not fit i64"),
        (int, np.uint64(2**63), "does not fit i64"),
        pytest.param(int, 10**5000, "does not fit i64", id="huge"),
        (int, np.array([1]), r"expected i64, got an array of int64 with shape \(1,\)"),
        (ql.i8, 128, "128 does not fit i8"),
        (ql.i16, -32769, "-32769 does not fit i16"),
        (bool, 2, "2 does not fit bool"),
        (ql.f32, 1e39, r"1e\+39 does not fit f32"),
        (float, 10**400, "does not fit f64"),
        (float, "1.5", "expected f64, got '1.5'"),
        (float, np.complex128(1), "expected f64"),
        (None, 3, "expected None, got 3"),
        (list[int], 3, "expected a vector of i64, got 3"),
        (list[int], "12", "expected a vector of i64"),
        (list[int], {1: 2}, "expected a vector of i64"),
        (list[int], np.zeros((2, 2), int), "shape"),
        (list[int], np.array([0.5]), "element 0: expected i64"),
        (list[int], np.ma.masked_array([1, 2], [0, 1]), "element 1: expected i64"),
        (list[bool], np.array([0, 1, 2], np.uint8), "element 2: 2 does not fit bool"),
        (tuple[int, list[ql.i8]], (1, [2, 300]), "field 1: element 1: 300 does not fit i8"),
    ],
)
def test_values_that_do_not(type_, value, complaint):
    with pytest.raises(ql.MarshalError, match=complaint):
        returning(type_, value)


@pytest.mark.parametrize(
    "type_",
    [str, list, list[list[int]], np.ndarray, NDArray[np.uint8], tuple[int, ...], tuple[int, tuple[int]],
     int | None, ql.Out[NDArray[np.int8]], "missing"],
    ids=str,
)  # fmt: skip
def test_unsupported_result_types_are_refused_when_declared(type_):
    with pytest.raises(ql.MarshalError, match="callback 'give'"):
        returning(type_, 0)
