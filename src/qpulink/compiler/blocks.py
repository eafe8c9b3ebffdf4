"""The control-flow graph of a region."""

from xdsl.ir import Block, Region


def successors_of(block: Block) -> list[Block]:
    return [] if block.last_op is None else list(block.last_op.successors)


def in_order(region: Region) -> list[Block]:
    """The reachable blocks in reverse post-order, which puts each definition before its uses."""
    first = region.first_block
    if first is None:
        return []
    finished, seen, path = [], {first}, [(first, successors_of(first))]
    while path:
        block, waiting = path[-1]
        if not waiting:
            finished.append(block)
            path.pop()
        elif (successor := waiting.pop()) not in seen:
            seen.add(successor)
            path.append((successor, successors_of(successor)))
    return finished[::-1]
