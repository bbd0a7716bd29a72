"""Writing a set of label sets, given as a diagram, as a short guard.

A node through which every accepting path goes splits a diagram into a conjunction, and likewise
for rejecting paths and disjunctions. What neither splits becomes prime implicants or clauses,
whichever need fewer literals.
"""

from collections.abc import Iterable, Iterator

from rmlang.ir.formulas import FALSE, TRUE, Connective, Formula, Holds
from rmlang.logic.diagrams import EVERYTHING, NOTHING, Diagrams
from rmlang.logic.guards import conjunction, disjunction, negation

_DEEPEST_SPLIT = 24


class GuardWriter:
    """Writes diagrams as guards.

    Its guards name what must hold before what must not, each in the order of `labels`.
    """

    def __init__(self, diagrams: Diagrams, labels: Iterable[str]) -> None:
        self._position = {label: position for position, label in enumerate(labels)}
        self._diagrams = diagrams
        self._guards: dict[int, Formula] = {NOTHING: FALSE, EVERYTHING: TRUE}
        for label, literal in diagrams.literal.items():
            self._guards |= {literal: Holds(label), literal ^ 1: negation(Holds(label))}
        self._dominator = {EVERYTHING: EVERYTHING}  # the next node on all paths to EVERYTHING
        self._factor: dict[int, int] = {}  # the results of `_above`

    def guard(self, diagram: int, depth: int = 0) -> Formula:
        if diagram not in self._guards:
            self._guards[diagram] = self._write(diagram, depth)
        return self._guards[diagram]

    def _write(self, diagram: int, depth: int) -> Formula:
        if depth < _DEEPEST_SPLIT:
            for sign, join in (0, conjunction), (1, disjunction):
                if len(factors := self._factors(diagram ^ sign)) > 1:
                    guards = [self.guard(factor ^ sign, depth + 1) for factor in factors]
                    return join(sorted(guards, key=self._order))
        sign, cubes = self._smaller_cover(diagram)
        inner, outer = (disjunction, conjunction) if sign else (conjunction, disjunction)
        terms = [[self._guards[literal ^ sign] for literal in cube] for cube in cubes]
        guards = [inner(sorted(term, key=self._order)) for term in terms]
        return outer(sorted(guards, key=self._order))

    def _factors(self, diagram: int) -> list[int]:
        diagrams, dominator = self._diagrams, self._dominator
        for node in diagrams.nodes_under([diagram], lambda n: n != NOTHING and n not in dominator):
            low, high = diagrams.low[node], diagrams.high[node]
            if NOTHING in (low, high):
                low = high = low or high
            while low != high:
                if diagrams.level[low] < diagrams.level[high]:
                    low = dominator[low]
                else:
                    high = dominator[high]
            dominator[node] = low
        factors = []
        while diagram != EVERYTHING:
            if diagram not in self._factor:
                self._factor[diagram] = self._above(diagram, dominator[diagram])
            factors.append(self._factor[diagram])
            diagram = dominator[diagram]
        return factors

    def _above(self, diagram: int, dominator: int) -> int:
        """The diagram with EVERYTHING in place of its dominator."""
        diagrams, image = self._diagrams, {NOTHING: NOTHING, dominator: EVERYTHING}
        for node in diagrams.nodes_under([diagram], lambda n: n not in (NOTHING, dominator)):
            low, high = image[diagrams.low[node]], image[diagrams.high[node]]
            image[node] = diagrams.node(diagrams.level[node], low, high)
        diagrams.spend(len(image))
        return image[diagram]

    def _smaller_cover(self, diagram: int) -> tuple[int, list[list[int]]]:
        """Cubes that cover the diagram (sign 0) or its complement (sign 1)."""
        # The two covers grow in step, since one of them may be exponentially larger.
        searches = self._primes(diagram), self._primes(diagram ^ 1)
        covers: tuple[list[list[int]], ...] = [], []
        sizes = [0, 0]
        while cube := next(searches[sign := int(sizes[1] < sizes[0])], None):
            covers[sign].append(cube)
            sizes[sign] += len(cube)
        return sign, self._irredundant(covers[sign])

    def _primes(self, diagram: int) -> Iterator[list[int]]:
        diagrams, uncovered = self._diagrams, diagram
        while uncovered != NOTHING:
            labels = diagrams.example(uncovered)
            path, node = [], diagram
            while node != EVERYTHING:
                label = diagrams.labels[diagrams.level[node]]
                path.append(diagrams.literal[label] ^ (label not in labels))
                node = (diagrams.high if label in labels else diagrams.low)[node]
            diagrams.spend(len(path))
            cube = [path[i] for i in self._needed(path, diagram ^ 1)]
            yield cube
            uncovered = diagrams.both(uncovered, diagrams.all_of(cube) ^ 1)

    def _irredundant(self, cubes: list[list[int]]) -> list[list[int]]:
        outside = [self._diagrams.all_of(cube) ^ 1 for cube in cubes]
        return [cubes[i] for i in self._needed(outside, self._diagrams.all_of(outside) ^ 1)]

    def _needed(self, conditions: list[int], excluded: int) -> list[int]:
        """The indices of some conditions that rule out `excluded`, none of which can be spared."""
        both, later = self._diagrams.both, [EVERYTHING]
        for condition in reversed(conditions):
            later.append(both(condition, later[-1]))
        needed = []
        for index, condition in enumerate(conditions):
            if both(excluded, later[-2 - index]) != NOTHING:
                needed.append(index)
                excluded = both(excluded, condition)
        return needed

    def _order(self, guard: Formula) -> tuple[bool, int]:
        negated = isinstance(guard, Connective) and guard.operator == "not"
        while isinstance(guard, Connective):
            guard = guard.operands[0]
        assert isinstance(guard, Holds)
        return negated, self._position[guard.label]
