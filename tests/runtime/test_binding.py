"""Which callback a call reaches."""

import pytest

import qpulink as ql


def offer(device, value, name="answer"):
    def answer() -> int:
        return value

    return device.callback(answer, name=name)


def asking(callback):
    @ql.kernel
    def ask() -> int:
        return callback()

    return ask


def answer_of(code):
    return ql.run(code).values[0]


def test_a_call_goes_to_the_device_given_or_else_the_declaring_one(ppu):
    first, second = ql.CPU(), ql.CPU()
    one, two = offer(first, 1), offer(second, 2)

    @ql.kernel
    def both() -> list[int]:
        return [one(), two(), ql.device_call(2, one), ql.device_call(1, "answer")]

    with ql.initialize(ppu, first, second):
        result = ql.run(both)
    assert result.values.tolist() == [[1, 2, 2, 1]]
    assert result.latency["answer"].count == 4


def test_an_absent_device_gives_way_to_the_one_that_offers_the_name(runtime, cpu):
    elsewhere = offer(ql.CPU(), 1)
    offer(cpu, 2)

    @ql.kernel
    def ask() -> list[int]:
        return [elsewhere(), ql.device_call(7, elsewhere)]

    assert answer_of(ask).tolist() == [2, 2]


def test_no_offer_or_several_fails_at_load(ppu):
    ask = asking(offer(ql.CPU(), 1))
    with ql.initialize(ppu, first := ql.CPU(), second := ql.CPU()):
        with pytest.raises(ql.CompileError, match="no device"):
            ql.load_kernel(ask)
        offer(first, 1)
        offer(second, 2)
        with pytest.raises(ql.CompileError, match=r"device 1.*device 2"):
            ql.load_kernel(ask)


def test_a_device_that_is_given_must_offer_the_name(runtime, cpu):
    answer = offer(cpu, 1)

    @ql.kernel
    def ask() -> int:
        return ql.device_call(0, answer)

    with pytest.raises(ql.CompileError, match=r"PPU.*has no callback"):
        ql.load_kernel(ask)


def test_loaded_kernels_call_a_replacement(runtime, cpu):
    handle = ql.load_kernel(asking(offer(cpu, 1)))
    assert answer_of(handle) == 1
    offer(cpu, 2)
    assert answer_of(handle) == 2

    @cpu.callback
    def answer() -> float:
        return 3.0

    with pytest.raises(ql.CompileError, match="replaced"):
        ql.run(handle)
    offer(cpu, 4)
    assert answer_of(handle) == 4


def test_a_callback_replaced_during_a_launch_changes_the_next(runtime, cpu):
    @cpu.callback
    def answer() -> int:
        offer(cpu, 2)
        return 1

    ask = asking(answer)
    assert [ql.run(ask, shots=3).counts() for _ in range(2)] == [{1: 3}, {2: 3}]


def test_names_whose_function_ids_collide_are_refused(ppu, cpu):
    other = ql.CPU()
    first, second = offer(cpu, 1, "costarring"), offer(other, 2, "liquid")  # a known FNV-1a collision
    with pytest.raises(ql.Error, match="same function id as 'costarring'"):
        offer(cpu, 2, "liquid")

    @ql.kernel
    def ask() -> int:
        return first() + second()

    with ql.initialize(ppu, cpu, other), pytest.raises(ql.CompileError, match="same function id"):
        ql.load_kernel(ask)


def test_a_handle_is_never_silently_stale(runtime):
    value = 4

    @ql.kernel
    def give() -> int:
        return value

    handle = ql.load_kernel(give)
    assert answer_of(handle) == answer_of(give) == 4
    value = 9
    assert answer_of(give) == 9
    with pytest.raises(ql.CompileError, match="out of date"):
        ql.run(handle)
