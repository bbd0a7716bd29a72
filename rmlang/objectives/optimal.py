"""The greatest expected sum of rewards until the end, over the policies that surely reach it.

The end absorbs and pays 0, so such a policy has gain 0, and its bias is its expected sum. The
gain's policy iteration therefore solves this too, if it starts from such a policy: a strict
improvement could only stop reaching the end by closing a cycle that pays, and there must be none.
"""

from typing import NamedTuple

import numpy as np

from rmlang.analysis.elimination import NotSolvedError
from rmlang.analysis.evaluation import Pair, surplus
from rmlang.analysis.gain import optimise
from rmlang.analysis.graphs import approach, head_for
from rmlang.analysis.mdp import Mdp
from rmlang.arrays import Floats, Int64s
from rmlang.diagnostics import RmlangError
from rmlang.objectives.episodes import expected, is_end, leading_to
from rmlang.objectives.sums import Sums, scale_exponent, unscaled


class Best(NamedTuple):
    policy: Int64s  # [S]
    values: Floats  # [S]
    errors: Floats  # [S]: how far each value may be off
    q_values: Floats  # [S, A]
    gaps: Floats  # [S, A]


def best_sums(mdp: Mdp) -> Best:
    """Every state must be able to reach the end, and no cycle may pay on average."""
    exponent = scale_exponent(mdp.reward)
    if exponent:
        mdp = mdp._replace(reward=np.ldexp(mdp.reward, exponent))
    best = _by_policy_iteration(mdp, _ending(mdp, _first_policy(mdp)))
    return Best(best.policy, *(unscaled(part, exponent) for part in best[1:]))


def _first_policy(mdp: Mdp) -> Int64s:
    """It heads for the best reward, or for the end if nothing pays."""
    richest = mdp.reward.max(axis=1)
    goal = richest == richest.max() if richest.max() > 0 else is_end(mdp)
    return head_for(mdp, approach(mdp, np.flatnonzero(goal)), mdp.reward.argmax(axis=1))


def _ending(mdp: Mdp, policy: Int64s) -> Int64s:
    """The policy, changed to head for the end wherever it could never get there."""
    ends = leading_to(mdp._replace(rows=mdp.following(policy)), is_end(mdp))
    if ends.all():
        return policy
    return head_for(mdp, approach(mdp, np.flatnonzero(ends)), policy)


def _by_policy_iteration(mdp: Mdp, first: Int64s) -> Best:
    try:
        best, *_ = optimise(mdp, "the optimal value", first)
    except RmlangError:
        raise NotSolvedError from None
    policy, values, roots = best.policy, best.bias, best.roots
    reward, residual = best.reward, np.abs(best.residual) + best.noise
    del best
    if len(roots) > 1:
        raise NotSolvedError
    errors = Sums(mdp.following(policy), roots, mdp.work).errors(values.high, residual, reward)
    return _with_gaps(mdp, policy, values, errors)


def _with_gaps(mdp: Mdp, policy: Int64s, values: Pair, errors: Floats) -> Best:
    """A gap that the errors of the values can account for is a tie."""
    excess, noise = surplus(mdp.rows, values, mdp.reward, np.zeros(mdp.size))
    noise += errors[:, None] + expected(mdp.rows, errors).reshape(noise.shape)
    is_tie = excess >= -2 * noise
    is_tie[np.arange(mdp.size), policy] = True
    gaps = np.where(is_tie, 0.0, -excess)
    # V − gap would lose the digits of an action that is worth far less than the best.
    onward = expected(mdp.rows, values.high).reshape(gaps.shape)
    q_values = np.where(is_tie, values.high[:, None], mdp.reward + onward)
    return Best(policy, values.high, errors, q_values, gaps)
