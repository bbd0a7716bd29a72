"""Learning with a machine whose edges have chances."""

from functools import partial

import numpy as np
import pytest

import rmlang
from rmlang.learners.hrm import HRM
from rmlang.learners.q_learning import QLearning
from tests.learners.support import PLANNERS, curves, mean_gap_regret, model_of, runner_for
from tests.learners.test_awkward_specs import CORRIDOR
from tests.learners.test_sampling import recorder

# The near prize is the larger, but is seldom won. Only the chances make the far one better.
GAMBLE = (
    CORRIDOR
    + """machine M {
      states a, b;  final lost
      a -> { 0.02: a reward 2;  0.08: lost;  else: a } on west
      a -> { 0.9: b reward 1;  else: a reward -0.1 } on east
      b -> { 0.5: a;  else: b } on not east
    }"""
)
NO_CHOICE = GAMBLE.replace("actions left, right", "actions right").replace(
    "on left  { 0.8: x' = max(x - 1, 0);  else: stay }", ""
)
NO_CHOICE = NO_CHOICE.replace("min(x + 1, 3)", "(x + 1) % 4")


@pytest.mark.parametrize("unknown_rewards", [False, True])
@pytest.mark.parametrize("objective", ["average", "discounted 0.9"])
@pytest.mark.parametrize("algorithm", PLANNERS)
def test_regret_is_sublinear(algorithm, objective, unknown_rewards):
    model = rmlang.loads(GAMBLE, objective=objective).compile()
    steps = 160_000 if algorithm == "tsde" else 1_600_000
    early, late = mean_gap_regret(model, algorithm, [steps // 16, steps], 3, unknown_rewards)
    assert 0 < late < 8 * early
    assert late < 0.05 * steps * model._optimum.gaps.max(axis=1).mean()


@pytest.mark.parametrize("algorithm", ["l1", "ucrl2", "psrl", "crm", "hrm"])
def test_every_learner_meets_the_same_tosses_and_earns_the_gain(algorithm):
    model = model_of(NO_CHOICE)
    (ours,), (theirs,) = curves(model, algorithm, [5000, 10**6]), curves(model, recorder(), [5000])
    assert ours["reward"][0] == pytest.approx(theirs["reward"][0])
    assert ours["reward"][1] / 10**6 == pytest.approx(model.gain, abs=0.002)


def test_shared_learners_still_count_on_observations_and_actions():
    assert len(runner_for(model_of(GAMBLE), "l1").agents.rows) == 4 * 2


def test_respond_draws_an_outcome_and_the_tables_list_them_all():
    problem = runner_for(model_of(GAMBLE), "crm").problem.for_run(0)
    east = problem.label_set(2, 1, 3)
    assert problem.chance[0, east].tolist() == pytest.approx([0.9, 0.1, 0])
    assert problem.next_state[0, east, :2].tolist() == [1, 0]
    assert problem.reward[0, east, :2].tolist() == [1, -0.1]
    draws = [problem.respond(0, 2, 1, 3) for _ in range(4000)]
    assert set(draws) == {(1, 1.0, False), (0, -0.1, False)}
    assert np.mean([draw.next_machine_state for draw in draws]) == pytest.approx(0.9, abs=0.02)


@pytest.mark.parametrize("algorithm", ["q(rate=0.02)", "crm(rate=0.02, shaping=True)"])
def test_q_learners_find_the_optimal_policy(algorithm):
    model = rmlang.loads(GAMBLE, objective="discounted 0.9").compile()
    (run,) = curves(model, algorithm, [10**6], evaluate=True, episode_limit=50)
    assert run["policy_value"][0] == pytest.approx(model.value, rel=0.02)


COIN = """
objective discounted 0.9
world W { var x: 0..0 = 0;  actions go;  on go { stay };  label toss = true }
machine M {
  states a, b;  final done
  a -> { 0.5: done;  else: b } on toss
  b -> done on toss
}
"""


def test_an_episode_that_is_cut_short_is_learnt_from_where_the_machine_went():
    """Tossing again could finish, and the value of the start would then stand in for b's."""
    learnt = []

    class Watched(QLearning):
        def observe(self, step):
            self.q[:, 0, 0] = 100, 10
            QLearning.observe(self, step)
            learnt.append((step.finished, step.machine_outcome, self.q[0, 0, 0]))

    curves(model_of(COIN), partial(Watched, rate=1), [200], episode_limit=1)
    assert set(learnt) == {(True, 2, 0), (False, 1, 9)}


TOSS = """
objective total
world W { var x: 0..0 = 0;  actions go;  on go { stay };  label any_step = true }
machine M { states a, b;  final won, lost
  a -> { 0.1: won reward 1;  0.4: lost;  else: b } on any_step
  b -> lost on any_step }
"""


def after_a_run(kind, **options):
    class Kept(kind):
        def __init__(self, problem, rng):
            super().__init__(problem, rng, rate=0.002, initial=0.0, discount=1.0)
            Kept.last = self

    curves(model_of(TOSS), Kept, [8000], **options)
    return Kept.last


def test_an_episode_that_is_cut_short_is_learnt_from_as_it_happened():
    assert after_a_run(QLearning, episode_limit=1).q[0, 0, 0] == pytest.approx(0.1, abs=0.04)


def test_an_option_earns_its_bonus_on_its_own_outcome_alone():
    # The options of the first state aim at `b`, `won` and `lost`. Each is also paid 0.1.
    assert after_a_run(HRM).option_q[:3, 0, 0] == pytest.approx([0.6, 0.2, 0.5], abs=0.06)
