"""Radii against their definitions, and the coverage of `sparse`'s sets by simulation."""

import math

import numpy as np
import pytest
from scipy.special import betaln

from rmlang.jit import kernel
from rmlang.learners import confidence, sparse
from rmlang.learners.compiling.sets import CompiledSet
from rmlang.planning.counts import CELL, ROW


@kernel
def apply(bound_row, row, cells, outcomes, delta):
    return bound_row(row, cells, outcomes, delta, 1, 1.0)


@pytest.mark.parametrize("outcomes", [2, 6, 59, 60, 5000])
def test_l1_radius(outcomes):
    logarithm = math.log(math.sqrt(101) / 0.01) + math.log(2**outcomes - 2)
    assert confidence.l1_radius(100, outcomes, 0.01) == pytest.approx(math.sqrt(0.0202 * logarithm))


def test_one_outcome_needs_no_radius():
    assert confidence.l1_radius(1, 1, 0.05) == 0


@pytest.mark.parametrize("mean", [0.0, 0.05, 0.5, 0.9])
def test_bernstein_end_solves_its_inequality(mean):
    level = confidence.bernstein_level(1000, 1e-4)
    assert level == pytest.approx(1.12e-3 * math.log(6.908755 * 7.021084 / 0.01284339 / 1e-4))
    end = confidence.bernstein_upper(mean, level)
    assert end - mean == pytest.approx(math.sqrt(2 * end * (1 - end) * level) + level / 3)


@pytest.mark.parametrize(
    ("count", "n"), [(0, 1), (0, 40), (0, 10**7), (1, 1), (1, 9), (2, 2), (7, 20), (10**6, 10**8)]
)
def test_mixture_interval_is_where_the_martingale_is_low(count, n):
    def excess(p):
        likelihood = count * math.log(p) + (n - count) * math.log1p(-p)
        return (
            betaln(count + 0.5, n - count + 0.5)
            - betaln(0.5, 0.5)
            - likelihood
            + math.log(1e-3 * p)
        )

    lower, upper = sparse.mixture_interval(count, n, 1e-3)
    assert 0 <= lower <= count / n <= upper <= 1
    for end in {lower, upper} - {0, 1}:
        assert -1e-6 < excess(end) < (0.01 if count == 0 else 1e-3)


DISTRIBUTIONS = {
    "uniform": np.ones(40) / 40,
    "geometric tail": 0.5 ** np.arange(1, 31) / (1 - 0.5**30),
    "one large and many tiny": np.r_[0.95, np.ones(100) / 2000],
}


@pytest.mark.parametrize("name", DISTRIBUTIONS)
def test_sparse_covers_the_truth_and_would_not_with_half_the_radius(name):
    p, delta, trials = DISTRIBUTIONS[name], 0.05, 400
    rng = np.random.default_rng(0)
    sizes = np.unique(np.geomspace(1, 20_000, 30).astype(int))
    row, cells, needed = np.zeros(1, ROW)[0], np.zeros(len(p), CELL), np.zeros((trials, 2))
    bound_row = CompiledSet(sparse.SPARSE.confidence_set).pointer(row, cells)
    for trial in range(trials):
        for counts in rng.multinomial(np.diff(sizes, prepend=0), p).cumsum(axis=0):
            seen, unseen = counts > 0, p[counts == 0]
            row["samples"], row["seen"] = counts.sum(), seen.sum()
            used = cells[: seen.sum()]
            used["count"] = counts[seen]
            assert apply(bound_row, row, cells, len(p), delta)
            error = p[seen] - used["mass"]
            shares = error / (np.where(error > 0, used["upper"], used["lower"]) - used["mass"])
            # The share of its radius that each constraint needs to hold the truth. A lower end of
            # 0 needs nearly all of it, so lower ends do not count against half the radius.
            most = max(
                shares[error > 0].max(initial=0),
                unseen.sum() / row["unseen_total"],
                unseen.max(initial=0) / row["unseen_upper"],
                (abs(error).sum() + unseen.sum()) / row["radius"],
            )
            needed[trial] = np.maximum(needed[trial], [most, shares.max()])
    assert (needed.max(axis=1) > 1).mean() <= delta
    assert (needed[:, 0] > 0.5).mean() > 4 * delta


@pytest.mark.parametrize("name", DISTRIBUTIONS)
def test_unseen_mass_bound_holds_after_every_sample(name):
    p, rng, failures = DISTRIBUTIONS[name], np.random.default_rng(1), 0
    for _ in range(300):
        outcomes, first_at = np.unique(rng.choice(len(p), 3000, p=p), return_index=True)
        order = first_at.argsort()
        unseen = 1 - p[outcomes[order]].cumsum()
        # The bound is lowest just before the next new outcome.
        last_n = [*first_at[order][1:], 3000]
        bounds = [sparse.unseen_mass_bound(n, k + 1, 0.2) for k, n in enumerate(last_n)]
        failures += (unseen > bounds).any()
    assert failures <= 0.2 * 300
