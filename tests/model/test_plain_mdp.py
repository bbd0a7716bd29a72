"""Models from the arrays of MDPtoolbox and QuantEcon."""

import pickle
import tracemalloc

import numpy as np
import pytest
from scipy import sparse

import rmlang
from rmlang import Model
from tests.analysis.models import linear_program_gains, product_of
from tests.model.support import refusal

# A forest grows for two steps, unless it burns. It can be left or cut.
FOREST = np.array([[[0.1, 0.9, 0], [0.1, 0, 0.9], [0.1, 0, 0.9]], [[1, 0, 0]] * 3])
HARVEST = np.array([[0, 0], [0, 1], [4, 2]])


def objects(matrices):
    return np.fromiter(matrices, object)


def sparsely(matrices):
    return [sparse.csr_matrix(matrix) for matrix in matrices]


def random_mdp(states, actions):
    """p and rewards, both as [a, s, s']."""
    rng = np.random.default_rng(states)
    p = rng.random((actions, states, states)) * (rng.random((actions, states, states)) < 0.5)
    p += np.roll(np.eye(states), 1, axis=1)
    return p / p.sum(axis=2, keepdims=True), rng.integers(-3, 4, p.shape)


def best_gain(p, reward):
    return linear_program_gains(product_of(p.transpose(1, 0, 2), reward))[0]


@pytest.mark.parametrize("size", [(4, 2), (3, 3), (2, 5)])
@pytest.mark.parametrize("form", [list, tuple, objects, sparsely, lambda m: objects(sparsely(m))])
def test_lists_of_matrices_with_each_kind_of_reward(size, form):
    p, paid = random_mdp(*size)
    by_pair = (p * paid).sum(axis=2).T
    for rewards in paid, form(paid), by_pair, by_pair.tolist(), sparse.csr_array(by_pair):
        model = Model.from_arrays(form(p), rewards, 0)
        assert model.gain == pytest.approx(best_gain(p, by_pair))
        np.testing.assert_allclose(model.tensors()["R"], by_pair, atol=1e-15)
    by_state = np.repeat(by_pair[:, :1], size[1], axis=1)
    assert Model.from_arrays(form(p), by_state[:, 0]).gain == pytest.approx(best_gain(p, by_state))


@pytest.mark.parametrize("size", [(4, 2), (3, 3), (2, 5)])
@pytest.mark.parametrize("layout", ["action_first", "state_first"])
def test_an_array_needs_a_layout_only_if_its_shape_fits_both(size, layout):
    p, paid = random_mdp(*size)
    expected = best_gain(p, (p * paid).sum(axis=2).T)
    if layout == "state_first":
        p, paid = p.transpose(1, 0, 2), paid.transpose(1, 0, 2)
    assert Model.from_arrays(p, paid, layout=layout).gain == pytest.approx(expected)
    if size == (3, 3):
        assert refusal(Model.from_arrays, p, paid)[0].code == "ambiguous-array"
    else:
        assert Model.from_arrays(p, paid).gain == pytest.approx(expected)


@pytest.mark.parametrize("form", [np.array, sparse.csr_matrix, None])
def test_infeasible_actions_are_never_chosen(form):
    """Saving k of s units pays √(s - k), and the savings grow by 0, 1 or 2."""
    state, action = np.array([(s, k) for k in range(3, -1, -1) for s in range(k, 6)]).T
    rows, paid = sum(np.eye(6)[action + more] for more in range(3)) / 3, np.sqrt(state - action)
    action = 3 - action  # so that the first actions are the infeasible ones
    p, reward = np.full((6, 4, 6), np.nan), np.full((6, 4), -np.inf)
    p[state, action], reward[state, action] = rows, paid
    if form:
        model = Model.from_arrays(form(rows), paid, s_indices=state, a_indices=action)
    else:
        model = Model.from_arrays(p, reward)
    penalised = product_of(np.nan_to_num(p, nan=1 / 6), np.maximum(reward, -1e3))
    assert model.gain == pytest.approx(linear_program_gains(penalised)[0])
    assert np.isfinite(reward[np.arange(6), model.policy[0]]).all()


def test_states_keep_their_numbers_where_some_cannot_be_reached():
    p = [np.eye(4), np.eye(4)[[0, 3, 2, 1]]]
    model = Model.from_arrays(p, [9, 0, 9, 2], start=1)
    assert (model.gain, model.policy.tolist()) == (2, [[-1, 1, -1, 0]])
    assert model.diameters().product == 1
    assert [step.next_observation for step in model.simulate(2)] == ["s=3", "s=3"]
    assert model.learn(["l1", "ucrl2"], steps=500, runs=1).summary()["gain"] == 2
    assert Model.from_arrays(p, [9, 0, 9, 2]).gain == 5.5


def test_it_works_wherever_a_model_does(tmp_path):
    model = Model.from_arrays(FOREST, HARVEST, 0, actions=["wait", "cut"])
    assert (model.gain, model.policy.tolist()) == (pytest.approx(4 * 0.81), [[0, 0, 0]])
    assert model.diameters().product == pytest.approx(1 / 0.9 + 1 / 0.81)
    model.save(tmp_path / "forest.npz")
    assert (np.load(tmp_path / "forest.npz")["P"] == FOREST.transpose(1, 0, 2)).all()
    for view in "machine", "world", "product", "policy":
        assert "<svg" in model.draw(view).svg()
    assert "[wait]" in model.to_prism()
    assert {step.reward for step in model.simulate(50)} == {0, 4}
    assert pickle.loads(pickle.dumps(model)).gain == model.gain
    world = "world W { var s: 0..2 = 0;  actions wait, cut;  on any { s' = min(s + 1, 2) } }\n"
    assert rmlang.loads(world + model.machine.expand()).compile().gain == 4


def test_a_large_sparse_model_stays_small():
    size = 100_000
    ahead = sparse.eye_array(size, k=1) + sparse.eye_array(size, k=1 - size)
    p = [sparse.eye_array(size), (ahead + sparse.eye_array(size)) / 2]
    Model.from_arrays(p, np.zeros(size))  # which loads the kernels
    tracemalloc.start()
    model = Model.from_arrays(p, [0 * ahead, ahead], 0)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert model.gain == pytest.approx(0.5)
    assert peak < 60e6


def test_the_reward_of_an_impossible_step_plays_no_part():
    paid = np.where(FOREST > 0, HARVEST.T[..., None], np.nan)
    assert Model.from_arrays(FOREST, paid).gain == pytest.approx(4 * 0.81)


PAIRS = {"p": np.eye(2)[[0, 1, 0]], "rewards": [0, 1, 2], "s_indices": [0, 0, 1]}


@pytest.mark.parametrize(
    ("arguments", "shown"),
    [
        ({"p": FOREST * 0.9}, "sum to 0.9"),
        ({"rewards": HARVEST.T}, "transpose"),
        ({"rewards": [1, 2]}, "(3,) or (3, 2)"),
        ({"rewards": 1}, "shape ()"),
        ({"rewards": [np.eye(3)]}, "1 actions, but p has 3 and 2"),
        ({"rewards": [0, np.nan, 0]}, "action `a0` in s=1"),
        ({"rewards": [0, np.inf, 0]}, "a reward is inf"),
        ({"rewards": [0, -np.inf, 0]}, "state 1 has no feasible action"),
        ({"rewards": np.where(FOREST == 1, -np.inf, 0)}, "a reward is -inf"),
        ({"p": [np.eye(2)] * 2, "rewards": tuple(np.eye(2))}, "list of vectors"),
        ({"layout": "state_first"}, "(2, 3, 3) as [s, a, s']"),
        ({"start": 3}, "outside 0..2"),
        ({"s_indices": [0, 1], "a_indices": [0, 0]}, "a row for each pair"),
        (PAIRS, "both"),
        ({**PAIRS, "a_indices": [0, 0, 0]}, "(0, 0) twice"),
        ({**PAIRS, "a_indices": [0, 1]}, "p has 3 rows"),
        ({**PAIRS, "a_indices": [0, -1, 0]}, "holds -1"),
        ({**PAIRS, "a_indices": [0, 10**9, 0]}, "past the limit"),
        ({**PAIRS, "a_indices": [0, 1, 0], "s_indices": [0, 0, 2]}, "from 0 to 1"),
        ({**PAIRS, "a_indices": [0, 1, 2], "s_indices": [0, 0, 0]}, "state 1 has no feasible"),
    ],
)
def test_bad_arguments(arguments, shown):
    (told,) = refusal(Model.from_arrays, **{"p": FOREST, "rewards": HARVEST, **arguments})
    assert shown in told.render()
