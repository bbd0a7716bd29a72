"""Extended value iteration: Algorithm 2 of Bourel et al.

It improves the values until one Bellman sweep shows the greedy policy to be within a tolerance of
the best policy of any plausible model. Nothing caps the sweeps. Three things only make it faster:
it starts from the last plan's values, its first sweep repeats only the backups whose rows have
changed, and it evaluates the greedy policy directly when sweeps crawl.
"""

import math
from collections.abc import Callable

import numpy as np

from rmlang.arrays import Floats, Int64s
from rmlang.jit import Callback, inlined, routine, signed
from rmlang.planning.agent import PLAN, REWARD_LEVELS, Agent, Values, list_pairs
from rmlang.planning.counts import changed_rows, forget_changes
from rmlang.planning.policy_step import evaluate_greedy_policy
from rmlang.planning.sorting import greater, lesser
from rmlang.planning.targets import update_targets
from rmlang.records import Indices, Record, Records

# Taking less than the whole step makes a periodic chain aperiodic. The first few are whole.
_STEP = 0.9
# A half-made policy may have several gains, so evaluation looks only so many steps ahead at first,
# and at most so many times √t.
_FIRST_LOOK_AHEAD, _FURTHEST_LOOK_AHEAD = 10.0, 1000.0
# An episodic plan that takes more sweeps looks less far ahead whenever an evaluation has failed.
_SWEEPS_BEFORE_DAMPING = 100
# Values may have far to go at a tiny pace, so a plan that takes more sweeps may look further still.
_SWEEPS_BEFORE_REACHING = 500


def first_plan(
    means: Floats, discount: float | None, coarseness: float, is_over_sets: bool, has_one_gain: bool
) -> Records:
    """The plan's record before the first sweep.

    `discount` is None under average reward. The mean rewards set only the tolerance.
    """
    plan, distinct = np.zeros(1, PLAN), np.unique(means if discount is None else [*means, 0.0])
    levels = distinct[np.linspace(0, len(distinct) - 1, REWARD_LEVELS).round().astype(int)]
    width, steps = levels[-1] - levels[0] or 1.0, np.diff(levels)
    # An optimist's gain stays near the highest prize for long, which says nothing of the true gain.
    plan["reward_levels"] = np.where(levels < max(levels[-1], 1e-300), levels, levels[0])
    plan["reward_width"] = width
    plan["reward_step"] = steps.min(where=steps > 1e-12 * np.abs(levels[1:]), initial=width)
    plan["is_episodic"], plan["objective_discount"] = discount is not None, discount or 0.0
    plan["is_over_sets"], plan["has_one_gain"] = is_over_sets, has_one_gain
    plan["coarseness"] = coarseness
    return plan


@Callback
def extended_value_iteration(
    agent: Agent, back_up: Callable[..., None], time: int, stop: Int64s
) -> None:
    """Plan with the sets or the model that the rows now hold, unless `stop[0]` is set."""
    knowledge, counts, values, plan = (
        agent.knowledge, agent.counts, agent.values, agent.values.plan[0]
    )  # fmt: skip
    plan.time, discount = time, _discount(plan, time)
    plan.is_stale |= discount != plan.discount or len(changed_rows(counts)) == len(counts.rows)
    _start_over(plan, discount)
    pending = 0
    if not plan.is_stale:
        for row in changed_rows(counts):
            if not (counts.rows[row].is_free and counts.rows[row].was_free):
                pending = list_pairs(
                    knowledge, values, signed(row), len(counts.rows), values.pending, pending
                )
    forget_changes(counts)

    while not stop[0]:
        pairs = values.pending[:pending]
        if plan.is_stale:
            pairs = values.pairs[: plan.given * knowledge.actions]
            update_targets(knowledge, values.reward, values.value, plan.discount, agent.targets)
        back_up(knowledge.pairs, pairs, counts, agent.targets, values.reward, values.q)
        plan.sweeps += 1
        span = _measure_residuals(agent, pairs)
        plan.is_stale = span > plan.tolerance
        if not plan.is_stale:
            return
        evaluates = _should_evaluate(plan, span)
        _discount_if_stuck(plan)
        if not (evaluates and evaluate_greedy_policy(agent)):
            step = 1.0 if plan.sweeps <= 4 or plan.is_episodic else _STEP
            gain = 0.0 if plan.is_episodic else plan.highest
            for state in values.states[: plan.given]:
                values.value[state] += step * (values.residual[state] - gain)
        _centre(values)


@inlined
def _discount(plan: Record, time: int) -> float:
    if not plan.is_episodic:
        return 1.0
    if plan.objective_discount < 1:
        return greater(plan.objective_discount, 1e-30)  # A discount of 0 would turn −∞ into NaN.
    return discount_for_total(plan.given, time)


@inlined
def discount_for_total(states: int, time: int) -> float:
    """The discount with which a total is learnt. It nears 1, in a step each time that t doubles.

    With none, an optimist would wait for a lucky jump for ever, wherever waiting is free.
    """
    return float(1 - 1 / (states + 2 ** (math.floor(math.log2(time)) / 3)))


@inlined
def _measure_residuals(agent: Agent, backed_up: Indices) -> float:
    """Returns the span of the residuals, and sets the tolerance that it must meet."""
    values, plan, actions = agent.values, agent.values.plan[0], agent.knowledge.actions
    # The last bounds still cover the states that did not change, and are often tight enough.
    is_local = not plan.is_stale and 2 * len(backed_up) < plan.given
    if is_local:
        for index in range(len(backed_up)):
            backed_up[index] = agent.knowledge.pairs[backed_up[index]].state
        _update_residuals(values, backed_up, actions)
    if not is_local or plan.highest - plan.lowest > _tolerance(plan):
        # The end of an episode is a state whose residual is 0.
        plan.lowest, plan.highest = (0.0, 0.0) if plan.is_episodic else (np.inf, -np.inf)
        _update_residuals(values, values.states[: plan.given], actions)
    plan.tolerance = _tolerance(plan)
    return float(plan.highest - plan.lowest)


@routine
def _update_residuals(values: Values, states: Indices, actions: int) -> None:
    """Computes these states' Bellman residuals, and widens the plan's bounds to cover them."""
    plan, width = values.plan[0], np.uint32(actions)
    lowest, highest = plan.lowest, plan.highest
    for state in states:
        best = -np.inf
        for pair in range(state * width, state * width + width):
            best = greater(best, values.q[pair])
        residual = values.residual[state] = best - values.value[state]
        lowest, highest = lesser(lowest, residual), greater(highest, residual)
    plan.lowest, plan.highest = lowest, highest


@inlined
def _tolerance(plan: Record) -> float:
    """The paper's 1/√t times the range of the rewards, or less where that would hide the gain."""
    rounding = 1e-14 * plan.magnitude
    if plan.is_episodic:
        return greater(plan.reward_step * (1 - plan.discount) / plan.time, rounding)
    # The gain is measured from the nearest level, so neither an offset nor an outlier matters.
    root, gain = math.sqrt(plan.time), np.inf
    for level in plan.reward_levels:
        gain = lesser(gain, abs(plan.highest - level))
    unit = lesser(plan.reward_width, greater(plan.coarseness * gain, plan.reward_step / root))
    return greater(unit / root, rounding + 1e-14 * abs(plan.highest))


@inlined
def _should_evaluate(plan: Record, span: float) -> bool:
    """Whether to evaluate the policy next, rather than take a step of value iteration.

    Evaluation may cycle, so its turns thin out, and between them value iteration converges.
    """
    rate, plan.span, plan.least_span = span / plan.span, span, min(plan.least_span, span)
    evaluates = plan.sweeps >= plan.next_evaluation and span * rate**4 > plan.tolerance
    if evaluates:
        plan.next_evaluation = plan.sweeps + max(3, plan.sweeps // 8)
        furthest = np.inf if plan.is_episodic else _FURTHEST_LOOK_AHEAD * math.sqrt(plan.time)
        if plan.has_one_gain and plan.sweeps > _SWEEPS_BEFORE_REACHING:
            furthest *= (plan.sweeps / _SWEEPS_BEFORE_REACHING) ** 2
        is_stalled = plan.look_ahead == furthest and abs(span / plan.evaluated_span - 1) < 0.01
        plan.stalls = plan.stalls + 1 if is_stalled else 0
        if plan.is_episodic and plan.sweeps > _SWEEPS_BEFORE_DAMPING:
            # The evaluated chain only approximates a row of intervals, so whole steps may cycle.
            factor = 1.5 if span < plan.evaluated_span else 0.25
            plan.look_ahead = max(min(factor * plan.look_ahead, 1 / (1 - plan.discount)), 2.0)
            plan.next_evaluation = plan.sweeps + max(3, plan.sweeps // 64)
        else:
            plan.look_ahead = min(4 * plan.look_ahead, furthest)
        plan.evaluated_span = span
    return bool(evaluates)


@inlined
def _discount_if_stuck(plan: Record) -> None:
    """Where gains differ between states, the test can never pass, and the plan is discounted."""
    is_stuck = plan.stalls >= 3 or plan.sweeps > 2000 + 10 * plan.given
    if is_stuck and plan.discount == 1 and not plan.has_one_gain:
        _start_over(plan, 1 - 1 / math.sqrt(plan.time + 1))


@inlined
def _start_over(plan: Record, discount: float) -> None:
    plan.discount, plan.sweeps, plan.stalls, plan.next_evaluation = discount, 0, 0, 2
    plan.span = plan.least_span = plan.evaluated_span = np.inf
    plan.look_ahead = _FIRST_LOOK_AHEAD if discount == 1 else 1 / (1 - discount)


@inlined
def _centre(values: Values) -> None:
    """Keeps the values small under average reward, where only their differences matter."""
    plan = values.plan[0]
    level, magnitude = 0.0 if plan.is_episodic else values.value[plan.reference], 0.0
    for state in values.states[: plan.given]:
        values.value[state] -= level
        magnitude = greater(magnitude, abs(values.value[state]))
    plan.magnitude = magnitude
