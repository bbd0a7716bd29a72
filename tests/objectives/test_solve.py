"""Optimal values against closed forms, a linear program and exact arithmetic."""

import pickle
import subprocess
import sys

import gymnasium
import numpy as np
import pytest

import rmlang
from rmlang.diagnostics import RmlangError, Source, Span
from rmlang.ir.objective import AVERAGE, TOTAL, Objective
from rmlang.objectives import best_chance, evaluate, require_no_guess, solve
from tests.objectives.models import (
    array_task,
    cliff,
    discounted,
    graph_task,
    linear_program_values,
    random_arrays,
    rational_values,
    task_of,
)

END = -1


def exactly(value):
    return pytest.approx(value, rel=1e-9, abs=0)


def refusal(work, *arguments):
    with pytest.raises(RmlangError) as caught:
        work(*arguments)
    return caught.value.diagnostics[0]


def test_an_objective_is_a_plain_value():
    placed = Objective("discounted", 0.9, Span(Source("a.rm", "objective"), 0, 9))
    assert pickle.loads(pickle.dumps(placed)) == discounted(0.9)
    texts = [str(o) for o in (AVERAGE, placed, discounted(0), discounted(0.99999), TOTAL)]
    assert texts == ["average", "discounted 0.9", "discounted 0", "discounted 0.99999", "total"]


@pytest.mark.parametrize(
    "given",
    [("discounted", 1), ("discounted", -0.1), ("discounted", np.nan), ("total", 0.9), ("sum", 1)],
)
def test_a_bad_objective_is_a_located_error(given):
    found = refusal(Objective, *given, Span(Source("a.rm", "objective"), 0, 9))
    assert (found.code, found.span.place) == ("bad-objective", "a.rm:1:1")


def test_office():
    assert solve(task_of("office"), discounted(0.9)).value == exactly(0.9**14)
    slippery = task_of("office", slip=0.2)
    assert solve(slippery, discounted(0.9)).value == pytest.approx(0.0879, abs=5e-5)
    assert best_chance(slippery, "delivered") == 1
    hasty = evaluate(slippery, TOTAL, solve(slippery, AVERAGE).policy)
    assert hasty.ends["delivered"] == pytest.approx(2 / 3, abs=5e-3)
    assert hasty.value == exactly(hasty.ends["delivered"])


def test_frozenlake():
    task = task_of("frozenlake")
    best = solve(task, TOTAL)
    assert best.value == exactly(14 / 17)
    assert best_chance(task, "across") == exactly(14 / 17)
    assert best_chance(task, "sunk") == 1
    # Going up for ever along the top row ties with the best action, and earns nothing.
    assert (best.gaps[0] == 0).all()
    assert evaluate(task, TOTAL, best.policy).ends == exactly({"across": 14 / 17, "sunk": 3 / 17})
    assert refusal(best_chance, task, "acros").hint == "did you mean `across`?"


def test_shortest_paths():
    best = solve(cliff(), TOTAL)
    assert best.value == -7
    assert evaluate(cliff(), TOTAL, best.policy).steps == 7
    table = gymnasium.make("CliffWalking-v1").unwrapped.P
    p, reward = np.zeros((48, 4, 49)), np.zeros((48, 4))
    for state, action in np.ndindex(48, 4):
        ((_, successor, reward[state, action], ends),) = table[state][action]
        p[state, action, END if ends else successor] = 1
    assert solve(array_task(p, reward, np.eye(48)[36]), TOTAL).value == -13


def test_average_values_are_the_bias():
    task = task_of("riverswim")
    best, model = solve(task, AVERAGE), rmlang.load("riverswim").compile()
    assert best.value == model.gain
    product = task.product
    onward = np.add.reduceat(
        product.probability * best.values[product.successor], product.row_start[:-1]
    )
    expected = product.reward - best.value + onward.reshape(product.reward.shape)
    assert best.q_values == pytest.approx(expected, abs=1e-9)


def check_record(task, objective, p, reward):
    """The parts of the optimum fit each other, and its policy attains it."""
    best = solve(task, objective)
    scale = 1e-9 * max(np.abs(best.values).max(), np.abs(reward).max())
    q_values = reward + objective.discount * p[..., :-1] @ best.values
    assert best.q_values == pytest.approx(q_values, abs=scale, rel=0)
    assert best.gaps == pytest.approx(best.values[:, None] - q_values, abs=scale, rel=0)
    assert ((best.gaps == 0) | (best.gaps > 1e-5 * scale)).all()
    assert (best.gaps[np.arange(len(p)), best.policy] == 0).all()
    attained = evaluate(task, objective, best.policy)
    assert attained.values == pytest.approx(best.values, abs=scale, rel=0)
    return best


@pytest.mark.parametrize("seed", range(12))
@pytest.mark.parametrize("objective", [TOTAL, *map(discounted, [0, 0.9, 0.99999])], ids=str)
def test_random_models_agree_with_a_linear_program(objective, seed):
    p, reward = random_arrays(seed, 8 + 6 * seed)
    unit = [1, 2.0**332, 2.0**-332][seed % 3]
    expected = linear_program_values(p, reward, objective.discount)
    best = check_record(array_task(p, reward * unit), objective, p, reward * unit)
    assert best.values / unit == pytest.approx(expected, abs=1e-7, rel=1e-7)


@pytest.mark.parametrize("seed", range(10))
@pytest.mark.parametrize("objective", [TOTAL, *map(discounted, [1e-9, 0.99999])], ids=str)
def test_rare_steps_and_extreme_rewards_cost_no_digits(objective, seed):
    rng = np.random.default_rng(seed)
    p = 10.0 ** -rng.integers(13, size=(4, 2, 5)) * (rng.random((4, 2, 5)) < 0.3)
    p[np.arange(4)[:, None], [0, 1], rng.integers(4, size=(4, 2))] = 1
    p[..., END] += 1e-15
    p /= p.sum(axis=2, keepdims=True)
    reward = 10.0 ** rng.integers(-4, 5, (4, 2)) * (rng.random((4, 2)) < 0.6)
    reward *= rng.choice([-1e100, 1e100, -1e-100, 1e-100, 1e280, -1])
    expected = rational_values(p, reward, objective.discount).astype(float)
    assert solve(array_task(p, reward), objective).values == exactly(expected)


def test_finishing_is_preferred_to_resting():
    task = graph_task([(0, 0), (1, -1)], [(1, 0), (END, 1)])
    best = solve(task, TOTAL)
    assert (best.values.tolist(), best.policy.tolist()) == ([0, 1], [1, 1])
    assert (best.gaps == 0).all()


def test_resting_is_worth_nothing_and_needs_no_final_state():
    best = solve(graph_task([(0, 0), (END, -1)]), TOTAL)
    assert (best.value, best.policy[0], best.gaps[0, 1]) == (0, 0, 1)
    assert solve(graph_task([(1, 2), (1, 3)], [(1, -1), (1, 0)]), TOTAL).value == 3


def test_an_endless_loss_that_can_be_avoided_is_no_error():
    best = solve(graph_task([(1, 5), (END, -2)], [(1, -1)]), TOTAL)
    assert best.values.tolist() == [-2, -np.inf]
    assert best.q_values.tolist() == [[-np.inf, -2], [-np.inf, -np.inf]]
    assert best.gaps.tolist() == [[np.inf, 0], [0, 0]]


def test_an_infinite_total_is_shown_by_its_cycle():
    placed = Objective("total", span=Span(Source("a.rm", "objective total"), 0, 15))
    found = refusal(solve, graph_task([(END, 9), (1, 0)], [(2, 3)], [(1, -2), (END, 0)]), placed)
    assert (found.code, found.span) == ("infinite-value", placed.span)
    assert found.witness == "from s1\n  a0 -> s2, which pays 3\n  a0 -> s1, which pays -2"
    p = np.array([[[0, 0.5, 0.5]], [[0, 1, 0]]])
    found = refusal(solve, array_task(p, [[7], [-1]]), TOTAL)
    assert "minus infinity" in found.message
    assert found.witness == "from s1\n  a0 -> s1, which pays -1"
    assert refusal(solve, task_of("riverswim"), TOTAL).code == "infinite-value"


@pytest.mark.parametrize("rewards", [(1, 0, -1), (0.1, 0.2, -0.3), (0.3, -0.1, -0.2)])
def test_a_cycle_that_cancels_matters_only_if_it_can_beat_finishing(rewards):
    def task(prize):
        first, second, third = rewards
        return graph_task([(1, first), (END, prize)], [(2, second)], [(0, third)])

    best = solve(task(10), TOTAL)
    assert (best.value, best.policy[0]) == (10, 1)
    assert (best.gaps == 0).all()
    assert refusal(solve, task(0), TOTAL).code == "no-limit"
    assert refusal(solve, graph_task([(1, 1)], [(0, -1)]), TOTAL).code == "no-limit"


def test_no_guess():
    def check(task):
        require_no_guess(task, solve(task, AVERAGE).average)

    found = refusal(check, cliff())
    assert (found.code, found.span.text) == ("no-objective", "done")
    assert "`objective total`" in found.hint
    # Here falling at once is optimal, there the goal pays for the way, and the rest never lose.
    check(cliff("SC........G\n...........", goal=10, fall=0))
    check(cliff(goal=-0.5))
    check(task_of("frozenlake"))
    check(task_of("riverswim"))


def test_small_models_do_not_load_numba():
    program = """if True:
        import sys, rmlang
        from rmlang.ir.objective import *
        from rmlang.objectives import *
        task = rmlang.load("office", {"slip": 0.2}).compile()._task
        for objective in AVERAGE, TOTAL, Objective("discounted", 0.9):
            policy = solve(task, objective).policy
            evaluate(task, objective, policy).ends, policy_value(task, objective, policy)
        best_chance(task, "delivered")
        assert "numba" not in sys.modules"""
    subprocess.run([sys.executable, "-c", program], check=True)


@pytest.mark.parametrize("swing", [0, 1])
def test_a_very_rare_prize_is_worth_waiting_for(swing):
    """State 0 can finish for 1, or try again and again for 2. States 3 and 4 form a cycle."""
    p, reward = np.zeros((5, 2, 6)), np.zeros((5, 2))
    p[0, 0, END] = p[0, 1, 1] = p[2, :, END] = p[3, 0, 4] = p[3, 1, END] = p[4, :, 3] = 1
    p[1, :, 0], p[1, :, 2] = 1 - 1e-15, 1e-15
    reward[0, 0], reward[2], reward[3], reward[4] = 1, 2, (swing, 5), -swing
    assert solve(array_task(p, reward), TOTAL).value == exactly(2)
