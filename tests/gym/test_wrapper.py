"""A machine around any environment."""

import copy
import pickle
from collections import defaultdict
from types import MappingProxyType

import gymnasium
import numpy as np
import pytest
from gymnasium.error import ResetNeeded
from gymnasium.utils.env_checker import check_env

import rmlang
from rmlang.gym import RewardMachineWrapper, SpecEnv

ERRAND = rmlang.loads("""machine Errand {
  exclusive labels key, door, trap
  states seeking, holding
  final out, caught
  seeking -> holding on key
  holding -> out on door reward 10
  any -> caught on trap reward -1
}""")
NOISY = rmlang.loads("""machine Noisy {
  states a, b
  a -> b on leaning reward normal(1, 2)
  b -> a on not leaning reward bernoulli(0.5)
  always reward uniform(0, 1)
}""")


class Echo(gymnasium.Env):
    """The action is the labels to emit. `end` terminates."""

    observation_space = action_space = gymnasium.spaces.Discrete(1000)

    def reset(self, *, seed=None, options=None):
        self.time = 0
        return 0, {"options": options}

    def step(self, action):
        self.time += 1
        return (
            self.time,
            7.0,
            action == "end",
            False,
            {"emitted": None if action == "end" else action},
        )


def echoing(machine=ERRAND, env=None, **options):
    wrapped = RewardMachineWrapper(
        env or Echo(), machine, lambda step: step.info["emitted"], **options
    )
    wrapped.reset(seed=0)
    return wrapped


def leaning(step):
    return {"leaning": step.next_observation[2] > 0}


def trajectory(env, seed):
    run = [env.reset(seed=seed)[0]["observation"].tolist()]
    for step in range(15):
        seen, reward, *_ = env.step(step % 2)
        run.append((seen["observation"].tolist(), seen["machine_state"], reward))
    return run


@pytest.mark.filterwarnings("ignore::UserWarning")  # about CartPole's bounds, and any wrapper
def test_check_env_on_a_continuous_environment():
    env = RewardMachineWrapper(gymnasium.make("CartPole-v1"), NOISY, leaning, shaping=0.9)
    check_env(env, skip_render_check=True)
    assert trajectory(gymnasium.make(env.spec), 3) == trajectory(env, 3)


def test_the_machine_gives_the_state_the_reward_and_the_end():
    env = echoing()
    run = [env.step(labels) for labels in ["door", ["key"], {"key": False, "door": True}]]
    assert [step[:4] for step in run] == [
        ({"observation": 1, "machine_state": 0}, 0, False, False),
        ({"observation": 2, "machine_state": 1}, 0, False, False),
        ({"observation": 3, "machine_state": 2}, 10, True, False),
    ]
    assert run[0][4] == {"emitted": "door", "labels": {"door"}, "env_reward": 7}
    with pytest.raises(ResetNeeded):
        env.step(None)
    assert env.reset(options={"a": 1}) == (
        {"observation": 0, "machine_state": 0},
        {"options": {"a": 1}},
    )


def test_the_labelling_sees_the_whole_step():
    steps = []
    env = RewardMachineWrapper(Echo(), ERRAND, steps.append)
    env.reset()
    env.step("x")
    env.step("end")
    assert steps[1] == rmlang.gym.Transition(1, "end", 2, 7.0, True, {"emitted": None})


def test_one_seed_gives_one_trajectory_and_it_is_the_bare_environments():
    env = RewardMachineWrapper(gymnasium.make("CartPole-v1"), NOISY, leaning)
    assert trajectory(env, 1) == trajectory(env, 1) != trajectory(env, 2)
    with_more = RewardMachineWrapper(
        gymnasium.make("CartPole-v1"), NOISY, leaning, counterfactuals=True
    )
    assert trajectory(with_more, 1) == trajectory(env, 1)

    bare = gymnasium.make("CartPole-v1")
    trajectory(env, 1)
    bare.reset(seed=1)
    assert (env.reset()[0]["observation"] == bare.reset()[0]).all()


def test_random_rewards_have_their_distribution():
    env = echoing(NOISY)
    rewards = [(env.reset(), env.step("leaning"))[1][1] for _ in range(10_000)]
    assert np.mean(rewards) == pytest.approx(1.5, abs=0.07)
    assert np.var(rewards) == pytest.approx(4 + 1 / 12, rel=0.05)


def test_a_step_limit_is_truncated_and_not_terminated():
    env = echoing(env=gymnasium.wrappers.TimeLimit(Echo(), 2), counterfactuals=True)
    assert env.step("key")[2:4] == (False, False)
    *_, terminated, truncated, info = env.step(None)
    assert (terminated, truncated) == (False, True)
    assert not any(experience.terminated for experience in info["counterfactuals"])


def test_the_environments_own_end_is_kept_and_can_be_read():
    assert echoing().step("end")[1:4] == (0, True, False)
    falling = rmlang.loads("machine M { states up;  up -> up on terminated reward -5 }")
    assert echoing(falling).step("end")[1:4] == (-5, True, False)


@pytest.mark.parametrize(
    ("labels", "told"),
    [
        ("kye", "did you mean `key`"),
        ({"kye": False}, "did you mean `key`"),
        ({"key": True, "dor": np.False_}, "did you mean `door`"),
        (MappingProxyType({"trapp": 0}), "did you mean `trap`"),
        (["key", "door"], "exclusive"),
        (True, "names no labels"),
    ],
)
def test_bad_labels_raise_every_time(labels, told):
    env = echoing()
    for _ in range(2):
        with pytest.raises(rmlang.RmlangError, match=told):
            env.step(labels)


def test_a_machine_that_needs_its_world_is_refused():
    world = """world W {
      var x: 0..1 = 0;  actions go;  on go { x' = 1 - x };  label a = x == 0;  label b = x == 1
    }
    """
    reads_x = rmlang.loads(world + "machine M { states s;  s -> s on a or b reward x }")
    clashing = rmlang.loads(
        world + "machine M { states s, t;  s -> t on a;  s -> s on b reward 1 }"
    )
    for spec, code in (reads_x, "reward-needs-world"), (clashing, "clash"):
        with pytest.raises(rmlang.RmlangError) as refusal:
            echoing(spec)
        assert code in refusal.value.diagnostics[0].code


def test_counterfactuals_are_what_each_state_would_have_got():
    env = echoing(counterfactuals=True)

    def seen(observation, state):
        return {"observation": observation, "machine_state": state}

    assert env.step("door")[4]["counterfactuals"] == [
        (seen(0, 0), "door", 0, seen(1, 0), False),
        (seen(0, 1), "door", 10, seen(1, 2), True),
    ]
    assert all(experience.terminated for experience in env.step("end")[4]["counterfactuals"])
    _, reward, _, _, info = echoing(NOISY, counterfactuals=True).step("leaning")
    assert info["counterfactuals"][0].reward == reward


def test_counterfactuals_are_shaped_and_drawn_afresh_on_every_step():
    env = echoing(counterfactuals=True, shaping=0.5, potentials={"seeking": 2, "holding": 6})
    for labels, rewards in (None, [-1, -3]), ("end", [-2, -6]), ("key", [1, -3]):
        env.reset()
        assert [each.reward for each in env.step(labels)[4]["counterfactuals"]] == rewards
    env = echoing(NOISY, counterfactuals=True)
    assert len({env.step(None)[4]["counterfactuals"][1].reward for _ in range(9)}) == 9


def test_potentials_are_the_machines_values():
    assert echoing(shaping=0.9).potentials == pytest.approx({"seeking": 9, "holding": 10})
    negated = echoing(shaping=0.9, potentials="-V").potentials
    assert negated == pytest.approx({"seeking": -9, "holding": -10})
    loop = echoing("riverswim", shaping=0.9999).potentials
    first = 1 / (1 - 0.9999**2)
    assert loop == pytest.approx({"outbound": first, "homeward": 0.9999 * first}, rel=1e-9)


@pytest.mark.parametrize("potentials", [None, "-V", {"seeking": -3, "holding": 4}])
@pytest.mark.parametrize(
    "episode", [["key", None, "door"], [None, "trap"], ["key", "end"], ["door", "key", "trap"]]
)
def test_shaping_moves_every_return_by_the_same_amount(episode, potentials):
    def discounted(env):
        return sum(0.9**time * env.step(labels)[1] for time, labels in enumerate(episode))

    shaped = echoing(shaping=0.9, potentials=potentials)
    assert discounted(shaped) == pytest.approx(discounted(echoing()) - shaped.potentials["seeking"])


@pytest.mark.parametrize(
    ("options", "told"),
    [
        ({"shaping": True}, "discount"),
        ({"shaping": 0.9, "potentials": "minus"}, "or a dict"),
        ({"shaping": 1.5}, "discount"),
        ({"shaping": 1}, "needs `potentials`"),
        ({"potentials": {"holding": 1}}, "need `shaping`"),
        ({"shaping": 0.9, "potentials": {"holdin": 1}}, "did you mean `holding`"),
        ({"shaping": 0.9, "potentials": {"holding": float("nan")}}, "nan"),
    ],
)
def test_bad_shaping_is_refused(options, told):
    with pytest.raises(rmlang.RmlangError, match=told):
        echoing(**options)


def office_total(initial, potentials):
    """What tabular Q-learning earns in 10,000 steps."""
    office = SpecEnv("office", {"slip": 0})
    env = RewardMachineWrapper(
        office, office.model.machine, lambda step: step.info["labels"] & known,
        shaping=0.9, potentials=potentials, counterfactuals=True,
    )  # fmt: skip
    known, rng, total = set(env.machine.labels), np.random.default_rng(0), 0
    values = defaultdict(lambda: np.full(4, float(initial)))

    def row(seen):
        return values[seen["machine_state"], seen["observation"]["observation"]]

    seen, _ = env.reset(seed=0)
    for _ in range(10_000):
        best = np.flatnonzero(row(seen) == row(seen).max())
        action = rng.integers(4) if rng.random() < 0.1 else best[rng.integers(len(best))]
        seen, _, ended, _, info = env.step(action)
        for before, _, reward, after, ends in info["counterfactuals"]:
            row(before)[action] += (
                reward + 0.9 * (not ends) * row(after).max() - row(before)[action]
            ) / 2
        total += info["env_reward"]
        seen = env.reset()[0] if ended else seen
    return total


def test_the_default_sign_suits_values_that_start_at_zero():
    assert office_total(0, None) > 100 + office_total(0, "-V")


def test_sixty_labels_are_never_enumerated():
    wide = rmlang.loads("""machine Wide {
      labels on_[1..60];  states a, b;  final c
      a -> b on all(on_[1..60]);  b -> c on not any(on_[1..60]) reward 1
    }""")
    env = echoing(wide, shaping=0.5, counterfactuals=True)
    assert env.potentials == pytest.approx({"a": 0.5, "b": 1})
    assert env.step([f"on_[{i}]" for i in range(1, 61)])[0]["machine_state"] == 1


def test_it_runs_in_a_vector_environment():
    def make():
        return RewardMachineWrapper(
            gymnasium.make("CartPole-v1"), NOISY, leaning, counterfactuals=True
        )

    envs = gymnasium.vector.SyncVectorEnv([make, make])
    envs.reset(seed=0)
    run = [envs.step(np.array([0, 1])) for _ in range(30)]
    assert any(step[2].any() for step in run)
    assert [len(experiences) for experiences in run[0][4]["counterfactuals"]] == [2, 2]


class Paying(gymnasium.Env):
    observation_space = action_space = gymnasium.spaces.Discrete(1)

    def __init__(self, reward):
        self.reward = reward

    def reset(self, *, seed=None, options=None):
        return 0, {}

    def step(self, action):
        return 0, self.reward, False, False, {}


@pytest.mark.parametrize(
    ("first", "second"),
    [
        (0, 0.75),
        (False, 0.75),
        (np.int8(1), 300.5),
        (np.float32(0), 0.1),
        (np.array([0, 1]), np.array([0.75, 0.5])),
    ],
)
def test_a_vector_environment_rounds_no_reward(first, second):
    def make(reward):
        return lambda: RewardMachineWrapper(Paying(reward), ERRAND, lambda step: None)

    envs = gymnasium.vector.SyncVectorEnv([make(first), make(second)])
    envs.reset(seed=0)
    assert np.array_equal(envs.step(np.array([0, 0]))[4]["env_reward"], [first, second])


def test_a_machine_alone_reads_dicts_as_the_wrapper_does():
    run = ERRAND.machine.simulate([{"key": False}, {"key": True, "door": False}, {"door": True}])
    assert [step.next_state for step in run] == ["seeking", "holding", "out"]
    with pytest.raises(rmlang.RmlangError, match="did you mean `key`"):
        ERRAND.machine.simulate([{"kye": False}])


def key_at_time_2(step):
    return {"key": step.env.unwrapped.time == 2}


@pytest.mark.parametrize("copied", [copy.deepcopy, lambda env: pickle.loads(pickle.dumps(env))])
def test_a_copy_labels_its_own_environment(copied):
    env = RewardMachineWrapper(gymnasium.wrappers.TimeLimit(Echo(), 9), ERRAND, key_at_time_2)
    env.reset(seed=0)
    env.step(0)
    twin = copied(env)
    assert [twin.step(0)[4]["labels"] for _ in range(2)] == [{"key"}, set()]
    assert env.step(0)[4]["labels"] == {"key"}


class InPlace(gymnasium.Env):
    """It counts steps in one array, which every observation holds."""

    observation_space = action_space = gymnasium.spaces.Discrete(1)

    def __init__(self, packed):
        self.count = np.zeros(1)
        self.seen = packed(self.count)

    def reset(self, *, seed=None, options=None):
        return self.seen, {}

    def step(self, action):
        self.count += 1
        return self.seen, 0, False, False, {}


@pytest.mark.parametrize("packed", [lambda x: x, lambda x: {0: x}, lambda x: (x,)])
def test_an_observation_that_is_changed_in_place_is_seen_as_it_was(packed):
    def labels(step):
        return {"key": step.next_observation[0] > step.observation[0]}

    env = RewardMachineWrapper(InPlace(packed), ERRAND, labels, counterfactuals=True)
    env.reset()
    infos = [env.step(0)[4] for _ in range(2)]
    assert [info["labels"] for info in infos] == [{"key"}, {"key"}]
    before, _, _, after, _ = infos[0]["counterfactuals"][0]
    assert (before["observation"][0], after["observation"][0]) == (0, 1)
