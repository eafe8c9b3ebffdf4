"""Facts about a syntax tree alone."""

import ast
from collections.abc import Iterable

_IN_A_CALLBACK = "Do this in a callback, or outside the kernel."
_SUB_KERNEL = "Define it outside, marked @ql.kernel."
_UNSUPPORTED: list[tuple[tuple[type[ast.AST], ...], str, str]] = [
    ((ast.FunctionDef, ast.AsyncFunctionDef, ast.Lambda), "a nested function", _SUB_KERNEL),
    ((ast.Dict, ast.DictComp), "a dict", "Use a list or a tuple."),
    ((ast.Set, ast.SetComp), "a set", "Use a list or a tuple."),
    ((ast.JoinedStr,), "an f-string", "Pass the values to a callback, and format them there."),
    ((ast.Try, ast.TryStar), "'try'", "An error in a kernel ends the launch. Test for it with 'if'."),
    ((ast.Import, ast.ImportFrom), "'import'", "Import it outside the kernel."),
    (
        (ast.Global, ast.Nonlocal),
        "assignment to an outer variable",
        "Return the value, or pass it to a callback.",
    ),
    ((ast.Match,), "'match'", "Use 'if' and 'elif'."),
    ((ast.Delete,), "'del'", "Use pop() to remove an element of a list."),
    ((ast.With,), "'with'", _IN_A_CALLBACK),
    ((ast.Raise,), "a bare 'raise'", "Name the error, as in 'raise ValueError(...)'."),
    ((ast.ClassDef,), "a class", "Use a tuple."),
    ((ast.Yield, ast.YieldFrom), "'yield'", "Return a list."),
    ((ast.NamedExpr,), "':=' inside a comprehension", "Write it as a loop."),
    ((ast.Slice,), "a slice among several indices", "Index one dimension at a time."),
]


def unsupported(node: ast.AST) -> tuple[str, str]:
    """The message and the hint for syntax that a kernel may not use."""
    matching = ((what, hint) for kinds, what, hint in _UNSUPPORTED if isinstance(node, kinds))
    what, hint = next(matching, ("this syntax", _IN_A_CALLBACK))
    return f"{what} is not supported in a kernel", hint


def assigned_names(nodes: Iterable[ast.AST]) -> list[str]:
    """The variables that these assign in their own scope."""
    names, waiting = set(), list(nodes)
    while waiting:
        node = waiting.pop()
        if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store):
            names.add(node.id)
        elif not isinstance(node, ast.comprehension):
            waiting += ast.iter_child_nodes(node)
    return sorted(names)
