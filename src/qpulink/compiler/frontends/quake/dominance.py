"""Refuses a value that is used on a path where it has not been defined. xDSL does not check this."""

from xdsl.ir import Block, Operation, Region

from qpulink.compiler.blocks import in_order, successors_of
from qpulink.compiler.locations import error_at


def check_dominance(function: Operation) -> None:
    for op in function.walk():
        for region in op.regions:
            if region.first_block is not region.last_block:
                _check(region)


def _check(region: Region) -> None:
    bits = {block: 1 << number for number, block in enumerate(in_order(region))}
    for block, dominators in _dominators(bits).items():
        for op in block.walk():
            for operand in op.operands:
                owner = operand.owner
                home = owner if isinstance(owner, Block) else owner.parent
                if home in bits and not bits[home] & dominators:
                    raise error_at(op, "a value is used on a path where it is not defined")


def _dominators(bits: dict[Block, int]) -> dict[Block, int]:
    """For each block, the bits of those that every path to it passes."""
    dominators = {block: 1 if bit == 1 else -1 for block, bit in bits.items()}
    previous = None
    while dominators != previous:
        previous = dict(dominators)
        for block in bits:
            for successor in successors_of(block):
                dominators[successor] &= dominators[block] | bits[successor]
    return dominators
