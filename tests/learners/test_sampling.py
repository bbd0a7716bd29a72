"""The environment's draws, and the posterior's, against the distributions that they stand for."""

import numpy as np
import pytest
from scipy import stats

import rmlang
from rmlang.jit import kernel
from rmlang.learners import tsde
from rmlang.planning.counts import CELL, ROW
from rmlang.records import indices
from rmlang.simulation.alias import build_alias
from tests.learners.support import curves, model_of


def recorder(action=None):
    class Recorder:
        steps = []  # noqa: RUF012

        def __init__(self, problem, rng):
            Recorder.problem, self.rng = problem, rng

        def act(self, machine_state, observation):
            return self.rng.integers(self.problem.actions) if action is None else action

        def observe(self, step):
            self.steps.append(step)

    return Recorder


def test_alias_tables_hold_exactly_the_probabilities():
    rng = np.random.default_rng(0)
    rows = [rng.dirichlet(np.full(size, 0.3)) for size in rng.integers(1, 20, 60)]
    rows[0] = np.array([1e-13, 1 - 1e-13])
    alias = build_alias(np.cumsum([0, *map(len, rows)]), np.concatenate(rows), 3)
    ends = np.cumsum(np.repeat(np.diff(alias.first), 3))[:-1]
    tables = zip(np.split(alias.threshold / 2**62, ends), np.split(alias.choice, ends), strict=True)
    for row, (share, choice) in zip(rows, tables, strict=True):
        mass = np.bincount(choice.ravel(), np.c_[share, 1 - share].ravel()) / len(share)
        np.testing.assert_allclose(mass, row, rtol=1e-4, atol=1e-15)


def test_frequencies_match_p():
    p = np.random.default_rng(1).dirichlet(np.ones(5), (5, 2))
    world = rmlang.World.from_arrays(p, {"a": np.arange(5) == 0}, 0)
    model = rmlang.Model(world, rmlang.loads("machine M { labels a; states s }").machine)
    learner = recorder()
    curves(model, learner, [60_000])
    counts = np.zeros_like(p)
    for step in learner.steps:
        counts[step.observation, step.action, step.outcome] += 1
    expected = counts.sum(axis=2, keepdims=True) * p
    assert stats.chi2.sf(((counts - expected) ** 2 / expected).sum(), 40) > 1e-3


ONE_ACTION = """
world W {
  var x: 0..4;  start x < 3
  actions go
  on go { 0.5: x' = (x + 1) % 5;  0.3: x' = (x + 2) % 5;  else: stay }
  label top = x' == 4
}
machine M {
  states a, b;  final done
  a -> b on top reward uniform(1, 3)
  b -> done on top reward normal(x, 2)
  always reward bernoulli(0.25)
}
"""


@pytest.mark.parametrize("algorithm", ["l1", "psrl"])
def test_the_engine_draws_what_a_users_learner_draws(algorithm):
    model, checkpoints = model_of(ONE_ACTION), [1, 10, 1000, 9000]
    (ours,), (theirs,) = (
        curves(model, algorithm, checkpoints),
        curves(model, recorder(), checkpoints),
    )
    np.testing.assert_allclose(ours["reward"], theirs["reward"])


def test_rewards_and_restarts_have_their_distributions():
    learner = recorder()
    curves(model_of(ONE_ACTION.replace("always reward bernoulli(0.25)", "")), learner, [60_000])
    finishes = [step for step in learner.steps if step.finished]
    middles = [
        step.reward for step in learner.steps if step.next_machine_state > step.machine_state
    ]
    assert stats.kstest(middles, stats.uniform(1, 2).cdf).pvalue > 1e-3
    noise = [step.reward - step.observation for step in finishes]
    assert stats.kstest(noise, stats.norm(0, 2).cdf).pvalue > 1e-3
    assert stats.chisquare(np.bincount([step.next_observation for step in finishes])).pvalue > 1e-3
    assert {(step.outcome, step.labels) for step in finishes} == {(4, frozenset({"top"}))}
    assert learner.problem.respond(1, 2, 0, 4) == (0, 2.0, True)


@pytest.mark.parametrize("algorithm", ["l1", "ucrl2", "tsde"])
def test_the_engine_earns_the_gain_where_there_is_no_choice(algorithm):
    model = model_of(ONE_ACTION)
    (curve,) = curves(model, algorithm, [2_000_000])
    assert curve["reward"][-1] / 2e6 == pytest.approx(model.gain, abs=0.003)


def test_tsde_draws_from_the_dirichlet_posterior():
    sample, rng = kernel(tsde.sample_row), np.random.default_rng(2)
    row, cells = np.zeros(1, ROW)[0], np.zeros(2 + tsde.PRIOR_PIECES, CELL)
    row["seen"], row["samples"], cells["outcome"][:2], cells["count"][:2] = 2, 3, [0, 1], [2, 1]
    draws = []
    for _ in range(3000):
        sample(row, cells, indices(range(3)), 3, rng)
        used = cells[: row["width"]]
        draws.append(np.bincount(used["outcome"], used["mass"], 4))
    draws = np.array(draws)
    assert stats.kstest(draws[:, 0], stats.beta(2.25, 1.75).cdf).pvalue > 1e-3
    np.testing.assert_allclose(
        draws.mean(axis=0), np.array([2.25, 1.25, 0.25, 0.25]) / 4, atol=0.01
    )


@pytest.mark.parametrize("action", [2, -1, 0.5, "go"])
def test_a_users_learner_must_return_an_action(action):
    with pytest.raises(rmlang.RmlangError, match="which is no action"):
        curves(rmlang.load("riverswim").compile(), recorder(action), [5])
