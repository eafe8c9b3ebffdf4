"""What a figure depends on."""

import json
import os
import platform
import re
import subprocess
from pathlib import Path
from typing import Any

from qpulink import _native
from qpulink.errors import Error


def run_baseline(program: str, *args: object) -> Any:
    """Runs one of the C programs that are installed beside the native core."""
    command = [str(word) for word in (Path(_native.__file__).with_name(program), *args)]
    try:
        return json.loads(subprocess.run(command, capture_output=True, check=True).stdout)
    except (OSError, subprocess.CalledProcessError) as error:
        raise Error(f"the floor could not be measured: {error}") from None


def describe_machine() -> str:
    model = re.search(r"model name\s*:\s*(.+)", Path("/proc/cpuinfo").read_text())
    processor = model[1] if model else platform.machine()
    return f"{processor}, {len(os.sched_getaffinity(0))} cores, Python {platform.python_version()}"


def stolen_and_total_time() -> tuple[int, int]:
    """Ticks since boot, over all cores."""
    ticks = [int(word) for word in Path("/proc/stat").read_text().split()[1:9]]
    return ticks[7], sum(ticks)
