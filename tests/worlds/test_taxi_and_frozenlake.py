"""The shipped Taxi, FrozenLake and CliffWalking against Gymnasium's, transition for transition."""

from collections import Counter

import gymnasium
import numpy as np
import pytest

import rmlang

TAXI = max(name for name in gymnasium.registry if name.startswith("Taxi-"))


def outcomes(task, observation, action):
    """The probability of each (next observation, reward, terminated)."""
    world, table = task.world, task.table
    row = observation * len(world.actions) + action
    found = Counter()
    for step in range(*world.row_start[row : row + 2]):
        effect = table.effect[0, world.letter[step]]
        reward = table.mean[table.slot(effect, observation, action)]
        found[world.successor[step], reward, table.target[effect] > 0] += world.probability[step]
    return found


@pytest.mark.parametrize(
    ("name", "params", "env_id", "options"),
    [
        ("taxi", {}, TAXI, {}),
        ("frozenlake", {}, "FrozenLake-v1", {}),
        ("frozenlake", {"grip": 1}, "FrozenLake-v1", {"is_slippery": False}),
    ],
)
def test_every_transition_is_gymnasiums(name, params, env_id, options):
    task = rmlang.load(name, params).compile()._task
    env = gymnasium.make(env_id, **options).unwrapped
    assert task.world.observation_count == env.observation_space.n
    assert len(task.world.actions) == env.action_space.n
    np.testing.assert_allclose(task.world.start, env.initial_state_distrib)
    for observation, action in np.ndindex(env.observation_space.n, env.action_space.n):
        theirs = Counter()
        for probability, arrival, reward, terminated in env.P[observation][action]:
            if name == "frozenlake" and observation == 15:
                reward = 1  # no episode acts in the goal, where our label would hold again
            theirs[arrival, reward, terminated] += probability
        assert outcomes(task, observation, action) == pytest.approx(theirs)


def test_every_transition_of_cliffwalking_is_gymnasiums():
    model = rmlang.load("cliffwalking").compile()
    env, task = gymnasium.make("CliffWalking-v1").unwrapped, model._task
    theirs = (task.world.valuations @ [12, 1]).tolist()
    assert theirs == [*range(37), 47]  # nobody stays on the cliff
    np.testing.assert_array_equal(task.world.start, env.initial_state_distrib[theirs])
    for observation, action in np.ndindex(len(theirs), env.action_space.n):
        ((chance, arrival, reward, terminated),) = env.P[theirs[observation]][action]
        expected = {(theirs.index(arrival), reward, terminated): chance}
        assert outcomes(task, observation, action) == expected
    assert (model.objective, model.value) == ("total", -13)


@pytest.mark.parametrize(("name", "gain"), [("taxi", 0.606732976), ("frozenlake", 0.017973856)])
def test_gains(name, gain):
    assert rmlang.load(name).compile().gain == pytest.approx(gain, abs=5e-10)
