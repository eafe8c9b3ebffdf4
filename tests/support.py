"""What tests in several folders share."""

import contextlib
import gc
import os
import re
import subprocess
import sys
import textwrap
import threading
import time
from pathlib import Path

import pytest

from qpulink.link.shm import ShmLink

ROOT = Path(__file__).resolve().parent.parent
SHARED = ROOT.parent / "shared"
IN_GUEST = "SOFTROCE_VM" in os.environ  # the one that .ci/verbs boots, which has an RDMA device
LINKS = ["verbs"] if IN_GUEST else ["shm", "roce", "udp"]


def over(*links):
    return pytest.mark.parametrize("link", links, indirect=True)


def assert_distribution(counts, probabilities):
    """Each count must be plausible under its binomial. A right answer fails about once in a million."""
    from scipy import stats  # which is slow to import in the guest

    shots = sum(counts.values())
    outcomes = {*counts, *probabilities}
    tail = 1e-6 / (2 * len(outcomes))
    assert shots > 0
    for outcome in outcomes:
        count, probability = counts.get(outcome, 0), min(probabilities.get(outcome, 0), 1)
        likelihood = min(
            stats.binom.cdf(count, shots, probability), stats.binom.sf(count - 1, shots, probability)
        )
        assert likelihood > tail, f"{outcome!r} came {count} times in {shots}, with probability {probability}"


def eventually(condition, seconds=10):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, "the condition never came true"
        time.sleep(0.005)


def is_running(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[0] != "Z"
    except OSError:
        return False


def holdings(pid="self"):
    """The descriptors, shared mappings, threads and children of a process."""
    gc.collect()
    process = Path(f"/proc/{pid}")
    me = str(os.getpid() if pid == "self" else pid)
    return {
        "descriptors": len(os.listdir(process / "fd")),
        "shared memory": (process / "maps").read_text().count("memfd:qpulink"),
        "callback threads": sum(thread.name.startswith("qpulink") for thread in threading.enumerate()),
        "children": sum(_parent_of(each) == me for each in os.listdir("/proc") if each.isdigit()),
    }


def _parent_of(pid):
    with contextlib.suppress(OSError):
        return Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[1]


def resident_bytes(pid="self"):
    return int(Path(f"/proc/{pid}/statm").read_text().split()[1]) * os.sysconf("SC_PAGE_SIZE")


def write_script(folder, text, name="script.py"):
    path = folder / name
    path.write_text(textwrap.dedent(text))
    return path


def run_python(*args, **options):
    return subprocess.run(
        [sys.executable, *map(str, args)], capture_output=True, text=True, timeout=120, **options
    )


@contextlib.contextmanager
def listening(*args, prefix=(), **options):
    """A `qpulink` command that serves. Its process has `.address` once it says so."""
    command = [*prefix, sys.executable, "-m", "qpulink", *map(str, args)]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True, **options) as process:
        try:
            process.address = process.stdout.readline().removeprefix("Listening on ").strip()
            yield process
        finally:
            process.terminate()


def portable(error):
    """An error's text, less what differs between machines and edits."""
    text = re.sub(r'File ".*/(.*)", line \d+', r'File "\1", line N', str(error))
    return f"{type(error).__name__}: {re.sub(r'pid [0-9]+', 'pid N', text)}"


def channel_pair():
    """The host's and the controller's end of a fresh ring."""
    return join(ShmLink(), ShmLink())


def join(opener, acceptor):
    """The two ends of a new channel between two links."""
    accepted = []

    def ask(ticket):
        accepted.extend(acceptor.accept_channel(ticket))
        return accepted[1]

    return opener.open_channel(ask), accepted[0]


def build_library(source, folder=None):
    """Compiles a C file to lib<name>.so."""
    library = (folder or source.parent) / f"lib{source.stem}.so"
    environment = {name: value for name, value in os.environ.items() if name != "LD_PRELOAD"}
    subprocess.run(["cc", "-O2", "-shared", "-fPIC", "-o", library, source], check=True, env=environment)
    return library
