"""The life of a controller's process, which serves one host and ends with it, or with its own parent."""

import contextlib
import json
import os
import select
import socket
import threading

from qpulink import _native
from qpulink.controller.server import Server
from qpulink.errors import LinkError
from qpulink.link import make_link
from qpulink.link.base import Site
from qpulink.link.control import Control, LocalControl
from qpulink.link.settings import LinkSettings


def main(text: str) -> None:
    orders = json.loads(text)
    threading.Thread(target=_exit_with, args=(orders["parent"],), daemon=True).start()
    _native.become_controller()
    link = make_link(LinkSettings._from_json(orders["settings"]), Site(*orders["site"]))
    with contextlib.suppress(ConnectionError, LinkError):  # the host has gone, or makes no sense
        Server(_control_on(socket.socket(fileno=orders["descriptor"])), link).serve()
    os._exit(0)


def _control_on(connection: socket.socket) -> Control:
    if connection.family == socket.AF_UNIX:
        return LocalControl(connection)
    from qpulink.link.stream import LARGE_PACKET, StreamControl  # pydantic is slow to import

    return StreamControl(connection, LARGE_PACKET)


def _exit_with(parent_pid: int) -> None:
    """The socket alone would not tell: a child that the parent forked may hold it open."""
    try:
        parent = [os.pidfd_open(parent_pid)]
    except (OSError, AttributeError):  # it has gone already, or this system has no pidfds
        parent = []
    while os.getppid() == parent_pid and not select.select(parent, [], [], None if parent else 0.25)[0]:
        pass
    os._exit(0)
