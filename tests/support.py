"""What tests in several folders share."""

from pathlib import Path

from scipy import stats

ROOT = Path(__file__).resolve().parent.parent
SHARED = ROOT.parent / "shared"


def assert_distribution(counts, probabilities):
    """Each count must be plausible under its binomial. A right answer fails about once in a million."""
    shots = sum(counts.values())
    outcomes = {*counts, *probabilities}
    tail = 1e-6 / (2 * len(outcomes))
    assert shots > 0
    for outcome in outcomes:
        count, probability = counts.get(outcome, 0), min(probabilities.get(outcome, 0), 1)
        likelihood = min(
            stats.binom.cdf(count, shots, probability), stats.binom.sf(count - 1, shots, probability)
        )
        assert likelihood > tail, f"{outcome!r} came {count} times in {shots}, with probability {probability}"
