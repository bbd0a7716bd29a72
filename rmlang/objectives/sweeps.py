"""Gauss-Seidel value iteration, for a process whose states are numbered outwards from its goal.

Where runs make steady progress, this is far quicker than policy iteration. It promises nothing,
though: its result is only a guess, until its residual has been checked.
"""

import numpy as np

from rmlang.analysis.mdp import Mdp
from rmlang.arrays import Floats, Int32s, Int64s
from rmlang.jit import kernel, run_flat

# Few sweeps need compare actions, as the policy settles long before the values.
_POLICY_SWEEPS, _MOST_ROUNDS = 12, 150
_SETTLED = 2.0**-49


def value_iteration(mdp: Mdp) -> tuple[Floats, Int64s, bool]:
    """Values, a greedy policy, and whether a sweep now changes them only by rounding."""
    values, policy = np.full(mdp.size, np.nan), np.zeros(mdp.size, np.int64)
    values[-1] = 0.0
    # Unsigned indices spare the kernels a test for negative ones.
    start, successor = mdp.rows.start.view(np.uint64), mdp.rows.successor.view(np.uint32)
    arrays = start, successor, mdp.rows.probability, mdp.reward, mdp.actions, values, policy
    run_flat(_first_guess, mdp.work, *arrays)
    room = int(np.diff(mdp.rows.start).reshape(mdp.size, -1).max(axis=1).sum())
    copy = np.empty(mdp.size, np.uint64), np.empty(room, np.uint32), np.empty(room), values.copy()
    for _ in range(_MOST_ROUNDS):
        # Values settle outwards from the goal, so the nearer ones need no more sweeps.
        unsettled = run_flat(_improve, mdp.work, *arrays)
        if unsettled == mdp.size - 1:
            return values, policy, True
        run_flat(_follow, mdp.work, *arrays, unsettled, *copy)
    return values, policy, False


@kernel
def _first_guess(
    start: Int64s, successor: Int32s, probability: Floats, reward: Floats, actions: int,
    values: Floats, policy: Int64s,
) -> None:  # fmt: skip
    """Each state's value if a step to a state that has none yet, being further out, stays put."""
    for state in range(len(values) - 1):
        best = -np.inf
        for action in range(actions):
            row = state * actions + action
            total, known = reward[row], 0.0
            for entry in range(start[row], start[row + 1]):
                if not np.isnan(values[successor[entry]]):
                    total += probability[entry] * values[successor[entry]]
                    known += probability[entry]
            if known > 0 and total / known > best:
                best, policy[state] = total / known, action
        values[state] = best if np.isfinite(best) else 0.0


@kernel
def _improve(
    start: Int64s, successor: Int32s, probability: Floats, reward: Floats, actions: int,
    values: Floats, policy: Int64s,
) -> int:  # fmt: skip
    """One sweep over all actions. Returns the first state that had not settled, or else the end.

    An action that may stay put counts as repeated until it moves.
    """
    unsettled = len(values) - 1
    for state in range(len(values) - 1):
        best, best_size = -np.inf, 0.0
        for action in range(actions):
            row = state * actions + action
            total, size, leaving = reward[row], abs(reward[row]), 0.0
            for entry in range(start[row], start[row + 1]):
                if successor[entry] != state:
                    term = probability[entry] * values[successor[entry]]
                    total += term
                    size += abs(term)
                    leaving += probability[entry]
            if leaving > 0 and total / leaving > best:
                best, best_size, policy[state] = total / leaving, size / leaving, action
        if not abs(best - values[state]) <= _SETTLED * best_size + 1e-300:
            unsettled = min(unsettled, state)
        values[state] = best
    return unsettled


@kernel
def _follow(
    start: Int64s, successor: Int32s, probability: Floats, reward: Floats, actions: int,
    values: Floats, policy: Int64s, first: int,
    own_start: Int64s, own_successor: Int32s, own_probability: Floats, own_reward: Floats,
) -> None:  # fmt: skip
    """Sweeps under the policy, from state `first` on, over a copy of its rows that fits a cache."""
    end, used = len(values) - 1, 0
    own_start[first] = 0
    for state in range(first, end):
        row, leaving = state * actions + policy[state], 0.0
        for entry in range(start[row], start[row + 1]):
            leaving += probability[entry] if successor[entry] != state else 0.0
        for entry in range(start[row], start[row + 1]):
            if successor[entry] != state and successor[entry] != end:
                own_successor[used] = successor[entry]
                own_probability[used] = probability[entry] / leaving
                used += 1
        own_start[state + 1], own_reward[state] = used, reward[row] / leaving
    for _ in range(_POLICY_SWEEPS):
        for state in range(first, end):
            total = own_reward[state]
            for entry in range(own_start[state], own_start[state + 1]):
                total += own_probability[entry] * values[own_successor[entry]]
            values[state] = total
