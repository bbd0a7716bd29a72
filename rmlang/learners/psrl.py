"""An optimistic form of posterior sampling (Osband, Russo and Van Roy, 2013), on shared counts.

It is not exact Bayesian sampling. It samples too seldom to retry an action whose first outcomes
were unlucky. So its draws have little variance, and it explores by the optimism of `lag.py`.
"""

import math
from typing import Annotated

import numpy as np
from attrs import frozen

from rmlang.jit import in_place_kernel, inlined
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
from rmlang.learners.options import Growth, Shared, number
from rmlang.learners.planning_runner import Engine, plan
from rmlang.planning.agent import Agent, set_reward
from rmlang.planning.counts import changed_rows, changed_slots
from rmlang.records import Record, Records
from rmlang.simulation.run import is_over


@in_place_kernel
def psrl(
    engine: Engine,
    agent: Agent,
    actor: Actor,
    rng: np.random.Generator,
    growth: float,
    optimism: float,
    sharpness: float,
) -> None:
    counts, rewards, census = agent.counts, agent.rewards, Census(0, 0)
    engine.begin_run(actor, agent)
    while not is_over(actor.run):
        time, census = time_of(actor), renew_if_due(agent, actor, census)
        for index in changed_rows(counts):
            row = counts.rows[index]
            sample_row(row, counts.cells, sharpness, rng)
            make_optimistic(row, census, optimism * lag_of_row(agent, index, time))
            allow_visits(actor, index, growth * row.samples)

        for index in changed_slots(counts):
            slot = counts.slots[index]
            slot_lag = lag(slot.samples, time / len(counts.slots))
            mean, error = estimate_mean(slot, slot_lag, rewards)
            errors = math.sqrt(optimism * slot_lag) + rng.normal(0, sharpness**-0.5)
            set_reward(agent.values, index, min(mean + errors * error, rewards.highest))
            allow_reward_samples(actor, agent, index, growth * slot.samples)

        plan(engine, agent, actor)
        engine.play_greedily(actor, agent, rng)


@inlined
def sample_row(row: Record, cells: Records, sharpness: float, rng: np.random.Generator) -> None:
    """A Dirichlet draw, as if each sample had been seen `sharpness` times."""
    total = 0.0
    for index in range(row.first, row.first + row.seen):
        cell = cells[index]
        cell.mass = rng.standard_gamma(sharpness * cell.count) if row.seen > 1 else 1.0
        total += cell.mass
    for index in range(row.first, row.first + row.seen):
        cells[index].mass /= total


@frozen
class PSRL(Algorithm):
    shared: Shared = True
    growth: Growth = 0.5
    optimism: Optimism = 0.4
    sharpness: Annotated[float, number("Divides the variance of the draws", "[1, 1e6]")] = 16.0

    def prepare(self, conditions: Conditions) -> Runner:
        options = float(self.growth), float(self.optimism), float(self.sharpness)
        return lag_runner(conditions, self.shared, psrl, *options)
