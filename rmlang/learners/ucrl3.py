"""UCRL3 (Bourel, Maillard and Talebi, 2020): Bernstein intervals, cut by sub-Gaussian ones.

Its planner limits optimism to a nearly best support, to save time. Ours maximises over the whole
set, which is at least as optimistic.
"""

import math

from rmlang.jit import inlined, routine
from rmlang.learners.confidence import ETA, bernstein_upper
from rmlang.learners.confidence_sets import Intervals
from rmlang.learners.ucrl import UCRL


@inlined
def ucrl3_bounds(count: int, n: int, outcomes: int, delta: float) -> tuple[float, float]:
    """The probabilities that are near enough to count/n by both inequalities."""
    delta, mean = delta / (3 + 3 * outcomes), count / n
    peeling = math.log(n * ETA) * math.log(n * ETA**2) / math.log(ETA) ** 2
    bernstein = ETA * math.log(peeling / delta) / n
    laplace = 2 * (1 + 1 / n) * math.log(2 * math.sqrt(n + 1) / delta) / n
    lowest, highest = 1 - bernstein_upper(1 - mean, bernstein), bernstein_upper(mean, bernstein)
    return _sub_gaussian_end(mean, lowest, laplace), _sub_gaussian_end(mean, highest, laplace)


UCRL3 = UCRL(Intervals(ucrl3_bounds), shared=False)


@routine
def _sub_gaussian_end(mean: float, end: float, level: float) -> float:
    """The furthest q from `mean` towards `end` that the sub-Gaussian bound allows, or just past."""
    inside, outside, middle = mean, end, end
    for _ in range(20):
        if (middle - mean) ** 2 <= level * _variance_proxy(middle, end > mean):
            inside = middle
        else:
            outside = middle
        if inside == outside:
            break
        middle = (inside + outside) / 2
    return outside


@inlined
def _variance_proxy(q: float, is_above_mean: bool) -> float:
    """g(q) of Kearns and Saul. For q ≥ ½ above the mean, the variance itself will do."""
    if not 0 < q < 1 or abs(q - 0.5) < 1e-9 or (is_above_mean and q > 0.5):
        return q * (1 - q)
    return (0.5 - q) / math.log(1 / q - 1)
