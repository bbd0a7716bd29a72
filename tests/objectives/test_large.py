"""Models that are large enough for value iteration and for incomplete elimination, and Storm."""

import numpy as np
import pytest
import stormpy
from scipy import sparse
from scipy.sparse.linalg import splu

from benchmarks.objectives import ask_storm, grid, grid_prism
from rmlang.analysis import windows
from rmlang.diagnostics import RmlangError
from rmlang.ir.objective import AVERAGE, TOTAL
from rmlang.objectives import best_chance, evaluate, optimal, policy_value, solve, sweeps
from tests.objectives.models import array_task, discounted, random_arrays, resting_states, task_of

SIDE = 48


def storm_value(folder, p, reward, discount):
    """The optimum in exact arithmetic, where resting is an action that ends the episode.

    Storm takes no mixed signs. Every run ends once, so a toll on ending makes all rewards costs.
    """
    end, toll, commands, costs = len(p), 100, [], []
    for state, action in np.ndindex(reward.shape):
        row, guard = p[state, action], f"[a{action}] s={state}"
        moves = [f"{discount}*{row[to]}:(s'={to})" for to in np.flatnonzero(row)]
        commands.append(f"{guard} -> {' + '.join(moves)} + 1-{discount}:(s'={end});")
        ending = f"(1-{discount}*{1 - row[end]})"
        costs.append(f"{guard} : {toll}*{ending} - ({reward[state, action]});")
    for state in np.flatnonzero(resting_states(p, reward)):
        commands.append(f"[rest] s={state} -> (s'={end});")
    lines = ["mdp", "module m", f"s : [0..{end}];", *commands, f"[] s={end} -> true;", "endmodule"]
    lines += [f'label "end" = s={end};', "rewards", *costs, f"[rest] true : {toll};", "endrewards"]
    (folder / "m.prism").write_text("\n".join(lines))
    program = stormpy.parse_prism_program(str(folder / "m.prism"))
    options = stormpy.BuilderOptions(build_full=True)
    mdp = stormpy.build_model[stormpy.Rational](program, options=options)
    (formula,) = stormpy.parse_properties('Rmin=? [ F "end" ]', program)
    return toll - float(stormpy.model_checking(mdp, formula).get_value(mdp.initial_states[0]))


@pytest.mark.parametrize("seed", range(8))
@pytest.mark.parametrize("objective", [TOTAL, discounted(0.9), discounted(0.99999)], ids=str)
def test_random_models_agree_with_storm(objective, seed, tmp_path):
    p, reward = random_arrays(2 * seed, 30)
    expected, unit = (
        storm_value(tmp_path, p, reward, objective.discount),
        [1, 1e100, 1e-100][seed % 3],
    )
    found = solve(array_task(p, reward * unit), objective).value
    assert found / unit == pytest.approx(expected, rel=1e-9)


def test_the_best_chance_agrees_with_storm(tmp_path):
    (tmp_path / "holes.prism").write_text(grid_prism(12, holes=True))
    _, expected = ask_storm(tmp_path / "holes.prism", 'Pmax=? [ F "done" ]', sound=True)
    task = task_of(grid(12, 0, 1, holes=True))
    assert 0.1 < expected < 0.999
    assert best_chance(task, "done") == pytest.approx(expected, rel=2e-6)
    assert solve(task, TOTAL).value == pytest.approx(expected, rel=2e-6)


def test_a_best_chance_searches_once_for_sure_states(monkeypatch):
    search, calls = optimal.sure_approach, []
    monkeypatch.setattr(optimal, "sure_approach", lambda *given: calls.append(1) or search(*given))
    task = task_of(grid(SIDE, 0, 1, holes=True))
    chance = best_chance(task, "done")
    assert len(calls) == 1
    assert 0.1 < chance < 1
    assert chance == pytest.approx(solve(task, TOTAL).value, rel=1e-9)


@pytest.mark.parametrize("win", [0.3, 1e-200])
@pytest.mark.parametrize("hole_every", [7, 101])
def test_a_finish_that_may_fail_scales_the_best_chance(win, hole_every):
    holes = f"(5 * row' + col' * col') % {hole_every} == 6"
    text = grid(12, 0, 1).replace('not cell\' in ("S", ".", "G")', holes)
    edge = f"going -> {{ {win}: done;  else: fell }} on goal"
    risky = text.replace("going -> done on goal reward 1", edge)
    expected = win * best_chance(task_of(text), "done")
    assert best_chance(task_of(risky), "done") == pytest.approx(expected, rel=1e-9, abs=0)


def moves_of(product):
    size = len(product.states)
    parts = product.probability, product.successor, product.row_start
    return sparse.csr_array(parts, (product.reward.size, size + 1))[:, :size]


def factorised_values(product, chances, discount):
    """Without pivoting, so that small values keep their digits."""
    size, actions = chances.shape
    mix = sparse.kron(sparse.eye_array(size), np.ones((1, actions))) * chances.ravel()
    system = sparse.eye_array(size) - discount * mix @ moves_of(product)
    return splu(system.tocsc(), diag_pivot_thresh=0).solve((chances * product.reward).sum(axis=1))


@pytest.mark.parametrize(
    ("step", "goal", "holes"), [(-1, -1, False), (0, 1, True), (-1, 200, False)]
)
@pytest.mark.parametrize("objective", [TOTAL, *map(discounted, [0, 0.1, 0.99, 0.99999])], ids=str)
def test_large_optima_solve_their_equations(objective, step, goal, holes):
    task = task_of(grid(SIDE, step, goal, holes))
    product, best = task.product, solve(task, objective)
    values = factorised_values(product, np.eye(4)[best.policy], objective.discount)
    assert best.values == pytest.approx(values, rel=1e-9, abs=0)
    assert evaluate(task, objective, best.policy).values == pytest.approx(values, rel=1e-9, abs=0)
    q_values = product.reward + objective.discount * (moves_of(product) @ values).reshape(-1, 4)
    assert q_values.max(axis=1) == pytest.approx(values, rel=1e-11, abs=0)
    assert best.q_values == pytest.approx(q_values, rel=1e-9, abs=0)
    if not holes:
        # The grid is symmetric, so on its diagonal going right ties with going down.
        row, column = task.world.valuations[product.states].T
        assert (best.gaps[row == column][:, 1:3] == 0).all()


@pytest.mark.parametrize("rounds", [1, 3])
def test_unsettled_value_iteration_is_never_the_answer(rounds, monkeypatch):
    task = task_of(grid(SIDE, -1, -1))
    expected = solve(task, TOTAL).values
    monkeypatch.setattr(sweeps, "_MOST_ROUNDS", rounds)
    monkeypatch.setattr(windows, "_WIDTH", 1)
    assert solve(task, TOTAL).values == pytest.approx(expected, rel=1e-11)
    monkeypatch.setattr(
        optimal, "value_iteration", lambda *given: (*sweeps.value_iteration(*given)[:2], True)
    )
    assert solve(task, TOTAL).values == pytest.approx(expected, rel=1e-9)


def test_a_large_random_policy():
    task = task_of(grid(SIDE, 0, 1, holes=True))
    chances = np.random.default_rng(0).dirichlet(np.ones(4), len(task.product.states))
    for objective in TOTAL, discounted(0.5):
        values = factorised_values(task.product, chances, objective.discount)
        found = evaluate(task, objective, chances)
        assert found.values == pytest.approx(values, rel=1e-9, abs=0)
        assert policy_value(task, objective, chances) == pytest.approx(values[0], rel=1e-9, abs=0)
    gain = found.ends["done"] / found.steps
    assert policy_value(task, AVERAGE, chances) == pytest.approx(gain, rel=1e-9, abs=0)


def test_a_large_witness_names_the_right_states():
    text = grid(SIDE, -1, 5).replace("going -> fell on hole", "going -> going on home reward 9")
    with pytest.raises(RmlangError, match=r"from \(going; row=0, col=0\)"):
        solve(
            task_of(text.replace("label hole =", 'label home = cell\' == "S"; label hole =')), TOTAL
        )


def test_a_reward_far_from_the_end_does_not_mislead():
    """Shaping changes each value by its potential. Here it pays most in the furthest corner."""
    product = task_of(grid(SIDE, 0, 1)).product
    size = len(product.states)
    potential = np.append(-np.random.default_rng(0).random(size), 0)
    potential[1] = -9
    change = (moves_of(product) @ potential[:-1]).reshape(size, 4) - potential[:-1, None]
    moves = sparse.csr_array((product.probability, product.successor, product.row_start))
    best = solve(array_task(moves, product.reward + change), TOTAL)
    assert best.values == pytest.approx(1 - potential[:-1], rel=1e-9)


@pytest.mark.parametrize("hole_every", [23, 101])
def test_where_success_is_sure_the_total_is_the_prize(hole_every):
    """With few holes, a policy can shun every one of them."""
    rule = f"(7 * row' * row' + 13 * col' * col' + 3 * row' * (col' + 1)) % {hole_every} == 5"
    holes = f"{rule} and 4 < row' + col' and row' + col' < {2 * SIDE - 6}"
    task = task_of(grid(SIDE, 0, 3).replace('not cell\' in ("S", ".", "G")', holes))
    product, best = task.product, solve(task, TOTAL)
    values = factorised_values(product, np.eye(4)[best.policy], 1)
    assert best.value == pytest.approx(3, rel=1e-14)
    assert best.values == pytest.approx(values, rel=1e-9, abs=0)
    q_values = product.reward + (moves_of(product) @ values).reshape(-1, 4)
    assert best.gaps == pytest.approx(values[:, None] - q_values, abs=1e-9)
