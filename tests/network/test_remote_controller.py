"""`qpulink controller` on loopback, and its clients."""

import contextlib
import os
import re
import socket
import struct
import subprocess
import sys
import threading

import numpy as np
import pytest
from network.workloads import copy_both_ways, numbered_calls
from support import eventually, holdings, listening, run_python

import qpulink as ql
from qpulink.link import handshake, stream
from qpulink.link.control import Packet, serialize_packet
from qpulink.wire import messages

TOKEN = "correct horse battery staple"


@pytest.fixture(scope="module")
def controller():
    with listening(
        "controller", "--address", "127.0.0.1:0", env=os.environ | {"QPULINK_TOKEN": TOKEN}
    ) as started:
        yield started


@ql.kernel
def forever():
    while True:
        pass


@ql.kernel
def backwards(values: list[int]) -> list[int]:
    return values[::-1]


def connect(controller, **options):
    return ql.Runtime(ql.PPU.connect(controller.address, **{"token": TOKEN} | options), ql.CPU())


def assert_serves(controller):
    with connect(controller) as runtime:
        numbered_calls(runtime, 100)


@pytest.mark.parametrize("link", ["roce", "udp"])
def test_calls_copies_and_large_arguments(controller, link):
    before = holdings()
    with connect(controller, link=link) as runtime:
        numbered_calls(runtime, 5000)
        copy_both_ways(runtime, 9 << 20)
        values = np.arange(500_000)
        assert np.array_equal(runtime.run(backwards, values).values[0], values[::-1])
        with pytest.raises(ql.Timeout):
            runtime.run(forever, timeout=0.05)
        numbered_calls(runtime, 10)
    del runtime
    assert holdings() == before


def test_a_ppu_connects_again_for_its_next_runtime(controller):
    ppu, cpu = ql.PPU.connect(controller.address, token=TOKEN), ql.CPU()
    for _ in range(3):
        with ql.Runtime(ppu, cpu) as runtime:
            numbered_calls(runtime, 10)


def test_a_notebook_cell_can_be_run_again(controller):
    for _ in range(3):
        numbered_calls(ql.initialize(ql.PPU.connect(controller.address, token=TOKEN), ql.CPU()), 10)
    ql.shutdown()


def test_a_controller_and_a_server_are_told_apart(controller):
    for link in ("roce", "udp"):
        with pytest.raises(ql.LinkError, match="that is `qpulink controller`"):
            ql.Runtime(ql.PPU(), ql.RemoteDevice(link=link, address=controller.address))
    with (
        ql.serve(link="udp", address="127.0.0.1:0") as server,
        pytest.raises(ql.LinkError, match="RemoteDevice"),
    ):
        ql.PPU.connect(server.address)


def test_a_second_client_is_told_that_it_is_busy(controller):
    with connect(controller) as runtime:
        with pytest.raises(ql.DeviceUnavailable, match=r"busy with a client at 127\.0\.0\.1"):
            connect(controller)
        numbered_calls(runtime, 10)


def test_a_client_that_dies_in_a_launch_leaves_nothing(controller, tmp_path):
    script = tmp_path / "client.py"
    script.write_text(
        f"import qpulink as ql\nql.initialize(ql.PPU.connect({controller.address!r}, token={TOKEN!r}))\n"
        "ql.malloc(64 << 20)\n@ql.kernel\ndef spin():\n    while True: pass\n"
        "import os\nif os.fork() == 0: os._exit(len(os.read(0, 1)))  # a child that outlives it\n"
        "handle = ql.load_kernel(spin)\nprint(flush=True)\nql.run(handle, timeout=60)"
    )
    with subprocess.Popen([sys.executable, script], stdin=subprocess.PIPE, stdout=subprocess.PIPE) as client:
        client.stdout.readline()
        assert holdings(controller.pid)["children"] == 1
        client.kill()
        eventually(lambda: holdings(controller.pid)["children"] == 0)  # the process that held its memory
        assert_serves(controller)


def test_a_controller_that_is_killed_is_lost():
    with (
        listening("controller", "--address", "127.0.0.1:0") as doomed,
        connect(doomed, token=None) as runtime,
    ):
        handle = runtime.load_kernel(forever)
        threading.Timer(0.2, doomed.kill).start()
        with pytest.raises(ql.PeerLost, match=re.escape(doomed.address)):
            runtime.run(handle, timeout=30)
    with pytest.raises(ql.DeviceUnavailable, match="is `qpulink controller` running"):
        connect(doomed)


@pytest.mark.parametrize(
    ("options", "complaint"),
    [
        ({"token": "wrong"}, "the token is wrong"),
        ({"token": None}, "needs a token"),
        ({"link": "shm"}, "cannot cross a network"),
    ],
)
def test_a_client_that_is_turned_away_learns_why(controller, options, complaint):
    with pytest.raises(ql.LinkError, match=complaint):
        connect(controller, **options)
    assert_serves(controller)


def test_a_version_mismatch_names_both(controller, monkeypatch):
    monkeypatch.setattr(handshake, "PROTOCOL", 99)
    with pytest.raises(ql.LinkError, match=r"version mismatch.*\(protocol 1\).*\(protocol 99\)"):
        connect(controller)


def test_the_token_is_never_sent_and_a_recording_proves_nothing(controller, monkeypatch):
    recorded, send = [], stream.StreamControl.send_bytes
    monkeypatch.setattr(stream.StreamControl, "send_bytes", lambda *a: recorded.append(a[1]) or send(*a))
    assert_serves(controller)
    assert not any(form in b"".join(recorded) for form in (TOKEN.encode(), TOKEN.encode().hex().encode()))
    with socket.create_connection(stream.parse_address(controller.address), 10) as replay:
        replay.sendall(b"".join(recorded[:2]))
        assert b"the token is wrong" in replay.makefile("rb").read()


def test_an_impostor_without_the_token_is_not_trusted():
    def pretend(server):
        with contextlib.closing(stream.StreamControl(server.accept()[0])) as control:
            handshake.compare_versions(control)
            handshake.tell(control, messages.Challenge("00"))
            handshake.tell(control, handshake.expect(control, messages.Proof))

    with socket.create_server(("127.0.0.1", 0)) as server:
        threading.Thread(target=pretend, args=[server]).start()
        with pytest.raises(ql.LinkError, match="could not prove"):
            ql.PPU.connect(server.getsockname(), token=TOKEN)


def framed(message):
    body = b"".join(serialize_packet(Packet(0, message)))
    return struct.pack("<Q", len(body)) + body


@pytest.mark.parametrize(
    ("data", "complaint"),
    [
        (struct.pack("<Q", 1 << 40), "the limit is 1048576"),
        (struct.pack("<Q", 3) + b"abc", "cut short"),
        (framed(messages.Proof(1, 2)), "valid string"),
        (framed(messages.Proof("a" * 1000, "")), "at most 256"),
        (framed(messages.Allocate(8)), "Allocate where Proof was due"),
    ],
    ids=["huge", "short", "mistyped", "too long", "out of turn"],
)
def test_bad_control_messages_are_refused(controller, data, complaint):
    with contextlib.closing(stream.connect(stream.parse_address(controller.address), 10)) as control:
        handshake.compare_versions(control)
        handshake.expect(control, messages.Challenge)
        control.send_bytes(data)
        with pytest.raises(ql.LinkError, match=complaint):
            handshake.expect(control, messages.Proof)


def test_a_silent_connection_does_not_keep_others_out(controller):
    with socket.create_connection(stream.parse_address(controller.address)):
        assert_serves(controller)


def test_beyond_loopback_it_will_not_listen_without_a_token():
    environment = {name: value for name, value in os.environ.items() if name != "QPULINK_TOKEN"}
    finished = run_python("-m", "qpulink", "controller", "--address", "0.0.0.0:0", env=environment)
    assert (finished.returncode, finished.stdout) == (1, "")
    assert "needs a token" in finished.stderr


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_token_file_as_editors_save_it(tmp_path, encoding):
    (path := tmp_path / "token").write_bytes(f"{TOKEN}\r\n".encode(encoding))
    with listening("controller", "--address", "127.0.0.1:0", "--token-file", path) as started:
        assert_serves(started)


@pytest.mark.parametrize("address", ["localhost", "localhost:http", ("localhost", 0), "[::1]:7470", 7470])
def test_a_bad_address_is_named(address):
    with pytest.raises(ql.Error, match=re.escape(repr(address))):
        ql.PPU.connect(address)
