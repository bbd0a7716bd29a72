"""Where a project's own code does something other than what its task file says.

An imported machine follows the file. Results that were published with the project follow its code,
so each difference gets a warning.
"""

import re
from collections.abc import Iterator
from typing import NamedTuple, TypeAlias

from rmlang.diagnostics import Diagnostic, warning
from rmlang.interop.icarte_dialects import Dialect, edges_by_source, entered_with_reward_1
from rmlang.interop.icarte_files import Payment, TaskEdge, TaskFile
from rmlang.interop.icarte_formulas import is_event
from rmlang.interop.icarte_matching import NO_PAYMENT, Matching
from rmlang.ir.formulas import FALSE, TRUE
from rmlang.logic.diagrams import NOTHING, Diagrams
from rmlang.logic.guards import disjunction
from rmlang.logic.printing import label_set_text

_END = -1  # most projects give every terminal state this number
_Outcome: TypeAlias = tuple[int | None, Payment]  # the next state is None if the episode ends


class _Loaded(NamedTuple):
    """A state's edges as a project's code holds them, and how that may differ from the file."""

    edges: list[TaskEdge]
    if_matched: str  # the cause of a difference where an edge of the file matches
    if_unmatched: str = ""


class OriginalCode:
    """A model of the code that reads the task file in the dialect's project."""

    def __init__(
        self, task: TaskFile, dialect: Dialect, terminals: set[int], diagrams: Diagrams
    ) -> None:
        self._task, self._dialect, self._diagrams = task, dialect, diagrams
        self._leaving = edges_by_source(task.edges)
        self._terminals = self._its_terminals = terminals
        if dialect.reward_1_ends:
            last = {(edge.source, edge.target): edge for edge in task.edges}
            self._its_terminals = entered_with_reward_1(list(last.values()))
        elif task.terminals is not None:
            self._its_terminals = terminals | {_END}

    def differences(self, matchings: dict[int, Matching]) -> Iterator[Diagnostic]:
        """Warnings of where the code departs from `matchings`, which is what the file says."""
        for state, matching in matchings.items():
            if state in self._leaving and state not in self._its_terminals:
                yield from self._in_state(state, matching)
        yield from self._in_events() if self._task.of_events else self._in_formulas()

    def _in_state(self, state: int, matching: Matching) -> Iterator[Diagnostic]:
        diagrams, loaded = self._diagrams, self._loaded(state)
        ours = self._outcomes(state, matching, self._terminals)
        theirs = self._outcomes(state, Matching(diagrams, loaded.edges), self._its_terminals)
        if ours == theirs:
            return
        agreed = diagrams.any_of(diagrams.both(ours[o], theirs[o]) for o in ours if o in theirs)
        parts = (
            (matching.unmatched ^ 1, loaded.if_matched),
            (matching.unmatched, loaded.if_unmatched),
        )
        for part, cause in parts:
            if (differing := diagrams.both(part, agreed ^ 1)) == NOTHING:
                continue
            labels = diagrams.example(differing)
            only = diagrams.all_of(d ^ (name not in labels) for name, d in diagrams.literal.items())
            here, there = (
                next(o for o, region in side.items() if diagrams.both(region, only) != NOTHING)
                for side in (ours, theirs)
            )
            edges = self._leaving[state]
            fired = [e for e in edges if diagrams.both(diagrams.of(e.formula), only) != NOTHING]
            if fired and fired[0].target in self._terminals ^ self._its_terminals:
                cause = f"that code does not agree on whether state {fired[0].target} is terminal"
            message = (
                f"in state `{state}` on {label_set_text(sorted(labels))}, this machine "
                f"{_told(here)}, but the original code {_told(there)}"
            )
            yield _difference(message, (fired or edges)[0], cause)

    def _outcomes(self, state: int, matching: Matching, ends: set[int]) -> dict[_Outcome, int]:
        fallback = state if self._dialect.stays else None
        outcomes: dict[_Outcome, int] = {(fallback, NO_PAYMENT): matching.unmatched}
        for (target, payment), region in matching.effects.items():
            outcome = None if target in ends else target, payment
            outcomes[outcome] = self._diagrams.either(outcomes.get(outcome, NOTHING), region)
        return outcomes

    def _loaded(self, state: int) -> _Loaded:
        edges = self._leaving[state]
        if self._dialect.reward_1_ends:
            return self._with_one_reward_for_each_target(state, edges)
        if self._dialect.stays:
            by_text = {edge.written: edge for edge in edges}
            return _Loaded([*by_text.values()], "that code keeps the last edge with each formula")
        if self._task.terminals is None:
            by_target = {edge.target: edge for edge in edges}
            return _Loaded([*by_target.values()], "that code keeps the last edge to each state")
        by_target = {_END if e.target in self._its_terminals else e.target: e for e in edges}
        return _Loaded(
            _with_fallback([*by_target.values()], by_target.get(_END)),
            "that code keeps the last edge to each state, and takes all terminal states for one",
            "when no edge matches, that code pays the reward of the last edge to a terminal state",
        )

    def _with_one_reward_for_each_target(self, state: int, edges: list[TaskEdge]) -> _Loaded:
        last = {edge.target: edge for edge in edges}
        cause = "that code pays the reward of the last edge between two states"
        if self._dialect.name == "neary":
            # It looks an event up by its name, so a formula matches none.
            held = [
                last[edge.target]._replace(formula=FALSE if _is_formula(edge) else edge.formula)
                for edge in edges
            ]
            if any(map(_is_formula, edges)):
                cause += ", and takes a formula for the name of an event"
        else:
            held = [
                edge._replace(formula=disjunction(e.formula for e in edges if e.target == target))
                for target, edge in last.items()
            ]
            cause += ", and tries them all in the place of the first"
        unmatched = "when no edge matches, that code pays the reward of the last edge that stays"
        return _Loaded(_with_fallback(held, last.get(state)), cause, unmatched)

    def _in_events(self) -> Iterator[Diagnostic]:
        if not self._task.has_tuples and len(self._diagrams.labels) > 1:
            message = (
                "when several events hold in one step, this machine takes the first edge that "
                "matches, but the original code takes an edge for each event in turn"
            )
            hint = "the two agree in a world where at most one event holds at a time"
            yield _difference(message, self._task.edges[0], hint)

    def _in_formulas(self) -> Iterator[Diagnostic]:
        edges = self._task.edges
        if spaced := [edge for edge in edges if re.search(r"[\s()]", str(edge.written))]:
            message = "the original code takes a formula's spaces and brackets for parts of names"
            yield _difference(message, spaced[0], "this machine reads the formula as it looks")
        if self._task.header is None:  # with a header, the code looks names up whole
            names = sorted(self._diagrams.labels)
            pairs = ((short, long) for short in names for long in names if short != long)
            if pair := next((pair for pair in pairs if pair[0] in pair[1]), None):
                message = (
                    f"where a step's labels are one string, the original code finds `{pair[0]}` "
                    f"in `{pair[1]}`"
                )
                edge = next((edge for edge in edges if pair[1] in edge.written), edges[0])
                yield _difference(message, edge, "in this machine, a name is a whole word")


def _is_formula(edge: TaskEdge) -> bool:
    return isinstance(edge.written, str) and not is_event(edge.written)


def _with_fallback(edges: list[TaskEdge], fallback: TaskEdge | None) -> list[TaskEdge]:
    return edges if fallback is None else [*edges, fallback._replace(formula=TRUE)]


def _told(outcome: _Outcome) -> str:
    target, (centre, spread) = outcome
    move = "ends the episode" if target is None else f"goes to state {target}"
    return f"{move} and pays {centre:.12g}" + (f" ± {spread:.12g}" if spread else "")


def _difference(message: str, edge: TaskEdge, hint: str) -> Diagnostic:
    return warning("original-differs", message, edge.span, hint=hint)
