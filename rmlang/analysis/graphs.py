"""What depends only on which transitions are possible: classes, and ways to a goal."""

from typing import NamedTuple

import numpy as np

from rmlang.analysis.mdp import Mdp
from rmlang.arrays import Bools, Int32s, Int64s
from rmlang.jit import kernel, run_flat
from rmlang.model.rows import owners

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


def closed_classes(mdp: Mdp) -> Int32s:
    """Each state's closed communicating class, numbered from 0, or -1 if it is in none."""
    component, is_closed = strong_components(mdp.state_start(), mdp.rows.successor, mdp.work)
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
    nearer: Bools  # [S, A]: whether an action can lead to a smaller depth

    @property
    def reaches(self) -> Bools:
        """[S]: whether a state is in `order`."""
        return np.less(self.depth, UNREACHED)


class Predecessors:
    """The rows that lead to each state. A goal is a mask or a list of states."""

    def __init__(self, mdp: Mdp) -> None:
        self._mdp = mdp
        start, successor, _ = mdp.rows
        self._links = np.zeros(mdp.size + 2, np.int64), np.empty(len(successor), np.int32)
        run_flat(_transpose, mdp.work, start, successor, *self._links)

    def approach(self, goal: Bools | Int64s, allowed: Bools | None = None) -> Approach:
        """The way to the goal from where the allowed actions [S, A] can lead to it."""
        return self._search(goal, allowed, np.ones(self._mdp.size, np.int64))

    def lasting(self, allowed: Bools, until: Bools | None = None) -> Bools:
        """[S, A]: the allowed actions after which a run can surely keep to allowed ones.

        It must do so for ever, or else `until` it is in one of these states.
        """
        stuck = ~allowed.any(axis=1) if until is None else ~allowed.any(axis=1) & ~until
        # A state is stuck too if each of its allowed actions may lead to one that is.
        forced = self._search(np.flatnonzero(stuck), allowed, allowed.sum(axis=1))
        return allowed & ~self._mdp.touching(forced.reaches)

    def _search(self, goal: Bools | Int64s, allowed: Bools | None, needed: Int64s) -> Approach:
        """A backward search. It finds s once `needed[s]` allowed actions lead to found states."""
        mdp = self._mdp
        goal = np.arange(mdp.size)[goal]
        order, depth = np.empty(mdp.size, np.int32), np.full(mdp.size, UNREACHED, np.int32)
        order[: len(goal)], depth[goal] = goal, 0
        nearer = np.zeros(mdp.reward.shape, np.bool_)
        given = *self._links, ~nearer if allowed is None else allowed, needed, len(goal)
        count = run_flat(_search, mdp.work, *given, order, depth, nearer)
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


def approach(mdp: Mdp, goal: Bools | Int64s, allowed: Bools | None = None) -> Approach:
    return Predecessors(mdp).approach(goal, allowed)


def sure_approach(
    mdp: Mdp, goal: Bools, allowed: Bools | bool = True, rounds: int | None = None
) -> Approach:
    """The way to the goal from where the allowed actions [S, A] reach it with probability 1.

    If so many `rounds` are too few to find those states, the way holds only the goal itself.
    """
    predecessors = Predecessors(mdp)
    usable = allowed & (mdp.leaving() > 0) & ~goal[:, None]
    for _ in range(rounds or mdp.size):
        way = predecessors.approach(goal, usable)
        usable &= way.reaches[:, None]
        if len(way.order) == mdp.size or not (usable & mdp.touching(~way.reaches)).any():
            return way
        usable = predecessors.lasting(usable, until=goal)
    return predecessors.approach(goal, np.zeros_like(usable))


def end_component_actions(mdp: Mdp) -> Bools:
    """[S, A]: the actions that some policy takes again and again for ever."""
    rows, predecessors, start = mdp.rows, Predecessors(mdp), mdp.state_start()
    source, kept = owners(start, np.int32), np.ones(mdp.reward.shape, np.bool_)
    while True:
        # The actions that are no longer kept become loops, which join nothing.
        edges = np.where(np.repeat(kept, np.diff(rows.start)), rows.successor, source)
        part, _ = strong_components(start, edges, mdp.work)
        leaves = np.logical_or.reduceat(part[source] != part[rows.successor], rows.start[:-1])
        if not leaves[kept.ravel()].any():
            return kept
        kept = predecessors.lasting(kept & ~leaves.reshape(kept.shape))


def head_for(mdp: Mdp, way: Approach, policy: Int64s) -> Int64s:
    """The policy, with the action that nears the goal most in each state that can reach it."""
    change, _ = mdp.rows.drift(way.depth.astype(np.float64))
    # Scattered ties keep paths off the edges of open space, where slips cost most.
    change += np.arange(len(change)) ** 2 % 1009 * 1e-12
    best = np.where(way.nearer, change.reshape(mdp.size, -1), np.inf).argmin(axis=1)
    return np.where(way.reaches & (way.depth > 0), best, policy)
