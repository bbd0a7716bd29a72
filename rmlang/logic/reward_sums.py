"""Rewards that one step pays together, as one reward."""

from collections.abc import Iterable

from rmlang.diagnostics import Span
from rmlang.ir.evaluate import constant_value
from rmlang.ir.expressions import Apply, Constant, Expression
from rmlang.ir.machine import NO_REWARD, Reward
from rmlang.logic.printing import pays_nothing


def added(rewards: Iterable[Reward], span: Span | None = None) -> Reward:
    """The sum. Certain amounts are added up, and random ones stay apart as independent terms."""
    terms = [term for reward in rewards for term in reward.terms if not pays_nothing(term)]
    certain = [term for term in terms if term.distribution == "constant"]
    if certain[1:]:
        certain = [_certain_sum(certain)]
    terms = certain + [term for term in terms if term.distribution != "constant"]
    if len(terms) < 2:
        return terms[0] if terms else NO_REWARD
    arguments = tuple(argument for term in terms for argument in term.arguments)
    return Reward("sum", arguments, span or terms[0].span, tuple(terms))


def _certain_sum(terms: list[Reward]) -> Reward:
    amounts, span = tuple(term.arguments[0] for term in terms), terms[0].span
    total: Expression = Apply("+", amounts, "real", span)
    if all(isinstance(amount, Constant) for amount in amounts):
        total = Constant(constant_value(total), "real", span)
    return Reward("constant", (total,), span)
