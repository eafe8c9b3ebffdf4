"""The life of an embedded controller's process, which ends with its host's."""

import contextlib
import os
import select
import socket
import threading

from qpulink import _native
from qpulink.controller.server import Server
from qpulink.link import find_link
from qpulink.link.control import ControlChannel


def main(descriptor: int, host_pid: int, link: str) -> None:
    threading.Thread(target=_exit_with, args=(host_pid,), daemon=True).start()
    _native.calibrate_clock()
    with contextlib.suppress(ConnectionError):
        Server(ControlChannel(socket.socket(fileno=descriptor)), find_link(link)()).serve()
    os._exit(0)


def _exit_with(host_pid: int) -> None:
    """The socket alone would not tell: a child that the host forked may hold it open."""
    try:
        host = [os.pidfd_open(host_pid)]
    except (OSError, AttributeError):  # it has gone already, or this system has no pidfds
        host = []
    while os.getppid() == host_pid and not select.select(host, [], [], None if host else 0.25)[0]:
        pass
    os._exit(0)
