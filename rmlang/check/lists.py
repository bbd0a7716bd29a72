"""Lists and ranges: their items, indexing, and `in`."""

from collections.abc import Iterable, Iterator, Sequence
from functools import lru_cache
from math import prod
from typing import NamedTuple

import numpy as np

from rmlang.arrays import Int64s
from rmlang.check.dependencies import constant
from rmlang.check.enums import comparable, contains, convert, member, unify
from rmlang.check.names import Name, Names
from rmlang.check.scope import Scope
from rmlang.check.values import Items, Range, Value, apply, expect, look_up, mismatch, single
from rmlang.diagnostics import error
from rmlang.ir.expressions import DIRECTION, Constant, Enum, Expression, Operator
from rmlang.syntax.tree import Node


class Operand(NamedTuple):
    value: Value
    node: Node


def integers(value: Range, node: Node, scope: Scope) -> range:
    low, high = (int(constant(end, "a range", node, scope)) for end in value)
    return range(low, high + 1)


def length_and_items(value: Value, node: Node, scope: Scope) -> tuple[int, Iterable[Value]]:
    """The length of a list or a range, and its items, which a range makes only as they are read."""
    if isinstance(value, Items):
        return len(value.values), value.values
    if not isinstance(value, Range):
        raise mismatch("a list or a range", value, node, "a range includes both ends: `0..N-1`")
    numbers = integers(value, node, scope)
    return max(numbers.stop - numbers.start, 0), (Constant(number, "int") for number in numbers)


def items(value: Value, node: Node, scope: Scope) -> Sequence[Value]:
    if isinstance(value, Items):
        return value.values
    length, listed = length_and_items(value, node, scope)
    scope.expand(length, node)
    return list(listed)


def place_in_enum(value: Expression, node: Node, scope: Scope) -> tuple[Expression, Enum]:
    """A member's place in its declaration, from 0, and the enum that is declared there."""
    context, enum = scope.context, value.type
    assert isinstance(enum, Enum)
    declared = [*context.enums, *([context.actions.get(node)[1]] if context.actions else [])]
    if enum not in declared:
        owners = {other for other in declared if contains(other, enum)}
        if len(owners) > 1 or not (owners or contains(DIRECTION, enum)):
            message = "this does not belong to just one enum, so it has no one number"
            raise error("ambiguous", message, node.span)
        enum = owners.pop() if owners else DIRECTION
    return look_up(_counting(len(enum.members)), [convert(value, enum, node)], "int", node), enum


@lru_cache(maxsize=16)
def _counting(length: int) -> Int64s:
    return np.arange(length, dtype=np.int64)


def list_indices(listed: Operand, indices: Sequence[Operand], scope: Scope) -> Iterator[Expression]:
    """The indices as integers. An action or an enum member needs a list with an item for each."""
    level = listed.value
    for value, node in indices:
        if isinstance(single(value, node).type, Enum) and isinstance(level, Items):
            place, enum = place_in_enum(single(value, node), node, scope)
            if len(level.values) != len(enum.members):
                counts = f"{len(enum.members)} values, but the list has {len(level.values)} items"
                hint = "give the list one item for each, in their order"
                raise error("type", f"this has {counts}", node.span, hint=hint)
            yield place
        else:
            yield expect(value, "int", node)
        level = level.values[0] if isinstance(level, Items) and level.values else level


def subscript(listed: Operand, indices: Sequence[Expression], at: Node, scope: Scope) -> Value:
    value, node = listed
    if not indices:
        return value
    if not isinstance(value, Items | Range):
        raise error("type", "this has more indices than the list has levels", at.span)
    choices, index = items(value, node, scope), indices[0]
    if isinstance(index, Constant) and 0 <= index.value < len(choices):
        return subscript(Operand(choices[int(index.value)], node), indices[1:], at, scope)
    table = value.table if isinstance(value, Items) else None
    if table is not None and table.ndim == len(indices):
        return look_up(table, indices, "real" if table.dtype.kind == "f" else "int", at)
    if not choices:
        raise error("index-out-of-range", "an empty list has no item", at.span)
    picked = [subscript(Operand(choice, node), indices[1:], at, scope) for choice in choices]
    return _select(index, picked, at, scope)


def _select(index: Expression, choices: Sequence[Value], at: Node, scope: Scope) -> Value:
    scope.expand(len(choices), at)
    if isinstance(choices[0], Items):
        rows = [items(choice, at, scope) for choice in choices]
        if len(set(map(len, rows))) > 1:
            message = "a variable cannot choose among lists of different lengths"
            raise error("type", message, at.span, hint="repeat an item to fill the shorter ones")
        return Items([_select(index, column, at, scope) for column in zip(*rows, strict=True)], at)
    unified, kind = unify([single(choice, at) for choice in choices], [at] * len(choices))
    return apply("select", [index, *unified], kind, at)


def membership(needle: Operand, haystack: Operand, at: Node, scope: Scope) -> Expression:
    value, node = haystack
    if isinstance(value, Range):
        number = expect(needle.value, "int", needle.node)
        pairs = (value.low, number), (number, value.high)
        return apply("and", [apply("<=", pair, "bool", at) for pair in pairs], "bool", at)
    is_one = node.kind in ("group", "STRING") and not isinstance(value, Items)
    candidates = [value] if is_one else items(value, node, scope)
    if not candidates:
        return Constant(False, "bool", at.span)
    if node.kind != "list":
        scope.expand(len(candidates), node)
    nodes = [needle.node, *(node.children if node.kind == "list" else [node] * len(candidates))]
    values = list(map(single, [needle.value, *candidates], nodes))
    return apply("in", comparable(values, nodes), "bool", at)


def equality(sign: Operator, left: Operand, right: Operand, at: Node, scope: Scope) -> Expression:
    """`==` or `!=`. Two lists are equal if they have the same length and equal items."""
    if not isinstance(left.value, Items) or not isinstance(right.value, Items):
        operands = comparable([single(*left), single(*right)], [left.node, right.node])
        return apply(sign, operands, "bool", at)
    scope.expand(len(left.value.values), at)
    parts = [
        equality("==", Operand(first, left.node), Operand(second, right.node), at, scope)
        for first, second in zip(left.value.values, right.value.values, strict=False)
    ]
    same_length = Constant(len(left.value.values) == len(right.value.values), "bool")
    equal = apply("and", [same_length, *parts], "bool", at)
    return equal if sign == "==" else apply("not", [equal], "bool", at)


def action_at(
    base: str, indices: Sequence[Expression], actions: tuple[Names, Enum], at: Node, scope: Scope
) -> Expression:
    """An indexed action, such as `arm[i]` or `arm[x + 1]`."""
    names, action_type = actions
    fixed = tuple(int(index.value) for index in indices if isinstance(index, Constant))
    if len(fixed) == len(indices) and Name(base, fixed, at) in names:
        return member(str(Name(base, fixed, at)), at)
    family = {key: n for key, n in names.families.get(base, {}).items() if len(key) == len(indices)}
    if not family:
        names.number(Name(base, fixed if len(fixed) == len(indices) else (0,) * len(indices), at))
    lows = [min(axis) for axis in zip(*family, strict=True)]
    shape = [max(axis) - low + 1 for axis, low in zip(zip(*family, strict=True), lows, strict=True)]
    scope.expand(prod(shape) // 10, at)
    table = np.full(shape, -1, dtype=np.int64)
    table[tuple((np.array(list(family)) - lows).T)] = list(family.values())
    pairs = zip(indices, lows, strict=True)
    places = [apply("-", [index, Constant(low, "int")], "int", at) for index, low in pairs]
    missing = f"there is no such action, as {names.hint(base)}"
    return look_up(table, places, action_type, at, missing)
