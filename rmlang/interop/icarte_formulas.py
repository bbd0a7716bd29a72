"""The guards of task files: formulas such as `a&!b|c`, and sets of events."""

import re
from collections.abc import Collection

from rmlang import limits
from rmlang.diagnostics import Span
from rmlang.ir.formulas import FALSE, TRUE, Formula, Holds
from rmlang.logic.guards import conjunction, disjunction, negation


def is_event(text: str) -> bool:
    """Whether the text is one name. An event's name may have spaces, as ` 1` does."""
    return text.strip() not in ("", "True", "False") and not re.search(r"[&|!()]", text)


def exactly(events: Collection[str], known: Collection[str]) -> Formula:
    """The formula that these events hold, and no other of the known ones."""
    return conjunction(Holds(name) if name in events else negation(Holds(name)) for name in known)


def parse_formula(text: str, span: Span) -> Formula:
    """Reads a guard. An empty one always holds, and a faulty one raises `ValueError`."""
    if not text.strip():
        return TRUE
    tokens = ["", *re.findall(r"\w+|\S", text)[::-1]]

    def take(token: str) -> bool:
        return tokens[-1] == token and bool(tokens.pop())

    def alternatives(depth: int) -> Formula:
        limits.NESTING.require(depth, "this formula", span)
        terms = [[literal(depth)]]
        while tokens[-1] in ("&", "|"):
            if tokens.pop() == "|":
                terms.append([])
            terms[-1].append(literal(depth))
        return disjunction(map(conjunction, terms))

    def literal(depth: int) -> Formula:
        negated = False
        while take("!"):
            negated = not negated
        if take("("):
            found = alternatives(depth + 1)
            if not take(")"):
                raise ValueError("lacks a `)`")
        elif (name := tokens.pop()) and f"p{name}".isidentifier():
            found = {"True": TRUE, "False": FALSE}.get(name) or Holds(name)
        else:
            raise ValueError(f"has `{name}` in place of a name" if name else "ends too early")
        return negation(found) if negated else found

    formula = alternatives(0)
    if tokens[-1]:
        raise ValueError(f"has `{tokens[-1]}` in place of `&` or `|`")
    return formula
