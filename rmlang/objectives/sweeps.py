"""Gauss-Seidel value iteration, for a process whose states are numbered outwards from its goal.

Where runs make steady progress, this is far quicker than policy iteration. It promises nothing,
though: its result is only a guess, until its residual has been checked.
"""

from functools import partial

import numpy as np

from rmlang.analysis.mdp import Mdp, unsigned_rows
from rmlang.analysis.windows import Windows
from rmlang.arrays import Floats, Int32s, Int64s
from rmlang.jit import kernel, run_flat

# Few sweeps need compare actions, as the policy settles long before the values.
_WINDOW_SWEEPS, _WHOLE_SWEEPS, _MOST_ROUNDS = 4, 12, 150
_SETTLED = 2.0**-47


def value_iteration(mdp: Mdp, depths: Int32s) -> tuple[Floats, Int64s, bool]:
    """Values, a greedy policy, and whether a sweep now changes them only by rounding.

    `depths` has the distance from the goal of each state but the end.
    """
    values, policy = np.full(mdp.size, np.nan), np.zeros(mdp.size, np.int64)
    values[-1], last = 0.0, mdp.size - 1
    arrays = *unsigned_rows(mdp.rows), mdp.reward, mdp.actions, values, policy
    room = len(mdp.rows.successor)  # Only the part that is written takes memory.
    copy = np.empty(mdp.size, np.uint64), np.empty(room, np.uint32), np.empty(room), values.copy()

    def one_round(first: int, end: int, sweeps: int, settled: float) -> int:
        # Values settle outwards from the goal, so the nearer ones need no more sweeps.
        unsettled: int = run_flat(_improve, mdp.work, *arrays, first, end, settled)
        run_flat(_follow, mdp.work, *arrays, unsettled, end, sweeps, *copy)
        return unsettled

    # The windows aim lower, so that a change in the last bit seldom calls for another round.
    Windows(depths).sweep_outwards(partial(one_round, sweeps=_WINDOW_SWEEPS, settled=_SETTLED / 4))
    is_settled = any(
        one_round(0, last, _WHOLE_SWEEPS, _SETTLED) == last for _ in range(_MOST_ROUNDS)
    )
    return values, policy, is_settled


@kernel
def _improve(
    start: Int64s, successor: Int32s, probability: Floats, reward: Floats, actions: int,
    values: Floats, policy: Int64s, first: int, end: int, settled: float,
) -> int:  # fmt: skip
    """A sweep over all actions. Returns the first state that had not settled, or else `end`.

    An action is repeated until it leaves its state. A step to a state that has no value yet,
    being further out, counts as staying.
    """
    unsettled = end
    for state in range(first, end):
        best, best_size = -np.inf, 0.0
        for action in range(actions):
            row = state * actions + action
            total, size, leaving = reward[row], abs(reward[row]), 0.0
            for entry in range(start[row], start[row + 1]):
                if successor[entry] != state and not np.isnan(values[successor[entry]]):
                    term = probability[entry] * values[successor[entry]]
                    total += term
                    size += abs(term)
                    leaving += probability[entry]
            if leaving > 0 and total / leaving > best:
                best, best_size, policy[state] = total / leaving, size / leaving, action
        if not abs(best - values[state]) <= settled * best_size + 1e-300:
            unsettled = min(unsettled, state)
        values[state] = best if best > -np.inf else 0.0
    return unsettled


@kernel
def _follow(
    start: Int64s, successor: Int32s, probability: Floats, reward: Floats, actions: int,
    values: Floats, policy: Int64s, first: int, end: int, sweeps: int,
    own_start: Int64s, own_successor: Int32s, own_probability: Floats, own_reward: Floats,
) -> None:  # fmt: skip
    """Sweeps under the policy, over a compact copy of its rows."""
    used = 0
    own_start[first] = 0
    for state in range(first, end):
        row, leaving = state * actions + policy[state], 0.0
        for entry in range(start[row], start[row + 1]):
            if successor[entry] != state and not np.isnan(values[successor[entry]]):
                leaving += probability[entry]
                own_successor[used], own_probability[used] = successor[entry], probability[entry]
                used += successor[entry] != len(values) - 1
        scale = 1 / leaving if leaving > 0 else 0.0
        for entry in range(own_start[state], np.uint64(used)):
            own_probability[entry] *= scale
        own_start[state + 1], own_reward[state] = used, reward[row] * scale
    for _ in range(sweeps):
        for state in range(first, end):
            total = own_reward[state]
            for entry in range(own_start[state], own_start[state + 1]):
                total += own_probability[entry] * values[own_successor[entry]]
            values[state] = total
