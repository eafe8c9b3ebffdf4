"""The ways across between a host and a controller."""

from qpulink.link.base import Link, Site
from qpulink.link.settings import LinkSettings
from qpulink.link.shm import ShmLink


def make_link(settings: LinkSettings, site: Site) -> Link:
    if settings.name == "shm":
        return ShmLink()
    from qpulink.link.network import NetworkLink  # pydantic is slow to import

    return NetworkLink(settings, site)
