"""A world's rules: their actions, outcomes and updates."""

from functools import lru_cache

from rmlang.check.blocks import block_scope, require_outcomes, unroll
from rmlang.check.dependencies import constant
from rmlang.check.enums import convert
from rmlang.check.expressions import reading, spread_names, value_of
from rmlang.check.moves import landing
from rmlang.check.names import Names, duplicate
from rmlang.check.scope import Scope
from rmlang.check.unknown_names import unknown_name
from rmlang.check.values import single
from rmlang.check.variables import assigned_value
from rmlang.diagnostics import error
from rmlang.ir.expressions import DIRECTION, Enum, Read
from rmlang.ir.walk import ACTION, MACHINE, SOURCE
from rmlang.ir.world import Outcome, Rule, Update
from rmlang.syntax.tree import Node

_STEP = SOURCE | ACTION


def check_rule(node: Node, scope: Scope, actions: tuple[Names, Enum]) -> Rule:
    chosen: list[int] = []
    for name in node.first.children:
        with scope.report:
            chosen += _actions(name, scope, *actions)
    condition = None
    if when := node.part("when"):
        with scope.report:
            condition = reading(when, scope, "bool", _STEP, "a rule's condition")
    is_any = node.first.kind == "any"
    numbers = _every(len(actions[1].members)) if is_any else tuple(dict.fromkeys(chosen))
    return Rule(numbers, condition, _outcomes(node, scope), node.head)


@lru_cache(maxsize=1)
def _every(count: int) -> tuple[int, ...]:
    """One tuple for all rules on `any`, as there may be thousands of both rules and actions."""
    return tuple(range(count))


def _actions(node: Node, scope: Scope, names: Names, action_type: Enum) -> list[int]:
    """The actions that a name stands for: itself, its family, or the value of a loop index."""
    base = node.name
    if len(node.children) == 1:
        if family := names.families.get(base.text):
            scope.expand(len(family) // 10, node)
            return [family[()]] if () in family else list(family.values())
        if scope.find(base.text):
            action = convert(single(value_of(base, scope), base), action_type, base)
            return [int(constant(action, "a rule's action", base, scope))]
    return [names.number(name) for name in spread_names(node, scope)]


def _outcomes(rule: Node, scope: Scope) -> tuple[Outcome, ...]:
    """A rule's outcomes, in the order of the text but with that of `else` last."""
    block, outcomes, nodes = rule.children[-1], [], []
    for node, inner in unroll(block.children, block_scope(block, scope)):
        probability = None
        if node.kind == "outcome":
            with scope.report:
                probability = reading(node.first, inner, "number", _STEP, "a probability")
        updates = node if node.kind == "updates" else node.children[-1]
        outcomes.append(Outcome(probability, check_updates(updates, inner, _STEP), node.span))
        nodes.append(node)
    require_outcomes(nodes, block, scope)
    if not nodes:
        hint = "`{ stay }` changes nothing"
        raise error("no-outcome", "this rule has no outcome", rule.head, hint=hint)
    if nodes[1:] and (bare := [node for node in nodes if node.kind == "updates"]):
        message = "one outcome of several needs a probability"
        hint = "put `0.5:` or `else:` before it; updates that happen together are joined by commas"
        raise error("no-probability", message, bare[-1].span, hint=hint)
    return tuple(sorted(outcomes, key=lambda outcome: outcome.probability is None))


def check_updates(node: Node, scope: Scope, allowed: int) -> tuple[Update, ...]:
    """The updates of a rule's outcome or of an edge. `allowed` is what they may read."""
    updates: dict[int, tuple[Update, Node]] = {}
    for part in node.children:
        with scope.report:
            is_move = part.kind == "move"
            for update in _move(part, scope) if is_move else [_assignment(part, scope, allowed)]:
                if update.variable in updates:
                    first = updates[update.variable][1]
                    has_move = is_move or first.kind == "move"
                    hint = "`move` sets `row` and `col`" if has_move else None
                    raise duplicate("the next value of this variable", part, first, hint)
                updates[update.variable] = (update, part)
    return tuple(update for update, _ in updates.values())


def _assignment(node: Node, scope: Scope, allowed: int) -> Update:
    primed, definition = node.children
    name = primed.name
    binding = scope.find(name.text)
    if name.kind == "NAME" and not binding:
        raise unknown_name(name, scope, None)
    variable = binding.get(name) if binding else None
    if not binding or binding.kind != "variable" or not isinstance(variable, Read):
        what = "this is no variable" if not binding else f"`{name.text}` is a {binding.kind}"
        hint = "only a name declared with `var`, and a grid's `row` and `col`, can change"
        if binding and binding.kind == "variable":
            what, hint = "`cell` is read from the map", "`move` to another cell, or keep a `var`"
        raise error("not-a-variable", f"{what}, so it cannot be updated", name.span, hint=hint)
    if allowed == MACHINE and not variable.of_machine:
        message = f"`{name.text}` is the world's, so a machine cannot update it"
        hint = "give the machine a `var` of its own"
        raise error("not-a-variable", message, name.span, hint=hint)
    value = assigned_value(definition, variable.type, scope, allowed, "an update")
    return Update(variable.variable, value, node.span)


def _move(node: Node, scope: Scope) -> list[Update]:
    direction = assigned_value(node.first, DIRECTION, scope, _STEP, "a move")
    grid, row, column, _ = landing(direction, node, scope)
    return [Update(grid.row, row, node.span), Update(grid.col, column, node.span)]
