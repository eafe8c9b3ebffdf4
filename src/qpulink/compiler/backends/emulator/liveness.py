"""Which registers hold a value that may still be read."""

from collections import defaultdict
from collections.abc import Container, Iterator
from dataclasses import dataclass, field

from qpulink.compiler.backends.emulator.code import Code, Instruction
from qpulink.program.assembler import Label, Register


@dataclass(eq=False, slots=True)
class BasicBlock:
    instructions: list[Instruction] = field(default_factory=list)
    predecessors: list["BasicBlock"] = field(default_factory=list)
    written: set[Register] = field(default_factory=set)
    live_at_end: set[Register] = field(default_factory=set)


def inputs_of(instruction: Instruction) -> Iterator[Register]:
    yield from instruction.reads()
    if instruction.opcode == "move_if":  # which may keep the old value
        yield from instruction.writes()


def analyse_liveness(code: Code, tracked: Container[Register]) -> list[BasicBlock]:
    blocks = _split(code)
    live_at_start = []
    for block in blocks:
        for instruction in block.instructions:
            live_at_start += [
                (block, r) for r in inputs_of(instruction) if r in tracked and r not in block.written
            ]
            block.written.update(instruction.writes())
    while live_at_start:
        block, register = live_at_start.pop()
        for predecessor in block.predecessors:
            if register not in predecessor.live_at_end:
                predecessor.live_at_end.add(register)
                if register not in predecessor.written:
                    live_at_start.append((predecessor, register))
    return blocks


def _split(code: Code) -> list[BasicBlock]:
    labelled: dict[Label, BasicBlock] = defaultdict(BasicBlock)
    blocks = [BasicBlock()]
    for item in code:
        current = blocks[-1]
        if isinstance(item, Label):
            labelled[item].predecessors.append(current)
            blocks.append(labelled[item])
            continue
        current.instructions.append(item)
        if item.jumps:
            labelled[item.label].predecessors.append(current)
        if item.jumps or not item.falls_through:
            blocks.append(BasicBlock(predecessors=[current] if item.falls_through else []))
    return blocks
