"""A spec's objective: the one given from outside, or else the one that its files state."""

from typing import cast

from rmlang.check.expressions import fixed
from rmlang.check.imports import Files
from rmlang.check.names import duplicate
from rmlang.check.scope import Scope
from rmlang.diagnostics import Source, error
from rmlang.ir.objective import Kind, Objective
from rmlang.syntax.parser import canonical, parse
from rmlang.syntax.tree import Node


def check_objective(files: Files, given: Objective | str | None, scope: Scope) -> Objective | None:
    """The objective, if there is one. Given text, such as "discounted 0.9", may read params."""
    statements = files.definitions("objective")
    first_in_file: dict[str, Node] = {}
    for node in statements:
        if (first := first_in_file.setdefault(node.source.name, node)) is not node:
            raise duplicate("the objective", node, first)
    if isinstance(given, Objective):
        return given
    if given is not None:
        return parse_objective(str(given), scope)
    return _agreed(files.not_overridden(statements), scope) if statements else None


def parse_objective(text: str, scope: Scope) -> Objective:
    return _objective(parse(canonical(Source("--objective", text)), "objective_value"), scope)


def _agreed(statements: list[Node], scope: Scope) -> Objective:
    first, *others = statements
    objective = _objective(first, scope)
    for other in others:
        if _objective(other, scope) != objective:
            message = "two imports state different objectives"
            note = first.span, "the other objective"
            hint = "settle it with `objective ...` in the file that imports both"
            raise error("objective-conflict", message, other.span, note=note, hint=hint)
    return objective


def _objective(node: Node, scope: Scope) -> Objective:
    word, *discount = node.children
    if word.text != "discounted":
        objective = Objective(cast(Kind, word.text), span=node.span)
        if discount:
            message = f"the objective `{word.text}` takes no discount"
            hint = "to discount, write `discounted 0.9`"
            raise error("bad-objective", message, discount[0].span, hint=hint)
        return objective
    if not discount:
        hint = "write it after the word: `discounted 0.9`"
        raise error("bad-objective", "this objective needs its discount", word.span, hint=hint)
    return Objective("discounted", fixed(discount[0], scope, "number", "a discount"), node.span)
