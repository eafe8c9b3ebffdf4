"""Each pass on a short text, and the text that must come out."""

from pathlib import Path

import pytest
from compiler.quake_text import allocate, compile_text, function, gate, measure, read

import qpulink as ql
from qpulink.compiler.passes.cancel_gates import cancel_inverse_gates
from qpulink.compiler.passes.dead_code import remove_dead_code

H, X, T, T_INVERSE = gate("h", "%a"), gate("x", "%a"), gate("t", "%a"), gate("t<adj>", "%a")
CX, X_B = gate("x", "%b", controls=["%a"]), gate("x", "%b")
X_ANY, X_SECOND = gate("x", "%any"), gate("x", "%second")
CALL = "cc.device_call @f() : () -> ()"


def kernel(body):
    return function(
        "@k(%i: i64, %x: f64, %y: f64) -> i64",
        allocate("%a", "%b"),
        "%v = quake.alloca !quake.veq<2>",
        "%any = quake.extract_ref %v[%i] : (!quake.veq<2>, i64) -> !quake.ref",
        *body,
        "return %i : i64",
    )


def element(name, index):
    return f"{name} = quake.extract_ref %v[{index}] : (!quake.veq<2>) -> !quake.ref"


def assert_rewrites(rewrite, before, after):
    module = read(kernel(before)).module
    rewrite(module)
    module.verify()
    assert str(module) == str(read(kernel(after)).module)


SECOND, AGAIN = element("%second", 1), element("%again", 1)
CANCELLED = {
    "a pair": ([H, H], []),
    "pairs within pairs": ([H, T, CX, CX, T_INVERSE, H, X], [X]),
    "across another qubit": ([H, X_B, H], [X_B]),
    "a rotation": ([gate("rz", "%a", angles=["%x"]), gate("rz<adj>", "%a", angles=["%x"])], []),
    "one qubit by two names": ([SECOND, X_SECOND, AGAIN, gate("x", "%again")], [SECOND, AGAIN]),
    "neighbours on an unknown qubit": ([X_ANY, X_ANY], []),
}
KEPT = {
    "not inverses": [T, T],
    "other angles": [gate("rz", "%a", angles=["%x"]), gate("rz<adj>", "%a", angles=["%y"])],
    "other controls": [CX, gate("x", "%b", controls=["%a"], negated=[True])],
    "control and target exchanged": [CX, gate("x", "%a", controls=["%b"])],
    "a gate on the control": [CX, H, CX],
    "a qubit that may be the same": [SECOND, X_SECOND, gate("h", "%any"), X_SECOND],
    "a gate that may be on that qubit": [SECOND, X_ANY, gate("h", "%second"), X_ANY],
    "the whole vector": [SECOND, X_SECOND, "quake.h %v : (!quake.veq<2>) -> ()", X_SECOND],
    "a pair that may trap": [SECOND, *[gate("x", "%any", controls=["%second"])] * 2],
    "a call": [H, CALL, H],
    "a delay": [H, '"quake.delay"(%i, %b) : (i64, !quake.ref) -> ()', H],
    "a barrier": [H, '"quake.barrier"() : () -> ()', H],
    "a measurement": [H, measure("%m", "%b"), H],
    "a region": [H, "cc.scope {", CALL, "}", H],
}


@pytest.mark.parametrize("case", CANCELLED)
def test_inverse_gates_cancel(case):
    assert_rewrites(cancel_inverse_gates, *CANCELLED[case])


@pytest.mark.parametrize("case", KEPT)
def test_other_gates_stay(case):
    assert_rewrites(cancel_inverse_gates, KEPT[case], KEPT[case])


def test_dead_code_goes_with_all_that_only_it_used():
    dead = ["%s = arith.addi %i, %i : i64", "%p = arith.muli %s, %s : i64", "%r = math.sqrt %x : f64", SECOND]
    assert_rewrites(remove_dead_code, [*dead, H], [H])


@pytest.mark.parametrize(
    "line",
    [
        "%r = arith.divsi %i, %i : i64",
        "%r = arith.remui %i, %i : i64",
        "%r = arith.shli %i, %i : i64",
        "%r = arith.fptosi %x : f64 to i64",
        "%r = math.ipowi %i, %i : i64",
        element("%r", 2),
        "%r = cc.device_call @f() : () -> i64",
        "%r = quake.mz %a : (!quake.ref) -> !cc.measure_handle",
    ],
)
def test_what_can_trap_or_has_an_effect_is_not_dead(line):
    assert_rewrites(remove_dead_code, [line], [line])


def test_without_optimizing_every_gate_runs(runtime):
    def duration(gates, optimize):
        return ql.run(ql.load_kernel(kernel(gates), optimize=optimize), 0, 0.0, 0.0).duration_ns

    assert duration([H, H], optimize=True) == duration([], optimize=False) == 0
    assert duration([H, H], optimize=False) == 2 * duration([H], optimize=False) > 0


@pytest.mark.parametrize("sample", ["teleport/kernel.wires.mlir", "device_call_loop/kernel.mlir"])
def test_the_ir_prints_parses_again_and_verifies(sample):
    path = Path(__file__).parents[1] / "data" / "quake" / sample
    printed = str(read(path.read_text()).module)
    again = read(printed).module
    again.verify()
    assert str(again) == printed
    assert compile_text(printed).program == compile_text(path).program
