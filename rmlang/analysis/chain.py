"""Expected sums along the Markov chain of one policy, until it first meets a *root*.

A root is a chosen state of a closed class. Stopping there makes the chain's equations regular.
"""

from collections.abc import Callable
from functools import cached_property

import numpy as np

from rmlang import limits
from rmlang.analysis.elimination import LEAK, Dense, NotSolvedError, Sparse
from rmlang.analysis.graphs import Approach, approach
from rmlang.analysis.mdp import Mdp
from rmlang.arrays import Floats, Int64s
from rmlang.model.rows import Rows, owners

# At each level of effort: what elimination drops, the entries a state that it may keep, and the
# iterations that may make up for what was dropped.
EFFORTS = (
    (1.5e-2, 40, 100),
    (3e-4, 150, 400),
    (1.5e-2, 40, 400),  # slower than the level before, but that may have had no room
    (1e-8, 400, 400),
    (0.0, 600, 0),
    (0.0, 5_000, 0),
)
_MOST_DENSE, _MOST_DENSE_AT_NEED = 1_000, 5_000
_MOST_HUBS = 8


class StoppedChain:
    """The chain's linear system, factorised as closely as its level of `effort` says.

    `leak` is a tiny chance that any step stops the chain, which keeps every sum finite.
    """

    def __init__(self, chain: Mdp, roots: Int64s, effort: int, leak: float = LEAK) -> None:
        self._chain, self._roots = chain, roots
        rows, size = chain.rows, chain.size
        self._solver: Dense | Sparse
        # Only moves that branch can fill a sparse matrix.
        quick = size <= _MOST_DENSE and size**3 < 400_000 * (len(rows.successor) - size)
        if quick or (effort == len(EFFORTS) - 1 and size <= _MOST_DENSE_AT_NEED):
            self._sequence = np.arange(size)
            self._solver = Dense(*self._jumps(), leak)
            return
        # A state that leads nearly everywhere, as a restart may, would fill every row after it.
        order = self.way.order.astype(np.int64)
        lengths = np.diff(rows.start)[order]
        hubs = np.flatnonzero(lengths > 20 * lengths.mean())[:_MOST_HUBS]
        self._sequence = np.append(np.delete(order, hubs), order[hubs])
        del order, lengths
        drop, width, iterations = EFFORTS[effort if size > _MOST_DENSE else -1]
        room = min(width + len(hubs), size) * size + len(rows.successor)
        room = min(room, limits.FACTOR_ENTRIES.most)
        work = chain.work * (1 + effort * width)  # Python is too slow for the fill of more effort.
        self._solver = Sparse(*self._jumps(), drop, room, size - len(hubs), work, leak, iterations)

    @cached_property
    def way(self) -> Approach:
        """The breadth-first search backwards from the roots."""
        return approach(self._chain, self._roots)

    @property
    def exact(self) -> bool:
        """Whether more effort would change nothing."""
        return self._solver.exact

    def total(self, values: Floats) -> Floats:
        """From each state, the expected sum of the values met before a root."""
        return self._in_sequence(self._solver.solve, values * self._stay)

    def visits(self) -> Floats:
        """About how often each state is entered between two visits to its root."""
        from_roots = self._chain.rows.take(self._roots)
        sources = np.bincount(from_roots.successor, from_roots.probability, self._chain.size)
        return self._in_sequence(self._solver.visits, sources.astype(np.float64))

    def _in_sequence(self, solve: Callable[[Floats], Floats], values: Floats) -> Floats:
        """Solves with the states in the order of elimination, and overwrites the values."""
        values[self._sequence] = solve(values[self._sequence])
        if not np.isfinite(values).all():
            raise NotSolvedError
        return values

    def _jumps(self) -> tuple[Rows, Floats]:
        """The moves given that a state is left, renumbered in sequence; and 1 for each root."""
        size = self._chain.size
        place = np.empty(size, np.int32)
        place[self._sequence] = np.arange(size)
        start, successor, probability = self._chain.rows.take(self._sequence)
        successor = place[successor]
        probability[successor == owners(start, np.int32)] = 0.0
        ends = np.zeros(size)
        ends[place[self._roots]] = 1.0
        leaving = np.add.reduceat(probability, start[:-1])
        stay = np.divide(1.0, leaving, out=np.zeros(size), where=ends == 0)
        probability *= np.repeat(stay, np.diff(start))
        self._stay = stay[place]
        return Rows(start, successor, probability), ends
