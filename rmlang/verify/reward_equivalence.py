"""Whether two machines' rewards have the same distribution, however they are written."""

import math
from collections.abc import Callable, Iterable
from functools import cache
from typing import NamedTuple

import numpy as np

from rmlang.diagnostics import error
from rmlang.ir.machine import Reward
from rmlang.model.machine import BERNOULLI, NORMAL, UNIFORM, MachineTable
from rmlang.model.world import World
from rmlang.verify.cases import Paid
from rmlang.verify.rewards import Noise, fixed_reward, reads_world, reward_table, slot_reward

WorldOf = Callable[[], World] | None  # builds a machine's world, if it has one
_Terms = list[tuple[float, Noise]]
_ROUNDING = 1e-13


class Mismatch(NamedTuple):
    """Where two rewards differ. The names are None if the rewards do not read the world."""

    observation: str | None = None
    action: str | None = None


class RewardComparison:
    """Compares what a first machine pays with what a second does."""

    def __init__(self, first: WorldOf, second: WorldOf) -> None:
        self._worlds = first, second
        self._table = cache(self._tabulate)
        self._reads_world = cache(reads_world)

    def mismatch(self, first: Paid, second: Paid) -> Mismatch | None:
        if not any(map(self._reads_world, first + second)):
            are_alike = _alike([*map(fixed_reward, first)], [*map(fixed_reward, second)])
            return None if are_alike else Mismatch()
        sides = [(side, reward) for side, paid in enumerate((first, second)) for reward in paid]
        world = self._shared_world([pair for pair in sides if self._reads_world(pair[1])])
        tables = [self._table(side, reward) for side, reward in sides]
        observation, action = np.indices((world.observation_count, len(world.actions)))
        slots = np.column_stack([table.slot(0, observation, action).ravel() for table in tables])
        for row in np.sort(np.unique(slots, axis=0, return_index=True)[1]).tolist():
            terms = list(map(slot_reward, tables, slots[row]))
            if not _alike(terms[: len(first)], terms[len(first) :]):
                o, a = divmod(row, len(world.actions))
                return Mismatch(world.observation_name(o), world.actions[a])
        return None

    def _world(self, side: int, reward: Reward) -> World:
        if (build := self._worlds[side]) is None:
            message = "this reward reads the world, and its machine came without one"
            hint = "compare machines of specs, as in `rmlang.load(path).machine`"
            raise error("reward-needs-world", message, reward.span, hint=hint)
        return build()

    def _shared_world(self, readers: list[tuple[int, Reward]]) -> World:
        one, other = self._world(*readers[0]), self._world(*readers[-1])
        names = [[(v.name, v.type) for v in world.variables] for world in (one, other)]
        is_same = names[0] == names[1] and one.actions == other.actions
        if not (is_same and np.array_equal(one.valuations, other.valuations)):
            message = (
                "this reward reads the world, and the two machines' worlds differ in their "
                "observations or actions"
            )
            raise error("reward-needs-world", message, readers[0][1].span)
        return one

    def _tabulate(self, side: int, reward: Reward) -> MachineTable:
        world = self._world(side, reward) if self._reads_world(reward) else None
        return reward_table(reward, world)


def _alike(first: _Terms, second: _Terms) -> bool:
    """Equal but for rounding, which grows with the terms that were added up."""
    if first == second:
        return True
    means = [mean for mean, _ in first] + [-mean for mean, _ in second]
    if abs(math.fsum(means)) > _ROUNDING * sum(map(abs, means)):
        return False
    one, other = (_normal_form(n for _, noise in side for n in noise) for side in (first, second))
    return len(one) == len(other) and all(
        a[0] == b[0] and math.isclose(a[1], b[1], rel_tol=_ROUNDING)
        for a, b in zip(one, other, strict=True)
    )


def _normal_form(noise: Iterable[tuple[int, float]]) -> list[tuple[int, float]]:
    """A list that two sums of independent noise share just if they have one distribution."""
    terms, deviation = [], 0.0
    for kind, size in noise:
        if kind == NORMAL:
            deviation = math.hypot(deviation, size)
        elif (kind, size) == (UNIFORM, 2):  # a fair coin chooses one of its halves
            terms += [(UNIFORM, 1.0), (BERNOULLI, 0.5)]
        elif (kind == UNIFORM and size > 0) or (kind == BERNOULLI and 0 < size < 1):
            terms.append((kind, size))
    return sorted([*terms, (NORMAL, deviation)])
