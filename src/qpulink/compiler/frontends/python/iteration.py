"""What a `for` can loop over."""

import ast
from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass

from qpulink.compiler.frontends.python import tables, types
from qpulink.compiler.frontends.python.arithmetic import binary, compare
from qpulink.compiler.frontends.python.context import Context
from qpulink.compiler.frontends.python.layout import to_word
from qpulink.compiler.frontends.python.sequences import get_item, in_list, is_sequence, items_of, length
from qpulink.compiler.frontends.python.values import (
    FALSE,
    ONE,
    ZERO,
    Constant,
    Transient,
    Value,
    Word,
    describe,
    tuple_of,
)

Body = Callable[[Value], None]


@dataclass(frozen=True, eq=False)
class Cursor(Transient):
    """An iterator that is driven by a count of the turns so far."""

    description = "an iterator"

    has: Callable[[Value], Value]
    item: Callable[[Value], Value]


@dataclass(frozen=True, eq=False)
class Generator(Transient):
    """Emits its loops around a body, given the variables that the body assigns."""

    description = "a generator expression"

    run: Callable[[Sequence[Hashable], Body], None]


def for_each(cx: Context, iterable: Value, carried: Sequence[Hashable], body: Body) -> None:
    """Emits a loop, and goes on from where the items run out. Items of several types each get a body."""
    if isinstance(iterable, Generator):
        iterable.run(carried, body)
        return
    iterable = tables.members(cx, iterable)
    if _is_mixed(cx, iterable):
        for item in items_of(cx, iterable):
            body(item)
        return
    cursor = cursor_of(cx, iterable)
    counter = cx.inference.number_of(cx.site), "turn"
    cx.variables[counter] = ZERO

    def turn() -> None:
        body(cursor.item(cx.variables[counter]))
        cx.variables[counter] = binary(cx, ast.Add, cx.variables[counter], ONE)

    cx.merge(cx.loop(cx.site, [*carried, counter], lambda: cx.fork(cursor.has(cx.variables[counter])), turn))
    del cx.variables[counter]


def cursor_of(cx: Context, iterable: Value) -> Cursor:
    if isinstance(iterable, Cursor):
        return iterable
    iterable = tables.members(cx, iterable)
    if not is_sequence(iterable) and not _is_mixed(cx, iterable):
        hint = "Use a range, a qvector, or a list or tuple of one type."
        if isinstance(iterable, Generator):
            hint = "Make it a list comprehension."
        raise cx.error(f"{describe(iterable)} cannot be iterated over here", hint)
    if iterable.type is types.RANGE:
        start, stop, step = items_of(cx, iterable)

        def item(turn: Value) -> Value:
            return _offset(cx, start, turn if _is(step, 1) else binary(cx, ast.Mult, turn, step))

        if _is(step, 1):
            return Cursor(lambda turn: compare(cx, ast.Lt, item(turn), stop), item)
        count = length(cx, iterable)
        return Cursor(lambda turn: compare(cx, ast.Lt, turn, count), item)
    size, sequence = _sized(cx, iterable)
    return Cursor(lambda turn: compare(cx, ast.Lt, turn, size()), lambda turn: get_item(cx, sequence, turn))


def enumerated(cx: Context, inner: Cursor, start: Value) -> Cursor:
    return Cursor(inner.has, lambda turn: tuple_of([_offset(cx, start, turn), inner.item(turn)]))


def zipped(cx: Context, cursors: Sequence[Cursor], strict: bool) -> Cursor:
    def has(turn: Value) -> Value:
        first, *others = [cursor.has(turn) for cursor in cursors] or [FALSE]
        for other in others:
            if strict:
                same = to_word(cx, compare(cx, ast.Eq, first, other))
                cx.require(same, "ValueError: the arguments of zip() differ in length")
            else:
                first = binary(cx, ast.BitAnd, first, other)
        return first

    return Cursor(has, lambda turn: tuple_of(cursor.item(turn) for cursor in cursors))


def reversed_(cx: Context, sequence: Value) -> Cursor:
    if not is_sequence(sequence):
        raise cx.error(f"{describe(sequence)} cannot be reversed", "Pass it to list() first.")
    forward, last = cursor_of(cx, sequence), binary(cx, ast.Sub, length(cx, sequence), ONE)

    def has(turn: Value) -> Value:
        remains = compare(cx, ast.LtE, turn, last)
        if not isinstance(sequence.type, types.List):
            return remains
        return binary(cx, ast.BitAnd, remains, forward.has(binary(cx, ast.Sub, last, turn)))

    return Cursor(has, lambda turn: forward.item(binary(cx, ast.Sub, last, turn)))


def _is_mixed(cx: Context, sequence: Value) -> bool:
    if isinstance(sequence.type, types.Static):
        return isinstance(sequence.type.value, list)
    return isinstance(sequence.type, types.Tuple) and isinstance(
        cx.inference.join_all(sequence.type.items), types.Unusable
    )


def _sized(cx: Context, sequence: Value) -> tuple[Callable[[], Value], Value]:
    """How to learn a sequence's length, which for a list may change, and the sequence ready for indexing."""
    if isinstance(sequence, Word) and isinstance(sequence.type, types.List):
        return lambda: length(cx, sequence), sequence
    size, (list_, element) = length(cx, sequence), in_list(cx, sequence)
    return lambda: size, Word(
        types.Row(element) if isinstance(sequence.type, types.Tuple) else sequence.type, list_
    )


def _is(value: Value, expected: int) -> bool:
    return isinstance(value, Constant) and value.value == expected


def _offset(cx: Context, start: Value, distance: Value) -> Value:
    return distance if _is(start, 0) else binary(cx, ast.Add, start, distance)
