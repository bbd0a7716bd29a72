"""The sets of `kl` and `ucrl3`, beside another implementation's and by simulation."""

import json
from functools import cache
from pathlib import Path

import numpy as np
import pytest
from scipy.special import rel_entr

from rmlang.learners.confidence import kl_radius
from rmlang.learners.ucrl3 import ucrl3_bounds

THEIRS = json.loads(Path(__file__).with_name("statisticalrl_sets.json").read_text())
TRUTHS = [[0.5, 0.5], [0.05, 0.6, 0.35, 0], [0.97, 0.01, 0.01, 0.01]]
SIZES = 2 ** np.arange(13)
DELTA = 0.05


@pytest.mark.parametrize("row", THEIRS, ids=lambda row: str(row["counts"]))
def test_the_sets_are_those_of_statisticalrl(row):
    counts, delta = row["counts"], row["row_delta"]
    n, outcomes = sum(counts), len(counts)
    assert kl_radius(n, outcomes, delta, row["t"]) == pytest.approx(row["kl_radius"], rel=1e-12)
    ours = [ucrl3_bounds(count, n, outcomes, delta) for count in counts]
    # Their bisection stops at a width of 1e-4.
    np.testing.assert_allclose(ours, row["ucrl3"], rtol=0, atol=1.02e-4)


def samples(p):
    """Counts [trials, sizes, outcomes], as each trial's samples come in."""
    rng = np.random.default_rng(0)
    return rng.multinomial(np.diff(SIZES, prepend=0), p, (400, len(SIZES))).cumsum(axis=1)


@pytest.mark.parametrize("p", TRUTHS)
def test_kl_covers_the_truth_and_would_not_with_a_tenth_of_the_radius(p):
    divergence = rel_entr(samples(p) / SIZES[:, None], p).sum(axis=-1)
    needed = (divergence / [kl_radius(n, len(p), DELTA, n) for n in SIZES]).max(axis=1)
    assert (needed > 1).mean() <= DELTA < (needed > 0.1).mean()


@pytest.mark.parametrize("p", TRUTHS)
def test_ucrl3_covers_the_truth_and_would_not_with_a_third_of_the_widths(p):
    counts, bounds = samples(p), np.vectorize(cache(ucrl3_bounds))
    low, high = bounds(counts, SIZES[:, None], len(p), DELTA)
    estimate = counts / SIZES[:, None]

    def failures(scale):
        below, above = estimate + scale * (low - estimate), estimate + scale * (high - estimate)
        return ((below > np.add(p, 1e-12)) | (above < p)).any(axis=(1, 2)).mean()

    assert failures(1) <= DELTA < failures(1 / 3)
