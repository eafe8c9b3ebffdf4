"""Callbacks that are C functions in a shared library."""

import ctypes
import os
from typing import Any, TypeAlias

from qpulink.errors import DeviceUnavailable, MarshalError
from qpulink.wire.signature import Signature
from qpulink.wire.types import Scalar, Type

Library: TypeAlias = str | os.PathLike[str] | ctypes.CDLL

_SCALARS = {
    ctypes.c_bool: Scalar.BOOL,
    ctypes.c_int8: Scalar.I8,
    ctypes.c_int16: Scalar.I16,
    ctypes.c_int32: Scalar.I32,
    ctypes.c_int64: Scalar.I64,
    ctypes.c_float: Scalar.F32,
    ctypes.c_double: Scalar.F64,
}


def is_c_function(value: object) -> bool:
    return isinstance(value, ctypes._CFuncPtr)  # type: ignore[attr-defined]


def find_function(library: Library, symbol: str) -> Any:
    try:
        if not isinstance(library, ctypes.CDLL):
            # The loader looks for a bare file name everywhere but in the current folder.
            library = ctypes.CDLL(os.path.abspath(library) if os.path.isfile(library) else os.fspath(library))
        return library[symbol]
    except (OSError, AttributeError) as error:
        raise DeviceUnavailable(f"cannot load the C function '{symbol}': {error}") from None


def address_of(function: Any) -> int:
    address = ctypes.cast(function, ctypes.c_void_p).value
    if not address:
        raise MarshalError("it is a null function pointer")
    return address


def signature_of_c_function(function: Any) -> Signature:
    if function.argtypes is None:
        raise MarshalError("set its argtypes and restype first")
    results = () if function.restype is None else (_type_of(function.restype),)
    return Signature(tuple(map(_type_of, function.argtypes)), results)


def _type_of(c_type: Any) -> Type:
    if c_type not in _SCALARS:
        raise MarshalError(
            f"{getattr(c_type, '__name__', c_type)} is not a bool, a signed integer or a float; for vectors, "
            "declare the signature on a Python stub with @device.callback(library=...)"
        )
    return Type(_SCALARS[c_type])
