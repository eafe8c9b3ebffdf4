"""Two hosts, as network namespaces joined by a 1500-byte Ethernet. They are made without root."""

import contextlib
import json
import os
import shutil
import subprocess
import sys
import textwrap

import pytest
from support import ROOT, eventually, holdings, listening, write_script

pytestmark = pytest.mark.slow

NEAR, FAR = "192.0.2.1", "192.0.2.2"
ENVIRONMENT = os.environ | {
    "PYTHONPATH": str(ROOT / "tests"),
    "PATH": f"{os.environ['PATH']}:/usr/sbin:/sbin",
}
HOLD = ["sh", "-c", "echo; exec cat"]

CLIENT = f"""
    import json, subprocess, threading, time
    import pytest
    import qpulink as ql
    from network.workloads import copy_both_ways, numbered_calls

    def connect(name="roce", **options):
        ppu = ql.PPU.connect("{FAR}:7470", link=ql.LinkSettings(name, **options), token="secret")
        return ql.Runtime(ppu, ql.CPU())

    def drop(match):
        rules = "table ip test {{\\n"
        for hook in ("input", "output"):
            rules += f"chain {{hook}} {{{{ type filter hook {{hook}} priority 0; {{match}} drop; }}}}\\n"
        subprocess.run(["nft", "-f", "-"], input=rules + "}}\\n", text=True, check=True)
"""


class Host:
    def __init__(self, holder):
        self.pid = holder.pid
        self.prefix = ["nsenter", "--target", str(self.pid), "--user", "--net", "--preserve-credentials"]

    def run(self, *command, **options):
        finished = subprocess.run(
            [*self.prefix, *command], env=ENVIRONMENT, capture_output=True, text=True, timeout=500, **options
        )
        assert finished.returncode == 0, finished.stderr
        return finished.stdout


@contextlib.contextmanager
def namespace(*command):
    with subprocess.Popen([*command, *HOLD], stdin=subprocess.PIPE, stdout=subprocess.PIPE) as holder:
        if not holder.stdout.readline():
            unavailable("this system does not let users make namespaces")
        yield Host(holder)


def unavailable(reason):
    (pytest.fail if os.environ.get("CI") else pytest.skip)(reason)


@pytest.fixture(scope="module")
def hosts():
    for tool in ("unshare", "nsenter", "ip", "nft"):
        if not shutil.which(tool, path=ENVIRONMENT["PATH"]):
            unavailable(f"{tool} is not installed")
    with (
        namespace("unshare", "--user", "--map-root-user", "--net") as near,
        namespace(*near.prefix, "unshare", "--net") as far,
    ):
        near.run("ip", "link", "add", "wire", "type", "veth", "peer", "name", "wire", "netns", str(far.pid))
        for host, address in ((near, NEAR), (far, FAR)):
            host.run(
                "ip",
                "-batch",
                "-",
                input=f"address add {address}/24 dev wire\nlink set wire up\nlink set lo up\n",
            )
        yield near, far


@pytest.fixture(scope="module")
def controller(hosts):
    with listening(
        "controller", "--address", f"{FAR}:7470", "--token", "secret", prefix=hosts[1].prefix
    ) as started:
        yield started


@pytest.fixture
def client(hosts, controller, tmp_path):
    """Runs a script on the near host, and gives what it printed as JSON."""

    def run(script):
        path = write_script(tmp_path, textwrap.dedent(CLIENT) + textwrap.dedent(script))
        return json.loads(hosts[0].run(sys.executable, str(path)))

    yield run
    hosts[0].run("nft", "flush", "ruleset")
    eventually(lambda: holdings(controller.pid)["children"] == 0, 30)


@pytest.mark.parametrize("link", ["roce", "udp"])
def test_calls_and_copies_cross_in_packets_that_fit(client, link):
    counters = client(f"""
        drop("ip frag-off & 0x3fff != 0")
        with connect("{link}") as runtime:
            numbered_calls(runtime, 1000)
            copy_both_ways(runtime, 8 << 20)
            print(json.dumps(vars(runtime.devices[0].link_counters())))
    """)
    assert counters["received"] > 2 * (8 << 20) / 1024
    assert counters["corrupt"] == 0


@pytest.mark.timeout(600)
def test_a_million_calls_and_256_mib_while_nftables_drops_five_percent(client):
    counters = client("""
        drop("meta l4proto udp numgen random mod 100 < 5")
        with connect(faults=ql.Faults(duplication=0.02, reordering=0.02)) as runtime:
            numbered_calls(runtime, 1_000_000, waits_every=16)
            copy_both_ways(runtime, 256 << 20)
            print(json.dumps(vars(runtime.devices[0].link_counters())))
    """)
    assert counters["received"] < 0.98 * counters["sent"]
    assert counters["retransmitted"] > 50_000


@pytest.mark.parametrize(
    ("cut", "work"),
    [("udp", "calling"), ("udp", "copying"), ("{ udp, tcp }", "calling"), ("{ udp, tcp }", "computing")],
)
def test_a_partition_is_peer_lost_in_the_stated_time_and_frees_the_controller(client, cut, work):
    seconds = client(f"""
        @ql.kernel
        def forever():
            while True:
                pass

        work = {{
            "calling": lambda: numbered_calls(runtime, 10**9, waits_every=1),
            "copying": lambda: [copy_both_ways(runtime, 1 << 20) for _ in range(10**5)],
            "computing": lambda: runtime.run(forever, timeout=60),
        }}["{work}"]
        with connect(peer_timeout=1) as runtime:
            numbered_calls(runtime, 10)
            cut_at = []
            cut = lambda: (drop("meta l4proto {cut}"), cut_at.append(time.monotonic()))
            threading.Timer(0.3, cut).start()
            with pytest.raises(ql.PeerLost):
                work()
            print(time.monotonic() - cut_at[0])
    """)
    assert seconds < 1 + 2


def test_a_kernel_calls_servers_on_two_hosts(hosts, client, tmp_path):
    near = write_script(tmp_path, "def double(n: int) -> int:\n    return 2 * n", "near.py")
    far = write_script(tmp_path, "def square(n: int) -> int:\n    return n * n", "far.py")
    with (
        listening("serve", near, "--link", "roce", "--address", f"{NEAR}:9000", prefix=hosts[0].prefix),
        listening("serve", far, "--link", "udp", "--address", f"{FAR}:9000", prefix=hosts[1].prefix),
    ):
        total = client(f"""
            drop("meta l4proto udp numgen random mod 100 < 5")
            near = ql.RemoteDevice(link="roce", address="{NEAR}:9000")
            far = ql.RemoteDevice(link="udp", address="{FAR}:9000")

            @near.callback
            def double(n: int) -> int: ...

            @far.callback
            def square(n: int) -> int: ...

            @ql.kernel
            def total() -> int:
                return sum(square(double(n)) for n in range(1000))

            with ql.initialize(ql.PPU.connect("{FAR}:7470", token="secret"), near, far):
                print(ql.run(total).values[0])
        """)
    assert total == sum((2 * n) ** 2 for n in range(1000))
