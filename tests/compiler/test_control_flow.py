"""Loops, branches and calls, against the same steps taken in Python."""

import random

import numpy as np
from compiler.quake_text import function
from numpy.typing import NDArray

import qpulink as ql

CONSTANTS = "\n".join(f"%c{n} = arith.constant {n} : i64" for n in range(8))


def value_of(code, *arguments):
    return ql.run(code, *arguments).values[0].item()


def test_a_loop_with_break_and_else(runtime):
    smallest_factor = function(
        "@k(%n: i64) -> i64",
        CONSTANTS,
        """
        %found = cc.loop while ((%i = %c2) -> (i64)) {
          %more = arith.cmpi slt, %i, %n : i64
          cc.condition %more(%i : i64)
        } do {
        ^bb0(%i: i64):
          %rest = arith.remsi %n, %i : i64
          %divides = arith.cmpi eq, %rest, %c0 : i64
          cf.cond_br %divides, ^bb1, ^bb2
        ^bb1:
          cc.break %i : i64
        ^bb2:
          cc.continue %i : i64
        } step {
        ^bb0(%i: i64):
          %next = arith.addi %i, %c1 : i64
          cc.continue %next : i64
        } else {
        ^bb0(%i: i64):
          cc.continue %c0 : i64
        }
        return %found : i64
        """,
    )
    assert [value_of(smallest_factor, n) for n in (2, 4, 13, 35)] == [0, 2, 0, 5]


def test_a_loop_that_tests_last_runs_at_least_once(runtime):
    doubling = function(
        "@k(%n: i64) -> i64",
        CONSTANTS,
        """
        %power = cc.loop do ((%p = %c1) -> (i64)) {
          %next = arith.muli %p, %c2 : i64
          cc.continue %next : i64
        } while {
        ^bb0(%p: i64):
          %more = arith.cmpi slt, %p, %n : i64
          cc.condition %more(%p : i64)
        }
        return %power : i64
        """,
    )
    assert [value_of(doubling, n) for n in (0, 3, 100)] == [2, 4, 128]


def test_each_call_of_a_function_has_its_own_values(runtime):
    clamp = function(
        "@clamp(%x: i64, %most: i64) -> i64",
        """
        %over = arith.cmpi sgt, %x, %most : i64
        cf.cond_br %over, ^early, ^late
        ^early:
          return %most : i64
        ^late:
          %twice = arith.addi %x, %x : i64
          return %twice : i64
        """,
    )
    caller = function(
        "@k(%x: i64) -> (i64, i64)",
        CONSTANTS,
        "%a = call @clamp(%x, %c3) : (i64, i64) -> i64",
        "%b = call @clamp(%a, %c5) : (i64, i64) -> i64",
        "return %a, %b : i64, i64",
    )
    assert [value_of(clamp + caller, x) for x in (1, 3, 9)] == [(2, 4), (6, 5), (3, 6)]


def random_graph(rng):
    """Blocks that add some of their arguments, and pass any four values to any block while fuel lasts."""

    def edge():
        return rng.randrange(4), [rng.randrange(6) for _ in range(4)]

    return [
        ([rng.sample(range(4 + i), 2) for i in range(2)], rng.randrange(6), edge(), edge()) for _ in range(4)
    ]


def graph_as_text(graph):
    types = ", ".join(["i64"] * 4)
    lines = [CONSTANTS, f"cf.br ^b0(%fuel, %c1, %c2, %c5, %c7 : i64, {types})"]
    for b, (sums, tested, *edges) in enumerate(graph):
        v = [f"%v{b}_{i}" for i in range(6)]
        first, second = (
            f"^b{to}(%less{b}, {', '.join(v[i] for i in picks)} : i64, {types})" for to, picks in edges
        )
        lines += [
            f"^b{b}(%f{b}: i64, {', '.join(f'{name}: i64' for name in v[:4])}):",
            f"%more{b} = arith.cmpi sgt, %f{b}, %c0 : i64",
            f"cf.cond_br %more{b}, ^work{b}, ^end{b}",
            f"^end{b}:",
            f"return {', '.join(v[:4])} : {types}",
            f"^work{b}:",
            f"%less{b} = arith.subi %f{b}, %c1 : i64",
            *(f"{v[4 + i]} = arith.addi {v[x]}, {v[y]} : i64" for i, (x, y) in enumerate(sums)),
            f"%odd{b} = arith.trunci {v[tested]} : i64 to i1",
            f"cf.br {first}" if b % 2 else f"cf.cond_br %odd{b}, {first}, {second}",
        ]
    return function(f"@k(%fuel: i64) -> ({types})", *lines)


def walk_graph(graph, fuel):
    block, values = 0, [1, 2, 5, 7]
    for _ in range(fuel):
        sums, tested, first, second = graph[block]
        for x, y in sums:
            values.append(values[x] + values[y])
        block, picks = first if block % 2 or values[tested] % 2 else second
        values = [values[i] for i in picks]
    return tuple(values)


def test_random_graphs_pass_their_block_arguments_all_at_once(runtime):
    for seed in range(100):
        graph = random_graph(random.Random(seed))
        handle = ql.load_kernel(graph_as_text(graph))
        for fuel in (0, 3, 20):
            assert value_of(handle, fuel) == walk_graph(graph, fuel), f"seed {seed}"


def test_a_device_call_takes_and_returns_sequences(runtime, cpu):
    seen = []

    @cpu.callback
    def halve(values: NDArray[np.int32]) -> list[float]:
        return [value / 2 for value in values]

    @cpu.callback
    def note(size: int) -> None:
        seen.append(size)

    text = function(
        "@k(%v: !cc.sequence<i32>) -> !cc.sequence<f64>",
        "%halves = cc.device_call @halve(%v) : (!cc.sequence<i32>) -> !cc.sequence<f64>",
        "%size = cc.sequence_size %halves : (!cc.sequence<f64>) -> i64",
        "cc.device_call @note on 1 (%size) : (i64) -> ()",
        "return %halves : !cc.sequence<f64>",
    )
    assert ql.run(text, [1, -4, 7]).values.tolist() == [[0.5, -2.0, 3.5]]
    assert seen == [3]
