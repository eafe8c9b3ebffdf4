"""Makes whatever acts on a measured bit wait, on the timeline, for the measurement."""

from collections import defaultdict
from collections.abc import Iterable

from qpulink.compiler.backends.emulator.code import Code, Instruction, closure
from qpulink.program.assembler import Label, Register

_ACTIONS = {
    *("jump_if", "jump_unless"),
    *("gate", "delay", "barrier", "push_controls", "measure", "reset", "allocate_list", "release"),
}
# These wait if their counts were measured, so that the size of a list is always known in time.
_RESIZES = {"list_repeat", "list_slice"}
_STORES = {"list_set", "list_append", "list_extend"}
# What these write may be a list that another register also reaches.
_ALIASES = {"move", "move_if", "list_get", "list_pop"}


def insert_feedback(code: Code) -> Code:
    measured = _measured_registers([item for item in code if isinstance(item, Instruction)])
    result: Code = []
    up_to_date = True
    for item in code:
        if isinstance(item, Instruction) and not up_to_date and not measured.isdisjoint(_needs(item)):
            result.append(Instruction("feedback", (), location=item.location))
            up_to_date = True
        if isinstance(item, Label) or item.opcode == "measure":
            up_to_date = False
        result.append(item)
    return result


def _needs(instruction: Instruction) -> Iterable[Register]:
    if instruction.opcode in _RESIZES:
        return list(instruction.reads())[1:]
    return instruction.reads() if instruction.opcode in _ACTIONS else ()


def _measured_registers(instructions: list[Instruction]) -> set[Register]:
    """The registers that may depend on a measurement, at any time.

    A call's results are not among them: a call that the kernel waits for has stalled every qubit already.
    """
    # A node is a register, and whether the dependence was stored into the list that it holds.
    edges: dict[tuple[Register, bool], list[tuple[Register, bool]]] = defaultdict(list)
    sources = []
    for instruction in instructions:
        reads, writes = list(instruction.reads()), list(instruction.writes())
        if instruction.opcode == "measure":
            sources.append((writes[0], False))
        elif instruction.opcode in _STORES:
            for register in reads[1:]:
                edges[register, False].append((reads[0], True))
        elif writes and instruction.opcode != "list_size":
            for register in reads:
                edges[register, False].append((writes[0], False))
            if instruction.opcode in _ALIASES:
                edges[writes[0], True].append((reads[0], True))
    reached = closure(sources, lambda node: [(node[0], False), *edges.get(node, ())])
    return {register for register, _ in reached if register.word is None}
