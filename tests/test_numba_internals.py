"""Each use of numba's internals, alone. If one fails after an upgrade, numba has changed there."""

import sys

import numba
import numpy as np
import pytest

from rmlang import numba_internals as internals
from rmlang.analysis.simd import aligned_table, filled, least, plus_scaled, store


def test_code_without_reference_counts_cannot_make_arrays():
    def make():
        return np.zeros(3).sum()

    assert numba.njit(**internals.reference_counts(True))(make)() == 0
    with pytest.raises((RuntimeError, numba.NumbaError)):
        numba.njit(**internals.reference_counts(False))(make)()


def test_a_dispatcher_asks_its_wrapper_for_each_new_signature():
    double, asked = numba.njit(lambda x: 2 * x), []
    internals.wrap_compiling(double, lambda compile, types: asked.append(types) or compile(types))
    assert [double(1), double(2), double(0.25)] == [2, 4, 0.5]
    assert asked == [(numba.int64,), (numba.float64,)]


def test_a_kernel_is_compiled_once_for_all_function_pointers():
    apply = numba.njit(lambda function, x: function(x))
    functions = numba.njit(lambda x: x + 1), numba.njit(lambda x: x * 5)
    pointers = [internals.FunctionPointer(each, (numba.int64,)) for each in functions]
    assert [apply(pointer, 2) for pointer in pointers] == [3, 10]
    assert len(apply.signatures) == 1


class Counter(internals.ObjectType):
    pass


def test_an_object_keeps_its_attributes_and_lets_go_of_them():
    @numba.njit
    def count(counter):
        counter.total += counter.steps[1]
        return counter.total

    steps = np.array([0.0, 1.5])
    kind = Counter("counter", (("steps", numba.typeof(steps)), ("total", numba.float64)))
    counter, references = internals.Object(kind), sys.getrefcount(steps)
    numba.njit(lambda counter, values: internals.store(counter, values))(counter, (steps, 1.0))
    assert sys.getrefcount(steps) == references + 1
    assert [count(counter), count(counter)] == [2.5, 4.0]
    numba.njit(lambda counter: internals.release(counter))(counter)
    assert sys.getrefcount(steps) == references


def test_typed_code_shows_its_operations():
    def halve(values, n):
        return values[n] * 2**-n

    seen = []
    internals.inspect_typed_code(lambda function, found: function is halve and seen.extend(found))
    numba.njit(halve)(np.ones(2), 1)
    operations = [(each.name, each.operands, each.result) for each in seen]
    assert ("getitem", [numba.float64[::1], numba.int64], numba.float64) in operations
    assert "negative_power" in [each.name for each in seen]


def test_the_vector_operations_agree_with_numpy():
    def capped_mixture(table):
        mixture = plus_scaled(plus_scaled(filled(1.0), 0.25, table, 0), 0.5, table, 2)
        store(table, 1, least(mixture, filled(40.0)))

    for operations in capped_mixture, numba.njit(capped_mixture):
        table = aligned_table(3)
        table[:] = np.arange(3 * internals.LANES).reshape(3, -1)
        expected = table.copy()
        expected[1] = np.minimum(1 + table[0] / 4 + table[2] / 2, 40)
        operations(table)
        assert table.tolist() == expected.tolist()
