"""How an operation remembers the source that it came from.

The location sits in xDSL's own `Operation.location`, so it follows an operation that is moved or cloned,
and it takes no part in printing or comparing the IR.
"""

from typing import TypeVar, cast

from xdsl.dialects.builtin import LocationAttr
from xdsl.ir import Data, Operation
from xdsl.irdl import irdl_attr_definition
from xdsl.parser import AttrParser
from xdsl.printer import Printer

from qpulink.errors import CompileError, Location

_Op = TypeVar("_Op", bound=Operation)


@irdl_attr_definition
class _Source(Data[Location]):
    name = "qpulink.source"

    @classmethod
    def parse_parameter(cls, parser: AttrParser) -> Location:
        with parser.in_angle_brackets():
            file = parser.parse_str_literal()
            parser.parse_punctuation(":")
            return Location(file, parser.parse_integer())

    def print_parameter(self, printer: Printer) -> None:
        with printer.in_angle_brackets():
            printer.print_string_literal(self.data.file)
            printer.print_string(f":{self.data.line}")


def located(op: _Op, location: Location | None) -> _Op:
    """Attributes `op` to `location`, and returns it."""
    if location is not None:
        op.location = cast(LocationAttr, _Source(location))
    return op


def location_of(op: Operation) -> Location | None:
    source: object = op.location
    return source.data if isinstance(source, _Source) else None


def error_at(op: Operation, message: str, hint: str | None = None) -> CompileError:
    return CompileError(message, location_of(op), hint)
