"""Quick comparisons, and sorts that need no memory of their own."""

import numpy as np

from rmlang.arrays import Floats
from rmlang.jit import inlined, routine, signed
from rmlang.records import Indices


@inlined
def lesser(first: float, second: float) -> float:
    """One instruction, where `min` also has to look for NaN."""
    return first if first < second else second


@inlined
def greater(first: float, second: float) -> float:
    return first if first > second else second


@routine
def sort_rising(keys: Floats, items: Indices, size: int) -> None:
    """Sort the first `size` keys, and the items with them.

    It sorts by insertion, and turns to Shell's gaps once that has moved too much.
    """
    gap, patience = 1, 6 * size + 64
    while gap > 0:
        for place in range(gap, size):
            key, item = keys[place], items[place]
            hole = place
            while hole >= gap and keys[hole - gap] > key:
                keys[hole], items[hole] = keys[hole - gap], items[hole - gap]
                hole -= gap
            keys[hole], items[hole] = key, item
            patience -= place - hole
            if patience < 0:
                gap, patience = size, 1 << 62
                break
        gap = (gap * 4 // 11) | 1 if gap > 1 else 0


@routine
def sort_roughly(items: Indices, key: Floats, counts: Indices, scratch: Indices) -> None:
    """Put items in order of falling `key[item]`, in linear time.

    The range of the keys is cut into as many equal parts as there are items. Within a part, items
    keep the order that they had.
    """
    size, low, high = len(items), np.inf, -np.inf
    for index in range(size):
        low, high = lesser(low, key[items[index]]), greater(high, key[items[index]])
        scratch[index], counts[index] = items[index], 0
    parts_in_a_unit = (size - 1) / (high - low) if high - low > 1e-290 else 0.0
    for item in scratch[:size]:
        counts[int((high - key[item]) * parts_in_a_unit)] += 1
    total = 0
    for part in range(size):
        counts[part], total = total, total + signed(counts[part])
    for item in scratch[:size]:
        part = int((high - key[item]) * parts_in_a_unit)
        items[counts[part]] = item
        counts[part] += 1
