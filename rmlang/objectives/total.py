"""E[Σ r_t] over one episode.

The sum is finite if the run finishes or comes to *rest*, taking only actions that pay 0 for ever.
So the optimum is that over the policies which surely do one or the other, and resting is solved
as an extra action that ends the episode. Any other run repeats a cycle with rewards in it: one
that gains makes the optimum infinite, one that loses is avoided, and one that does neither has a
sum with no limit.
"""

from contextlib import suppress

import numpy as np

from rmlang.analysis import gain
from rmlang.analysis.elimination import NotSolvedError
from rmlang.analysis.evaluation import ROUNDING
from rmlang.analysis.graphs import Predecessors, approach, closed_classes, head_for, sure_approach
from rmlang.analysis.mdp import Mdp
from rmlang.arrays import Bools, Floats, Int32s, Int64s
from rmlang.diagnostics import RmlangError, error
from rmlang.ir.objective import Objective
from rmlang.model.rows import stand_ins
from rmlang.model.task import Task
from rmlang.objectives.cycles import best_staying, cycle_text, repeatable
from rmlang.objectives.episodes import episodic_mdp, from_start, is_end
from rmlang.objectives.optimal import Best, as_optimum, best_sums, sweep_order
from rmlang.objectives.policies import PolicyChain
from rmlang.objectives.results import Optimum
from rmlang.objectives.sums import UNDERFLOW, Sums

_FAULTS = {
    "gains": (
        "infinite-value",
        "the optimal total is infinite, as a cycle pays again and again without finishing",
        "let the reward lead to a `final` state or be paid only once, "
        "or state `objective discounted 0.99` or `objective average`",
    ),
    "loses": (
        "infinite-value",
        "the optimal total is minus infinity, as every policy may go on losing for ever",
        "let such runs end in a `final` state, "
        "or state `objective discounted 0.99` or `objective average`",
    ),
    "swings": (
        "no-limit",
        "the optimal total is undefined: a cycle's rewards cancel, so that their sum has no limit, "
        "and at times that sum is more than finishing earns",
        "give each step of the cycle a small cost, or state `objective discounted 0.99`",
    ),
}


def solve(task: Task, objective: Objective) -> Optimum:
    order, depths = sweep_order(task.product)
    return as_optimum(task.product, order, _checked_totals(task, objective, order, depths))


def _checked_totals(task: Task, objective: Objective, order: Int64s, depths: Int32s) -> Best:
    """The optimum, unless it is infinite or undefined."""
    mdp = episodic_mdp(task.product, order=order)

    def fault(kind: str, actions: Bools, origins: Bools) -> RmlangError:
        code, message, hint = _FAULTS[kind]
        witness = cycle_text(task, mdp, order, actions, origins)
        return error(code, message, objective.span or task.machine.span, witness=witness, hint=hint)

    gainless = np.zeros(mdp.reward.shape, np.bool_)  # the actions of cycles whose gain is 0
    if (pays := mdp.reward > 0).any() and (pays & ~mdp.touching(is_end(mdp))).any():
        actions = repeatable(mdp)
        if (pays & actions).any():
            gains, actions = best_staying(mdp, actions)
            if gains.max() > 0:
                raise fault("gains", actions, gains == gains.max())
            gainless = repeatable(mdp, actions & (gains == 0)[:, None])

    best = _best_totals(mdp, depths, cancelling=bool(mdp.reward[gainless].any()))
    # Where finishing loses, a cycle whose rewards cancel is ahead of it at times.
    behind = gainless.any(axis=1) & (best.values < -2 * best.errors)
    if behind.any():
        raise fault("swings", gainless, behind)
    doomed_starts = np.isinf(best.values) & np.append(task.product.start[order] > 0, False)
    if doomed_starts.any():
        raise fault("loses", best.policy[:, None] == np.arange(mdp.actions), doomed_starts)
    return best


def _best_totals(mdp: Mdp, depths: Int32s, cancelling: bool) -> Best:
    """The optimum over policies that surely finish or rest, and −∞ where there is none."""
    resting = _resting(mdp)
    rests = np.asarray(resting.any(axis=1))
    goal = rests | is_end(mdp)
    way = approach(mdp, goal)
    finite = np.ones(mdp.size, np.bool_)
    if len(way.order) < mdp.size:
        finite = sure_approach(mdp, goal).reaches
    elif not rests.any():
        return best_sums(mdp, depths, cancelling)

    # An action that risks −∞ gives way to one that does not, and a doomed state ends at once.
    safe = ~mdp.touching(~finite) & finite[:, None]
    choices, stop = stand_ins(safe), mdp.reward.size - 1
    rows = np.where(finite[:, None], mdp.row_of(choices), stop)
    rows = np.column_stack([rows, np.where(rests, stop, rows[:, 0])])
    best = best_sums(mdp.with_rows(rows), depths, cancelling)

    policy = choices[np.arange(mdp.size), best.policy % mdp.actions]
    policy = np.where(finite, policy, head_for(mdp, way, policy))
    stops = rests & (best.gaps[:, -1] == 0)
    policy[stops] = resting[stops].argmax(axis=1)
    best = Best(
        policy,
        np.where(finite, best.values, -np.inf),
        best.errors,
        np.where(safe, best.q_values[:, :-1], -np.inf),
        np.where(safe, best.gaps[:, :-1], np.where(finite, np.inf, 0.0)[:, None]),
    )
    if stops.any():
        best = best._replace(policy=_finishing(mdp, best, stops))
    return best


def _resting(mdp: Mdp) -> Bools:
    """[S, A]: the actions with which a run can be paid 0 for ever, and never finish."""
    free: Bools = mdp.reward == 0
    free[-1] = False
    return Predecessors(mdp).lasting(free) if free.any() else free


def _finishing(mdp: Mdp, best: Best, stops: Bools) -> Int64s:
    """The policy, changed to finish wherever it may rest and finishing surely is as good."""
    way = sure_approach(mdp, is_end(mdp), (best.gaps == 0) & np.isfinite(best.q_values))
    changed = way.reaches & approach(mdp.following(best.policy), stops).reaches
    if not changed.any():
        return best.policy
    policy = np.where(changed, head_for(mdp, way, best.policy), best.policy)
    # Gaps too small to tell from ties could add up over a very long run.
    with suppress(NotSolvedError):
        chain = mdp.following(policy)
        sums, reward = Sums(chain, np.flatnonzero(~way.reaches | is_end(mdp))), chain.reward[:, 0]
        allowed = gain.PRECISION / 4 * sums.of(np.abs(reward)) + best.errors + UNDERFLOW
        if (best.values - sums.of(reward) <= allowed)[changed].all():
            return policy
    return best.policy


def chain_values(chain: PolicyChain, objective: Objective) -> tuple[float, Floats]:
    """The total from the start, and from each state.

    A value is NaN if its sum has no limit, or may be infinite with either sign.
    """
    mdp = episodic_mdp(chain.product, work=chain.work)
    classes = closed_classes(mdp)
    limits = _limits(mdp, classes, np.append(chain.stakes, 0.0))
    values = np.zeros(mdp.size)
    for limit in np.unique(limits[limits != 0]):
        sources = np.isnan(limits) if np.isnan(limit) else limits == limit
        values[approach(mdp, sources).reaches] += limit
    values += Sums(mdp, np.flatnonzero((classes >= 0) | (values != 0))).of(mdp.reward[:, 0])
    return from_start(chain.product, values), values[:-1]


def chain_value(chain: PolicyChain, objective: Objective) -> float:
    """The total from the start, which must be able to reach every state."""
    mdp = episodic_mdp(chain.product, work=chain.work)
    classes = closed_classes(mdp)
    if limit := float(_limits(mdp, classes, np.append(chain.stakes, 0.0)).sum()):
        return limit
    return from_start(chain.product, Sums(mdp, np.flatnonzero(classes >= 0)).of(mdp.reward[:, 0]))


def _limits(mdp: Mdp, classes: Int32s, stakes: Floats) -> Floats:
    """The total from each state of a closed class: 0, ±∞, or NaN if it has no limit. Else 0."""
    limits, reward = np.zeros(mdp.size), mdp.reward[:, 0]
    paying = (classes >= 0) & (stakes > 0)
    if not paying.any():
        return limits

    gains = np.isin(classes, classes[paying & (reward > -stakes)])
    loses = np.isin(classes, classes[paying & (reward < stakes)])
    limits[gains], limits[loses] = np.inf, -np.inf
    if (mixed := gains & loses).any():
        earned, staked = (
            best_staying(mdp._replace(reward=paid[:, None]), mixed[:, None]).gains[mixed]
            for paid in (reward, stakes)
        )
        limits[mixed] = np.where(np.abs(earned) > ROUNDING * staked, earned * np.inf, np.nan)
    return limits
