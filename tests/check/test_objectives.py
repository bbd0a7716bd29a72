import pytest

from rmlang.check.loader import load
from rmlang.diagnostics import RmlangError, Source
from rmlang.ir.objective import AVERAGE, TOTAL, Objective
from tests.check.specs import codes, errors, loaded

MACHINE = "\nmachine M { states a }"


def given(objective, text="param g = 0.5; objective total"):
    return load(Source("spec.rm", text + MACHINE), {}, None, None, objective=objective).objective


def test_no_objective_differs_from_average():
    assert loaded(MACHINE).objective is None
    assert loaded("objective average" + MACHINE).objective == AVERAGE
    assert loaded("objective total" + MACHINE).objective == TOTAL


def test_a_discount_follows_params():
    text = "objective discounted 1 - 1 / N; param N = 2" + MACHINE
    assert loaded(text).objective == Objective("discounted", 0.5)
    assert loaded(text, {"N": 4}).objective == Objective("discounted", 0.75)
    assert loaded(text, {"N": 1}).objective == Objective("discounted", 0)


@pytest.mark.parametrize(
    "text", ["discounted 1", "discounted -0.1", "discounted", "total 1", "discount 0.9", "mean"]
)
def test_a_bad_objective_is_located(text):
    (found,) = errors(f"\nobjective {text}" + MACHINE)
    assert (found.code, found.span.line) == ("bad-objective", 2)
    with pytest.raises(RmlangError, match=r"--objective:1:\d+: error"):
        given(text)


@pytest.mark.parametrize("text", ["", "0.9", "total; total", "discounted(", "discounted h"])
def test_other_given_text_is_refused(text):
    with pytest.raises(RmlangError, match="--objective:1"):
        given(text)


def test_one_that_is_given_replaces_the_stated_one():
    assert given("discounted g") == Objective("discounted", 0.5)
    assert given("average") == given(AVERAGE) == AVERAGE


def test_it_is_inherited_as_a_param_is(tmp_path):
    (tmp_path / "a.rm").write_text("param g = 0.5; objective discounted g" + MACHINE)
    (tmp_path / "b.rm").write_text("objective total")
    main = tmp_path / "main.rm"
    main.write_text('import "a.rm"; param g = 0.25')
    assert loaded(main).objective == Objective("discounted", 0.25)
    main.write_text('import "a.rm"; import "b.rm"')
    assert codes(main) == ["objective-conflict"]
    main.write_text('import "a.rm"; import "b.rm"; objective average')
    assert loaded(main).objective == AVERAGE
    main.write_text('import "a.rm"; objective total; objective total')
    assert codes(main) == ["duplicate"]


def test_a_value_claim_has_the_tolerances_of_a_gain():
    (test,) = loaded('test "t" { value -13 within 0.5; value 0.0879 }' + MACHINE).tests
    assert {claim.kind for claim in test.claims} == {"value"}
    assert [claim.amount for claim in test.claims] == [-13, 0.0879]
    assert [claim.tolerance for claim in test.claims] == pytest.approx([0.5, 5e-5])
