"""Our aligned layout and function ids against NVIDIA's compiler, on random calls. Run `make test-oracle`."""

import json
import os
import random
import runpy
import string
import subprocess
from pathlib import Path

import numpy as np
import pytest
from peers import CONTINUATION, HEADER, REQUEST, RESPONSE, Caller, dispatcher_of, frame
from support import write_script

from qpulink import _native

PYTHON = os.environ.get("QPULINK_ORACLE_PYTHON")
pytestmark = pytest.mark.skipif(not PYTHON, reason="it needs CUDA-Q's wheel: run `make test-oracle`")

SCALARS = {
    "bool": "bool",
    "int8": "ql.i8",
    "int16": "ql.i16",
    "int32": "ql.i32",
    "int64": "ql.i64",
    "float32": "ql.f32",
    "float64": "ql.f64",
}
ELEMENTS = [dtype for dtype in SCALARS if dtype not in ("int16", "int64")]  # NVIDIA has no vectors of those

SOURCE = """
import numpy as np
from numpy.typing import NDArray
import qpulink as ql

server, received = ql.CPU(), []

@server.callback
def {name}({parameters}) -> {returned}:
    received.append([np.asarray(each).tolist() for each in [{inputs}]])
    {answer}

@ql.kernel
def ask() -> {kernel_returns}:
    {call}
"""


def random_value(rng, dtype):
    if dtype == "bool":
        return rng.random() < 0.5
    if dtype.startswith("float"):
        return np.dtype(dtype).type(rng.uniform(-1, 1) * 10 ** rng.randint(-20, 20)).item()
    limits = np.iinfo(dtype)
    return rng.choice([limits.min, limits.max, *(rng.randint(limits.min, limits.max) for _ in range(6))])


def random_parameter(rng, shape):
    if shape == "scalar":
        dtype = rng.choice(list(SCALARS))
        return {"shape": shape, "dtype": dtype, "value": random_value(rng, dtype)}
    dtype, size = rng.choice(ELEMENTS), rng.choice([0, 1, 2, 3, 5, 7, 8, 9, 17, 33])
    return {"shape": shape, "dtype": dtype, "value": [random_value(rng, dtype) for _ in range(size)]}


def annotation(parameter):
    array = f"NDArray[np.{parameter['dtype'].replace('bool', 'bool_')}]"
    scalar = SCALARS[parameter["dtype"]]
    return {"scalar": scalar, "list": f"list[{scalar}]", "array": array, "out": f"ql.Out[{array}]"}[
        parameter["shape"]
    ]


class Case:
    """A call and its answer. NVIDIA allows a result or one output vector, and not both."""

    def __init__(self, seed):
        rng = random.Random(seed)
        self.name = "f_" + "".join(rng.choices(string.ascii_letters + string.digits, k=rng.randint(1, 30)))
        shapes = rng.choices(["scalar", "list", "array"], [4, 1, 1], k=rng.randint(0, 7))
        self.parameters = [random_parameter(rng, shape) for shape in shapes]
        self.inputs = [each["value"] for each in self.parameters]
        self.kind = ("none", "scalar", "scalar", "out", "out")[seed % 5]
        self.answer = None if self.kind == "none" else random_parameter(rng, self.kind)
        if self.kind == "out":
            self.place = rng.randint(0, len(shapes))
            blank = np.zeros(len(self.answer["value"]), self.answer["dtype"]).tolist()
            self.parameters.insert(self.place, {**self.answer, "value": blank})

    def source(self):
        """The callback, and a kernel that calls it and returns its answer."""
        names = [f"a{i}" for i in range(len(self.parameters))]
        arguments = [repr(each["value"]) for each in self.parameters]
        declared = [f"{name}: {annotation(each)}" for name, each in zip(names, self.parameters, strict=True)]
        returned, answer, kernel_returns, call = "None", "", "None", "{}"
        if self.kind == "scalar":
            returned = kernel_returns = annotation(self.answer)
            answer, call = f"return {self.answer['value']}", "return {}"
        elif self.kind == "out":
            zero = np.zeros((), self.answer["dtype"]).item()
            answer = f"{names.pop(self.place)}[:] = {self.answer['value']}"
            kernel_returns = annotation({**self.answer, "shape": "list"})
            call = f"out = [{zero}] * {len(self.answer['value'])}; {{}}; return out"
            arguments[self.place] = "out"
        return SOURCE.format(
            name=self.name,
            parameters=", ".join(declared),
            returned=returned,
            inputs=", ".join(names),
            answer=answer,
            kernel_returns=kernel_returns,
            call=call.format(f"{self.name}({', '.join(arguments)})"),
        )

    def start(self, nvidia, padding):
        """NVIDIA's request, in a buffer that was full of `padding`."""
        result = self.answer["dtype"] if self.kind == "scalar" else None
        return nvidia(
            {"name": self.name, "parameters": self.parameters, "result": result, "padding": padding}
        )


def send(ring, magic, code, payload):
    """A long payload goes on in more frames."""
    room = _native.FRAME_CAPACITY - HEADER.size
    assert ring.send(frame(magic, code, payload[:room], 1, length=len(payload)))
    for at in range(room, len(payload), room):
        assert ring.send(frame(CONTINUATION, at, payload[at : at + room], 1, length=len(payload)))


def receive(next_frame):
    """A message's magic, its code and its payload."""
    first = next_frame()
    (magic, code, length, _, _), payload = HEADER.unpack_from(first), first[HEADER.size :]
    while len(payload) < length:
        payload += next_frame()[HEADER.size :]
    return magic, code, payload


@pytest.fixture(scope="module")
def nvidia():
    command = [PYTHON, "-W", "ignore", Path(__file__).with_name("nvidia_caller.py")]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as process:

        def exchange(message):
            print(json.dumps(message), file=process.stdin, flush=True)
            return json.loads(process.stdout.readline())

        yield exchange


@pytest.mark.parametrize("seed", range(200))
def test_a_call_is_the_same_from_either_compiler(nvidia, tmp_path, seed):
    case = Case(seed)
    ours = runpy.run_path(str(write_script(tmp_path, case.source())))

    # Its request, with dirty padding, to our dispatcher, and our reply to its code.
    theirs = case.start(nvidia, padding=0xA5)
    with dispatcher_of(ours["server"]) as ring:
        send(ring, REQUEST, theirs["function_id"], bytes.fromhex(theirs["request"]))
        magic, status, reply = receive(lambda: ring.receive(10))
    assert (magic, status, len(reply)) == (RESPONSE, 0, theirs["capacity"]), reply
    assert ours["received"] == [case.inputs]
    outcome = nvidia(reply.hex())
    if case.answer:
        understood = outcome["arguments"][case.place] if case.kind == "out" else outcome["result"]
        assert understood == case.answer["value"]

    # Our kernel's request, whose padding is zeros, and then the reply that NVIDIA's code understood.
    theirs = case.start(nvidia, padding=0)
    nvidia(reply.hex())
    caller = Caller(ours["ask"])
    assert receive(caller.next_frame) == (REQUEST, theirs["function_id"], bytes.fromhex(theirs["request"]))
    send(caller.host, RESPONSE, 0, reply)
    launch = caller.finish()
    assert launch.fault() is None
    if case.answer:
        assert launch.columns()[0] == np.array(case.answer["value"], case.answer["dtype"]).tobytes()
