"""The host's side of an embedded controller: its process, its control channel and what the link holds."""

import contextlib
import itertools
import os
import signal
import subprocess
import sys
import threading
import time
import weakref
from collections.abc import Sequence

from qpulink import errors
from qpulink.devices.service import Service
from qpulink.errors import DeviceUnavailable, LinkError, PeerLost
from qpulink.link import find_link
from qpulink.link.base import Region, Ticket
from qpulink.link.control import ControlChannel, Packet
from qpulink.wire import messages

_PATIENCE = 120.0  # seconds for any request but a launch
_LONGEST_WAIT = 0.1  # seconds; a signal that lands on another thread is seen only between waits

_START = (
    "import sys; sys.path[:] = sys.argv[4:]; from qpulink.controller.main import main; "
    "main(int(sys.argv[1]), int(sys.argv[2]), sys.argv[3])"
)


class Connection:
    """Any thread may make a request. The controller boots while the host goes on."""

    def __init__(self, link: str) -> None:
        self.link = find_link(link)()
        self.regions: weakref.WeakSet[Region] = weakref.WeakSet()
        self.services: dict[object, Service] = {}
        self._owner = os.getpid()
        self._numbers = itertools.count(1)
        self._replies: dict[int, Packet | None] = {}  # by request, for those that somebody awaits
        self._reading = threading.Lock()
        self._fate: str | None = None
        try:
            near, far = ControlChannel.socket_pair()
            with far, contextlib.ExitStack() as on_failure:
                on_failure.enter_context(near)
                self._process = _spawn(far.fileno(), link)
                on_failure.pop_all()
        except OSError as error:
            raise DeviceUnavailable(f"cannot start the controller's process: {error}") from None
        self._control = ControlChannel(near)
        self.pid = self._process.pid

    def is_alive(self) -> bool:
        return self._fate is None and os.getpid() == self._owner and self._process.poll() is None

    def check(self) -> None:
        if not self.is_alive():
            raise self._lost()

    def request(
        self, message: messages.Message, parts: Sequence[bytes] = (), descriptors: Sequence[int] = ()
    ) -> Packet:
        number = self.post(message, parts, descriptors)
        try:
            reply = self.reply(number, _PATIENCE)
        finally:
            self.forget(number)
        if reply is None:
            self.close(f"did not answer for {_PATIENCE:.0f} s, and was stopped")
            raise self._lost()
        return reply

    def post(
        self, message: messages.Message, parts: Sequence[bytes] = (), descriptors: Sequence[int] = ()
    ) -> int:
        """Sends a request, and returns the number to pass to `reply` and then to `forget`."""
        self.check()
        number = next(self._numbers)
        self._replies[number] = None
        try:
            self._control.send(Packet(number, message, parts, descriptors))
        except OSError as error:
            raise self._failed(error) from None
        return number

    def reply(self, number: int, timeout: float | None) -> Packet | None:
        deadline = time.monotonic() + (float("inf") if timeout is None else timeout)
        while (packet := self._replies[number]) is None:
            left = deadline - time.monotonic()
            self._read(min(max(left, 0), _LONGEST_WAIT))
            if left <= 0 and self._replies[number] is None:
                return None
        if isinstance(packet.message, messages.Refused):
            raise getattr(errors, packet.message.error, LinkError)(packet.message.text)
        return packet

    def forget(self, number: int) -> None:
        self._replies.pop(number, None)

    def close(self, fate: str = "was shut down") -> None:
        if os.getpid() != self._owner:  # a forked child drops its copies, and leaves the rest to its parent
            self._control.close()
            self._process.poll()
            return
        if self._fate is not None:
            return
        self._fate = fate
        self._process.kill()  # it holds nothing that outlives it
        self._process.wait()
        self._control.close()
        for region in list(self.regions):
            region.close()
        while self.services:
            self.services.popitem()[1].stop()

    def _read(self, timeout: float) -> None:
        """Files one packet for whoever awaits it, unless another thread is doing so."""
        if self._reading.locked():
            time.sleep(min(timeout, 0.0005))
            return
        with self._reading:
            try:
                packet = self._control.receive(timeout)
            except OSError as error:
                raise self._failed(error) from None
            if packet is None:
                self.check()
            elif packet.number in self._replies:
                self._replies[packet.number] = packet
            else:
                Ticket({}, list(packet.descriptors)).close()

    def _failed(self, error: OSError) -> LinkError:
        if isinstance(error, ConnectionError) or self._fate:
            return self._lost()
        return LinkError(f"the control channel failed: {error}")

    def _lost(self) -> PeerLost:
        if os.getpid() != self._owner:
            return PeerLost(
                "the controller belongs to the process that this one was forked from; make a new PPU"
            )
        with contextlib.suppress(subprocess.TimeoutExpired):
            self._process.wait(0.5)
        self.close(_describe_exit(self._process.returncode))
        return PeerLost(
            f"the controller (pid {self.pid}) {self._fate}. Its memory and kernels are gone, and this "
            "runtime cannot launch again; call initialize to start a new controller."
        )


def _spawn(descriptor: int, link: str) -> "subprocess.Popen[bytes]":
    paths = [os.fspath(path) for path in sys.path]
    return subprocess.Popen(
        [sys.executable, "-c", _START, str(descriptor), str(os.getpid()), link, *paths],
        stdin=subprocess.DEVNULL,
        stdout=subprocess.DEVNULL,
        pass_fds=[descriptor],
        start_new_session=True,  # Ctrl-C is for the host to handle
    )


def _describe_exit(code: int | None) -> str:
    if code is None:
        return "closed its control channel"
    return (
        f"exited with status {code}"
        if code >= 0
        else f"was ended by signal {-code} ({signal.strsignal(-code)})"
    )
