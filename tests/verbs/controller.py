"""Runs a controller until its input ends. Arguments: the address, the token and the link."""

import sys

from qpulink.controller.daemon import Daemon
from qpulink.link.settings import LinkSettings

daemon = Daemon((sys.argv[1], 0), sys.argv[2], LinkSettings(sys.argv[3]))
print(daemon.address[1], flush=True)
sys.stdin.read()
daemon.close()
