"""The registry of Python functions that the compiler implements itself."""

import inspect
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from types import MethodType
from typing import TypeVar

from qpulink.compiler.frontends.python.context import Arguments, Context, Keywords
from qpulink.compiler.frontends.python.values import NONE, Value

_Handler = TypeVar("_Handler", bound=Callable[..., Value | None])


@dataclass(frozen=True)
class Intrinsic:
    """`handler` takes the context, and then the values of the call's own arguments."""

    name: str
    handler: Callable[..., Value | None]

    @cached_property
    def _signature(self) -> inspect.Signature:
        return inspect.signature(self.handler)

    def __call__(self, cx: Context, arguments: Arguments, keywords: Keywords) -> Value:
        try:
            self._signature.bind(cx, *arguments, **keywords)
        except TypeError as error:
            _, *parameters = self._signature.parameters.values()
            shown = ", ".join(
                "*" * (p.kind is p.VAR_POSITIONAL) + p.name + "=..." * (p.default is not p.empty)
                for p in parameters
            )
            raise cx.error(f"{self.name}(): {error}", f"In a kernel it is {self.name}({shown}).") from None
        return self.handler(cx, *arguments, **keywords) or NONE


_INTRINSICS: dict[object, Intrinsic] = {}


def key_of(function: object) -> object:
    """Identifies a function. A method is a new object each time that it is looked up."""
    return (id(function.__self__), function.__func__) if isinstance(function, MethodType) else id(function)


def implements(*functions: Callable[..., object]) -> Callable[[_Handler], _Handler]:
    def register(handler: _Handler) -> _Handler:
        _INTRINSICS.update(
            {key_of(function): Intrinsic(function.__name__, handler) for function in functions}
        )
        return handler

    return register


def intrinsic_for(function: object) -> Intrinsic | None:
    return _INTRINSICS.get(key_of(function))
