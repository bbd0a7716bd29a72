"""Compiled stand-ins for what a learner is given and numba lacks: the generator and label sets."""

import operator
from collections.abc import Sequence
from typing import Any

import numba
import numpy as np
from numba import extending, types

from rmlang.arrays import Bools
from rmlang.jit import compile_options, signed
from rmlang.learners.protocol import as_action
from rmlang.records import Records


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

    def choice(self, a: Any, size: Any = None, p: Any = None) -> Any:
        options = _choices(a)
        if p is None:
            return options[self.integers(0, len(options), size)]
        cumulative = np.cumsum(np.asarray(p))
        if len(cumulative) != len(options) or not abs(cumulative[-1] - 1) < 1.5e-8:
            raise ValueError("p must hold a probability for each choice, and add up to 1")
        level = self.inner[0].random(size)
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


@extending.register_jitable(**compile_options(allocates=True))  # type: ignore[untyped-decorator]
def _integer(generator: Any, least: int, end: int) -> Any:
    """One random integer. numba makes an array even for that, so this counts references."""
    return generator.integers(least, end)


def _choices(a: Any) -> Any:
    return np.arange(a) if np.ndim(a) == 0 else np.asarray(a)


@extending.overload(_choices)
def _compiled_choices(a):  # type: ignore[no-untyped-def]
    return (lambda a: np.arange(a)) if isinstance(a, types.Integer) else (lambda a: np.asarray(a))


@extending.overload(as_action, jit_options=compile_options(allocates=False, forceinline=True))
def _compiled_as_action(action):  # type: ignore[no-untyped-def]
    kind = action.type if isinstance(action, types.Optional) else action
    if not isinstance(kind, types.Integer | types.Boolean):
        raise refusal(f"an action is a whole number, but `act` or `greedy` returns {action}")
    return lambda action: signed(action)


def refusal(cause: str, place: Any = None) -> Exception:
    """A compile error whose cause is shown to the user as it is."""
    fault: Exception = numba.TypingError(f"Refused: {cause}", place)
    return fault


def label_sets(names: Sequence[str], letters: Bools) -> Records:
    """The label set of each letter, as a record of the codes of its labels' names.

    It is no array, since numba would answer `in` and `len` for that in its own way.
    """
    counts = letters.sum(axis=1)
    # The width is part of the type, so nearly all worlds get the same one and share their code.
    width = max(8, int(counts.max()))
    sets = np.zeros(len(letters), [("label_count", "i8"), ("label_codes", "i8", (width,))])
    letter, label = np.nonzero(letters)
    place = np.arange(len(letter)) - np.searchsorted(letter, letter)
    codes = np.array([_code(name) for name in names], np.int64)
    sets["label_count"], sets["label_codes"][letter, place] = counts, codes[label]
    return sets


@extending.register_jitable(**compile_options(allocates=True))  # type: ignore[untyped-decorator]
def _code(name: str) -> int:
    code = 1
    for character in name:
        code = (code * 1021 + ord(character)) % 9_007_199_254_740_881
    return code + 1


def _is_label_set(kind: Any) -> bool:
    return isinstance(kind, types.Record) and "label_codes" in kind.fields


@extending.overload(operator.contains, prefer_literal=True)
def _has_label(labels, name):  # type: ignore[no-untyped-def]
    if not _is_label_set(labels):
        return None
    constant = _code(name.literal_value) if isinstance(name, types.StringLiteral) else 0

    def has_label(labels, name):  # type: ignore[no-untyped-def]
        code = constant or _code(name)
        for place in range(labels.label_count):  # noqa: SIM110 (numba has no generators)
            if labels.label_codes[place] == code:
                return True
        return False

    return has_label


@extending.overload(bool)
def _has_any_label(labels):  # type: ignore[no-untyped-def]
    return (lambda labels: labels.label_count > 0) if _is_label_set(labels) else None


@extending.overload(len)
def _label_count(labels):  # type: ignore[no-untyped-def]
    return (lambda labels: labels.label_count) if _is_label_set(labels) else None
