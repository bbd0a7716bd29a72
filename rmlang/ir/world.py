"""A world as its spec describes it."""

from attrs import frozen

from rmlang.arrays import Bools, Int64s
from rmlang.diagnostics import Span
from rmlang.ir.expressions import Expression, Type


@frozen
class Variable:
    """A variable with the values `low..high`: 0..1 for a bool, and an enum's indices."""

    name: str
    type: Type
    low: int
    high: int
    initial: int | None = None
    span: Span | None = None


@frozen(eq=False)
class Grid:
    """A map. `row` and `col` are the numbers of the variables that it declares."""

    cells: Int64s  # [height, width], code points
    is_wall: Bools  # [height, width]: thick walls, which are no observations
    is_blocked: Bools  # [height, width, direction]: by a wall of either kind, or the edge
    row: int
    col: int


@frozen(eq=False)
class Update:
    variable: int
    value: Expression
    span: Span


@frozen(eq=False)
class Outcome:
    probability: Expression | None  # None takes the remaining mass: `else`, or a lone outcome
    updates: tuple[Update, ...]
    span: Span


@frozen(eq=False)
class Rule:
    actions: tuple[int, ...]
    condition: Expression | None
    outcomes: tuple[Outcome, ...]
    span: Span  # of its head; the rules that one loop makes share it


@frozen(eq=False)
class Label:
    name: str  # with its indices: `petal[3]`
    condition: Expression
    span: Span | None


@frozen(eq=False)
class World:
    name: str
    variables: tuple[Variable, ...]
    actions: tuple[str, ...]
    start: Expression | None
    rules: tuple[Rule, ...]
    labels: tuple[Label, ...]
    grid: Grid | None
    span: Span  # of its name
