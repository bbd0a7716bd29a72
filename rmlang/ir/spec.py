"""A whole spec: its chosen world and machine, and the tests that it carries."""

from collections.abc import Mapping
from typing import Any, TypeAlias

from attrs import frozen

from rmlang.diagnostics import Diagnostic, Source, Span
from rmlang.ir.formulas import Formula
from rmlang.ir.machine import Machine
from rmlang.ir.objective import Objective
from rmlang.ir.world import World


@frozen
class TraceStep:
    """`on LABELS [-> STATE] [reward R]`: feed one label set, and expect what is stated."""

    labels: tuple[str, ...]
    state: str | None  # which may cover several unfolded states
    reward: float | None
    span: Span


@frozen
class Property:
    """`expect FORMULA` holds of every trace. `never F before G` is lowered to one."""

    formula: Formula
    span: Span


@frozen
class ExpectedFigure:
    """`gain G [within E]`, or `value V [within E]` for the optimal value under the objective."""

    kind: str  # "gain" or "value"
    amount: float
    tolerance: float  # without `within`, it depends on how the amount is written
    span: Span


Claim: TypeAlias = TraceStep | Property | ExpectedFigure


@frozen
class Test:
    """`test "name" [when CONDITION] { CLAIMS }`. Its steps make one trace from the start."""

    name: str
    claims: tuple[Claim, ...]
    applies: bool  # whether the params meet its `when`, and leave it a claim
    span: Span


@frozen(eq=False)
class Spec:
    world: World | None
    machine: Machine | None
    tests: tuple[Test, ...]  # of the file itself, never of its imports
    params: Mapping[str, Any]  # every param with its value, as JSON would hold it
    overrides: Mapping[str, str]  # the params given from outside, with their values as text
    sources: tuple[Source, ...]  # the file itself, then its imports and maps
    warnings: tuple[Diagnostic, ...]
    objective: Objective | None = None  # None if it is neither stated nor given from outside
    is_part: bool = False  # whether the machine is a part of one of the spec's sums
