"""`machine.step`, `machine.outcomes` and `machine.edges`"""

import pickle
import random

import numpy as np
import pytest

import rmlang
from rmlang.api.machine import Machine
from tests.logic.semantics import label_sets, random_machine, step


def test_steps_and_edges_agree_with_the_definition():
    for seed in range(150):
        ir = random_machine(random.Random(seed))
        machine = Machine(ir)
        for labels in label_sets(ir.labels, ir.exclusive):
            truth = {label: label in labels for label in ir.labels} | {"true": True}
            for number, state in enumerate(machine.states):
                target, reward = step(ir, number, labels)
                expected = ir.state_name(target), reward
                assert machine.step(state, labels) == (*expected, expected[0] == "end")
                edges = [e for e in machine.edges if e.source == state and eval(e.guard, truth)]
                assert ([(e.target, e.reward) for e in edges] or [(state, 0)]) == [expected]


def test_a_random_reward_is_drawn_with_the_generator():
    machine = rmlang.loads("machine M { states s; s -> s on a reward bernoulli(0.25) }").machine
    rng = np.random.default_rng(0)
    rewards = [machine.step("s", "a", rng).reward for _ in range(2000)]
    assert set(rewards) == {0, 1}
    assert np.mean(rewards) == pytest.approx(0.25, abs=0.04)
    assert machine.outcomes("s", {"a": True}) == [(1, "s", 0.25, False)]
    assert machine.step("s", []) == ("s", 0, False)


def test_chances_are_listed_or_drawn():
    machine = rmlang.loads("""machine M { states p;  final end;  always reward -1
      p -> { 0.75: end reward 3;  else: p } on a }""").machine
    assert machine.outcomes("p", "a") == [(0.75, "end", 2, True), (0.25, "p", -1, False)]
    assert set(machine.edges) == {
        ("p", "end", "a", 0.75, 2, "2"),
        ("p", "p", "a", 0.25, -1, "-1"),
        ("p", "p", "not a", 1, -1, "-1"),
    }
    rng = np.random.default_rng(0)
    steps = [machine.step("p", "a", rng) for _ in range(2000)]
    assert set(steps) == {("end", 2, True), ("p", -1, False)}
    assert np.mean([taken.final for taken in steps]) == pytest.approx(0.75, abs=0.04)
    with pytest.raises(rmlang.RmlangError, match="is random"):
        machine.step("p", "a")


@pytest.mark.parametrize(
    ("arguments", "told"),
    [
        (("s", "a"), r"did you mean `s\[n=0\]`|such as `s\[n=0\]`"),
        ((0, "a"), "has no state `0`"),
        (("end", "a"), "is final"),
        (("s[n=0]", "z"), "has no label `z`"),
        (("s[n=0]", ["a", "b"]), "are exclusive"),
        (("s[n=0]", "b"), "needs a NumPy generator"),
        (("s[n=0]", "b", 7), "needs a NumPy generator"),
    ],
)
def test_refusals(arguments, told):
    machine = rmlang.loads("""machine M { exclusive labels a, b;  var n: 0..1 = 0
      states s;  final end;  s -> end on b reward normal(0, 1) }""").machine
    with pytest.raises(rmlang.RmlangError, match=told):
        machine.step(*arguments)


def test_a_reward_that_reads_the_world_has_text_and_no_mean():
    machine = rmlang.load("inventory").machine
    assert {(edge.reward, "stock" in edge.reward_text) for edge in machine.edges} == {(None, True)}
    with pytest.raises(rmlang.RmlangError, match="labels alone do not decide"):
        machine.step(machine.states[0], [])


def test_a_machine_that_has_stepped_still_pickles():
    machine = rmlang.load("office").machine
    taken = machine.step("fetching", "coffee")
    assert pickle.loads(pickle.dumps(machine)).step("fetching", "coffee") == taken
