"""The vector environment, against single ones and against exact distributions."""

import copy
import pickle
from collections import Counter

import gymnasium
import numpy as np
import pytest
from gymnasium.error import InvalidAction, ResetNeeded
from gymnasium.utils.env_checker import data_equivalence
from gymnasium.vector import AutoresetMode
from gymnasium.wrappers.vector import DictInfoToList, RecordEpisodeStatistics

import rmlang
from rmlang.gym import SpecVectorEnv

LUCKY = """
world W {
  var x: 0..2;  actions go, wait;  start x < 2
  on go { 0.2: x' = 0;  0.3: x' = 1;  else: x' = 2 }
  on wait { stay }
  label top = x' == 2
}
machine M {
  states s, t;  final done
  s -> { 0.75: t reward bernoulli(0.25 if x == 0 else 0.75);  else: stay reward -1 } on top
  t -> { 0.5: done reward normal(3, 2);  else: s reward uniform(0, 1) } on top
}
"""


@pytest.fixture(scope="module")
def lucky():
    return rmlang.loads(LUCKY).compile()


def make(spec, copies, **options):
    return gymnasium.make_vec("rmlang/Spec-v0", copies, spec=spec, **options)


def same(first, second):
    """Equal in value, but for the last digits of a logarithm."""
    if isinstance(first, dict):
        return first.keys() == second.keys() and all(same(first[k], second[k]) for k in first)
    if isinstance(first, list | tuple):
        return all(same(*pair) for pair in zip(first, second, strict=True))
    if isinstance(first, frozenset):
        return first == second
    return np.shape(first) == np.shape(second) and np.allclose(first, second, 1e-12, 1e-12)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("mode", AutoresetMode)
@pytest.mark.parametrize(
    ("spec", "options"),
    [
        ("frozenlake", {}),
        ("lucky", {"counterfactuals": True}),
        ("lucky", {"counterfactuals": True, "flat": True, "shaping": 0.9}),
        ("taxi", {"flat": "variables", "shaping": 0.5, "render_mode": "ansi"}),
    ],
)
def test_it_gives_what_single_environments_give(spec, options, mode, lucky):
    model = lucky if spec == "lucky" else rmlang.load(spec).compile()
    options = options | {"max_episode_steps": 7}
    native = make(model, 5, autoreset_mode=mode, **options)
    sync = make(
        model, 5, vectorization_mode="sync", vector_kwargs={"autoreset_mode": mode}, **options
    )
    assert isinstance(native, SpecVectorEnv)
    for name in "observation_space", "single_observation_space", "action_space", "metadata":
        assert getattr(native, name) == getattr(sync, name)
    both, endings = (DictInfoToList(native), DictInfoToList(sync)), 0

    def reset(seed, mask=None):
        ours, theirs = (
            envs.reset(seed=seed, options=None if mask is None else {"reset_mask": mask})
            for envs in both
        )
        assert data_equivalence(ours, theirs, exact=True)

    native.action_space.seed(0)
    for seed, mask in (
        (3, None),
        (None, None),
        ([9, None, 2**70, 0, 9], None),
        (1, np.arange(5) > 2),
    ):
        reset(seed, mask)
        for _ in range(30):
            actions = native.action_space.sample()
            ours, theirs = (envs.step(actions) for envs in both)
            assert data_equivalence(ours[:4], theirs[:4])
            assert same(ours, theirs)
            assert ours[0] in native.observation_space
            assert native.render() == sync.render()
            ended = ours[2] | ours[3]
            endings += ended.sum()
            if mode is AutoresetMode.DISABLED and ended.any():
                reset(None, ended)
    assert endings > 50


def test_starts_steps_chances_and_rewards_have_their_distributions(lucky):
    envs, counts, paid = make(lucky, 4000, counterfactuals=True), Counter(), []
    envs.reset(seed=0)
    for _ in range(25):
        start = envs.reset()[0]["observation"]
        seen, reward, _, _, info = envs.step(np.zeros(4000, int))
        counts.update(zip(start, seen["observation"], seen["machine_state"], reward, strict=True))
        other = info["counterfactuals"]
        assert (other["reward"][:, 0] == reward).all()
        columns = seen["machine_state"], other["terminated"][:, 1], other["reward"][:, 1]
        paid.append(np.stack(columns)[:, seen["observation"] == 2])
    expected = {}
    for x, p in (0, 0.25), (1, 0.75):
        expected |= {(x, 0, 0, 0): 0.2, (x, 1, 0, 0): 0.3, (x, 2, 0, -1): 0.125}
        expected |= {(x, 2, 1, 1): 0.375 * p, (x, 2, 1, 0): 0.375 * (1 - p)}
    assert {key: 2 * n / 100_000 for key, n in counts.items()} == pytest.approx(expected, abs=0.008)
    state, done, reward = np.hstack(paid)
    assert [done[state == q].mean() for q in (0, 1)] == pytest.approx([0.5, 0.5], abs=0.02)
    for ends, moments in (1, (3, 4)), (0, (0.5, 1 / 12)):
        own = reward[done == ends]
        assert (own.mean(), own.var()) == pytest.approx(moments, rel=0.03)


def test_the_best_policy_crosses_the_lake_with_its_exact_chance():
    envs = make("frozenlake", 2000, objective="total", autoreset_mode="SameStep")
    envs, policy = RecordEpisodeStatistics(envs), envs.get_attr("model")[0].policy
    (seen, _), returns = envs.reset(seed=0), np.full(2000, np.nan)
    while np.isnan(returns).any():
        seen, _, ended, _, info = envs.step(policy[seen["machine_state"], seen["observation"]])
        if (first := ended & np.isnan(returns)).any():
            returns[first] = info["episode"]["r"][first]
    assert returns.mean() == pytest.approx(14 / 17, abs=0.03)


def test_unseeded_copies_differ_and_a_copy_of_the_vector_goes_on_alike():
    envs = make("taxi", 50)
    first = envs.reset()[0]["observation"]
    assert len(set(first)) > 20
    assert (first != make("taxi", 50).reset()[0]["observation"]).any()
    twins = copy.deepcopy(envs), pickle.loads(pickle.dumps(envs))
    expected = envs.reset()
    assert all(same(twin.reset(), expected) for twin in twins)


def test_later_steps_leave_returned_arrays_alone(lucky):
    envs = make(lucky, 20, counterfactuals=True)
    envs.reset(seed=0)
    result = envs.step([0] * 20)
    kept = copy.deepcopy(result)
    for _ in range(5):
        envs.step([0] * 20)
    envs.reset()
    assert same(result[:4], kept[:4])
    assert same(result[4]["counterfactuals"], kept[4]["counterfactuals"])


@pytest.mark.parametrize("actions", [[0, -1], [2, 0], [0.5, 0], ["left", 0], [None, 0], [0], 0])
def test_bad_actions_are_refused_before_any_copy_steps(actions):
    envs = make("riverswim", 2, max_episode_steps=2)
    envs.reset()
    with pytest.raises(InvalidAction):
        envs.step(actions)
    assert not envs.step([1.0, True])[3].any()
    assert envs.step(np.ones(2, np.uint8))[3].all()
    assert not envs.step([-1, None])[4]["_labels"].any()  # A restart takes no action.


def test_a_step_needs_an_episode():
    envs = make("riverswim", 2, max_episode_steps=1, autoreset_mode=AutoresetMode.DISABLED)
    one = {"reset_mask": np.array([True, False])}
    with pytest.raises(ResetNeeded):
        envs.step([0, 0])
    with pytest.raises(ResetNeeded):
        envs.reset(options=one)
    envs.reset()
    envs.step([0, 0])
    envs.reset(options=one)
    with pytest.raises(ResetNeeded, match="Environment 1 has ended"):
        envs.step([0, 0])


@pytest.mark.parametrize(
    ("options", "reset", "cause"),
    [
        ({"num_envs": 0}, {}, "num_envs"),
        ({"max_episode_steps": 0}, {}, "max_episode_steps"),
        ({"autoreset_mode": "never"}, {}, "`SameStep`"),
        ({"flat": "yes"}, {}, "variables"),
        ({"shaping": True}, {}, "discount"),
        ({}, {"seed": [1, 2]}, "a list of 1"),
        ({}, {"seed": 0.5}, "an int"),
        ({}, {"options": {"reset_mask": np.array([0])}}, "truth values"),
    ],
)
def test_bad_options_are_explained(options, reset, cause):
    with pytest.raises(rmlang.RmlangError, match=cause):
        SpecVectorEnv("riverswim", **options).reset(**reset)
