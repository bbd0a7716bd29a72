"""A schedule for Gauss-Seidel sweeps, which settles the values outwards from a goal.

A *layer* holds the states at one distance from the goal. Where runs make steady progress, a value
hardly depends on layers that lie much further out. So each sweep covers only a *window* of layers,
which moves outwards as its nearest layers settle. A state is then swept a few dozen times, however
large the process is.
"""

from collections.abc import Callable

import numpy as np

from rmlang.arrays import Int32s
from rmlang.model.rows import offsets

_WIDTH = 56  # layers in a window, which is also the most sweeps that a state gets
_LONGEST_STEP = 16
_THINNEST = 64  # Thin layers are merged up to so many states, which keeps the calls few.


class Windows:
    """The windows over states that are sorted by their depth, or distance from the goal."""

    def __init__(self, depths: Int32s) -> None:
        starts = offsets(np.bincount(depths))[:-1]
        self._bounds = np.append(starts[np.diff(starts // _THINNEST, prepend=-1) > 0], len(depths))

    @property
    def widest(self) -> int:
        """The most states in one window."""
        bounds = self._bounds
        return int(np.max(bounds[_WIDTH:] - bounds[:-_WIDTH], initial=bounds[: _WIDTH + 1][-1]))

    def sweep_outwards(self, sweep: Callable[[int, int], int]) -> None:
        """Sweeps each window in turn, from the goal outwards.

        `sweep(first, end)` updates those states, and returns the first that moved, or `end`.
        """
        bounds, layers, front = self._bounds, len(self._bounds) - 1, 1
        while (rear := max(front - _WIDTH, 0)) < layers:
            moved = sweep(int(bounds[rear]), int(bounds[min(front, layers)]))
            settled = int(bounds.searchsorted(moved, side="right")) - 1 - rear
            front += min(max(settled, 1), _LONGEST_STEP)
