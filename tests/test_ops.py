import pytest

import qpulink as ql
from qpulink import ops
from qpulink.ops import mz as measure
from qpulink.ops import x as flip


@pytest.mark.parametrize("name", ops.__all__)
def test_each_operation_is_documented_and_refuses_to_run_in_python(name):
    operation = getattr(ops, name)
    code = getattr(operation, "__code__", None)
    call = operation.__init__ if isinstance(operation, type) else operation.__call__
    count = (code or call.__code__).co_argcount - (code is None or hasattr(operation, "__self__"))
    assert operation.__doc__
    with pytest.raises(ql.Error, match=r"only inside a function marked @ql\.kernel"):
        operation(*[0] * count)


def test_operations_are_known_by_identity(runtime):
    h = ops.x

    @ql.kernel
    def k() -> list[bool]:
        q = ql.ops.qvector(3)
        flip(q[0])
        h(q[2])
        return measure(q)

    assert ql.run(k, shots=20).counts() == {(True, False, True): 20}


def test_python_cannot_call_a_kernel_or_make_a_device_call():
    @ql.kernel
    def k():
        """Does nothing."""

    assert (k.__name__, k.__doc__) == ("k", "Does nothing.")
    with pytest.raises(ql.Error, match=r"ql\.run\(k"):
        k()
    with pytest.raises(ql.Error, match="only inside"):
        ql.device_call("adder", 1)


@pytest.mark.parametrize("wrong", [lambda: 0, print, 3])
def test_only_a_def_can_be_a_kernel(wrong):
    with pytest.raises(ql.Error, match="above a def"):
        ql.kernel(wrong)
