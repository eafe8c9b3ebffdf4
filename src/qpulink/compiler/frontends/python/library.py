"""Built-in functions that are written as kernels, and compiled in place where they are called."""

import math
from typing import Any

from qpulink.ops import cx, h, r1, rz, s, sdg

_I, _X, _Y, _Z = b"IXYZ"


def collect(items: Any) -> Any:
    result = []
    for item in items:
        result.append(item)
    return result


def total(items: Any, start: Any = 0) -> Any:
    for item in items:
        start = start + item
    return start


def compensated_total(items: Any, start: Any = 0) -> Any:
    """Neumaier's summation, which `sum` does from Python 3.12."""
    error = 0.0
    for item in items:
        after = start + item
        if isinstance(start, float) and isinstance(item, float):
            error += (start - after) + item if abs(start) >= abs(item) else (item - after) + start
        start = after
    if isinstance(start, float) and error and math.isfinite(error):
        return start + error
    return start


def product(items: Any, start: Any = 1) -> Any:
    for item in items:
        start = start * item
    return start


def extreme(items: Any, largest: Any) -> Any:
    found = False
    for item in items:
        if not found or (item > best if largest else item < best):  # type: ignore[has-type] # noqa: F821
            found, best = True, item
    if not found:
        raise ValueError("min() or max() of an empty sequence")
    return best


def any_of(items: Any) -> Any:
    for item in items:  # noqa: SIM110
        if item:
            return True
    return False


def all_of(items: Any) -> Any:
    for item in items:  # noqa: SIM110
        if not item:
            return False
    return True


def contains(items: Any, wanted: Any) -> Any:
    return any(item == wanted for item in items)


def contains_text(text: Any, part: Any) -> Any:
    return any(text[start : start + len(part)] == part for start in range(len(text) - len(part) + 1))


def count(items: Any, wanted: Any) -> Any:
    return sum(1 for item in items if item == wanted)


def index(items: Any, wanted: Any) -> Any:
    for position, item in enumerate(items):
        if item == wanted:
            return position
    raise ValueError("the value is not in the sequence")


def look_up(pairs: Any, wanted: Any) -> Any:
    for key, value in pairs:
        if key == wanted:
            return value
    raise KeyError("the key is not in the dict")


def look_up_or(pairs: Any, wanted: Any, default: Any) -> Any:
    for key, value in pairs:
        if key == wanted:
            return value
    return default


def mismatch(left: Any, right: Any) -> Any:
    """The first position at which two sequences differ, or -1 if one starts with the other."""
    for position, (a, b) in enumerate(zip(left, right, strict=False)):
        if a != b:
            return position
    return -1


def extend(items: Any, others: Any) -> None:
    for item in others:
        items.append(item)


def repeat_in_place(items: Any, times: Any) -> None:
    if times > 0:
        items.extend(items * (times - 1))
    else:
        items.clear()


def clear(items: Any) -> None:
    while items:
        items.pop()


def remove(items: Any, wanted: Any) -> None:
    items.pop(items.index(wanted))


def insert(items: Any, position: Any, item: Any) -> None:
    tail = items[position:]
    for _ in tail:
        items.pop()
    items.append(item)
    items.extend(tail)


def reverse(items: Any) -> None:
    for position, item in enumerate(items[::-1]):
        items[position] = item


def gcd(a: Any, b: Any) -> Any:
    while b:
        a, b = b, a % b
    return abs(a)


def bit_length(value: Any) -> Any:
    length = 0
    while value:  # halving toward zero, since the lowest integer has no absolute value
        value, length = (value + (value < 0)) >> 1, length + 1
    return length


def modular_power(base: Any, exponent: Any, modulus: Any) -> Any:
    if not modulus:
        raise ValueError("the modulus of pow() is zero")
    base, result = base % modulus, 1 % modulus
    if exponent < 0:
        base = result = _modular_inverse(base, modulus)
        exponent = ~exponent  # one less than its negation, which may not fit
    while exponent:
        if exponent & 1:
            result = _modular_product(result, base, modulus)
        base, exponent = _modular_product(base, base, modulus), exponent >> 1
    return result


def _modular_product(a: Any, b: Any, modulus: Any) -> Any:
    """By doubling and adding, since a * b may not fit in 64 bits."""
    if b < 0:
        a, b = -a % modulus, -b
    result = 0
    while b:
        if b & 1:
            result = (result - modulus + a) % modulus
        a, b = (a - modulus + a) % modulus, b >> 1
    return result


def _modular_inverse(value: Any, modulus: Any) -> Any:
    a, b, a_times, b_times = value, modulus, 1, 0
    while b:
        a, b, a_times, b_times = b, a % b, b_times, a_times - a // b * b_times
    if abs(a) != 1:
        raise ValueError("the base of pow() has no inverse for this modulus")
    return a_times * a % modulus


def exp_pauli(angle: Any, qubits: Any, word: Any) -> None:
    """`word` holds code points. Each letter is turned into Z, and the parity is gathered on one qubit."""
    if len(word) != len(qubits) or not word:
        raise ValueError("exp_pauli needs one letter for each qubit")
    active = []
    for qubit, letter in zip(qubits, word, strict=False):
        if letter == _Y:
            sdg(qubit)
        if letter == _X or letter == _Y:  # noqa: SIM109
            h(qubit)
        elif letter != _Z and letter != _I:
            raise ValueError("a Pauli word has only the letters I, X, Y and Z")
        if letter != _I:
            active.append(qubit)
    if not active:  # a global phase, which matters under control
        r1(2.0 * angle, qubits[0])
        rz(-2.0 * angle, qubits[0])
        return
    last = active.pop()
    for qubit in active:
        cx(qubit, last)
    rz(-2.0 * angle, last)
    for qubit in active:
        cx(qubit, last)
    for qubit, letter in zip(qubits, word, strict=False):
        if letter == _X or letter == _Y:  # noqa: SIM109
            h(qubit)
        if letter == _Y:
            s(qubit)
