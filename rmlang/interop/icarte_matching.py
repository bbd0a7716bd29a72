"""What a state of a task file does on each label set, when its first matching edge wins."""

from collections.abc import Iterable
from typing import TypeAlias

from rmlang.interop.icarte_files import Payment, TaskEdge
from rmlang.ir.formulas import TRUE
from rmlang.logic.diagrams import EVERYTHING, NOTHING, Diagrams

NO_PAYMENT = Payment(0.0)
Effect: TypeAlias = tuple[int, Payment]  # the next state, and what the step pays


class Matching:
    """One state's edges, split into disjoint regions of label sets, as decision diagrams."""

    def __init__(self, diagrams: Diagrams, edges: Iterable[TaskEdge]) -> None:
        self._diagrams = diagrams
        self.effects: dict[Effect, int] = {}  # where the state has each effect
        self.unmatched = EVERYTHING  # where no edge matches
        self.idle: list[TaskEdge] = []  # the edges that never fire
        self.overlaps = False
        for edge in edges:
            self._add(edge)

    def _add(self, edge: TaskEdge) -> None:
        diagrams = self._diagrams
        written = diagrams.of(edge.formula)
        region = diagrams.both(written, self.unmatched)
        self.unmatched = diagrams.both(self.unmatched, written ^ 1)
        self.overlaps |= region != written
        if region == NOTHING:
            self.idle.append(edge)
        for formula, payment in [*edge.payments, (TRUE, NO_PAYMENT)]:
            paying = diagrams.both(region, diagrams.of(formula))
            if paying != NOTHING:
                effect = edge.target, payment
                self.effects[effect] = diagrams.either(self.effects.get(effect, NOTHING), paying)
                region = diagrams.both(region, paying ^ 1)
