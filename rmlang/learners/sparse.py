"""UCRL-RM-Sparse: sets that pay for the outcomes that a row has, and not for all that it might.

It intersects three sets, which share a row's delta. docs/our-learners.md has the argument.
"""

import math

from rmlang.jit import inlined, routine
from rmlang.learners.confidence import l1_radius
from rmlang.learners.confidence_sets import Intervals
from rmlang.learners.ucrl import UCRL

# The martingale that bounds the unseen mass may use any constant in (0, 1).
NOVELTY_FACTOR = 0.15


@inlined
def sparse_bounds(count: int, n: int, outcomes: int, delta: float) -> tuple[float, float]:
    return mixture_interval(count, n, 0.45 * delta)


@inlined
def sparse_unseen_mass(n: int, seen: int, delta: float) -> float:
    return unseen_mass_bound(n, seen, 0.45 * delta)


@inlined
def sparse_radius(n: int, outcomes: int, delta: float) -> float:
    return l1_radius(n, outcomes, 0.1 * delta)


SPARSE = UCRL(Intervals(sparse_bounds, sparse_radius, sparse_unseen_mass), growth=0.25)


@inlined
def unseen_mass_bound(n: int, seen: int, delta: float) -> float:
    """A bound on the total mass of the outcomes that n samples have not shown."""
    if n < 2:
        return 1.0
    exponent = (math.log(delta) + (seen - 1) * math.log(NOVELTY_FACTOR)) / (n - 1)
    return min(1.0, -math.expm1(exponent) / (1 - NOVELTY_FACTOR))


@routine
def mixture_interval(count: int, n: int, delta: float) -> tuple[float, float]:
    """The p at which the Beta(½, ½) mixture martingale is below 1/(delta·p).

    An outcome of mass p fails with probability delta·p, so a whole row fails with delta.
    """
    mixture = math.lgamma(count + 0.5) + math.lgamma(n - count + 0.5) - math.lgamma(n + 1)
    floor = mixture + math.log(delta / math.pi)
    if count == 0:
        # The end is the fixed point of a falling map, so it lies between any p and p's image.
        guess = image = -floor / n
        for _ in range(3):
            guess, image = image, -math.expm1((floor + math.log(image)) / n)
        return 0.0, max(guess, image)
    return _lowest_with(count - 1, n - count, floor), 1 - _lowest_with(n - count, count - 1, floor)


@routine
def _lowest_with(hits: int, misses: int, floor: float) -> float:
    """The least p with hits·log p + misses·log(1 − p) ≥ floor, never overshot."""
    if hits == 0:
        return 0.0
    # The left side is concave in log p, so Newton's steps rise to the root from this point below.
    log_p = floor / hits
    for _ in range(60):
        p = math.exp(log_p)
        step = (floor - hits * log_p - misses * math.log1p(-p)) / (hits - misses * p / (1 - p))
        log_p += step
        if step < 1e-4 / math.sqrt(hits):
            break
    return math.exp(log_p)
