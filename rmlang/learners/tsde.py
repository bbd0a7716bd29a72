"""TSDE: Thompson sampling with dynamic episodes (Ouyang, Gagrani, Nayyar and Jain, 2017).

It counts on the product. Each row's prior is a Dirichlet of total mass 1, spread evenly over the
given states.
"""

import math

import numpy as np
from attrs import frozen

from rmlang.jit import in_place_kernel, inlined, signed
from rmlang.learners.actor import Actor, allow_reward_samples, allow_visits, time_of
from rmlang.learners.algorithm import Algorithm, Conditions, Runner
from rmlang.learners.planning_runner import Engine, PlanningRunner, plan
from rmlang.planning.agent import Agent, is_given
from rmlang.planning.backups import ONE_MODEL
from rmlang.planning.counts import changed_slots, mark_all_changed
from rmlang.planning.rewards import RewardRange
from rmlang.records import Indices, Record, Records
from rmlang.simulation.run import is_over

# The prior's share of a row is split into pieces until the last one's mean mass is this small.
_NEGLIGIBLE = 1 / 64
PRIOR_PIECES = 7


@in_place_kernel
def tsde(engine: Engine, agent: Agent, actor: Actor, rng: np.random.Generator) -> None:
    """Algorithm 1 of Ouyang et al."""
    knowledge, counts, values, status = agent.knowledge, agent.counts, agent.values, actor.status[0]
    can_end = len(knowledge.arrival_class) > knowledge.states
    status.has_reward_budgets, last_began = True, 1
    engine.begin_run(actor, agent)
    while not is_over(actor.run):
        # The first stopping rule: an episode is at most one step longer than the last.
        began = time_of(actor)
        status.deadline, last_began = began + (began - last_began), began

        given = values.states[: values.plan[0].given]
        for index in range(len(counts.rows)):
            row = counts.rows[index]
            if is_given(values, signed(knowledge.pairs[index].state)):
                sample_row(row, counts.cells, given, knowledge.states if can_end else -1, rng)
                # The second: it ends on the step after which a count has more than doubled.
                allow_visits(actor, index, row.samples + 1)
                allow_reward_samples(actor, agent, index, row.samples + 1)
        mark_all_changed(counts)
        for index in changed_slots(counts):
            noise = agent.rewards.noise[index]
            values.reward[index] = sample_mean(counts.slots[index], noise, agent.rewards, rng)

        plan(engine, agent, actor)
        engine.play_greedily(actor, agent, rng)


@inlined
def sample_row(
    row: Record, cells: Records, given: Indices, ending: int, rng: np.random.Generator
) -> None:
    """A draw from the row's posterior, made without touching every outcome.

    The prior's share is broken like a stick. Each piece goes to one of the given states at random,
    or to the `ending` outcome if there is one.
    """
    prior = total = rng.standard_exponential() + 1e-300
    for index in range(row.first, row.first + row.seen):
        cells[index].mass = rng.standard_gamma(float(cells[index].count))
        total += cells[index].mass
    for index in range(row.first, row.first + row.seen):
        cells[index].mass *= 1 / total

    pieces, expected_rest, rest = 1, 1 / (row.samples + 1), prior / total
    while expected_rest > _NEGLIGIBLE:
        pieces, expected_rest = pieces + 1, expected_rest / 2
    for piece in range(pieces):
        # One uniform number gives both the outcome and the share of the rest that it gets.
        cell, spot = (
            cells[row.first + row.seen + piece],
            rng.random() * (len(given) + (ending >= 0)),
        )
        cell.outcome = given[int(spot)] if int(spot) < len(given) else ending
        cell.mass = rest * (spot - int(spot) if piece < pieces - 1 else 1.0)
        rest -= cell.mass
    row.width, row.best_mass, row.is_free = row.seen + pieces, 0.0, False


@inlined
def sample_mean(
    slot: Record, noise: float, rewards: RewardRange, rng: np.random.Generator
) -> float:
    """A draw from the normal posterior of a mean reward, whose prior spans all the rewards."""
    mean, deviation = (rewards.lowest + rewards.highest) / 2, rewards.spread
    if slot.samples and deviation:
        prior_samples = (noise / deviation) ** 2
        mean = (prior_samples * mean + slot.total) / (prior_samples + slot.samples)
        deviation = noise / math.sqrt(prior_samples + slot.samples)
    return float(mean + deviation * rng.standard_normal())


@frozen
class TSDE(Algorithm):
    def prepare(self, conditions: Conditions) -> Runner:
        return PlanningRunner(
            conditions, tsde, ONE_MODEL, False, estimates_rewards=True, spare_cells=PRIOR_PIECES
        )
