"""Servers and callers on either kind of RoCE, against peers that are not qpulink's."""

import contextlib
import socket
import struct
from concurrent.futures import ThreadPoolExecutor

import pytest
from scapy.contrib.roce import BTH
from scapy.layers.inet import IP, UDP
from verbs.foreign import ADD_THEM, INCREMENT, RECORD, SLOT_SIZE, SLOTS, Peer, request, response
from verbs.guest import ADDRESSES, PATIENCE, at_the_end_for, settings

import qpulink as ql

pytestmark = pytest.mark.parametrize("link", ADDRESSES)


@pytest.fixture
def adder(cpu):
    @cpu.callback
    def addThem(a: ql.i32, b: ql.i32) -> ql.i32:
        return a + b

    return cpu


def exchanges(count):
    """Requests, and the replies that they must get."""
    yield request(INCREMENT, 7, bytes(range(8))), response(7, bytes(range(1, 9)))
    yield request(0xBAD, 7, b""), response(7, b"", status=-1)
    for n in range(count - 2):
        yield request(ADD_THEM, n, struct.pack("<ii", 19, n)), response(n, struct.pack("<i", 19 + n))


def test_a_cpu_roce_caller_is_answered(link, adder):
    with at_the_end_for(link) as host:
        server = ql.serve(adder, link=link, address=(host, 0))
    with server, contextlib.closing(Peer()) as caller:
        with socket.create_connection(server.address, PATIENCE) as rendezvous:
            rendezvous.sendall(caller.record)
            caller.connect(rendezvous.recv(RECORD.size))
        calls = list(exchanges(12 * SLOTS))
        for start in range(0, len(calls), SLOTS):  # a full ring at a time
            for slot, (asked, _) in enumerate(calls[start : start + SLOTS]):
                caller.write(slot, asked.ljust(SLOT_SIZE, b"\0"))
            for _, answer in calls[start : start + SLOTS]:
                assert caller.receive() == (None, answer)


def test_a_sensor_bridge_is_answered(link, adder):
    """The kernel chooses its own QP numbers, so scapy plays the FPGA, whose number is 2."""
    host, fpga = (ADDRESSES["verbs"], ADDRESSES["roce"]) if link == "verbs" else ("127.0.0.1", "127.0.0.2")
    with at_the_end_for(link):
        server = ql.serve(adder, link=link, address=(host, 0), sensor_bridge=fpga, frame_size=64)
    with server, at_the_end_for("roce"), socket.socket(type=socket.SOCK_DGRAM) as udp:
        udp.setsockopt(socket.IPPROTO_IP, 10, 2)  # never fragment, so that the IP identification is 0
        udp.settimeout(PATIENCE)
        udp.bind((fpga, 4791))
        qp, rkey, buffer = (int(line.split()[-1], 0) for line in server.banner.splitlines()[1:])
        headers = IP(src=fpga, dst=host, id=0, flags="DF") / UDP(sport=4791, dport=4791)
        for psn, (asked, answer) in enumerate(exchanges(70)):
            slot = psn % 64
            write = struct.pack(">QIII", buffer + slot * SLOT_SIZE, rkey, len(asked), psn << 12 | slot)
            packet = headers / BTH(opcode=0x2B, dqpn=qp, psn=psn) / (write + asked)
            udp.sendto(bytes(packet)[28:], (host, 4791))  # less the IP and UDP headers
            reply = BTH(udp.recv(4096))
            assert (reply.opcode, reply.dqpn, reply.psn) == (0x24, 2, psn)
            assert bytes(reply.payload) == answer.ljust(64, b"\0")


def test_a_cpu_roce_service_is_called(link):
    def serve(listener, calls):
        slots = []
        with contextlib.closing(Peer()) as service:
            with listener.accept()[0] as rendezvous:
                service.connect(rendezvous.recv(RECORD.size))
                rendezvous.sendall(service.record)
            for _ in range(calls):
                slot, frame = service.receive()
                magic, function, size, number, timestamp, a, b = struct.unpack_from("<IIIIQii", frame)
                assert (magic, function, size) == (0x43555152, ADD_THEM, 8)
                service.send(response(number, struct.pack("<i", a + b), 0, timestamp).ljust(SLOT_SIZE, b"\0"))
                slots.append(slot)
        return slots

    with socket.create_server((ADDRESSES["verbs"], 0)) as listener, ThreadPoolExecutor() as pool:
        listener.settimeout(PATIENCE)
        slots = pool.submit(serve, listener, 50)
        remote = ql.RemoteDevice(link=settings(link), address=listener.getsockname())

        @remote.callback
        def addThem(a: ql.i32, b: ql.i32) -> ql.i32: ...

        with at_the_end_for(link), contextlib.closing(remote):
            assert [addThem(19, n) for n in range(50)] == list(range(19, 69))
        assert slots.result() == [n % SLOTS for n in range(50)]
