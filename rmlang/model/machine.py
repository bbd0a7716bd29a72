"""The machine's functions τ(q, σ) and ν(q, σ) as tables, over a list of letters σ.

An *effect* is what one state may do on a letter: an outcome of an edge or the implicit stay, with
the `always` rewards that apply. A state's effects are consecutive, and so is the *group* of them
that an edge with chances has. A *slot* is an effect's reward at one (o, a). An effect has one
slot, or one for each observation, action or both if its reward reads them.
"""

from typing import Any

import numpy as np
from attrs import frozen

from rmlang.arrays import Floats, Int32s, Int64s

STAY = -1
NO_NOISE, BERNOULLI, UNIFORM, NORMAL = range(4)


@frozen(eq=False)
class Effects:
    """A machine's table without its rewards."""

    effect: Int32s  # [Q, letters]: the first of its group
    target: Int32s  # [effects]; Q + i is final state i
    edge: Int32s  # [effects]: its index in the machine's edges, or STAY
    outcome: Int64s  # [effects]: its index in the machine's outcomes, or STAY
    outcomes: Int32s  # [effects]: the size of its group, which is 1 for a sure edge
    chance: Floats  # [effects]: positive. Two of a group may share a target.


@frozen(eq=False)
class MachineTable(Effects):
    """The machine's effects with their rewards.

    slot(e, o, a) = first_slot[e] + o·observation_stride[e] + a·action_stride[e].
    """

    first_slot: Int64s  # [effects]
    observation_stride: Int64s  # [effects]; 0 if the reward does not read o
    action_stride: Int64s  # [effects]; 0 if the reward does not read the action
    mean: Floats  # [slots]
    # A reward is its mean plus centred noise from each of its random terms. A term's size is the
    # p of a Bernoulli, the width of a uniform, or the sd of a normal.
    noise_kind: Int32s  # [slots, terms]; no terms if all rewards are constant
    noise_size: Floats  # [slots, terms]

    @property
    def has_chances(self) -> bool:
        return bool(self.outcomes.max() > 1)

    def spread(self, first: Any) -> tuple[Int64s, Int64s]:
        """All effects of the groups that begin at `first`, and the index in `first` of each."""
        sizes = self.outcomes[first]
        owner = np.repeat(np.arange(len(sizes)), sizes)
        return np.arange(len(owner)) + (first - (np.cumsum(sizes) - sizes))[owner], owner

    def slot(self, effect: Any, observation: Any, action: Any) -> Any:
        """The slot of an effect at (o, a). The arguments are numbers, or arrays that broadcast."""
        by_observation = observation * self.observation_stride[effect]
        return self.first_slot[effect] + by_observation + action * self.action_stride[effect]


def outcomes_of(table: MachineTable, first: Any) -> tuple[Int64s, Floats]:
    """The effects of the groups that begin at `first`, and their chances, along a new last axis.

    A group that is shorter than the longest repeats its last effect, with the chance 0.
    """
    sizes, place = table.outcomes[first][..., None], np.arange(table.outcomes.max())
    effect = first[..., None] + np.minimum(place, sizes - 1)
    return effect, np.where(place < sizes, table.chance[effect], 0.0)
