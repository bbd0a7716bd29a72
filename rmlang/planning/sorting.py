"""Quick comparisons, and a sort for keys that are usually almost in order already."""

from rmlang.arrays import Floats
from rmlang.jit import inlined, routine, stay_separate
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
    stay_separate()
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
