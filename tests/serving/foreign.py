"""A RoCE endpoint that shares no code with ours: scapy makes and checks its packets."""

import socket
import struct

from scapy.contrib.roce import BTH
from scapy.layers.inet import IP, UDP

PORT = 4791


class RocePeer:
    def __init__(self, address, qp):
        self.address, self.qp, self.psn = address, qp, 0
        self.socket = socket.socket(type=socket.SOCK_DGRAM)
        self.socket.settimeout(10)
        self.socket.bind((address, PORT))

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.socket.close()

    def write(self, to, qp, address, rkey, immediate, data):
        self.send(to, qp, data, 0x2B, struct.pack(">QIII", address, rkey, len(data), immediate))

    def send(self, to, qp, data, opcode=0x24, headers=b""):
        padding = -len(data) % 4
        packet = BTH(opcode=opcode, dqpn=qp, psn=self.psn, padcount=padding) / (
            headers + data + bytes(padding)
        )
        self.socket.sendto(on_wire(self.address, to, packet, identification=0x1234 + self.psn), (to, PORT))
        self.psn += 1

    def receive(self):
        """The opcode, the PSN and all that follows the BTH."""
        data, (source, _) = self.socket.recvfrom(8192)
        (packet := BTH(data)).icrc = None
        assert (on_wire(source, self.address, packet), packet.dqpn) == (data, self.qp)
        return packet.opcode, packet.psn, data[12 : -4 - packet.padcount]


def on_wire(source, destination, packet, identification=0):
    headers = IP(src=source, dst=destination, id=identification, flags="DF") / UDP(sport=PORT, dport=PORT)
    return bytes(headers / packet)[28:]
