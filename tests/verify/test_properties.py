import random

from rmlang.ir.formulas import Enters, Holds, Pays
from rmlang.ir.machine import Edge, Machine, Rank
from rmlang.verify.properties import counterexample
from rmlang.verify.stepping import Stepper
from tests.logic.semantics import (
    TEMPORAL,
    join,
    label_sets,
    paying,
    random_formula,
    random_machine,
    satisfies,
    step,
    traces,
)

ATOMS = (
    "a", "b", Pays(">", 0), Pays("==", 0), Pays("<", -0.25), Pays("!=", 1),
    Enters("q0"), Enters("q1"), Enters("end"),
)  # fmt: skip


def breaks(machine, claim, trace):
    names, state, outcomes = machine.states + machine.finals, 0, []
    for labels in trace:
        if state == len(machine.states):
            return False
        state, reward = step(machine, state, labels)
        outcomes.append((names[state], reward))
    return not satisfies(claim, trace, 0, outcomes)


def test_counterexamples_are_real_and_shortest():
    rng, lengths = random.Random(0), []
    for _ in range(400):
        machine = random_machine(rng, ("a", "b"))
        claim = join("always", join("or", *(random_formula(rng, ATOMS, 2, TEMPORAL) for _ in "12")))
        letters = label_sets(machine.labels, machine.exclusive)
        found = [item.labels for item in counterexample(machine, claim) or ()]
        if found:
            assert {frozenset(labels) for labels in found} <= set(letters)
            assert breaks(machine, claim, found)
        shorter = traces(letters, min(len(found) - 1, 3) if found else 3)
        assert not any(breaks(machine, claim, trace) for trace in shorter)
        lengths.append(len(found))
    assert {0, 1, 2, 3} <= set(lengths)


def test_a_counterexample_can_be_long_and_have_many_labels():
    labels = tuple(f"a{n}" for n in range(300))
    edges = tuple(
        Edge(n, n + 1, Rank.OWN, Holds(label), paying(n == 299)) for n, label in enumerate(labels)
    )
    machine = Machine("Chain", labels, ("end",), labels, (), edges, ())
    trace = counterexample(machine, join("always", Pays("==", 0)))
    assert [item.labels for item in trace] == [(label,) for label in labels]


def test_the_stepper_follows_the_definition():
    rng = random.Random(1)
    for _ in range(200):
        machine = random_machine(rng)
        stepper, letters = Stepper(machine), label_sets(machine.labels, machine.exclusive)
        for state in range(len(machine.states)):
            expected = [step(machine, state, labels) for labels in letters]
            moves = [stepper.step(state, labels) for labels in letters]
            assert [(move.target, move.mean) for move in moves] == expected
            assert {(move.target, move.mean) for (move,) in stepper.choices(state)} == set(expected)
