"""What depends only on which transitions are possible: classes, and ways to a goal."""

from typing import NamedTuple

import numpy as np

from rmlang.analysis.mdp import Mdp
from rmlang.arrays import Bools, Int32s, Int64s
from rmlang.jit import kernel, run_flat
from rmlang.model.rows import Rows, owners

UNREACHED = 2**31 - 1


def strong_components(start: Int64s, successor: Int32s, work: int) -> tuple[Int32s, Bools]:
    """Each state's strong component, numbered from 0; and whether each component is closed.

    State s leads to `successor[start[s]:start[s + 1]]`. SciPy has the search too, but importing it
    takes longer than solving a small model.
    """
    size = len(start) - 1
    component, is_closed = np.empty(size, np.int32), np.empty(size, np.bool_)
    scratch = np.zeros((5, size), np.int64)
    count = run_flat(_tarjan, work, start, successor, component, is_closed, *scratch)
    return component, is_closed[:count]


def closed_classes(rows: Rows, size: int, work: int) -> Int32s:
    """Each state's closed communicating class, numbered from 0, or -1 if it is in none."""
    component, is_closed = strong_components(rows.by_state(size), rows.successor, work)
    return np.where(is_closed, is_closed.cumsum(dtype=np.int32) - 1, -1)[component]


@kernel
def _tarjan(
    start: Int64s, successor: Int32s, component: Int32s, is_closed: Bools,
    low: Int64s, cursor: Int64s, path: Int64s, pending: Int64s, leaves: Int64s,
) -> int:  # fmt: skip
    """Tarjan's algorithm, with the call stack in `path`. Returns the number of components."""
    size = len(component)
    finished = size + 1
    count = waiting = 0
    for origin in range(size):
        depth = -1 if low[origin] else 0
        path[0] = origin
        while depth >= 0:
            state = path[depth]
            if low[state] == 0:
                pending[waiting] = state
                waiting += 1
                low[state], cursor[state] = waiting, start[state]
            entry, end, lowest = cursor[state], start[state + 1], low[state]
            while entry < end:
                other = low[successor[entry]]
                if other == 0:
                    break
                if other == finished:
                    leaves[state] = 1
                elif other < lowest:
                    lowest = other
                entry += 1
            cursor[state], low[state] = entry, lowest
            if entry < end:
                depth += 1
                path[depth] = successor[entry]
                continue
            depth -= 1
            if pending[lowest - 1] != state:
                leaves[path[depth]] |= leaves[state]
                continue
            for place in range(lowest - 1, waiting):
                low[pending[place]], component[pending[place]] = finished, count
            is_closed[count] = not leaves[state]
            count += 1
            waiting = lowest - 1
    return count


class Approach(NamedTuple):
    """A breadth-first search backwards from a goal."""

    order: Int32s  # the states that can reach it, nearest first
    depth: Int32s  # [S]: the fewest steps to it, or UNREACHED
    nearer: Bools  # [rows]: whether a row can lead to a smaller depth


class Predecessors:
    """The rows that lead to each state."""

    def __init__(self, rows: Rows, size: int, work: int) -> None:
        self._row_count = len(rows.start) - 1
        self._work = work
        self._start = np.zeros(size + 2, np.int64)
        self._row = np.empty(len(rows.successor), np.int32)
        run_flat(_transpose, work, rows.start, rows.successor, self._start, self._row)

    def approach(
        self, goal: Int64s, allowed: Bools | None = None, *, by_all: bool = False
    ) -> Approach:
        """The states from which some allowed row can lead towards the goal.

        With `by_all`, those from which every allowed row can, so that no policy surely avoids it.
        """
        size = len(self._start) - 2
        order, depth = np.empty(size, np.int32), np.full(size, UNREACHED, np.int32)
        order[: len(goal)], depth[goal] = goal, 0
        nearer = np.zeros(self._row_count, np.bool_)
        allowed = ~nearer if allowed is None else allowed
        needed = allowed.reshape(size, -1).sum(axis=1) if by_all else np.ones(size, np.int64)
        links = self._start, self._row, allowed, needed
        count = run_flat(_search, self._work, *links, len(goal), order, depth, nearer)
        return Approach(order[:count], depth, nearer)


@kernel
def _transpose(start: Int64s, successor: Int32s, first: Int64s, source: Int32s) -> None:
    for state in successor:
        first[state + 2] += 1
    for state in range(2, len(first)):
        first[state] += first[state - 1]
    for row in range(len(start) - 1):
        for entry in range(start[row], start[row + 1]):
            slot = successor[entry] + 1
            source[first[slot]] = row
            first[slot] += 1


@kernel
def _search(
    first: Int64s, source: Int32s, allowed: Bools, needed: Int64s, count: int,
    order: Int32s, depth: Int32s, nearer: Bools,
) -> int:  # fmt: skip
    width = len(allowed) // len(depth)
    head = 0
    while head < count:
        reached = order[head]
        further = depth[reached] + 1
        head += 1
        for entry in range(first[reached], first[reached + 1]):
            row = source[entry]
            state = row // width
            if depth[state] >= further and allowed[row] and not nearer[row]:
                nearer[row] = True
                needed[state] -= 1
                if needed[state] == 0:
                    depth[state] = further
                    order[count] = state
                    count += 1
    return count


def approach(mdp: Mdp, goal: Int64s) -> Approach:
    return Predecessors(mdp.rows, mdp.size, mdp.work).approach(goal)


def sure_approach(mdp: Mdp, goal: Int64s, rounds: int) -> Approach | None:
    """The way from the states that can surely reach the goal; None if `rounds` are too few."""
    predecessors = Predecessors(mdp.rows, mdp.size, mdp.work)
    count, allowed = mdp.size, None
    for _ in range(rounds):
        found = predecessors.approach(goal, allowed)
        if len(found.order) == count:
            return found
        count, allowed = len(found.order), ~mdp.rows.touch(found.depth == UNREACHED)
    return None


def repeatable_rows(mdp: Mdp) -> Bools:
    """The rows of end components: those that some policy takes again and again for ever."""
    rows, predecessors = mdp.rows, Predecessors(mdp.rows, mdp.size, mdp.work)
    lengths, start = np.diff(rows.start), rows.by_state(mdp.size)
    source = owners(start, np.int32)
    kept = np.ones(len(lengths), np.bool_)
    while True:
        # The rows that are no longer kept become loops, which join nothing.
        edges = np.where(np.repeat(kept, lengths), rows.successor, source)
        part, _ = strong_components(start, edges, mdp.work)
        leaves = np.logical_or.reduceat(part[source] != part[rows.successor], rows.start[:-1])
        if not (kept & leaves).any():
            return kept
        kept &= ~leaves
        spent = np.flatnonzero(~kept.reshape(mdp.size, -1).any(axis=1))
        kept &= ~rows.touch(predecessors.approach(spent, kept, by_all=True).depth != UNREACHED)


def head_for(mdp: Mdp, way: Approach, policy: Int64s) -> Int64s:
    """The policy, with the action that nears the goal most in each state that can reach it."""
    change, _ = mdp.rows.drift(way.depth.astype(np.float64))
    change[~way.nearer] = np.inf
    # Scattered ties keep paths off the edges of open space, where slips cost most.
    change += np.arange(len(change)) ** 2 % 1009 * 1e-12
    on_the_way = (way.depth > 0) & (way.depth != UNREACHED)
    return np.where(on_the_way, change.reshape(mdp.size, -1).argmin(axis=1), policy)
