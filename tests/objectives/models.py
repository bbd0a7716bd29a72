"""Small tasks with random dynamics, and independent solvers to hold ours against."""

from fractions import Fraction
from itertools import product as combinations
from types import SimpleNamespace

import numpy as np
from scipy import sparse
from scipy.optimize import linprog

import rmlang
from rmlang.ir.objective import Objective
from tests.analysis.models import product_of

CLIFF = """
world Cliff {{
  grid \"""
{rows}
  \"""
  actions up, right, down, left
  start cell == "S"
  on any {{ move(action) }}
  label goal = cell' == "G"
  label cliff = cell' == "C"
}}
machine Walk {{
  states going
  final done, fell
  going -> done on goal reward {goal}
  going -> fell on cliff reward {fall}
  going -> going otherwise reward -1
}}
"""


def discounted(discount):
    return Objective("discounted", discount)


def task_of(text, **params):
    spec = rmlang.loads(text, params) if "\n" in text else rmlang.load(text, params)
    return spec.compile()._task


def cliff(rows="......\n......\nSCCCCG", goal=-1, fall=-100):
    return task_of(CLIFF.format(rows=rows, goal=goal, fall=fall))


def array_task(p, reward, start=None):
    """As much of a task as solving reads. `p` is [S, A, S + 1], with the end last."""
    return SimpleNamespace(
        product=product_of(p, reward, start),
        world=SimpleNamespace(actions=[f"a{a}" for a in range(np.shape(reward)[1])]),
        machine=SimpleNamespace(span=None),
        state_name=lambda state: f"s{state}",
    )


def graph_task(*states):
    """Each state lists its actions as (successor, reward). The successor -1 is the end."""
    p, reward = np.zeros((len(states), 2, len(states) + 1)), np.zeros((len(states), 2))
    for state, actions in enumerate(states):
        for action, (successor, paid) in enumerate((actions * 2)[:2]):
            p[state, action, successor], reward[state, action] = 1, paid
    return array_task(p, reward)


def random_arrays(seed, size, actions=3, support=2):
    """Rewards have both signs, half are 0, and only steps that may finish pay more than 0.

    A shaping term then hides that, in odd seeds. Every state can finish, and no cycle gains.
    """
    rng = np.random.default_rng(seed)
    p = np.zeros((size, actions, size + 1))
    for state, action in np.ndindex(size, actions):
        count = rng.integers(1, support + 1)
        targets = np.clip(state + rng.integers(-3, 3, count), 0, size - 1)
        if action == 0:
            targets[0] = state + 1 if rng.random() < 0.8 else size
        np.add.at(p[state, action], targets, rng.multinomial(8 - count, [1 / count] * count) + 1)
    p /= 8
    reward = -1.0 * rng.integers(1, 4, (size, actions)) * (rng.random((size, actions)) < 0.5)
    reward += rng.integers(-4, 12, (size, actions)) * (p[..., -1] > 0)
    if seed % 2:
        potential = np.append(-rng.integers(30, 33, size), 0)
        reward += p @ potential - potential[:-1, None]
    return p, reward


def resting_states(p, reward):
    """Those from which some policy is paid 0 for ever, and never finishes."""
    rests = np.append(np.ones(len(p), bool), False)
    for _ in p:
        rests[:-1] = ((reward == 0) & (p @ ~rests == 0)).any(axis=1)
    return rests[:-1]


def linear_program_values(p, reward, discount):
    """The least V with V ≥ r + γ·P·V, and V ≥ 0 where a run can rest."""
    size, actions = reward.shape
    own = sparse.kron(sparse.eye_array(size), np.ones((actions, 1)))
    result = linprog(
        np.ones(size),
        A_ub=discount * sparse.csr_array(p[..., :-1].reshape(-1, size)) - own,
        b_ub=-reward.ravel(),
        bounds=[(0 if rests else None, None) for rests in resting_states(p, reward)],
    )
    assert result.success
    return result.x


def rational_values(p, reward, discount):
    """The optimal values in exact arithmetic, as the best of all policies."""
    size, actions = reward.shape
    exact, states = np.vectorize(Fraction), np.arange(size)
    p, reward = exact(p), exact(reward)
    p = Fraction(discount) * (p / p.sum(axis=2, keepdims=True))[..., :-1]
    found = []
    for policy in combinations(range(actions), repeat=size):
        system = np.c_[np.eye(size, dtype=int) - p[states, policy], reward[states, policy]]
        for i in states:
            row = system[i] / system[i, i]
            system = system - np.outer(system[:, i], row)
            system[i] = row
        found.append(system[:, -1])
    return np.max(found, axis=0)
