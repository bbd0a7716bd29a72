"""A toy-text environment as a world."""

import pickle

import gymnasium
import numpy as np
import pytest
from scipy.optimize import linprog

import rmlang
from rmlang.gym import RewardMachineWrapper, compile_env

TAXI = max(name for name in gymnasium.registry if name.startswith("Taxi-"))
PAID_AT_GOAL = rmlang.loads("machine M { states s;  s -> s on goal reward 1 }")


def at_goal(step):
    return {"goal": step.next_observation == 15}


def lake():
    return gymnasium.make("FrozenLake-v1")


class Random(gymnasium.Env):
    """A table whose rewards and ends depend on the whole step, which may be listed twice."""

    def __init__(self, seed, count=6, width=2):
        rng = np.random.default_rng(seed)
        self.observation_space = gymnasium.spaces.Discrete(count)
        self.action_space = gymnasium.spaces.Discrete(width)
        self.initial_state_distrib = rng.dirichlet(np.ones(count))
        ends = rng.random((count, width, count)) < 0.3
        self.P = [[None] * width for _ in range(count)]
        for o, a in np.ndindex(count, width):
            arrivals = [0, *rng.integers(count, size=3)]
            masses = rng.dirichlet(np.ones(4))
            self.P[o][a] = [
                (p, to, rng.integers(-2, 3), ends[o, a, to])
                for p, to in zip(masses, arrivals, strict=True)
            ]


def gain_by_linear_program(env):
    """The best stationary flow, with each end sent on to the start."""
    count, width = env.observation_space.n, env.action_space.n
    flow, paid = np.zeros((count + 1, count * width)), np.zeros(count * width)
    for column, (o, a) in enumerate(np.ndindex(count, width)):
        flow[[o, count], column] = 1
        for p, arrival, reward, ends in env.P[o][a]:
            paid[column] += p * reward
            flow[:count, column] -= p * (
                env.initial_state_distrib if ends else np.eye(count)[arrival]
            )
    return -linprog(-paid, A_eq=flow, b_eq=np.eye(count + 1)[count]).fun


@pytest.mark.parametrize(("name", "gain"), [(TAXI, 0.606732976), ("FrozenLake-v1", 0.017973856)])
def test_gains_with_the_environments_own_rewards(name, gain):
    assert compile_env(gymnasium.make(name)).gain == pytest.approx(gain, abs=5e-10)


@pytest.mark.parametrize("seed", range(6))
def test_gains_of_random_tables(seed):
    env = Random(seed)
    assert compile_env(env).gain == pytest.approx(gain_by_linear_program(env), abs=1e-7)


@pytest.mark.parametrize(
    "machine",
    [
        "states s;  s -> s on goal reward 1",
        "states s;  any -> s on goal reward 1;  s -> s otherwise",
        "states s;  s -> s on not goal;  any -> s otherwise reward 1",
        "states terminated;  always on goal reward 1",
        "states s;  final won;  s -> won on goal and terminated reward 1",
        "goal eventually goal",
    ],
)
def test_the_environment_ends_episodes_whatever_the_machine(machine):
    world = rmlang.World.from_gymnasium(lake(), at_goal)
    model = rmlang.Model(world, rmlang.loads(f"machine M {{ {machine} }}").machine)
    assert model.gain == pytest.approx(0.017973856, abs=5e-10)
    assert model.connectivity == "communicating"


def test_labels_can_read_the_reward():
    def labels(step):
        return {"delivered": step.reward == 20, "illegal": step.reward == -10}

    model = compile_env(gymnasium.make(TAXI), "taxi", labels)
    assert model.gain == pytest.approx(0.606732976, abs=5e-10)


def test_the_wrapped_environment_earns_the_compiled_gain():
    detour = rmlang.loads("machine M { goal sequence(corner, goal) }")

    def labels(step):
        return {"corner": step.observation == 3, "goal": step.next_observation == 15}

    env = gymnasium.make("FrozenLake-v1").unwrapped
    model, wrapped = compile_env(env, detour, labels), RewardMachineWrapper(env, detour, labels)
    policy, total, (seen, _) = model.policy, 0, wrapped.reset(seed=0)
    for _ in range(30_000):
        seen, reward, ends, *_ = wrapped.step(policy[seen["machine_state"], seen["observation"]])
        seen, total = wrapped.reset()[0] if ends else seen, total + reward
    assert total / 30_000 == pytest.approx(model.gain, rel=0.12)


@pytest.mark.parametrize(
    "condition",
    [
        lambda step: step.next_observation == 15,
        lambda step: step.observation == 14 and step.action == 2,
        lambda step: step.next_observation > step.observation + 1,
        lambda step: step.action == 1 and step.reward == 1,
    ],
)
def test_labels_hold_on_impossible_steps_too_so_that_learners_see_no_dynamics(condition):
    world = rmlang.World.from_gymnasium(lake(), lambda step: {"it": condition(step)})._arrays
    everywhere = pickle.loads(pickle.dumps(world)).label_everywhere()
    for o, a, to in np.ndindex(16, 4, 16):
        ends = to in (5, 7, 11, 12, 15)
        step = rmlang.gym.Transition(o, a, to, float(to == 15), ends, {})
        truths = dict(
            zip(world.labels, everywhere.letters[everywhere.letter_of(o, a, to)], strict=True)
        )
        assert truths == {"it": condition(step), "terminated": ends}


def test_it_learns_as_the_spec_does():
    def regret(model):
        return model.learn("l1", steps=1_000_000, runs=2).summary()["results"]["l1"]["gap_regret"]

    model = compile_env(lake())
    assert regret(model) == pytest.approx(regret(rmlang.load("frozenlake").compile()), rel=0.2)
    assert regret(model) < 0.4 * 1_000_000 * model.gain


def with_row(row):
    env = lake()
    env.unwrapped.P[0][1] = row
    return env


@pytest.mark.parametrize(
    ("make", "told"),
    [
        (lambda: with_row([(0.5, 1, 0, False)]), "0.5"),
        (lambda: with_row([(1.5, 1, 0, False), (-0.5, 4, 0, False)]), "negative"),
        (lambda: with_row([(1, 16, 0, False)]), "no observation"),
        (lambda: with_row([(1, 1, float("inf"), False)]), "inf"),
        (lambda: with_row([(1, 1)]), r"`P\[0\]\[1\]` is not a list"),
        (lambda: with_row([(0.5, 1, 0, False), (0.5, 1, 0, True)]), "only at times"),
        (lambda: gymnasium.make("CartPole-v1"), "RewardMachineWrapper"),
        (lambda: gymnasium.make(TAXI, fickle_passenger=True), "fickle"),
        (lambda: gymnasium.wrappers.TransformReward(lake(), abs), "TransformReward"),
        (lambda: "FrozenLake-v1", "gymnasium.make"),
    ],
)
def test_a_table_that_would_mislead_is_refused(make, told):
    with pytest.raises(rmlang.RmlangError, match=told):
        compile_env(make())


@pytest.mark.parametrize(
    ("labels", "told"),
    [
        (lambda step: {"gaol": step.next_observation == 15}, "did you mean `goal`"),
        (lambda step: {"goal": step.next_observation == 15, "hoel": False}, "no label `hoel`"),
        (lambda step: {"goal" if step.action else "gaol": step.next_observation == 15}, "`gaol`"),
        (lambda step: {"goal": step.reward > 0}, "has several"),
        ({"goal": [15]}, "a function"),
        (lambda o, a, after: "goal", "next_observation"),
    ],
)
def test_a_bad_labelling_is_refused(labels, told):
    env = with_row([(0.5, 4, 0, False), (0.5, 4, 1, False)])
    with pytest.raises(rmlang.RmlangError, match=told):
        compile_env(env, PAID_AT_GOAL, labels)


@pytest.mark.parametrize(
    ("labels", "told"),
    [
        (lambda step: "terminated", "the environment's own"),
        (lambda step: [step.next_observation], "names no labels"),
        (lambda step: [step.observation], "names no labels"),
    ],
)
def test_a_bad_labelling_is_refused_without_a_machine(labels, told):
    with pytest.raises(rmlang.RmlangError, match=told):
        rmlang.World.from_gymnasium(lake(), labels)


def test_labels_can_read_the_environment_as_in_the_wrapper():
    def labels(step):
        bare = step.env.unwrapped
        return {"goal": bare.desc.flat[bare.s] == b"G"}

    env = lake()
    env.reset(seed=0)
    assert compile_env(env, PAID_AT_GOAL, labels).gain == pytest.approx(0.017973856, abs=5e-10)
    assert env.unwrapped.s == 0
