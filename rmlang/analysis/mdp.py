"""The sparse decision process that every solver here works on."""

from typing import NamedTuple

import numpy as np

from rmlang.arrays import Bools, Floats, Int64s
from rmlang.model.product import Product
from rmlang.model.rows import Rows, owners, restricted
from rmlang.model.world import World

# A solver goes over its transitions about this often.
PASSES = 25


class Mdp(NamedTuple):
    """A Markov decision process with sparse rows.

    Row s·A + a is action a in state s. A restart is a state that takes no time.
    """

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

    def touching(self, states: Bools) -> Bools:
        """[S, A]: whether an action can lead to one of the states."""
        can_lead = np.logical_or.reduceat(states[self.rows.successor], self.rows.start[:-1])
        return can_lead.reshape(self.size, -1)

    def leaving(self) -> Floats:
        """[S, A]: each action's chance of leaving its state."""
        start, successor, probability = self.rows
        moves = successor != owners(self.state_start(), np.int32)
        return np.add.reduceat(probability * moves, start[:-1]).reshape(self.size, -1)

    def state_start(self) -> Int64s:
        """Where the transitions of each state start, whatever their action."""
        return np.ascontiguousarray(self.rows.start[:: self.actions])

    def row_of(self, actions: Int64s) -> Int64s:
        """The rows of each state's `actions[s, :]`."""
        return np.arange(self.size)[:, None] * self.actions + actions

    def with_rows(self, rows: Int64s) -> "Mdp":
        """The process whose action a in state s is row `rows[s, a]` of this one."""
        return self._replace(rows=self.rows.take(rows.ravel()), reward=self.reward.ravel()[rows])

    def following(self, policy: Int64s) -> "Mdp":
        """The policy's Markov chain, which is a process with one action."""
        return self.with_rows(self.row_of(policy[:, None]))

    def within(self, kept: Bools, choices: Int64s | None = None) -> "Mdp":
        """The kept states alone. If an action may leave them, `choices[s, a]` stands in for it."""
        whole = self if choices is None else self.with_rows(self.row_of(choices))
        rows = restricted(whole.rows, self.actions, kept)
        return self._replace(rows=rows, reward=whole.reward[kept], duration=self.duration[kept])


def unsigned_rows(rows: Rows) -> Rows:
    """The same arrays with unsigned indices, which spare a kernel its test for negative ones."""
    return Rows(rows.start.view(np.uint64), rows.successor.view(np.uint32), rows.probability)


def product_mdp(product: Product) -> Mdp:
    """The product's states, then its restart if any step is final."""
    rows, reward = product.all_rows, product.all_rewards
    duration = np.ones(len(reward))
    duration[len(product.states) :] = 0.0
    return Mdp(rows, reward, duration, PASSES * len(rows.successor))


def world_mdp(world: World) -> Mdp:
    reward = np.zeros((world.observation_count, len(world.actions)))
    return Mdp(world.rows, reward, np.ones(len(reward)), PASSES * len(world.successor))
