"""Computes a value straight into the register that it would be moved to."""

from collections import Counter
from dataclasses import replace
from typing import cast

from qpulink.compiler.backends.emulator.code import Code, Instruction
from qpulink.program.assembler import Label, Operand, Register
from qpulink.program.compiled import Call
from qpulink.wire.types import Shape


def coalesce_moves(code: Code) -> Code:
    """Turns `t = f(x); ...; x = t` into `x = f(x); ...`, within a stretch that has no label and no jump."""
    instructions = [item for item in code if isinstance(item, Instruction)]
    writes = Counter(register for item in instructions for register in item.writes())
    unseen_reads = Counter(register for item in instructions for register in item.reads())
    renamed: dict[Register, Register] = {}
    dropped: set[Instruction] = set()
    written_at: dict[Register, int] = {}
    touched_at: dict[Register, int] = {}
    for position, item in enumerate(code):
        if isinstance(item, Label) or item.jumps:
            written_at = {}
            continue
        for register in item.reads():
            if register in written_at:
                unseen_reads[register] -= 1
        if item.opcode == "move":
            target, source = cast(tuple[Register, Register], item.operands)
            is_local = source in written_at and writes[source] == 1 and not unseen_reads[source]
            if is_local and touched_at.get(target, -1) <= written_at[source]:
                renamed[source] = target
                dropped.add(item)
                writes[target] += 1  # it now lives from an earlier point, so it must keep its own name
        if not _reads_after_writing(item):
            written_at.update(dict.fromkeys(item.writes(), position))
        for register in (*item.reads(), *item.writes()):
            touched_at[register] = position

    def rename(operand: Operand) -> Operand:
        if isinstance(operand, list):
            return [renamed.get(register, register) for register in cast(list[Register], operand)]
        return renamed.get(operand, operand) if isinstance(operand, Register) else operand

    def rewrite(item: Instruction | Label) -> Instruction | Label:
        return item if isinstance(item, Label) else replace(item, operands=tuple(map(rename, item.operands)))

    return [rewrite(item) for item in code if item not in dropped] if renamed else code


def _reads_after_writing(instruction: Instruction) -> bool:
    """A call finds its output vectors in its arguments' registers, after it has stored its results."""
    call = instruction.operands[0] if instruction.opcode == "call_collect" else None
    return isinstance(call, Call) and any(type_.shape is Shape.OUT for type_ in call.signature.parameters)
