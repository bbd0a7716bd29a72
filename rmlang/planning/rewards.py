"""What a learner is told of the size of the rewards, and of their noise."""

from typing import NamedTuple

import numpy as np

from rmlang.arrays import Floats, Int64s
from rmlang.model.machine import BERNOULLI, NORMAL, UNIFORM, MachineTable


class RewardRange(NamedTuple):
    """The range of the mean rewards, measured from the run's offset, and their noise."""

    lowest: float  # of the means
    highest: float
    spread: float  # All rewards together are this sub-Gaussian.
    noise: Floats  # [slots]: each mean's rewards are this sub-Gaussian


def offset_of(means: Floats) -> float:
    """The point of their range that is nearest to 0. Taking it off makes no reward larger."""
    return float(min(max(0.0, means.min()), means.max()))


def reward_range(
    table: MachineTable, offset: float, mixtures: tuple[Int64s, Int64s] | None = None
) -> RewardRange:
    """What a learner is told of the table's rewards.

    Each slot of the table is a mean, unless the learner keeps means of `mixtures` of them.
    Mixture i is then of the slots `slots[start[i]:start[i + 1]]`, for `(slots, start)`.
    """
    kind, size, mean = table.noise_kind, table.noise_size, table.mean - offset
    uniform = (kind == UNIFORM) * size / 2
    least = mean - (uniform + (kind == BERNOULLI) * size).sum(axis=1)
    most = mean + (uniform + (kind == BERNOULLI) * (1 - size)).sum(axis=1)
    normal = np.sqrt(((kind == NORMAL) * size**2).sum(axis=1))
    width = most.max() - least.min()
    if mixtures is not None:
        slots, start = mixtures
        least = np.minimum.reduceat(least[slots], start)
        most, normal = (np.maximum.reduceat(each[slots], start) for each in (most, normal))
    noise = np.hypot((most - least) / 2, normal)
    spread = max(width / 2, noise.max())
    # The paper's rewards lie in [0, 1], and it allows each mean the noise of that whole range. A
    # wider range would let one large reward hide the differences between the small ones.
    if width <= 1 + 1e-6:
        noise = np.maximum(noise, width / 2)
    return RewardRange(float(mean.min()), float(mean.max()), float(spread), noise)
