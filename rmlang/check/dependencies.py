"""What an expression depends on: o, the action, o' or a machine's variables.

Each place in a spec allows only some of these. A prime turns what reads o into what reads o'.
"""

from rmlang.check.scope import Scope
from rmlang.diagnostics import error
from rmlang.ir.evaluate import Number, constant_value
from rmlang.ir.expressions import Action, Constant, Expression, Read
from rmlang.ir.walk import ACTION, ARRIVAL, MACHINE, SOURCE, Visit, fold, nodes, reads, rebuilt
from rmlang.syntax.tree import Node

_HINTS = {
    ARRIVAL: "only a label reads primed names; the updates of one outcome all read the old values",
    ACTION: "no action has been taken yet",
}


def restrict(
    expression: Expression, allowed: int, place: str, node: Node, scope: Scope
) -> Expression:
    """Refuse an expression that reads more than is `allowed` in a `place`, such as "a reward"."""
    known = scope.context.reads
    if type(expression) is Constant or not reads(expression, known) & ~allowed:
        return expression
    leaves = (leaf for leaf in nodes([expression]) if isinstance(leaf, Read | Action))
    culprit = next(leaf for leaf in leaves if reads(leaf, known) & ~allowed)
    kind = reads(culprit, known)
    what = {ACTION: "the action", ARRIVAL: "the next observation"}.get(kind, "a variable")
    span = culprit.span or node.span
    if allowed == MACHINE:
        what = "the world's variables" if kind == SOURCE else what
        code, message = "timing", f"{place} cannot read {what}"
        hint = "a machine sees the world only through labels, which go after `on`"
    elif allowed:
        code, message, hint = "timing", f"{place} cannot read {what}", _HINTS[kind]
        if span.text == "cell'":
            hint = "`cell_after(direction)` is the character on which a move would land"
    else:
        code, message = "not-constant", f"{place} must be constant, but this reads {what}"
        hint = "a constant is made of numbers, params and loop indices"
        if "`if`" in place:
            owner = "an edge" if kind == MACHINE else "a rule"
            hint = f"to choose as the agent runs, use {owner}'s `when`, or `a if condition else b`"
    shown = span if node.encloses(span) else node.span
    raise error(code, message, shown, note=(span, "it is read here"), hint=hint)


def constant(expression: Expression, place: str, node: Node, scope: Scope) -> Number:
    if type(expression) is Constant:
        return expression.value
    return constant_value(restrict(expression, 0, place, node, scope))


def prime(expression: Expression, node: Node, scope: Scope) -> Expression:
    """The same expression, read in the next observation."""
    read = reads(expression, scope.context.reads)
    if read & ARRIVAL:
        raise error("prime", "this reads the next observation already", node.span)
    if read & MACHINE:
        message = "the next value of a machine's variable cannot be read"
        hint = "conditions, updates and rewards all read the old values; "
        raise error("prime", message, node.span, hint=hint + "`with n' = ...` sets the next")
    if not read & SOURCE:
        hint = "a prime goes on a variable, on `cell`, or on a `let` that reads them"
        raise error("prime", "this does not depend on the observation", node.span, hint=hint)

    def visit(part: Expression) -> Visit[Expression]:
        if isinstance(part, Read):
            return Read(part.variable, True, part.type, node.span)
        return (yield from rebuilt(part))

    return fold(expression, visit, scope.context.primed)
