"""Rows of `LANES` floats held in vector registers, for kernels. Importing this loads numba.

numba's own loops keep a running row in memory, which makes a sweep several times slower. Each
operation is defined in NumPy, which runs when the JIT is disabled.
"""

import numpy as np

from rmlang.arrays import Floats
from rmlang.numba_internals import (
    LANES,
    vector_fill,
    vector_minimum,
    vector_multiply_add,
    vector_store,
)

_CACHE_LINE = 64


def aligned_table(rows: int) -> Floats:
    """An uninitialised [rows, LANES] whose rows begin on cache lines."""
    memory = np.empty(rows * LANES + _CACHE_LINE // 8)
    skipped = -memory.ctypes.data % _CACHE_LINE // 8
    return memory[skipped : skipped + rows * LANES].reshape(rows, LANES)


@vector_fill
def filled(value: float) -> Floats:
    """A row with one value in every lane."""
    return np.full(LANES, value)


@vector_multiply_add
def plus_scaled(row: Floats, weight: float, table: Floats, index: int) -> Floats:
    total: Floats = row + weight * table[index]
    return total


@vector_minimum
def least(first: Floats, second: Floats) -> Floats:
    """The minimum, lane by lane."""
    return np.where(first < second, first, second)


@vector_store
def store(table: Floats, index: int, row: Floats) -> None:
    table[index] = row
