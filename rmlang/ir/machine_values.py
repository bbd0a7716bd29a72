"""Expressions that read a machine's variables, once those have values."""

from collections.abc import Sequence
from functools import lru_cache
from operator import itemgetter

import numpy as np
from attrs import evolve

from rmlang.ir.evaluate import Number, folded, value_at
from rmlang.ir.expressions import Apply, Constant, Enum, Expression, Lookup, Read
from rmlang.ir.vectorised import Evaluator
from rmlang.ir.walk import Visit, fold, nodes, rebuilt
from rmlang.ir.world import Variable

Valuation = tuple[int, ...]

_BLOCK = 256


def variables_read(expressions: Sequence[Expression]) -> list[int]:
    """The numbers of the machine's variables that they read."""
    reads = (node for node in nodes(expressions) if isinstance(node, Read) and node.of_machine)
    return sorted({node.variable for node in reads})


class Function:
    """An expression that reads only a machine's variables, as a function of their values.

    One value at a time is slow to compute. So it is computed for a block of neighbouring values of
    the widest variable that it reads, which is most often a counter.
    """

    def __init__(self, expression: Expression, variables: Sequence[Variable]) -> None:
        self._expression, self._count = expression, len(variables)
        read = sorted(variables_read([expression]), key=lambda v: _size(variables[v]))
        self._widest, self._others = (read or [0])[-1], read[:-1]
        self._values_of_others = itemgetter(*self._others) if self._others else lambda _: ()
        self._low = variables[self._widest].low
        self._length = min(_size(variables[self._widest]), _BLOCK)
        self._block = lru_cache(maxsize=1024)(self._compute)

    def __call__(self, valuation: Valuation) -> Number:
        block, place = divmod(valuation[self._widest] - self._low, self._length)
        value = self._block(self._values_of_others(valuation), block)[place]
        return value_at(self._expression, valuation, 0, ()) if value is None else value

    def _compute(self, others: Valuation | int, block: int) -> list[Number | None]:
        """The values in one block. None stands for a fault, which `value_at` explains."""
        valuations = np.zeros((self._length, self._count), np.int64)
        valuations[:, self._others] = others
        valuations[:, self._widest] = np.arange(self._length) + (self._low + block * self._length)
        data, fault = Evaluator(valuations, slice(None))(self._expression)
        values = np.broadcast_to(data, self._length)
        listed: list[Number | None] = (
            values if fault is None else np.where(fault, np.array(None), values)
        ).tolist()
        return listed


def _size(variable: Variable) -> int:
    return variable.high - variable.low + 1


def substituted(expression: Expression, valuation: Valuation) -> Expression:
    """The expression with constants for the machine's variables. It may still read the world."""

    def visit(node: Expression) -> Visit[Expression]:
        if isinstance(node, Read) and node.of_machine:
            return Constant(value_at(node, valuation, 0, ()), node.type, node.span)
        original, node = node, (yield from rebuilt(node))
        if node is original:
            return node
        node = _simplified(node) if isinstance(node, Apply) else node
        return folded(node) if isinstance(node, Apply | Lookup) else node

    return fold(expression, visit, {})


def _simplified(node: Apply) -> Expression:
    """Decide an `if` on a constant, and drop comparisons with members that the world lacks."""
    first, *others = node.operands
    if node.operator == "if" and isinstance(first, Constant):
        chosen = others[0 if first.value else 1]
        return chosen if chosen.type == node.type else node
    if node.operator in ("==", "!=", "in") and isinstance(first.type, Enum):
        others = [o for o in others if _may_equal(first, o) and _may_equal(o, first)]
        if not others:
            return Constant(node.operator == "!=", "bool", node.span)
        return evolve(node, operands=(first, *others))
    return node


def _may_equal(member: Expression, other: Expression) -> bool:
    """To be compared, a value is looked up in the other's enum. It is -1 if that lacks it."""
    if not isinstance(member, Constant):
        return True
    return member.value >= 0 and (not isinstance(other, Lookup) or member.value in other.table)
