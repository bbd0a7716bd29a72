"""Which rule applies to each observation and action."""

from functools import partial
from typing import Any, NamedTuple

import numpy as np

from rmlang.arrays import Bools, Int32s, Int64s
from rmlang.diagnostics import Diagnostic
from rmlang.ir import world as ir
from rmlang.ir.expressions import Apply, Constant, Expression, Read
from rmlang.ir.vectorised import Evaluation, Evaluator
from rmlang.ir.walk import conjuncts
from rmlang.model.faults import Fault, Steps
from rmlang.model.world import World

NO_RULE, FAULTY = -1, -2
_FEW_RULES = 16


class Pins(NamedTuple):
    """The values to which a condition *pins* variables, as `x == 3 and ...` pins `x` to 3."""

    values: dict[int, int]
    suffice: bool  # whether it asks nothing else


def pins_of(condition: Expression | None) -> Pins:
    values: dict[int, int] = {}
    for test in conjuncts(condition):
        match test:
            case Apply("==", (Read() as read, Constant() as c) | (Constant() as c, Read() as read)):
                if c.type != "real" and read.variable not in values:
                    values[read.variable] = int(c.value)
                    continue
        return Pins(values, False)
    return Pins(values, True)


class _Matcher:
    """Tests rules on valuations. Of many rules, each looks only at those that its pins allow."""

    def __init__(self, valuations: Int64s, rules: int) -> None:
        self._valuations, self._indexed = valuations, rules > _FEW_RULES
        self._everyone = np.arange(len(valuations))
        self._groups: dict[tuple[int, ...], tuple[Int64s, dict[tuple[int, ...], slice]]] = {}

    def test(self, rule: ir.Rule, pins: Pins) -> tuple[Any, Int64s, Evaluation]:
        """An index into [O, A], the observations that it picks, and the condition there."""
        actions = np.array(rule.actions, np.int64)
        narrow = self._indexed and bool(pins.values)
        sources = self._pinned(pins) if narrow else self._everyone
        picked = sources[:, None] if narrow else slice(None)
        if rule.condition is None or (narrow and pins.suffice) or not len(sources):
            return (picked, actions), sources, Evaluation(np.True_)
        column = picked if narrow else (picked, None)
        truth = Evaluator(self._valuations, column, actions)(rule.condition)
        return (picked, actions), sources, truth

    def _pinned(self, pins: Pins) -> Int64s:
        variables = tuple(pins.values)
        if variables not in self._groups:
            order = np.lexsort(self._valuations[:, variables].T)
            values = self._valuations[:, variables][order]
            ends = [*np.flatnonzero((values[1:] != values[:-1]).any(axis=1)) + 1, len(order)]
            firsts = [0, *ends[:-1]]
            parts = zip(map(tuple, values[firsts].tolist()), map(slice, firsts, ends), strict=True)
            self._groups[variables] = order, dict(parts)
        order, groups = self._groups[variables]
        return order[groups.get(tuple(pins.values.values()), slice(0))]


def choose_rules(world: ir.World, pins: list[Pins], steps: Steps, faults: list[Fault]) -> Int32s:
    """[O, A]: the first rule that matches, or NO_RULE, or FAULTY if a condition has no value."""
    width = len(world.actions)
    rule_of = np.full((len(steps.valuations), width), NO_RULE, np.int32, order="F")
    matcher = _Matcher(steps.valuations, len(pins))
    for number, rule in enumerate(world.rules):
        place, sources, truth = matcher.test(rule, pins[number])
        if not len(sources):
            continue
        current = rule_of[place]
        is_open = current == NO_RULE
        current[is_open & truth.data] = number
        if truth.fault is not None and rule.condition is not None:
            faulty = is_open & truth.fault
            current[faulty] = FAULTY
            rows = (sources[:, None] * width + place[1])[faulty]
            faults.append(Fault(rows, partial(steps.fault, rule.condition)))
        rule_of[place] = current
    if rule_of.min() < 0:
        for action, column in enumerate(rule_of.T):
            rows = np.flatnonzero(column == NO_RULE) * width + action
            faults.append(Fault(rows, partial(_unmatched, world, steps)))
    return rule_of


def _unmatched(world: ir.World, steps: Steps, row: int) -> Diagnostic:
    action = row % len(world.actions)
    name = world.actions[action]
    spans = [rule.span for rule in world.rules if action in rule.actions]
    message = f"no rule matches {steps.witness(row)}"
    hint = f"every action is available everywhere: add `on {name} {{ stay }}` as the last rule"
    return Diagnostic("no-rule", message, spans[-1] if spans else world.span, hint=hint)


class RuleUse(NamedTuple):
    applied: Bools  # [rules]: whether it applies to some observation and action
    hidden_by: Int32s  # [rules]: if not, an earlier rule that takes a step that it matches, or -1


def rule_use(described: ir.World, world: World) -> RuleUse:
    """What became of each rule, in the world that was built from them."""
    pins = [pins_of(rule.condition) for rule in described.rules]
    steps = Steps(world.variables, world.actions, world.valuations)
    rule_of = choose_rules(described, pins, steps, [])
    applied = np.bincount(rule_of.ravel("K"), minlength=len(pins)) > 0
    hidden_by = np.full(len(pins), -1, np.int32)
    matcher = _Matcher(world.valuations, len(pins))
    for number in np.flatnonzero(~applied).tolist():
        place, _, truth = matcher.test(described.rules[number], pins[number])
        takers = rule_of[place]
        takers = takers[np.broadcast_to(truth.holds(), takers.shape)]
        hidden_by[number] = takers.min() if len(takers) else -1
    return RuleUse(applied, hidden_by)
