"""What the user reads when a kernel is refused."""

import textwrap

import numpy as np
import pytest
from support import portable

import qpulink as ql

BODIES = {
    "undefined name": "hadamard(q)",
    "gate not imported": "tdg(q)",
    "gate of another library": "ccx(q[0], q[1], q[2])",
    "qubit as an index": "for i in q:\n    h(q[i])",
    "compared qubits": "a = q[0] != q[1]",
    "inverted bit": "if ~mz(q[0]):\n    pass",
    "gate chosen by an index": "(x, z)[n](q)",
    "objects chosen by an index": "a = OBJECTS[n]",
    "parsed digit": "a = [int(c) for c in '101']",
    "method of a kernel": "k.ctrl(q[0], n)",
    "gate chosen by a condition": "gate = x if n else z",
    "sometimes None": "a = n if n else None",
    "unassigned": "a = b\nb = 1",
    "two types": "a = 1\nif n:\n    a = [1]\nn = a",
    "two types in an expression": "a = q if n else 1",
    "mixed list": "a = [1, q]",
    "list inside itself": "a = []\na.append(a)",
    "ever deeper": "a = (1,)\nfor _ in range(n):\n    a = (a,)",
    "released qubit": "if n:\n    p = qubit()\n    h(p)\nelse:\n    p = q[0]\nx(p)",
    "released through a list": "a = []\nfor _ in range(n):\n    a.append(qubit())\nh(a)",
    "qubits from a comprehension": "a = [qubit() for _ in range(n)]",
    "qubit as a condition": "if q[0]:\n    pass",
    "float index": "é = 1; h(q[n / 2])",
    "huge integer": "a = n & 0xFFFFFFFFFFFFFFFF",
    "angle last": "rx(q[0], 0.5)",
    "missing target": "cx(q[0])",
    "swap of vectors": "swap(q, q)",
    "negated target": "x(~q[0])",
    "float delay": "delay(1.5, q)",
    "bad Pauli word": "exp_pauli(0.1, q, 'XQ')",
    "plain function": "plain(n)",
    "print": "print(n)",
    "unknown library function": "np.argmax(FLAGS)",
    "new array": "np.zeros(n)",
    "unsupported argument": "round(0.25, 1)",
    "hidden gate": "x = 1\nx(q)",
    "captured list": "TABLE[0] = 1",
    "attribute": "math.pi = 3",
    "unknown method": "[1].sort()",
    "array arithmetic": "a = FLAGS + FLAGS",
    "NumPy bools": "a = FLAGS[0] + FLAGS[n]",
    "stored iterator": "a = zip(q, q)",
    "unpacking": "a, b = 1, 2, 3",
    "identity": "a = n is 3 * n",
    "dict": "a = {1: 2}",
    "try": "try:\n    pass\nfinally:\n    pass",
    "undeclared result": "return n",
    "recursion": "k(n)",
    "float argument": "add(n, 0.5)",
    "argument count": "add(n)",
    "qubit argument": "add(n, q[0])",
    "unknown callback": "ql.device_call('sub', n)",
    "device at run time": "ql.device_call(n, add, 1, 2)",
}
PROGRAMS = {
    "no annotation": "def k(n): pass",
    "bad annotation": "def k(n: dict): pass",
    "unreadable annotation": "def k(n: 'missing'): pass",
    "qubit parameter": "def k(q: qubit): pass",
    "variadic": "def k(*n: int): pass",
    "generator": "def k(): yield",
    "falls off the end": "def k(n: int) -> int:\n    if n:\n        return 1",
    "float result": "def k(n: int) -> int:\n    return n / 2",
    "short tuple": "def k() -> tuple[int, int]:\n    return (1,)",
    "array view": "def k(a: NDArray[np.int64]):\n    b = a[1:]\n    b[0] = 1",
    "float32 array": "def k(a: NDArray[np.float32]) -> float:\n    return a[0] * 0.1",
    "returned qubit": "@ql.kernel\ndef make():\n    return qubit()\ndef k():\n    h(make())",
    "qubit left in a list": "@ql.kernel\ndef f(a):\n    a.append(qubit())\ndef k():\n    f([])",
    "unsteady property": "class A:\n    b = property(lambda _: A())\na = A()\ndef k():\n    a.b",
    "bound method": "rng = np.random.default_rng()\ndef k():\n    rng.random()",
    "sub-kernel argument": "@ql.kernel\ndef f(q: qubit): pass\ndef k():\n    f(qvector(2))",
    "missing argument": "@ql.kernel\ndef f(q: qubit, n: int): pass\ndef k():\n    f(qubit())",
    "inverted measurement": "@ql.kernel\ndef f(q: qubit):\n    mz(q)\ndef k():\n    adjoint(f, qubit())",
    **{
        name: "@ql.kernel\ndef k(n: int):\n    q = qvector(2)\n" + textwrap.indent(body, "    ")
        for name, body in BODIES.items()
    },
}


def plain(n):
    return n


def test_refusals(runtime, cpu, define, snapshot):
    @cpu.callback
    def add(a: ql.i32, b: ql.i32) -> ql.i32:
        return a + b

    for name, text in PROGRAMS.items():
        kernel = define(text, add=add, plain=plain, TABLE=[1], FLAGS=np.array([True]), OBJECTS=[np, ql])
        del kernel.__wrapped__.__globals__["tdg"]
        with pytest.raises(ql.CompileError) as caught:
            ql.load_kernel(kernel)
        assert caught.value.location.text, name
        assert caught.value.hint, name
        assert portable(caught.value) == snapshot(name=name)
