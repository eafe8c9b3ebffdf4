"""Our RoCE packets against scapy's, against a capture of Linux's Soft-RoCE, and our CRC against zlib's."""

import contextlib
import random
import select
import struct
import zlib

import pytest
from native_programs import build_program, run_program
from scapy.contrib.roce import BTH
from scapy.layers.inet import IP, UDP
from scapy.utils import rdpcap
from support import ROOT

from qpulink import _native
from qpulink.link.sockets import bound_socket, host_and_port

SEND, WRITE = 0x20, 0x26
FIRST, MIDDLE, LAST, LAST_IMMEDIATE, ONLY, ONLY_IMMEDIATE = range(6)
QP, PEER_QP, RKEY, BASE = 0xABCDEF, 0x123456, 0xFEEDF00D, 0x7F12_3456_7000
MTU, SLOTS, SLOT_SIZE = 256, 3, 1024
FIRST_PSN = 2**24 - 3


def pattern(size):
    return bytes(i % 251 for i in range(size))


def reth(length, offset=0, rkey=RKEY):
    return struct.pack(">QII", (BASE + offset) % 2**64, rkey, length)


def build(source, destination, opcode, headers=b"", data=b"", identification=0, **fields):
    """A UDP payload, whose ICRC is scapy's."""
    padding = -len(data) % 4
    bth = BTH(**{"opcode": opcode, "padcount": padding, "dqpn": QP, **fields})
    ip = IP(src=source[0], dst=destination[0], id=identification, flags="DF")
    udp = UDP(sport=source[1], dport=destination[1])
    return bytes(ip / udp / bth / (headers + data + bytes(padding)))[28:]


def cut(message, is_write, slot, mtu=MTU):
    """The opcode, extra headers and data of each packet, by InfiniBand's rules."""
    pieces = [message[at : at + mtu] for at in range(0, len(message), mtu)] or [b""]
    parts = [ONLY] if len(pieces) == 1 else [FIRST, *[MIDDLE] * (len(pieces) - 2), LAST]
    headers = [b""] * len(pieces)
    if is_write:
        parts[-1] += 1
        headers[0] += reth(len(message), slot * SLOT_SIZE)
        headers[-1] += slot.to_bytes(4)
    opcodes = [(WRITE if is_write else SEND) + part for part in parts]
    return list(zip(opcodes, headers, pieces, strict=True))


class Bench:
    """A RoCE port, and the plain socket that it takes for its peer."""

    def __init__(self, closing, *, writes=True, peer_is_socket=True, is_bulk=False, mtu=MTU):
        self.closing = closing
        self.own, self.peer = self.socket("127.0.0.1"), self.socket("127.0.0.2")
        self.counters = _native.Counters()
        ring = _native.SlotRing(BASE, RKEY, SLOTS, SLOT_SIZE)
        self.port = _native.roce_port(
            socket=self.own.fileno(),
            qp=QP,
            ring=ring,
            peer=host_and_port(*self.peer.getsockname()),
            peer_qp=PEER_QP,
            peer_ring=ring if writes else None,
            peer_is_socket=peer_is_socket,
            mtu=mtu,
            first_psn=FIRST_PSN,
            is_bulk=is_bulk,
            counters=self.counters,
        )

    def socket(self, address):
        udp = self.closing.enter_context(bound_socket(address))
        udp.settimeout(10)
        return udp

    def packet(self, *parts, source=None, **fields):
        return build((source or self.peer).getsockname(), self.own.getsockname(), *parts, **fields)

    def deliver(self, packet, source=None):
        """The message that the packet completes, if any."""
        (source or self.peer).sendto(packet, self.own.getsockname())
        assert select.select([self.own], [], [], 10)[0]
        return self.port.receive()

    def offer(self, *parts, source=None, **fields):
        return self.deliver(self.packet(*parts, source=source, **fields), source)

    def counted(self):
        return {name: count for name, count in self.counters.read().items() if count}


@pytest.fixture
def closing():
    with contextlib.ExitStack() as stack:
        yield stack


@pytest.fixture
def bench(closing):
    return Bench(closing)


SIZES = [*range(9), *range(MTU - 3, MTU + 5), 2 * MTU, 2 * MTU + 1, 3 * MTU + 2, SLOT_SIZE]
both_operations = pytest.mark.parametrize("is_write", [False, True], ids=["send", "write"])
both_sockets = pytest.mark.parametrize("is_bulk", [False, True], ids=["single", "batched"])


@both_operations
@both_sockets
@pytest.mark.parametrize(("mtu", "sizes"), [(MTU, [*SIZES, 20 * MTU]), (4096, [4095, 4096, 4097])])
def test_scapy_builds_the_very_packets_that_we_send(closing, is_write, is_bulk, mtu, sizes):
    bench, psn = Bench(closing, writes=is_write, is_bulk=is_bulk, mtu=mtu), FIRST_PSN
    for number, size in enumerate(sizes):
        bench.port.send(pattern(size))
        for parts in cut(pattern(size), is_write, number % SLOTS, mtu):
            sent, source = bench.peer.recvfrom(8192)
            assert sent == build(source, bench.peer.getsockname(), *parts, dqpn=PEER_QP, psn=psn % 2**24)
            psn += 1
    assert psn > 2**24
    assert not select.select([bench.peer], [], [], 0)[0]


@both_operations
@both_sockets
def test_scapys_packets_are_joined(closing, is_write, is_bulk):
    bench = Bench(closing, is_bulk=is_bulk)
    for number, size in enumerate(SIZES):
        packets = cut(pattern(size), is_write, number % SLOTS)
        received = [bench.offer(*parts, psn=(i - 2) % 2**24) for i, parts in enumerate(packets)]
        assert received == [None] * (len(packets) - 1) + [pattern(size)]
    assert bench.counted() == {}


def test_fields_that_a_switch_or_a_bridge_sets_are_ignored(bench):
    packet = bytearray(bench.packet(SEND + ONLY, b"", b"marked", solicited=1, migreq=1, ackreq=1))
    packet[4] = 0xC0  # congestion marks, which the ICRC does not cover
    assert bench.deliver(packet) == b"marked"
    immediate = (0xABCDE << 12 | 2).to_bytes(4)
    assert bench.offer(WRITE + ONLY_IMMEDIATE, reth(4, 2 * SLOT_SIZE) + immediate, b"slot") == b"slot"


def write(length=8, offset=0, rkey=RKEY, slot=0, size=8):
    return WRITE + ONLY_IMMEDIATE, reth(length, offset, rkey) + slot.to_bytes(4), pattern(size)


REFUSED = {
    "rkey": write(rkey=RKEY ^ 1),
    "before the ring": write(offset=-SLOT_SIZE),
    "after the ring": write(offset=SLOTS * SLOT_SIZE, slot=SLOTS),
    "over the ring's end": (WRITE + ONLY, reth(8, SLOTS * SLOT_SIZE - 7), pattern(8)),
    "an end that wraps": (WRITE + ONLY, reth(8, -4), pattern(8)),
    "a length of 4 GiB": (WRITE + FIRST, reth(2**32 - 1), pattern(MTU)),
    "more data than its length": write(length=7),
    "less data than its length": write(length=9),
    "longer than a slot": write(length=SLOT_SIZE + 1, size=SLOT_SIZE + 1),
    "another slot than it names": write(slot=1),
    "inside a slot": write(offset=8),
    "a SEND longer than a slot": (SEND + ONLY, b"", pattern(SLOT_SIZE + 1)),
    "half a RETH": (WRITE + ONLY_IMMEDIATE, reth(0)[:8]),
    "no immediate": (SEND + ONLY_IMMEDIATE,),
}


def assert_dropped(bench, message, counter, count=1):
    assert message is None
    assert bench.offer(*write()) == pattern(8)
    assert bench.counted() == {counter: count}


@pytest.mark.parametrize("fault", REFUSED)
def test_a_bad_key_bound_or_length_is_refused(bench, fault):
    assert_dropped(bench, bench.offer(*REFUSED[fault]), "refused")


@pytest.mark.parametrize("fields", [{"version": 1}, {"padcount": 3}], ids=str)
def test_a_bad_header_is_refused(bench, fields):
    assert_dropped(bench, bench.offer(SEND + ONLY, **fields), "refused")


def test_every_opcode_that_is_not_uc_is_refused(bench):
    others = [opcode for opcode in range(256) if not SEND <= opcode <= WRITE + ONLY_IMMEDIATE]
    assert {bench.offer(opcode, *write()[1:]) for opcode in others} == {None}
    assert_dropped(bench, None, "refused", len(others))


def test_every_flipped_bit_and_every_truncation_is_corrupt(bench):
    packet = bench.packet(*write())
    bits = [bit for bit in range(8 * len(packet)) if bit // 8 != 4]
    damaged = [(int.from_bytes(packet, "little") ^ 1 << bit).to_bytes(len(packet), "little") for bit in bits]
    damaged += [packet[:size] for size in range(len(packet))]
    assert {bench.deliver(each) for each in damaged} == {None}
    assert_dropped(bench, None, "corrupt", len(damaged))


def test_another_queue_pairs_packet_is_a_strangers(bench):
    assert_dropped(bench, bench.offer(*write(), dqpn=QP ^ 0x010000), "strangers")


@pytest.mark.parametrize("peer_is_socket", [False, True])
def test_another_hosts_packet_is_a_strangers(closing, peer_is_socket):
    bench = Bench(closing, peer_is_socket=peer_is_socket)
    assert_dropped(bench, bench.offer(*write(), source=bench.socket("127.0.0.3")), "strangers")


def test_only_a_card_may_send_from_another_port(bench, closing):
    assert_dropped(bench, bench.offer(*write(), source=bench.socket("127.0.0.2")), "strangers")
    card = Bench(closing, peer_is_socket=False)
    assert card.offer(*write(), source=card.socket("127.0.0.2")) == pattern(8)


@both_operations
@pytest.mark.parametrize(("order", "dropped"), [([1, 2], 2), ([0, 2], 1), ([0, 1, 1, 2], 2), ([0, 2, 1], 2)])
def test_a_packet_out_of_sequence_costs_only_its_own_message(bench, is_write, order, dropped):
    packets = cut(pattern(3 * MTU), is_write, 1)
    assert {bench.offer(*packets[i], psn=i) for i in order} == {None}
    assert_dropped(bench, None, "out_of_order", dropped)


def test_a_send_cannot_finish_a_write(bench):
    assert bench.offer(WRITE + FIRST, reth(MTU + 4), pattern(MTU), psn=0) is None
    assert_dropped(bench, bench.offer(SEND + LAST, b"", b"tail", psn=1), "out_of_order")


@pytest.mark.parametrize("identification", [1, 0x100, 0x9305, 0xFFFF])
def test_an_identification_is_solved_for_unless_the_peer_is_our_socket(bench, closing, identification):
    assert_dropped(bench, bench.offer(*write(), identification=identification), "corrupt")
    card = Bench(closing, peer_is_socket=False)
    for size in (0, 1, 30, MTU, SLOT_SIZE):
        assert card.offer(SEND + ONLY, b"", pattern(size), identification=identification) == pattern(size)
    assert card.counted() == {}


def test_solving_still_catches_damage(closing):
    card, rng = Bench(closing, peer_is_socket=False), random.Random(1)
    packet = card.packet(SEND + ONLY, b"", pattern(64), identification=0x9305)
    received = [card.deliver(packet[:20] + rng.randbytes(8) + packet[28:]) for _ in range(1000)]
    assert received.count(None) == card.counted()["corrupt"] >= 997  # one in 65536 gets through


@pytest.fixture(scope="module")
def ask(tmp_path_factory):
    folder = tmp_path_factory.mktemp("packets")
    driver = build_program(folder, "packet_driver", "network/roce_packets.cpp", "network/crc32.cpp")
    return lambda lines: run_program(driver, stdin="\n".join(lines)).splitlines()


def replay_capture(ask, *, slot=0, is_strict=False):
    """The verdict on each packet. The capture's writes all go to one address, where `slot` is put."""
    lines = [f"open {0x42} {0x7F00_0000_1000 - slot * 4096} {0x1234} {slot + 1} 4096 {is_strict:d}"]
    for frame in rdpcap(str(ROOT / "tests" / "data" / "roce" / "rxe_uc.pcap")):
        ip, udp = frame[IP], frame[UDP]
        path = (*host_and_port(ip.src, udp.sport), *host_and_port(ip.dst, udp.dport))
        lines.append(f"packet {' '.join(map(str, path))} :{frame.original[42 : 34 + udp.len].hex()}")
    return ask(lines)[1:]


def message_of(size):
    return f"message :{pattern(size).hex()}"


def test_the_kernels_packets_pass_the_icrc_and_are_joined(ask):
    assert replay_capture(ask) == [
        message_of(16),
        "refused",  # its immediate names no slot of the ring
        *["taken"] * 3,  # a WRITE with no immediate completes nothing
        message_of(13),
        *["taken", "taken", "refused"],
        message_of(7),
        "refused",
        *["taken", "taken", message_of(2100)],
        "taken",
    ]


@pytest.mark.parametrize(("last_packet", "slot", "size"), [(1, 0xEEF, 32), (8, 0x304, 2049), (10, 5, 0)])
def test_the_kernels_writes_arrive_in_the_slots_that_they_name(ask, last_packet, slot, size):
    assert replay_capture(ask, slot=slot)[last_packet] == message_of(size)


def test_the_kernels_identifications_fail_the_strict_check(ask):
    assert replay_capture(ask, is_strict=True) == ["corrupt"] * 15


def test_both_ways_to_the_crc_agree_with_zlib(ask):
    rng = random.Random(2)
    sizes = [*range(600), *range(4080, 4150), 65507]
    cases = [(previous, rng.randbytes(size)) for size in sizes for previous in (0, rng.getrandbits(32))]
    answers = ask(f"crc {previous} :{data.hex()}" for previous, data in cases)
    assert answers == ["{0} {0}".format(zlib.crc32(data, previous)) for previous, data in cases]
