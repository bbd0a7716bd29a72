"""Optimism about the rows and rewards that lag, which `psrl` and `imed` share.

A row that looks worse than another is played less, though that may have been bad luck. Its *lag* is
log(N/n), where n is its count and N is that of a row that is played more. The optimism about a row
grows with its lag. docs/our-learners.md has the method.
"""

import math
from collections.abc import Callable
from typing import Annotated, NamedTuple, TypeAlias

import numpy as np

from rmlang.jit import inlined, signed
from rmlang.learners.actor import Actor, time_of
from rmlang.learners.algorithm import Conditions
from rmlang.learners.options import number
from rmlang.learners.planning_runner import Engine, PlanningRunner
from rmlang.planning.agent import Agent
from rmlang.planning.backups import Backup
from rmlang.planning.counts import mark_all_changed
from rmlang.planning.rewards import RewardRange
from rmlang.planning.sorting import lesser
from rmlang.planning.targets import Targets
from rmlang.records import Record, Records

# All rows are renewed, and not only those that changed, each time that t has grown by this share.
RENEWAL = 1 / 4

Optimism: TypeAlias = Annotated[
    float, number("Multiplies the optimism about a row that is seldom played", "[0, inf)")
]


def lag_runner(
    conditions: Conditions,
    shared: bool,
    learner: Callable[..., None],
    growth: float,
    *options: float,
) -> PlanningRunner:
    def loop(engine: Engine, agent: Agent, actor: Actor, rng: np.random.Generator) -> None:
        # A plan takes time in proportion to the rows, so a large world waits up to twice as long.
        rows = len(agent.counts.rows)
        learner(engine, agent, actor, rng, growth * (1 + rows / (rows + 1000)), *options)

    # These learners lose so little that a plan as coarse as UCRL's would show in their regret.
    return PlanningRunner(
        conditions, loop, CHI_SQUARE_BALL, shared, estimates_rewards=True, coarseness=3
    )


class Census(NamedTuple):
    """How many rows there were of each kind, at the last renewal."""

    repeated: int  # with more than one sample
    uncertain: int  # that have shown more than one outcome


@inlined
def renew_if_due(agent: Agent, actor: Actor, census: Census) -> Census:
    """Now and then marks all rows and rewards as changed, since lags grow with time alone."""
    status, time = actor.status[0], time_of(actor)
    if 1 < time <= status.deadline:  # The first step has no deadline yet.
        return census
    status.deadline = time + int(time * RENEWAL)
    mark_all_changed(agent.counts)
    repeated = uncertain = 0
    for row in agent.counts.rows:
        repeated += row.samples > 1
        uncertain += row.seen > 1
    return Census(repeated, uncertain)


@inlined
def lag_of_row(agent: Agent, index: int, time: int) -> float:
    """A row's lag behind its observation's most played action, or the average row if more."""
    rows, actions = agent.counts.rows, agent.knowledge.actions
    first, most = signed(index) // actions * actions, time / len(rows)
    for row in rows[first : first + actions]:
        most = max(most, row.samples)
    return lag(rows[index].samples, most)


@inlined
def lag(samples: int, most: float) -> float:
    return math.log(most / samples) if 0 < samples < most else 0.0


@inlined
def optimism_weight(row: Record, census: Census) -> float:
    """The factor on a row's optimism.

    Optimism costs regret in every row, so it weighs less where there are many.
    It weighs more where few are uncertain, as one unlucky start may then decide the whole policy.
    The constants are empirical, from runs on seeded worlds.
    """
    rows, uncertain = census.repeated + 1, census.uncertain
    if row.seen > 1:
        return min(1.0, 0.55 + 15 / rows) * (1 + 2 / max(1, uncertain))
    # A row with one outcome so far weighs less when most rows look deterministic. Its extra weight
    # fades within tens of samples, unless no row has shown any chance yet.
    extra = 3 / (1 + uncertain * (1 + (row.samples / 10) ** 2))
    return float(min(1.0, 0.05 + (15 + uncertain / 2) / rows) * (1 + extra))


@inlined
def make_optimistic(row: Record, census: Census, level: float) -> None:
    """Allow for outcomes that the row has not shown, and for bad luck among those that it has."""
    weight = optimism_weight(row, census)
    row.best_mass = weight * max(1.0, level) / (row.samples + 1)
    row.is_free = row.samples == 0 or row.best_mass >= 1
    row.radius = 2 * weight * level / row.samples if row.seen > 1 else 0.0


@inlined
def estimate_mean(slot: Record, slot_lag: float, rewards: RewardRange) -> tuple[float, float]:
    """The mean of the real payments and a few imagined ones, and the real ones' standard error."""
    n = slot.samples
    if n == 0:
        return rewards.highest, 0.0
    # An imagined payment is as high as a real one can be, which noise puts above any mean.
    imagined = max(1.0, slot_lag / 2)
    payment = max(rewards.highest, rewards.lowest + 2 * rewards.spread)
    error = math.sqrt(max(slot.squares / n - (slot.total / n) ** 2, 0.0) / n)
    return (slot.total + imagined * payment) / (n + imagined), error


@inlined
def best_in_chi_square_ball(
    row: Record, cells: Records, places: Records, targets: Targets, view: int
) -> float:
    """The backup over a χ² ball.

    `best_mass` goes to the best outcome, and the rest to the best q with Σ(q − p)²/p ≤ radius.
    That q is p times a rising linear function of the target. While this would be negative for the
    worst outcome, that outcome is dropped.
    """
    rest, dropped = 1 - row.best_mass, -np.inf
    if row.radius == 0:
        total = row.best_mass * targets.best[view]
        for index in range(row.first, row.first + row.seen):
            weight = places[index].weight = rest * cells[index].mass
            total += weight * targets.target[view, cells[index].outcome]
        return float(total)

    while True:
        # Targets are measured from one of themselves, so that equal ones have no variance at all.
        mass, origin, mean, square, worst = 0.0, 0.0, 0.0, 0.0, np.inf
        for index in range(row.first, row.first + row.seen):
            target, p = targets.target[view, cells[index].outcome], cells[index].mass
            if target > dropped:
                origin = origin if mass else target
                mass, worst = mass + p, lesser(worst, target)
                mean += p * (target - origin)
                square += p * (target - origin) ** 2
        mean /= mass
        variance, room = square / mass - mean**2, (1 + row.radius) * mass - 1
        slope = math.sqrt(room / variance) if variance > 0 and room > 0 else 0.0
        if not slope * (mean - (worst - origin)) > 1:
            break
        dropped = worst

    for index in range(row.first, row.first + row.seen):
        target = targets.target[view, cells[index].outcome]
        factor = 1 + slope * (target - origin - mean) if target > dropped else 0.0
        places[index].weight = rest / mass * cells[index].mass * factor
    return float(rest * (origin + mean + slope * variance) + row.best_mass * targets.best[view])


CHI_SQUARE_BALL = Backup(best_in_chi_square_ball)
