"""The least expected number of steps to one target, however slowly the process mixes."""

import numpy as np

from rmlang.analysis.elimination import NotSolvedError
from rmlang.analysis.evaluation import DOUBLE_DOUBLE_ROUNDING
from rmlang.analysis.gain import certifying, optimise
from rmlang.analysis.mdp import Mdp
from rmlang.arrays import Floats
from rmlang.model.rows import with_draw

_LONGEST = 1e150  # bounds square them


@certifying("a hitting time")
def times_to(mdp: Mdp, target: int) -> Floats:
    """The least expected time to the target from each state. All must be able to reach it.

    Let the target pay 1 and lead to a random state. The optimal bias h and gain g then satisfy
    h(s) = max E[h(s')] - g elsewhere, so (h(target) - h(s)) / g is the time sought. Unlike the
    times themselves, h keeps the differences between states that are all very far from it.
    """
    rows = with_draw(mdp.rows, mdp.actions, np.full(mdp.size, 1 / mdp.size))
    chosen = mdp.row_of(np.arange(mdp.actions))
    chosen[target] = mdp.reward.size + np.arange(mdp.actions)
    cycle = mdp._replace(rows=rows.take(chosen.ravel()), reward=np.zeros(mdp.reward.shape))
    cycle.reward[target] = 1.0
    best, _, gains = optimise(cycle)
    high, low = best.bias
    lead = (high[target] - high) + (low[target] - low)
    others = (np.arange(mdp.size) != target) & (mdp.duration > 0)
    resolution = 1e8 * DOUBLE_DOUBLE_ROUNDING * abs(high[target])
    if gains[0] < 1 / _LONGEST or (lead[others] < resolution).any():
        raise NotSolvedError
    times: Floats = lead / gains[0]
    return times
