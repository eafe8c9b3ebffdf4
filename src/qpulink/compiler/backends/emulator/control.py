"""Lowers calls, which are inlined, and cc's structured control flow."""

from collections.abc import Sequence

from xdsl.dialects import cf, func
from xdsl.ir import Region, SSAValue

from qpulink.compiler.backends.emulator.emitter import Emitter, lowers
from qpulink.compiler.backends.emulator.regions import (
    Destination,
    Exits,
    bind,
    branch,
    count_exits,
    lower_region,
)
from qpulink.compiler.dialects import cc


def inline(emitter: Emitter, callee: str, arguments: Sequence[SSAValue], results: Sequence[SSAValue]) -> None:
    body = emitter.functions[callee].body
    after = Destination(emitter, results, count_exits(body, func.ReturnOp))
    bind(emitter, _arguments_of(body), arguments)
    lower_region(emitter, body, {func.ReturnOp: after.take})
    after.place()


@lowers(func.CallOp)
def _call(emitter: Emitter, op: func.CallOp) -> None:
    inline(emitter, op.callee.root_reference.data, op.arguments, op.res)


@lowers(cf.AssertOp)
def _assert(emitter: Emitter, op: cf.AssertOp) -> None:
    emitter.require(emitter[op.arg], op.msg.data)


@lowers(cc.ScopeOp)
def _scope(emitter: Emitter, op: cc.ScopeOp) -> None:
    after = Destination(emitter, op.outputs, _count_continues(op.body))
    _run(emitter, op.body, (), after)
    after.place()


@lowers(cc.IfOp)
def _if(emitter: Emitter, op: cc.IfOp) -> None:
    after = Destination(emitter, op.outputs, sum(map(_count_continues, op.regions)))
    branch(
        emitter,
        op.condition,
        lambda: _run(emitter, op.then_region, op.wires, after),
        lambda: _run(emitter, op.else_region, op.wires, after),
    )
    after.place()


@lowers(cc.LoopOp)
def _loop(emitter: Emitter, op: cc.LoopOp) -> None:
    body_first = bool(op.post_condition.value.data)
    has_step = bool(op.step_region.blocks)
    else_region = op.else_region if op.else_region is not None and op.else_region.blocks else None

    tests = count_exits(op.while_region, cc.ConditionOp)
    continues = count_exits(op.body_region, cc.ContinueOp)
    steps = count_exits(op.step_region, cc.ContinueOp) if has_step else continues
    endings = tests if else_region is None else count_exits(else_region, cc.ContinueOp)

    test = Destination(emitter, _arguments_of(op.while_region), steps + (not body_first))
    body = Destination(emitter, _arguments_of(op.body_region), tests + body_first)
    step = Destination(emitter, _arguments_of(op.step_region), continues) if has_step else test
    after = Destination(emitter, op.outputs, endings + count_exits(op.body_region, cc.BreakOp))
    failed = after if else_region is None else Destination(emitter, _arguments_of(else_region), tests)

    def decide(end: cc.ConditionOp) -> None:
        branch(emitter, end.condition, lambda: body.jump(end.arguments), lambda: failed.jump(end.arguments))

    parts: list[tuple[Destination, Region, Exits]] = [
        (body, op.body_region, {cc.ContinueOp: step.take, cc.BreakOp: after.take})
    ]
    if has_step:
        parts.append((step, op.step_region, {cc.ContinueOp: test.take}))
    parts.insert(len(parts) if body_first else 0, (test, op.while_region, {cc.ConditionOp: decide}))
    if else_region is not None:
        parts.append((failed, else_region, {cc.ContinueOp: after.take}))

    (body if body_first else test).jump(op.initial)
    for start, region, exits in parts:
        start.place()
        lower_region(emitter, region, exits)
    after.place()


def _arguments_of(region: Region) -> Sequence[SSAValue]:
    return () if region.first_block is None else region.first_block.args


def _count_continues(region: Region) -> int:
    return count_exits(region, cc.ContinueOp) if region.blocks else 1


def _run(emitter: Emitter, region: Region, arguments: Sequence[SSAValue], after: Destination) -> None:
    """An empty region passes its arguments on."""
    if region.blocks:
        bind(emitter, _arguments_of(region), arguments)
        lower_region(emitter, region, {cc.ContinueOp: after.take})
    else:
        after.jump(arguments)
