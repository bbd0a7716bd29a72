"""What a machine meets in the reachable part of its product with a world."""

from functools import cached_property

import numpy as np

from rmlang.arrays import Bools
from rmlang.ir.formulas import Formula
from rmlang.ir.machine import Edge
from rmlang.logic.guards import holds
from rmlang.model.machine import STAY
from rmlang.model.rows import owners
from rmlang.model.task import Task


class Coverage:
    def __init__(self, task: Task) -> None:
        self._task, self.world_name = task, task.world.name
        self._columns = dict(zip(task.world.labels, task.world.letters.T, strict=True))
        edges = task.machine.edges
        self._rank = np.array([*(edge.rank for edge in edges), STAY])
        self.taken = {edges[n] for n in task.table.edge[task.fired].tolist() if n != STAY}
        self.reached = {0, *(outcome.target for edge in self.taken for outcome in edge.outcomes)}

    def emits(self, guard: Formula) -> bool:
        """Whether the guard holds on some step of the world."""
        return bool(self._letters(guard).any())

    def meets(self, guard: Formula, state: int | None = None) -> bool:
        """Whether it holds on a reachable step, from this state or from any."""
        return bool((self._seen[_rows(state)] & self._letters(guard)).any())

    def fires(self, edge: Edge) -> bool:
        """Whether a reachable step matches the edge. One with the same effect may be `taken`."""
        if edge in self.taken:
            return True
        table, rows = self._task.table, _rows(edge.source)
        tried = self._rank[table.edge[table.effect[rows]]] == edge.rank
        return bool((tried & self._seen[rows] & self._letters(edge.guard)).any())

    def _letters(self, guard: Formula) -> Bools:
        return holds(guard, self._columns, len(self._task.world.letters))

    @cached_property
    def _seen(self) -> Bools:
        """[Q, letters]: whether a reachable step from the machine state emits the letter."""
        world, seen = self._task.world, np.zeros(self._task.table.effect.shape, np.bool_)
        count, letters = world.observation_count, len(world.letters)
        sources = owners(world.row_start[:: len(world.actions)])
        source, letter = np.divmod(np.unique(sources * letters + world.letter), letters)
        state, observation = np.divmod(self._task.product.states, count)
        first = np.searchsorted(source, observation)
        sizes = np.searchsorted(source, observation, side="right") - first
        places = np.arange(sizes.sum()) + np.repeat(first - np.cumsum(sizes) + sizes, sizes)
        seen[np.repeat(state, sizes), letter[places]] = True
        return seen


def _rows(state: int | None) -> int | slice:
    return slice(None) if state is None else state
