"""Callbacks in C and in Numba."""

import ctypes
import sys
from pathlib import Path

import numpy as np
import pytest
from numpy.typing import NDArray
from peers import REQUEST, RESPONSE, dispatcher_of, frame
from support import build_library

import qpulink as ql
from qpulink.wire.signature import function_id


@pytest.fixture(scope="module")
def library(tmp_path_factory):
    return build_library(Path(__file__).with_name("callbacks.c"), tmp_path_factory.mktemp("c"))


def test_c_scalars_of_every_type(runtime, cpu, library):
    from_c = cpu.callback(library=library)

    @from_c
    def low_byte(a: int) -> ql.i8: ...

    @from_c
    def is_odd(a: ql.i16) -> bool: ...

    @from_c
    def halve(a: ql.f32) -> ql.f32: ...

    @from_c
    def weigh(
        a: ql.i8, b: ql.f32, c: ql.i16, d: float, e: ql.i32, f: bool, g: int, h: ql.i8, i: ql.i32, j: ql.f32,
        k: ql.i16, m: int,
    ) -> float: ...  # fmt: skip

    @ql.kernel
    def ask() -> tuple[int, bool, bool, float, float]:
        weight = weigh(-1, 0.5, -300, 0.25, 70_000, True, -(2**40), -8, 9, 1.5, -11, 12)
        return low_byte(0x1FE), is_odd(-3), is_odd(256), halve(3), weight

    values = (-1, 0.5, -300, 0.25, 70_000, True, -(2**40), -8, 9, 1.5, -11, 12)
    weight = sum(place * value for place, value in enumerate(values, 1))
    assert ql.run(ask).values.tolist() == [(-2, True, False, 1.5, weight)]
    assert weigh(*values) == weight  # the stub calls the C function too


def test_c_vectors_and_tuples(runtime, cpu, library):
    @cpu.callback(library=ctypes.CDLL(library))
    def invert(bits: list[bool], out: ql.Out[NDArray[np.bool_]]) -> None: ...

    @cpu.callback(library=library, status=True, name="renamed")
    def positives(values: NDArray[np.float32]) -> tuple[list[ql.i16], float]: ...

    @ql.kernel
    def ask() -> tuple[list[bool], list[int], float]:
        out = [True] * 11
        invert([i % 3 == 0 for i in range(10)], out)
        places, total = positives([1.5, -4.0, 0.5])
        return out, places, total

    result = ql.run(ask, shots=2)
    assert result.counts() == {((0, 1, 1, 0, 1, 1, 0, 1, 1, 0, 0), (0, 2), -2): 2}
    assert result.latency["renamed"].count == 2


def test_a_c_status_is_a_callback_error(runtime, cpu, library):
    @cpu.callback(library=library, status=True)
    def fail_with(status: ql.i32) -> None: ...

    @cpu.callback(library=library, status=True)
    def overclaim() -> list[int]: ...

    @ql.kernel
    def ask(status: int):
        fail_with(status)

    for status in (4, -1):
        with pytest.raises(ql.CallbackError, match=f"'fail_with' failed with status {status}"):
            ql.run(ask, status)
    assert ql.run(ask, 0).latency["fail_with"].count == 1
    with pytest.raises(ql.CallbackError, match="at most"):
        overclaim()


def test_a_ctypes_function_is_offered_as_it_is(runtime, cpu, library):
    function = ctypes.CDLL(library).add
    with pytest.raises(ql.MarshalError, match="argtypes"):
        cpu.callback(function)
    function.argtypes, function.restype = [ctypes.c_int32] * 2, ctypes.c_int32
    add = cpu.callback(function)

    @ql.kernel
    def ask() -> int:
        return add(-50, 8)

    assert ql.run(ask).values[0] == add(-50, 8) == -42


def test_mistakes_with_libraries_are_named(cpu, library):
    def absent() -> None: ...
    def positives(values: list[ql.f32]) -> tuple[list[ql.i16], float]: ...

    for function, options, complaint in [
        (absent, {"library": library}, "undefined symbol: absent"),
        (absent, {"library": library.with_name("none.so")}, "No such file"),
        (absent, {"status": True}, "needs library="),
        (absent, {"library": library, "jit": True}, "jit=True is for"),
        (positives, {"library": library}, "needs status=True"),
    ]:
        with pytest.raises(ql.Error, match=complaint):
            cpu.callback(function, **options)
    assert not cpu.callbacks


def test_numba_agrees_with_the_plain_function(runtime, cpu):
    @cpu.callback(jit=True)
    def work(
        flag: bool,
        a: ql.i8,
        b: ql.f32,
        items: list[ql.i8],
        bits: NDArray[np.bool_],
        out: ql.Out[NDArray[np.int16]],
    ) -> tuple[bool, int, ql.f32, list[int], NDArray[np.bool_]]:
        out[-1] = a
        items.append(a * a)
        return not flag, a * a * a, b / 2, items, ~bits

    @ql.kernel
    def ask() -> tuple[bool, int, float, list[int], list[bool], list[int]]:
        out = [5, 5]
        a, b, c, d, e = work(True, -100, 3.0, [1, -2], [True, False, False], out)
        return a, b, c, d, e, out

    plain = work(True, -100, 3.0, [1, -2], np.array([True, False, False]), out := np.zeros(2, np.int16))
    assert plain[:4] == (False, -1_000_000, 1.5, [1, -2, 10_000])
    assert ql.run(ask, shots=2).counts() == {(*plain[:3], *map(tuple, (*plain[3:], out))): 2}


def test_numba_errors_are_callback_errors_with_their_cause(runtime, cpu):
    table = np.array([1, 300])

    @cpu.callback(jit=True)
    def look_up(index: int) -> ql.i8:
        if index < 0:
            raise ValueError("negative", index)
        return table[index]

    @ql.kernel
    def ask(index: int) -> int:
        return look_up(index)

    for index, cause in [(-1, ValueError), (2, IndexError)]:
        with pytest.raises(ql.CallbackError) as caught:
            ql.run(ask, index)
        assert type(caught.value.__cause__) is cause
        with pytest.raises(ql.CallbackError, match=cause.__name__):
            cpu.launch_callback("look_up", index)
    with pytest.raises(ql.CallbackError, match="300 does not fit i8"):
        ql.run(ask, 1)
    assert ql.run(ask, 0).values[0] == 1


def test_numba_refuses_when_declared_what_it_can(cpu):
    def untypable(a: int) -> int:
        return object()

    def truncates(a: int) -> int:
        return a / 2

    with pytest.raises(ql.CompileError, match="Numba cannot compile callback 'untypable'"):
        cpu.callback(untypable, jit=True)
    with pytest.raises(ql.MarshalError, match="returns float64"):
        cpu.callback(truncates, jit=True)


def test_a_missing_numba_names_the_extra(cpu, monkeypatch):
    def nothing() -> None: ...

    monkeypatch.setitem(sys.modules, "numba", None)
    monkeypatch.delitem(sys.modules, "qpulink.devices.jit", raising=False)
    with pytest.raises(ql.DeviceUnavailable, match="'jit' extra"):
        cpu.callback(nothing, jit=True)


@pytest.mark.parametrize("kind", ["C", "Numba"])
def test_compiled_callbacks_answer_while_another_thread_keeps_the_gil(cpu, library, kind):
    def add(a: ql.i32, b: ql.i32) -> ql.i32:
        return a + b

    cpu.callback(add, **({"library": library} if kind == "C" else {"jit": True}))
    sleep_with_the_gil, interval = ctypes.PyDLL(None).usleep, sys.getswitchinterval()
    with dispatcher_of(cpu) as ring:
        sys.setswitchinterval(1000)
        try:
            ring.send(frame(REQUEST, function_id("add"), bytes([2, 0, 0, 0, 3, 0, 0, 0])))
            sleep_with_the_gil(500_000)
            reply = ring.receive(0)
        finally:
            sys.setswitchinterval(interval)
    assert reply == frame(RESPONSE, 0, bytes([5, 0, 0, 0]))
