"""Formulas over labels: guards, and with the temporal operators, goals and properties."""

from typing import Literal, TypeAlias

from attrs import field, frozen

from rmlang.diagnostics import Span
from rmlang.ir.expressions import Expression


@frozen
class Holds:
    label: str
    span: Span | None = field(default=None, eq=False)


@frozen
class Pays:
    """In a property only: the step's mean reward compares so with `amount`."""

    comparison: Literal["==", "!=", "<", "<=", ">", ">="]
    amount: float


@frozen
class Enters:
    """In a property only: the step leaves the machine in a state that this name covers."""

    state: str


@frozen
class Satisfies:
    """In a property only: the step leaves the machine's variables meeting this condition."""

    condition: Expression


@frozen(cache_hash=True)
class Connective:
    """A Boolean or temporal operator with its operands.

    `and` and `or` take any number of operands, `until` and `then` two, and the others one.
    `then` is how a `sequence` joins its parts. Its second operand must hold from the step after
    the shortest stretch of the trace that satisfies its first.
    """

    operator: Literal["and", "or", "not", "eventually", "always", "next", "until", "then"]
    operands: tuple["Formula", ...]
    span: Span | None = field(default=None, eq=False)


Observed: TypeAlias = Pays | Enters | Satisfies  # what a property says of the machine itself
Formula: TypeAlias = Holds | Observed | Connective

TRUE = Connective("and", ())
FALSE = Connective("or", ())
