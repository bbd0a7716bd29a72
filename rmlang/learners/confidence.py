"""The confidence radii and intervals of Bourel et al.

Each holds for all n at once, with probability 1 − delta.
"""

import math

from rmlang.jit import inlined

ETA = 1.12


@inlined
def l1_radius(n: int, outcomes: int, delta: float) -> float:
    """β_n of Bourel et al., Lemma 8: a bound on ‖p̂ − p‖₁."""
    if outcomes == 1:
        return 0.0
    subsets = outcomes * math.log(2)  # log(2^O − 2), whose 2 is lost to rounding from O = 60
    if outcomes < 60:
        subsets = math.log((1 << outcomes) - 2)
    return math.sqrt(2 / n * (1 + 1 / n) * (subsets + math.log(math.sqrt(n + 1) / delta)))


@inlined
def bernstein_bounds(count: int, n: int, outcomes: int, delta: float) -> tuple[float, float]:
    """C² of Bourel et al., Section 3.1: the interval of an outcome seen `count` times in n."""
    level = bernstein_level(n, delta / (2 * outcomes))
    return 1 - bernstein_upper(1 - count / n, level), bernstein_upper(count / n, level)


@inlined
def bernstein_level(n: int, delta: float) -> float:
    """β'_n / n of Bourel et al., Section 3.1."""
    peeling = math.log(n + 1) * math.log(n * ETA) / math.log(ETA) ** 2
    return ETA * math.log(peeling / delta) / n


@inlined
def bernstein_upper(mean: float, level: float) -> float:
    """The largest u in [0, 1] with u − mean ≤ √(2u(1 − u)·level) + level/3."""
    shifted = mean + level / 3
    if shifted >= 1:
        return 1.0
    root = math.sqrt(level * (level + 2 * shifted * (1 - shifted)))
    return (shifted + level + root) / (1 + 2 * level)


@inlined
def reward_radius(n: int, sigma: float, delta: float) -> float:
    """Bourel et al., Lemma 7: a bound on the error of a sub-Gaussian mean."""
    return sigma * math.sqrt((1 + 1 / n) * 2 * math.log(math.sqrt(n + 1) / delta) / n)


@inlined
def kl_radius(n: int, outcomes: int, delta: float, t: int) -> float:
    """C_P/n of KL-UCRL (Filippi, Cappé and Garivier, 2010): a bound on KL(p̂‖p) up to time t."""
    log_t = math.log(max(2, t))
    b = math.log(2 * math.e * outcomes * log_t / delta)
    shifted = b + 1 / log_t
    return outcomes * (b + math.log(shifted) * (1 + 1 / shifted)) / n
