"""What is built equals a direct interpretation of the spec."""

import math
import random
from itertools import product

import numpy as np
import pytest

import rmlang
from rmlang.ir.evaluate import value_at
from rmlang.ir.vectorised import Evaluator
from rmlang.model import explore, labelling, tabulate
from tests.model.random_specs import (
    ACTIONS,
    RANGES,
    STATES,
    Expressions,
    Faulty,
    interpret,
    label_set,
    python_value,
    random_spec,
    spelt,
)
from tests.model.support import labels_everywhere, search_by, task_of


def rows_of(task):
    built, world = task.product, task.world
    states = [divmod(state, world.observation_count) for state in built.states.tolist()]
    pairs = [(STATES[q], tuple(world.valuations[o].tolist())) for q, o in states]
    rows = {}
    for row, (pair, action) in enumerate(product(pairs, ACTIONS)):
        part = slice(built.row_start[row], built.row_start[row + 1])
        arrivals = [[*pairs, "restart"][s] for s in built.successor[part]]
        assert len(set(arrivals)) == len(arrivals)
        successors = dict(zip(arrivals, built.probability[part], strict=True))
        rows[*pair, action] = (successors, built.reward.flat[row])
    return {pairs[s]: built.start[s] for s in np.flatnonzero(built.start)}, rows


def agrees(seed):
    """Whether the spec is sound. Either way, rmlang says the same as the interpretation."""
    spec = random_spec(seed)
    try:
        observations, starts, expected = interpret(spec)
    except Faulty:
        with pytest.raises(rmlang.RmlangError):
            task_of(spec.text())
        return False
    task = task_of(spec.text())
    assert list(map(tuple, task.world.valuations.tolist())) == observations
    start, rows = rows_of(task)
    assert start == {(STATES[0], o): 1 / len(starts) for o in starts}
    assert list(rows) == sorted(expected, key=lambda row: (*row[:2], ACTIONS.index(row[2])))
    for row, (successors, reward) in rows.items():
        assert successors.keys() == expected[row][0].keys()
        assert all(abs(mass - expected[row][0][s]) < 1e-14 for s, mass in successors.items())
        assert abs(reward - expected[row][1]) < 1e-10
    return True


@pytest.mark.parametrize(("way", "first"), [("box", 0), ("frontiers", 100), ("guesses", 200)])
def test_the_product_is_the_interpretation(monkeypatch, way, first):
    search_by(monkeypatch, way)
    sound = sum(map(agrees, range(first, first + 50)))
    assert 20 < sound < 48


def test_chunks_leave_no_seams(monkeypatch):
    monkeypatch.setattr(explore, "_CHUNK", 3)
    monkeypatch.setattr(labelling, "_CHUNK", 17)
    monkeypatch.setattr(tabulate, "_CHUNK", 9)
    assert sum(map(agrees, range(300, 312))) > 4


def test_labels_on_every_triple_in_the_coarsest_classes():
    checked = 0
    for spec in map(random_spec, range(500, 520)):
        try:
            world = rmlang.loads(spec.text()).world._arrays
        except rmlang.RmlangError:
            continue
        observations = [(x, y, bool(b)) for x, y, b in world.valuations.tolist()]
        triples = product(observations, ACTIONS, observations)
        expected = np.array([label_set(spec, *triple) for triple in triples])
        assert (labels_everywhere(world).reshape(expected.shape) == expected).all()
        table = (expected @ [1, 2, 4]).reshape(-1, len(observations))
        coarsest = (len(np.unique(table, axis=0)), len(np.unique(table.T, axis=0)))
        assert world.label_everywhere().letter.shape == coarsest
        checked += 1
    assert checked > 10


def test_both_evaluators_agree_with_python():
    make = Expressions(random.Random(0), risk=0.4)
    texts = [kind(3) for kind in (make.integer, make.real) for _ in range(40)]
    texts += [f"(1 if {make.condition(3)} else 0)" for _ in range(40)]
    points = list(product(product(*RANGES.values()), range(len(ACTIONS))))
    valuations, actions = (np.array(column) for column in zip(*points, strict=True))
    spec = rmlang.loads(
        "world W { var x: 0..3; var y: -2..1; var b: bool; actions stay, go, hop; start true\n"
        "on any { stay } }\nmachine M { states s\n"
        + "".join(f"always reward {spelt(text)}\n" for text in texts)
        + "}"
    )
    faults = 0
    for text, paid in zip(texts, spec._ir.machine.step_rewards, strict=True):
        (expression,) = paid.reward.arguments
        data, fault = Evaluator(valuations, slice(None), actions)(expression)
        data, fault, _ = np.broadcast_arrays(data, False if fault is None else fault, actions)
        for (o, a), value, is_faulty in zip(points, data, fault, strict=True):
            try:
                expected = python_value(text, o, ACTIONS[a])
            except (ArithmeticError, IndexError):
                faults += 1
                assert is_faulty, text
                with pytest.raises(rmlang.RmlangError):
                    value_at(expression, o, a, o)
            else:
                assert not is_faulty, text
                assert value == value_at(expression, o, a, o) == expected, text
    assert faults > 500


@pytest.mark.parametrize(
    "update",
    [
        "floor(exp(x % 9)) + x",
        "floor(50 * log(x + 2)) + x",
        "(floor(sqrt(x - 2)) + x if x > 2 else 3)",
        "comb(66, x % 70) + x",
    ],
)
def test_the_search_follows_every_function(monkeypatch, update):
    search_by(monkeypatch, "guesses")
    text = f"world W {{ var x: 0..996 = 1; actions go; on go {{ x' = ({update}) % 997 }} }}"
    orbit = [1]
    while (x := eval(update, {**vars(math), "x": orbit[-1]}) % 997) not in orbit:
        orbit.append(x)
    assert rmlang.loads(text).world._arrays.valuations[:, 0].tolist() == sorted(orbit)
