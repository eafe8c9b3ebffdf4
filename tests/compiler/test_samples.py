"""Programs that CUDA-Q printed, against the results that it gave for them."""

import json
from pathlib import Path

import pytest
from support import SHARED, assert_distribution

import qpulink as ql

OURS = Path(__file__).parents[1] / "data" / "quake"
OTHERS = SHARED / "data" / "quake"
FORMS = ["kernel.mlir", "kernel.generic.mlir", "kernel.wires.mlir"]
SUPPORTED = ["bell_sample", "mid_measure_if", "param_rotation", "return_tuple_bases"]
REFUSED = {
    "'!cc.callable'": ["adder_subkernel", "phase_estimation", "repetition_code", "subkernel_ctrl_adj"],
    "'cc.(alloca|sequence_data)'": ["gate_zoo", "ghz_loop", "list_args", "reset_reuse"],
    "'quake.exp_pauli'": ["exp_pauli_trotter"],
}


def other(sample, form):
    path = OTHERS / sample / form
    if not path.exists():
        pytest.skip(f"the sample {sample} is not part of this repository")
    return path


def assert_gives_expected(path):
    expected = json.loads((path.parent / "expected.json").read_text())
    handle = ql.load_kernel(path, expected.get("python_name"))
    counts = ql.run(handle, *expected["args"], shots=2000, seed=1).counts()
    if expected["mode"] == "run":
        counts = {json.dumps(value): count for value, count in counts.items()}
    assert_distribution(counts, expected["distribution"])


@pytest.mark.parametrize("form", FORMS)
def test_teleport(runtime, form):
    assert_gives_expected(OURS / "teleport" / form)


def test_device_call_loop(runtime, cpu):
    @cpu.callback
    def gpu_adder(a: int, b: int) -> int:
        return a + b

    assert_gives_expected(OURS / "device_call_loop" / "kernel.mlir")


@pytest.mark.parametrize("form", ["kernel.mlir", "accepted_by_0.16.mlir", "accepted_by_0.16.generic.mlir"])
def test_nvqlink_listing_calls_the_device_that_it_names(form):
    path = other("nvqlink_listing", form)
    first, second = ql.CPU(), ql.CPU()

    @first.callback(name="gpu_adder")
    def wrong_device(a: ql.i32, b: ql.i32) -> ql.i32:
        return -1

    @second.callback
    def gpu_adder(a: ql.i32, b: ql.i32) -> ql.i32:
        return a + b

    with ql.initialize(ql.PPU(), first, second):
        assert_gives_expected(path)


@pytest.mark.parametrize("sample", SUPPORTED)
def test_other_samples(runtime, sample):
    for form in FORMS:
        assert_gives_expected(other(sample, form))


@pytest.mark.parametrize(("construct", "samples"), REFUSED.items())
def test_the_rest_are_refused_by_name(runtime, construct, samples):
    for path in (other(sample, form) for sample in samples for form in FORMS):
        with pytest.raises(ql.CompileError, match=f"{construct} is not supported") as caught:
            ql.load_kernel(path)
        name = caught.value.message.split("'")[1]
        assert caught.value.file == str(path)
        assert name in path.read_text().splitlines()[caught.value.line - 1]
