"""The payloads here came out of NVIDIA's compiler. Each is checked from both ends of a real ring."""

import struct

import numpy as np
import pytest
from numpy.typing import NDArray
from peers import Caller, dispatcher_of

import qpulink as ql
from qpulink.wire.signature import function_id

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

server = ql.CPU()
received = []


@server.callback
def addThem(a: ql.i32, b: ql.i32) -> ql.i32:
    return a + b


@server.callback
def mixed(a: bool, b: ql.i32, c: ql.i8, d: float) -> ql.f32:
    received.append((a, b, c, d))
    return 0.25


@server.callback
def scale(factor: ql.i8, values: NDArray[np.float32], tag: ql.i16, out: ql.Out[NDArray[np.float32]]) -> None:
    received.append(tag)
    out[:] = factor * values


@server.callback
def enqueue_syndromes(decoder: int, counter: int, mapping: int, bits: list[bool]) -> None:
    received.append((decoder, counter, mapping, bits))


@server.callback
def get_corrections(decoder: int, out: ql.Out[NDArray[np.bool_]], reset: bool) -> None:
    received.append((decoder, len(out), reset))
    out[1] = True


@server.callback
def reset_decoder(decoder: int) -> None:
    received.append(decoder)


@pytest.mark.parametrize("slot_size", [0, 256], ids=["bare", "padded to the slot"])
def test_the_dispatcher_answers_byte_for_byte(slot_size):
    received.clear()
    with dispatcher_of(server) as ring:
        for request, response in FRAMES:
            ring.send(request.ljust(slot_size, b"\0"))
            assert ring.receive(10) == response
    assert received == [(True, -2, 7, 1.5), 258, (0, 5, 0, [1, 0, 1, 1, 0, 0, 0, 0, 0, 1]), (0, 3, True), 0]


def test_padding_is_ignored_and_the_timestamp_is_echoed():
    request, response = FRAMES[1]
    stamp = bytes.fromhex("f401000001000000")
    with dispatcher_of(server) as ring:
        ring.send(request[:16] + stamp + request[24:25] + b"\xff\xff\xff" + request[28:])
        assert ring.receive(10) == response[:16] + stamp + response[24:]
    assert received[-1] == (True, -2, 7, 1.5)


def test_a_kernel_asks_byte_for_byte():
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

    caller = Caller(ask)
    for request, response in FRAMES:
        sent = caller.next_frame()
        assert (sent[:16], sent[24:]) == (request[:16], request[24:])  # the timestamp is opaque
        caller.host.send(response)
    columns = caller.finish().columns()[::2]
    assert columns == [
        struct.pack("<q", 42),
        struct.pack("<d", 0.25),
        struct.pack("<3d", 3, -6, 1.5),
        b"\0\1\0",
    ]


@pytest.mark.parametrize(
    ("name", "expected"), [("", 0x811C9DC5), ("foobar", 0xBF9CF968), ("rpc_increment", 0x191B6322)]
)
def test_function_ids_are_fnv_1a(name, expected):
    assert function_id(name) == expected
