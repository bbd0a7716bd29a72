"""The greatest expected sum of rewards until the end, over the policies that surely reach it.

The end absorbs and pays 0, so such a policy has gain 0, and its bias is its expected sum. The
gain's policy iteration therefore solves this too, if it starts from such a policy: a strict
improvement could only stop reaching the end by closing a cycle that pays, and there must be none.
A large process first tries value iteration, whose result stands if its residual certifies it.
"""

from contextlib import suppress
from typing import NamedTuple

import numpy as np

from rmlang.analysis.elimination import NotSolvedError
from rmlang.analysis.evaluation import ROUNDING, DoubleDouble, residuals
from rmlang.analysis.gain import PRECISION, optimise, scale_exponent
from rmlang.analysis.graphs import Approach, approach, head_for, sure_approach
from rmlang.analysis.mdp import PASSES, Mdp
from rmlang.arrays import Bools, Floats, Int32s, Int64s
from rmlang.model.product import Product
from rmlang.objectives.episodes import (
    COMPILED_WORK,
    add_expected,
    ending_chances,
    episodic_mdp,
    from_start,
    is_end,
    or_stopping,
)
from rmlang.objectives.results import Optimum
from rmlang.objectives.sums import UNDERFLOW, Sums, unscaled
from rmlang.objectives.sweeps import value_iteration

_LARGEST_ERROR = 1e-8  # relative to the largest value and reward


class Best(NamedTuple):
    policy: Int64s  # [S]
    values: Floats  # [S]
    errors: Floats  # [S]: how far each value may be off
    q_values: Floats  # [S, A]
    gaps: Floats  # [S, A]


def sweep_order(product: Product, discount: float = 1.0) -> tuple[Int64s, Int32s]:
    """The states outwards from the goal, and in that order their distances from it."""
    size = len(product.states)
    if PASSES * len(product.successor) < COMPILED_WORK:
        return np.arange(size), np.zeros(size, np.int32)
    mdp = episodic_mdp(product, discount)
    way = approach(mdp, np.asarray(_goal(mdp).any(axis=1)))
    order: Int64s = np.append(way.order, np.flatnonzero(~way.reaches[:size]))
    return order, np.minimum(way.depth[order], way.depth[way.order[-1]] + 1)


def as_optimum(product: Product, order: Int64s, best: Best) -> Optimum:
    """The product's optimum, from that of its episodes with their states in this order."""
    place = np.empty_like(order)
    place[order] = np.arange(len(order))
    values, policy = best.values[place], best.policy[place]
    q_values, gaps = best.q_values.take(place, axis=0), best.gaps.take(place, axis=0)
    return Optimum(from_start(product, values), values, q_values, policy, gaps)


def best_sums(mdp: Mdp, depths: Int32s | None = None, cancelling: bool = False) -> Best:
    """The optimal sums. Every state must be able to end, and no cycle may pay on average.

    `depths` are those of `sweep_order`, if the states are in that order.
    `cancelling` says that the rewards of some cycle cancel. Rounding then makes ties look like
    improvements, and chasing those leads to policies that take far too long to evaluate.
    """
    exponent = scale_exponent(mdp.reward)
    if exponent:
        mdp = mdp._replace(reward=np.ldexp(mdp.reward, exponent))
    # Where a cycle costs nothing, value iteration has no reason to make progress.
    leak = float(ending_chances(mdp).min())
    progresses = leak > 0 or (mdp.reward[:-1].all() and not cancelling)
    if depths is not None and mdp.work >= COMPILED_WORK and progresses:
        best = _by_value_iteration(mdp, depths, leak)
    elif mdp.work >= COMPILED_WORK and _only_finishing_pays(mdp):
        rest, way = settle_sure_states(mdp)
        policy, values, errors, *_ = by_policy_iteration(rest)
        errors += ROUNDING * np.abs(values)
        excess, noise = residuals(mdp, DoubleDouble.of(values))
        best = _with_gaps(mdp, head_for(mdp, way, policy), values, errors, excess, noise)
    else:
        best = by_policy_iteration(mdp, wary=cancelling)
        if cancelling:
            # Being wary can also overlook a true improvement, if it hangs on a very rare step.
            with suppress(NotSolvedError):
                best = by_policy_iteration(mdp, best.policy)
    return Best(best.policy, *(unscaled(part, exponent) for part in best[1:]))


def _goal(mdp: Mdp) -> Bools:
    """[S, A]: the steps to head for at first, which pay most or else finish.

    Without a discount they must finish: a policy that hovers round a reward elsewhere, and ends
    only by slipping, may take too long to be evaluated.
    """
    ending, reward = ending_chances(mdp)[:-1], mdp.reward[:-1]
    leak = ending.min()
    finishes = ending > leak
    pays = reward if leak > 0 else np.where(finishes, reward, 0.0)
    goal = np.zeros(mdp.reward.shape, np.bool_)
    goal[:-1] = finishes if pays.max() <= 0 and finishes.any() else pays == pays.max()
    return goal


def _first_policy(mdp: Mdp) -> Int64s:
    goal = _goal(mdp)
    way = approach(mdp, np.asarray(goal.any(axis=1)))
    return head_for(mdp, way, np.where(goal, mdp.reward, -np.inf).argmax(axis=1))


def _only_finishing_pays(mdp: Mdp) -> bool:
    return bool(mdp.reward.max() > 0 and not mdp.reward[ending_chances(mdp) == 0].any())


def settle_sure_states(mdp: Mdp) -> tuple[Mdp, Approach]:
    """Where only finishing pays, the process that ends at once wherever the best finish is sure.

    No state is worth more than that finish, and the graph alone shows the way to it. Policy
    iteration would spend many rounds there, on ever smaller risks and then on rounding.
    """
    ending = ending_chances(mdp)
    prize = (mdp.reward[ending > 0] / ending[ending > 0]).max()
    way = sure_approach(mdp, is_end(mdp), mdp.reward >= (1 - ROUNDING) * prize * ending)
    sure = way.reaches & ~is_end(mdp)
    rest = or_stopping(mdp, ~sure[:, None])
    rest.reward[sure] = prize
    return rest, way


def _by_value_iteration(mdp: Mdp, depths: Int32s, leak: float) -> Best:
    """A second pass solves for what the first missed by rounding. Policy iteration comes last."""
    values, excess = DoubleDouble.of(np.zeros(mdp.size)), mdp.reward
    for _ in range(2):
        change, policy, settled = value_iteration(mdp._replace(reward=excess), depths)
        if not settled:
            break
        values = values.plus(change)
        del change
        excess, noise = residuals(mdp, values)
        errors = _certified_errors(mdp, depths, leak, policy, values.high, excess, noise)
        if errors is not None:
            return _with_gaps(mdp, policy, values.high, errors, excess, noise)
        del noise
    del excess
    with suppress(NotSolvedError):
        return by_policy_iteration(mdp, policy)
    return by_policy_iteration(mdp)


def _certified_errors(
    mdp: Mdp, depths: Int32s, leak: float,
    policy: Int64s, values: Floats, excess: Floats, noise: Floats,
) -> Floats | None:  # fmt: skip
    """The values' errors, if no equation is missed by more than a small share of |r| + λ·|V|.

    The `leak` λ is the least chance of ending in a step. Let W be the sum of absolute rewards.
    Along a run, the |r| add up to W, and the λ·|V| to at most W·(2 + log(max W / W)).
    """
    size, share = np.abs(values) + UNDERFLOW, np.float64(0.0)
    for action in range(mdp.actions):  # a column at a time saves memory
        missed = np.where(policy == action, np.abs(excess[:, action]), excess[:, action])
        missed += noise[:, action]
        missed /= np.abs(mdp.reward[:, action]) + leak * size
        share = np.maximum(share, missed[:-1].max())
    mixed = mdp.reward.min() < 0 < mdp.reward.max()
    if leak > 0:
        largest = np.abs(mdp.reward).max() / leak if mixed else size.max()
        share *= 3 + np.log(largest) - np.log(size)
    if not np.max(share) <= PRECISION / 2:
        return None
    if leak == 0 and not _can_end(mdp, policy).all():
        return None
    if mixed:
        followed = mdp.following(policy)
        absolute = followed._replace(reward=np.abs(followed.reward))
        size, _, settled = value_iteration(absolute, depths)
        if not settled or _errors_dominate(mdp, values, share * size):
            return None
    errors: Floats = share * size
    return errors


def _errors_dominate(mdp: Mdp, values: Floats, errors: Floats) -> bool:
    """Whether the errors dwarf the values, as they do in long runs of rewards that cancel."""
    scale = np.abs(values).max() + np.abs(mdp.reward).max()
    return bool(errors.max() > _LARGEST_ERROR * scale + UNDERFLOW)


def _can_end(mdp: Mdp, policy: Int64s) -> Bools:
    return approach(mdp.following(policy), is_end(mdp)).reaches


def by_policy_iteration(mdp: Mdp, first: Int64s | None = None, wary: bool = False) -> Best:
    first = _first_policy(mdp) if first is None else first
    ends = _can_end(mdp, first)
    if not ends.all():
        first = head_for(mdp, approach(mdp, ends), first)
    best = optimise(mdp, first, wary)[0]
    policy, values, roots, effort = best.policy, best.bias, best.roots, best.effort
    reward, residual = best.reward, np.abs(best.residual) + best.noise
    del best
    if len(roots) > 1:
        raise NotSolvedError
    errors = Sums(mdp.following(policy), roots, effort).errors(values.high, residual, reward)
    if _errors_dominate(mdp, values.high, errors):
        raise NotSolvedError
    excess, noise = residuals(mdp, values)
    return _with_gaps(mdp, policy, values.high, errors, excess, noise)


def _with_gaps(
    mdp: Mdp, policy: Int64s, values: Floats, errors: Floats, excess: Floats, noise: Floats
) -> Best:
    """The solution with its Q-values and gaps.

    `excess` is Q − V, to within `noise`. What the values' errors can account for is a tie.
    The memory of both is reused for the result.
    """
    noise += errors[:, None]
    add_expected(mdp, errors, noise)
    gaps = np.negative(excess, out=excess)
    is_tie = gaps <= noise
    is_tie[np.arange(mdp.size), policy] = True
    gaps[is_tie] = 0.0
    # V − gap would lose the digits of an action that is worth far less than the best.
    noise[:] = mdp.reward
    q_values = add_expected(mdp, values, noise)
    np.copyto(q_values, values[:, None], where=is_tie)
    return Best(policy, values, errors, q_values, gaps)
