"""What rewards pay, as far as labels alone decide it."""

import math
from collections.abc import Callable, Container
from functools import lru_cache
from itertools import accumulate
from typing import NamedTuple

import numpy as np

from rmlang.diagnostics import RmlangError, Span, error
from rmlang.ir.evaluate import constant_value
from rmlang.ir.formulas import TRUE
from rmlang.ir.machine import Machine, Reward, StepReward
from rmlang.ir.walk import reads
from rmlang.logic.diagrams import EVERYTHING, NOTHING
from rmlang.logic.guards import holds_on
from rmlang.logic.regions import Regions
from rmlang.model.machine import MachineTable
from rmlang.model.tabulate import tabulate
from rmlang.model.world import World

Noise = tuple[tuple[int, float], ...]  # the kind and size of each term, as in a MachineTable


class MeanRange(NamedTuple):
    """Bounds on a mean reward over all observations and actions."""

    low: float
    high: float

    @classmethod
    def of(cls, mean: float) -> "MeanRange":
        return cls(mean, mean)

    def plus(self, other: "MeanRange") -> "MeanRange":
        return MeanRange(self.low + other.low, self.high + other.high)


def rewards_of(machine: Machine) -> list[Reward]:
    return [one.reward for one in machine.outcomes] + [paid.reward for paid in machine.step_rewards]


def always_paid(machine: Machine, labels: Container[str]) -> list[Reward]:
    """The `always` rewards that a step with these labels pays."""
    return [paid.reward for paid in machine.step_rewards if holds_on(paid.guard, labels)]


def reads_world(reward: Reward) -> bool:
    return any(map(reads, reward.arguments))


def needs_world(span: Span | None, witness: str | None = None) -> RmlangError:
    message = "this reward reads the observation or the action, so labels alone do not decide it"
    return error("reward-needs-world", message, span, witness=witness)


def require_valid_rewards(machine: Machine) -> None:
    """Check the rewards of a machine with no world. With one, building the product does that."""
    for reward in dict.fromkeys(rewards_of(machine)):
        fixed_reward(reward)


@lru_cache(maxsize=4096)
def fixed_reward(reward: Reward) -> tuple[float, Noise]:
    """The mean and noise of a reward that needs no world."""
    if reads_world(reward):
        raise needs_world(reward.span)
    if reward.distribution == "constant":
        return float(constant_value(reward.arguments[0])), ()
    return slot_reward(reward_table(reward, None), 0)


def slot_reward(table: MachineTable, slot: int) -> tuple[float, Noise]:
    noise = zip(table.noise_kind[slot].tolist(), table.noise_size[slot].tolist(), strict=True)
    return float(table.mean[slot]), tuple(noise)


def mean_range(reward: Reward, world: World | None = None) -> MeanRange:
    if world is None or not reads_world(reward):
        return MeanRange.of(fixed_reward(reward)[0])
    means = reward_table(reward, world).mean
    return MeanRange(float(means.min()), float(means.max()))


def reward_range(machine: Machine, world: World | None) -> MeanRange:
    """Bounds on 0 and on the mean of every reward that the machine names."""
    means = [0.0, *(end for paid in set(rewards_of(machine)) for end in mean_range(paid, world))]
    return MeanRange(min(means), max(means))


def same_reward(first: float, second: float, rewards: MeanRange) -> bool:
    """Equal but for rounding, so that 0.1 on top of 0.2 is 0.3. `rewards` gives the scale."""
    scale = min(max(-rewards.low, rewards.high), 1)
    return math.isclose(first, second, rel_tol=1e-12, abs_tol=1e-15 * scale)


def reward_table(reward: Reward, world: World | None) -> MachineTable:
    """The table of a machine of one state that pays this reward on every step."""
    machine = Machine("", ("",), (), (), (), (), (StepReward(TRUE, reward),), reward.span)
    return tabulate(machine, world, np.zeros((1, len(world.labels) if world else 0), np.bool_))


def step_reward_regions(
    regions: Regions,
    mean_of: Callable[[Reward], MeanRange],
    is_enough: Callable[[MeanRange], bool] = lambda _: False,
) -> dict[MeanRange, int]:
    """Each sum of `always` rewards, with the label sets that pay it.

    There can be 2^n sums, so bounds that `is_enough` accepts are not told apart further.
    """
    diagrams, step_rewards = regions.diagrams, regions.machine.step_rewards
    means = [mean_of(paid.reward) for paid in step_rewards]
    optional = (MeanRange(min(low, 0), max(high, 0)) for low, high in reversed(means))
    to_come = list(accumulate(optional, MeanRange.plus))[::-1]
    sums, settled = {MeanRange(0.0, 0.0): EVERYTHING}, dict[MeanRange, int]()

    def record(found: dict[MeanRange, int], amount: MeanRange, region: int) -> None:
        if region != NOTHING:
            found[amount] = diagrams.either(found.get(amount, NOTHING), region)

    for paid, mean, rest in zip(step_rewards, means, to_come, strict=True):
        guard, before, sums = diagrams.of(paid.guard), sums, {}
        for total, region in before.items():
            if is_enough(total.plus(rest)):
                record(settled, total.plus(rest), region)
            else:
                record(sums, total, diagrams.both(region, guard ^ 1))
                record(sums, total.plus(mean), diagrams.both(region, guard))
        diagrams.spend(len(sums))
    for total, region in sums.items():
        record(settled, total, region)
    return settled
