"""Faults of a world that are found on many steps at once. Each is reported with one witness."""

from collections.abc import Callable, Iterable
from typing import Any, NamedTuple

from attrs import evolve

from rmlang.arrays import Bools, Int64s
from rmlang.diagnostics import Diagnostic, RmlangError
from rmlang.ir.evaluate import value_at
from rmlang.ir.expressions import Expression
from rmlang.ir.world import Variable
from rmlang.model.world import describe_valuation

MOST_REPORTED = 10


class Steps(NamedTuple):
    """Names the rows o·A + a over some valuations."""

    variables: tuple[Variable, ...]
    actions: tuple[str, ...]
    valuations: Int64s

    def witness(self, row: int, arrival: int | None = None) -> str:
        source, action = divmod(row, len(self.actions))
        text = f"action `{self.actions[action]}` in {self.observation(source)}"
        return text if arrival is None else f"{text}, arriving in {self.observation(arrival)}"

    def observation(self, index: int) -> str:
        return describe_valuation(self.variables, self.valuations[index]) or "the one observation"

    def value(self, expression: Expression, row: int, arrival: int = 0) -> Any:
        source, action = divmod(row, len(self.actions))
        before, after = self.valuations[[source, arrival]].tolist()
        return value_at(expression, before, action, after)

    def fault(self, expression: Expression, row: int, arrival: int = 0) -> Diagnostic:
        """Why the expression has no value on this step."""
        try:
            self.value(expression, row, arrival)
        except RmlangError as fault:
            return fault.diagnostics[0]
        # NumPy's and Python's powers can differ in the last bit.
        return Diagnostic("not-a-number", "this is on the edge of having no value", expression.span)


class Fault(NamedTuple):
    """One mistake, which counts only if one of its rows is reachable."""

    rows: Int64s
    explain: Callable[[int], Diagnostic]


def report(faults: Iterable[Fault], steps: Steps, reachable: Bools) -> None:
    """Raise the faults that reachable observations have, each with its first such row."""
    first_rows = []
    for rows, explain in faults:
        rows = rows[reachable[rows // len(steps.actions)]]
        if len(rows):
            first_rows.append((int(rows.min()), explain))
    first_rows.sort(key=lambda pair: pair[0])
    raise_distinct(evolve(explain(row), witness=steps.witness(row)) for row, explain in first_rows)


def raise_distinct(diagnostics: Iterable[Diagnostic]) -> None:
    """Raise the first few, if there are any, and one of a kind for each place."""
    distinct: dict[object, Diagnostic] = {}
    for diagnostic in diagnostics:
        span = diagnostic.span
        place = (span.source.name, span.start) if span else diagnostic.message
        distinct.setdefault((diagnostic.code, place), diagnostic)
        if len(distinct) == MOST_REPORTED:
            break
    if distinct:
        raise RmlangError(sorted(distinct.values(), key=lambda d: d.span.start if d.span else 0))
