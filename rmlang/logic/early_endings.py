"""Parts of a goal that are cut short, because a goal ends as soon as it is satisfied.

Over infinite traces `always eventually a` asks for `a` again and again. As a goal it asks for one.
"""

from collections.abc import Iterator
from typing import NamedTuple

from rmlang.diagnostics import Diagnostic, Span, warning
from rmlang.ir.formulas import Connective, Formula
from rmlang.logic.guards import fold

_DUALS = {
    "and": "or", "or": "and", "eventually": "always", "always": "eventually",
    "next": "not next", "until": "not until", "then": "not then",
}  # fmt: skip
_DEMANDS = ("eventually", "until", "next", "then")  # these can keep a goal from ending
_LASTING = ("always", "not next", "not until", "not then")  # these only watch while it lasts


class _Part(NamedTuple):
    """A subformula in negation normal form. A guard has no operands."""

    operator: str
    operands: tuple["_Part", ...] = ()
    span: Span | None = None
    can_wait: bool = False  # whether it may need more than one step
    is_eventuality: bool = False  # whether it is only ever met by waiting for something


def early_endings(goal: Formula, repeat: bool, span: Span) -> Iterator[Diagnostic]:
    """A warning for each part that cannot mean what it seems to. `span` is the whole goal's."""
    root, _ = fold(goal, _both_signs)
    if repeat and root.operator == "always" and _is_one_event(root.operands[0]):
        return  # it pays for each event, as it seems to
    # With each part: whether it may begin at any step, and whether another keeps the goal going.
    pending = [(root, False, False)]
    while pending:
        part, is_free, is_kept = pending.pop()
        if found := _fault(part, is_free, is_kept, repeat):
            message, hint = found
            yield warning("ends-early", message, part.span or span, hint=hint)
        else:
            pending += _operands(part, is_free, is_kept)


def _both_signs(formula: Formula, operands: list[tuple[_Part, _Part]]) -> tuple[_Part, _Part]:
    """The formula, and its negation."""
    if not isinstance(formula, Connective):
        return _Part("guard"), _Part("guard")
    if formula.operator == "not":
        return operands[0][::-1]
    return (
        _part(formula.operator, tuple(signs[0] for signs in operands), formula.span),
        _part(_DUALS[formula.operator], tuple(signs[1] for signs in operands), formula.span),
    )


def _part(operator: str, operands: tuple[_Part, ...], span: Span | None) -> _Part:
    if operator in ("and", "or") and not any(operand.operands for operand in operands):
        return _Part("guard")
    can_wait = operator != "not next" and any(operand.can_wait for operand in operands)
    eventualities = [operand.is_eventuality for operand in operands]
    inherits = any(eventualities) if operator == "and" else operator == "or" and all(eventualities)
    demands = operator in _DEMANDS
    return _Part(operator, operands, span, demands or can_wait, demands or inherits)


def _is_one_event(part: _Part) -> bool:
    return part.operator == "eventually" and not part.operands[0].operands


def _fault(part: _Part, is_free: bool, is_kept: bool, repeat: bool) -> tuple[str, str] | None:
    """A message and a hint, if this part is cut short."""
    again = "write" if repeat else "to be paid again and again, write"
    if part.operator == "always" and part.operands[0].is_eventuality:
        return (
            "a goal ends as soon as it is satisfied, so this is met once, not again and again",
            f"{again} `repeat goal eventually a`, or `repeat goal sequence(a, b)` for a round",
        )
    if part.operator == "until" and is_free:
        return (
            "this may begin at any step, so the left side of its `until` need never hold",
            "put it outside the `sequence` or `eventually`: `sequence(a, b) and (not c until a)`",
        )
    if part.operator in _LASTING and (is_free or not (is_kept or part.can_wait)):
        return (
            "a goal, or a part of a `sequence`, ends as soon as it is satisfied, "
            "so this never looks past one step",
            "to be paid on each step with `a`, write `repeat goal eventually a`; "
            "to avoid `c` on the way, write `eventually a and always not c`",
        )
    return None


def _operands(part: _Part, is_free: bool, is_kept: bool) -> list[tuple[_Part, bool, bool]]:
    """Each operand, with whether it may begin at any step and whether the goal is kept going."""
    operands = part.operands
    match part.operator:
        case "and":
            waiting = [operand for operand in operands if operand.can_wait]
            # What may begin at any step can begin at the one event that it waits for.
            has_guard = not all(operand.operands for operand in operands)
            if is_free and not has_guard and len(waiting) == 1 and _is_one_event(waiting[0]):
                waiting = []
            return [(one, False, is_kept or len(waiting) > one.can_wait) for one in operands]
        case "or" | "next":
            return [(operand, is_free, is_kept) for operand in operands]
        case "eventually":
            return [(operands[0], True, is_kept)]
        case "until":
            return [(operands[0], False, True), (operands[1], False, is_kept)]
        case "then":
            return [(operands[0], False, False), (operands[1], False, is_kept)]
        case "always":
            return [(operands[0], False, is_kept or part.can_wait)]
    return []
