"""Compiles a Python callback with Numba, to a C function of the dispatcher's wide convention."""

from collections.abc import Callable
from typing import Any

import numba
from numba import types
from numba.core.errors import NumbaError
from numba.extending import intrinsic

from qpulink.errors import CompileError, MarshalError
from qpulink.wire.signature import Signature
from qpulink.wire.types import Scalar, Shape, Type


def compile_callback(name: str, function: Callable[..., Any], signature: Signature) -> Any:
    """Gives a Numba `cfunc`, which owns the machine code."""
    # Bounds are checked so that a bad index is an exception, as in Python, and not a wrong answer.
    compiled = numba.njit(boundscheck=True)(getattr(function, "py_func", function))
    received = tuple(map(_received_type, signature.parameters))
    try:
        compiled.compile(received)
    except (NumbaError, numba.core.errors.UnsupportedBytecodeError) as error:
        raise CompileError(f"Numba cannot compile callback '{name}': {error}") from None
    _check_result(compiled.overloads[received].signature.return_type, signature)

    parameters, source = _adapter(signature)
    scope = {"callback": compiled, "carray": numba.carray, "float64": types.float64, "int64": types.int64}
    exec(source, scope)
    c_types = tuple(parameters.values())
    adapter = numba.njit(types.void(*c_types))(scope["adapter"])
    scope["guarded"] = _guard(adapter.overloads[c_types])
    exec(
        f"def entry({', '.join(parameters)}): return guarded(({''.join(f'{p}, ' for p in parameters)}))",
        scope,
    )
    return numba.cfunc(types.int32(*c_types))(scope["entry"])


def _exact(scalar: Scalar) -> Any:
    return types.boolean if scalar is Scalar.BOOL else getattr(types, scalar.value)


def _wide(scalar: Scalar) -> Any:
    return types.float64 if scalar.is_float else types.int64


def _received_type(type_: Type) -> Any:
    """Scalars and lists are as wide as Python's, so that arithmetic on them does not overflow early."""
    element = types.boolean if type_.scalar is Scalar.BOOL else _wide(type_.scalar)
    if type_.shape is Shape.SCALAR:
        return element
    return types.List(element) if type_.shape is Shape.LIST else types.Array(_exact(type_.scalar), 1, "C")


def _check_result(returned: Any, signature: Signature) -> None:
    if signature.returns_tuple:
        fields = list(returned) if isinstance(returned, types.BaseTuple) else []
    else:
        fields = [] if returned is types.none else [returned]
    if len(fields) != len(signature.results) or not all(map(_converts, fields, signature.results)):
        raise MarshalError(f"it returns {returned}, and its signature is {signature}")


def _converts(returned: Any, declared: Type) -> bool:
    if declared.is_vector:
        if (
            not isinstance(returned, types.List | types.UniTuple | types.Array)
            or getattr(returned, "ndim", 1) != 1
        ):
            return False
        returned = returned.dtype
    return isinstance(returned, types.Boolean | types.Integer) or (
        declared.scalar.is_float and isinstance(returned, types.Float)
    )


def _adapter(signature: Signature) -> tuple[dict[str, Any], str]:
    """The C parameters, and the source of a function that takes them and calls `callback`."""
    parameters: dict[str, Any] = {}
    arguments = []
    for i, type_ in enumerate(signature.parameters):
        widen = "bool" if type_.scalar is Scalar.BOOL else _wide(type_.scalar).name
        if not type_.is_vector:
            parameters[f"a{i}"] = types.uint8 if type_.scalar is Scalar.BOOL else _exact(type_.scalar)
            arguments.append(f"{widen}(a{i})")
            continue
        parameters |= {f"a{i}": types.CPointer(_exact(type_.scalar)), f"n{i}": types.int64}
        array = f"carray(a{i}, n{i})"
        arguments.append(f"[{widen}(each) for each in {array}]" if type_.shape is Shape.LIST else array)

    lines = [f"result = callback({', '.join(arguments)})"]
    for i, type_ in enumerate(signature.results):
        value = f"result[{i}]" if signature.returns_tuple else "result"
        parameters[f"r{i}"] = types.CPointer(_wide(type_.scalar))
        if type_.is_vector:
            parameters[f"size{i}"] = types.CPointer(types.int64)
            lines.append(
                f"for k in range(min(len({value}), size{i}[0])): {_store(f'r{i}[k]', f'{value}[k]', type_)}"
            )
            lines.append(f"size{i}[0] = len({value})")
        else:
            lines.append(_store(f"r{i}[0]", value, type_))
    return parameters, "\n    ".join([f"def adapter({', '.join(parameters)}):", *lines])


def _store(place: str, value: str, type_: Type) -> str:
    if type_.scalar.is_float:
        return f"{place} = {value}"
    return f"{place} = {value}; assert ({place} < 0) == ({value} < 0), 'an unsigned result does not fit i64'"


def _guard(compiled: Any) -> Any:
    """Calls compiled code. If it raises, leaves the exception set for the dispatcher and returns 1.

    Numba's own `cfunc` wrapper would print the exception and return 0.
    """

    def generate(context: Any, builder: Any, _signature: Any, values: Any) -> Any:
        context.add_linking_libs([compiled.library])
        arguments = [builder.extract_value(values[0], i) for i in range(len(compiled.signature.args))]
        status, _ = context.call_internal_no_propagate(
            builder, compiled.fndesc, compiled.signature, arguments
        )
        with builder.if_then(status.is_error, likely=False):
            python = context.get_python_api(builder)
            state = python.gil_ensure()
            context.call_conv.raise_error(builder, python, status)
            python.gil_release(state)
        return builder.zext(status.is_error, context.get_value_type(types.int32))

    return intrinsic(lambda _context, arguments: (types.int32(arguments), generate))
