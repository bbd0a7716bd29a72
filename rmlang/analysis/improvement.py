"""From an evaluated policy to a better one: first in gain, and else in bias."""

import numpy as np

from rmlang.analysis import lookahead
from rmlang.analysis.evaluation import RESIDUAL, Evaluation, residuals
from rmlang.analysis.graphs import closed_classes, head_for, sure_approach
from rmlang.analysis.mdp import Mdp
from rmlang.arrays import Floats, Int64s

# An advantage of this share of the gain is not worth another round, though smaller ones are taken.
_NEGLIGIBLE = 4e-10
_ERRORS_IN_A_TIE = 8  # two ways that earn the same can differ by the rounding of several rewards
_SEARCHES = 8


def improve(
    mdp: Mdp, current: Evaluation, in_order: bool, wary: bool
) -> tuple[Int64s, Floats | None]:
    """A better policy; or the same one, with its gaps. `wary` allows for accumulated rounding."""
    gains, policy = current.gains.high, current.policy
    look_ahead = lookahead.by_gauss_seidel if in_order else lookahead.by_numpy
    if len(current.roots) > 1 and (rerouted := _rerouted(mdp, current)) is not None:
        return rerouted, None
    loses = np.zeros(mdp.reward.shape, np.bool_)
    if np.ptp(gains[current.roots]) > 0:
        rise, margin = residuals(mdp, current.gains, None)
        margin = 4 * margin + (current.accumulated_error(current.gains, None) if wary else 0)
        loses = rise < -margin
        rise -= margin
        rise[np.arange(mdp.size), policy] = 0.0
        if rise.max() > 0:
            return look_ahead(mdp, current, rise), None
    excess, margin = residuals(mdp, current.bias, gains)
    excess[loses] = -np.inf
    margin *= 2
    margin += (RESIDUAL * np.abs(gains) + np.abs(current.residual))[:, None]
    if wary:
        margin += current.accumulated_error(current.bias, gains)
    excess -= margin
    excess[np.arange(mdp.size), policy] = 0.0
    if (excess > _NEGLIGIBLE * np.abs(gains)[:, None]).any():
        del margin
        return look_ahead(mdp, current, excess), None
    is_tie = excess >= -2 * margin - _ERRORS_IN_A_TIE * mdp.reward_error
    excess += margin
    excess[is_tie] = -0.0
    return policy, np.negative(excess, out=excess)


def _rerouted(mdp: Mdp, current: Evaluation) -> Int64s | None:
    """A policy that heads for the best classes wherever it is sure to arrive, if that helps.

    One search does the work of many rounds. Giving up classes that are just as good helps too: a
    better one is found sooner with one way out than with hundreds.
    """
    gains, roots = current.gains.high, current.roots
    top = gains[roots].max()
    best = np.flatnonzero(gains[roots] == top)
    if len(best) < len(roots):
        way = sure_approach(mdp, np.isin(current.classes, best), rounds=_SEARCHES)
        if (gains[way.order] < top - RESIDUAL * abs(top)).any():
            return head_for(mdp, way, current.policy)
    if len(best) > 1:
        kept = best[closed_classes(mdp)[roots[best]].argmax()]
        way = sure_approach(mdp, current.classes == kept, rounds=_SEARCHES)
        if way.reaches[roots].sum() > 1:
            return head_for(mdp, way, current.policy)
    return None
