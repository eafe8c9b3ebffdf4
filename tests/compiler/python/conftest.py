import itertools
import linecache
import math
import textwrap

import numpy as np
import pytest
from numpy.typing import NDArray

import qpulink as ql
from qpulink import ops

_FILES = itertools.count()


@pytest.fixture
def define():
    """Runs source text the way that a notebook does, and gives the kernel `k` that it defines."""
    files = []

    def run(text, **names):
        files.append(f"/kernels/{next(_FILES)}/example.py")
        text = textwrap.dedent(text).lstrip("\n")
        linecache.cache[files[-1]] = len(text), None, text.splitlines(keepends=True), files[-1]
        namespace = {name: getattr(ops, name) for name in ops.__all__}
        namespace |= {"ql": ql, "np": np, "math": math, "NDArray": NDArray, **names}
        exec(compile(text, files[-1], "exec"), namespace)
        return namespace["k"] if isinstance(namespace["k"], ql.Kernel) else ql.kernel(namespace["k"])

    yield run
    for file in files:
        linecache.cache.pop(file, None)
