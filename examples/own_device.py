"""A device of your own, composed from the same traits as the CPU: it holds a table, and looks things up."""

import numpy as np

import qpulink as ql
from qpulink.ops import mz, qvector, x

ql.registry.compose("lookup", ql.MarshallingTrait, ql.CallbackTrait, ql.RdmaTrait)
lookup = ql.registry.create("lookup")
table = lookup.malloc(4 * 8)


@lookup.callback
def entry(high: bool, low: bool) -> int:
    return lookup.view(table, np.int64)[2 * high + low]


@ql.kernel
def read_out() -> int:
    q = qvector(2)
    x(q[0])
    return entry(mz(q[0]), mz(q[1]))


with ql.initialize(ql.PPU(), lookup):
    ql.memcpy_to_qpu(table, np.array([100, 101, 110, 111]))
    print(ql.run(read_out, shots=10).counts())
