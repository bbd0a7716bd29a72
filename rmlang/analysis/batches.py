"""Hitting times to many targets at once, by Gauss-Seidel sweeps with a SIMD lane for each.

If a sweep changes no time by more than ε, then |1 + min E[x'] - x| ≤ ε everywhere, and so x is
within a relative ε of the truth. That test alone ends a lane, whatever was done to get there.
"""

from collections.abc import Callable
from typing import Any

import numpy as np

from rmlang.analysis.graphs import Predecessors
from rmlang.analysis.mdp import Mdp
from rmlang.analysis.simd import aligned_table, filled, least, plus_scaled, store
from rmlang.arrays import Bools, Floats, Int32s, Int64s
from rmlang.jit import kernel
from rmlang.model.rows import offsets, owners
from rmlang.numba_internals import LANES

_TOLERANCE = 2e-9
_ROUNDING = 2e-15
_LONGEST = 1e8  # past this, rounding alone would cost the sixth digit
_HISTORY = 9
_MOST_EXTRAPOLATED = 50_000  # states, as the history takes 10 kB for each


class Sweeper:
    """Hitting times in a process in which every state can reach every other."""

    def __init__(self, mdp: Mdp) -> None:
        self._size = mdp.size
        self._predecessors = Predecessors(mdp)
        # An action is repeated until its state is left, and one that never leaves is of no use.
        start, successor, probability = mdp.rows
        row = owners(start, np.int32)
        leaves = successor != row // mdp.actions
        row, probability = row[leaves], probability[leaves]
        leaving = np.bincount(row, probability, mdp.reward.size)
        useful = leaving > 0
        self._process = (
            offsets(useful.reshape(mdp.size, -1).sum(axis=1)),
            np.repeat(mdp.duration, mdp.actions)[useful] / leaving[useful],
            offsets(np.bincount(row, minlength=len(useful))[useful]),
            successor[leaves],
            probability / leaving[row],
        )
        # The sweeps between two tests of convergence, so that testing costs little.
        self._stride = int(np.clip(200 * mdp.size // len(row), 2, 16))

    def solve(self, targets: Int64s, may_sweep: Callable[[int], bool]) -> tuple[Floats, Bools]:
        """Times [S, LANES], and whether each lane is exact. Spare lanes repeat targets."""
        lanes = np.resize(targets, LANES)
        order = self._predecessors.approach(targets).order
        is_target = np.zeros(self._size, np.bool_)
        is_target[targets] = True
        # Times that start too high fall along a whole path in one sweep. Low ones rise by a step.
        times = aligned_table(self._size)
        times.fill(2.0 * self._size)
        times[lanes, np.arange(LANES)] = 0.0
        change, longest = np.empty((2, LANES))
        settled = np.zeros(LANES, np.bool_)
        history = np.empty((_HISTORY * (self._size <= _MOST_EXTRAPOLATED), *times.shape))
        stored = 0
        while not settled.all() and may_sweep(self._stride):
            if stored == _HISTORY:
                _extrapolate(history, ~settled, times)
                stored = 0
            _sweep(*self._process, order, is_target, lanes, self._stride, times, change, longest)
            settled = change <= _TOLERANCE + _ROUNDING * np.minimum(longest, _LONGEST)
            if len(history):
                history[stored] = times
                stored += 1
        return times, settled & (longest < _LONGEST)


def _extrapolate(history: Floats, lanes: Bools, times: Floats) -> None:
    """Anderson acceleration: jump to the mixture of past iterates that changes least.

    A target that is hard to hit leaves a few slowly decaying errors, which this removes.
    """
    past = history.transpose(2, 0, 1)[lanes]
    steps = np.diff(past, axis=1)
    last = steps[:, -1:]
    triangle: Any = np.linalg.qr(
        np.concatenate([last - steps[:, :-1], last], axis=1).transpose(0, 2, 1), mode="r"
    )
    basis, goal = triangle[:, :, :-1], triangle[:, :, -1:]
    weights = np.linalg.pinv(basis, rcond=1e-11) @ goal
    left = np.linalg.norm(goal - basis @ weights, axis=(1, 2))
    helps = left < 0.3 * np.linalg.norm(goal, axis=(1, 2))
    jumped = past[:, -1] + np.einsum("lk,lks->ls", weights[..., 0], past[:, 1:-1] - past[:, -1:])
    helps &= jumped.min(axis=1) >= 0
    times[:, np.flatnonzero(lanes)[helps]] = jumped[helps].T


@kernel
def _sweep(
    first_row: Int64s, cost: Floats, start: Int64s, successor: Int32s, probability: Floats,
    order: Int32s, is_target: Bools, targets: Int64s, sweeps: int,
    times: Floats, change: Floats, longest: Floats,
) -> None:  # fmt: skip
    """Gauss-Seidel sweeps, which leave each lane's last largest change and its longest time."""
    before = np.empty(LANES)
    for lane in range(LANES):
        change[lane] = longest[lane] = 0.0
    for left in range(sweeps - 1, -1, -1):
        for state in order:
            best = filled(np.inf)
            for row in range(first_row[state], first_row[state + 1]):
                total = filled(cost[row])
                for entry in range(np.uint64(start[row]), np.uint64(start[row + 1])):
                    total = plus_scaled(total, probability[entry], times, successor[entry])
                best = least(total, best)
            if not left:
                for lane in range(LANES):
                    before[lane] = times[state, lane]
            store(times, state, best)
            if is_target[state]:
                for lane in range(LANES):
                    if targets[lane] == state:
                        times[state, lane] = 0.0
            if not left:
                for lane in range(LANES):
                    change[lane] = max(change[lane], abs(times[state, lane] - before[lane]))
                    longest[lane] = max(longest[lane], times[state, lane])
