"""`sequence`, from its text to machines and proofs, against its definition."""

import random

import pytest

import rmlang
from rmlang.diagnostics import RmlangError
from rmlang.verify.properties import counterexample
from tests.check.specs import loaded
from tests.logic.semantics import (
    TEMPORAL,
    join,
    label_sets,
    random_formula,
    satisfies,
    step,
    traces,
)

OPERATORS = (*TEMPORAL, "sequence", "sequence")


def text(formula):
    if hasattr(formula, "label"):
        return formula.label
    name, operands = formula.operator, ", ".join(map(text, formula.operands))
    if name == "until":
        return "({} until {})".format(*map(text, formula.operands))
    if not operands:
        return "true" if name == "and" else "false"
    call = {"and": "all", "or": "any", "sequence": "sequence"}.get(name)
    return f"{call}({operands})" if call else f"({name} {operands})"


def cases(seed, count):
    """A formula around a sequence, the declaration of its labels, and the sets that it allows."""
    rng = random.Random(seed)
    for _ in range(count):
        parts = [random_formula(rng, "ab", rng.choice((1, 2)), OPERATORS) for _ in range(3)]
        formula = join("sequence", *parts[:2])
        if around := rng.choice((None, None, "and", "or", "until")):
            formula = join(around, *rng.sample([formula, parts[2]], 2))
        if before := rng.choice((None, None, None, "not", "always", "next", "eventually")):
            formula = join(before, formula)
        exclusive = rng.choice(((), ("ab",), ("ab",)))
        yield formula, "exclusive " * len(exclusive) + "labels a, b", label_sets("ab", exclusive)


def test_a_goal_pays_at_the_first_step_that_satisfies_it():
    paid = set()
    for formula, labels, letters in cases(0, 200):
        try:
            machine = loaded(f"machine M {{ {labels}; goal {text(formula)} }}").machine
        except RmlangError as fault:
            if any(found.code == "idle-goal" for found in fault.diagnostics):
                assert satisfies(formula, [frozenset()])
            else:
                assert not any(satisfies(formula, trace) for trace in traces(letters, 3))
            continue
        done, pending = len(machine.states), [((), 0)]
        for before, state in pending:
            for letter in letters:
                trace = (*before, letter)
                target, reward = step(machine, state, letter) if state < done else (state, 0)
                assert reward == satisfies(formula, trace), (text(formula), trace)
                if reward:
                    paid.add(len(trace))
                elif len(trace) < 8 - len(letters):
                    pending.append((trace, target))
    assert paid == {1, 2, 3, 4, 5}


@pytest.mark.parametrize("claim", ["expect not", "never", "expect a or b or next true or"])
def test_a_property_has_a_shortest_counterexample_or_none(claim):
    lengths = set()
    for formula, labels, letters in cases(claim, 100):
        spec = loaded(f'machine M {{ {labels}; states s; test "t" {{ {claim} {text(formula)} }} }}')
        broken = {
            "expect not": formula,
            "never": join("eventually", formula),
        }.get(claim, join("not", join("or", "a", "b", join("next", join("and")), formula)))
        found = counterexample(spec.machine, spec.tests[0].claims[0].formula)
        found = [item.labels for item in found or ()]
        assert not found or satisfies(broken, found)
        shorter = traces(letters, min(len(found) - 1, 4) if found else 4)
        assert not any(satisfies(broken, trace) for trace in shorter), text(formula)
        lengths.add(len(found))
    assert {0, 1} <= lengths


@pytest.mark.parametrize(
    ("goal", "trace"),
    [
        ("sequence(sequence(a, b), c)", "acbc"),
        ("sequence(a, sequence(b, c))", "bacbc"),
        ("sequence(eventually a and eventually b, c)", "cacbc"),
        ("sequence(eventually a and eventually b, c)", "bcac"),
        ("sequence(sequence(a, b) or sequence(b, a), c, a)", "bcaaca"),
        ("sequence(a and next b, b)", "abb"),
        ("sequence(sequence(a, b) and always not c, c)", "acbcabc"),
        ("sequence(sequence(a, b) for i in 1..3)", "aaabbbabab"),
    ],
)
def test_only_the_last_step_pays(goal, trace):
    steps = "; ".join(f"on {label} reward 0" for label in trace[:-1])
    test = f'test "t" {{ {steps}; on {trace[-1]} -> done reward 1 }}'
    found = rmlang.loads(f"machine M {{ exclusive labels a, b, c; goal {goal} }}\n{test}").check()
    assert {one.code for one in found} <= {"unused-label"}


def test_a_sequence_in_a_property_can_read_rewards_and_states():
    machine = "machine M { exclusive labels a, b; states p, q; p -> q on a; q -> p on b reward 1 }"
    claim = "never sequence(sequence(state == q, reward > 0), reward > 0)"
    spec = loaded(f'{machine}\ntest "t" {{ {claim} }}')
    trace = counterexample(spec.machine, spec.tests[0].claims[0].formula)
    assert [item.labels for item in trace] == [("a",), ("b",), ("a",), ("b",)]


def test_a_long_sequence_of_subgoals_stays_small():
    goal = "sequence(eventually a[i] and eventually b[i] for i in 1..100)"
    assert len(loaded(f"machine M {{ goal {goal} }}").machine.states) == 300
