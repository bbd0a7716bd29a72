"""The outcomes of an edge with chances: how likely each is, and the edge that they make."""

import math
from collections import Counter
from collections.abc import Callable, Sequence
from decimal import Decimal

from attrs import evolve

from rmlang.diagnostics import error
from rmlang.ir.evaluate import Number
from rmlang.ir.expressions import Constant, Expression
from rmlang.ir.machine import Edge
from rmlang.ir.probabilities import (
    ROUNDING,
    SUM_TOLERANCE,
    negative_message,
    rounded_rest,
    sum_hint,
    sum_message,
)
from rmlang.logic.printing import reward_text


def possible_branches(
    edge: Edge, value: Callable[[Expression], Number]
) -> list[tuple[Edge, float]]:
    """The written branches of positive chance, with their chances, which add up to 1."""
    stated: dict[Edge, float] = {}
    for branch in edge.branches:
        if (written := branch.written_chance) is not None:
            if (chance := float(value(written))) < -ROUNDING:
                raise error("negative-probability", negative_message(chance), written.span)
            stated[branch] = max(chance, 0.0)
    # In decimals, so that 0.9 leaves 0.1 and not 0.09999999999999998.
    exact = sum((Decimal(repr(chance)) for chance in stated.values()), Decimal(0))
    total, rest = float(exact), float(1 - exact)
    has_else = len(stated) < len(edge.branches)
    if (-rest if has_else else abs(rest)) > SUM_TOLERANCE:
        raise error("probability-sum", sum_message(total), edge.span, hint=sum_hint(total))
    rounding = rounded_rest(len(edge.branches))
    if not has_else or rest <= rounding:
        # What is tolerated here must not add up over the parts of a sum.
        scale = total if abs(rest) > rounding else 1.0
        stated, rest = {branch: chance / scale for branch, chance in stated.items()}, 0.0
    chances = ((branch, stated.get(branch, rest)) for branch in edge.branches)
    return [(branch, chance) for branch, chance in chances if chance > 0]


def merged(branches: Sequence[Edge]) -> list[Edge]:
    """One branch for those of a flat machine that differ only in their chance."""
    sharing = Counter(branch.target for branch in branches)
    alike: dict[object, list[Edge]] = {}
    for branch in branches:
        paid = reward_text(branch.reward) if sharing[branch.target] > 1 else ""
        alike.setdefault((branch.target, branch.values, paid), []).append(branch)
    return [_together(some) if some[1:] else some[0] for some in alike.values()]


def _together(branches: list[Edge]) -> Edge:
    chance = math.fsum(branch.chance for branch in branches)
    return evolve(branches[0], chance=chance, written_chance=Constant(chance, "real"))


def edge_with(branches: Sequence[Edge], ruled_out: tuple[int, ...] = ()) -> Edge:
    """The edge with these outcomes. With only one it is sure."""
    several = tuple(branches) if branches[1:] else ()
    return evolve(
        branches[0], branches=several, chance=1.0, written_chance=None, ruled_out=ruled_out
    )
