"""Captured dicts and sets. A kernel holds their entries as a tuple, which it searches from the start."""

from collections.abc import Callable
from typing import Any, TypeGuard

from qpulink.compiler.frontends.python import library
from qpulink.compiler.frontends.python.context import Context
from qpulink.compiler.frontends.python.values import NONE, Constant, Value


def is_table(value: Value) -> TypeGuard[Constant]:
    """A subclass is not one, since it may look its keys up in a way of its own."""
    return isinstance(value, Constant) and type(value.value) in (dict, set, frozenset)


def is_dict(value: Value) -> TypeGuard[Constant]:
    return isinstance(value, Constant) and type(value.value) is dict


def entries(cx: Context, table: Constant, view: Callable[[Any], Any] = iter) -> Value:
    """The keys, or another view such as `dict.items`. It is captured, so that a change to it is noticed."""
    held = table.value
    return (
        cx.capture((id(held), view), cx.compilation.captures.name_of(held), lambda: tuple(view(held))) or NONE
    )


def members(cx: Context, value: Value) -> Value:
    """What `len`, `in` and `for` see: a table's keys, and any other value as it is."""
    return entries(cx, value) if is_table(value) else value


def look_up(cx: Context, table: Constant, key: Value, default: Value | None = None) -> Value:
    pairs = entries(cx, table, dict.items)
    if default is None:
        return cx.inline(library.look_up, pairs, key)
    return cx.inline(library.look_up_or, pairs, key, default)
