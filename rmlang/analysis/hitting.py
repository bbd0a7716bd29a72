"""The least expected number of steps to one target, however slowly the process mixes."""

import numpy as np

from rmlang.analysis.evaluation import DOUBLE_DOUBLE_ROUNDING
from rmlang.analysis.gain import imprecise, optimise
from rmlang.analysis.graphs import UNREACHED, sure_approach
from rmlang.analysis.mdp import Mdp, product_mdp, stand_ins
from rmlang.arrays import Floats
from rmlang.model.product import Product
from rmlang.model.rows import with_draw

_LONGEST = 1e150  # bounds square them


def hitting_times(product: Product, target: int) -> Floats:
    """From each state of the product; infinite where no policy is sure to arrive."""
    mdp = product_mdp(product)
    absorbing = _leading_anywhere(mdp, target, np.arange(mdp.size) == target)
    way = sure_approach(absorbing, np.array([target]), rounds=mdp.size + 1)
    assert way is not None
    sure = way.depth != UNREACHED
    safe = ~absorbing.rows.touch(~sure).reshape(mdp.size, -1)
    times = np.full(mdp.size, np.inf)
    times[sure] = times_to(absorbing.within(sure, stand_ins(safe)), int(sure[:target].sum()))
    return times[: len(product.states)]


def times_to(mdp: Mdp, target: int) -> Floats:
    """Every state must be able to reach the target.

    Let the target pay 1 and lead to a random state. The optimal bias h and gain g then satisfy
    h(s) = max E[h(s')] - g elsewhere, so (h(target) - h(s)) / g is the time sought. Unlike the
    times themselves, h keeps the differences between states that are all very far from it.
    """
    reward = np.zeros(mdp.reward.shape)
    reward[target] = 1.0
    cycle = _leading_anywhere(mdp, target, np.ones(mdp.size))._replace(reward=reward)
    best, _, gains = optimise(cycle, "a hitting time")
    high, low = best.bias
    lead = (high[target] - high) + (low[target] - low)
    others = (np.arange(mdp.size) != target) & (mdp.duration > 0)
    if (
        gains[0] < 1 / _LONGEST
        or (lead[others] < 1e8 * DOUBLE_DOUBLE_ROUNDING * abs(high[target])).any()
    ):
        raise imprecise("a hitting time")
    times: Floats = lead / gains[0]
    return times


def _leading_anywhere(mdp: Mdp, state: int, weights: Floats) -> Mdp:
    """The process in which every action of this state draws the next by its weight."""
    rows = with_draw(mdp.rows, mdp.actions, weights / weights.sum())
    chosen = np.arange(mdp.reward.size).reshape(mdp.size, -1)
    chosen[state] = mdp.reward.size + np.arange(mdp.actions)
    return mdp._replace(rows=rows.take(chosen.ravel()))
