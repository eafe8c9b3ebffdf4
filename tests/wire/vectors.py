"""Frames whose payloads came out of NVIDIA's compiler, with callbacks and a kernel to match."""

import numpy as np
from numpy.typing import NDArray

import qpulink as ql

VECTORS = {
    "addThem": (
        "52515543 1e906c5a 08000000 01000000 0000000000000000 13000000 17000000",
        "53515543 00000000 04000000 01000000 0000000000000000 2a000000",
    ),
    "mixed": (
        "52515543 f80334e5 18000000 02000000 0000000000000000 01000000 feffffff"
        "0700000000000000 000000000000f83f",
        "53515543 00000000 04000000 02000000 0000000000000000 0000803e",
    ),
    "scale": (
        "52515543 711c9782 28000000 03000000 0000000000000000 0300000000000000 0300000000000000"
        "0000803f 000000c0 0000003f 0201 0000 0300000000000000",
        "53515543 00000000 0c000000 03000000 0000000000000000 00004040 0000c0c0 0000c03f",
    ),
    "enqueue_syndromes": (
        "52515543 82bed87e 22000000 04000000 0000000000000000 0000000000000000 0500000000000000"
        "0000000000000000 0a00000000000000 0d02",
        "53515543 00000000 00000000 04000000 0000000000000000",
    ),
    "get_corrections": (
        "52515543 a15b2d88 11000000 05000000 0000000000000000 0000000000000000 0300000000000000 01",
        "53515543 00000000 01000000 05000000 0000000000000000 02",
    ),
    "reset_decoder": (
        "52515543 cf597a97 08000000 06000000 0000000000000000 0000000000000000",
        "53515543 00000000 00000000 06000000 0000000000000000",
    ),
}
FRAMES = [tuple(map(bytes.fromhex, pair)) for pair in VECTORS.values()]

INCREMENT = (
    bytes.fromhex("52515543 22631b19 08000000 07000000 f401000001000000 0001020304050607"),
    bytes.fromhex("53515543 00000000 08000000 07000000 f401000001000000 0102030405060708"),
)
PACKED_MIXED = bytes.fromhex("01 feffffff 07 000000000000f83f")


def offer_all(device):
    """Gives the list of what the callbacks receive."""
    received = []

    @device.callback
    def addThem(a: ql.i32, b: ql.i32) -> ql.i32:
        return a + b

    @device.callback
    def mixed(a: bool, b: ql.i32, c: ql.i8, d: float) -> ql.f32:
        received.append((a, b, c, d))
        return 0.25

    @device.callback
    def scale(
        factor: ql.i8, values: NDArray[np.float32], tag: ql.i16, out: ql.Out[NDArray[np.float32]]
    ) -> None:
        received.append(tag)
        out[:] = factor * values

    @device.callback
    def enqueue_syndromes(decoder: int, counter: int, mapping: int, bits: list[bool]) -> None:
        received.append((decoder, counter, mapping, bits))

    @device.callback
    def get_corrections(decoder: int, out: ql.Out[NDArray[np.bool_]], reset: bool) -> None:
        received.append((decoder, len(out), reset))
        out[1] = True

    @device.callback
    def reset_decoder(decoder: int) -> None:
        received.append(decoder)

    return received


def asking_all(device):
    addThem, mixed, scale, enqueue_syndromes, get_corrections, reset_decoder = map(
        device.callbacks.get, VECTORS
    )

    @ql.kernel
    def ask() -> tuple[int, float, list[float], list[bool]]:
        total = addThem(19, 23)
        quarter = mixed(True, -2, 7, 1.5)
        scaled = [0.0] * 3
        scale(3, [1.0, -2.0, 0.5], 258, scaled)
        enqueue_syndromes(0, 5, 0, [True, False, True, True, False, False, False, False, False, True])
        corrections = [True] * 3
        get_corrections(0, corrections, True)
        reset_decoder(0)
        return total, quarter, scaled, corrections

    return ask
