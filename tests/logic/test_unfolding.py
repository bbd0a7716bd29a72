"""Variables, lets and sums against a direct interpretation of random specs."""

import re
from collections import Counter

import numpy as np
import pytest
from scipy.optimize import linprog

import rmlang
from rmlang.verify.stepping import Stepper
from tests.logic.random_machines import Spec, world_step


def optimal_gain(start, actions, step):
    """The linear program for a model with any number of recurrent classes."""
    states, rows = [start], []
    for state in states:
        for action in actions:
            rows.append(list(step(state, action)))
            states += {after: None for _, after, _ in rows[-1] if after not in states}
    number = {state: n for n, state in enumerate(states)}
    own = np.repeat(np.eye(len(states)), len(actions), axis=0)
    drift = -own
    for row, outcomes in enumerate(rows):
        for chance, after, _ in outcomes:
            drift[row, number[after]] += chance
    costs = [-sum(chance * paid for chance, _, paid in outcomes) for outcomes in rows]
    # The least gains g for which P·g <= g, and r + P·h <= g + h for some h.
    sides = np.block([[drift, 0 * drift], [-own, drift]])
    weights = np.repeat([1, 0], len(states))
    return linprog(weights, sides, [0] * len(rows) + costs, bounds=(None, None)).x[0]


def assert_steps_alike(machine, spec):
    stepper, met = Stepper(machine), set()
    number = {name: state for state, name in enumerate(machine.states)}
    assert machine.states[0] == spec.spelt(spec.start)
    for _, state, labels, after, paid in spec.steps():
        move = stepper.step(number[spec.spelt(state)], frozenset(labels))
        assert machine.state_name(move.target) == spec.spelt(after)
        assert (move.target >= len(machine.states)) == bool(spec.endings(after))
        assert move.mean == pytest.approx(paid, abs=1e-12)
        met.add(spec.spelt(state))
    return met


@pytest.mark.parametrize("seed", range(60))
def test_every_step_is_as_written_and_so_is_that_of_the_expansion(seed):
    spec = Spec(seed)
    machine = rmlang.loads(spec.text()).machine
    met = assert_steps_alike(machine._ir, spec)
    assert met == set(machine.states) or not machine._ir.variables
    again = rmlang.loads(machine.expand()).machine
    assert (again.states, again.finals) == (machine.states, machine.finals)
    assert_steps_alike(again._ir, spec)


@pytest.mark.filterwarnings("ignore:.*never finishes")
@pytest.mark.parametrize("seed", range(100, 125))
def test_the_gain_in_a_world_is_that_of_a_linear_program(seed):
    spec = Spec(seed, in_world=True)
    start = spec.start, (0, "low")

    def step(pair, action):
        for chance, observation, labels in world_step(*pair[1], action):
            after, paid = spec.step(pair[0], labels, *pair[1], action)
            yield chance, start if spec.endings(after) else (after, observation), paid

    expected = optimal_gain(start, ("slow", "fast"), step)
    loaded = rmlang.loads(spec.text())
    assert loaded.compile().gain == pytest.approx(expected, abs=1e-7)
    assert [found for found in loaded.check() if found.severity == "error"] == []
    expanded = spec.text().partition("machine")[0] + loaded.machine.expand()
    assert rmlang.loads(expanded).compile().gain == pytest.approx(expected, abs=1e-7)


def test_just_the_faulty_machines_are_refused():
    faults = Counter()
    for seed in range(200, 400):
        spec = Spec(seed, careless=True)
        faults[fault := spec.fault()] += 1
        try:
            rmlang.loads(spec.text())
        except rmlang.RmlangError as refusal:
            (first, *_), codes = refusal.diagnostics, {d.code for d in refusal.diagnostics}
            assert fault, first.render()
            assert first.witness
            assert codes <= {"out-of-range", "clashing-edges"}
        else:
            assert fault in (None, "overlap"), spec.text()  # edges may overlap if they agree
    assert min(faults[kind] for kind in (None, "clash", "out-of-range")) > 2


@pytest.mark.parametrize("seed", range(500, 540))
def test_a_property_fails_on_a_shortest_trace_or_holds(seed):
    spec = Spec(seed)
    claims = {
        "state == won": lambda after, paid: "won" in spec.endings(after),
        "state == q and reward > 1.1": lambda after, paid: (
            not spec.endings(after) and any(name == "q" for name, _ in after) and paid > 1.1
        ),
    }
    if spec.parts[-1].first:
        n = spec.parts[-1].counter
        claims[f"{n} == 1"] = lambda after, paid: dict(after[-1][1])[n] == 1
        claims[f"state == p[{n}=2]"] = lambda after, paid: (
            not spec.endings(after) and (after[-1][0], dict(after[-1][1])[n]) == ("p", 2)
        )
    steps = list(spec.steps())
    for claim, happens in claims.items():
        found = rmlang.loads(f'{spec.text()}test "t" {{ never {claim} }}').check()
        failures = [one.message for one in found if one.severity == "error"]
        lengths = [length for length, _, _, after, paid in steps if happens(after, paid)]
        assert [int(re.search(r"of (\d+) step", text)[1]) for text in failures] == lengths[:1]
