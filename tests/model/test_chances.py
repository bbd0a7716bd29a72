"""Machines with chances in a world, against closed forms."""

import numpy as np
import pytest

import rmlang

CORRIDOR = """
world Corridor {
  var x: 0..1 = 0
  actions go, wait
  on go { 0.5: x' = 1 - x;  else: stay }
  on wait { stay }
  label door = x == 0 and x' == 1
}
"""
# Two outcomes share a target, and two end the episode.
LOTTERY = (
    CORRIDOR
    + """
machine Lottery {
  states trying, warned
  final won, lost
  trying -> {
    0.2: won reward 10
    0.1: lost
    0.3: warned reward -1
    0.15: warned reward x + bernoulli(0.5)
    else: stay
  } on door
  warned -> trying on door
}
"""
)


def test_the_product_has_distinct_successors_and_the_mean_reward():
    product = rmlang.loads(LOTTERY, objective="total").compile()._task.product
    first = slice(*product.row_start[:2])
    assert sorted(product.successor[first]) == [0, 1, 3, 4]
    masses = product.probability[first][np.argsort(product.successor[first])]
    assert masses == pytest.approx([0.5, 0.125, 0.225, 0.15])
    assert product.reward[0, 0] == pytest.approx(0.5 * (2 - 0.3 + 0.075))


def test_the_ends_and_the_total():
    model = rmlang.loads(LOTTERY, objective="total").compile()
    assert model.value == pytest.approx(1.775 / 0.3)
    assert model.best_chance("won") == pytest.approx(2 / 3)
    assert model.evaluate(np.zeros((2, 2), int)).ends == pytest.approx(
        {"won": 2 / 3, "lost": 1 / 3}
    )


def test_parts_toss_independently_and_may_end_together():
    text = """
    machine Job { states s;  final done;  s -> { 0.5: done;  else: stay } on door }
    machine Law { states s;  final fined;  s -> { 0.2: fined;  else: stay } on door }
    machine Both = Job + Law
    """
    model = rmlang.loads(CORRIDOR + text, objective="total").compile()
    ends = model.evaluate(np.zeros((1, 2), int)).ends
    assert ends == pytest.approx({"done": 4 / 6, "done+fined": 1 / 6, "fined": 1 / 6})
    assert model.best_chance("done") == pytest.approx(5 / 6)
    assert model.best_chance("done+fined") == pytest.approx(1 / 6)


@pytest.mark.parametrize("objective", ["average", "discounted 0.9"])
def test_a_file_lists_the_outcomes_and_has_no_tau(objective):
    model = rmlang.loads(LOTTERY, objective=objective).compile()
    t, sparse = model.tensors(), model.tensors(sparse=True)
    assert t["format_version"] == sparse["format_version"] == 3
    assert "tau" not in t
    moves, paid = np.zeros((4, 2, 4)), np.zeros((4, 2))
    for q, o, a, arrival in np.ndindex(2, 2, 2, 2):
        k = q, t["L"][o, a, arrival]
        for i in t["outcome_first"][k] + np.arange(t["outcome_count"][k]):
            mass, target = t["p"][o, a, arrival] * t["outcome_chance"][i], t["outcome_target"][i]
            slot = sparse["nu_first"][i] + o * sparse["nu_observation"][i]
            assert sparse["nu_data"][slot + a * sparse["nu_action"][i]] == t["nu"][i, o, 0]
            paid[2 * q + o, a] += mass * t["nu"][i, o, 0]
            if target < 2:
                moves[2 * q + o, a, 2 * target + arrival] += mass
            elif objective == "average":
                moves[2 * q + o, a] += mass * t["start"]
    assert moves == pytest.approx(t["P"])
    assert paid == pytest.approx(t["R"])
    best = (t["R"] + t["discount"] * t["P"] @ t["values"]).max(axis=1)
    assert best == pytest.approx(t["values"] + t.get("gain", 0))


@pytest.mark.parametrize(
    ("luck", "expected"), [(0.5, [True, True, True]), (1, [True, True, False])]
)
def test_b_has_every_state_of_positive_chance(luck, expected):
    edges = f"s -> {{ {luck}: t;  else: u }} on door;  t, u -> s on true"
    text = f"machine M {{ states s, t, u;  {edges} }}"
    belongs = rmlang.loads(CORRIDOR + text).compile().tensors()["B"]
    assert belongs[0].tolist() == expected
    assert belongs[1].tolist() == [True, False, False]


def test_simulations_draw_by_the_chances():
    spec = rmlang.loads(LOTTERY.replace("x + ", ""), objective="total")
    alone = spec.machine.simulate(["door"] * 6000, seed=1)
    assert alone == spec.machine.simulate(["door"] * 6000, seed=1)
    for run in alone, spec.compile().simulate(24_000, actions=["go"], seed=1):
        tosses = [step for step in run if step.labels and step.state == "trying"]
        shares = [np.mean([s.next_state == name for s in tosses]) for name in ("won", "warned")]
        assert shares == pytest.approx([0.2, 0.45], abs=0.03)
        assert {s.reward for s in tosses if s.next_state == "warned"} == {-1, 0, 1}


def test_an_outcome_of_chance_0_makes_no_update():
    text = """machine Urn {
      var n: 0..3 = 3
      states s
      s -> { n / 3: s with n' = n - 1 reward 1;  else: s with n' = n + 1 } on door
    }"""
    assert rmlang.loads(CORRIDOR + text).compile().gain == pytest.approx(0.25 * 0.5)


def test_a_loop_of_outcomes_and_a_reward_after_the_braces():
    text = "machine Die { states s;  s -> { for i in 1..6 { 1/6: s reward i } } on door reward -1 }"
    assert rmlang.loads(CORRIDOR + text).compile().gain == pytest.approx(0.25 * 2.5)


def test_a_sum_of_too_many_tosses_is_refused_before_they_are_listed():
    die = "machine D { states s;  s -> { for i in 1..100 { 1/100: s reward i } } on door }\n"
    with pytest.raises(rmlang.RmlangError, match="unfolded edges"):
        rmlang.loads(die + "machine Many = D + D + D + D + D")
