"""C++ test programs, for the parts of the native core that Python does not see."""

import os
import subprocess

from support import ROOT


def run_program(*command, stdin=""):
    """What it prints. A sanitizer that was loaded for Python is kept from it."""
    environment = {name: value for name, value in os.environ.items() if name != "LD_PRELOAD"}
    done = subprocess.run(command, input=stdin, capture_output=True, text=True, env=environment, timeout=200)
    assert done.returncode == 0, done.stderr
    return done.stdout


def build_program(folder, name, *sources):
    """Compiles tests/native/<name>.cpp with these files of the core."""
    core, program = ROOT / "src" / "native", folder / name
    files = [ROOT / "tests" / "native" / f"{name}.cpp", *(core / source for source in sources)]
    run_program("c++", "-std=c++20", "-O2", "-Wall", "-Wextra", f"-I{core}", "-o", program, *files)
    return program
