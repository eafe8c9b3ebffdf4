"""Finds the text of the definition that made a function.

Files get edited and cells get run again, so a text counts only if it compiles to the function's own code.
"""

import ast
import contextlib
import dis
import functools
import inspect
import os
import sys
import warnings
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from types import CodeType, FunctionType

from qpulink.errors import CompileError, Location

# The opcodes that differ with what else was compiled along with a function.
_ALIASES = {"LOAD_METHOD": "LOAD_ATTR"}
_IGNORED = {"PUSH_NULL", "NOP", "EXTENDED_ARG", "RESUME", "PRECALL", "NOT_TAKEN"}
_JUMPS = {*dis.hasjrel, *dis.hasjabs}


@dataclass(frozen=True, slots=True, eq=False)
class Definition:
    node: ast.FunctionDef | ast.AsyncFunctionDef
    file: str
    lines: Sequence[str]

    def locate(self, node: ast.expr | ast.stmt | ast.arg) -> Location:
        text = self.lines[node.lineno - 1]
        end = _characters(text, node.end_col_offset or 0) if node.end_lineno == node.lineno else None
        return Location(self.file, node.lineno, text, _characters(text, node.col_offset), end)


def definition_of(function: FunctionType, remembered: Sequence[str] = ()) -> Definition:
    """`remembered` holds the lines of the function's file when it was defined, if they were known."""
    code = function.__code__
    for text in _candidates(function, remembered):
        if definition := _match(text, code.co_filename, code):
            return definition
    location = Location(code.co_filename, code.co_firstlineno)
    if os.path.isfile(code.co_filename):
        problem = "has changed since it was defined"
        hint = "Import the module again with importlib.reload, or restart Python."
    else:
        problem = "is not available"
        hint = (
            "Define it in a file or a notebook cell: Python keeps no source for exec, a pipe or its old REPL."
        )
    raise CompileError(f"the source of the kernel '{code.co_name}' {problem}", location, hint)


def _characters(text: str, offset: int) -> int:
    return offset if text.isascii() else len(text.encode()[:offset].decode(errors="ignore"))


def _candidates(function: FunctionType, remembered: Sequence[str]) -> Iterator[str]:
    yield "".join(remembered)
    with contextlib.suppress(OSError, SyntaxError, UnicodeError):
        yield "".join(inspect.findsource(function)[0])
    if function.__code__.co_filename == "<string>":  # the argument of python -c
        yield from sys.orig_argv
    if function.__code__.co_filename == "<stdin>":
        with contextlib.suppress(OSError, UnicodeError):  # it can be read again if it is a file
            yield os.pread(0, os.fstat(0).st_size, 0).decode()


@functools.lru_cache(maxsize=256)
def _match(text: str, file: str, code: CodeType) -> Definition | None:
    found = _definitions(text, file).get((code.co_name, code.co_firstlineno))
    if found is None:
        return None
    definition, compiled = found
    if compiled == code:
        return definition
    rewritten: set[int] = set()
    if any("@pytest_ar" in inner.co_names for inner in _nested(code)):  # pytest has replaced the asserts
        for node in ast.walk(definition.node):
            if isinstance(node, ast.Assert):
                rewritten.update(range(node.lineno, (node.end_lineno or node.lineno) + 1))
    return definition if _fingerprint(compiled, rewritten) == _fingerprint(code, rewritten) else None


@functools.lru_cache(maxsize=16)
def _definitions(text: str, file: str) -> dict[tuple[str, int], tuple[Definition, CodeType]]:
    """The functions of a text, by name and first line."""
    try:
        with warnings.catch_warnings(action="ignore"):  # Python has given them once already
            tree = ast.parse(text)
            module = compile(text, file, "exec", ast.PyCF_ALLOW_TOP_LEVEL_AWAIT, dont_inherit=True)
    except (SyntaxError, ValueError, RecursionError):
        return {}
    codes = {(code.co_name, code.co_firstlineno): code for code in _nested(module)}
    lines, found = text.replace("\r\n", "\n").split("\n"), {}
    for node in ast.walk(tree):
        if isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef):
            key = node.name, min([node.lineno, *(decorator.lineno for decorator in node.decorator_list)])
            if key in codes:
                found[key] = Definition(node, file, lines), codes[key]
    return found


def _nested(code: CodeType) -> Iterator[CodeType]:
    yield code
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _nested(constant)


def _fingerprint(function: CodeType, rewritten: set[int]) -> set[object]:
    """What a function does at which place in its text, apart from the lines that were rewritten."""
    marks: set[object] = {function.co_varnames[: function.co_argcount + function.co_kwonlyargcount]}
    for code in _nested(function):
        for step in dis.get_instructions(code):
            line = step.positions.lineno if step.positions else None
            is_jump = step.opcode in _JUMPS
            if line is None or line in rewritten or step.opname in _IGNORED or (is_jump and rewritten):
                continue
            argument = step.argval if isinstance(step.argval, frozenset) else repr(step.argval)
            if is_jump or isinstance(step.argval, CodeType):
                argument = ""
            marks.add((step.positions, _ALIASES.get(step.opname, step.opname), argument))
    return marks
