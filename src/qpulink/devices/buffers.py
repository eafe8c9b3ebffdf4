"""The bytes of the host's side of a copy."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
from numpy.typing import NDArray

from qpulink.errors import MarshalError


def readable_bytes(source: object) -> memoryview:
    return _flat(np.ascontiguousarray(_as_array(source, "the source")))


@contextmanager
def writable_bytes(destination: object) -> Iterator[memoryview]:
    array = _as_array(destination, "the destination")
    if isinstance(destination, np.generic) or not array.flags.writeable:
        raise MarshalError(
            f"the destination, of type {type(destination).__name__}, is read-only; use a writable array, "
            "such as np.empty(1, np.int32)"
        )
    contiguous = array if array.flags.c_contiguous else np.empty(array.shape, array.dtype)
    yield _flat(contiguous)
    if contiguous is not array:
        array[...] = contiguous


def _as_array(value: Any, role: str) -> NDArray[Any]:
    try:
        array = np.asarray(value if isinstance(value, np.ndarray | np.generic) else memoryview(value))
    except (TypeError, ValueError):
        raise MarshalError(
            f"{role}, of type {type(value).__name__}, has no fixed layout in bytes; use a buffer, "
            "a DevicePtr, or a NumPy array or scalar, such as np.int32(40)"
        ) from None
    if array.dtype.hasobject:
        raise MarshalError(f"{role} holds Python objects, which cannot be copied as bytes")
    return array


def _flat(array: NDArray[Any]) -> memoryview:
    return array.reshape(-1).view(np.uint8).data
