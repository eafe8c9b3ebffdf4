"""What an expression evaluates to at compile time."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, ClassVar, TypeAlias

import numpy as np
from xdsl.ir import SSAValue

from qpulink.compiler.frontends.python import types
from qpulink.compiler.frontends.python.inference import Inference
from qpulink.compiler.frontends.python.types import Type

INT_MIN, INT_MAX = -(2**63), 2**63 - 1
_LONGEST_UNPACKED_TUPLE = 16
_ARRAY_ELEMENTS = {"b": types.NUMPY_BOOL, "i": types.INT, "u": types.INT}


@dataclass(frozen=True, slots=True, eq=False)
class Constant:
    """A Python object. It enters the program only if it is needed at run time."""

    type: Type
    value: Any


@dataclass(frozen=True, slots=True, eq=False)
class Word:
    """A number, a qubit or one of the machine's lists."""

    type: Type
    ssa: SSAValue


@dataclass(frozen=True, slots=True, eq=False)
class Group:
    """A value in several parts: see `layout.fields_of`."""

    type: Type
    items: tuple["Value", ...] = ()


class Transient:
    """A value that must be used where it is made, such as an iterator."""

    type: ClassVar[Type] = types.TRANSIENT
    description: ClassVar[str]


Value: TypeAlias = Constant | Word | Group | Transient


def static(value: object) -> Constant:
    return Constant(types.Static(id(value), value), value)


def number(value: float) -> Constant:
    kind = types.BOOL if isinstance(value, bool) else types.INT if isinstance(value, int) else types.FLOAT
    return Constant(kind, value)


def tuple_of(items: Iterable[Value]) -> Group:
    members = tuple(items)
    return Group(types.Tuple(tuple(item.type for item in members)), members)


def describe(value: Value) -> str:
    return value.description if isinstance(value, Transient) else str(value.type)


def is_none(value: Value) -> bool:
    return value.type == NONE.type


NONE, UNASSIGNED = static(None), Group(types.UNBOUND)
FALSE, TRUE, ZERO, ONE = number(False), number(True), number(0), number(1)


def constant_of(value: object, inference: Inference) -> Constant:
    """Gives a Python object its type. The caller keeps the object alive."""
    match value:
        case np.bool_():
            return Constant(types.NUMPY_BOOL, bool(value))
        case np.floating() if value.dtype == np.float32:
            return Constant(types.FLOAT32, float(value))
        case bool():
            return number(value)
        case int() | np.integer():
            return number(int(value))
        case float():
            return number(float(value))
        case str():
            return Constant(types.STR, value)
        case range():
            return Constant(types.RANGE, value)
        case np.ndarray() if value.ndim == 0:
            return constant_of(value[()], inference) if value.dtype != object else static(value)
        case np.ndarray() if type(value) is np.ndarray:
            return _array_of(value)
        case tuple() | list():
            return _sequence_of(value, inference)
    return static(value)


def _array_of(array: np.ndarray[Any, Any]) -> Constant:
    floats = {"float64": types.FLOAT, "float32": types.FLOAT32}
    type_: Type | None = _ARRAY_ELEMENTS.get(array.dtype.kind) or floats.get(array.dtype.name)
    if type_ is None:
        return static(array)
    for _ in array.shape:
        type_ = types.Array(type_)
    return Constant(type_, array)


def _sequence_of(sequence: tuple[object, ...] | list[object], inference: Inference) -> Constant:
    items = tuple(constant_of(item, inference).type for item in sequence)
    if isinstance(sequence, tuple) and len(items) <= _LONGEST_UNPACKED_TUPLE:
        return Constant(types.Tuple(items), sequence)
    element = inference.join_all(items)
    if isinstance(sequence, tuple):
        mixed = isinstance(element, types.Unusable)
        return Constant(types.Tuple(items) if mixed else types.Row(element), sequence)
    if isinstance(element, types.Unusable):
        return static(sequence)
    return Constant(inference.list_at(id(sequence), element), sequence)
