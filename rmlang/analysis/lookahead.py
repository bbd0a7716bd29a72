"""Value iteration on the advantages over an evaluated policy, which finds a much better one.

The *lift* of a state is what the actions switched in so far add to its value. It never falls, so
the new policy is better than the old however few sweeps are made.
"""

from functools import lru_cache

import numpy as np

from rmlang.analysis.evaluation import RESIDUAL, Evaluation
from rmlang.analysis.mdp import Mdp, unsigned_rows
from rmlang.analysis.windows import Windows
from rmlang.arrays import Floats, Int32s, Int64s
from rmlang.jit import kernel, run_flat
from rmlang.model.rows import Rows

_TIE = 1e-14
_NUMPY_SWEEPS = 32
_BLOCK = 2**12  # states whose rows are copied together
_FEW = 5_000  # states, for which more policies cost less than more sweeps


def by_numpy(mdp: Mdp, current: Evaluation, advantage: Floats) -> Int64s:
    """Sweeps that update all states at once, and need no kernel."""
    policy, lift = current.policy.copy(), np.zeros(mdp.size)
    start, successor, probability = mdp.rows
    successor, states = successor.astype(np.intp), np.arange(mdp.size)
    for _ in range(_NUMPY_SWEEPS):
        values = np.add.reduceat(probability * lift[successor], start[:-1]).reshape(mdp.size, -1)
        values += advantage
        choice = values.argmax(axis=1)
        best = values[states, choice]
        np.copyto(policy, choice, where=best > values[states, policy] + _TIE * lift)
        np.maximum(lift, best, out=lift)
    return policy


def by_gauss_seidel(mdp: Mdp, current: Evaluation, advantage: Floats) -> Int64s:
    """Sweeps in order of distance from the roots, so that one can raise a whole path."""
    policy, lift = current.policy.copy(), np.zeros(mdp.size)
    order, depth, _ = current.way
    enough = RESIDUAL * float(np.abs(current.gains.high).max())

    def sweep(rows: Rows, places: Int32s, states: Int32s) -> int:
        indices = places.view(np.uint32), states.view(np.uint32)
        given = *unsigned_rows(rows), advantage, mdp.actions, *indices, enough
        return int(run_flat(_sweep, mdp.work, *given, lift, policy))

    windows, inwards = Windows(depth), order[::-1].copy()
    if mdp.size <= _FEW or windows.widest == mdp.size:
        for states in order, inwards, order, order:
            sweep(mdp.rows, states, states)
        return policy

    # A window's states lie scattered in memory, so a compact copy of their rows is quicker.
    @lru_cache(windows.widest // _BLOCK + 2)
    def block(base: int) -> Rows:
        states = order[base : base + _BLOCK].astype(np.int64)
        rows = states[:, None] * mdp.actions + np.arange(mdp.actions)
        return mdp.rows.take(rows.ravel())

    def sweep_window(first: int, end: int) -> int:
        moved = end
        for base in range(first - first % _BLOCK, end, _BLOCK):
            low, high = max(first, base), min(end, base + _BLOCK)
            places = np.arange(low - base, high - base, dtype=np.int32)
            if (found := low + sweep(block(base), places, order[low:high])) < high:
                moved = min(moved, found)
        return moved

    sweep(mdp.rows, inwards, inwards)
    windows.sweep_outwards(sweep_window)
    return policy


@kernel
def _sweep(
    start: Int64s, successor: Int32s, probability: Floats, advantage: Floats, actions: int,
    places: Int32s, states: Int32s, enough: float, lift: Floats, policy: Int64s,
) -> int:  # fmt: skip
    """One sweep, which raises the lifts and switches actions.

    The rows of `states[i]` stand at `places[i]`. Returns the first i to gain over `enough`.
    """
    moved = len(states)
    for i, state in enumerate(states):
        best, choice, own = -np.inf, policy[state], lift[state]
        for action in range(actions):
            row = places[i] * actions + action
            total, leaving = advantage[state * actions + action], 0.0
            for entry in range(start[row], start[row + 1]):
                if successor[entry] != state:
                    total += probability[entry] * (lift[successor[entry]] - own)
                    leaving += probability[entry]
            if leaving > 0:
                total /= leaving
            if action != policy[state]:
                total -= _TIE * own
            if total > best:
                best, choice = total, action
        if best > 0:
            policy[state] = choice
            lift[state] += best
            if best > enough + _TIE * own:
                moved = min(moved, i)
    return moved
