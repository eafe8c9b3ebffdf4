"""`serve` answers callers that know only CUDA-Q Realtime's published format, on plain sockets."""

import contextlib
import logging
import re
import socket
import struct
import threading
import time

import numpy as np
import pytest
from numpy.typing import NDArray
from peers import BEGIN, CONTINUATION, REQUEST, RESPONSE, frame, status_of
from serving.foreign import RocePeer
from support import holdings, listening, write_script
from wire.vectors import FRAMES, INCREMENT, PACKED_MIXED, offer_all

import qpulink as ql
from qpulink.wire.signature import function_id

ANY_PORT = ("127.0.0.1", 0)


@contextlib.contextmanager
def udp_client(address):
    """Connected, so it hears only replies that come from the address that it sent to."""
    with socket.socket(type=socket.SOCK_DGRAM) as udp:
        udp.settimeout(10)
        udp.connect(address)

        def exchange(*requests):
            for request in requests:
                udp.send(request)
            return udp.recv(65536)

        yield exchange


@contextlib.contextmanager
def serving_udp(*devices, **options):
    with (
        ql.serve(*devices, link="udp", address=ANY_PORT, **options) as server,
        udp_client(server.address) as client,
    ):
        yield client


def call(exchange, name, payload=b""):
    reply = exchange(frame(REQUEST, function_id(name), payload))
    return status_of(reply), reply[24:]


@pytest.mark.parametrize("padding", [0, 256])
def test_the_vectors_over_udp(cpu, padding):
    before, received = holdings(), offer_all(cpu)
    with serving_udp(cpu) as exchange:
        for request, response in [*FRAMES, INCREMENT]:
            assert exchange(request.ljust(padding, b"\0")) == response
    assert len(received) == 5
    assert holdings() == before


def test_the_vectors_over_cpu_roce(cpu):
    offer_all(cpu)
    with ql.serve(cpu, link="roce", address=ANY_PORT) as server, RocePeer("127.0.0.2", qp=0x123) as peer:
        with socket.create_connection(server.address, 10) as meeting:
            meeting.sendall(struct.pack(">II4B", 0x123, 0xABCD, 127, 0, 0, 2))
            qp, rkey, *address = struct.unpack(">II4B", meeting.makefile("rb").read())
        assert address == [127, 0, 0, 1]
        for number, (request, response) in enumerate([*FRAMES, INCREMENT] * 3):
            slot = number % 8
            peer.write("127.0.0.1", qp, 256 * slot, rkey, slot, request.ljust(256, b"\0"))
            assert peer.receive() == (0x24, number, response)


def test_a_sensor_bridge_is_programmed_from_the_banner(tmp_path):
    options = ["--link", "roce", "--sensor-bridge", "127.0.0.3", "--slot-size", "384", "--frame-size", "40"]
    with listening("serve", *options) as server, RocePeer("127.0.0.3", qp=2) as fpga:
        banner = "".join([f"{server.address}\n", *(server.stdout.readline() for _ in range(3))])
        form = r"=== Bridge Ready ===\n  QP Number: (0x\w+)\n  RKey: (\d+)\n  Buffer Addr: (0x\w+)\n"
        qp, rkey, base = (int(text, 0) for text in re.fullmatch(form, banner).groups())
        request, response = INCREMENT
        for psn in range(70):
            fpga.write("127.0.0.1", qp, base + 384 * (psn % 64), rkey, psn << 12 | psn % 64, request)
            assert fpga.receive() == (0x24, psn, response.ljust(40, b"\0"))


def test_the_packed_layout(cpu):
    @cpu.callback
    def spread(tag: ql.i8, values: NDArray[np.float32], last: ql.i16) -> tuple[bool, list[ql.i32], float]:
        return True, [tag, *values.astype(int), last], 0.5

    @cpu.callback
    def flips(bits: list[bool], out: ql.Out[NDArray[np.int16]]) -> ql.i8:
        out[:] = np.flatnonzero(bits)
        return len(bits)

    @cpu.callback
    def mixed(a: bool, b: ql.i32, c: ql.i8, d: float) -> ql.f32:
        return 0.25 if (a, b, c, d) == (True, -2, 7, 1.5) else 0

    with serving_udp(cpu, layout="packed") as exchange:
        assert call(exchange, "mixed", PACKED_MIXED) == (0, struct.pack("<f", 0.25))
        assert call(exchange, "spread", struct.pack("<b2fh", 1, 2, 3, 4)) == (
            0,
            struct.pack("<?4id", 1, 1, 2, 3, 4, 0.5),
        )
        assert call(exchange, "flips", b"\x05\x80" + struct.pack("<Q", 3)) == (
            0,
            struct.pack("<b3h", 16, 0, 2, 15),
        )
        for name, size in [("mixed", 13), ("mixed", 15), ("spread", 2), ("spread", 5)]:
            assert call(exchange, name, bytes(size)) == (-2, b"")
        with pytest.raises(ql.MarshalError, match="one vector each way"):

            @cpu.callback
            def two(a: list[int], b: list[int]) -> None: ...


def test_a_raw_handler_takes_and_returns_bytes(cpu):
    @cpu.callback
    def backwards(data: bytes) -> bytes:
        assert type(data) is bytes
        return data[::-1]

    assert cpu.launch_callback("backwards", b"ab\xff") == b"\xffba"
    with serving_udp(cpu) as exchange:
        for data in (b"", b"abc", bytes(range(256)) * 200):
            assert call(exchange, "backwards", data) == (0, data[::-1])
        assert call(exchange, "rpc_increment", b"\xff\x7f") == (0, b"\x00\x80")


def test_a_bad_request_gets_a_bare_status_and_later_calls_are_answered(cpu, caplog):
    @cpu.callback
    def divide(a: ql.i32) -> list[ql.i8]:
        return [1] * (100 // a)

    with serving_udp(cpu, slot_size=64) as exchange, caplog.at_level(logging.ERROR, "qpulink.serve"):
        assert call(exchange, "absent") == (-1, b"")
        assert call(exchange, "divide", b"\1") == (-2, b"")
        assert call(exchange, "divide", struct.pack("<i", 0)) == (1, b"")
        assert call(exchange, "divide", struct.pack("<i", 1)) == (-3, b"")
        assert status_of(exchange(frame(REQUEST, function_id("divide"), b"\1", length=4))) == -2
        unanswered = [b"", b"noise", frame(RESPONSE), frame(BEGIN, timestamp=1), frame(CONTINUATION)]
        assert exchange(*unanswered, INCREMENT[0]) == INCREMENT[1]
    assert [record.exc_info[0] for record in caplog.records if record.exc_info] == [ZeroDivisionError]
    assert "exceed slot_size" in caplog.text


def test_a_foreign_callers_duplicates_are_all_run_and_answered(cpu):
    notes = []

    @cpu.callback
    def note() -> None:
        notes.append(1)

    with serving_udp(cpu) as exchange:
        replies = [exchange(*[frame(REQUEST, function_id("note"), request_id=5)] * 50)]
        replies += [exchange() for _ in range(49)]
    assert (replies, len(notes)) == ([frame(RESPONSE, request_id=5)] * 50, 50)


def test_a_callback_can_be_added_and_replaced_while_serving(cpu):
    with serving_udp(cpu) as exchange:
        for value in (b"a", b"b"):

            @cpu.callback
            def give(_: bytes) -> bytes:
                return value  # noqa: B023

            assert call(exchange, "give") == (0, value)


def test_a_devices_callbacks_run_one_at_a_time_whoever_calls(cpu):
    inside, most = [], []

    @cpu.callback
    def linger(_: bytes) -> None:
        inside.append(1)
        time.sleep(0.002)
        most.append(len(inside))
        inside.pop()

    with ql.serve(cpu, link="udp", address=ANY_PORT) as server, udp_client(server.address) as exchange:
        remote = ql.RemoteDevice(link="udp", address=server.address)
        ways = [lambda: call(exchange, "linger"), lambda: cpu.launch_callback("linger", b"")]
        ways.append(lambda ours=remote.callback(linger): ours(b""))  # noqa: B008
        threads = [threading.Thread(target=lambda way=way: [way() for _ in range(50)]) for way in ways]
        for action in (threading.Thread.start, threading.Thread.join):
            list(map(action, threads))
        remote.close()
    assert most == [1] * 150


def test_the_command_serves_a_file_and_stops_cleanly(tmp_path):
    path = write_script(
        tmp_path, "import qpulink as ql\ndef addThem(a: ql.i32, b: ql.i32) -> ql.i32:\n    return a + b"
    )
    with listening("serve", path) as server:
        host, port = server.address.split(":")
        with udp_client((host, int(port))) as exchange:
            assert exchange(FRAMES[0][0]) == FRAMES[0][1]
    assert (host, server.returncode) == ("127.0.0.1", 0)


@pytest.mark.parametrize(
    ("options", "complaint"),
    [
        ({"link": "shm"}, "needs a network link"),
        ({"layout": "dense"}, "'aligned' or 'packed'"),
        ({"slots": 8}, "for the RoCE links"),
        ({"frame_size": 32}, "for a sensor_bridge"),
        ({"link": "roce", "sensor_bridge": "127.0.0.3", "slots": 65}, "at most 64 slots"),
        ({"link": "roce", "sensor_bridge": "127.0.0.3", "frame_size": 300}, "raise slot_size"),
        ({"address": "127.0.0.1"}, "host:port"),
    ],
)
def test_a_mistake_is_named_and_leaves_the_device_free(cpu, options, complaint):
    with pytest.raises(ql.Error, match=complaint):
        ql.serve(cpu, **{"link": "udp", "address": ANY_PORT} | options)
    with ql.serve(cpu, link="udp", address=ANY_PORT) as server:
        with pytest.raises(ql.LinkError, match="in use"):
            ql.serve(link="udp", address=server.address)
        with pytest.raises(ql.Error, match="already serves"):
            ql.Runtime(cpu)


def test_two_devices_cannot_offer_one_name(cpu):
    offer_all(cpu), offer_all(other := ql.CPU())
    with pytest.raises(ql.Error, match="could not tell them apart"):
        ql.serve(cpu, other, link="udp", address=ANY_PORT)
