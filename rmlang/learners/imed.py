"""IMED-RL's index (Pesquerel and Maillard, 2022), applied within the plan, on shared counts.

IMED plays an action with n samples, and not the leader with N, while n·K + log n < log N. Here K
is the least divergence from its samples to a distribution that makes it as good as the leader.
That is the greedy action when each row is the best within the divergence log(N/n)/n. So planning
in those balls applies the index, and also leads to a lagging row that the greedy policy would
never come by. The divergence is taken to second order, and `lag.py` weighs the logarithm.
"""

import math
from typing import Annotated

import numpy as np
from attrs import frozen

from rmlang.jit import in_place_kernel
from rmlang.learners.actor import Actor, allow_reward_samples, allow_visits, time_of
from rmlang.learners.algorithm import Algorithm, Conditions, Runner
from rmlang.learners.lag import (
    Census,
    Optimism,
    estimate_mean,
    lag,
    lag_of_row,
    lag_runner,
    make_optimistic,
    renew_if_due,
)
from rmlang.learners.options import Growth, Shared, switch
from rmlang.learners.planning_runner import Engine, plan
from rmlang.planning.agent import Agent, set_reward
from rmlang.planning.counts import changed_rows, changed_slots
from rmlang.simulation.run import is_over


@in_place_kernel
def imed(
    engine: Engine,
    agent: Agent,
    actor: Actor,
    rng: np.random.Generator,
    growth: float,
    optimism: float,
    uses_index: bool,
) -> None:
    counts, rewards, census = agent.counts, agent.rewards, Census(0, 0)
    # In a very large world it plans seldom, which costs some regret early on and saves much time.
    fewest_visits = (len(counts.rows) / 3000) ** 2
    engine.begin_run(actor, agent)
    while not is_over(actor.run):
        time, census = time_of(actor), renew_if_due(agent, actor, census)
        for index in changed_rows(counts):
            row = counts.rows[index]
            for place in range(row.first, row.first + row.seen):
                counts.cells[place].mass = counts.cells[place].count / row.samples
            make_optimistic(row, census, optimism * lag_of_row(agent, index, time))
            row.radius *= uses_index
            allow_visits(actor, index, max(growth * row.samples, fewest_visits))

        for index in changed_slots(counts):
            slot = counts.slots[index]
            slot_lag = lag(slot.samples, time / len(counts.slots))
            mean, error = estimate_mean(slot, slot_lag, rewards)
            upper = mean + uses_index * math.sqrt(2 * optimism * slot_lag) * error
            set_reward(agent.values, index, min(upper, rewards.highest))
            allow_reward_samples(actor, agent, index, growth * slot.samples)

        plan(engine, agent, actor)
        engine.play_greedily(actor, agent, rng)


@frozen
class IMED(Algorithm):
    shared: Shared = True
    growth: Growth = 0.5
    optimism: Optimism = 0.5
    index: Annotated[bool, switch("Apply IMED's index to the outcomes seen")] = True

    def prepare(self, conditions: Conditions) -> Runner:
        options = float(self.growth), float(self.optimism), bool(self.index)
        return lag_runner(conditions, self.shared, imed, *options)
