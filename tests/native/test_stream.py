"""The reliable stream in virtual time. The checks themselves are in stream_exhaustive.cpp."""

import pytest
from native_programs import build_program, run_program

SCENARIOS = 8  # for each size of window
RUNS = {
    "every_fate": 3 * SCENARIOS * 5**6,
    "every_later_fate": 3 * SCENARIOS * 5 * 5**4,
    "every_loss": 3 * SCENARIOS * 2**11,
    "clean_path": 5 * SCENARIOS,
    "one_loss": 1000,
    "one_loss_after_a_stall": 1000,
    "partition": 2 * SCENARIOS * 3,
    "healed_partition": 2 * SCENARIOS,
    "slow_consumer": 2 * SCENARIOS,
    "strangers": 2 * SCENARIOS,
    "long_random_run": 6,
}


@pytest.fixture(scope="module")
def program(tmp_path_factory):
    folder = tmp_path_factory.mktemp("stream")
    return build_program(folder, "stream_exhaustive", "network/reliable_stream.cpp", "network/crc32.cpp")


@pytest.mark.parametrize("check", RUNS)
def test_the_stream(program, check):
    assert int(run_program(program, check).split()[0]) >= RUNS[check]
