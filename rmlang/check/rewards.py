"""What follows the word `reward`."""

from typing import Literal, cast

from rmlang.check.expressions import evaluated_if_constant
from rmlang.check.functions import DISTRIBUTIONS, require_arguments
from rmlang.check.scope import Scope
from rmlang.check.values import apply
from rmlang.ir.expressions import Expression
from rmlang.ir.machine import Reward
from rmlang.ir.walk import ACTION, MACHINE, SOURCE
from rmlang.logic.reward_sums import added
from rmlang.syntax.tree import Node


def check_reward(node: Node, scope: Scope) -> Reward:
    """A number, a distribution, or a sum of such terms."""
    if node.kind != "sum" or not any(_is_distribution(part, scope) for part in node.children):
        return _term(node, scope)
    terms = [_term(node.first, scope)]
    for sign, part in node.operations:
        if sign.kind == "+":
            terms.append(_term(part, scope))
        else:
            amount = _amount(part, scope)
            terms.append(Reward("constant", (apply("negate", [amount], "real", part),), part.span))
    return added(terms, node.span)


def _is_distribution(node: Node, scope: Scope) -> bool:
    name = node.name.text if node.kind == "call" else ""
    return name in DISTRIBUTIONS and not scope.function(name)


def _term(node: Node, scope: Scope) -> Reward:
    if not _is_distribution(node, scope):
        return Reward("constant", (_amount(node, scope),), node.span)
    name, *arguments = node.children
    require_arguments(node, DISTRIBUTIONS[name.text], len(arguments))
    distribution = cast(Literal["bernoulli", "uniform", "normal"], name.text)
    return Reward(distribution, tuple(_amount(part, scope) for part in arguments), node.span)


def _amount(node: Node, scope: Scope) -> Expression:
    return evaluated_if_constant(node, scope, "number", SOURCE | ACTION | MACHINE, "a reward")
