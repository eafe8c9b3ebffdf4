"""The ways across between a host and a controller."""

from qpulink.errors import LinkError
from qpulink.link.base import Link
from qpulink.link.shm import ShmLink

LINKS: dict[str, type[Link]] = {"shm": ShmLink}


def find_link(name: str) -> type[Link]:
    if not isinstance(name, str) or name not in LINKS:
        raise LinkError(f"there is no link named {name!r}; this version has: {', '.join(LINKS)}")
    return LINKS[name]
