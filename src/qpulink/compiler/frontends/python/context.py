"""The state of a compilation, and the meaning of names."""

import abc
import ast
import builtins as standard_names
from collections.abc import Callable, Hashable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from types import FunctionType
from typing import Any

from xdsl.dialects.func import FuncOp

from qpulink import ops
from qpulink.compiler.frontends.python import types
from qpulink.compiler.frontends.python.captures import MISSING, Captures
from qpulink.compiler.frontends.python.flow import Flow, Path
from qpulink.compiler.frontends.python.inference import Inference
from qpulink.compiler.frontends.python.layout import to_word
from qpulink.compiler.frontends.python.source import Definition
from qpulink.compiler.frontends.python.values import UNASSIGNED, Constant, Group, Value, constant_of
from qpulink.errors import CompileError, Location
from qpulink.kernels import Kernel
from qpulink.wire.signature import Signature

Arguments = Sequence[Value]
Keywords = Mapping[str, Value]

_OTHER_SPELLINGS = {
    "ccx": "x.ctrl(a, b, target)",
    "ccz": "z.ctrl(a, b, target)",
    "cnot": "cx(control, target)",
    "cswap": "swap.ctrl(control, a, b)",
    "measure": "mz(q)",
}


@dataclass(slots=True)
class Compilation:
    """One pass over a kernel and its sub-kernels. Only `inference` and `captures` outlive it."""

    lookup: Callable[[str, object], Signature]
    inference: Inference
    captures: Captures
    functions: dict[Hashable, tuple[FuncOp, types.Type]] = field(default_factory=dict)
    calling: list[Kernel[..., Any]] = field(default_factory=list)
    constants: dict[int, tuple[object, Constant]] = field(default_factory=dict)
    doubts: list[CompileError] = field(default_factory=list)  # errors, unless a later pass clears them
    array_write: Location | None = None
    array_slice: Location | None = None


@dataclass(eq=False, slots=True)
class Exit:
    """The paths that a `return`, a `break` or a `continue` has taken, out to the qubit scope at `depth`."""

    depth: int
    paths: list[Path] = field(default_factory=list)


@dataclass(eq=False, slots=True)
class Scope:
    """The variables of one call of a function, or of a comprehension inside it."""

    function: FunctionType
    definition: Definition
    names: frozenset[str]
    site: int
    returns: Exit
    check_result: Callable[[Value], Value] = lambda value: value
    is_library: bool = False  # its operations are attributed to the line that called it
    parent: "Scope | None" = None
    loops: list[tuple[Exit, Exit]] = field(default_factory=list)


class Context(Flow, abc.ABC):
    """The function being emitted, and the place in the source that has been reached."""

    def __init__(self, compilation: Compilation, scope: Scope, depth: int) -> None:
        super().__init__(scope.definition.locate(scope.definition.node), compilation.inference, depth)
        self.compilation = compilation
        self.scope = scope
        self.node: ast.AST = scope.definition.node

    @abc.abstractmethod
    def inline(self, function: Callable[..., object], *arguments: Value) -> Value:
        """Compiles a function of `library` in place."""

    @abc.abstractmethod
    def specialize(
        self, kernel: Kernel[..., Any], arguments: Arguments, keywords: Keywords
    ) -> tuple[FuncOp, list[Value], types.Type]:
        """The function that a sub-kernel becomes for these arguments, what to pass it, and its result."""

    @property
    def site(self) -> Hashable:
        return self.scope.site, self.node

    @contextmanager
    def at(self, node: ast.expr | ast.stmt | ast.arg, scope: Scope | None = None) -> Iterator[None]:
        outer = self.node, self.scope, self.location
        self.node, self.scope = node, scope or self.scope
        if not self.scope.is_library:
            self.location = self.scope.definition.locate(node)
        try:
            yield
        finally:
            self.node, self.scope, self.location = outer

    def constant(self, value: object) -> Constant:
        known = self.compilation.constants
        if id(value) not in known:
            known[id(value)] = value, constant_of(value, self.inference)
        return known[id(value)][1]

    def capture(self, key: Hashable, name: str, read: Callable[[], object]) -> Constant | None:
        value = self.compilation.captures.take(key, name, read)
        return None if value is MISSING else self.constant(value)

    def assign(self, name: str, value: Value) -> None:
        kept = value if self.scope.is_library else self.storable(value)
        self.variables[self.scope.site, name] = kept

    def forget(self, scope: Scope) -> None:
        for name in scope.names:
            self.variables.pop((scope.site, name), None)

    def read(self, name: str) -> Value:
        scope: Scope | None = self.scope
        while scope is not None and name not in scope.names:
            scope = scope.parent
        if scope is None:
            return self._read_captured(name)
        value = self.variables.get((scope.site, name), UNASSIGNED)
        unassigned = f"'{name}' is read before it is assigned"
        if value.type is types.UNBOUND:  # so far: an earlier turn of a loop may prove to assign it
            self.compilation.doubts.append(self.error(unassigned, "Give it a value first."))
            self.trap(unassigned)
        if isinstance(value.type, types.Unusable):
            raise self.error(f"'{name}' {value.type.reason}", value.type.hint)
        if isinstance(value, Group) and isinstance(value.type, types.Maybe):
            self.require(to_word(self, value.items[0]), f"UnboundLocalError: {unassigned}")
            value = self.variables[scope.site, name] = value.items[1]
        return value

    def _read_captured(self, name: str) -> Value:
        function = self.scope.function
        free = function.__code__.co_freevars
        if name in free and function.__closure__:
            cell = function.__closure__[free.index(name)]
            found = self.capture(id(cell), name, lambda: _contents(cell))
        else:
            names, builtins = function.__globals__, vars(standard_names)
            if self.scope.is_library:
                return self.constant(names[name] if name in names else builtins[name])
            found = self.capture(
                (id(names), name), name, lambda: names[name] if name in names else builtins.get(name, MISSING)
            )
        if found is None:
            raise self.error(f"the name '{name}' is not defined", _remedy_for_undefined(name))
        return found


def _remedy_for_undefined(name: str) -> str:
    if name in ops.__all__:
        return f"Import it, with 'from qpulink.ops import {name}'."
    if name in _OTHER_SPELLINGS:
        return f"Write it as {_OTHER_SPELLINGS[name]}."
    return "Define it before the kernel is loaded. Gates and qubits come from qpulink.ops."


def _contents(cell: Any) -> object:
    try:
        return cell.cell_contents
    except ValueError:
        return MISSING
