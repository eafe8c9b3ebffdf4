"""Which card, GID and MTU a queue pair takes, from the kernel's own tables."""

import contextlib
from pathlib import Path

import pytest
from support import eventually
from verbs.guest import shell

import qpulink as ql
from qpulink.link.base import Site
from qpulink.link.verbs import VerbsQueuePair

FIRST, SECOND, THIRD = "192.0.2.1", "198.51.100.1", "198.51.100.2"
PORT = Path("/sys/class/infiniband/rxe1/ports/1")


def wait_for(state):
    eventually(lambda: state in (PORT / "state").read_text())


@pytest.fixture(scope="module", autouse=True)
def second_card():
    """It has jumbo frames, and two addresses."""
    shell(f"""
        ip link add jumbo0 mtu 9000 type veth peer name jumbo1 mtu 9000
        ip link set jumbo1 up
        ip link set jumbo0 up
        ip address add {SECOND}/24 dev jumbo0
        ip address add {THIRD}/24 dev jumbo0
        rdma link add rxe1 type rxe netdev jumbo0
    """)
    wait_for("ACTIVE")
    yield
    shell("rdma link delete rxe1; ip link delete jumbo0")


def chosen(control_address=None, **options):
    pair = VerbsQueuePair(ql.LinkSettings("verbs", **options), Site(control_address))
    with contextlib.closing(pair):
        return pair.source.card, pair.endpoint.address, pair.endpoint.mtu


@pytest.mark.parametrize(
    ("control_address", "options", "expected"),
    [
        (None, {}, ("rxe0", FIRST, 1024)),
        ("127.0.0.1", {}, ("rxe0", FIRST, 1024)),
        (THIRD, {}, ("rxe1", THIRD, 4096)),
        (THIRD, {"card_port": 1}, ("rxe1", THIRD, 4096)),
        (FIRST, {"address": SECOND}, ("rxe1", SECOND, 4096)),
        (FIRST, {"card": "rxe1"}, ("rxe1", SECOND, 4096)),
        (FIRST, {"gid_index": 2}, ("rxe1", THIRD, 4096)),
        (None, {"card": "rxe1", "card_port": 1, "gid_index": 1, "mtu": 512}, ("rxe1", SECOND, 512)),
    ],
)
def test_the_choice_follows_the_address_and_the_options(control_address, options, expected):
    assert chosen(control_address, **options) == expected


@pytest.mark.parametrize(
    "options",
    [{"card": "mlx5_0"}, {"card_port": 2}, {"gid_index": 0}, {"address": "192.0.2.2"},
     {"address": FIRST, "card": "rxe1"}],
    ids=str,
)  # fmt: skip
def test_what_no_card_has_is_named_beside_what_there_is(options):
    with pytest.raises(ql.DeviceUnavailable) as raised:
        chosen(**options)
    assert all(f"{name}={value!r}" in str(raised.value) for name, value in options.items())
    assert f"{FIRST} (rxe0, port 1, GID 1), {SECOND} (rxe1, port 1, GID 1)" in str(raised.value)


def test_a_control_channel_on_another_network_needs_an_option():
    with pytest.raises(ql.DeviceUnavailable, match="control channel's; to use another, set address or card"):
        chosen("203.0.113.1")


def test_an_mtu_above_the_ports_is_refused():
    with pytest.raises(ql.LinkError, match=r"mtu=2048 does not fit .*rxe0.* takes 1024"):
        chosen(mtu=2048)


def test_a_port_that_is_down_is_not_used():
    shell("ip link set jumbo1 down")
    try:
        wait_for("DOWN")
        with pytest.raises(ql.DeviceUnavailable, match=r"rxe1, port 1, GID 1, down"):
            chosen(card="rxe1")
    finally:
        shell("ip link set jumbo1 up")
        wait_for("ACTIVE")
