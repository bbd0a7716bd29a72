"""The shapes of confidence set. Each is made from plain functions, which rmlang compiles.

A function may take one more argument, `t`: the time, rounded up to a power of 2.
"""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import Any, ClassVar, TypeAlias

from attrs import fields, frozen

from rmlang.jit import inlined, signed
from rmlang.learners.compiling.sets import argument_count
from rmlang.learners.confidence import bernstein_bounds, kl_radius, l1_radius
from rmlang.planning.backups import INTERVALS, KL_BALL, L1_BALL, Backup
from rmlang.records import Record, Records

Radius: TypeAlias = Callable[..., float]  # (n, outcomes, delta)
Bounds: TypeAlias = Callable[..., tuple[float, float]]  # (count, n, outcomes, delta)
# Makes a row's set from (row, cells, outcomes, delta, t, scale).
# It returns False if the radius or the bounds are invalid, or allow no distribution.
BoundRow: TypeAlias = Callable[[Record, Records, int, float, int, float], bool]
ROUNDING = 1e-9


class ConfidenceSet(ABC):
    backup: ClassVar[Backup]

    def __attrs_post_init__(self) -> None:
        for role, function in self.functions().items():
            argument_count(role, function)

    def functions(self) -> dict[str, Any]:
        roles = (field.name for field in fields(type(self)))  # type: ignore[arg-type]
        return {role: getattr(self, role) for role in roles}

    @staticmethod
    @abstractmethod
    def bounder(*functions: Any) -> BoundRow:
        """The function that makes a row's set, given compiled functions and argument counts."""


@frozen
class L1Ball(ConfidenceSet):
    """The p with ‖p̂ − p‖₁ ≤ radius(n, outcomes, delta)."""

    radius: Radius = l1_radius
    backup = L1_BALL

    @staticmethod
    def bounder(*functions: Any) -> BoundRow:
        return _ball(2.0, *functions[0])


@frozen
class KLBall(ConfidenceSet):
    """The p with KL(p̂‖p) ≤ radius(n, outcomes, delta)."""

    radius: Radius = kl_radius
    backup = KL_BALL

    @staticmethod
    def bounder(*functions: Any) -> BoundRow:
        return _ball(math.inf, *functions[0])


def _ball(widest: float, radius: Radius, arguments: int) -> BoundRow:
    """The function that makes a row's ball. From the `widest` radius on, it holds everything."""

    def bound_row(
        row: Record, cells: Records, outcomes: int, delta: float, t: int, scale: float
    ) -> bool:
        size = radius(*(row.samples, outcomes, delta, t)[:arguments])
        row.radius = scale * size if scale else 0.0
        row.is_free = row.radius >= widest
        for index in range(row.first, row.first + row.seen):
            cells[index].mass = cells[index].count / row.samples
        return size >= 0

    return bound_row


@inlined
def no_limit(n: int, outcomes: int, delta: float) -> float:
    return math.inf


@frozen
class Intervals(ConfidenceSet):
    """The p that give each outcome a probability within bounds(count, n, outcomes, delta).

    They may also be held to an L1 ball of radius(n, outcomes, delta), and to a total of
    unseen_mass(n, seen, delta) on the outcomes that the samples have not shown.
    """

    bounds: Bounds = bernstein_bounds
    radius: Radius = no_limit
    unseen_mass: Radius = no_limit
    backup = INTERVALS

    @staticmethod
    def bounder(*functions: Any) -> BoundRow:
        (bounds, of_bounds), (radius, of_radius), (unseen_mass, of_unseen_mass) = functions

        def bound_row(
            row: Record, cells: Records, outcomes: int, delta: float, t: int, scale: float
        ) -> bool:
            n, seen = row.samples, signed(row.seen)
            size = radius(*(n, outcomes, delta, t)[:of_radius])
            total = unseen_mass(*(n, seen, delta, t)[:of_unseen_mass])
            row.radius = min(scale * size, 4.0) if scale else 0.0
            row.unseen_total = min(scale * total, 1.0) if scale else 0.0
            is_sound, least, most, row.is_free = size >= 0 and total >= 0, 0.0, 0.0, True

            # The last turn is for all the outcomes that have not been seen.
            for place in range(seen + 1):
                count = cells[row.first + place].count if place < seen else 0
                low, high = bounds(*(count, n, outcomes, delta, t)[:of_bounds])
                is_sound &= low <= high and low <= 1 and high >= 0
                mass, alike = count / n, 1 if place < seen else outcomes - seen
                least, most = least + alike * max(low, 0.0), most + alike * min(high, 1.0)
                lower, upper = _scaled(mass, low, scale), _scaled(mass, high, scale)
                row.is_free &= lower == 0 and upper == 1
                if place < seen:
                    cell = cells[row.first + place]
                    cell.mass, cell.lower, cell.upper = mass, lower, upper
                else:
                    row.unseen_lower, row.unseen_upper = lower, upper
            row.is_free &= row.radius >= 2 and row.unseen_total == 1
            return is_sound and least <= 1 + ROUNDING and most >= 1 - ROUNDING

        return bound_row


@inlined
def _scaled(mass: float, end: float, scale: float) -> float:
    """An end of an interval within [0, 1], `scale` times as far from the estimate."""
    moved = end if scale == 1 else mass + scale * (end - mass) if scale else mass
    return min(max(moved, 0.0), 1.0)
