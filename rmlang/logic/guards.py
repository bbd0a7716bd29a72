"""Building, walking and evaluating formulas over labels.

A *guard* is a formula with no temporal operator. Nothing here recurses, so no formula is too deep.
"""

from collections.abc import Callable, Container, Iterable, Mapping, Sequence
from typing import Literal, TypeVar

import numpy as np

from rmlang.arrays import Bools
from rmlang.ir.formulas import Connective, Formula, Holds

T = TypeVar("T")


def conjunction(operands: Iterable[Formula]) -> Formula:
    return _joined("and", operands)


def disjunction(operands: Iterable[Formula]) -> Formula:
    return _joined("or", operands)


def _joined(operator: Literal["and", "or"], operands: Iterable[Formula]) -> Formula:
    flat: list[Formula] = []
    for operand in operands:
        if isinstance(operand, Connective) and operand.operator == operator:
            flat += operand.operands
        else:
            flat.append(operand)
    return flat[0] if len(flat) == 1 else Connective(operator, tuple(flat))


def negation(formula: Formula) -> Formula:
    if isinstance(formula, Connective) and formula.operator == "not":
        return formula.operands[0]
    return Connective("not", (formula,))


def sequence(stages: Sequence[Formula]) -> Formula:
    """The formula of a `sequence`.

    Each stage begins on the step after `eventually` the one before it is first fulfilled.
    """
    rest = Connective("eventually", (stages[-1],))
    for stage in reversed(stages[:-1]):
        if is_guard(stage):
            # A guard takes one step, so plain LTLf says the same.
            and_then = Connective("and", (stage, Connective("next", (rest,))))
            rest = Connective("eventually", (and_then,))
        else:
            rest = Connective("then", (Connective("eventually", (stage,)), rest))
    return rest


def is_guard(formula: Formula) -> bool:
    """Whether it speaks of one step only."""
    operators = (part.operator for part in parts(formula) if isinstance(part, Connective))
    return {"and", "or", "not"}.issuperset(operators)


def parts(formula: Formula) -> list[Formula]:
    """Every subformula, left to right, with operands before their connective."""
    found, pending = [], [formula]
    while pending:
        part = pending.pop()
        found.append(part)
        if isinstance(part, Connective):
            pending += part.operands
    return found[::-1]


def fold(formula: Formula, value: Callable[[Formula, list[T]], T]) -> T:
    """Computes `value(part, its operands' values)` from the atoms up."""
    values: list[T] = []
    for part in parts(formula):
        first = len(values) - (len(part.operands) if isinstance(part, Connective) else 0)
        values[first:] = [value(part, values[first:])]
    return values[0]


def labels_read(formulas: Iterable[Formula]) -> list[str]:
    """The labels that the formulas read, in the order of their first appearance."""
    atoms = (part for formula in formulas for part in parts(formula) if isinstance(part, Holds))
    return list(dict.fromkeys(atom.label for atom in atoms))


def holds(guard: Formula, columns: Mapping[str, Bools], count: int) -> Bools:
    """Whether the guard holds on each of `count` label sets. `columns` has each label's truth."""

    def value(part: Formula, operands: list[Bools]) -> Bools:
        if isinstance(part, Holds):
            return columns[part.label]
        assert isinstance(part, Connective)
        if part.operator == "not":
            return ~operands[0]
        if not operands:
            return np.full(count, part.operator == "and")
        combined: Bools = (np.all if part.operator == "and" else np.any)(operands, axis=0)
        return combined

    return fold(guard, value).copy()


def holds_on(guard: Formula, labels: Container[str]) -> bool:
    """Whether the guard holds on one label set."""

    def value(part: Formula, operands: list[bool]) -> bool:
        if isinstance(part, Holds):
            return part.label in labels
        assert isinstance(part, Connective)
        if part.operator == "not":
            return not operands[0]
        return all(operands) if part.operator == "and" else any(operands)

    return fold(guard, value)
