"""Solving x = b + M·x, where M holds the moves of a chain that ends with probability 1.

States are eliminated one by one, as by Grassmann, Taksar and Heyman: a pivot is the sum of the
ways out of its state, never 1 minus the way back. Nothing is subtracted, so a chain loses no digits
by being slow. Where elimination would fill the matrix, small entries are dropped, and what is left
preconditions BiCGSTAB.
"""

from contextlib import suppress
from heapq import heappop, heappush
from typing import NamedTuple

import numpy as np

from rmlang.analysis.mdp import unsigned_rows
from rmlang.arrays import Floats, Int32s, Int64s
from rmlang.bicgstab import RIGHT_SIDE, SHADOW, WORK_ROWS, bicgstab
from rmlang.jit import in_place_kernel, kernel, routine, run_flat
from rmlang.model.rows import Rows, owners

# Every state ends the chain with a tiny chance, so that no pivot is 0 and no time overflows.
LEAK = 1e-100
# A row that has met at most this many states drops nothing.
_SHORT_ROW = 6
_REDUCTION = 1e-12


class NotSolvedError(ArithmeticError):
    """This way of solving did not work, though a costlier one may."""


class Dense:
    """The whole inverse of I - M, for small chains."""

    exact = True

    def __init__(self, moves: Rows, ends: Floats, leak: float) -> None:
        size = len(ends)
        matrix = np.zeros((size, size))
        matrix[owners(moves.start), moves.successor] = moves.probability
        self._inverse = _invert(matrix, ends + leak)

    def solve(self, values: Floats) -> Floats:
        return self._inverse @ values

    def visits(self, sources: Floats) -> Floats:
        return sources @ self._inverse


def _invert(moves: Floats, ends: Floats) -> Floats:
    """Eliminates half of the states at a time. The diagonal of `moves` is overwritten."""
    np.fill_diagonal(moves, 0.0)
    size = len(ends)
    if size == 1:
        return 1 / ends[:, None]
    if size <= 40:
        # LAPACK subtracts, which is harmless if no state is visited very often. The falling scale
        # keeps it from swapping rows, which would smear rounding over entries that are 0 or tiny.
        ways_out, scale = moves.sum(axis=1) + ends, np.ldexp(1.0, -np.arange(size))
        with suppress(np.linalg.LinAlgError):
            scaled = np.linalg.inv(((np.diag(ways_out) - moves) * scale).T).T
            inverse: Floats = scale[:, None] * scaled
            if 0 < np.abs(inverse.diagonal() * ways_out).max() < 100:
                return inverse
    one, two = slice(size // 2), slice(size // 2, size)
    first = _invert(moves[one, one], ends[one] + moves[one, two].sum(axis=1))
    onward, back = first @ moves[one, two], moves[two, one] @ first
    inverse = np.empty((size, size))
    inverse[two, two] = _invert(
        moves[two, two] + moves[two, one] @ onward, ends[two] + back @ ends[one]
    )
    inverse[two, one] = inverse[two, two] @ back
    inverse[one, two] = onward @ inverse[two, two]
    inverse[one, one] = first + onward @ inverse[two, one]
    return inverse


class _Factors(NamedTuple):
    """The triangular factors that elimination leaves.

    Row i has its earlier states from `bounds[2i]`, and its later ones from `bounds[2i+1]`.
    """

    bounds: Int64s
    column: Int32s
    weight: Floats
    pivot: Floats


class _System(NamedTuple):
    moves: Rows
    ends: Floats
    factors: _Factors
    scratch: Floats


class Sparse:
    """Elimination in the order of the states. Rows from `whole_from` on drop nothing."""

    def __init__(
        self, moves: Rows, ends: Floats, drop: float, room: int, whole_from: int, work: int,
        leak: float, iterations: int = 0,
    ) -> None:  # fmt: skip
        size = len(ends)
        self._moves, self._ends, self._work, self._iterations = moves, ends, work, iterations
        bounds, column = np.zeros(2 * size + 1, np.int64), np.empty(room, np.int32)
        weight, pivot = np.empty(room), ends + leak
        scratch = np.zeros(size), np.empty(size), np.full(size, -1), np.empty(size, np.int64)
        given = *moves, bounds, column, weight, pivot, drop, whole_from
        dropped = run_flat(_eliminate, work, *given, *scratch)
        if dropped < 0:
            raise NotSolvedError
        self._factors = _Factors(bounds.view(np.uint64), column.view(np.uint32), weight, pivot)
        self.exact = dropped == 0

    def solve(self, values: Floats) -> Floats:
        """The x with x = values + M·x. It may overwrite the values."""
        scale, solution = np.abs(values).max(), np.empty_like(values)
        if not self.exact and scale > 0:
            vectors = np.empty((WORK_ROWS, len(values)))
            vectors[RIGHT_SIDE] = values / scale
            # The usual shadow, which is the right side itself, breaks down on sparse rewards.
            vectors[SHADOW] = np.sin(np.arange(1.0, len(values) + 1) ** 2) + 0.5
            system = _System(unsigned_rows(self._moves), self._ends, self._factors, solution)
            if not _iterate(system, vectors, self._iterations, values) <= _REDUCTION:
                raise NotSolvedError
            values *= scale
        run_flat(_substitute_kernel, self._work, *self._factors, values, solution)
        return solution

    def visits(self, sources: Floats) -> Floats:
        """The expected visits to each state, which are an estimate if entries were dropped."""
        visits = sources.copy()
        run_flat(_substitute_transposed, self._work, *self._factors, visits)
        return visits


@kernel
def _eliminate(
    start: Int64s, successor: Int32s, probability: Floats,
    bounds: Int64s, column: Int32s, weight: Floats, pivot: Floats,
    drop: float, whole_from: int, mass: Floats, ending: Floats, met_by: Int64s, later: Int64s,
) -> int:  # fmt: skip
    """Fills in the factors, row by row.

    Returns how many rows dropped entries, or -1 if there is no room. `pivot` comes as ends.
    """
    used = inexact = 0
    earlier = [0][:0]  # an empty heap, whose type numba can tell
    for row in range(len(pivot)):
        ends, lost, met, waiting = pivot[row], 0.0, 0, 0
        threshold = drop if row < whole_from else 0.0
        # First the row's own moves, then those of each earlier state that it leads to.
        targets, chances, share = successor, probability, 1.0
        first, last = start[row], start[row + 1]
        while True:
            for entry in range(first, last):
                state = np.int64(targets[entry])
                if met_by[state] != row:
                    met_by[state], mass[state] = row, 0.0
                    met += 1
                    if state < row:
                        heappush(earlier, int(state))
                    elif state > row:
                        later[waiting] = state
                        waiting += 1
                mass[state] += share * chances[entry]
            if not earlier:
                break
            via = heappop(earlier)
            share, first, last = mass[via], 0, 0
            if share < threshold and met > _SHORT_ROW:
                lost += share
                continue
            if used == len(column):
                return -1
            column[used], weight[used] = via, share
            used += 1
            ends += share * ending[via]
            targets, chances, first, last = column, weight, bounds[2 * via + 1], bounds[2 * via + 2]
        bounds[2 * row + 1] = used
        ways_out = ends
        for place in range(waiting):
            state = later[place]
            if mass[state] < threshold and met > _SHORT_ROW:
                lost += mass[state]
                continue
            if used == len(column):
                return -1
            column[used], weight[used] = state, mass[state]
            used += 1
            ways_out += mass[state]
        bounds[2 * row + 2] = used
        inexact += lost > 0
        # A little lost mass counts as staying, which keeps smooth solutions. More counts as ending.
        if lost > 0.1 * ways_out:
            ends += lost
            ways_out += lost
        pivot[row], ending[row] = ways_out, ends / ways_out
        for entry in range(bounds[2 * row + 1], used):
            weight[entry] /= ways_out
    return inexact


@routine
def _substitute(
    bounds: Int64s, column: Int32s, weight: Floats, pivot: Floats, values: Floats, solution: Floats
) -> None:
    for row in range(len(pivot)):
        total = values[row]
        for entry in range(bounds[2 * row], bounds[2 * row + 1]):
            total += weight[entry] * solution[column[entry]]
        solution[row] = total / pivot[row]
    for row in range(len(pivot) - 1, -1, -1):
        total = solution[row]
        for entry in range(bounds[2 * row + 1], bounds[2 * row + 2]):
            total += weight[entry] * solution[column[entry]]
        solution[row] = total


_substitute_kernel = kernel(_substitute)


@kernel
def _substitute_transposed(
    bounds: Int64s, column: Int32s, weight: Floats, pivot: Floats, visits: Floats
) -> None:
    for row in range(len(pivot)):
        for entry in range(bounds[2 * row + 1], bounds[2 * row + 2]):
            visits[column[entry]] += weight[entry] * visits[row]
    for row in range(len(pivot) - 1, -1, -1):
        visits[row] /= pivot[row]
        for entry in range(bounds[2 * row], bounds[2 * row + 1]):
            visits[column[entry]] += weight[entry] * visits[row]


@routine
def _multiply(system: _System, size: int, values: Floats, image: Floats) -> None:
    """image = (I - M)·x, where x is what the incomplete factors make of the values."""
    (start, successor, probability), ends, (bounds, column, weight, pivot), x = system
    _substitute(bounds, column, weight, pivot, values, x)
    for row in range(size):
        total = ends[row] * x[row]
        for entry in range(start[row], start[row + 1]):
            total += probability[entry] * (x[row] - x[successor[entry]])
        image[row] = total


@in_place_kernel
def _iterate(system: _System, vectors: Floats, iterations: int, values: Floats) -> float:
    """Finds the values from which the incomplete factors give the true solution."""
    return bicgstab(_multiply, system, len(values), vectors, _REDUCTION, iterations, values)
