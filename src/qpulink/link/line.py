"""A caller's connection to a server of callbacks, which may be ours or someone else's."""

import contextlib
import functools
import time
from typing import Any

from qpulink import _native
from qpulink.errors import CompileError, Error, LinkError, PeerLost
from qpulink.link import handshake
from qpulink.link.base import Site, Ticket
from qpulink.link.network import NetworkLink
from qpulink.link.queue_pair import Endpoint, Geometry, QueuePair
from qpulink.link.rendezvous import MARK, OURS, RECORD_SIZE, Record
from qpulink.link.settings import LinkCounters, LinkSettings
from qpulink.link.stream import StreamControl, connect, resolve
from qpulink.wire import messages

_UDP_PATIENCE = 1.0  # seconds for a UDP server to show, on the same TCP port, that it is ours
_SETTLING = 0.3  # seconds; NVIDIA's service answers the rendezvous before it is ready


class Line:
    """It connects when it is first used, and again after the server has been lost."""

    channel: _native.PortChannel

    def __init__(self, server: messages.Server) -> None:
        self._server = server
        self._settings = LinkSettings._from_json(server.settings)
        self._geometry = Geometry(server.slots, server.slot_size)
        self._links: list[NetworkLink] = []
        self._control: StreamControl | None = None
        self._offers: dict[str, str] = {}
        self._closing = contextlib.ExitStack()
        self._past = LinkCounters()
        self._was_ours = False
        self.name = f"the server at {server.host}:{server.port}"

    @property
    def is_foreign(self) -> bool:
        return self._control is None

    def open(self) -> None:
        if self.is_alive() and not self._is_in_doubt():
            return
        self.close()
        try:
            self._connect()
        except BaseException as error:
            self.close()
            if isinstance(error, Error):
                raise type(error)(f"{self.name}: {error}") from None
            if isinstance(error, OSError):
                raise PeerLost(f"cannot reach {self.name}: {error.strerror or error}") from None
            raise

    def is_alive(self) -> bool:
        try:
            while self._control and (packet := self._control.receive(timeout=0)):
                self._offers = messages.expected(packet.message, messages.Offers).signatures
        except (OSError, LinkError):
            return False
        return bool(self._links) and not self.channel.is_lost()

    def check(self, name: str, signature: str) -> None:
        """Only our own server says what it offers."""
        if self.is_foreign:
            return
        if name not in self._offers:
            raise CompileError(
                f"{self.name} has no callback named '{name}'; it has: {', '.join(self._offers)}"
            )
        if self._offers[name] != signature:
            raise CompileError(
                f"'{name}' is declared as {signature}, but on {self.name} it is {self._offers[name]}"
            )

    def abandon(self, launch: int) -> None:
        if self._control:
            with contextlib.suppress(OSError):
                handshake.tell(self._control, messages.Abandon(launch))

    def describe_loss(self, cause: str | None) -> str:
        if self._is_in_doubt():
            return f"nothing answered at {self._server.host}:{self._server.port}; is the server running?"
        return f"{self.name} is lost: {cause or 'it closed its connection'}"

    def counters(self) -> LinkCounters:
        return sum((link.counters() for link in self._links), self._past)

    def close(self) -> None:
        self._past = self.counters()
        self._links, self._control = [], None
        self._closing.pop_all().close()

    def _is_in_doubt(self) -> bool:
        """Until a UDP server has answered, it may be one of ours that had not yet started."""
        is_silent = not any(link.counters().received for link in self._links)
        return self._settings.name == "udp" and self.is_foreign and is_silent

    def _connect(self) -> None:
        host = resolve(self._server.host)
        if self._settings.name == "udp":
            return self._connect_udp(host)
        control = self._dial(host, handshake.PATIENCE)
        link = self._link(Site(control.socket.getsockname()[0], host))
        pair: QueuePair | LinkError
        try:
            pair = link.queue_pair(self._geometry)
            control.send_bytes(Record(pair.endpoint.qp, MARK, pair.endpoint.address).encode())
        except LinkError as error:  # RoCE's own port is taken, and our server does not need it
            pair = error
            control.send_bytes(OURS.encode())
        answer = Record.decode(_answer(control, handshake.PATIENCE))
        if answer == OURS:
            link.close()
            return self._join_ours(control, host)
        control.close()
        if isinstance(pair, LinkError):
            raise pair
        self._join_foreign(link, pair, answer.endpoint(pair.endpoint))
        return time.sleep(_SETTLING)

    def _connect_udp(self, host: str) -> None:
        patience = handshake.PATIENCE if self._was_ours else _UDP_PATIENCE
        try:
            control = self._dial(host, patience)
            control.send_bytes(OURS.encode())
            is_ours = _answer(control, patience) == OURS.encode()
        except OSError:
            if self._was_ours:
                raise
            is_ours = False
        if is_ours:
            return self._join_ours(control, host)
        self._closing.close()
        pair = (link := self._link(Site(None, host))).queue_pair(self._geometry)
        peer = pair.endpoint.model_copy(update={"address": host, "udp_port": self._server.port})
        return self._join_foreign(link, pair, peer)

    def _join_ours(self, control: StreamControl, host: str) -> None:
        def ask(ticket: Ticket) -> dict[str, Any]:
            handshake.tell(control, messages.OpenChannel(0, ticket.data))
            return handshake.expect(control, messages.Accepted).ticket

        control.expect_answers_within(self._settings.peer_timeout)
        handshake.compare_versions(control)
        handshake.tell(control, messages.Hello(self._server.settings))
        peer_link = handshake.expect(control, messages.Welcome).link
        self.channel = self._link(Site(control.socket.getsockname()[0], host, peer_link)).open_channel(ask)
        self._offers = handshake.expect(control, messages.Offers).signatures
        self._control, self._was_ours = control, True

    def _join_foreign(self, link: NetworkLink, pair: QueuePair, peer: Endpoint) -> None:
        self.channel = link.bare_channel(
            functools.partial(pair.connect, peer), self._geometry, is_caller=True
        )

    def _dial(self, host: str, timeout: float) -> StreamControl:
        control = connect((host, self._server.port), timeout)
        self._closing.callback(control.close)
        return control

    def _link(self, site: Site) -> NetworkLink:
        self._links.append(link := NetworkLink(self._settings, site))
        self._closing.callback(link.close)
        return link


def _answer(control: StreamControl, timeout: float) -> bytes:
    answer = control.receive_bytes(RECORD_SIZE, timeout)
    if answer.startswith(handshake.MAGIC):
        raise LinkError("that is `qpulink controller`, which PPU.connect reaches")
    return answer
