"""Variables, lets, sums and chances against a direct interpretation of random specs."""

import re
from collections import Counter, defaultdict

import numpy as np
import pytest
from scipy.optimize import linprog

import rmlang
from rmlang.verify.stepping import Stepper
from tests.interop.test_prism import InStorm
from tests.interop.test_prism_objectives import value_in_storm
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


def product_step(spec, pair, action):
    """Each chance, next pair and mean reward. The pair is None if the episode ends."""
    for chance, observation, labels in world_step(*pair[1], action):
        for share, after, paid in spec.outcomes(pair[0], labels, *pair[1], action):
            yield chance * share, None if spec.endings(after) else (after, observation), paid


def assert_steps_alike(machine, spec):
    stepper, met = Stepper(machine), set()
    number = {name: state for state, name in enumerate(machine.states)}
    assert machine.states[0] == spec.spelt(spec.start)
    for state, labels in dict.fromkeys(step[1:3] for step in spec.steps()):
        # Equal chances and equal first two moments of the mean reward, for each next state.
        gaps = defaultdict(lambda: np.zeros(3))
        for chance, after, paid in spec.outcomes(state, labels):
            gaps[spec.spelt(after), bool(spec.endings(after))] += chance * paid ** np.arange(3)
        for move in stepper.outcomes(number[spec.spelt(state)], frozenset(labels)):
            assert move.chance > 0
            end = machine.state_name(move.target), move.target >= len(machine.states)
            gaps[end] -= move.chance * move.mean ** np.arange(3)
        assert np.abs(list(gaps.values())).max() < 1e-11
        met.add(spec.spelt(state))
    return met


@pytest.mark.parametrize("seed", range(60))
def test_every_step_is_as_written_and_so_is_that_of_the_expansion(seed):
    spec = Spec(seed, chances=seed % 3 > 0)
    machine = rmlang.loads(spec.text()).machine
    met = assert_steps_alike(machine._ir, spec)
    assert met == set(machine.states) or not machine._ir.variables
    again = rmlang.loads(machine.expand()).machine
    assert (again.states, again.finals) == (machine.states, machine.finals)
    assert_steps_alike(again._ir, spec)


@pytest.mark.filterwarnings("ignore:.*never finishes")
@pytest.mark.parametrize("seed", range(100, 125))
def test_the_gain_in_a_world_is_that_of_a_linear_program(seed):
    spec = Spec(seed, in_world=True, chances=seed % 3 > 0)
    start = spec.start, (0, "low")

    def step(pair, action):
        for chance, after, paid in product_step(spec, pair, action):
            yield chance, after or start, paid

    expected = optimal_gain(start, ("slow", "fast"), step)
    loaded = rmlang.loads(spec.text())
    assert loaded.compile().gain == pytest.approx(expected, abs=1e-7)
    assert [found for found in loaded.check() if found.severity == "error"] == []
    expanded = spec.text().partition("machine")[0] + loaded.machine.expand()
    assert rmlang.loads(expanded).compile().gain == pytest.approx(expected, abs=1e-7)


@pytest.mark.filterwarnings("ignore:.*never finishes")
@pytest.mark.parametrize("seed", range(130, 150))
def test_storm_confirms_the_values_under_each_objective(seed, tmp_path):
    spec = Spec(seed, in_world=True, chances=True)
    # One more part ends each episode sooner or later, so that the total is finite.
    last = spec.text().rsplit("machine ", 1)[1].split()[0]
    text = spec.text() + (
        "machine Mortal { states on_; final won; on_ -> { 0.125: won; else: stay } on true }\n"
        f"machine All = {last} + Mortal"
    )
    loaded = rmlang.loads(text)
    model = loaded.compile()
    storm = InStorm(model.to_prism(), tmp_path, exact=False)
    assert storm.gain() == pytest.approx(model.gain, abs=1e-5)
    for objective in "discounted 0.9", "total":
        model = loaded.compile(objective=objective)
        assert value_in_storm(model, tmp_path) == pytest.approx(model.value, rel=1e-9)
    storm = InStorm(model.to_prism(), tmp_path, exact=True)
    chance = storm.check('Pmax=? [ F "won" ]').get_value(storm.mdp.initial_states[0])
    assert float(chance) == pytest.approx(model.best_chance("won"), rel=1e-9)


def test_just_the_faulty_machines_are_refused():
    faults = Counter()
    for seed in range(200, 500):
        spec = Spec(seed, careless=True, chances=seed % 2)
        faults[fault := spec.fault()] += 1
        try:
            rmlang.loads(spec.text())
        except rmlang.RmlangError as refusal:
            (first, *_), codes = refusal.diagnostics, {d.code for d in refusal.diagnostics}
            assert fault, first.render()
            assert first.witness
            assert codes <= {"out-of-range", "clashing-edges", "probability-sum"}
        else:
            assert fault in (None, "overlap"), spec.text()  # edges may overlap if they agree
    assert min(faults[kind] for kind in (None, "clash", "out-of-range", "probability-sum")) > 2


@pytest.mark.parametrize("seed", range(500, 540))
def test_a_property_fails_on_a_shortest_trace_or_holds(seed):
    spec = Spec(seed, chances=seed % 3 > 0)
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
