"""Meets a server's callers: our own on a control channel, and CUDA-Q Realtime's in each of its three ways."""

import contextlib
import dataclasses
import functools
import logging
import socket
import threading
from collections import deque

from qpulink import _native
from qpulink.devices.service import Service
from qpulink.errors import Error, LinkError
from qpulink.link import handshake
from qpulink.link.base import Site, Ticket
from qpulink.link.network import NetworkLink
from qpulink.link.queue_pair import Endpoint, Geometry, QueuePair
from qpulink.link.rendezvous import MARK, OURS, RECORD_SIZE, Record
from qpulink.link.settings import LinkCounters, LinkSettings
from qpulink.link.stream import StreamControl
from qpulink.serving.offering import Offering
from qpulink.wire import messages

_LOG = logging.getLogger("qpulink.serve")
_BRIDGE_QP = 2
_MOST_FOREIGN = 32  # cpu_roce never says goodbye, so the oldest caller makes way


class Callers:
    def __init__(self, offering: Offering, settings: LinkSettings, geometry: Geometry) -> None:
        self._offering, self._settings, self._geometry = offering, settings, geometry
        self._foreign: deque[contextlib.ExitStack] = deque()
        self._links: set[NetworkLink] = set()
        self._past = LinkCounters()
        self._lock = threading.Lock()

    def answer_datagrams(self, udp: socket.socket) -> None:
        with contextlib.ExitStack() as closing:
            closing.enter_context(udp)
            link = self._link(self._settings, Site(), closing)
            channel = link.bare_channel(
                lambda _: _native.udp_server_port(udp.fileno()), self._geometry, is_caller=False
            )
            self._keep(channel, closing)

    def answer_bridge(self, address: str | None, bridge: str, frame_size: int) -> Endpoint:
        with contextlib.ExitStack() as closing:
            link = self._link(self._settings, Site(address, bridge), closing)
            pair = link.queue_pair(self._geometry)
            self._keep(self._join(link, pair, Record(_BRIDGE_QP, 0, bridge), frame_size), closing)
        return pair.endpoint

    def attend(self, control: StreamControl) -> None:
        """Takes one TCP connection, and returns once it is no longer needed."""
        try:
            site = Site(control.socket.getsockname()[0], control.socket.getpeername()[0])
            data = control.receive_bytes(RECORD_SIZE, handshake.PATIENCE)
            if data.startswith(handshake.MAGIC):
                handshake.compare_versions(control, data)
                handshake.refuse(
                    control, LinkError("that is a server of callbacks, which RemoteDevice reaches")
                )
            elif (record := Record.decode(data)).rkey == MARK:
                self._attend_ours(control, site)
            else:
                self._meet(control, site, record)
        except ConnectionError:
            pass
        except (Error, OSError) as error:
            _LOG.warning("Turned a caller away: %s", error)

    def counters(self) -> LinkCounters:
        with self._lock:
            return sum((link.counters() for link in self._links), self._past)

    def close(self) -> None:
        while self._foreign:
            self._foreign.pop().close()

    def _meet(self, control: StreamControl, site: Site, record: Record) -> None:
        if self._settings.name == "udp":
            raise LinkError("it asked for RoCE, and this server's link is 'udp'")
        with contextlib.ExitStack() as closing:
            link = self._link(self._settings, site._replace(peer_address=record.address), closing)
            own = (pair := link.queue_pair(self._geometry)).endpoint
            self._keep(self._join(link, pair, record), closing)
        control.send_bytes(Record(own.qp, own.rkey, own.address).encode())

    def _attend_ours(self, control: StreamControl, site: Site) -> None:
        def announce() -> None:
            with contextlib.suppress(OSError):
                handshake.tell(control, messages.Offers(self._offering.signatures()))

        control.send_bytes(OURS.encode())
        handshake.compare_versions(control)
        with contextlib.ExitStack() as closing:
            try:
                link, service = self._welcome(control, site, closing)
            except Error as error:
                handshake.refuse(control, error)
                raise
            closing.enter_context(self._offering.following(announce))
            while not link.is_lost():
                if packet := control.receive(timeout=0.5):
                    service.abandon(messages.expected(packet.message, messages.Abandon).launch)

    def _welcome(
        self, control: StreamControl, site: Site, closing: contextlib.ExitStack
    ) -> tuple[NetworkLink, Service]:
        asked = LinkSettings._from_json(handshake.expect(control, messages.Hello).settings)
        handshake.tell(control, messages.Welcome(handshake.agree_on_link(asked.name, self._settings.name)))
        faults = asked.faults or self._settings.faults
        settings = dataclasses.replace(self._settings, peer_timeout=asked.peer_timeout, faults=faults)
        control.expect_answers_within(settings.peer_timeout)
        link = self._link(settings, site._replace(peer_link=asked.name), closing)
        channel, answer = link.accept_channel(Ticket(handshake.expect(control, messages.OpenChannel).ticket))
        service = closing.enter_context(self._offering.answering(channel, is_foreign=False))
        handshake.tell(control, messages.Accepted(answer))
        return link, service

    def _join(self, link: NetworkLink, pair: QueuePair, peer: Record, frame_size: int = 0) -> _native.Channel:
        connect = functools.partial(pair.connect, peer.endpoint(pair.endpoint), writes=False)
        return link.bare_channel(connect, self._geometry, is_caller=False, padded_size=frame_size)

    def _keep(self, channel: _native.Channel, closing: contextlib.ExitStack) -> None:
        closing.enter_context(self._offering.answering(channel, is_foreign=True))
        with self._lock:
            self._foreign.append(closing.pop_all())
            oldest = self._foreign.popleft() if len(self._foreign) > _MOST_FOREIGN else None
        if oldest:
            oldest.close()

    def _link(self, settings: LinkSettings, site: Site, closing: contextlib.ExitStack) -> NetworkLink:
        with self._lock:
            self._links.add(link := NetworkLink(settings, site))
        closing.callback(self._drop, link)
        return link

    def _drop(self, link: NetworkLink) -> None:
        link.close()
        with self._lock:
            self._links.remove(link)
            self._past += link.counters()
