"""The compiler: a front end makes a `unit.Unit`, passes rewrite it, and a back end encodes it.

Importing xDSL is slow, so this module leaves that until something is compiled.
"""

import gc
from collections.abc import Callable

from qpulink.errors import CompileError
from qpulink.program.compiled import CompiledKernel
from qpulink.wire.signature import Signature

__all__ = ["compile_kernel"]


def compile_kernel(
    code: object, name: str | None, *, optimize: bool, target: str, lookup: Callable[[str, object], Signature]
) -> CompiledKernel:
    """Compiles a `@kernel`, a program's text, or the file at a path.

    `name` picks one kernel of a text that has several. `lookup(name, device)` gives the signature of the
    callback that a call binds to. With `optimize=False` every gate is kept.
    """
    # The IR is a large graph of live objects, which the collector would only walk again and again.
    collecting = gc.isenabled()
    gc.disable()
    try:
        from qpulink.compiler import pipeline

        back_end = pipeline.back_end_for(target)
        return back_end(pipeline.prepare(pipeline.read(code, name, lookup), optimize=optimize))
    except RecursionError:
        raise CompileError("the program is nested too deeply to compile") from None
    finally:
        if collecting:
            gc.enable()
