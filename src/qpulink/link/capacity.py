"""How much memory this process can take. Linux grants far more, and kills the process that then uses it."""

import resource
import time
from collections.abc import Iterator
from functools import lru_cache
from pathlib import Path

from qpulink.errors import OutOfMemory

_ALWAYS_AFFORDABLE = 1 << 20


def available_memory() -> int:
    """In bytes, as of up to a second ago."""
    return _measured_during(int(time.monotonic()))


def require_memory(size: int) -> None:
    if size > _ALWAYS_AFFORDABLE and size > (available := _measure()):
        raise OutOfMemory(f"cannot reserve {size} bytes: {available} are available")


@lru_cache(maxsize=1)
def _measured_during(_second: int) -> int:
    return _measure()


def _measure() -> int:
    bounds = [1024 * _field(Path("/proc/meminfo"), "MemAvailable:"), *_cgroup_room()]
    if (limit := resource.getrlimit(resource.RLIMIT_AS)[0]) != resource.RLIM_INFINITY:
        bounds.append(limit - 1024 * _field(Path("/proc/self/status"), "VmSize:"))
    return max(min(bounds), 0)


def _cgroup_room() -> Iterator[int]:
    for folder, limit, usage, cache in _cgroup_files():
        try:
            used = int((folder / usage).read_text()) - _field(folder / "memory.stat", cache)
            yield int((folder / limit).read_text()) - used
        except (OSError, ValueError):  # there is no limit at this level
            continue


@lru_cache(maxsize=1)
def _cgroup_files() -> list[tuple[Path, str, str, str]]:
    membership = Path("/proc/self/cgroup")
    found = []
    for line in membership.read_text().splitlines() if membership.exists() else ():
        _, controllers, group = line.split(":", 2)
        if not controllers:
            root, files = "/sys/fs/cgroup", ("memory.max", "memory.current", "inactive_file")
        elif controllers == "memory":
            root = "/sys/fs/cgroup/memory"
            files = ("memory.limit_in_bytes", "memory.usage_in_bytes", "total_inactive_file")
        else:
            continue
        folders = [Path(f"{root}{level}") for level in (Path(group), *Path(group).parents)]
        found += [(folder, *files) for folder in folders if (folder / files[0]).exists()]
    return found


def _field(path: Path, name: str) -> int:
    words = path.read_text().split()
    return int(words[words.index(name) + 1])
