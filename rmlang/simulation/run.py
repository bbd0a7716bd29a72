"""One run's clock and totals, which both the walk and the step-by-step loop keep."""

from typing import NamedTuple

import numpy as np

from rmlang.arrays import Floats, Int32s, Int64s
from rmlang.jit import inlined
from rmlang.records import Record, Records, record_type
from rmlang.simulation.environment import Environment
from rmlang.simulation.randomness import draw_start

NEVER = 1 << 62
CLOCK = record_type(
    key="i8",  # of the run's random stream
    time="i8",
    state="i8",
    checkpoint="i8",  # the number of the next one
    truncation="i8",  # the time at which the episode is cut short
    reward="f8",  # less the offset of each step
    gap_regret="f8",
    shortfall="f8",  # the optimal values of the episodes begun, less their returns so far
    weight="f8",  # of the next reward in its episode's return
    begun="i8",  # episodes
    plans="i8",
)
# The columns of `Run.totals`.
TOTALS = ("reward", "gap_regret", "regret", "regret_per_episode", "episodes")
# A run writes its time to the first of its `signals`. Another thread ends it by setting the second.
STEPS_DONE, STOP = range(2)


class Scoring(NamedTuple):
    """What a run is measured against."""

    gaps: Floats  # [states, A]: V*(s) − Q*(s, a)
    values: Floats  # [states]: V*(s), where returns are summed over episodes
    is_episodic: bool
    discount: float
    offset: float  # Rewards are added up less this, so that a large constant costs no digits.
    episode_limit: int


class Run(NamedTuple):
    environment: Environment
    scoring: Scoring
    clock: Records  # one record
    payments: Int64s  # [slots]: how many each has made, which numbers its noise
    checkpoints: Int64s
    totals: Floats  # [checkpoints, TOTALS]
    signals: Int64s
    # These two have no rows unless policies are evaluated.
    policies: Int32s  # [checkpoints, states]
    visits: Int64s  # [states, A]


def new_signals() -> Int64s:
    """A run's signals. They have a cache line to themselves, or runs would slow each other."""
    return np.zeros(32, np.int64)[16:18]


def new_run(
    environment: Environment,
    scoring: Scoring,
    key: int,
    checkpoints: Int64s,
    signals: Int64s,
    keeps_policies: bool,
) -> Run:
    clock, (states, actions) = np.zeros(1, CLOCK), scoring.gaps.shape
    clock["key"] = key
    return Run(
        environment,
        scoring,
        clock,
        np.zeros(len(environment.is_noisy), np.int64),
        checkpoints,
        np.zeros((len(checkpoints), len(TOTALS))),
        signals,
        np.zeros((len(checkpoints) * keeps_policies, states), np.int32),
        np.zeros((states * keeps_policies, actions), np.int64),
    )


@inlined
def is_over(run: Run) -> bool:
    return bool(run.clock[0].checkpoint == len(run.checkpoints) or run.signals[STOP])


@inlined
def start_episode(run: Run) -> None:
    environment, clock = run.environment, run.clock[0]
    clock.state = draw_start(
        environment.starts, environment.start_cumulative, clock.key, clock.time
    )
    clock.truncation = clock.time + run.scoring.episode_limit
    clock.shortfall += run.scoring.values[clock.state]
    clock.weight, clock.begun = 1.0, clock.begun + 1


@inlined
def add_to_return(clock: Record, mean_reward: float, discount: float) -> None:
    clock.shortfall -= clock.weight * mean_reward
    # A weight that underflowed gradually would slow every later step.
    clock.weight = clock.weight * discount if clock.weight > 1e-100 else 0.0


@inlined
def record_checkpoint(run: Run) -> None:
    """Writes the totals so far. The episode under way is credited with its state's V*."""
    clock, scoring = run.clock[0], run.scoring
    regret = clock.shortfall - clock.weight * scoring.values[clock.state]
    is_yet_to_step = clock.truncation == clock.time + scoring.episode_limit
    run.totals[clock.checkpoint, 0] = clock.reward + clock.time * scoring.offset
    run.totals[clock.checkpoint, 1] = clock.gap_regret
    run.totals[clock.checkpoint, 2] = regret
    run.totals[clock.checkpoint, 3] = regret / max(1, clock.begun - is_yet_to_step)
    run.totals[clock.checkpoint, 4] = clock.plans
    clock.checkpoint += 1
