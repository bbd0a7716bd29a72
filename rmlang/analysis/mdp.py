"""The sparse decision process that every solver here works on."""

from typing import NamedTuple

import numpy as np

from rmlang.arrays import Bools, Floats, Int64s
from rmlang.model.product import Product
from rmlang.model.rows import Rows
from rmlang.model.world import World

# A solver goes over its transitions about this often.
_PASSES = 25


class Mdp(NamedTuple):
    """Row s·A + a is action a in state s. A restart is a state that takes no time."""

    rows: Rows
    reward: Floats  # [S, A]
    duration: Floats  # [S]: 1, or 0 for the restart
    work: int  # of the whole job, which decides whether kernels are worth compiling
    reward_error: float = 0.0  # the rounding left in rewards from which a constant was subtracted

    @property
    def size(self) -> int:
        return len(self.reward)

    @property
    def actions(self) -> int:
        return int(self.reward.shape[1])

    def following(self, policy: Int64s) -> Rows:
        return self.rows.take(np.arange(self.size) * self.actions + policy)

    def within(self, kept: Bools, choices: Int64s | None = None) -> "Mdp":
        """The kept states alone. If an action may leave them, `choices[s, a]` stands in for it."""
        if choices is None and kept.all():
            return self
        states = np.flatnonzero(kept)
        actions = np.arange(self.actions) if choices is None else choices[states]
        chosen = states[:, None] * self.actions + actions
        rows = self.rows.take(chosen.ravel())
        number = np.cumsum(kept, dtype=np.int32) - 1
        rows = rows._replace(successor=number[rows.successor])
        reward = self.reward.ravel()[chosen]
        return self._replace(rows=rows, reward=reward, duration=self.duration[states])


def unsigned_rows(rows: Rows) -> Rows:
    """The same arrays with unsigned indices, which spare a kernel its test for negative ones."""
    return Rows(rows.start.view(np.uint64), rows.successor.view(np.uint32), rows.probability)


def stand_ins(allowed: Bools) -> Int64s:
    """[S, A]: each action if it is allowed, and else the first of its state that is."""
    return np.where(allowed, np.arange(allowed.shape[1]), allowed.argmax(axis=1)[:, None])


def product_mdp(product: Product) -> Mdp:
    """The product's states, then its restart if any step is final."""
    rows, reward = product.all_rows, product.all_rewards
    duration = np.ones(len(reward))
    duration[len(product.states) :] = 0.0
    return Mdp(rows, reward, duration, _PASSES * len(rows.successor))


def world_mdp(world: World) -> Mdp:
    rows = Rows(world.row_start, world.successor, world.probability)
    reward = np.zeros((world.observation_count, len(world.actions)))
    return Mdp(rows, reward, np.ones(len(reward)), _PASSES * len(rows.successor))
