"""Both evaluators at the edges of arithmetic."""

import math

import numpy as np
import pytest

from rmlang.ir import vectorised
from rmlang.ir.evaluate import constant_value, value_at
from rmlang.ir.expressions import Apply, Constant, Lookup, Read
from rmlang.ir.vectorised import Evaluator
from tests.model.support import refusal

X = Read(0, False, "int")
TOP = 2**63 - 1


def apply(operator, *operands, kind="int"):
    kinds = {bool: "bool", int: "int", float: "real"}
    wrapped = (Constant(o, kinds[type(o)]) if type(o) in kinds else o for o in operands)
    return Apply(operator, tuple(wrapped), kind)


INVERSE_IS_SMALL = apply("<", apply("/", 1, X, kind="real"), 1, kind="bool")
IS_ZERO = apply("==", X, 0, kind="bool")
NOT_ZERO = apply("not", IS_ZERO, kind="bool")
OUTSIDE = "index-out-of-range"

# An expression, and for some values of x its value or the code of its fault.
CASES = [
    (apply("+", X, 1), {TOP - 1: TOP, TOP: "limit"}),
    (apply("-", X, 1), {1 - TOP: -TOP, -TOP: "limit"}),
    (apply("+", X, X, apply("negate", X)), {5: 5, 2**62: "limit"}),
    (apply("*", X, X), {3037000499: 3037000499**2, 3037000500: "limit", 2**32: "limit"}),
    (apply("**", 2, X), {62: 2**62, 63: "limit", 10**18: "limit", -1: "negative-power"}),
    (apply("**", -1, X), {10**18 + 1: -1, 0: 1}),
    (apply("**", 2, X, kind="real"), {-1: 0.5, 100: 2.0**100, 2000: "not-a-number"}),
    (apply("**", X, 0.5, kind="real"), {4: 2.0, -4: "not-a-number"}),
    (apply("**", X, -1.0, kind="real"), {4: 0.25, 0: "division-by-zero"}),
    (apply("*", X, 1e308, kind="real"), {1: 1e308, 2: "not-a-number"}),
    (apply("//", -7, X), {2: -4, -2: 3, 0: "division-by-zero"}),
    (apply("%", -7, X), {3: 2, -3: -1, 0: "division-by-zero"}),
    (apply("%", 7.5, X, kind="real"), {-2: -0.5, 0: "division-by-zero"}),
    (apply("floor", apply("*", X, 1e18, kind="real")), {9: 9 * 10**18, 10: "limit"}),
    (apply("ceil", X), {TOP: TOP}),
    (apply("exp", X, kind="real"), {0: 1.0, 1: math.e, -800: 0.0, 710: "not-a-number"}),
    (apply("log", X, kind="real"), {1: 0.0, 0: "not-a-number", -1: "not-a-number"}),
    (apply("sqrt", X, kind="real"), {9: 3.0, 0: 0.0, -1: "not-a-number"}),
    (apply("comb", X, 2), {5: 10, 1: 0, -1: "not-a-number", 2**33: "limit"}),
    (apply("comb", X, apply("//", X, 2)), {4: 6, 66: 7219428434016265740, 67: "limit"}),
    (apply("comb", TOP, X), {1: TOP, TOP: 1, -1: "not-a-number", 10**18: "limit"}),
    (apply("==", X, 1e18, kind="bool"), {10**18: True, 10**18 + 1: False}),
    (apply("and", NOT_ZERO, INVERSE_IS_SMALL, kind="bool"), {0: False, 2: True}),
    (apply("and", INVERSE_IS_SMALL, False, kind="bool"), {0: "division-by-zero", 2: False}),
    (apply("or", IS_ZERO, INVERSE_IS_SMALL, kind="bool"), {0: True, 1: False}),
    (apply("select", X, 4, apply("//", 1, X)), {0: 4, 1: 1, 2: OUTSIDE}),
    (Lookup(np.array([7, 8]), (X,), "int"), {1: 8, -1: OUTSIDE, TOP: OUTSIDE}),
    (Lookup(np.array([7, -1]), (X,), "int", missing="none"), {0: 7, 1: "no-value"}),
    (Lookup(np.zeros(0), (X,), "int"), {0: OUTSIDE}),
]  # fmt: skip


@pytest.mark.parametrize(("expression", "expected"), CASES)
def test_values_and_faults(expression, expected):
    points = np.array(list(expected))[:, None]
    together = Evaluator(points, slice(None))(expression)
    for i, (x, result) in enumerate(expected.items()):
        alone = Evaluator(points, i)(expression)
        faults = together.fault is not None and np.broadcast_to(together.fault, len(points))[i]
        assert faults == (alone.fault is not None) == isinstance(result, str)
        if faults:
            assert refusal(value_at, expression, [x], 0, [])[0].code == result
        else:
            value = value_at(expression, [x], 0, [])
            assert value == together.data[i].item() == alone.data.item() == result
            assert type(value) is type(result)


@pytest.mark.parametrize("room", [2**26, 0])
def test_shared_nodes_to_any_depth(monkeypatch, room):
    """Written out, each of these would have 2^3000 nodes."""
    monkeypatch.setattr(vectorised._Memo, "room", room)
    constant, variable = Constant(1, "int"), X
    for _ in range(3000):
        constant, variable = apply("max", constant, constant), apply("max", variable, variable)
    assert constant_value(constant) == 1
    assert Evaluator(np.array([[3], [4]]), slice(None))(variable).data.tolist() == [3, 4]
