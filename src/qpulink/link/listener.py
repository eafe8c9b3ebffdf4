"""Takes TCP connections, and gives each a thread."""

import contextlib
import socket
import threading
from collections.abc import Callable

from qpulink.link.sockets import kept_from_children, reporting
from qpulink.link.stream import Address, StreamControl, resolve

_MOST_CONNECTIONS = 64


class Listener:
    def __init__(self, address: Address) -> None:
        with reporting(f"listen on {address[0]}:{address[1]}"):
            self._socket = socket.create_server((resolve(address[0]), address[1]))
        kept_from_children(self._socket).setblocking(True)
        self.address: Address = self._socket.getsockname()
        self._connections: dict[StreamControl, threading.Thread] = {}
        self._acceptor: threading.Thread | None = None
        self._closed = threading.Event()

    def start(self, attend: Callable[[StreamControl], None]) -> None:
        """A connection is closed when `attend` returns."""
        self._acceptor = _thread(lambda: self._accept(attend))
        self._acceptor.start()

    def close(self) -> None:
        self._closed.set()
        with contextlib.suppress(OSError):
            self._socket.shutdown(socket.SHUT_RDWR)
        if self._acceptor:
            self._acceptor.join()
        self._socket.close()
        for control in (connections := self._connections.copy()):
            control.hang_up()
        for thread in connections.values():
            thread.join()

    def _accept(self, attend: Callable[[StreamControl], None]) -> None:
        while not self._closed.is_set():
            try:
                control = StreamControl(self._socket.accept()[0])
            except OSError:
                self._closed.wait(0.05)  # descriptors may have run out
                continue
            if len(self._connections) >= _MOST_CONNECTIONS:
                control.close()
                continue
            thread = self._connections[control] = _thread(self._attend, attend, control)
            thread.start()

    def _attend(self, attend: Callable[[StreamControl], None], control: StreamControl) -> None:
        try:
            attend(control)
        finally:
            control.close()
            del self._connections[control]


def _thread(work: Callable[..., None], *args: object) -> threading.Thread:
    return threading.Thread(target=work, args=args, name="qpulink listener", daemon=True)
