"""All that a learner that plans has: its knowledge, its samples and its plan. None holds p."""

from typing import NamedTuple

import numpy as np

from rmlang.arrays import Bools, Floats
from rmlang.jit import inlined, routine, signed
from rmlang.planning.counts import Counts
from rmlang.planning.evaluation import Chain
from rmlang.planning.knowledge import Knowledge
from rmlang.planning.rewards import RewardRange
from rmlang.planning.targets import Targets
from rmlang.records import Indices, Records, record_type

REWARD_LEVELS = 5
PLAN = record_type(
    # These stay the same throughout a run.
    is_over_sets="?",
    is_episodic="?",
    has_one_gain="?",  # Every model that it may plan in is known to communicate.
    objective_discount="f8",
    reward_levels=f"{REWARD_LEVELS}f8",  # from the quartiles of the distinct means
    reward_width="f8",
    reward_step="f8",  # the least distance between two of those levels
    coarseness="f8",  # the tolerance, in units of the gain over √t
    # These describe the last sweep.
    given="i8",  # how many states are planned
    reference="i8",  # the state whose value stays 0, under average reward
    is_stale="?",  # More has changed than the rows that say so.
    time="f8",
    discount="f8",
    tolerance="f8",
    magnitude="f8",  # of the largest value
    lowest="f8",  # bounds on the residuals
    highest="f8",
    # These decide when to evaluate the greedy policy.
    sweeps="i8",
    span="f8",  # of the residuals
    least_span="f8",
    evaluated_span="f8",
    next_evaluation="i8",
    look_ahead="f8",  # of the next evaluation
    stalls="i8",
)


class Values(NamedTuple):
    plan: Records  # one record
    reward: Floats  # [slots]: the known, optimistic or sampled means
    value: Floats  # [states + outcomes]: −∞ unless given; the tail repeats the restart's value
    q: Floats  # [pairs]
    residual: Floats  # [states]: what the last sweep would add to the value
    states: Indices  # the given ones first, in the order of the last evaluation
    pairs: Indices  # those of the given states, row by row
    pending: Indices  # scratch, for the pairs whose rows have changed


class Agent(NamedTuple):
    knowledge: Knowledge
    rewards: RewardRange
    counts: Counts
    values: Values
    targets: Targets
    chain: Chain


@routine
def give_states(knowledge: Knowledge, values: Values, rows: int, given: Bools) -> None:
    """Plan on these states alone, and let no set or model put mass on leaving them."""
    plan, others = values.plan[0], 0
    plan.given, plan.is_stale = 0, True
    for state in values.states:
        if given[state]:
            values.states[plan.given] = state
            plan.given += 1
            if values.value[state] == -np.inf:
                values.value[state] = 0.0
        else:
            values.pending[others], values.value[state] = state, -np.inf
            others += 1
    for index in range(others):
        values.states[plan.given + index] = values.pending[index]
    plan.reference, listed = values.states[0], 0
    for row in range(rows):
        listed = list_pairs(knowledge, values, row, rows, values.pairs, listed)


@inlined
def list_pairs(
    knowledge: Knowledge, values: Values, row: int, rows: int, pairs: Indices, listed: int
) -> int:
    """Append the pairs of given states that use a row. Returns the new length."""
    for pair in range(row, len(knowledge.pairs), rows):
        pairs[listed] = pair
        listed += is_given(values, signed(knowledge.pairs[pair].state))
    return listed


@inlined
def is_given(values: Values, state: int) -> bool:
    return bool(values.value[state] > -np.inf)


@inlined
def set_reward(values: Values, slot: int, mean: float) -> None:
    """Plan with this in place of a mean reward that is unknown."""
    values.plan[0].is_stale |= values.reward[slot] != mean
    values.reward[slot] = mean


@inlined
def greedy_action(agent: Agent, state: int, rng: np.random.Generator | None) -> int:
    """The best action of the plan. Ties go to the fewest samples, and then to chance if given."""
    knowledge, values, first = agent.knowledge, agent.values, state * agent.knowledge.actions
    good_enough = values.value[state] + values.residual[state]
    good_enough -= 1e-14 * abs(values.value[state]) + 1e-9 * values.plan[0].tolerance
    good_enough -= 1e-14 * abs(good_enough)
    choice, fewest, ties = 0, 1 << 62, 0
    for action in range(knowledge.actions):
        if values.q[first + action] >= good_enough:
            samples = agent.counts.rows[knowledge.pairs[first + action].row].samples
            if samples <= fewest:
                ties = ties + 1 if samples == fewest else 1
                if ties == 1 or (rng is not None and rng.random() * ties < 1):
                    choice, fewest = action, samples
    return choice
