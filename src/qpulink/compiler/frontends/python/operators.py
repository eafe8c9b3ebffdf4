"""Truth, comparison and the binary operators, for operands of any type."""

import ast
import enum

from qpulink.compiler.frontends.python import arithmetic, library, sequences, tables, types
from qpulink.compiler.frontends.python.context import Context
from qpulink.compiler.frontends.python.types import INTEGERS, NUMBER, NUMBERS, STR, Array, List, Row, Tuple
from qpulink.compiler.frontends.python.values import (
    FALSE,
    TRUE,
    ZERO,
    Constant,
    Value,
    Word,
    describe,
    number,
)
from qpulink.errors import CompileError


def truth(cx: Context, value: Value) -> Value:
    if value.type in NUMBERS:
        return arithmetic.is_nonzero(cx, value)
    if isinstance(value.type, Array):
        raise cx.error("the truth of an array is ambiguous", "Use any(), all() or len().")
    if sequences.is_sequence(value) or tables.is_table(value):
        return arithmetic.is_nonzero(cx, sequences.length(cx, value))
    if isinstance(value, Constant) and (value.value is None or callable(value.value)):
        return number(value.value is not None)
    hint = (
        "Measure it, as in 'if mz(q):'."
        if isinstance(value.type, types.Qubits)
        else "Compare it with something."
    )
    raise cx.error(f"{describe(value)} is neither true nor false", hint)


def binary(cx: Context, op: type[ast.operator], left: Value, right: Value) -> Value:
    if op not in arithmetic.OPERATORS:
        raise cx.error("the operator @ is not supported in a kernel", "Multiply matrices in a callback.")
    if left.type in NUMBERS and right.type in NUMBERS:
        return arithmetic.binary(cx, op, left, right)
    if op is ast.Add and _family(left) is _family(right) is not None:
        return sequences.concatenate(cx, left, right)
    for sequence, count in ((left, right), (right, left)):
        if op is ast.Mult and _family(sequence) is not None and count.type in (*INTEGERS, NUMBER):
            return sequences.repeat(cx, sequence, count)
    raise _mismatch(cx, arithmetic.OPERATORS[op].symbol, left, right)


def in_place(cx: Context, op: type[ast.operator], left: Value, right: Value) -> Value:
    if not isinstance(left.type, List) or op not in (ast.Add, ast.Mult) or isinstance(right.type, Array):
        return binary(cx, op, left, right)
    if op is ast.Add:
        extend(cx, left, right)
    else:
        cx.inline(library.repeat_in_place, left, arithmetic.as_integer(cx, right, "a count"))
    return left


def extend(cx: Context, target: Value, items: Value) -> None:
    if isinstance(items.type, Tuple) or types.element_of(items.type) is not None:
        sequences.extend(cx, target, items)
    else:
        cx.inline(library.extend, target, items)


def compare(cx: Context, op: type[ast.cmpop], left: Value, right: Value) -> Value:
    if op in (ast.In, ast.NotIn):
        found = _contains(cx, right, left)
        return found if op is ast.In else arithmetic.invert(cx, found)
    if op in (ast.Is, ast.IsNot):
        if not any(isinstance(operand.type, types.Static) for operand in (left, right)):
            raise cx.error("'is' works only with None and other compile-time objects", "Use == or !=.")
        return number((left.type == right.type) == (op is ast.Is))
    if left.type in NUMBERS and right.type in NUMBERS:
        return arithmetic.compare(cx, op, left, right)
    if op in (ast.Eq, ast.NotEq) and _are_equal_only_if_identical(left, right):
        return number((left.type == right.type) == (op is ast.Eq))
    if _family(left) is not _family(right) or _family(left) is None:
        raise _mismatch(cx, arithmetic.COMPARISONS[op][0], left, right)
    if left.type is STR and isinstance(left, Constant) and isinstance(right, Constant):
        return number(arithmetic.COMPARISONS[op][1](left.value, right.value))
    return _compare_sequences(cx, op, _as_row(cx, left), _as_row(cx, right))


def _are_equal_only_if_identical(left: Value, right: Value) -> bool:
    """Whether one is None or an enum's member, and the other has no `==` of its own for such a thing."""

    def is_singleton(value: Value) -> bool:
        held = value.type.value if isinstance(value.type, types.Static) else False
        return held is None or (isinstance(held, enum.Enum) and type(held).__eq__ is object.__eq__)

    pair = left, right
    return any(map(is_singleton, pair)) and all(
        is_singleton(value) or value.type in NUMBERS or _family(value) for value in pair
    )


def _contains(cx: Context, items: Value, wanted: Value) -> Value:
    if items.type is not STR:
        return cx.inline(library.contains, items, wanted)
    if wanted.type is not STR:
        raise _mismatch(cx, "in", wanted, items)
    return cx.inline(library.contains_text, items, wanted)


def _compare_sequences(cx: Context, op: type[ast.cmpop], left: Value, right: Value) -> Value:
    position = cx.inline(library.mismatch, left, right)

    def by_item() -> Value:
        if op in (ast.Eq, ast.NotEq):
            return FALSE if op is ast.Eq else TRUE
        return compare(cx, op, *(sequences.get_item(cx, side, position) for side in (left, right)))

    def by_length() -> Value:
        return arithmetic.compare(cx, op, sequences.length(cx, left), sequences.length(cx, right))

    return cx.choose(arithmetic.compare(cx, ast.Lt, position, ZERO), by_length, by_item)


def _as_row(cx: Context, sequence: Value) -> Value:
    list_, element = sequences.in_list(cx, sequence)
    return Word(Row(element), list_)


def _family(value: Value) -> type | None:
    if isinstance(value.type, Tuple | Row):
        return tuple
    return list if isinstance(value.type, List) else str if value.type is STR else None


def _mismatch(cx: Context, symbol: str, left: Value, right: Value) -> CompileError:
    hint = "Give it two numbers, or sequences of one kind."
    if isinstance(left.type, Array) or isinstance(right.type, Array):
        hint = (
            "A kernel has no arithmetic on whole arrays. Loop over the elements, or convert it with list()."
        )
    elif isinstance(left.type, types.Qubits) and isinstance(right.type, types.Qubits):
        hint = "Work with their indices, or join them in a list, as in [*a, *b]."
    return cx.error(f"{symbol} is not supported between {describe(left)} and {describe(right)}", hint)
