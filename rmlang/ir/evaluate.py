"""The value of an expression at one point, with Python's semantics and located faults.

Unlike in Python, a result that is not finite, an integer past 63 bits and a negative index are
faults. `ir.vectorised` does the same for many points, and leaves it to this module to explain one.
"""

import math
import operator
from collections.abc import Callable, Sequence
from typing import Any, TypeAlias

from rmlang import limits
from rmlang.diagnostics import RmlangError, error
from rmlang.ir.expressions import Action, Apply, Constant, Expression, Lookup, Read
from rmlang.ir.walk import Visit, fold, operands, visit_operands

Number: TypeAlias = bool | int | float

ARITHMETIC: dict[str, Callable[[Any, Any], Any]] = {
    "+": operator.add, "-": operator.sub, "*": operator.mul, "/": operator.truediv,
    "//": operator.floordiv, "%": operator.mod, "**": operator.pow,
}  # fmt: skip
COMPARISONS: dict[str, Callable[[Any, Any], Any]] = {
    "==": operator.eq, "!=": operator.ne, "<": operator.lt,
    "<=": operator.le, ">": operator.gt, ">=": operator.ge,
}  # fmt: skip
# The comparison that holds with the two sides swapped.
MIRRORED = {"==": "==", "!=": "!=", "<": ">", "<=": ">=", ">": "<", ">=": "<="}
_FUNCTIONS: dict[str, Callable[..., Any]] = {
    **COMPARISONS,
    "negate": operator.neg, "not": operator.not_, "abs": abs,
    "floor": math.floor, "ceil": math.ceil,
    "min": lambda *values: min(values), "max": lambda *values: max(values),
    "in": lambda value, *candidates: value in candidates,
}  # fmt: skip


def _combinations(n: int, k: int) -> int:
    # With so many on each side the result is too large, and could take long to compute.
    if min(k, n - k) > limits.INTEGER_BITS.most:
        return 1 << limits.INTEGER_BITS.most
    return math.comb(n, k)


# Functions that have no value for some arguments, each with what it needs of them.
PARTIAL_FUNCTIONS: dict[str, tuple[Callable[..., Number], str]] = {
    "exp": (math.exp, "a number below 709.78, or it is too large to represent"),
    "log": (math.log, "a number above 0"),
    "sqrt": (math.sqrt, "a number of 0 or more"),
    "comb": (_combinations, "integers of 0 or more"),
}


def constant_value(expression: Expression) -> Number:
    """The value of an expression that reads nothing."""
    return value_at(expression, (), 0, ())


def folded(expression: Apply | Lookup) -> Expression:
    """The expression as a constant, if its operands are constants and it has a value."""
    for operand in operands(expression):
        if type(operand) is not Constant:
            return expression
    try:
        return Constant(constant_value(expression), expression.type, expression.span)
    except RmlangError:
        # As in `1 / N if N > 0 else 0`, the fault counts only if the value is ever needed.
        return expression


def value_at(
    expression: Expression, source: Sequence[int], action: int, arrival: Sequence[int]
) -> Number:
    """The value on one step, from the valuation `source` to the valuation `arrival`."""

    # Unquoted, the annotation would be computed at each call, which takes a fifth of the time.
    def visit(node: Expression) -> "Visit[Number]":
        value: Number
        if isinstance(node, Constant):
            value = node.value
        elif isinstance(node, Read):
            value = (arrival if node.primed else source)[node.variable]
        elif isinstance(node, Action):
            value = action
        elif isinstance(node, Lookup):
            value = yield from _look_up(node)
        else:
            value = yield from _apply(node)
        if node.type == "real":
            return float(value)
        return bool(value) if node.type == "bool" else _fitting(int(value), node)

    return fold(expression, visit, {})


def _look_up(node: Lookup) -> Visit[Number]:
    place = []
    for operand, size in zip(node.indices, node.table.shape, strict=True):
        index = yield operand
        if node.missing is not None and not 0 <= index < size:
            raise error("no-value", node.missing, node.span)
        place.append(_index(index, size, node))
    value: Number = node.table[tuple(place)].item()
    if node.missing is not None and value < 0:
        raise error("no-value", node.missing, node.span)
    return value


def _apply(node: Apply) -> Visit[Number]:
    name, parts = node.operator, node.operands
    if name in ("and", "or"):
        decisive = name == "or"
        for operand in parts:
            if bool((yield operand)) == decisive:
                return decisive
        return not decisive
    if name == "if":
        return (yield parts[1 if (yield parts[0]) else 2])
    if name == "select":
        return (yield parts[1 + _index((yield parts[0]), len(parts) - 1, node)])
    values = yield from visit_operands(node)
    if name in PARTIAL_FUNCTIONS:
        return _call_partial(node, values)
    if name not in ARITHMETIC:
        result: Number = _FUNCTIONS[name](*values)
        return result
    result = float(values[0]) if node.type == "real" else values[0]
    for value in values[1:]:
        result = _calculate(node, result, value)
    return result


def _call_partial(node: Apply, values: Sequence[Number]) -> Number:
    function, needs = PARTIAL_FUNCTIONS[node.operator]
    try:
        return function(*values)
    except (ValueError, OverflowError):
        call = f"{node.operator}({', '.join(f'{value:.12g}' for value in values)})"
        raise error("not-a-number", f"`{call}` needs {needs}", node.span) from None


def _calculate(node: Apply, left: Number, right: Number) -> Number:
    if node.operator == "**" and node.type != "real":
        if right < 0:
            message = f"the integer {left} is raised to the negative power {right}"
            hint = f"for a fraction, make the base real, as in `{left}.0`"
            raise error("negative-power", message, node.span, hint=hint)
        if abs(left) > 1:
            right = min(right, limits.INTEGER_BITS.most + 1)  # too large either way
    try:
        result: Number | complex = ARITHMETIC[node.operator](left, right)
    except ZeroDivisionError:
        raise error("division-by-zero", "division by zero", node.span) from None
    except OverflowError:
        result = math.inf
    if isinstance(result, int):
        return _fitting(result, node)
    if isinstance(result, complex):
        message = f"the negative number {left:g} is raised to the fractional power {right:g}"
        raise error("not-a-number", message, node.span)
    if not math.isfinite(result):
        raise error("not-a-number", "this number is too large to represent", node.span)
    return result


def _fitting(value: int, node: Expression) -> int:
    limits.INTEGER_BITS.require(value.bit_length(), "this number", node.span)
    return value


def _index(index: Number, size: int, node: Expression) -> int:
    if not 0 <= index < size:
        within = f"0..{size - 1}" if size else "an empty list"
        raise error("index-out-of-range", f"index {index} is outside {within}", node.span)
    return int(index)
