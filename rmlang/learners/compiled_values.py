"""Compiled stand-ins for what a learner is given and numba lacks: the generator and label sets."""

import operator
from collections.abc import Sequence
from typing import Any

import numba
import numpy as np

from rmlang.arrays import Bools
from rmlang.jit import routine
from rmlang.learners.object_type import extending, types
from rmlang.records import Records

# A label set is an array of these, one for each label, with the code 0 for those that do not hold.
_LABEL = np.dtype([("label_code", "i8")])


class Random:
    """NumPy's generator, with the same draws. numba's own lacks `choice` and `integers(n)`."""

    checks_bounds = True

    def __init__(self, generator: tuple[Any]) -> None:
        self.inner = generator  # In a tuple, it is held as it is.

    def integers(self, low: int, high: int | None = None, size: Any = None) -> Any:
        least, end = (0, low) if high is None else (low, high)
        if size is None:
            return _integer(self.inner[0], least, end)
        return self.inner[0].integers(least, end, size)

    def choice(self, a: Any, p: Any = None) -> Any:
        options = np.arange(a) if isinstance(a, int | np.integer) else np.asarray(a)
        if p is None:
            return options[_integer(self.inner[0], 0, len(options))]
        cumulative = np.cumsum(np.asarray(p))
        if len(cumulative) != len(options) or not abs(cumulative[-1] - 1) < 1.5e-8:
            raise ValueError("p must hold a probability for each choice, and add up to 1")
        level = self.inner[0].random()
        return options[np.searchsorted(cumulative / cumulative[-1], level, side="right")]

    def random(self, size: Any = None) -> Any:
        return self.inner[0].random(size)

    def uniform(self, low: float = 0.0, high: float = 1.0, size: Any = None) -> Any:
        return self.inner[0].uniform(low, high, size)

    def normal(self, loc: float = 0.0, scale: float = 1.0, size: Any = None) -> Any:
        return self.inner[0].normal(loc, scale, size)

    def standard_normal(self, size: Any = None) -> Any:
        return self.inner[0].standard_normal(size)

    def exponential(self, scale: float = 1.0, size: Any = None) -> Any:
        return self.inner[0].exponential(scale, size)

    def gamma(self, shape: float, scale: float = 1.0, size: Any = None) -> Any:
        return self.inner[0].gamma(shape, scale, size)

    def beta(self, a: float, b: float, size: Any = None) -> Any:
        return self.inner[0].beta(a, b, size)

    def binomial(self, n: int, p: float, size: Any = None) -> Any:
        return self.inner[0].binomial(n, p, size)

    def permutation(self, x: Any) -> Any:
        return self.inner[0].permutation(x)

    def shuffle(self, x: Any) -> Any:
        return self.inner[0].shuffle(x)


@extending.register_jitable(_nrt=True)  # type: ignore[untyped-decorator]
def _integer(generator: Any, least: int, end: int) -> Any:
    """numba makes an array even for one integer, so this counts references whoever calls it."""
    return generator.integers(least, end)


def label_sets(names: Sequence[str], letters: Bools) -> Records:
    """Row i stands for the labels that hold in letter i. It answers `name in labels`."""
    codes = np.array([_code(name) for name in names], np.int64)
    return np.ascontiguousarray(letters * codes).view(_LABEL)


@routine
def _code(name: str) -> int:
    code = 1
    for character in name:
        code = (code * 1021 + ord(character)) % 9_007_199_254_740_881
    return code + 1


@extending.overload(operator.contains, prefer_literal=True)
def _has_label(labels, name):  # type: ignore[no-untyped-def]
    if getattr(labels, "dtype", None) != numba.from_dtype(_LABEL):
        return None
    constant = _code(name.literal_value) if isinstance(name, types.StringLiteral) else 0

    def has_label(labels, name):  # type: ignore[no-untyped-def]
        code = constant or _code(name)
        for label in labels:  # noqa: SIM110 (numba has no generators)
            if label.label_code == code:
                return True
        return False

    return has_label
