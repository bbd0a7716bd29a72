import random

import numpy as np
import pytest
from attrs import evolve

from rmlang import limits
from rmlang.diagnostics import RmlangError
from rmlang.ir.formulas import Holds
from rmlang.ir.machine import Edge, Machine, Rank
from rmlang.logic.clashes import clashes
from rmlang.logic.diagrams import EVERYTHING, NOTHING, Diagrams, label_groups
from rmlang.logic.guard_writer import GuardWriter
from rmlang.logic.guards import holds, holds_on, parts
from rmlang.logic.printing import guard_text
from tests.logic.semantics import (
    effects,
    join,
    label_sets,
    paying,
    random_exclusive,
    random_formula,
    random_machine,
    satisfies,
)

LABELS = tuple("abcde")


def shortened(guard, exclusive=()):
    diagrams = Diagrams(label_groups([guard], exclusive), "a guard")
    return GuardWriter(diagrams, sorted(diagrams.labels)).guard(diagrams.of(guard))


def size(guard):
    return sum(isinstance(part, Holds) for part in parts(guard))


def fan(guards, exclusive=()):
    """One state, whose edges all pay differently."""
    edges = tuple(Edge(0, 0, Rank.OWN, guard, paying(n)) for n, guard in enumerate(guards))
    return Machine("Fan", ("s",), (), (), exclusive, edges, ())


def test_both_evaluators_follow_the_definition():
    rng, sets = random.Random(0), label_sets(LABELS)
    columns = {label: np.array([label in s for s in sets]) for label in LABELS}
    for _ in range(100):
        guard = random_formula(rng, LABELS, 4)
        expected = [satisfies(guard, [labels]) for labels in sets]
        assert holds(guard, columns, len(sets)).tolist() == expected
        assert [holds_on(guard, labels) for labels in sets] == expected


@pytest.mark.parametrize("seed", range(6))
def test_diagrams_are_equal_just_when_guards_agree_on_allowed_sets(seed):
    rng = random.Random(seed)
    exclusive = random_exclusive(rng, LABELS)
    guards = [random_formula(rng, LABELS, 3) for _ in range(150)]
    diagrams, sets = Diagrams(label_groups(guards, exclusive), ""), label_sets(LABELS, exclusive)
    writer, seen = GuardWriter(diagrams, LABELS), set()
    for guard in guards:
        models = [labels for labels in sets if satisfies(guard, [labels])]
        diagram = diagrams.of(guard)
        seen.add((diagram, tuple(models)))
        short = writer.guard(diagram)
        assert [labels for labels in sets if satisfies(short, [labels])] == models
        if models:
            example = frozenset(diagrams.example(diagram))
            assert example in models
            assert len(example) == min(map(len, models))
    assert len(seen) == len(dict(seen)) == len({models for _, models in seen})


def test_exclusive_labels_need_not_be_mentioned():
    guard = join("and", "a", join("not", "b"), join("not", "c"), join("not", "d"))
    assert guard_text(shortened(guard, [("a", "b", "c")])) == "a and not d"


def test_a_product_of_sums_is_not_multiplied_out():
    guard = join("and", *(join("or", f"a{n}", f"b{n}") for n in range(50)))
    assert size(shortened(guard)) == 100


def test_overlapping_clauses_are_not_multiplied_out():
    guard = join("and", *(join("or", f"a{n}", f"a{n + 1}") for n in range(60)))
    assert size(shortened(guard)) == 120


def test_thousands_of_labels_and_levels_cause_no_recursion():
    wide = join("or", *(f"a{n}" for n in range(3000)))
    assert size(shortened(wide)) == 3000
    deep = Holds("a")
    for _ in range(3000):
        deep = join("not", join("and", deep, "a"))
    diagrams = Diagrams([["a"]], "")
    assert diagrams.of(deep) == EVERYTHING
    assert diagrams.of(join("not", deep)) == NOTHING
    assert holds_on(deep, {"a"})


def test_labels_that_are_written_together_are_ordered_together():
    firsts, seconds = ([f"{letter}{n}" for n in range(60)] for letter in "ab")
    pairs = join("or", *(join("and", a, b) for a, b in zip(firsts, seconds, strict=True)))
    assert clashes(fan([join("not", join("or", *firsts)), pairs])) == []


def test_clashes_are_those_of_brute_force():
    rng, outcomes = random.Random(1), set()
    for _ in range(400):
        machine = random_machine(rng)
        sets = label_sets(machine.labels, machine.exclusive)
        states = range(len(machine.states))
        expected = any(len(effects(machine, q, labels)) > 1 for q in states for labels in sets)
        assert bool(clashes(machine)) == expected
        outcomes.add(expected)
    assert outcomes == {True, False}


def test_thousands_of_edges_clash_only_if_not_exclusive():
    labels = tuple(f"a{n}" for n in range(2000))
    machine = fan(map(Holds, labels), (labels,))
    assert clashes(machine) == []
    assert len(clashes(evolve(machine, exclusive=()))) == 1


def test_a_clash_on_one_set_of_a_hundred_labels_is_found():
    labels = [f"a{n:02}" for n in range(100)]
    (clash,) = clashes(fan([join("and", *labels[:60]), join("and", *labels[40:])]))
    assert f"[{', '.join(labels)}]" in clash.witness


def test_a_hopeless_guard_meets_the_limit(monkeypatch):
    monkeypatch.setattr(limits, "REASONING", evolve(limits.REASONING, most=20_000))
    rng, labels = random.Random(0), [f"a{n}" for n in range(80)]
    guard = join("and", *(join("or", *rng.sample(labels, 3)) for _ in range(200)))
    with pytest.raises(RmlangError, match="`Fan` is past the limit of 20,000 steps"):
        clashes(fan([guard]))
