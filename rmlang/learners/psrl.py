"""An optimistic form of posterior sampling (Osband, Russo and Van Roy, 2013), on shared counts.

It is not exact Bayesian sampling. In place of a prior, a row gets a few imagined samples of
whichever outcome is best, so that what is little tried looks promising.
"""

import math
from typing import Annotated, TypeAlias

import numpy as np
from attrs import frozen

from rmlang.jit import in_place_kernel, inlined
from rmlang.learners.actor import Actor, allow_payments, allow_visits, time_of
from rmlang.learners.algorithm import Algorithm, Conditions, Runner
from rmlang.learners.options import Growth, Shared, number
from rmlang.learners.planning_runner import Engine, PlanningRunner, plan
from rmlang.planning.agent import Agent, set_reward
from rmlang.planning.backups import ONE_MODEL
from rmlang.planning.counts import changed_rows, changed_slots, mark_all_changed
from rmlang.planning.rewards import RewardRange
from rmlang.records import Record, Records
from rmlang.simulation.run import is_over

# All rows are renewed, and not only those that changed, each time that t has grown by this share.
RENEWAL = 1 / 20
# These learners lose so little that a plan as coarse as UCRL's would show in their regret.
COARSENESS = 3.0

Optimism: TypeAlias = Annotated[
    float, number("A row that lags x times behind imagines this times log x samples", "[0, inf)")
]


@in_place_kernel
def psrl(
    engine: Engine,
    agent: Agent,
    actor: Actor,
    rng: np.random.Generator,
    rewards: RewardRange,
    growth: float,
    optimism: float,
    sharpness: float,
) -> None:
    counts, status = agent.counts, actor.status[0]
    status.deadline = 0
    engine.begin_run(actor, agent)
    while not is_over(actor.run):
        time = time_of(actor)
        if time > status.deadline:
            status.deadline = time + int(time * RENEWAL)
            mark_all_changed(counts)

        for index in changed_rows(counts):
            row = counts.rows[index]
            imagined = imagined_samples(time / len(counts.rows), row.samples, optimism)
            # A row that lags gets wider draws, or one unlucky start could keep it behind for ever.
            sample_row(row, counts.cells, imagined, sharpness / imagined, rng)
            allow_visits(actor, index, growth * row.samples)

        for index in changed_slots(counts):
            slot = counts.slots[index]
            mean, error = estimate_mean(slot, imagined_samples(time, slot.samples, 0.5), rewards)
            sampled = mean + error * rng.standard_normal()
            set_reward(agent.values, index, min(sampled, rewards.highest))
            allow_payments(actor, agent, index, growth * slot.samples)

        plan(engine, agent, actor)
        engine.play_greedily(actor, agent, rng)


@inlined
def imagined_samples(expected: float, samples: int, optimism: float) -> float:
    """More than one for a count that lags far behind, so that nothing is neglected for ever."""
    return max(1.0, optimism * math.log(expected / samples)) if 0 < 2 * samples < expected else 1.0


@inlined
def sample_row(
    row: Record, cells: Records, imagined: float, sharpness: float, rng: np.random.Generator
) -> None:
    """A Dirichlet draw, as if each sample had been seen `sharpness` times."""
    for index in range(row.first, row.first + row.seen):
        cells[index].mass = rng.standard_gamma(sharpness * cells[index].count) / sharpness
    share_with_best(row, cells, imagined)


@inlined
def share_with_best(row: Record, cells: Records, imagined: float) -> None:
    """Turn the cells' weights, and that of the imagined samples, into a distribution."""
    total = imagined
    for index in range(row.first, row.first + row.seen):
        total += cells[index].mass
    for index in range(row.first, row.first + row.seen):
        cells[index].mass *= 1 / total
    row.best_mass, row.is_free = imagined / total, row.seen == 0


@inlined
def estimate_mean(slot: Record, imagined: float, rewards: RewardRange) -> tuple[float, float]:
    """The mean of the real and the imagined payments, and the standard error of the real ones."""
    n = slot.samples
    if n == 0:
        return rewards.highest, 0.0
    # An imagined payment is as high as a real one can be, which noise puts above any mean.
    payment = max(rewards.highest, rewards.lowest + 2 * rewards.spread)
    error = math.sqrt(max(slot.squares / n - (slot.total / n) ** 2, 0.0) / n)
    return (slot.total + imagined * payment) / (n + imagined), error


@frozen
class PSRL(Algorithm):
    shared: Shared = True
    growth: Growth = 0.5
    optimism: Optimism = 0.5
    sharpness: Annotated[float, number("Divides the variance of the draws", "[0.01, 1e6]")] = 2.0

    def prepare(self, conditions: Conditions) -> Runner:
        options = float(self.growth), float(self.optimism), float(self.sharpness)

        def loop(engine: Engine, agent: Agent, actor: Actor, rng: np.random.Generator) -> None:
            psrl(engine, agent, actor, rng, runner.rewards, *options)

        runner = PlanningRunner(conditions, loop, ONE_MODEL, self.shared, coarseness=COARSENESS)
        return runner
