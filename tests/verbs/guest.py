"""The guest's network: the kernel's RoCE at one end of a cable, and a namespace without it at the other."""

import contextlib
import ctypes
import subprocess
from pathlib import Path

import qpulink as ql

ADDRESSES = {"verbs": "192.0.2.1", "roce": "192.0.2.2"}
PATIENCE = 60  # seconds; the guest's processor is emulated


def settings(link, **options):
    return ql.LinkSettings(link, **{"peer_timeout": PATIENCE, **options})


def shell(script):
    return subprocess.run(["sh", "-ec", script], check=True, stdout=subprocess.PIPE, text=True).stdout


@contextlib.contextmanager
def at_the_end_for(link):
    """Moves this thread there. Sockets and threads that it makes meanwhile stay there."""

    def enter(namespace):
        assert ctypes.CDLL(None).setns(namespace.fileno(), 0) == 0

    with open("/proc/thread-self/ns/net") as here, open("/run/netns/peer") as peer:
        enter(peer if link == "roce" else here)
        try:
            yield ADDRESSES[link]
        finally:
            enter(here)


def rdma_holdings():
    """What the kernel holds for RDMA, and how many descriptors this process has for it."""
    descriptors = [str(path.resolve()) for path in Path("/proc/self/fd").iterdir()]
    return shell("rdma resource show"), sum("infiniband" in name for name in descriptors)
