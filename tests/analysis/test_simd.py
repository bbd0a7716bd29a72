"""The vector operations are written for numba's code generator, so a new numba can break them."""

import numba
import numpy as np

from rmlang.analysis.simd import LANES, aligned_table, filled, least, plus_scaled, store


def capped_mixture(table):
    mixture = plus_scaled(plus_scaled(filled(1.0), 0.25, table, 0), 0.5, table, 2)
    store(table, 1, least(mixture, filled(40.0)))


def test_numba_still_compiles_the_vector_operations_and_they_agree_with_numpy():
    for operations in capped_mixture, numba.njit(capped_mixture):
        table = aligned_table(3)
        table[:] = np.arange(3 * LANES).reshape(3, LANES)
        expected = table.copy()
        expected[1] = np.minimum(1 + table[0] / 4 + table[2] / 2, 40)
        operations(table)
        assert table.tolist() == expected.tolist()
