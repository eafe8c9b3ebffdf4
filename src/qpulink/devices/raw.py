"""Callbacks that take and return `bytes`. To a kernel, and on our own links, those are a vector of i8."""

import inspect
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from qpulink.wire.signature import Signature
from qpulink.wire.types import Scalar, Shape, Type

_BYTES = (Type(Scalar.I8, Shape.ARRAY),)


def raw_signature(function: Callable[..., Any], scope: Mapping[str, object]) -> Signature | None:
    """The signature of a function from `bytes` to `bytes` or to `None`, if that is what it is."""
    try:
        declared = inspect.signature(function, locals=scope, eval_str=True)
    except (NameError, AttributeError, SyntaxError, TypeError, ValueError):
        return None
    taken, returned = [each.annotation for each in declared.parameters.values()], declared.return_annotation
    if taken != [bytes] or returned not in (bytes, None, declared.empty):
        return None
    return Signature(_BYTES, _BYTES if returned is bytes else (), names=tuple(declared.parameters))


def to_array(value: Any) -> Any:
    return np.frombuffer(value, np.int8) if isinstance(value, bytes | bytearray | memoryview) else value


def to_bytes(value: Any) -> Any:
    return value.tobytes() if isinstance(value, np.ndarray) else value
