"""The reachable part of the cross-product MDP of Lemma 1."""

import numpy as np
from attrs import frozen

from rmlang.arrays import Floats, Int32s, Int64s
from rmlang.model.rows import Rows, with_draw


@frozen(eq=False)
class Product:
    """The product's states, start, transitions P and mean rewards R.

    Row s·A + a of P is the slice `row_start[row]:row_start[row + 1]` of the transitions.
    A step into a final state has the successor S, one past the last state. This *restart* is a draw
    from `start` that takes no time, which keeps P sparse however wide the start is. A row's
    successors are distinct, but in no particular order.
    """

    states: Int64s  # [S]: q·O + o of each reachable state, rising
    start: Floats  # [S]
    all_rows: Rows  # those of the states, then those of the restart if a step leads to it
    all_rewards: Floats  # likewise

    @classmethod
    def of(cls, states: Int64s, start: Floats, rows: Rows, reward: Floats) -> "Product":
        """The product with these rows and rewards, and with a restart if a step leads to it."""
        size, actions = reward.shape
        if rows.successor.max() == size:
            rows, reward = with_draw(rows, actions, start), np.vstack([reward, np.zeros(actions)])
        return cls(states, start, rows, reward)

    @property
    def restarts(self) -> bool:
        """Whether some step enters a final state."""
        return len(self.all_rewards) > len(self.states)

    @property
    def reward(self) -> Floats:
        """[S, A]: the mean reward R(s, a)."""
        return self.all_rewards[: len(self.states)]

    @property
    def row_start(self) -> Int64s:
        """[S·A + 1]: where each row of P begins."""
        return self.all_rows.start[: self.reward.size + 1]

    @property
    def successor(self) -> Int32s:
        return self.all_rows.successor[: self.row_start[-1]]

    @property
    def probability(self) -> Floats:
        """The chance of each transition, which is positive."""
        return self.all_rows.probability[: self.row_start[-1]]
