"""Transition probabilities as sparse rows, and what is reachable through them."""

from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

from rmlang.arrays import Bools, Floats, Int32s, Int64s
from rmlang.model import kernels

# Temporaries of this many transitions stay in the processor's cache.
_BLOCK = 2**15


class Rows(NamedTuple):
    """A sparse matrix of chances. Row i is the slice `start[i]:start[i + 1]`, and is not empty."""

    start: Int64s
    successor: Int32s
    probability: Floats

    def take(self, rows: Int64s) -> "Rows":
        lengths = self.start[rows + 1] - self.start[rows]
        start = offsets(lengths)
        entries = np.repeat(self.start[rows] - start[:-1], lengths)
        entries += np.arange(len(entries))
        return Rows(start, self.successor[entries], self.probability[entries])

    def drift(self, *terms: Floats) -> tuple[Floats, Floats]:
        """Each row's mean change of f = Σ terms, and its mean absolute change.

        Differences come first, so neither a large f nor a probability near 1 costs digits.
        """
        count = len(self.start) - 1
        width = count // len(terms[0])
        mean, size = np.empty(count), np.empty(count)
        step = max(1, _BLOCK * count // len(self.successor))
        for first, last in pairwise([*range(0, count, step), count]):
            start = self.start[first : last + 1]
            entries = slice(start[0], start[-1])
            target = self.successor[entries].astype(np.intp)
            source = np.repeat(np.arange(first, last) // width, np.diff(start))
            change = terms[0][target] - terms[0][source]
            for term in terms[1:]:
                change += term[target] - term[source]
            change *= self.probability[entries]
            mean[first:last] = np.add.reduceat(change, start[:-1] - start[0])
            size[first:last] = np.add.reduceat(np.abs(change), start[:-1] - start[0])
        return mean, size


def merged_rows(row: Int64s, successor: Int64s, probability: Floats, row_count: int) -> Rows:
    """Entries in any order as rows with rising successors. Those that coincide add up."""
    key = row << 32 | successor
    order = np.argsort(key, kind="stable")
    key, probability = key[order], probability[order]
    is_first = np.ones(len(key), np.bool_)
    is_first[1:] = key[1:] != key[:-1]
    if not is_first.all():
        sums: Any = np.bincount(is_first.cumsum() - 1, probability)
        key, probability = key[is_first], sums
    return Rows(
        offsets(np.bincount(key >> 32, minlength=row_count)), key.astype(np.int32), probability
    )


def offsets(lengths: Int32s | Int64s) -> Int64s:
    starts = np.zeros(len(lengths) + 1, np.int64)
    np.cumsum(lengths, out=starts[1:])
    return starts


def owners(starts: Int64s, dtype: type[np.integer[Any]] = np.int64) -> np.ndarray[Any, Any]:
    """The row of each entry, for rows that begin at these offsets."""
    return np.repeat(np.arange(len(starts) - 1, dtype=dtype), np.diff(starts))


def stand_ins(allowed: Bools) -> Int64s:
    """[S, A]: each action if it is allowed, and else the first of its state that is."""
    return np.where(allowed, np.arange(allowed.shape[1]), allowed.argmax(axis=1)[:, None])


def with_draw(rows: Rows, actions: int, weights: Floats) -> Rows:
    """The rows, then those of one more state, whose every action draws a state by its weight."""
    support = np.flatnonzero(weights).astype(np.int32)
    return Rows(
        np.append(rows.start, rows.start[-1] + len(support) * np.arange(1, actions + 1)),
        np.concatenate([rows.successor, *[support] * actions]),
        np.concatenate([rows.probability, *[weights[support]] * actions]),
    )


def reachable(rows: Rows, actions: int, starts: Int64s) -> Bools:
    """Which observations some path from the starts visits."""
    # This is the search of a product, with a machine that has one state, letter and effect.
    letter, stay = np.zeros(len(rows.successor), np.int32), np.zeros((1, 1), np.int32)
    machine = stay, np.ones(1, np.int32), stay[0]
    return kernels.reach(rows.start, rows.successor, letter, *machine, actions, starts)[1] > 0


def restricted(rows: Rows, actions: int, keep: Bools) -> Rows:
    """The rows of some observations that lead only to each other, renumbered."""
    if keep.all():
        return rows
    kept = np.repeat(keep, np.diff(rows.start[::actions]))
    number = np.cumsum(keep, dtype=np.int32) - 1
    row_start = offsets(np.diff(rows.start)[np.repeat(keep, actions)])
    return Rows(row_start, number[rows.successor[kept]], rows.probability[kept])
