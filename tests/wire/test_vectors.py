"""The payloads here came out of NVIDIA's compiler. Each is checked from both ends of a real ring."""

import struct

import pytest
from peers import Caller, dispatcher_of
from wire.vectors import FRAMES, asking_all, offer_all

import qpulink as ql
from qpulink.wire.signature import function_id

server = ql.CPU()
received = offer_all(server)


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
    caller = Caller(asking_all(server))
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
