"""Turns the columns that a controller sends into `Result.values`."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from qpulink.errors import LinkError
from qpulink.wire.signature import Signature
from qpulink.wire.types import Scalar, Shape, Type

_MEASURED_BITS = (Type(Scalar.BOOL, Shape.LIST),)


def assemble_values(signature: Signature, parts: Sequence[bytes | memoryview]) -> NDArray[Any]:
    """`parts` has each field's elements, and then the length of each shot's vector."""
    try:
        fields = zip(signature.results or _MEASURED_BITS, parts[::2], parts[1::2], strict=True)
        columns = [_column(*field) for field in fields]
        return _table(columns) if signature.returns_tuple else columns[0]
    except ValueError as error:
        raise LinkError(f"the controller's results do not match the kernel's signature: {error}") from None


def _column(type_: Type, data: bytes | memoryview, length_data: bytes | memoryview) -> NDArray[Any]:
    elements = np.frombuffer(data, type_.scalar.value).copy()
    if not type_.is_vector:
        return elements
    lengths = np.frombuffer(length_data, np.int64)
    if lengths.min() == lengths.max():
        return elements.reshape(len(lengths), lengths[0])
    return np.fromiter(np.split(elements, np.cumsum(lengths)[:-1]), object, len(lengths))


def _table(columns: list[NDArray[Any]]) -> NDArray[Any]:
    table = np.empty(
        len(columns[0]), [(f"f{i}", each.dtype, each.shape[1:]) for i, each in enumerate(columns)]
    )
    for i, column in enumerate(columns):
        table[f"f{i}"] = column
    return table
