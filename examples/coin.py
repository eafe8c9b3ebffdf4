"""A kernel tosses a quantum coin, and a Python function on the host adds it to a number."""

import numpy as np

import qpulink as ql
from qpulink.ops import h, mz, qubit

ppu, cpu = ql.PPU(), ql.CPU()


@cpu.callback
def adder(a: ql.i32, b: ql.i32) -> ql.i32:
    return a + b


@ql.kernel
def coin(i: ql.i32) -> ql.i32:
    q = qubit()
    h(q)
    return adder(i, mz(q))  # the same as ql.device_call(1, adder, i, mz(q))


with ql.initialize(ppu, cpu):  # device ids are positions: ppu is 0, cpu is 1
    result = ql.run(coin, 40, shots=1000)
    print(result.counts(), result.latency["adder"].p50_ns)

    handle = ql.load_kernel(coin)  # the same job, with explicit memory
    arg, out = ql.malloc(4), ql.malloc(4)
    ql.memcpy_to_qpu(arg, np.int32(40))
    ql.launch_kernel(handle, out, [arg])
    value = np.empty(1, np.int32)
    ql.memcpy_from_qpu(value, out)
    print(value[0])
