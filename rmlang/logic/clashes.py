"""Edges of one rank that match one label set with different effects."""

from collections.abc import Iterable, Iterator
from itertools import islice

from rmlang.diagnostics import Diagnostic, Note, Span
from rmlang.ir.formulas import Connective, Holds
from rmlang.ir.machine import Edge, Machine, Rank
from rmlang.logic.diagrams import NOTHING
from rmlang.logic.guards import conjunction, holds_on, labels_read, negation
from rmlang.logic.printing import effect_text, guard_text, label_set_text
from rmlang.logic.ranks import same_effect
from rmlang.logic.regions import Regions

_MOST_REPORTED = 10
_MOST_PAIRS_A_RANK = 20  # a loop can make a million pairs that all show the same two lines


def clashes(machine: Machine) -> list[Diagnostic]:
    """One error for each pair of statements that clash on a set that `exclusive` allows."""
    if machine.from_goal:
        return []
    if machine.parts:
        return [clash for part in dict.fromkeys(machine.parts) for clash in clashes(part)]
    regions = Regions(machine)
    found: dict[frozenset[Span | None], Diagnostic] = {}
    searched: set[Edge] = set()
    for state in range(len(machine.states)):
        for edges, _, clashing in regions.tried(state):
            if clashing == NOTHING or edges[0] in searched or len(found) >= _MOST_REPORTED:
                continue
            searched.add(edges[0])
            pairs = islice(_clashing_pairs(regions, edges, clashing), _MOST_PAIRS_A_RANK)
            for first, second, labels in pairs:
                places = frozenset((first.span, second.span))
                if places not in found:
                    found[places] = clash_diagnostic(machine, state, first, second, labels)
    return list(found.values())[:_MOST_REPORTED]


def _clashing_pairs(
    regions: Regions, edges: list[Edge], clashing: int
) -> Iterator[tuple[Edge, Edge, tuple[str, ...]]]:
    diagrams = regions.diagrams
    while clashing != NOTHING:
        labels = diagrams.example(clashing)
        first, *others = (edge for edge in edges if holds_on(edge.guard, labels))
        second = next(edge for edge in others if not same_effect(first, edge))
        yield first, second, labels
        shown = diagrams.both(regions.guard[first], regions.guard[second])
        clashing = diagrams.both(clashing, shown ^ 1)


def clash_diagnostic(
    machine: Machine, state: int, first: Edge, second: Edge, labels: Iterable[str], step: str = ""
) -> Diagnostic:
    """The error for two edges that clash. `step` is one of a world that emits the labels."""
    labels = sorted(labels)
    notes = (Note(first.span, f"this one {effect_text(machine, first)}"),) if first.span else ()
    return Diagnostic(
        "clashing-edges",
        f"two edges of state `{machine.states[state]}` match at once, with different effects",
        second.span,
        notes=notes if first.span != second.span else (),
        witness=f"on {label_set_text(labels)}, one {effect_text(machine, first)}, "
        f"and the other {effect_text(machine, second)}" + (step and f" ({step})"),
        hint=_clash_hint(first, second, [] if step else labels),
    )


def _clash_hint(first: Edge, second: Edge, labels: list[str]) -> str:
    if any(edge.origins and edge.origins[0].condition for edge in (first, second)):
        return "narrow one of the guards, or one of the conditions after `when`"
    if second.rank >= Rank.OTHERWISE:
        return "keep one `otherwise` edge"
    hint = "narrow one of the guards"
    if isinstance(first.guard, Holds) and first.guard != second.guard:
        narrowed = conjunction([second.guard, negation(first.guard)])
        if isinstance(narrowed, Connective) and len(text := guard_text(narrowed)) < 60:
            hint = f"say which wins, as in `on {text}`"
    together = [label for label in labels_read([first.guard, second.guard]) if label in labels]
    if len(together) == 2:
        hint += f", or declare `exclusive labels {', '.join(together)}` if they never hold together"
    return hint
