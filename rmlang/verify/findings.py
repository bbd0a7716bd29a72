"""What all warnings share: one for each statement, however often a loop repeats it."""

from collections.abc import Callable, Iterable, Sequence
from typing import TypeVar

from attrs import evolve

from rmlang.diagnostics import Diagnostic, Span, spell_names

T = TypeVar("T")

_MOST_OF_A_KIND = 10


def by_statement(
    items: Iterable[T], span_of: Callable[[T], Span | None]
) -> dict[Span | None, list[T]]:
    groups: dict[Span | None, list[T]] = {}
    for item in items:
        groups.setdefault(span_of(item), []).append(item)
    return groups


def named(noun: str, names: Sequence[str], singular: str, plural: str) -> str:
    """Such as "states `a` and `b` are"."""
    listed = spell_names(names, most=6)
    return f"{noun} {listed} {singular}" if len(names) == 1 else f"{noun}s {listed} {plural}"


def without_flood(warnings: Iterable[Diagnostic]) -> list[Diagnostic]:
    """In the order of the text, with at most ten of a kind. The last counts the others."""
    kinds: dict[str, list[Diagnostic]] = {}
    for found in sorted(warnings, key=_place):
        kinds.setdefault(found.code, []).append(found)
    kept = []
    for kind in kinds.values():
        shown = kind[:_MOST_OF_A_KIND]
        if more := len(kind) - len(shown):
            shown[-1] = evolve(
                shown[-1], message=f"{shown[-1].message} (and {more:,} more like it)"
            )
        kept += shown
    return sorted(kept, key=_place)


def _place(diagnostic: Diagnostic) -> tuple[str, int]:
    return (diagnostic.span.source.name, diagnostic.span.start) if diagnostic.span else ("", 0)
