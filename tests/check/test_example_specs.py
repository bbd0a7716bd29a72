"""Shipped specs that lean on lists, loops and lets, beside the same models written in Python."""

import itertools

import numpy as np
import pytest
from scipy.optimize import linprog

import rmlang


def optimal_gain(start, actions, step):
    """A linear program over `step(state, action) -> (probability, next state, reward)...`."""
    rows, waiting = {}, [start]
    for state in waiting:
        if state not in rows:
            rows[state] = [[o for o in step(state, action) if o[0] > 0] for action in actions]
            waiting += [after for row in rows[state] for _, after, _ in row]
    number = {state: n for n, state in enumerate(rows)}
    pairs = [(state, row) for state, choices in rows.items() for row in choices]
    flow = np.zeros((len(rows) + 1, len(pairs)))
    flow[-1] = 1
    for column, (state, row) in enumerate(pairs):
        flow[number[state], column] += 1
        for probability, after, _ in row:
            flow[number[after], column] -= probability
    costs = [-sum(probability * reward for probability, _, reward in row) for _, row in pairs]
    return -linprog(costs, A_eq=flow, b_eq=[0] * len(rows) + [1]).fun


def queue(state, speed):
    jobs, count = state
    finish = [0.3, 0.8][speed] * (jobs > 0)
    for come, go in itertools.product((0, 1), repeat=2):
        after = min(jobs + come - go, 5)
        total = 0 if after == 5 else count + go
        yield 0.5 * (finish if go else 1 - finish), (after, total % 3), (total == 3) - 0.1 * speed


def delivery(state, is_fast):
    place, time = state
    lane = {"depot": "bridge", "highway": "bridge", "bridge": "village", "village": "market"}
    ways = {lane.get(place, "customer"): 1}
    if is_fast and place in ("depot", "highway"):
        ways = {"highway": 1} if place == "depot" else {"customer": 0.4, "highway": 0.6}
    for after, chance in ways.items():
        if after == "customer" or time == 8:
            yield chance, ("depot", 1), 1 - time / 8 if after == "customer" else -1
        else:
            yield chance, (after, time + 1), 0


def replacement(state, renews):
    age, is_wary = state
    if renews:
        yield 1, (0, is_wary and age == 3), -1.5
        return
    for older, chance in enumerate([[0.7, 0.2, 0.1], [0.6, 0.3, 0.1], [0.5, 0.5], [1]][age]):
        breaks = age < 3 == age + older
        yield (
            chance,
            (age + older, is_wary or breaks),
            [1, 0.9, 0.6, 0][age] - 3 * (breaks and is_wary),
        )


def warehouse(state, move):
    place, battery, is_loaded = state
    free = set(itertools.product(range(3), range(6))) - {(1, 1), (1, 2), (1, 4)}
    if battery == 0:
        yield 1, ((0, 0), 20, False), -5
        return
    if move is None:
        ways = [(1, place, min(battery + 5 * (place == (0, 0)), 20))]
    else:
        ahead = (place[0] + move[0], place[1] + move[1])
        ways = [(0.1, place, battery - 1), (0.9, ahead if ahead in free else place, battery - 1)]
    for chance, after, left in ways:
        delivers = is_loaded and after == (2, 3)
        yield chance, (after, left, after == (0, 5) or (is_loaded and not delivers)), delivers


def inventory(state, ordered):
    stock, days = state
    offered, cost = min(stock + ordered, 4), 0.2 * ordered**0.5 + 0.1 * stock
    for wanted, chance in enumerate([0.216, 0.432, 0.288, 0.064]):
        if wanted > offered:
            yield chance, (0, 0), -cost
        else:
            yield chance, (offered - wanted, min(days + 1, 3)), 1 - np.e**-days - cost


def riverswim_deliveries(state, goes_right):
    x, is_outbound, refusals = state
    ways = [(0.35, x + 1), (0.05, x - 1), (0.6, x)]
    if not goes_right:
        ways = [(1, max(x - 1, 0))]
    elif x in (0, 5):
        ways = [(0.6, 1), (0.4, 0)] if x == 0 else [(0.4, 4), (0.6, 5)]
    for chance, after in ways:
        if is_outbound and x == 5:
            yield chance * 0.8, (after, False, 0), 1
            yield chance * 0.2, (after, False, (refusals + 1) % 3), [-0.1, -0.1, -1][refusals]
        else:
            yield chance, (after, is_outbound or x == 0, refusals), 0


@pytest.mark.parametrize(
    ("step", "start", "actions"),
    [
        (riverswim_deliveries, (0, True, 0), (True, False)),
        (queue, (0, 0), (0, 1)),
        (delivery, ("depot", 1), (True, False)),
        (inventory, (0, 0), range(5)),
        (replacement, (0, False), (True, False)),
        (warehouse, ((0, 0), 20, False), (None, (0, 1), (1, 0), (0, -1), (-1, 0))),
    ],
)
def test_the_gain_is_that_of_the_model_in_python(step, start, actions):
    expected = optimal_gain(start, actions, step)
    assert rmlang.load(step.__name__).compile().gain == pytest.approx(expected, abs=1e-7)
