"""Regret against that of `reference_ucrl.py`, and what must not change it."""

import json
import math

import numpy as np
import pytest

import rmlang
from rmlang.files import find_spec
from rmlang.planning.knowledge import shared_knowledge
from tests.learners.reference_regrets import CASES, FILE, regrets
from tests.learners.support import PLANNERS, curves, mean_regret, model_of, runner_for

REFERENCE = json.loads(FILE.read_text())


def with_actions_reversed(text):
    (line,) = [line for line in text.splitlines() if line.strip().startswith("actions ")]
    return text.replace(line, "actions " + ", ".join(line.replace(",", "").split()[:0:-1]))


def matches(regret, case, name):
    """Within 3 standard errors of the reference, and 2% for stopping a plan at another sweep."""
    mean, sd, runs = REFERENCE[case][name]["mean"], REFERENCE[case][name]["sd"], CASES[case][3]
    return abs(regret - mean) <= 3 * sd / math.sqrt(runs) + 0.02 * mean


@pytest.mark.parametrize("reorder", [str, with_actions_reversed], ids=["as written", "reversed"])
@pytest.mark.parametrize("case", CASES)
def test_the_papers_learners_match_the_reference(case, reorder):
    spec, params, steps, runs = CASES[case]
    model = model_of(reorder(find_spec(spec).read_text()), **params)
    for name in REFERENCE[case]:
        regret = mean_regret(model, name, steps, 5 * runs)
        # It matches no other learner's reference, so swapping any two would fail.
        assert [other for other in REFERENCE[case] if matches(regret, case, other)] == [name]


@pytest.mark.parametrize(
    ("spec", "params", "runs", "expected"),
    [
        ("riverswim", {"N": 20}, 16, [1210, 1410, 7891, 7955]),
        ("two_rooms", {}, 2, [7065, 11317, 17615, 17685]),
        ("four_rooms", {}, 2, [5931, 8744, 14736, 14674]),
    ],
)
def test_the_papers_learners_keep_their_regrets_on_larger_models(spec, params, runs, expected):
    """These are too slow for `reference_ucrl.py`. Release 0.1.0 was held to these figures."""
    model = rmlang.load(spec, params).compile()
    found = [mean_regret(model, name, 10**6, runs) for name in ["l1", "b", "ucrl2", "ucrl2b"]]
    assert found == pytest.approx(expected, rel=0.1)


def test_the_reference_still_gives_its_regrets():
    spec, params, steps, _ = CASES["riverswim 6"]
    for name, found in regrets(spec, params, steps, runs=2):
        stored = REFERENCE["riverswim 6"][name]
        assert found["mean"] == pytest.approx(stored["mean"], abs=2 * stored["sd"])


@pytest.mark.parametrize(
    ("spec", "params", "steps", "runs"),
    [
        ("riverswim", {"N": 6}, 10**5, 100),
        ("riverswim", {"N": 20}, 10**6, 16),
        ("two_rooms", {}, 10**6, 2),
        ("four_rooms", {}, 10**6, 2),
    ],
)
def test_the_new_learners_beat_the_papers(spec, params, steps, runs):
    model = rmlang.load(spec, params).compile()
    papers = min(mean_regret(model, name, steps, runs) for name in ("l1", "b"))
    for algorithm, factor in [("sparse", 4), ("psrl", 8), ("imed", 8)]:
        assert mean_regret(model, algorithm, steps, runs) < papers / factor


@pytest.mark.parametrize("unknown_rewards", [False, True])
@pytest.mark.parametrize("algorithm", PLANNERS)
def test_a_run_does_not_depend_on_its_checkpoints_or_horizon(algorithm, unknown_rewards):
    model = rmlang.load("frozenlake").compile()
    (few,) = curves(model, algorithm, [20_000], 1, unknown_rewards)
    (many,) = curves(model, algorithm, np.arange(100, 30_000, 100), 1, unknown_rewards)
    for name in few:
        assert many[name][199] == pytest.approx(few[name][0], rel=1e-12)


@pytest.mark.parametrize("algorithm", PLANNERS)
def test_regret_is_in_the_users_units(algorithm):
    text = find_spec("riverswim").read_text()
    scaled = model_of(text.replace("on east reward 1", "on east reward 1024"))
    (small,), (large,) = (
        curves(model_of(text), algorithm, [5000]),
        curves(scaled, algorithm, [5000]),
    )
    assert large["reward"] == 1024 * small["reward"]


@pytest.mark.parametrize("algorithm", PLANNERS)
def test_rare_noisy_rewards_are_told_apart(algorithm):
    model = model_of("""
    world W { var x: 0..0 = 0;  actions poor, rich;  on any { stay };  label l = action == rich }
    machine M { states a;  a -> a on l reward bernoulli(0.1)
                a -> a otherwise reward bernoulli(0.05) }
    """)
    runs = curves(model, algorithm, [200_000], 20, unknown_rewards=True)
    assert 0 < max(run["gap_regret"][-1] for run in runs) < 0.1 * 200_000 * 0.05


@pytest.mark.parametrize("unknown_rewards", [False, True])
def test_views_say_what_the_machine_does_on_every_triple(unknown_rewards):
    task = model_of("""
    world W {
      var x: 0..4;  start x < 2;  actions a, b
      on any { 0.5: x' = (x + 1) % 5;  else: stay }
      label rises = x' > x;  label top = x' == 4;  label pays = action == b and x == 0
    }
    machine M {
      states p, q;  final done
      p -> q on rises reward x * x
      q -> done on top and not pays reward 3 if action == a else 7
      q -> p on pays reward -1
      always on not top reward 0.1 * x
    }""")._task
    labelling, table = task.everywhere
    known = shared_knowledge(labelling, table, task.world.start, unknown_rewards, 0.0)
    assert not unknown_rewards or not known.reward.any()
    reward = np.r_[table.mean, 0] if unknown_rewards else known.reward
    for pair, (q, o, a) in zip(known.pairs, np.ndindex(2, 5, 2), strict=True):
        for outcome in range(5):
            effect = table.effect[q, labelling.letter_of(o, a, outcome)]
            place = pair["view_id"], known.arrival_class[outcome]
            assert known.base[place] == 5 * table.target[effect]
            paid = reward[pair["own_slot"]] + reward[known.slot[place]]
            assert paid == pytest.approx(table.mean[table.slot(effect, o, a)])


def test_a_learner_knows_the_same_of_two_communicating_worlds_that_differ_only_in_p():
    text = find_spec("riverswim").read_text()
    other = text.replace("on left { x' = max(x - 1, 0) }", "on left { 0.5: x' = 0;  else: x' = 3 }")
    assert other != text
    first, second = (runner_for(model_of(t), "l1") for t in (text, other))
    np.testing.assert_equal(first.agents.knowledge, second.agents.knowledge)
    np.testing.assert_equal(first.agents.rewards, second.agents.rewards)
    assert first.values.plan == second.values.plan


def test_a_learner_too_large_is_refused_before_it_allocates():
    model = model_of("""
    world W { var x: 0..19999 = 0;  actions go;  on go { x' = (x + 1) % 20000 };  label l = x == 0 }
    machine M { states s[0..9999];  s[0] -> s[0] on l reward 1 }
    """)
    with pytest.raises(rmlang.RmlangError, match="bytes for one run of a learner"):
        runner_for(model, "ucrl2")


RARE_DOOR = """
world W {
  var x: 0..1 = 0
  actions rest, knock
  on knock when x == 0 { 1e-3: x' = 1;  else: stay }
  on knock { x' = 0 }
  on rest { stay }
  label small = x == 0 and action == rest
  label big = x == 1 and action == rest
}
machine M { states s;  s -> s on small reward 0.1;  s -> s on big reward 1 }
"""


@pytest.mark.parametrize("algorithm", ["l1", "b", "ucrl2", "ucrl2b", "sparse"])
def test_an_optimist_knocks_at_a_rare_door_until_it_opens(algorithm):
    assert mean_regret(model_of(RARE_DOOR), algorithm, 10**6, 20) < 5000


def test_rewards_that_would_overflow_are_refused():
    with pytest.raises(rmlang.RmlangError, match="100 digits"):
        runner_for(model_of(RARE_DOOR.replace("reward 1 ", "reward 1e300 ")), "l1")


@pytest.mark.parametrize("algorithm", ["psrl", "imed"])
def test_an_unlucky_start_on_the_better_arm_is_overcome(algorithm):
    model = model_of("""
    world W { var win: bool = false; actions a, b
      on a { 0.50: win' = true; else: win' = false }
      on b { 0.55: win' = true; else: win' = false }
      label w = win' }
    machine M { states s; s -> s on w reward 1 }
    """)
    runs = curves(model, algorithm, [500_000, 10**6], 200)
    assert max(np.diff(run["gap_regret"])[0] for run in runs) < 0.1 * 500_000 * 0.05


def worst_gap_regret(spec, algorithm, steps, runs):
    found = curves(rmlang.load(spec).compile(), algorithm, [steps], runs)
    return max(run["gap_regret"][-1] for run in found)


@pytest.mark.parametrize("algorithm", ["psrl", "imed"])
def test_no_run_keeps_to_the_slow_lane(algorithm):
    # A run that never went back to the highway would lose 2,000.
    assert worst_gap_regret("delivery", algorithm, 60_000, 1000) < 1000


def test_the_index_of_imed_is_what_brings_back_an_unlucky_row():
    assert worst_gap_regret("inventory", "imed", 300_000, 50) < 1000
    assert worst_gap_regret("inventory", "imed(index=False)", 300_000, 50) > 3000


@pytest.mark.parametrize("algorithm", ["psrl", "imed"])
def test_a_world_without_chance_is_soon_believed(algorithm):
    assert worst_gap_regret("office", algorithm, 10**6, 2) < 200
