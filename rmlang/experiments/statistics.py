"""Means over runs with Student-t intervals, and quartiles."""

import math
from functools import cache
from typing import NamedTuple

import numpy as np

from rmlang.arrays import Floats


class Sample(NamedTuple):
    """One algorithm's values in one setting, or in the settings of several pooled models."""

    values: Floats  # [models, runs, ...]

    @property
    def runs(self) -> Floats:
        return self.values.reshape(-1, *self.values.shape[2:])

    @property
    def mean(self) -> Floats:
        mean: Floats = self.runs.mean(axis=0)
        return mean

    @property
    def half_width(self) -> Floats:
        """Half of the 95% interval of the mean. It is NaN for one run, or with an infinite value.

        The runs of one model resemble each other, so in a pool each model counts once.
        """
        units = self.values.mean(axis=1) if len(self.values) > 1 else self.values[0]
        if (count := len(units)) < 2:
            return np.full(units.shape[1:], np.nan)
        with np.errstate(invalid="ignore"):
            width: Floats = t_quantile(count - 1) * units.std(axis=0, ddof=1) / math.sqrt(count)
        return width

    @property
    def median(self) -> Floats:
        return self.quantile(0.5)

    def quantile(self, share: float) -> Floats:
        """The quantile as NumPy interpolates it, but with −inf where NumPy would give NaN."""
        runs = np.sort(self.runs, axis=0)
        place, weight = divmod(share * (len(runs) - 1), 1)
        found = runs[int(place)]
        if weight:
            found = (1 - weight) * found + weight * runs[int(place) + 1]
        return np.where(np.isnan(runs[-1]), np.nan, found)


@cache
def t_quantile(freedom: int) -> float:
    """The t with P(|T| ≤ t) = 0.95.

    With t = √freedom·tan θ, θ has a density proportional to cos^(freedom − 1). That is smooth,
    so Gauss-Legendre quadrature integrates it, and Newton's method rises to the quantile.
    SciPy has this function, but importing it would add a tenth to a short `rmlang learn`.
    """
    nodes, weights = np.polynomial.legendre.leggauss(24)
    scale = math.exp(math.lgamma((freedom + 1) / 2) - math.lgamma(freedom / 2)) / math.pi**0.5
    angle = 0.0
    for _ in range(12):
        mass = scale * angle * float(weights @ np.cos(angle * (nodes + 1) / 2) ** (freedom - 1))
        angle += (0.95 - mass) / (2 * scale * math.cos(angle) ** (freedom - 1))
    return math.sqrt(freedom) * math.tan(angle)
