"""Means over runs with Student-t intervals, and quartiles."""

import math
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
        from scipy.special import stdtrit

        with np.errstate(invalid="ignore"):
            width: Floats = stdtrit(count - 1, 0.975) * units.std(axis=0, ddof=1) / math.sqrt(count)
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
