"""Every learner under discounted and total reward, and the regret of episodes."""

from pathlib import Path
from threading import Timer

import numpy as np
import pytest

import rmlang
from rmlang.simulation.run import STOP, new_signals
from tests.learners.support import PLANNERS, curves, mean_gap_regret, model_of, runner_for
from tests.learners.test_sampling import recorder

TASKS = {
    "cliff": ("cliffwalking", {}, "total"),
    "cliff, hardly discounted": ("cliffwalking", {}, "discounted 0.99999"),
    "lake": ("frozenlake", {}, "total"),
    "lake, discounted": ("frozenlake", {}, "discounted 0.99"),
    "office": ("office", {}, "discounted 0.9"),
}
WANDER = """
objective discounted 0.8
world W {
  var x: 0..4;  start x < 3
  actions go
  on go { 0.5: x' = (x + 1) % 5;  0.3: x' = (x + 2) % 5;  else: stay }
  label top = x' == 4
}
machine M { states a, b;  final done;  a -> b on top reward 1;  b -> done on top reward x }
"""


def load(name):
    spec, params, objective = TASKS[name]
    return rmlang.load(spec, params, objective=objective).compile()


@pytest.mark.parametrize("algorithm", PLANNERS)
@pytest.mark.parametrize("name", TASKS)
def test_regret_is_sublinear(name, algorithm):
    """Sixteen times the steps lose less than eight times as much."""
    steps = 160_000 if algorithm == "tsde" else 8_000_000
    if (name == "office" and algorithm in ("l1", "ucrl2", "kl")) or algorithm == "kl":
        steps = 160_000_000 if name == "office" else 32_000_000  # Their sets are wide.
    (run,) = curves(load(name), algorithm, [steps // 16, steps])
    early, late = run["gap_regret"]
    assert 0 < late < 8 * early
    assert run["regret"][1] < 8 * early + np.sqrt(steps) / 4


@pytest.mark.parametrize("algorithm", ["q", "crm", "hrm"])
@pytest.mark.parametrize("name", ["cliff", "office"])
def test_q_learners_find_a_shortest_path(name, algorithm):
    model = load(name)
    runs = curves(model, algorithm, [200_000], 5, evaluate=True)
    best = max(run["policy_value"][0] for run in runs)
    # HRM's option fetches the nearest coffee, though a farther one lies on the way to the desk.
    expected = 0.9**30 if (name, algorithm) == ("office", "hrm") else model.value
    assert best == pytest.approx(expected)


@pytest.mark.parametrize("limit", [None, 3])
def test_regret_is_the_optimal_value_less_the_return(limit):
    model, learner = model_of(WANDER), recorder()
    (run,) = curves(model, learner, [500], episode_limit=limit)
    regret, age = 0.0, 0
    for step in learner.steps:
        regret += (0 if age else model.values[0, step.observation]) - 0.8**age * step.reward
        assert step.truncated == (age + 1 == limit and not step.finished)
        age = 0 if step.finished or step.truncated else age + 1
    # The episode under way is credited with what it can still earn.
    regret -= (age > 0) * 0.8**age * model.values[step.next_machine_state, step.next_observation]
    assert run["regret"][0] == pytest.approx(regret)


@pytest.mark.parametrize("limit", [None, 1, 4])
@pytest.mark.parametrize("algorithm", ["l1", "ucrl2", "imed", "crm"])
def test_all_learners_meet_the_same_episodes(algorithm, limit):
    model, checkpoints = model_of(WANDER), [1, 2, 10, 999, 3000]
    (ours,), (theirs,) = (
        curves(model, each, checkpoints, episode_limit=limit) for each in (algorithm, recorder())
    )
    np.testing.assert_allclose(ours["reward"], theirs["reward"])
    np.testing.assert_allclose(ours["regret"], theirs["regret"], atol=1e-9)


def test_the_optimal_policy_has_no_regret():
    runs = curves(load("lake, discounted"), "optimal", [100_000], 40)
    regrets = np.array([run["regret"][0] for run in runs])
    assert not any(run["gap_regret"][0] for run in runs)
    assert abs(regrets.mean()) < 4 * regrets.std() / np.sqrt(40)


PIT = """
objective discounted 0.9
world W { var x: 0..2 = 0;  actions walk, leap
  on any when x == 2 { stay }
  on leap { x' = 2 }
  on walk { x' = 1 - x }
  label home = x == 1 and action == walk }
machine M { states a;  final done;  a -> done on home reward 1 }
"""


def test_a_pit_that_ends_no_episode_needs_a_limit():
    with pytest.raises(rmlang.RmlangError, match=r"(?s)trapped for ever.*--episode-limit"):
        model_of(PIT).learn("l1")
    early, late = mean_gap_regret(model_of(PIT), "l1", [10**4, 10**6], 3, episode_limit=10)
    assert 0 < late < 2 * early


@pytest.mark.parametrize(
    ("name", "unknown_rewards", "steps", "limit"),
    [("cycling", True, 3000, 7), ("plateau", False, 100_000, None)],
)
def test_plans_that_sweeps_alone_would_not_finish(name, unknown_rewards, steps, limit):
    model = rmlang.load(Path(__file__).parent / "specs" / f"{name}.rm", machine="M").compile()
    runner = runner_for(model, "sparse", unknown_rewards, steps, episode_limit=limit)
    runner.warm_up()
    signals = new_signals()
    give_up = Timer(20, signals.put, (STOP, 1))
    give_up.start()
    runs = [runner.run(0, run, np.array([steps]), signals) for run in range(3)]
    give_up.cancel()
    assert all(run["episodes"][0] > 0 for run in runs)  # A run that was stopped records nothing.
