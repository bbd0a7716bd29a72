"""The optimal gain against linear programs and closed forms, on every kind of hard chain."""

import subprocess
import sys
from fractions import Fraction

import numpy as np
import pytest
from scipy import sparse

import rmlang
from rmlang.analysis import chain, gain
from rmlang.analysis.gain import solve
from rmlang.analysis.graphs import end_component_actions
from rmlang.analysis.mdp import product_mdp
from rmlang.files import shipped_specs
from tests.analysis.models import (
    extreme_product,
    linear_program_gains,
    product_of,
    random_product,
    rational_gains,
    transition_matrix,
)


def exactly(value):
    return pytest.approx(value, rel=1e-9, abs=0)


def assert_bellman(product, solution):
    """The policy attains both optimality equations, and the gaps are what they leave."""
    moves, shape = transition_matrix(product), product.reward.shape
    states, gains = np.arange(shape[0]), solution.gains[:, None]
    rise = (moves @ solution.gains).reshape(shape) - gains
    values = product.reward + (moves @ solution.bias).reshape(shape)
    gaps = gains + solution.bias[:, None] - values
    keeps = np.isfinite(solution.gaps)
    assert rise.max() < 1e-10
    assert np.abs(rise[keeps]).max() < 1e-10
    assert (rise[~keeps] < 1e-14).all()
    np.testing.assert_allclose(solution.gaps[keeps], gaps[keeps], atol=1e-8)
    assert solution.gaps.min() >= 0
    assert not solution.gaps[states, solution.policy].any()


@pytest.mark.parametrize("forward", [False, True])
@pytest.mark.parametrize("finals", [False, True])
def test_random_models_agree_with_a_linear_program(forward, finals):
    multichain = 0
    for seed in range(30):
        size, actions, support = np.random.default_rng(seed).integers(1, [40, 4, 4])
        product = random_product(seed, size, actions, support, forward=forward, finals=finals)
        solution, expected = solve(product), linear_program_gains(product)
        np.testing.assert_allclose(solution.gains, expected, atol=1e-8)
        assert solution.gain == pytest.approx(product.start @ expected, abs=1e-8)
        assert_bellman(product, solution)
        multichain += np.ptp(expected) > 1e-3
    assert multichain >= 10 * forward


@pytest.mark.parametrize("forward", [False, True])
@pytest.mark.parametrize("drop", [0.0, 0.2])
def test_sparse_elimination_agrees_with_the_dense_inverse(monkeypatch, forward, drop):
    products = [random_product(s, 90, 2, 4, forward=forward, finals=s > 1) for s in range(4)]
    expected = [solve(product).gains for product in products]
    monkeypatch.setattr(chain, "_MOST_DENSE", 0)
    monkeypatch.setattr(chain, "EFFORTS", [(drop, 100, 400)] * len(chain.EFFORTS))
    for product, gains in zip(products, expected, strict=True):
        assert solve(product).gains == exactly(gains)


def test_extreme_probabilities_and_rewards_agree_with_rational_arithmetic():
    for seed in range(1_300, 1_400):
        product = extreme_product(seed, 3 + seed % 3)
        expected = pytest.approx(rational_gains(product), rel=1e-9, abs=1e-100)
        assert solve(product).gains == expected


def test_a_large_random_model_satisfies_its_equations():
    product = random_product(0, 4_000, 3, 3, finals=True)
    assert_bellman(product, solve(product))


def test_ties_broken_by_rounding_do_not_cycle():
    # Integer rewards and many closed classes make exact ties in the gain.
    for seed in range(1, 40, 2):
        product = random_product(seed, 150, 3, 2, forward=True)
        assert_bellman(product, solve(product))


@pytest.mark.parametrize("period", [2, 3, 500])
def test_a_periodic_chain(period):
    product = product_of(np.roll(np.eye(period), 1, axis=1), np.eye(period, 1))
    assert solve(product).gain == exactly(1 / period)


@pytest.mark.parametrize("rare", [1e-7, 1e-15])
def test_rare_switches(rare):
    product = product_of([[1 - rare, rare], [2 * rare, 1 - 2 * rare]], [[0], [1]])
    assert solve(product).gain == exactly(1 / 3)


@pytest.mark.parametrize("rare", [1e-7, 1e-14])
def test_quick_loops_with_rare_switches_between_them(rare):
    """The lower loop earns 1/2 and the upper 2. Action 1 doubles the chance of switching."""
    p = np.zeros((4, 2, 4))
    p[1, :, 0] = p[3, :, 2] = 1
    for state, other in (0, 2), (2, 0):
        p[state, :, other] = rare, 2 * rare
        p[state, :, state + 1] = 1 - p[state, :, other]
    solution = solve(product_of(p, np.repeat([[0.5], [0.5], [2], [2]], 2, axis=1)))
    lower, upper = (2 - 2 * rare) / (2 * rare), (2 - rare) / rare
    assert solution.gain == exactly((lower / 2 + 2 * upper) / (lower + upper))
    assert solution.policy[[0, 2]].tolist() == [1, 0]


@pytest.mark.parametrize("width", [6, 40, 1_000, 100_000])
def test_riverswim_against_its_closed_form(width):
    # Crossing from x to x + 1 takes t(x) = (1 + 0.05·t(x - 1)) / 0.35, with t(0) = 1 / 0.6.
    east = (width - 1) * 10 / 3 - 5 / 3 * (1 - (1 / 7) ** (width - 1)) / (6 / 7)
    # The way back is certain, and the step that shows `west` already heads east.
    lap = east + width - 1
    assert rmlang.load("riverswim", {"N": width}).compile().gain == exactly(1 / lap)


@pytest.mark.parametrize("width", [40, 2_000])
def test_a_bank_that_the_best_policy_almost_never_sees(width):
    """Against the current the far bank is 7 times as likely as the cell before it, and so on."""
    text = """
        import "riverswim"
        machine Graze { states s;  s -> s on west reward 0.005;  s -> s on east reward 1 }"""
    assert rmlang.loads(text, {"N": width}).compile().gain == exactly(3 / 7)


def test_a_gain_far_below_the_rounding_of_the_bias():
    model = rmlang.load("dense_events", {"L": 20, "delta": 0.01}).compile()
    delta = Fraction(1, 100)
    assert model.gain == exactly(float((1 - delta) * delta**20 / (1 - delta**20)))


@pytest.mark.parametrize("scale", [1e-300, 1e-12, 1e12, 1e300])
def test_rewards_of_any_size(scale):
    product = random_product(2, 25, 3, 3)
    scaled = product_of(transition_matrix(product), product.reward * scale, product.start)
    assert solve(scaled).gain == exactly(solve(product).gain * scale)


def test_a_huge_penalty_that_is_avoided_costs_no_digits():
    p = [[[0, 1], [1, 0]], [[0.3, 0.7], [1, 0]]]
    assert solve(product_of(p, [[0, -1e300], [1e-9, -1e300]])).gain == exactly(1e-9 / 1.3)


@pytest.mark.parametrize("rewards", [[0, 0, 0], [0.1, 0.2, -0.3]])
def test_a_gain_of_zero_is_exactly_zero(rewards):
    found = solve(product_of(np.roll(np.eye(3), 1, axis=1), np.c_[rewards])).gain
    assert str(found) == "0.0"


def test_a_rare_risk_of_ruin_is_not_worth_any_reward():
    p = [[[1, 0], [1 - 1e-18, 1e-18]], [[0, 1], [0, 1]]]
    solution = solve(product_of(p, [[1, 1000], [0, 0]]))
    assert solution.gains.tolist() == [1, 0]
    assert solution.gaps[0].tolist() == [0, np.inf]


def ruin(size, up):
    """A walk between two absorbing ends, of which the upper pays 1."""
    inner = np.r_[0, np.ones(size - 2), 0]
    diagonals = [inner[1:] * (1 - up), 1 - inner, inner[:-1] * up]
    return sparse.diags_array(diagonals, offsets=[-1, 0, 1]), np.eye(1, size, size - 1).T


def test_gamblers_ruin():
    gains = solve(product_of(*ruin(3_001, 0.5))).gains
    assert gains == exactly(np.arange(3_001) / 3_000)


def slow_ruin():
    """Ruin is certain, but takes about 9 ** 60 steps."""
    p = ruin(60, 0.9)[0].toarray()
    p[-1, -2:] = 0.1, 0.9
    return p


def test_a_bias_that_cannot_be_certified_does_not_cost_the_gain():
    solution = solve(product_of(slow_ruin(), np.c_[0.5 + (np.arange(60) > 0)]))
    assert (solution.gains == 0.5).all()
    assert not solution.has_bias


def test_resting_safely_beats_any_reward_with_an_astronomically_small_risk():
    p, reward = np.stack([slow_ruin()] * 2, axis=1), np.ones((60, 2))
    p[-1, 1], reward[-1, 1], reward[0] = np.eye(60)[-1], 0.5, 0
    solution = solve(product_of(p, reward))
    assert solution.gains == exactly(0.5 * (1 - 9.0 ** -np.arange(60)))
    assert solution.policy[-1] == 1


@pytest.mark.parametrize("finals", [False, True])
def test_the_last_resort_finds_the_gains_and_a_policy_that_attains_them(monkeypatch, finals):
    optimise, calls = gain.optimise, []

    def failing_on_the_whole_model(*arguments):
        calls.append(arguments)
        if len(calls) % 2:
            raise gain.NotSolvedError
        return optimise(*arguments)

    monkeypatch.setattr(gain, "optimise", failing_on_the_whole_model)
    for seed in range(10):
        calls.clear()
        product = random_product(seed, 40, 3, 2, forward=True, finals=finals)
        solution, expected = solve(product), linear_program_gains(product)
        assert not solution.has_bias
        np.testing.assert_allclose(solution.gains, expected, atol=1e-8)
        rows = np.arange(40) * 3 + solution.policy
        followed = product_of(transition_matrix(product)[rows], product.reward.reshape(-1, 1)[rows])
        np.testing.assert_allclose(linear_program_gains(followed), expected, atol=1e-8)


def lake_with_a_forgotten_final(seed, side):
    cells = np.where(np.random.default_rng(seed).random((side, side)) < 0.1, "H", ".")
    cells[0, 0], cells[-1, -1] = "SG"
    rows = "\n".join(map("".join, cells))
    return rmlang.loads(f'''
        world Lake {{
          grid """\n{rows}\n"""
          actions left, down, right, up;  start cell == "S"
          on any when cell in ("H", "G") {{ stay }}
          on any {{
            0.9: move(action);  0.05: move(clockwise(action));  0.05: move(counterclockwise(action))
          }}
          label goal = cell' == "G";  label hole = cell' == "H"
        }}
        machine Cross {{
          states s, sunk;  final across;  s -> across on goal reward 1;  s -> sunk on hole
        }}''').compile()


@pytest.mark.filterwarnings("ignore:.*the bias is too large")
def test_a_lake_whose_risky_ways_pay_more_for_astronomically_long():
    """The gain is that of the actions that can never lead into a hole."""
    model = lake_with_a_forgotten_final(39, 20)
    product = model._task.product
    moves, reward = transition_matrix(product), product.reward.ravel()
    safe = end_component_actions(product_mdp(product)).ravel()[: reward.size]
    usable = np.arange(reward.size).reshape(-1, 4)
    usable = np.where(safe[usable], usable, usable[:, :1] + safe[usable].argmax(axis=1)[:, None])
    careful = product_of(moves[usable.ravel()], np.where(safe, reward, 0)[usable], product.start)
    assert model.gain == exactly(solve(careful).gain)
    assert model.gain > 0


def test_a_large_lake_with_a_forgotten_final_has_traps():
    assert lake_with_a_forgotten_final(33, 35).connectivity == "traps"


def test_a_gain_that_cannot_be_certified_is_refused():
    # Two such wells back to back, of which one pays.
    p = np.zeros((120, 120))
    p[60:, 60:], p[:60, :60] = slow_ruin(), slow_ruin()[::-1, ::-1]
    p[59:61, 59:61] = 0.05
    p[59, 58] = p[60, 61] = 0.9
    with pytest.raises(rmlang.RmlangError, match="could not be computed to the promised"):
        solve(product_of(p, np.c_[np.arange(120) > 59]))


@pytest.mark.parametrize("seed", range(6))
def test_only_steps_that_can_recur_bear_on_the_gain(seed):
    product = random_product(seed, 40, 2, 2, forward=True)
    repeatable = end_component_actions(product_mdp(product)).ravel()
    moves, rows = transition_matrix(product), np.eye(product.reward.size)
    for row in range(0, len(rows), 9):
        found = solve(product_of(moves, rows[row].reshape(-1, 2))).gains.max()
        assert repeatable[row] == (found > 0)


def test_shipped_specs_are_solved_without_numba_or_scipy():
    script = f"""
import sys, rmlang
for name in {list(shipped_specs())}:
    model = rmlang.load(name).compile()
    model.gain, model.connectivity, model.warnings
print(*{{"numba", "scipy"}} & set(sys.modules))"""
    assert subprocess.check_output([sys.executable, "-c", script], text=True).strip() == ""
