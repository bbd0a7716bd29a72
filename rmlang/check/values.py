"""What an expression stands for while it is checked, its type, and the folding of constants."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any, Literal, NamedTuple, TypeAlias

import numpy as np

from rmlang import limits
from rmlang.diagnostics import RmlangError, error, spell_names
from rmlang.ir.evaluate import folded
from rmlang.ir.expressions import (
    DIRECTION,
    Apply,
    Constant,
    Enum,
    Expression,
    Lookup,
    Operator,
    Type,
)
from rmlang.syntax.tree import Node

Table: TypeAlias = np.ndarray[Any, Any]


class Range(NamedTuple):
    low: Expression
    high: Expression


class Items:
    """A list. Lists exist only here: the IR has their items, or a table of them."""

    def __init__(self, values: Sequence["Value"], at: Node) -> None:
        self.values = values
        inner = [value for value in values if isinstance(value, Items)]
        self.size: int = len(values) + sum(items.size for items in inner)
        self.depth: int = 1 + max((items.depth for items in inner), default=0)
        self.is_constant: bool = all(
            value.is_constant if isinstance(value, Items) else isinstance(value, Constant)
            for value in values
        )
        limits.LIST_ITEMS.require(self.size, "this list", at.span)
        limits.NESTING.require(self.depth, "this list", at.span)

    @cached_property
    def table(self) -> Table | None:
        """The items as an array, if they are constant numbers in rows of one length."""
        if not self.values or self.depth > 8:
            return None
        numbers = [v.value for v in self.values if isinstance(v, Constant) and is_number(v)]
        if len(numbers) == len(self.values):
            return np.array(numbers)
        rows = [v.table for v in self.values if isinstance(v, Items) and v.table is not None]
        if len(rows) == len(self.values) and len({row.shape for row in rows}) == 1:
            return np.array(rows)
        return None


Value: TypeAlias = Expression | Items | Range
Wanted: TypeAlias = Literal["bool", "int", "number", "cell"]

_NAMES = {
    "bool": "a condition",
    "int": "an integer",
    "real": "a real number",
    "number": "a number",
    "cell": "a cell character",
}


def is_number(expression: Expression) -> bool:
    return expression.type in ("int", "real")


def number_type(operands: Sequence[Expression]) -> Type:
    return "real" if any(operand.type == "real" for operand in operands) else "int"


def describe_type(kind: Type | Wanted) -> str:
    if not isinstance(kind, Enum):
        return _NAMES[kind]
    if kind is DIRECTION:
        return "a direction"
    members = spell_names(kind.members[:20], "or")
    return members if len(kind.members) == 1 else f"one of {members}"


def describe(value: Value) -> str:
    if isinstance(value, Items | Range):
        return "a list" if isinstance(value, Items) else "a range"
    return describe_type(value.type)


def mismatch(wanted: str, value: Value, node: Node, hint: str | None = None) -> RmlangError:
    is_text = node.kind == "STRING" and isinstance(value, Items)
    found = "text of another length" if is_text else describe(value)
    return error("type", f"expected {wanted}, but this is {found}", node.span, hint=hint)


def single(value: Value, node: Node) -> Expression:
    """A value that is no list or range."""
    if not isinstance(value, Items | Range):
        return value
    if node.kind == "STRING":
        raise mismatch("one character", value, node, 'to allow several, write `cell in "AB"`')
    hint = "`[i]` picks an item of a list, and `in` asks whether a list or range holds a value"
    if node.kind == "list" and len(node.children) == 1:
        hint = "a list of N equal items is written `[0.1 for i in 1..N]`"
    raise mismatch("a single value", value, node, hint)


def expect(value: Value, wanted: Wanted, node: Node) -> Expression:
    expression = single(value, node)
    if expression.type == wanted or (wanted == "number" and is_number(expression)):
        return expression
    raise mismatch(_NAMES[wanted], value, node, _conversion_hint(expression, wanted, node))


def _conversion_hint(expression: Expression, wanted: Wanted, node: Node) -> str | None:
    text = node.span.text if node.end - node.start < 30 and "\n" not in node.span.text else "..."
    if wanted == "cell":
        return 'a cell character stands in double quotes: `"A"`'
    if wanted == "bool":
        if isinstance(expression, Constant) and expression.type == "int":
            return "the constant conditions are `true` and `false`"
        if expression.type == "cell":
            return 'to allow several characters, write `cell in ("A", "B")`'
        return "compare it with something, by `==`, `<` or `in`"
    if expression.type == "bool":
        return f"to count it, write `(1 if {text} else 0)`"
    if isinstance(expression.type, Enum):
        return f"`index({text})` is its number"
    if isinstance(expression, Constant) and expression.type == "real" and "/" not in text:
        return None if node.kind == "NUMBER" else f"`{text}` is {expression.value}"
    if expression.type == "real":
        return "`/` always gives a real number; `//`, `floor` and `ceil` give integers"
    return None


def apply(operator: Operator, operands: Sequence[Expression], kind: Type, at: Node) -> Expression:
    return folded(Apply(operator, tuple(operands), kind, at.span))


def look_up(
    table: Table, indices: Sequence[Expression], kind: Type, at: Node, missing: str | None = None
) -> Expression:
    return folded(Lookup(table, tuple(indices), kind, at.span, missing))
