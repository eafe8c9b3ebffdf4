"""Derives the signatures of a Quake kernel and of its device calls from their types."""

from collections.abc import Sequence

from xdsl.dialects import arith
from xdsl.dialects.builtin import IntegerAttr, f32, f64, i1, i8, i16, i32, i64
from xdsl.dialects.func import FuncOp
from xdsl.ir import Attribute, Operation

from qpulink.compiler.dialects import cc
from qpulink.compiler.locations import error_at
from qpulink.compiler.passes.verify import verify_alone
from qpulink.wire.signature import Signature
from qpulink.wire.types import Scalar, Shape, Type

_SCALARS: dict[Attribute, Scalar] = {
    i1: Scalar.BOOL,
    i8: Scalar.I8,
    i16: Scalar.I16,
    i32: Scalar.I32,
    i64: Scalar.I64,
    f32: Scalar.F32,
    f64: Scalar.F64,
}


def signature_of_kernel(function: FuncOp) -> Signature:
    verify_alone(function)
    results: Sequence[Attribute] = function.function_type.outputs.data
    is_tuple = len(results) > 1
    if len(results) == 1 and isinstance(results[0], cc.StructType):
        results, is_tuple = results[0].fields.data, True
    return Signature(
        tuple(_wire_type(function, "a kernel's parameter", type_) for type_ in function.function_type.inputs),
        tuple(_wire_type(function, "a kernel's result", type_) for type_ in results),
        is_tuple,
    )


def resolve_device_call(op: cc.DeviceCallOp) -> None:
    """Gives a parsed call the signature and the device that a back end reads."""
    verify_alone(op)
    if op.blocks or op.threads:
        raise error_at(op, "'cc.device_call' with a grid of blocks and threads is not supported")
    if "by_ref_vec_arg_indices" in op.attributes:
        raise error_at(op, "'cc.device_call' with an output vector is not supported")
    if op.device_id is not None:
        source = op.device_id.owner
        if not isinstance(source, arith.ConstantOp) or not isinstance(source.value, IntegerAttr):
            raise error_at(op, "the device of a 'cc.device_call' must be a constant integer")
        op.device = cc.DeviceAttr(source.value.value.data)
    parameters = tuple(_wire_type(op, "a device call's argument", value.type) for value in op.arguments)
    results = tuple(_wire_type(op, "a device call's result", value.type) for value in op.outputs)
    op.signature = cc.SignatureAttr(Signature(parameters, results, len(results) > 1))


def _wire_type(op: Operation, role: str, type_: Attribute) -> Type:
    element, shape = (
        (type_.element, Shape.LIST) if isinstance(type_, cc.SequenceType) else (type_, Shape.SCALAR)
    )
    if element not in _SCALARS:
        raise error_at(op, f"the type '{type_}' is not supported as {role}")
    return Type(_SCALARS[element], shape)
