"""Makes calls with the code that NVIDIA's compiler emits. It runs where CUDA-Q is, and knows no layout.

Lines of JSON go in turn: a call in, its request out, the reply in, and what the code made of it out.
"""

import ctypes
import json
import os
import sys

import numpy as np
from cudaq.kernel.utils import getMLIRContext
from cudaq.mlir.execution_engine import ExecutionEngine
from cudaq.mlir.ir import Module
from cudaq.mlir.passmanager import PassManager

PASSES = "realtime-device-call,symbol-dce,canonicalize,lower-to-cfg,cc-to-llvm,canonicalize"
MLIR_TYPES = {
    "bool": "i1",
    "int8": "i8",
    "int16": "i16",
    "int32": "i32",
    "int64": "i64",
    "float32": "f32",
    "float64": "f64",
}
U32, U64, I64, POINTER = ctypes.c_uint32, ctypes.c_uint64, ctypes.c_int64, ctypes.c_void_p


def tell(**fields):
    print(json.dumps(fields), flush=True)


def pointer_to(name, array):
    return [
        f"%{name}_address = arith.constant {array.ctypes.data} : i64",
        f"%{name}_at = cc.cast %{name}_address : (i64) -> !cc.ptr<{MLIR_TYPES[array.dtype.name]}>",
    ]


def module_text(name, parameters, arrays, result):
    """The arguments are read from the arrays, and the result is stored in one."""
    body, types = [], []
    for i, (parameter, array) in enumerate(zip(parameters, arrays, strict=True)):
        element = MLIR_TYPES[array.dtype.name]
        body += pointer_to(f"a{i}", array)
        if parameter["shape"] == "scalar":
            types.append(element)
            body.append(f"%a{i} = cc.load %a{i}_at : !cc.ptr<{element}>")
        else:
            types.append(f"!cc.sequence<{element}>")
            body.append(f"%n{i} = arith.constant {array.size} : i64")
            body.append(
                f"%a{i} = cc.sequence_init %a{i}_at, %n{i} : (!cc.ptr<{element}>, i64) -> {types[-1]}"
            )
    outputs = ", ".join(str(i) for i, each in enumerate(parameters) if each["shape"] == "out")
    marks = f"{{by_ref_vec_arg_indices = array<i64: {outputs}>}}" if outputs else ""
    returned = "()" if result is None else MLIR_TYPES[result.dtype.name]
    signature = f"({', '.join(types)}) -> {returned}"
    call = f"cc.device_call @{name}({', '.join(f'%a{i}' for i in range(len(types)))}) : {signature} {marks}"
    if result is None:
        body.append(call)
    else:
        body += [f"%r = {call}", *pointer_to("r", result), f"cc.store %r, %r_at : !cc.ptr<{returned}>"]
    return "\n".join(
        [
            f'func.func private @{name}{signature} attributes {{"cudaq-devicecall"}}',
            'func.func @run() attributes {"cudaq-kernel"} {',
            *body,
            "return }",
        ]
    )


class Transport:
    """The runtime functions that the emitted code calls."""

    def __init__(self, padding):
        self.padding = padding
        out = ctypes.POINTER(POINTER)
        self.functions = {
            "__cudaq_device_call_acquire_realtime_frame": ctypes.CFUNCTYPE(
                ctypes.c_int32, U32, U32, U64, U64, out, out, out
            )(self.acquire),
            "__cudaq_device_call_dispatch_realtime_frame": ctypes.CFUNCTYPE(
                ctypes.c_int32, POINTER, ctypes.POINTER(U64)
            )(self.dispatch),
            "__cudaq_device_call_safely_release_realtime_frame": ctypes.CFUNCTYPE(None, POINTER)(
                lambda frame: None
            ),
            "__quantum__qis__trap": ctypes.CFUNCTYPE(None, I64)(self.trap),
        }

    def acquire(self, device, function_id, length, capacity, frame, request, response):
        self.function_id = function_id
        self.request, self.response = np.full(length, self.padding, np.uint8), np.zeros(capacity, np.uint8)
        frame[0], request[0], response[0] = 1, self.request.ctypes.data, self.response.ctypes.data
        return 0

    def dispatch(self, frame, length):
        tell(function_id=self.function_id, request=self.request.tobytes().hex(), capacity=self.response.size)
        reply = bytes.fromhex(json.loads(sys.stdin.readline()))
        ctypes.memmove(self.response.ctypes.data, reply, min(len(reply), self.response.size))
        length[0] = len(reply)
        return 0

    def trap(self, code):
        print(f"NVIDIA's code trapped with {code}", file=sys.stderr, flush=True)
        os._exit(1)  # it does not expect a return


def make_call(name, parameters, result, padding):
    arrays = [np.array(each["value"], each["dtype"]) for each in parameters]
    result = result and np.zeros((), result)
    transport = Transport(padding)
    with getMLIRContext():
        module = Module.parse(module_text(name, parameters, arrays, result))
        PassManager.parse(f"builtin.module({PASSES})").run(module.operation)
        engine = ExecutionEngine(module)
        for symbol, function in transport.functions.items():
            engine.raw_register_runtime(symbol, ctypes.cast(function, POINTER))
        ctypes.CFUNCTYPE(None, POINTER)(engine.raw_lookup("run"))(None)
    values = [array.tolist() for array in arrays]
    tell(arguments=values, result=None if result is None else result.item())


if __name__ == "__main__":
    while line := sys.stdin.readline():
        make_call(**json.loads(line))
