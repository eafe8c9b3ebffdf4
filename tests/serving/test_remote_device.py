"""Kernels that call a server: ours, or one written here from CUDA-Q Realtime's published format."""

import contextlib
import signal
import socket
import struct
import threading
import time

import pytest
from peers import HEADER, RESPONSE, frame
from serving.foreign import RocePeer
from support import holdings, listening, run_python, write_script
from wire.vectors import FRAMES, PACKED_MIXED, asking_all, offer_all

import qpulink as ql

ANY_PORT = ("127.0.0.1", 0)
LINKS = pytest.mark.parametrize("name", ["roce", "udp"])
ANSWERS = (42, 0.25, (3, -6, 1.5), (False, True, False))


def increment() -> int: ...


def note() -> None: ...


@ql.kernel
def count_to(n: int) -> list[int]:
    return [ql.device_call("increment") for _ in range(n)]


@contextlib.contextmanager
def calling(address, link="udp", **options):
    remote = ql.RemoteDevice(link=link, address=address, **options)
    with ql.initialize(ql.PPU(), remote):
        yield remote


@LINKS
def test_every_vector_through_our_own_server(cpu, name):
    before, received = holdings(), offer_all(cpu)
    with ql.serve(cpu, link=name, address=ANY_PORT) as server, calling(server.address, name) as remote:
        offer_all(remote)
        assert ql.run(asking_all(remote), shots=3).counts() == {ANSWERS: 3}
        assert remote.launch_callback("addThem", 1, 2) == remote.callbacks["addThem"](1, 2) == 3
    assert len(received) == 15
    assert holdings() == before


@LINKS
def test_between_our_own_ends_lost_replies_run_nothing_twice_and_long_calls_work(cpu, name):
    runs = []
    link = ql.LinkSettings(name, faults=ql.Faults(loss=0.3, duplication=0.1, reordering=0.1))
    with ql.serve(cpu, link=name, address=ANY_PORT) as server, calling(server.address, link) as remote:

        @cpu.callback(name="increment")
        def run_once() -> int:
            runs.append(1)
            return len(runs)

        @remote.callback
        def rpc_increment(data: bytes) -> bytes: ...

        remote.callback(increment)
        assert ql.run(count_to, 300).values.tolist() == [list(range(1, 301))]
        assert rpc_increment(bytes(500_000)) == b"\1" * 500_000
        assert (
            min(server.link_counters().retransmitted, remote._runtime.devices[0].link_counters().injected)
            > 50
        )
    assert len(runs) == 300


def test_our_server_is_checked_at_load_and_its_errors_come_back_in_words(cpu):
    with ql.serve(cpu, link="roce", address=ANY_PORT) as server, calling(server.address, "roce") as remote:
        remote.callback(increment)
        with pytest.raises(ql.CompileError, match="no callback named 'increment'; it has: rpc_increment"):
            ql.load_kernel(count_to)

        @cpu.callback(name="increment")
        def fail() -> int:
            raise KeyError("syndrome")

        handle = ql.load_kernel(count_to)
        with pytest.raises(ql.CallbackError, match=r"'increment' failed with KeyError\('syndrome'\)"):
            ql.run(handle, 1)

        @cpu.callback(name="increment")
        def same_size() -> float: ...

        with pytest.raises(ql.CompileError, match=r"declared as \(\) -> i64, but on the server .* -> f64"):
            ql.run(handle, 1)


@LINKS
def test_a_server_that_is_killed_is_lost_and_its_successor_is_found(tmp_path, name):
    path = write_script(tmp_path, "def increment() -> int:\n    return 7")
    with listening("serve", path, "--link", name) as first, calling(first.address, name) as remote:
        remote.callback(increment)
        handle = ql.load_kernel(count_to)
        threading.Timer(0.2, first.kill).start()
        with pytest.raises(ql.PeerLost, match=f"the server at {first.address} is lost: it closed"):
            ql.run(handle, 10**8)
        first.wait()
        with listening("serve", path, "--link", name, "--address", first.address):
            assert ql.run(handle, 2).counts() == {(7, 7): 1}


@pytest.mark.parametrize(("blow", "patience"), [(signal.SIGKILL, 600), (signal.SIGSTOP, 0.3)])
@pytest.mark.parametrize("caller", ["kernel", "host"])
def test_a_server_that_goes_in_the_middle_of_a_callback_is_lost(tmp_path, caller, blow, patience):
    path = write_script(tmp_path, "import time\ndef increment() -> int:\n    time.sleep(60)")
    link = ql.LinkSettings("udp", peer_timeout=patience)
    with listening("serve", path) as server, calling(server.address, link) as remote:
        directly, handle = remote.callback(increment), ql.load_kernel(count_to)
        threading.Timer(0.3, server.send_signal, [blow]).start()
        with pytest.raises(ql.PeerLost):
            directly() if caller == "host" else ql.run(handle, 1, timeout=30)
        server.kill()


def test_our_udp_server_is_recognised_even_if_it_starts_late(cpu):
    with ql.serve(link="udp", address=ANY_PORT) as server:
        address = server.address

    @cpu.callback(name="increment")
    def same_size() -> float: ...

    with calling(address, ql.LinkSettings("udp", peer_timeout=0.2)) as remote:
        remote.callback(increment)
        with pytest.raises(ql.PeerLost, match="is the server running"):
            ql.run(count_to, 1)
        handle = ql.load_kernel(count_to)
        with ql.serve(cpu, link="udp", address=address), pytest.raises(ql.CompileError, match="f64"):
            ql.run(handle, 1)
        with pytest.raises(ql.PeerLost, match="cannot reach"):
            ql.run(handle, 1)


def test_a_cancelled_launchs_queued_calls_are_skipped(cpu):
    entered = []

    @cpu.callback
    def dawdle() -> None:
        entered.append(1)
        time.sleep(0.1)

    @ql.kernel
    def queue(count: int):
        for _ in range(count):
            ql.device_call("dawdle")

    with ql.serve(cpu, link="roce", address=ANY_PORT) as server, calling(server.address, "roce") as remote:
        remote.callback(dawdle)
        with pytest.raises(ql.Timeout):
            ql.run(ql.load_kernel(queue), 60, timeout=0.15)
        ql.run(queue, 1)
    assert len(entered) < 30


def test_forked_children_call_on_lines_of_their_own_and_keep_no_port(tmp_path):
    script = """
        import multiprocessing, sys
        import qpulink as ql

        remote = ql.RemoteDevice(link="udp", address=sys.argv[1])

        @remote.callback
        def rpc_increment(data: bytes) -> bytes: ...

        def successor(n):
            return rpc_increment(bytes([n]))[0]

        server = ql.serve(link="udp", address="127.0.0.1:0")
        assert successor(0) == 1
        with multiprocessing.get_context("fork").Pool(1) as pool:
            assert pool.map(successor, range(20)) == list(range(1, 21))
            server.close()
            ql.serve(link="udp", address=server.address)
        assert successor(1) == 2
    """
    with listening("serve") as server:
        finished = run_python(write_script(tmp_path, script), server.address)
    assert finished.returncode == 0, finished.stderr


def test_a_callback_that_closes_its_server_is_told_what_to_do(cpu):
    with ql.serve(cpu, link="udp", address=ANY_PORT) as server, calling(server.address) as remote:
        cpu.callback(lambda: server.close(), name="note")
        with pytest.raises(ql.CallbackError, match="set an event"):
            remote.callback(note)()


def test_a_server_that_is_not_there_is_named():
    with socket.socket() as unused:
        unused.bind(ANY_PORT)
        with pytest.raises(ql.PeerLost, match=r"cannot reach the server at 127\.0\.0\.1"):
            ql.initialize(ql.PPU(), ql.RemoteDevice(link="roce", address=unused.getsockname()))


@contextlib.contextmanager
def foreign_server(answer):
    """`answer` gives the payloads or statuses for the nth request. Yields the address and the requests."""
    requests = []

    def serve():
        while (datagram := udp.recvfrom(65536))[0]:
            requests.append(datagram[0])
            *_, request_id, timestamp = HEADER.unpack_from(datagram[0])
            for reply in answer(len(requests) - 1):
                status, payload = (reply, b"") if isinstance(reply, int) else (0, reply)
                udp.sendto(
                    frame(RESPONSE, status, payload, request_id, timestamp).ljust(256, b"\0"), datagram[1]
                )

    with socket.socket(type=socket.SOCK_DGRAM) as udp:
        udp.bind(ANY_PORT)
        (thread := threading.Thread(target=serve)).start()
        try:
            yield udp.getsockname(), requests
        finally:
            udp.sendto(b"", udp.getsockname())
            thread.join()


def without_timestamps(frames):
    return [each[:16] + each[24:] for each in frames]


def test_a_foreign_udp_server_gets_the_vectors_and_nothing_else():
    with foreign_server(lambda n: [FRAMES[n][1][24:]] * 2) as (address, requests), calling(address) as remote:
        offer_all(remote)
        assert ql.run(asking_all(remote)).counts() == {ANSWERS: 1}
    assert without_timestamps(requests) == without_timestamps(request for request, _ in FRAMES)


def test_a_foreign_cpu_roce_service_gets_writes_to_its_slots_in_order():
    writes = []

    def serve():
        with listener.accept()[0] as meeting:
            qp, _, *address = struct.unpack(">II4B", meeting.recv(1024))
            meeting.sendall(struct.pack(">II4B", 0x123, 0xABCD, 127, 0, 0, 2))
        for _, response in FRAMES:
            opcode, psn, rest = peer.receive()
            writes.append((opcode, psn, *struct.unpack_from(">QIII", rest), *without_timestamps([rest[20:]])))
            peer.send(".".join(map(str, address)), qp, response[:16] + rest[36:44] + response[24:])

    with socket.create_server(ANY_PORT) as listener, RocePeer("127.0.0.2", qp=0x123) as peer:
        threading.Thread(target=serve, daemon=True).start()
        with calling(listener.getsockname(), "roce", slots=4, slot_size=128) as remote:
            offer_all(remote)
            assert ql.run(asking_all(remote)).counts() == {ANSWERS: 1}
    assert writes == [
        (0x2B, n, 128 * (n % 4), 0xABCD, len(request), n % 4, *without_timestamps([request]))
        for n, (request, _) in enumerate(FRAMES)
    ]


def test_packed_and_raw_requests_to_a_foreign_server():
    replies = [struct.pack("<f", 0.25), struct.pack("<3f", 3, -6, 1.5), b"\1\2"]
    with (
        foreign_server(lambda n: [replies[n]]) as (address, requests),
        calling(address, layout="packed") as remote,
    ):
        offer_all(remote)

        @remote.callback
        def rpc_increment(data: bytes) -> bytes: ...

        @ql.kernel
        def ask() -> tuple[float, list[float], list[int]]:
            quarter, out = ql.device_call("mixed", True, -2, 7, 1.5), [0.0] * 3
            ql.device_call("scale", 3, [1.0, -2.0, 0.5], 258, out)
            return quarter, out, rpc_increment([0, 1])

        assert ql.run(ask).counts() == {(0.25, (3, -6, 1.5), (1, 2)): 1}
    scale = struct.pack("<b3fhQ", 3, 1, -2, 0.5, 258, 3)
    assert [request[24:] for request in requests] == [PACKED_MIXED, scale, b"\0\1"]


def test_toward_a_foreign_server_a_loss_is_an_error_and_never_a_retry():
    link = ql.LinkSettings("udp", peer_timeout=0.3)
    replies = [[bytes(8)], [], [b""], [], [b""], [bytes(8)]]
    with foreign_server(replies.__getitem__) as (address, requests), calling(address, link) as remote:
        remote.callback(increment)
        tell = remote.callback(note)

        @ql.kernel
        def tell_thrice():
            for _ in range(3):
                tell()

        with pytest.raises(ql.PeerLost, match="never sent again"):
            ql.run(count_to, 3)
        with pytest.raises(ql.LinkError, match="a call or its reply was lost"):
            ql.run(tell_thrice)
        time.sleep(0.4)  # the lost call must not count as silence
        assert ql.run(count_to, 1).counts() == {(0,): 1}
    assert len(requests) == len(replies)


def test_a_foreign_server_never_has_more_requests_than_slots():
    link = ql.LinkSettings("udp", peer_timeout=0.3)
    with foreign_server(lambda _: []) as (address, requests), calling(address, link, slots=5) as remote:
        tell = remote.callback(note)

        @ql.kernel
        def flood():
            for _ in range(100):
                tell()

        with pytest.raises(ql.PeerLost):
            ql.run(flood)
    assert len(requests) == 5


def test_a_foreign_servers_statuses_and_slot_size():
    with (
        foreign_server([[4], [-1], [b"\1"], [b""]].__getitem__) as (address, requests),
        calling(address) as remote,
    ):
        remote.callback(increment)

        @remote.callback
        def raw(data: bytes) -> None: ...

        with pytest.raises(ql.CallbackError, match="failed with status 4"):
            ql.run(count_to, 1)
        with pytest.raises(ql.LinkError, match="no such function"):
            ql.run(count_to, 1)
        with pytest.raises(ql.LinkError, match="too short"):
            ql.run(count_to, 1)
        with pytest.raises(ql.MarshalError, match="has 233 bytes, and this server's slot_size leaves 232"):
            raw(bytes(233))
        raw(bytes(232))
    assert len(requests) == 4
