"""A spec as an environment."""

import copy
import pickle
import subprocess
import sys
from collections import Counter

import gymnasium
import numpy as np
import pytest
from gymnasium.error import InvalidAction, ResetNeeded
from gymnasium.utils.env_checker import check_env

import rmlang
from rmlang.gym import RewardMachineWrapper, SpecEnv


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("name", ["riverswim", "office", "taxi", "two_rooms", "multitask"])
def test_check_env(name):
    check_env(gymnasium.make("rmlang/Spec-v0", spec=name, render_mode="rgb_array").unwrapped)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("flat", [False, True, "variables"])
def test_check_env_with_every_option(flat):
    options = {"flat": flat, "counterfactuals": True, "shaping": 0.9}
    check_env(gymnasium.make("rmlang/Spec-v0", spec="office", **options).unwrapped)


@pytest.mark.parametrize("potentials", [None, "-V", {"carrying": 3}])
def test_shaping_and_counterfactuals_are_the_wrappers(potentials):
    options = {"counterfactuals": True, "shaping": 0.9, "potentials": potentials}
    env, endless = SpecEnv("office", **options), rmlang.loads("machine M { states s }").machine
    inner = SpecEnv(rmlang.Model(env.model.world, endless))
    known = set(env.model.machine.labels)
    wrapped = RewardMachineWrapper(inner, "office", lambda s: s.info["labels"] & known, **options)
    assert env.potentials == wrapped.potentials
    seen, _ = env.reset(seed=0)
    wrapped.reset(seed=0)
    for _ in range(15):
        action = env.model.policy[seen["machine_state"], seen["observation"]]
        (seen, reward, *_, info), theirs = env.step(action), wrapped.step(action)
        assert reward == pytest.approx(theirs[1])
        arrays = info["counterfactuals"]
        for q, experience in enumerate(theirs[4]["counterfactuals"]):
            for field in "action", "reward", "terminated":
                assert arrays[field][q] == pytest.approx(getattr(experience, field))
            for field in "observation", "next_observation":
                pair = getattr(experience, field)
                assert arrays[field]["machine_state"][q] == pair["machine_state"]
                assert arrays[field]["observation"][q] == pair["observation"]["observation"]


def test_a_reward_that_reads_the_world_has_its_highest_mean_in_the_potentials():
    spec = rmlang.loads("""
    world W { var x: 0..3 = 0;  actions go;  on go { x' = (x + 1) % 4 } }
    machine M { states s;  always reward x }
    """)
    env = SpecEnv(spec, shaping=0.5)
    assert env.potentials == pytest.approx({"s": 6})
    env.reset()
    assert [env.step(0)[1] for _ in range(5)] == pytest.approx([-3, -2, -1, 0, -3])


def test_a_flat_observation_is_gymnasiums_flattening():
    flat, plain = SpecEnv("office", flat=True), SpecEnv("office")
    flattened = gymnasium.wrappers.FlattenObservation(plain)
    assert np.array_equal(flat.reset(seed=0)[0], flattened.reset(seed=0)[0])
    for step in flat.model.simulate(15):
        action = flat.model.world.actions.index(step.action)
        assert np.array_equal(flat.step(action)[0], flattened.step(action)[0])


def test_an_observation_may_be_one_hot_in_each_variable():
    spec = rmlang.loads("""
    world W {
      var x: 0..100 = 0;  var lit: bool = true;  actions go
      on go { x' = min(x + 50, 100), lit' = not lit }
      label far = x' == 100
    }
    machine M { states s;  final done;  s -> done on far reward 1 }
    """)
    env = SpecEnv(spec, flat="variables")
    seen = [env.reset()[0], env.step(0)[0], env.step(0)[0]]
    expected = [[1, 0, 1, 0, 0, 0, 1], [1, 0, 0, 1, 0, 1, 0], [0, 1, 0, 0, 1, 0, 1]]
    assert np.array_equal(seen, expected)
    names = "x=0, lit=true", "x=50, lit=false", "x=100, lit=true"
    observations = [env.model.world.observations.index(name) for name in names]
    assert np.array_equal(env.encode([0, 0, 1], observations), expected)


def test_a_copy_goes_on_as_the_original_does():
    env = SpecEnv("riverswim")
    env.reset(seed=0)
    envs = env, copy.deepcopy(env), pickle.loads(pickle.dumps(env))
    first, *others = ([each.step(1) for _ in range(50)] for each in envs)
    assert others == [first, first]


def test_a_generator_may_be_given_in_place_of_a_seed():
    env = SpecEnv("taxi")
    seeded = [env.reset(seed=5), env.reset()]
    env.np_random = np.random.default_rng(5)
    assert [env.reset(), env.reset()] == seeded


def test_stepping_and_simulating_do_not_load_numba():
    code = (
        "import sys; from rmlang.gym import SpecEnv;"
        "env = SpecEnv('taxi', flat=True, counterfactuals=True, shaping=0.9);"
        "env.reset(); env.step(0); env.model.simulate(); sys.exit('numba' in sys.modules)"
    )
    subprocess.run([sys.executable, "-c", code], check=True)


def test_a_step_into_a_final_state_terminates():
    env = SpecEnv("office")
    seen, _ = env.reset(seed=0)
    run = []
    for _ in range(15):
        action = env.model.policy[seen["machine_state"], seen["observation"]]
        seen, *result, info = env.step(action)
        run.append(tuple(result))
    assert run == [(0, False, False)] * 14 + [(1, True, False)]
    assert info["labels"] == {"office", "g"}
    assert env.model.world.observations[seen["observation"]] == "row=4, col=4"
    assert seen in env.observation_space
    with pytest.raises(ResetNeeded):
        env.step(0)


def test_a_step_limit_truncates():
    env = gymnasium.make("rmlang/Spec-v0", spec="riverswim", params={"N": 9}, max_episode_steps=3)
    env.reset(seed=0)
    assert env.observation_space["observation"].n == 9
    assert [env.step(0)[2:4] for _ in range(3)] == [(False, False), (False, False), (False, True)]


def test_starts_steps_and_rewards_have_their_distributions():
    env = SpecEnv(
        rmlang.loads("""
        world W {
          var x: 0..2;  actions go;  start x < 2
          on go { 0.2: x' = 0;  0.3: x' = 1;  else: x' = 2 }
          label top = x' == 2
        }
        machine M { states s;  s -> s on top reward bernoulli(0.25 if x == 0 else 0.75) }
        """)
    )
    env.reset(seed=0)
    counts = Counter()
    for _ in range(8000):
        start = env.reset()[0]["observation"]
        seen, reward, *_ = env.step(0)
        counts[start, seen["observation"], reward] += 1 / 8000
    expected = {(x, to, 0): p / 2 for x in (0, 1) for to, p in [(0, 0.2), (1, 0.3)]}
    expected |= {(0, 2, 1): 1 / 16, (0, 2, 0): 3 / 16, (1, 2, 1): 3 / 16, (1, 2, 0): 1 / 16}
    assert counts == pytest.approx(expected, abs=0.015)


def test_text_shows_the_map_and_the_agent():
    env = SpecEnv("frozenlake", {"grip": 1}, render_mode="ansi")
    env.reset(seed=0)
    env.step(2)
    assert env.render() == "S@..\n.H.H\n...H\nH..G\nskating; row=0, col=1\n"


def test_text_shows_thin_walls():
    spec = rmlang.loads('''
    world W {
      grid thin """
        +-----+
        |S a|b|
        |-    |
        |c d e|
        +-----+
      """
      actions up, right, down, left;  start cell == "S";  on any { move(action) }
    }
    machine M { states s;  always reward 1 }
    ''')
    env = SpecEnv(spec, render_mode="ansi")
    env.reset()
    assert env.render().split("\n")[:5] == ["+-----+", "|@ a|b|", "|-  | |", "|c d e|", "+-----+"]


@pytest.mark.parametrize("name", ["riverswim", "taxi"])
def test_frames_have_one_size_and_tell_states_apart(name):
    env = SpecEnv(name, render_mode="rgb_array")
    env.reset(seed=1)
    frames = {}
    for action in [1, 1, 1, 0, 0, 1, 1, 1, 1, 1]:
        seen, *_ = env.step(action)
        frames[tuple(seen.values())] = env.render()
    assert {(frame.shape[2], frame.dtype) for frame in frames.values()} == {(3, np.dtype("uint8"))}
    assert len({frame.shape for frame in frames.values()}) == 1
    assert len({frame.tobytes() for frame in frames.values()}) == len(frames) > 1


@pytest.mark.parametrize("action", [-1, 2, 0.5, "left", None, np.array([0, 1])])
def test_a_bad_action_is_refused(action):
    env = SpecEnv("riverswim")
    env.reset()
    with pytest.raises(InvalidAction):
        env.step(action)


def test_a_missing_gymnasium_gives_the_install_command():
    code = "import sys; sys.modules['gymnasium'] = None; import rmlang.gym"
    failed = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)
    assert 'pip install ".[gym]"' in failed.stderr
