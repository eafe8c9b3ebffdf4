import hypothesis
import pytest

import qpulink as ql

hypothesis.settings.register_profile("repeatable", derandomize=True, deadline=None, database=None)
hypothesis.settings.load_profile("repeatable")


@pytest.fixture
def ppu():
    device = ql.PPU()
    yield device
    device.close()


@pytest.fixture
def cpu():
    return ql.CPU()


@pytest.fixture
def runtime(ppu, cpu):
    with ql.initialize(ppu, cpu) as current:
        yield current
