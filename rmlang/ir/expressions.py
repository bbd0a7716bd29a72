"""Typed expressions over an observation, an action and the next observation.

Enum members, actions and directions are their index, and a cell character is its code point. A
`let` is one node shared by all its uses, so nodes compare by identity and walkers must memoise.
"""

from typing import Any, Literal, TypeAlias

import numpy as np
from attrs import frozen

from rmlang.diagnostics import Span


@frozen(cache_hash=True)
class Enum:
    members: tuple[str, ...]


Type: TypeAlias = Literal["bool", "int", "real", "cell"] | Enum

DIRECTION = Enum(("up", "right", "down", "left"))

# `and`, `or`, `+`, `*`, `min` and `max` take any number of operands. `if` takes (condition, then,
# else). `select` takes an index and the items of a list. `in` takes a value and the candidates.
# `and`, `or`, `if` and `select` ignore a fault in an operand that does not decide the result.
Operator: TypeAlias = Literal[
    "+", "-", "*", "/", "//", "%", "**", "negate",
    "==", "!=", "<", "<=", ">", ">=", "in",
    "and", "or", "not", "if", "select",
    "min", "max", "abs", "floor", "ceil", "exp", "log", "sqrt", "comb",
]  # fmt: skip


@frozen(eq=False)
class Constant:
    value: bool | int | float
    type: Type
    span: Span | None = None


@frozen(eq=False)
class Read:
    """The world's variable number `variable`, in o or, if primed, in o'.

    A variable of the machine is read only before the machine is unfolded, and by tests.
    """

    variable: int
    primed: bool
    type: Type
    span: Span | None = None
    of_machine: bool = False


@frozen(eq=False)
class Action:
    type: Type
    span: Span | None = None


@frozen(eq=False)
class Apply:
    operator: Operator
    operands: tuple["Expression", ...]
    type: Type
    span: Span | None = None


@frozen(eq=False)
class Lookup:
    """`table[indices]`, for constant lists, `cell`, `move` and turns of a direction.

    An index out of range is a fault. If `missing` is given, so is a negative entry, and
    `missing` is the cause of either ("this action is not a direction").
    """

    table: np.ndarray[Any, Any]
    indices: tuple["Expression", ...]
    type: Type
    span: Span | None = None
    missing: str | None = None


Expression: TypeAlias = Constant | Read | Action | Apply | Lookup
