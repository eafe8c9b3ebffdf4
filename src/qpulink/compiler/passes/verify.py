"""Verifies the IR, and blames the line that a faulty operation came from."""

from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import Operation
from xdsl.utils.exceptions import DiagnosticException

from qpulink.compiler.locations import error_at


def verify(module: ModuleOp) -> None:
    for op in module.walk(region_first=True):
        verify_alone(op)


def verify_alone(op: Operation) -> None:
    """Verifies an operation, but not those in its regions."""
    try:
        # `verify` would also count a region's blocks at each terminator, which is quadratic.
        op.verify_()
    except (DiagnosticException, ValueError, LookupError, AttributeError) as error:
        reason = ": ".join(line.rstrip(":") for line in str(error).splitlines() if line)
        raise error_at(op, f"'{op.name}' is not valid: {reason}") from None
