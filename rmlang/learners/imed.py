"""The index of IMED-RL (Pesquerel and Maillard, 2022), on shared counts.

An action's index is n·K + log n, where K is the least divergence from its row's samples to a
distribution under which it would be as good as the greedy action. The lowest index is played.
Values come from the model of `psrl.py`, without its random draws.
"""

import math
from typing import Annotated

import numpy as np
from attrs import frozen

from rmlang.arrays import Floats
from rmlang.jit import in_place_kernel, inlined
from rmlang.learners.actor import (
    Actor,
    allow_payments,
    allow_visits,
    fix_action,
    needs_action,
    time_of,
)
from rmlang.learners.algorithm import Algorithm, Conditions, Runner
from rmlang.learners.options import Growth, Shared, switch
from rmlang.learners.planning_runner import Engine, PlanningRunner, plan
from rmlang.learners.psrl import (
    COARSENESS,
    RENEWAL,
    Optimism,
    estimate_mean,
    imagined_samples,
    share_with_best,
)
from rmlang.planning.agent import Agent, greedy_action, set_reward
from rmlang.planning.backups import ONE_MODEL
from rmlang.planning.counts import changed_rows, changed_slots, mark_all_changed
from rmlang.planning.rewards import RewardRange
from rmlang.records import Records
from rmlang.simulation.run import is_over


@in_place_kernel
def imed(
    engine: Engine,
    agent: Agent,
    actor: Actor,
    rng: np.random.Generator,
    rewards: RewardRange,
    growth: float,
    optimism: float,
    uses_index: bool,
) -> None:
    counts, next_renewal = agent.counts, 0
    engine.begin_run(actor, agent)
    while not is_over(actor.run):
        time = time_of(actor)
        if time > next_renewal:
            next_renewal = time + int(time * RENEWAL)
            mark_all_changed(counts)

        for index in changed_rows(counts):
            row = counts.rows[index]
            for cell in counts.cells[row.first : row.first + row.seen]:
                cell.mass = cell.count
            imagined = imagined_samples(time / len(counts.rows), row.samples, optimism)
            share_with_best(row, counts.cells, imagined)
            allow_visits(actor, index, growth * row.samples)

        for index in changed_slots(counts):
            slot = counts.slots[index]
            imagined = imagined_samples(time, slot.samples, 0.5)
            mean, error = estimate_mean(slot, imagined, rewards)
            upper = mean + error * math.sqrt(2 * imagined)
            set_reward(agent.values, index, min(upper, rewards.highest))
            allow_payments(actor, agent, index, growth * slot.samples)

        plan(engine, agent, actor)
        while needs_action(actor, agent):
            state = actor.run.clock[0].state
            action = greedy_action(agent, state, rng)
            fix_action(
                actor, agent, least_index(agent, state, action, rng) if uses_index else action
            )


@inlined
def least_index(agent: Agent, state: int, leader: int, rng: np.random.Generator) -> int:
    knowledge, counts, values, targets = agent.knowledge, agent.counts, agent.values, agent.targets
    first = state * knowledge.actions
    most = counts.rows[knowledge.pairs[first + leader].row].samples
    choice, least, ties = leader, np.log(most), 1
    for action in range(knowledge.actions):
        pair = knowledge.pairs[first + action]
        row, best = counts.rows[pair.row], targets.best[pair.view_id]
        needed = values.q[first + leader] - values.reward[pair.own_slot]
        if row.samples >= most or best < needed - 1e-9 * values.plan[0].tolerance:
            continue
        index = np.log(row.samples)
        if row.samples > 0 and index < least:
            cells = counts.cells[row.first : row.first + row.seen]
            index += evidence_against(cells, targets.target[pair.view_id], best, needed)
        if index <= least:
            ties = ties + 1 if index == least else 1
            if ties == 1 or rng.random() * ties < 1:
                choice, least = action, index
    return choice


@inlined
def evidence_against(cells: Records, targets: Floats, best: float, needed: float) -> float:
    """n·K by its dual: the most of Σ count·log(1 + λ(needed − target)), λ ≤ 1/(best − needed)."""
    if _slope(cells, targets, needed, 0.0)[0] <= 0:
        return 0.0
    if best <= needed:
        return math.inf
    low = 0.0
    high = scale = (1 - 1e-9) / (best - needed)
    for attempt in range(100):
        slope, curvature = _slope(cells, targets, needed, scale)
        if slope >= 0 if attempt == 0 else slope**2 < 1e-9 * curvature:
            break
        low, high = (scale, high) if slope > 0 else (low, scale)
        scale += slope / curvature
        if attempt == 0 or not low < scale < high:
            scale = (low + high) / 2
    total = 0.0
    for cell in cells:
        total += cell.count * math.log1p(scale * (needed - targets[cell.outcome]))
    return total


@inlined
def _slope(cells: Records, targets: Floats, needed: float, scale: float) -> tuple[float, float]:
    slope, curvature = 0.0, 0.0
    for cell in cells:
        shortfall = needed - targets[cell.outcome]
        term = shortfall / (1 + scale * shortfall)
        slope += cell.count * term
        curvature += cell.count * term * term
    return slope, curvature


@frozen
class IMED(Algorithm):
    shared: Shared = True
    growth: Growth = 0.25
    optimism: Optimism = 1.0
    index: Annotated[bool, switch("Play the least index, and not the greedy action")] = True

    def prepare(self, conditions: Conditions) -> Runner:
        options = float(self.growth), float(self.optimism), bool(self.index)

        def loop(engine: Engine, agent: Agent, actor: Actor, rng: np.random.Generator) -> None:
            imed(engine, agent, actor, rng, runner.rewards, *options)

        runner = PlanningRunner(conditions, loop, ONE_MODEL, self.shared, coarseness=COARSENESS)
        return runner
