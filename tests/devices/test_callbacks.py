"""Declaring callbacks, and calling them from the host."""

from __future__ import annotations

import functools

import pytest

import qpulink as ql


def test_a_callback_stays_a_plain_function(cpu):
    @cpu.callback(name="sum")
    def add(a: ql.i8, b: ql.i8 = 1) -> ql.i8:
        """Adds."""
        return a + b

    assert (add(200, b=100), add.__name__, add.__doc__, add.name) == (300, "add", "Adds.", "sum")
    assert dict(cpu.callbacks) == {"sum": add}
    assert cpu.launch_callback("sum", 2, 3) == 5
    with pytest.raises(ql.MarshalError, match="argument 'a' of callback 'sum': 200 does not fit i8"):
        cpu.launch_callback("sum", 200, 100)
    with pytest.raises(ql.CallbackError, match="no callback named 'add'; it has: sum"):
        cpu.launch_callback("add", 2, 3)


def test_string_annotations_may_use_local_names(cpu):
    narrow = ql.i16

    @cpu.callback
    def same(a: narrow) -> list[narrow]:
        return [a]

    assert str(same.signature) == "(i16) -> list[i16]"


def test_methods_objects_and_partials_keep_their_state(cpu):
    class Counter:
        total = 0

        def __call__(self, step: int) -> int:
            self.total += step
            return self.total

        def add_twice(self, step: int) -> int:
            return self(2 * step)

    counter = Counter()
    cpu.callback(counter.add_twice)
    cpu.callback(counter, name="add")
    cpu.callback(functools.partial(counter.add_twice, 50), name="leap")
    assert [cpu.launch_callback(*call) for call in [("add_twice", 2), ("add", 1), ("leap",)]] == [4, 5, 105]


def test_a_callback_can_call_its_own_device_and_an_idle_one(runtime, cpu):
    other = ql.CPU()

    @other.callback
    def one() -> int:
        return 1

    @cpu.callback
    def factorial(n: int) -> int:
        return n * cpu.launch_callback("factorial", n - 1) if n else other.launch_callback("one")

    @ql.kernel
    def ask() -> int:
        return factorial(5)

    assert ql.run(ask).values[0] == 120


def test_a_callback_that_would_wait_for_a_busy_device_is_refused(ppu, cpu):
    other = ql.CPU()

    @other.callback
    def one() -> int:
        return 1

    @cpu.callback
    def borrow() -> int:
        return other.launch_callback("one")

    @ql.kernel
    def ask() -> int:
        return one() + borrow()

    with ql.initialize(ppu, cpu, other), pytest.raises(ql.CallbackError, match="busy"):
        ql.run(ask)


async def coroutine() -> None: ...
def variadic(*values: int) -> None: ...
def keyword_only(*, value: int) -> None: ...


@pytest.mark.parametrize("function", [coroutine, variadic, keyword_only, "name", lambda a: a, print])
def test_what_cannot_be_a_callback_is_refused(cpu, function):
    with pytest.raises(ql.Error):
        cpu.callback(function)
    assert not cpu.callbacks


def test_keywords_that_are_already_given_are_not_parameters(cpu):
    def add(a: int, b: int) -> int:
        return a + b

    cpu.callback(functools.partial(add, b=1), name="successor")
    assert cpu.launch_callback("successor", 41) == 42
