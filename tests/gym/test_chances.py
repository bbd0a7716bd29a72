"""Machines with chances around and inside Gymnasium's environments."""

import gymnasium
import numpy as np
import pytest

import rmlang
from rmlang.gym import RewardMachineWrapper, SpecEnv, compile_env

FLAKY = """machine Flaky {
  states fetching, carrying
  fetching -> { 0.75: carrying;  else: stay reward -0.5 } on tick
  carrying -> { 0.5: fetching reward normal(2, 1);  else: stay } on tick
}"""


def wrapped(**options):
    env = gymnasium.make("CliffWalking-v1", is_slippery=True)
    return RewardMachineWrapper(env, rmlang.loads(FLAKY), lambda step: ["tick"], **options)


def run(env, steps, seed=3):
    env.reset(seed=seed)
    return [env.step(3) for _ in range(steps)]


def test_the_draws_are_seeded_and_disturb_no_other():
    plain = run(gymnasium.make("CliffWalking-v1", is_slippery=True), 200)
    first, second = run(wrapped(), 200), run(wrapped(counterfactuals=True), 200)
    assert [step[0]["observation"] for step in first] == [step[0] for step in plain]
    assert [step[:2] for step in first] == [step[:2] for step in second]
    states = [[s[0]["machine_state"] for s in steps] for steps in (first, run(wrapped(), 200, 4))]
    assert states[0] != states[1]


def test_counterfactuals_are_drawn_by_the_chances_and_hold_the_real_step():
    state, seen = 0, []
    for observation, reward, _, _, info in run(wrapped(counterfactuals=True), 4000):
        real = info["counterfactuals"][state]
        assert (real.next_observation, real.reward) == (observation, reward)
        seen.append(
            [(e.next_observation["machine_state"], e.reward) for e in info["counterfactuals"]]
        )
        state = observation["machine_state"]
    assert np.mean(seen, axis=0) == pytest.approx(np.array([[0.75, -0.125], [0.5, 1]]), abs=0.06)


def test_shaping_expects_over_the_outcomes_and_pays_by_the_one_drawn():
    values = np.linalg.solve(np.eye(2) - 0.9 * np.array([[0.25, 0.75], [0.5, 0.5]]), [-0.125, 1])
    env, state = wrapped(shaping=0.9), 0
    assert list(env.potentials.values()) == pytest.approx(values)
    for shaped, plain in zip(run(env, 50), run(wrapped(), 50), strict=True):
        after = shaped[0]["machine_state"]
        assert shaped[1] == pytest.approx(plain[1] + 0.9 * values[after] - values[state])
        state = after


def test_a_spec_as_an_environment():
    world = "world W { var x: 0..0 = 0;  actions a[0..3];  on any { stay };  label tick = true }\n"
    steps = run(SpecEnv(rmlang.loads(world + FLAKY)), 4000)
    assert np.mean([step[0]["machine_state"] for step in steps]) == pytest.approx(0.6, abs=0.03)


def test_an_environment_that_ends_episodes_itself():
    machine = rmlang.loads("""machine M {
      states s, t;  final won
      s -> { 0.25: won reward 4;  0.25: t reward 2;  else: stay reward 1 } on goal
    }""").machine
    env = gymnasium.make("FrozenLake-v1")
    model = compile_env(env, machine, lambda step: ["goal"] * bool(step.reward), objective="total")
    assert model.value == pytest.approx(14 / 17 * 2)
    assert model.best_chance("won") == pytest.approx(14 / 17 / 4)
