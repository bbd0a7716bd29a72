"""Functions of the reachable states as short PRISM expressions over their variables.

Each variable in turn is cut into ranges on which the rest of the expression is the same. Many
ranges are halved by `?:`, so evaluating an expression takes time logarithmic in its length.
"""

from bisect import bisect_left, bisect_right
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from rmlang.arrays import Bools, Int64s

_MOST_RANGES_IN_A_ROW = 24


class _Range(NamedTuple):
    low: int
    high: int
    text: str


class Cases:
    """Writes expressions that are right in the given states, and arbitrary elsewhere."""

    def __init__(self, names: Sequence[str], states: Int64s) -> None:
        self._names = names
        self._order = np.lexsort(states.T[::-1])
        self._columns: list[list[int]] = states[self._order].T.tolist()

    def guard(self, holds: Bools) -> str:
        return self._expression(holds, lambda truth: "true" if truth else "false", _condition)

    def table(self, texts: Any) -> str:
        """The expression that is `texts[s]` in each state s."""
        return self._expression(texts, str, _choice)

    def _expression(
        self, keys: Any, leaf: Callable[[Any], str], join: Callable[[str, list[_Range]], str]
    ) -> str:
        keys = keys[self._order]
        changes = [*(np.flatnonzero(keys[1:] != keys[:-1]) + 1).tolist(), len(keys)]

        def written(first: int, end: int, level: int) -> str:
            column, ranges = self._columns[level], list[_Range]()
            while first < end:
                change = changes[bisect_right(changes, first)]
                stop = bisect_right(column, column[first], first, end)
                if change < stop:
                    text = written(first, stop, level + 1)
                else:
                    text = leaf(keys[first])
                    stop = end if change >= end else bisect_left(column, column[change], first, end)
                joins = bool(ranges) and ranges[-1].text == text
                low = ranges.pop().low if joins else column[first]
                ranges.append(_Range(low, column[stop - 1], text))
                first = stop
            return join(self._names[level], ranges)

        return written(0, len(keys), 0)


def _choice(name: str, ranges: list[_Range]) -> str:
    return ranges[0].text if len(ranges) == 1 else _halved(name, ranges, _choice)


def _halved(name: str, ranges: list[_Range], join: Callable[[str, list[_Range]], str]) -> str:
    below, above = ranges[: len(ranges) // 2], ranges[len(ranges) // 2 :]
    return f"({name}<={_int(below[-1].high)} ? {join(name, below)} : {join(name, above)})"


def _condition(name: str, ranges: list[_Range]) -> str:
    if len(ranges) == 1:
        return ranges[0].text
    if len(ranges) > _MOST_RANGES_IN_A_ROW:
        return _halved(name, ranges, _condition)
    tests: dict[str, list[str]] = {}
    for position, (low, high, text) in enumerate(ranges):
        bounds = [f"{name}>={_int(low)}"] * (position > 0)
        bounds += [f"{name}<={_int(high)}"] * (position < len(ranges) - 1)
        test = f"{name}={_int(low)}" if low == high else " & ".join(bounds)
        tests.setdefault(text, []).append(test)
    tests.pop("false", None)
    return _either(
        [_either(some) + ("" if text == "true" else f" & {text}") for text, some in tests.items()]
    )


def _either(alternatives: list[str]) -> str:
    return alternatives[0] if len(alternatives) == 1 else f"({' | '.join(alternatives)})"


def _int(value: int) -> str:
    return str(value) if value >= 0 else f"({value})"
