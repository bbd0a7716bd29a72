"""Grouping the cells of an array by the values that several columns give them."""

import math
from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np

from rmlang.arrays import Int32s, Int64s


class Classes(NamedTuple):
    number: Int32s  # of each cell's class, in the shape of the cells
    example: Int64s  # [classes]: the flat index of one of its cells


def classify(columns: Iterable[Any], shape: tuple[int, ...]) -> Classes:
    """The classes of cells on which all columns, which broadcast to `shape`, agree."""
    key, size = np.zeros((1,) * len(shape), np.int64), 1
    for column in columns:
        values, count = _numbered(np.asarray(column))
        if size * count >= 2**62:
            key, size = _dense(key, size)
        if count > 1:
            key, size = key * count + values, size * count
    key, size = _dense(key, size)
    number = np.empty(shape, np.int32)
    number[...] = key
    # Where the key is broadcast, the first cell along that axis will do.
    example = np.empty(size, np.int64)
    example[key.ravel()] = np.arange(key.size)
    if key.size < math.prod(shape):
        example = np.ravel_multi_index(np.unravel_index(example, key.shape), shape)
    return Classes(number, example)


def _numbered(column: Any) -> tuple[Any, int]:
    """The column as small numbers from 0, and a bound on them."""
    if column.dtype == np.bool_:
        return column, 2 if 0 < np.count_nonzero(column) < column.size else 1
    if column.dtype.kind == "f":
        return _dense(column, math.inf)
    low, high = int(column.min()), int(column.max())
    return (column - low, high - low + 1) if high - low < 2**31 else _dense(column, math.inf)


def _dense(values: Any, bound: float) -> tuple[Any, int]:
    """The rank of each value, and the number of distinct ones."""
    if bound <= 4 * values.size + 1024:
        is_used = np.zeros(int(bound), np.bool_)
        is_used[values] = True
        rank = is_used.cumsum()
        return (rank - 1)[values], int(rank[-1])
    distinct, rank = np.unique(values, return_inverse=True)
    return rank.reshape(values.shape), len(distinct)
