"""Chooses the card, the port and the GID that a "verbs" link uses."""

import contextlib
import ipaddress
from typing import Any, NamedTuple

from qpulink.errors import DeviceUnavailable, LinkError
from qpulink.link.base import Site
from qpulink.link.rdma_core import ALTERNATIVE, Pyverbs
from qpulink.link.settings import MTUS, LinkSettings


class Source(NamedTuple):
    """An IPv4 address that a card can send RoCE v2 from. The fields are named as the settings are."""

    address: str
    card: str
    card_port: int
    gid_index: int
    mtu: int
    is_active: bool

    def __str__(self) -> str:
        state = "" if self.is_active else ", down"
        return f"{self.address} ({self.card}, port {self.card_port}, GID {self.gid_index}{state})"


def find_sources(verbs: Pyverbs) -> list[Source]:
    """By name, since the library's order varies. Raises `DeviceUnavailable` if there are none."""
    try:
        cards = sorted(device.name.decode() for device in verbs.device.get_device_list())
    except verbs.Error:  # the kernel has no RDMA support loaded
        cards = []
    if not cards:
        raise DeviceUnavailable(
            "the 'verbs' link found no RDMA card. Load your card's driver and install ibverbs-providers, or "
            f"make one in software with `rdma link add rxe0 type rxe netdev INTERFACE`. {ALTERNATIVE}"
        )
    sources, faults = list[Source](), ""
    for card in cards:
        try:
            with contextlib.closing(verbs.device.Context(name=card)) as context:
                sources += _sources_on(verbs, card, context)
        except verbs.Error as error:  # another card may do
            faults += f" {card} cannot be used: {error}."
    if not sources:
        raise DeviceUnavailable(
            f"no RDMA card ({', '.join(cards)}) has a RoCE v2 GID for an IPv4 address; give such an address "
            f"to a card's Ethernet interface.{faults} {ALTERNATIVE}"
        )
    return sources


def choose_source(sources: list[Source], settings: LinkSettings, site: Site) -> Source:
    """The first active one that has all that was asked for, with the MTU to use."""
    options = {name: getattr(settings, name) for name in ("address", "card", "card_port", "gid_index")}
    wanted = {name: value for name, value in options.items() if value is not None}
    advice = ""
    is_placed = wanted.keys() & {"address", "card", "gid_index"}
    if not is_placed and site.address and not ipaddress.IPv4Address(site.address).is_loopback:
        wanted["address"] = site.address
        advice = (
            ". That address is the control channel's; to use another, set address or card in LinkSettings"
        )
    for source in sources:
        if source.is_active and all(getattr(source, name) == value for name, value in wanted.items()):
            if settings.mtu and settings.mtu > source.mtu:
                raise LinkError(f"mtu={settings.mtu} does not fit {source}, which takes {source.mtu}")
            return source._replace(mtu=settings.mtu or source.mtu)
    asked = ", ".join(f"{name}={value!r}" for name, value in wanted.items())
    raise DeviceUnavailable(
        f"no active RDMA port has a RoCE v2 GID{asked and ' with '}{asked}; there are: "
        f"{', '.join(map(str, sources))}{advice}"
    )


def _sources_on(verbs: Pyverbs, card: str, context: Any) -> list[Source]:
    ports = {
        number: context.query_port(number) for number in range(1, context.query_device().phys_port_cnt + 1)
    }
    mtus = {verbs.constant(f"MTU_{mtu}"): mtu for mtu in MTUS}
    sources = []
    for entry in context.query_gid_table(sum(port.gid_tbl_len for port in ports.values())):
        number, index = entry.port_num, entry.gid_index
        address = ipaddress.IPv6Address(context.query_gid(number, index).gid).ipv4_mapped
        if address and entry.gid_type == verbs.constant("GID_TYPE_ROCE_V2"):
            is_active = ports[number].state == verbs.constant("PORT_ACTIVE")
            sources.append(
                Source(str(address), card, number, index, mtus[ports[number].active_mtu], is_active)
            )
    return sources
