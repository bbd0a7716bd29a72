"""Each inner maximisation against a linear or convex program."""

import numpy as np
import pytest
from scipy.optimize import linprog, minimize
from scipy.special import rel_entr

from rmlang.jit import kernel
from rmlang.learners import lag
from rmlang.planning import backups, sorting, targets
from rmlang.planning.counts import CELL, PLACE, ROW
from rmlang.records import indices

best_in_l1_ball = kernel(backups.best_in_l1_ball)
best_in_intervals = kernel(backups.best_in_intervals)
best_in_kl_ball = kernel(backups.best_in_kl_ball)
best_in_chi_square_ball = kernel(lag.best_in_chi_square_ball)
rank_outcomes = kernel(targets.rank_outcomes)
sort_places = kernel(backups.sort_places)


def random_row(rng, ranked, most_outcomes=25):
    """Some of the outcomes not seen leave the given states, and so have the target −∞."""
    outcomes = int(rng.integers(1, most_outcomes))
    order = rng.permutation(outcomes)
    seen = order[: rng.integers(1, rng.choice([min(3, outcomes), outcomes]) + 1)]
    row, cells, places = np.zeros(1, ROW)[0], np.zeros(3 + len(seen), CELL), np.zeros(30, PLACE)
    row["first"], row["seen"], row["width"] = 3, len(seen), len(seen)
    cells["outcome"][3:], cells["mass"][3:] = seen, rng.dirichlet(np.ones(len(seen)))
    places["cell"][3 : len(cells)] = 3 + rng.permutation(len(seen))
    target = rng.normal(size=outcomes).round(rng.choice([0, 6]))  # Rounding makes ties.
    target[order[len(seen) :][: rng.choice([0, 0, 1, 5])]] = -np.inf
    found = targets.empty_targets(1, outcomes, ranked)
    found.target[0], found.best[0], found.best_outcome[0] = target, target.max(), target.argmax()
    found.falling[:] = indices(rng.permutation(outcomes))
    return row, cells, places, found


def maximise(backup, *arguments):
    """An answer from shuffled places must be right too, unless it asks for a sort."""
    first = backup(*arguments, 0)
    sort_places(*arguments, 0)
    second = backup(*arguments, 0)
    assert np.isnan(first) or first == pytest.approx(second, abs=1e-12)
    return second


def linear_program(row, cells, target, bounds):
    """Variables: the distribution, and how far each entry is from the estimate."""
    size, allowed = len(target), np.isfinite(target)
    estimate, unseen, eye = np.zeros(size), np.ones(size), np.eye(size)
    estimate[cells["outcome"]], unseen[cells["outcome"]] = cells["mass"], 0
    zeros, ones = np.zeros(size), np.ones(size)
    solved = linprog(
        np.r_[-np.where(allowed, target, 0), zeros],
        A_ub=np.vstack(
            [np.c_[eye, -eye], np.c_[-eye, -eye], np.r_[zeros, ones], np.r_[unseen, zeros]]
        ),
        b_ub=np.r_[estimate, -estimate, row["radius"], row["unseen_total"]],
        A_eq=[np.r_[ones, zeros]],
        b_eq=[1],
        bounds=[*np.array(bounds) * allowed[:, None], *[(0, None)] * size],
    )
    return -solved.fun if solved.success else None


def test_l1_ball():
    rng = np.random.default_rng(1)
    for _ in range(150):
        row, cells, places, found = random_row(rng, ranked=False)
        row["radius"], row["unseen_total"] = 2 * rng.random(), 1
        target = found.target[0]
        expected = linear_program(row, cells[3:], target, [(0, 1)] * len(target))
        best = maximise(best_in_l1_ball, row, cells, places, found)
        assert best == pytest.approx(expected, abs=1e-7)


@pytest.mark.parametrize("kind", ["b", "sparse", "off centre"])
def test_intervals(kind):
    rng, solved = np.random.default_rng(2), 0
    for _ in range(300):
        row, cells, places, found = random_row(rng, ranked=True)
        row["unseen_upper"] = rng.choice([0, 1, rng.random() ** 3, rng.random() ** 3])
        row["radius"], row["unseen_total"] = rng.random(2) ** 2 if kind == "sparse" else (4, 1)
        cells["lower"] = cells["mass"] * rng.random(len(cells))
        cells["upper"] = np.minimum(1, cells["mass"] + rng.random(len(cells)) ** 3)
        if kind == "off centre":  # as a prior makes them
            row["unseen_lower"] = row["unseen_upper"] * rng.random() / 30
            ends = np.sort(rng.random((2, len(cells))) ** [[6], [1]], axis=0)
            cells["lower"], cells["upper"] = ends
        bounds = [(row["unseen_lower"], row["unseen_upper"])] * found.target.shape[1]
        for cell in cells[3:]:
            bounds[cell["outcome"]] = cell["lower"], cell["upper"]
        if (expected := linear_program(row, cells[3:], found.target[0], bounds)) is not None:
            rank_outcomes(found, 0)
            best = maximise(best_in_intervals, row, cells, places, found)
            assert best == pytest.approx(expected, abs=1e-7)
            solved += 1
    assert solved > 100


def test_kl_ball():
    rng, solved = np.random.default_rng(3), 0
    for _ in range(100):
        row, cells, places, found = random_row(rng, ranked=False, most_outcomes=7)
        row["radius"] = radius = 10 ** rng.uniform(-4, 0.3)
        best = best_in_kl_ball(row, cells, places, found, 0)

        # The weights are a distribution of the ball that attains the value.
        used = places[3 : len(cells)]
        mass, seen = cells["mass"][used["cell"]], found.target[0, cells["outcome"][used["cell"]]]
        rest = 1 - used["weight"].sum()
        assert rest > -1e-9
        assert rel_entr(mass, used["weight"]).sum() <= radius * (1 + 1e-6)
        assert used["weight"] @ seen + rest * found.best[0] == pytest.approx(best, abs=1e-8)

        # And a general solver finds none better.
        other = minimize(
            lambda q, gains=seen - found.best[0]: -q @ gains,
            mass,
            bounds=[(1e-12, 1)] * len(mass),
            constraints=[
                {"type": "ineq", "fun": lambda q: 1 - q.sum()},
                {"type": "ineq", "fun": lambda q, p=mass, r=radius: 1 - rel_entr(p, q).sum() / r},
            ],
            options={"ftol": 1e-12},
        )
        assert not other.success or found.best[0] - other.fun <= best + 1e-6
        solved += other.success
    assert solved > 50


def test_chi_square_ball():
    rng, solved, dropped = np.random.default_rng(4), 0, 0
    for _ in range(150):
        row, cells, places, found = random_row(rng, ranked=False, most_outcomes=9)
        row["radius"] = radius = 10 ** rng.uniform(-4, 1) * (rng.random() < 0.9)
        row["best_mass"] = share = rng.random()
        p, seen = cells["mass"][3:], found.target[0, cells["outcome"][3:]]
        value = best_in_chi_square_ball(row, cells, places, found, 0)
        best = (value - share * found.best[0]) / (1 - share)

        # The weights are a distribution of the ball that attains the value.
        q = places["weight"][3 : len(cells)] / (1 - share)
        assert q.min() > -1e-12
        assert (q.sum(), q @ seen) == pytest.approx((1, best), abs=1e-9)
        assert ((q - p) ** 2 / p).sum() <= radius + 1e-9

        # And a general solver finds none better.
        other = minimize(
            lambda q, gains=seen: -q @ gains,
            p,
            bounds=[(0, 1)] * len(p),
            constraints=[
                {"type": "eq", "fun": lambda q: 1 - q.sum()},
                {"type": "ineq", "fun": lambda q, p=p, r=radius: r - ((q - p) ** 2 / p).sum()},
            ],
            options={"ftol": 1e-12},
        )
        assert not other.success or -other.fun <= best + 1e-5
        solved, dropped = solved + other.success, dropped + (q.min() == 0)
    assert solved > 75
    assert dropped > 5


@pytest.mark.parametrize("size", [0, 1, 2, 30, 3000])
def test_sorting(size):
    original = np.random.default_rng(size).normal(size=size).round(2)
    keys, items = original.copy(), indices(np.arange(size))
    kernel(sorting.sort_rising)(keys, items, size)
    assert keys.tolist() == sorted(original) == original[items].tolist()
    assert len(set(items)) == size


@pytest.mark.parametrize("size", [1, 2, 300])
def test_rough_sorting_is_wrong_by_less_than_a_part(size):
    key, items = np.random.default_rng(size).normal(size=size), indices(np.arange(size))
    kernel(sorting.sort_roughly)(items, key, *np.zeros((2, size), np.uint32))
    assert sorted(items) == list(range(size))
    assert np.diff(key[items]).max(initial=0) <= np.ptp(key) / max(1, size - 1)


def test_chi_square_ball_with_targets_a_rounding_apart():
    row, cells, places = np.zeros(1, ROW)[0], np.zeros(3, CELL), np.zeros(3, PLACE)
    row["seen"], row["radius"], cells["outcome"], cells["mass"] = 3, 5, range(3), [0.1, 0.3, 0.6]
    found = targets.empty_targets(1, 3, False)
    found.target[0] = 1e6, np.nextafter(1e6, 2e6), np.nextafter(1e6, 2e6)
    assert best_in_chi_square_ball(row, cells, places, found, 0) == found.target[0, 1]
    assert places["weight"] == pytest.approx([0, 1 / 3, 2 / 3])
