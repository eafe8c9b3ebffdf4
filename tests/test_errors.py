"""What the user reads when something goes wrong at run time."""

import pickle

import numpy as np
import pytest
from support import portable

import qpulink as ql
from qpulink.ops import cx, qvector, rx

host = ql.CPU()


@host.callback
def decode(syndrome: ql.i8) -> list[ql.i32]:
    return {1: [12, 2**35], 2: None}[syndrome]


@ql.kernel
def correct(syndrome: int) -> list[int]:
    return decode(syndrome)


@ql.kernel
def rotate(size: int, index: int, angle: float):
    q = qvector(size)
    rx(angle, q[index])
    cx(q[0], q[index])


@ql.kernel
def forever():
    while True:
        pass


def use_after_free():
    ql.free(ptr := ql.malloc(4))
    ql.memcpy_to_qpu(ptr, np.int32(1))


def untyped_callback():
    @host.callback
    def untyped(a):
        pass


def unknown_callback():
    @ql.CPU().callback
    def decoder() -> None:
        pass

    @ql.kernel
    def ask():
        decoder()

    ql.load_kernel(ask)


def mismatched_signature():
    @ql.CPU().callback
    def decode(syndrome: float) -> None:
        pass

    @ql.kernel
    def ask():
        decode(0.5)

    ql.load_kernel(ask)


CASES = {
    "callback raises": lambda: ql.run(correct, 0),
    "callback overflows": lambda: ql.run(correct, 1),
    "callback returns None": lambda: ql.run(correct, 2),
    "argument narrows": lambda: ql.run(correct, 300),
    "argument missing": lambda: ql.run(correct),
    "argument is a float": lambda: ql.run(correct, 1.0),
    "argument pointer size": lambda: ql.run(correct, ql.malloc(4)),
    "qubit index": lambda: ql.run(rotate, 2, 2, 0.5),
    "same qubit twice": lambda: ql.run(rotate, 2, 0, 0.5),
    "angle is not a number": lambda: ql.run(rotate, 2, 1, float("nan")),
    "timeout": lambda: ql.run(forever, timeout=0.01),
    "copy size": lambda: ql.memcpy_to_qpu(ql.malloc(4), np.int64(1)),
    "copy of an int": lambda: ql.memcpy_to_qpu(ql.malloc(4), 40),
    "use after free": use_after_free,
    "untyped callback": untyped_callback,
    "unknown callback": unknown_callback,
    "mismatched signature": mismatched_signature,
    "unknown link": lambda: ql.PPU(link="pigeon"),
}


@pytest.mark.parametrize("case", CASES)
def test_message(ppu, snapshot, case):
    with ql.initialize(ppu, host), pytest.raises(ql.Error) as caught:
        CASES[case]()
    assert portable(caught.value) == snapshot
    assert str(pickle.loads(pickle.dumps(caught.value))) == str(caught.value)  # as a process pool does
