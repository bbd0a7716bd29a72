"""Where the outcomes of rules lead, and with what probability."""

from collections.abc import Iterator
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from rmlang.arrays import Floats, Int32s, Int64s
from rmlang.diagnostics import Diagnostic
from rmlang.ir.expressions import Expression
from rmlang.ir.probabilities import (
    ROUNDING,
    SUM_TOLERANCE,
    negative_message,
    rounded_rest,
    sum_hint,
    sum_message,
)
from rmlang.ir.vectorised import Evaluator
from rmlang.ir.world import Outcome, Rule, Update, World
from rmlang.model.codes import Coding
from rmlang.model.faults import Fault, Steps


class Moves(NamedTuple):
    """Outcomes of positive probability, in no order and not yet merged."""

    row: Int64s
    code: Int64s  # [moves, words]
    probability: Floats

    def where(self, selection: Any) -> "Moves":
        return Moves(self.row[selection], self.code[selection], self.probability[selection])


def joined(parts: list[Moves]) -> Moves:
    return Moves(*map(np.concatenate, zip(*parts, strict=True)))


class RuleApplier:
    """Applies rules to rows o·A + a. A faulty outcome leads nowhere, and leaves a fault."""

    def __init__(
        self, world: World, coding: Coding, codes: Int64s, steps: Steps, faults: list[Fault]
    ) -> None:
        self._world, self._coding, self._codes = world, coding, codes
        self._steps, self._faults = steps, faults

    def moves(self, first_row: int, rule_of: Int32s) -> Moves:
        """The moves of consecutive rows, given the rule of each."""
        small = np.int16 if len(self._world.rules) < 2**15 else np.int32  # sorts by radix
        order = np.argsort(rule_of.astype(small), kind="stable")
        numbers = rule_of[order]
        ends = [*(np.flatnonzero(numbers[1:] != numbers[:-1]) + 1).tolist(), len(order)]
        order += first_row
        parts = [Moves(order[:0], self._codes[:0], np.zeros(0))]
        for first, end in zip([0, *ends], ends, strict=False):
            if numbers[first] >= 0:
                parts.extend(self._apply(self._world.rules[numbers[first]], order[first:end]))
        return joined(parts)

    def _at(self, rows: Int64s) -> tuple[Evaluator, Int64s]:
        sources = rows // len(self._world.actions)
        actions = rows - sources * len(self._world.actions)
        return Evaluator(self._steps.valuations, sources, actions), self._codes.take(sources, 0)

    def _apply(self, rule: Rule, rows: Int64s) -> Iterator[Moves]:
        everywhere = self._at(rows)
        masses = self._probabilities(rule, rows, everywhere[0])
        for outcome, mass in zip(rule.outcomes, masses, strict=True):
            possible = np.count_nonzero(mass > 0)
            if possible == mass.size:
                yield self._arrive(outcome, rows, mass, *everywhere)
            elif possible:
                some = rows[mass > 0]
                yield self._arrive(outcome, some, mass[mass > 0], *self._at(some))

    def _probabilities(self, rule: Rule, rows: Int64s, evaluate: Evaluator) -> list[Any]:
        """For each outcome, one probability for all rows or one for each."""
        masses: list[Any] = []
        total: Any = np.float64(0)
        lost: Any = 0.0  # Kahan's sum, as thousands of terms must still leave `else` exactly 0.
        sound: Any = np.True_
        for outcome in rule.outcomes:
            if outcome.probability is None:
                masses.append(None)
                continue
            mass, fault = evaluate(outcome.probability)
            if fault is not None:
                self._note(rows, fault, partial(self._steps.fault, outcome.probability))
                mass, sound = np.where(fault, 0, mass), sound & ~fault
            if np.count_nonzero(mass < 0):
                self._note(rows, mass < -ROUNDING, partial(self._negative, outcome.probability))
                mass, sound = np.maximum(mass, 0), sound & (mass >= -ROUNDING)
            masses.append(mass)
            term = np.minimum(mass, 2.0) - lost
            total, lost = total + term, (total + term - total) - term
        has_rest = any(mass is None for mass in masses)
        wrong = sound & ((total - 1 if has_rest else abs(total - 1)) > SUM_TOLERANCE)
        self._note(rows, wrong, partial(self._wrong_sum, rule))
        rest = (1 - total) * (sound & (1 - total > rounded_rest(len(masses))))
        return [rest if mass is None else mass for mass in masses]

    def _arrive(
        self, outcome: Outcome, rows: Int64s, mass: Any, evaluate: Evaluator, codes: Int64s
    ) -> Moves:
        coding, grid = self._coding, self._world.grid
        codes = codes.copy() if outcome.updates else codes
        failed: Any = np.False_
        values = {}
        for update in outcome.updates:
            v = update.variable
            value, fault = evaluate(update.value)
            variable = self._world.variables[v]
            outside = (value < variable.low) | (value > variable.high)
            if fault is not None or np.count_nonzero(outside):
                outside = outside if fault is None else outside | fault
                self._note(rows, outside, partial(self._bad_update, update), fault)
                failed = failed | outside
                value = np.where(outside, variable.low, value)
            values[v] = value
            codes[:, coding.word[v]] += (value - evaluate.column(v)) * coding.stride[v]
        if grid is not None and (grid.row in values or grid.col in values):
            row, col = (values.get(v, evaluate.column(v)) for v in (grid.row, grid.col))
            walled = grid.is_wall.take(row * np.int64(grid.is_wall.shape[1]) + col)
            if np.count_nonzero(walled):
                self._note(rows, walled & ~failed, partial(self._into_wall, outcome))
                failed = failed | walled
        moves = Moves(rows, codes, np.full(len(rows), mass, np.float64))
        return moves if failed is np.False_ else moves.where(~np.broadcast_to(failed, rows.shape))

    def _note(self, rows: Int64s, mask: Any, explain: Any, apart: Any = None) -> None:
        """Records a fault for the masked rows, and a separate one for those `apart`."""
        for part in (mask,) if apart is None else (mask & ~apart, apart):
            if np.count_nonzero(part):
                self._faults.append(Fault(rows[np.broadcast_to(part, rows.shape)], explain))

    def _negative(self, probability: Expression, row: int) -> Diagnostic:
        message = negative_message(self._steps.value(probability, row))
        return Diagnostic("negative-probability", message, probability.span)

    def _wrong_sum(self, rule: Rule, row: int) -> Diagnostic:
        stated = [outcome.probability for outcome in rule.outcomes]
        total = sum(self._steps.value(mass, row) for mass in stated if mass is not None)
        return Diagnostic("probability-sum", sum_message(total), rule.span, hint=sum_hint(total))

    def _bad_update(self, update: Update, row: int) -> Diagnostic:
        source, action = divmod(row, len(self._world.actions))
        value, fault = Evaluator(self._steps.valuations, source, action)(update.value)
        if fault is not None:
            return self._steps.fault(update.value, row)
        variable = self._world.variables[update.variable]
        name, low, high = variable.name, variable.low, variable.high
        message = f"`{name}` becomes {value}, outside its range {low}..{high}"
        bound = f"max(..., {low})" if value < low else f"min(..., {high})"
        hint = f"bound it with `{bound}`, or put a rule for this case first"
        return Diagnostic("out-of-range", message, update.span, hint=hint)

    def _into_wall(self, outcome: Outcome, row: int) -> Diagnostic:
        grid = self._world.grid
        assert grid is not None
        values = self._steps.valuations[row // len(self._world.actions)].tolist()
        for update in outcome.updates:
            values[update.variable] = self._steps.value(update.value, row)
        message = f"this leads into the wall at row={values[grid.row]}, col={values[grid.col]}"
        hint = "walls are not observations; `move(...)` stays in place when it is blocked"
        return Diagnostic("into-wall", message, outcome.span, hint=hint)
