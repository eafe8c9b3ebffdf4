"""Removes the operations whose results are unused, unless they have an effect or can trap."""

from xdsl.dialects import arith, math
from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import Operation, OpResult
from xdsl.traits import Pure

from qpulink.compiler.dialects import quake

# MLIR leaves a bad operand of these undefined, and the machine traps on it.
_MAY_TRAP = {
    *(arith.DivSIOp, arith.DivUIOp, arith.FloorDivSIOp, arith.RemSIOp, arith.RemUIOp),
    *(arith.ShLIOp, arith.ShRSIOp, arith.ShRUIOp, arith.FPToSIOp, arith.FPToUIOp, math.IPowIOp),
}


def remove_dead_code(module: ModuleOp) -> None:
    waiting = list(module.walk())
    while waiting:
        op = waiting.pop()
        if op.parent is not None and _is_unused(op) and _is_harmless(op):
            waiting += (operand.op for operand in op.operands if isinstance(operand, OpResult))
            op.parent.erase_op(op)


def _is_unused(op: Operation) -> bool:
    return bool(op.results) and all(result.first_use is None for result in op.results)


def _is_harmless(op: Operation) -> bool:
    if isinstance(op, quake.ExtractRefOp):
        vector = op.vector.type
        assert isinstance(vector, quake.VeqType)
        return op.index is None and 0 <= op.raw_index.value.data < vector.size.data
    return op.has_trait(Pure) and type(op) not in _MAY_TRAP
