"""Checks of the numbers that library calls take."""

import operator
from typing import SupportsIndex

from qpulink.errors import UsageError


def whole_number(meaning: str, value: SupportsIndex, *, least: int, bits: int | None = None) -> int:
    try:
        number = None if isinstance(value, bool) else operator.index(value)
    except TypeError:
        number = None
    if number is None or number < least or (bits and number >> bits):
        bounds = f"from {least} to 2**{bits} - 1" if bits else f"of at least {least}"
        raise UsageError(f"{meaning} must be an integer {bounds}; got {value!r}")
    return number
