"""Bringing values to one type. Enums, actions and directions match by the names of their members.

A bare member such as `hall` is of a type with that one member, and so fits every enum that has it.
"""

from collections.abc import Sequence
from functools import lru_cache

import numpy as np

from rmlang.check.values import describe_type, expect, is_number, look_up, mismatch, number_type
from rmlang.diagnostics import did_you_mean
from rmlang.ir.expressions import DIRECTION, Constant, Enum, Expression, Type
from rmlang.syntax.tree import Node

COMPASS = ("north", "east", "south", "west")
DIRECTION_NAMES = DIRECTION.members + COMPASS
_SYNONYM = dict(zip(DIRECTION_NAMES, COMPASS + DIRECTION.members, strict=True))


def member(name: str, at: Node) -> Constant:
    return Constant(0, Enum((name,)), at.span)


@lru_cache(maxsize=256)
def positions(enum: Enum) -> dict[str, int]:
    return {name: position for position, name in enumerate(enum.members)}


def _position(name: str, source: Enum, target: Enum) -> int:
    known = positions(target)
    if name not in known and (source is DIRECTION or target is DIRECTION):
        name = _SYNONYM.get(name, name)
    return known.get(name, -1)


def contains(target: Enum, source: Enum) -> bool:
    return source is target or all(_position(n, source, target) >= 0 for n in source.members)


def convert(value: Expression, target: Type, node: Node, comparing: bool = False) -> Expression:
    """A value as one of type `target`. In a comparison, a member that it lacks is just unequal."""
    if not isinstance(target, Enum):
        is_numeric = comparing and target == "int"
        return expect(value, "number" if target == "real" or is_numeric else target, node)
    source = value.type
    if source == target:
        return value
    if not isinstance(source, Enum):
        hint = "a member's name takes no quotes" if source == "cell" else None
        raise mismatch(describe_type(target), value, node, hint)
    if isinstance(value, Constant):
        name = source.members[int(value.value)]
        if (position := _position(name, source, target)) < 0:
            hint = did_you_mean(name, target.members[:1000])
            raise mismatch(describe_type(target), member(name, node), node, hint)
        return Constant(position, target, value.span)
    table = np.array([_position(name, source, target) for name in source.members], np.int64)
    if (table < 0).all():
        raise mismatch(describe_type(target), value, node)
    is_total = comparing or (table >= 0).all()
    missing = f"this is not {describe_type(target)}"
    if target is DIRECTION:
        missing += ", so the step needs an earlier rule of its own"
    return look_up(table, [value], target, node, None if is_total else missing)


def unify(values: Sequence[Expression], nodes: Sequence[Node]) -> tuple[list[Expression], Type]:
    """The values in one type that holds them all, for the branches of `if` or a list's items."""
    common = values[0].type
    if is_number(values[0]):
        common = number_type(values)
    elif isinstance(common, Enum):
        enums = [value.type for value in values if isinstance(value.type, Enum)]
        common = max(enums, key=lambda enum: len(enum.members))
        if not all(contains(common, enum) for enum in enums):
            common = Enum(tuple(dict.fromkeys(name for enum in enums for name in enum.members)))
    return [convert(value, common, node) for value, node in zip(values, nodes, strict=True)], common


def comparable(values: Sequence[Expression], nodes: Sequence[Node]) -> list[Expression]:
    """The values in a type in which `==` can compare them."""
    varying = next((value for value in values if not isinstance(value, Constant)), None)
    if varying is None:
        return unify(values, nodes)[0]
    pairs = zip(values, nodes, strict=True)
    return [convert(value, varying.type, node, comparing=True) for value, node in pairs]
