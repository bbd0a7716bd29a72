"""The values of given policies, against dense linear algebra and closed forms."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from rmlang.diagnostics import RmlangError
from rmlang.ir.objective import AVERAGE, TOTAL
from rmlang.objectives import evaluate, policy_value, solve
from tests.objectives.models import array_task, discounted, graph_task, random_arrays, task_of

END = -1
MANY = 30_000


def all_ways(task, objective, policy):
    cheap = [policy_value(task, objective, policy, calls) for calls in (1, MANY)]
    return [evaluate(task, objective, policy).value, *cheap]


def random_policy(rng, size, actions, mixed):
    if not mixed:
        return np.eye(actions)[rng.integers(actions, size=size)]
    weights = rng.random((size, actions)) * (rng.random((size, actions)) < 0.2)
    weights[np.arange(size), rng.integers(actions, size=size)] += 1
    return weights / weights.sum(axis=1, keepdims=True)


@pytest.mark.parametrize("seed", range(16))
def test_random_policies_agree_with_dense_algebra(seed):
    rng, size = np.random.default_rng(seed), 5 + 3 * seed
    p, reward = random_arrays(seed, size)
    start = rng.dirichlet(np.ones(size)) if seed % 3 else np.eye(size)[size // 2]
    task, chances = array_task(p, reward, start), random_policy(rng, size, 3, seed % 4 < 2)
    policy = chances if seed % 4 < 2 else chances.argmax(axis=1)
    moves, paid = np.einsum("sa,sat->st", chances, p), (chances * reward).sum(axis=1)
    for discount in 0, 0.9, 0.99999:
        values = np.linalg.solve(np.eye(size) - discount * moves[:, :-1], paid)
        assert evaluate(task, discounted(discount), policy).values == pytest.approx(
            values, rel=1e-9, abs=1e-9
        )
        assert all_ways(task, discounted(discount), policy) == pytest.approx([start @ values] * 3)
    limit = (np.eye(size) + moves[:, :-1] + np.outer(moves[:, -1], start)) / 2
    for _ in range(80):
        limit = limit @ limit
        limit /= limit.sum(axis=1, keepdims=True)
    assert all_ways(task, AVERAGE, policy) == pytest.approx([start @ limit @ paid] * 3, abs=1e-10)
    first, *others = all_ways(task, TOTAL, policy)
    assert others == pytest.approx([first] * 2, nan_ok=True)


def test_totals_that_are_not_finite_are_results():
    task = graph_task(
        [(1, 0), (2, 0)], [(1, 1), (1, -1)], [(3, 2), (END, 4)], [(2, -1), (2, -2)], [(4, 0)]
    )

    def values(policy):
        found = evaluate(task, TOTAL, policy).values
        np.testing.assert_equal(all_ways(task, TOTAL, policy), [found[0]] * 3)
        return found

    inf, nan, half, one, two = np.inf, np.nan, [0.5, 0.5], [1, 0], [0, 1]
    np.testing.assert_equal(values([0, 0, 1, 0, 0]), [inf, inf, 4, 3, 0])
    np.testing.assert_equal(values([1, 1, 1, 1, 0]), [4, -inf, 4, 2, 0])
    np.testing.assert_equal(values([1, 1, 0, 0, 0]), [inf, -inf, inf, inf, 0])
    np.testing.assert_equal(values([0, 1, 0, 1, 0]), [-inf, -inf, nan, nan, 0])
    np.testing.assert_equal(values([half, two, one, one, one]), [nan, -inf, inf, inf, 0])
    np.testing.assert_equal(values([one, half, two, one, one]), [nan, nan, 4, 3, 0])


WALK = """
world Line {{
  var x: 0..{last} = {first}
  actions left, right, wait
  on left {{ x' = max(x - 1, 0) }}
  on right {{ x' = min(x + 1, {last}) }}
  on wait {{ stay }}
  label low = x' == 0
  label high = x' == {last}
}}
machine Ruin {{
  states playing
  final won, lost
  playing -> won on high reward 1
  playing -> lost on low
}}
"""


@pytest.mark.parametrize("objective", [AVERAGE, TOTAL, discounted(0.5)], ids=str)
def test_the_gamblers_ruin(objective):
    task = task_of(WALK.format(first=3, last=10))
    chances = np.tile([0.25, 0.25, 0.5], (9, 1))
    fair = evaluate(task, objective, chances)
    assert fair.steps == pytest.approx(2 * 3 * 7, rel=1e-12)
    assert fair.ends == pytest.approx({"won": 0.3, "lost": 0.7}, rel=1e-12)
    chances[task.world.valuations[task.product.states, 0] == 5] = [0, 0, 1]
    stuck = evaluate(task, objective, chances)
    assert (stuck.value, stuck.steps) == (0, np.inf)
    assert stuck.ends == pytest.approx({"won": 0, "lost": 0.4}, rel=1e-12, abs=0)


def test_a_tiny_chance_keeps_its_digits():
    task = task_of(WALK.format(first=1, last=200))
    policy = np.tile([0.75, 0.25, 0], (199, 1))
    assert all_ways(task, TOTAL, policy) == pytest.approx([2 / (3**200 - 1)] * 3, rel=1e-9, abs=0)


def test_a_task_without_final_states_never_ends():
    found = evaluate(task_of("riverswim"), discounted(0.9), np.zeros(12, int))
    assert (found.steps, found.ends) == (np.inf, {})


def test_threads_get_the_same_values():
    task, rng = task_of("office_both", slip=0.2), np.random.default_rng(0)
    best = solve(task, discounted(0.9)).policy
    policies = [np.where(rng.random(len(best)) < 0.1, 0, best) for _ in range(40)]

    def value(policy):
        return policy_value(task, discounted(0.9), policy, MANY)

    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(value, policies)) == [value(policy) for policy in policies]


@pytest.mark.parametrize(
    ("policy", "cause"),
    [
        ([0, 2], "in s1 is 2, but actions are 0 to 1"),
        ([-1, 0], "in s0 is -1"),
        ([0.0, 1.0], "not float64 of shape"),
        ([0, 1, 0], r"shape \(3,\)"),
        ([[1, 0], [0.5, 0.4]], "in s1 is .* add up to 1"),
        ([[1.5, -0.5], [1, 0]], "in s0"),
        ([[1, 0], [np.nan, 1]], "in s1"),
    ],
)
def test_a_bad_policy_is_refused(policy, cause):
    with pytest.raises(RmlangError, match=cause):
        evaluate(graph_task([(1, 0)], [(END, 1)]), TOTAL, policy)


def test_a_policy_may_take_astronomically_long():
    """Against a drift of 3 to 1, the step from x to x + 1 takes 2·(3^(x+1) − 1) on average."""
    text = WALK.format(first=0, last=400).replace("playing -> lost on low", "always reward -1")
    task, policy = task_of(text), np.tile([0.75, 0.25, 0], (400, 1))
    steps = sum(2 * (3 ** (x + 1) - 1) for x in range(400))
    assert all_ways(task, TOTAL, policy) == pytest.approx([-float(steps)] * 3, rel=1e-9)
    longer = task_of(text.replace("400", "600"))
    with pytest.raises(RmlangError, match="promised precision"):
        evaluate(longer, TOTAL, np.tile([0.75, 0.25, 0], (600, 1)))
