"""A controller that other hosts connect to. Each client gets a fresh process, and one is served at a time."""

import contextlib
import dataclasses
import ipaddress
import logging
import os
import threading

from qpulink.errors import DeviceUnavailable, Error, UsageError
from qpulink.link import handshake
from qpulink.link.base import Site
from qpulink.link.listener import Listener
from qpulink.link.process import ControllerProcess
from qpulink.link.settings import LinkSettings
from qpulink.link.stream import Address, StreamControl, resolve
from qpulink.wire import messages

_LOG = logging.getLogger("qpulink.controller")
_HANDOVER = 1.0  # seconds for the last client's process to notice that it has left


class Daemon:
    """With no settings, it uses whichever link a client asks for."""

    def __init__(self, address: Address, token: str | None, settings: LinkSettings | None) -> None:
        if settings and settings.name == "shm":
            raise UsageError("the 'shm' link cannot cross a network")
        if token == "":
            raise UsageError("the token is empty")
        if token is None and not ipaddress.IPv4Address(resolve(address[0])).is_loopback:
            raise UsageError(
                f"listening on {address[0]} needs a token; set QPULINK_TOKEN, or give --token-file or --token"
            )
        self._token, self._settings = token, settings
        self._serving = threading.Lock()
        self._client = ""
        self._listener = Listener(address)
        self.address = self._listener.address
        self._listener.start(self._attend)

    def close(self) -> None:
        self._listener.close()

    def _attend(self, control: StreamControl) -> None:
        client = "a client"
        try:
            client = control.socket.getpeername()[0]
            handshake.compare_versions(control)
            handshake.prove_as_controller(control, self._token)
            asked = LinkSettings._from_json(handshake.expect(control, messages.Hello).settings)
            own = handshake.agree_on_link(asked.name, self._settings.name if self._settings else None)
            if not self._serving.acquire(timeout=_HANDOVER):
                raise DeviceUnavailable(f"it is busy with a client at {self._client}")
            try:
                self._client = client
                self._serve(control, self._settings or LinkSettings(own), asked)
            finally:
                self._serving.release()
        except (Error, OSError) as error:
            _LOG.warning("Turned %s away: %s", client, error)
            if isinstance(error, Error):
                with contextlib.suppress(OSError):
                    handshake.refuse(control, error)

    def _serve(self, control: StreamControl, own: LinkSettings, asked: LinkSettings) -> None:
        settings = dataclasses.replace(own, peer_timeout=asked.peer_timeout, faults=asked.faults)
        site = Site(control.socket.getsockname()[0], self._client, asked.name)
        control.expect_answers_within(settings.peer_timeout)
        process = ControllerProcess(control.socket.fileno(), settings=settings._to_json(), site=site)
        try:
            handshake.tell(control, messages.Welcome(settings.name))
            _LOG.info("Serving %s over %s, in process %d", self._client, settings.name, process.pid)
            os.waitid(os.P_PID, process.pid, os.WEXITED | os.WNOWAIT)
        finally:
            process.stop()
        _LOG.info("%s has left, and its memory is free", self._client)
