"""Removes a gate and its inverse when nothing between them can touch their qubits.

Two operands are known to be different qubits only if they are fixed places in allocations. Any other may be
any qubit, so a gate on it cancels only with its direct neighbour, and no other pair cancels across it.
"""

from collections import defaultdict
from collections.abc import Hashable
from dataclasses import dataclass

from xdsl.dialects import arith
from xdsl.dialects.builtin import IntegerAttr, ModuleOp
from xdsl.ir import Block, Operation, SSAValue
from xdsl.rewriter import Rewriter
from xdsl.traits import Pure

from qpulink.compiler.dialects import quake

_SELF_INVERSE = {quake.GATES[name] for name in ("h", "x", "y", "z", "swap")}


@dataclass(frozen=True, slots=True)
class _Place:
    """A qubit of an allocation."""

    allocation: SSAValue
    index: int = 0


@dataclass(eq=False, slots=True)
class _Gate:
    op: quake.GateOp
    position: int
    qubits: list[Hashable]  # equal entries are the same qubits
    cancelled: bool = False


class _History:
    """The gates that stand since the last operation that nothing may cross."""

    def __init__(self) -> None:
        self._all: list[_Gate] = []
        self._anywhere: list[_Gate] = []
        self._by_place: dict[Hashable, list[_Gate]] = defaultdict(list)

    def add(self, gate: _Gate) -> None:
        if all(isinstance(qubit, _Place) for qubit in gate.qubits):
            joins = [self._by_place[qubit] for qubit in gate.qubits]
            overlaps = [*joins, self._anywhere]
            cannot_clash = len(set(gate.qubits)) == len(gate.qubits)
        else:
            joins, overlaps = [self._anywhere], [self._all]
            cannot_clash = len(gate.qubits) == 1
        previous = max(filter(None, map(_last, overlaps)), key=lambda other: other.position, default=None)
        # A gate that is given one qubit twice must stay, to trap.
        if previous is not None and cannot_clash and _are_inverses(previous, gate):
            previous.cancelled = True
            Rewriter.erase_op(previous.op)
            Rewriter.erase_op(gate.op)
        else:
            for stack in (*joins, self._all):
                stack.append(gate)


def cancel_inverse_gates(module: ModuleOp) -> None:
    for block in list(module.walk_blocks()):
        _cancel_in(block)


def _cancel_in(block: Block) -> None:
    history = _History()
    for position, op in enumerate(list(block.ops)):
        if isinstance(op, quake.GateOp) and not op.results:
            history.add(_Gate(op, position, [_identify(qubit) for qubit in (*op.controls, *op.targets)]))
        elif not _may_be_crossed(op):
            history = _History()


def _may_be_crossed(op: Operation) -> bool:
    return isinstance(op, quake.ExtractRefOp) or op.has_trait(Pure) or op.dialect_name() in ("arith", "math")


def _last(stack: list[_Gate]) -> _Gate | None:
    while stack and stack[-1].cancelled:
        stack.pop()
    return stack[-1] if stack else None


def _identify(qubits: SSAValue) -> Hashable:
    source = qubits.owner
    if isinstance(source, quake.AllocaOp) and qubits.type == quake.ref:
        return _Place(qubits)
    if not isinstance(source, quake.ExtractRefOp):
        return qubits
    index = source.raw_index if source.index is None else _identify_number(source.index)
    if isinstance(index, IntegerAttr) and isinstance(source.vector.owner, quake.AllocaOp):
        return _Place(source.vector, index.value.data)
    return source.vector, index


def _identify_number(value: SSAValue) -> Hashable:
    return value.owner.value if isinstance(value.owner, arith.ConstantOp) else value


def _are_inverses(first: _Gate, second: _Gate) -> bool:
    one, other = first.op, second.op
    return (
        type(one) is type(other)
        and first.qubits == second.qubits
        and one.negations(one.controls) == other.negations(other.controls)
        and (type(one) in _SELF_INVERSE or one.is_adj != other.is_adj)
        and list(map(_identify_number, one.angles)) == list(map(_identify_number, other.angles))
    )
