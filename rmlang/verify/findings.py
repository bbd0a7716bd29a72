"""What all warnings share: how they name things, and how many are shown."""

from collections.abc import Iterable, Sequence

from attrs import evolve

from rmlang.diagnostics import Diagnostic, spell_names
from rmlang.logic.grouping import grouped

_MOST_OF_A_KIND = 10


def named(noun: str, names: Sequence[str], singular: str, plural: str) -> str:
    """Such as "states `a` and `b` are"."""
    listed = spell_names(names, most=6)
    return f"{noun} {listed} {singular}" if len(names) == 1 else f"{noun}s {listed} {plural}"


def capped_per_kind(warnings: Iterable[Diagnostic]) -> list[Diagnostic]:
    """The warnings in the text's order, at most ten of a kind. The last counts the others."""
    kept = []
    for kind in grouped(sorted(warnings, key=_place), lambda found: found.code).values():
        shown = kind[:_MOST_OF_A_KIND]
        if more := len(kind) - len(shown):
            message = f"{shown[-1].message} (and {more:,} more like it)"
            shown[-1] = evolve(shown[-1], message=message)
        kept += shown
    return sorted(kept, key=_place)


def _place(diagnostic: Diagnostic) -> tuple[str, int]:
    return (diagnostic.span.source.name, diagnostic.span.start) if diagnostic.span else ("", 0)
