"""What the shared passes and the back end make of Python kernels."""

import numpy as np
from numpy.typing import NDArray

import qpulink as ql
from qpulink.ops import h, mz, qubit, qvector, x


def test_gates_on_the_elements_of_a_vector_cancel(runtime):
    @ql.kernel
    def idle() -> bool:
        q = qvector(2)
        h(q[0])
        x(q[1])
        h(q[0])
        x(q[1])
        return True

    assert ql.run(idle).duration_ns == 0 < ql.run(ql.load_kernel(idle, optimize=False)).duration_ns


def test_a_bit_that_is_stored_through_another_name_is_still_waited_for(runtime):
    @ql.kernel
    def direct(flag: bool) -> bool:
        a, b = qubit(), qubit()
        x(a)
        if mz(a):
            x(b)
        return flag

    @ql.kernel
    def aliased(flag: bool) -> bool:
        a, b = qubit(), qubit()
        first, second = [False], [False]
        alias = first if flag else second
        x(a)
        alias[0] = mz(a)
        if first[0]:
            x(b)
        return flag

    @ql.kernel
    def nested(flag: bool) -> bool:
        a, b = qubit(), qubit()
        row = [False]
        rows = [row, [False]]
        x(a)
        rows[0][0] = mz(a)
        if row[0]:
            x(b)
        return flag

    @ql.kernel
    def unconditional(flag: bool) -> bool:
        a, b = qubit(), qubit()
        x(a)
        mz(a)
        x(b)
        return flag

    waited, *others, overlapped = (
        ql.run(k, True).duration_ns for k in (direct, aliased, nested, unconditional)
    )
    assert others == [waited, waited]
    assert overlapped < waited


def test_a_result_may_replace_the_output_vector_that_its_call_fills(runtime, cpu):
    @cpu.callback
    def refill(out: ql.Out[NDArray[np.int64]]) -> list[int]:
        out[:] = 7
        return [1, 2]

    @ql.kernel
    def rounds(n: int) -> list[int]:
        values = [0, 0]
        for _ in range(n):
            values = refill(values)
        return values

    assert ql.run(rounds, 3).values.tolist() == [[1, 2]]
