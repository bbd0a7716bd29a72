"""A learner is given the states that can be reached, and minds no offset or outlier in rewards."""

from pathlib import Path

import numpy as np
import pytest

import rmlang
from tests.learners.support import PLANNERS, curves, mean_gap_regret, mean_regret, model_of

SPECS = Path(__file__).parent / "specs"


def load(name, **params):
    return rmlang.load(SPECS / f"{name}.rm", params).compile()


@pytest.mark.parametrize("algorithm", PLANNERS)
@pytest.mark.parametrize(("spec", "switch"), [("door", "exit"), ("prologue", "pro")])
def test_a_state_that_is_never_occupied_costs_nothing(spec, switch, algorithm):
    runs = 150 if algorithm == "tsde" else 30  # Its prior makes it miss the door in many runs.
    with_it, without = (
        mean_gap_regret(load(spec, **{switch: on}), algorithm, [200_000], runs)[0]
        for on in (True, False)
    )
    assert with_it < 1.5 * without + 500


@pytest.mark.parametrize("algorithm", PLANNERS)
def test_a_prize_that_was_left_behind_draws_nobody(algorithm):
    """Each stage pays more than the next, and is left for good at random."""
    model = model_of("""
    world W { var stage: 0..5 = 0;  actions work, idle
      on any when stage < 5 { 0.01: stage' = stage + 1;  else: stay }
      on any { stay }
      label works = action == work }
    machine M { states s;  always on works reward 0.1;  always reward 5 - stage }
    """)
    assert model.connectivity == "one_way"
    early, late = mean_gap_regret(model, algorithm, [100_000, 10**6], 3)
    assert late - early < 100


@pytest.mark.parametrize("unknown_rewards", [False, True])
@pytest.mark.parametrize("algorithm", PLANNERS)
@pytest.mark.parametrize("offset", [1e9, -1e9])
def test_a_constant_on_every_step_changes_no_regret(offset, algorithm, unknown_rewards):
    plain, shifted = (
        mean_regret(load("offset", c=c), algorithm, 50_000, 20, unknown_rewards)
        for c in (0, offset)
    )
    assert shifted == pytest.approx(plain, rel=0.3, abs=1)


@pytest.mark.parametrize("algorithm", PLANNERS)
def test_an_offset_does_not_hide_the_gain_behind_a_penalty(algorithm):
    text = (SPECS / "offset.rm").read_text().replace("actions a, b", "actions a, b, crash")
    text = text.replace("on a { stay }", "on a { stay };  on crash { stay }")
    model = model_of(text.replace("reward c", "reward c - (1e8 if action == crash else 0)"))
    assert mean_gap_regret(model, algorithm, [100_000], 3)[0] < 100


@pytest.mark.parametrize("algorithm", PLANNERS)
@pytest.mark.parametrize("penalty", [1000, 10])
def test_one_large_penalty_does_not_hide_the_small_rewards(penalty, algorithm):
    model = load("penalty", pen=penalty)
    runs = curves(model, algorithm, [300_000], 5, unknown_rewards=True)
    beyond_penalty = [run["gap_regret"][0] - 3 * penalty for run in runs]
    # Thompson sampling has a slow run now and then. Never telling the arms apart costs 75,000.
    assert np.median(beyond_penalty) < 200
    assert max(beyond_penalty) < (1000 if algorithm == "tsde" else 200)


def test_rewards_within_the_unit_interval_keep_the_papers_noise():
    """The second arm is tried until the radius of Lemma 7, at σ = ½, is below its gap."""
    model = model_of("""
    world W { var x: 0..0 = 0;  actions a, b, c;  on any { stay }
      label good = action == a;  label fair = action == b }
    machine M { states s;  s -> s on good reward 1;  s -> s on fair reward 0.9 }
    """)
    (run,) = curves(model, "l1", [10**6], unknown_rewards=True, evaluate=True)
    n = np.arange(1, 10**4)
    radius = np.sqrt((1 + 1 / n) * np.log(np.sqrt(n + 1) / (0.05 / 2 / 3)) / (2 * n))
    needed = n[radius < 0.1][0]
    assert needed <= run["visits"][0, 1] < 2 * needed


@pytest.mark.parametrize(
    ("spec", "algorithm", "options", "expected"),
    [
        ("door", "l1", {}, "Theorem 1 of Bourel et al. (2023)"),
        ("door", "b(delta=0.2)", {}, "Theorem 2 of Bourel et al. (2023)"),
        ("door", "l1(shared=False)", {}, "Theorem 1 of Bourel et al. (2023) on the product"),
        ("door", "l1(growth=0.5)", {}, "Theorem 1 of Bourel et al. (2023), up to constants"),
        ("door", "l1(scale=0.5)", {}, None),
        ("door", "l1", {"objective": "discounted 0.9"}, None),
        ("door", "l1", {"episode_limit": 9}, None),
        ("door", "psrl", {}, None),
        ("prologue", "l1", {}, None),
    ],
)
def test_each_result_says_which_guarantee_it_has(spec, algorithm, options, expected):
    results = rmlang.learn(SPECS / f"{spec}.rm", algorithm, steps=1, runs=1, **options)
    assert results.summary()["results"][algorithm]["guarantee"] == expected
