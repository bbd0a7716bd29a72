"""Rewards that are shifted, scaled, or cancel."""

import numpy as np
import pytest

import rmlang
from rmlang.analysis.gain import solve
from rmlang.files import shipped_folder
from tests.analysis.models import product_of, random_product, transition_matrix

SWITCH = """
world W {
  var x: 0..1 = 0;  actions a, b
  on a { stay }
  on b { x' = 1 - x }
  label la = action == a and x == 0
  label lb = action == b and x == 1
}"""
FORK = """
world W {
  var x: 0..3 = 0;  actions left, right
  on left when x == 0 { x' = 1 }
  on right when x == 0 { x' = 2 }
  on any when x >= 2 { x' = 5 - x }
  on any { stay }
  label first = x == 0
}"""
RARE = """
world W {
  var x: 0..9 = 0;  actions rest, climb
  on rest { x' = 0 }
  on climb { 0.01: x' = (x + 1) % 10;  else: x' = 0 }
  label top = x == 9
}"""
# Each is a world, and a machine's body in which C is a constant that every step pays.
SHIFTED = {
    "two ways": (SWITCH, "always reward C + (0.6 if x == 0 and action == a else 0.5)"),
    "a penalty as large": (SWITCH, "always reward C + [[0.6, 0], [-3e9, 1]][x][action]"),
    "equal classes": (FORK, "always reward C + [0, 0.3, 0.2, 0.4][x]"),
    "unequal classes": (FORK, "always reward C + [0, 0.3, 0.2, 0.5][x]"),
    "a dead end": (FORK, "s -> s on first reward C + 1;  s -> s otherwise reward C"),
    "an aim missed": (
        SWITCH,
        "final won, lost;  s -> lost on la reward C;  s -> won on lb reward C + 1;"
        "s -> s otherwise reward C - 2",
    ),
}


def compiled(world, body, constant=0):
    body = body.replace("C", f"({constant})")
    return rmlang.loads(
        f"{world}\nmachine M {{ states s;  {body} }}", objective="average"
    ).compile()


def assert_shifted(model, plain, constant, within):
    found, expected = model._solution, plain._solution
    assert model.connectivity == plain.connectivity
    assert [w.code for w in model.warnings] == [w.code for w in plain.warnings]
    assert found.gain == pytest.approx(expected.gain + constant, rel=4e-16, abs=1e-15)
    np.testing.assert_allclose(found.gaps, expected.gaps, atol=within, rtol=1e-12)
    assert ((found.gaps == 0) == (expected.gaps == 0)).all()
    assert not expected.gaps[np.arange(len(found.policy)), found.policy].any()


@pytest.mark.parametrize("name", SHIFTED)
@pytest.mark.parametrize("constant", [1e9, -1e9, -0.3, 7])
def test_a_constant_within_every_reward_changes_only_the_gain(name, constant):
    model, plain = compiled(*SHIFTED[name], constant), compiled(*SHIFTED[name])
    assert_shifted(model, plain, constant, within=1e-6)


@pytest.mark.parametrize(
    ("world", "body"),
    [
        *SHIFTED.values(),
        (SWITCH, "s -> s on la reward 0.6;  s -> s on lb reward 1"),
        (RARE, "s -> s on top reward 1"),
    ],
)
@pytest.mark.parametrize("constant", [1e9, -1, -1e30])
def test_a_constant_of_its_own_costs_no_digits(world, body, constant):
    model, plain = compiled(world, f"{body};  always reward {constant}"), compiled(world, body)
    assert_shifted(model, plain, constant, within=1e-15)
    assert (model._solution.policy == plain._solution.policy).all()


def test_what_the_shifted_specs_are_without_a_constant():
    found = {name: compiled(*parts) for name, parts in SHIFTED.items()}
    assert [model.connectivity for model in found.values()][2:5] == ["one_way", "traps", "traps"]
    assert [model._solution.gain for model in found.values()] == pytest.approx(
        [0.6, 0.6, 0.3, 0.35, 0, 0]
    )
    assert [name for name, model in found.items() if model.warnings] == ["an aim missed"]


@pytest.mark.parametrize("forward", [False, True])
def test_random_models_with_a_constant(forward):
    for seed in range(20):
        product = random_product(seed, 20, 3, 2, forward=forward)
        shifted = product_of(transition_matrix(product), product.reward - 1e9, product.start)
        found, expected = solve(shifted), solve(product)
        np.testing.assert_allclose(found.gains + 1e9, expected.gains, atol=1e-6)
        if not forward:
            np.testing.assert_allclose(found.gaps, expected.gaps, atol=1e-4)


def test_probabilities_that_sum_to_1_only_roughly_do_not_scale_a_constant():
    p = [np.full((3, 3), 0.3333333333), np.eye(3)]
    model = rmlang.Model.from_arrays(p, [[1e9 + 0.01, 1e9]] * 3)
    assert (model.gain, model.policy.tolist()) == (1e9 + 0.01, [[0, 0, 0]])


@pytest.mark.parametrize("odds", [10, 100, 1_000, 1_000_000])
@pytest.mark.parametrize(
    "body",
    [
        "s -> s on hit reward 10 * C;  always reward -10",
        "s -> s on hit reward C - 1;  s -> s otherwise reward -1",
        "always reward x * C - 1",
        "s -> t on hit reward C;  s -> t otherwise;  t -> s otherwise reward -1",
        "s -> t on hit reward C + 1;  s -> t otherwise reward -1;  t -> s otherwise reward -2 / C",
    ],
)
def test_a_fair_bet_gains_exactly_0(odds, body):
    world = f"""
        world W {{
          var x: 0..1 = 0;  actions go;  label hit = x' == 1
          on go {{ {1 - 1 / odds}: x' = 0;  else: x' = 1 }}
        }}"""
    text = f"{world}\nmachine M {{ states s, t;  {body.replace('C', str(odds))} }}"
    assert str(rmlang.loads(text).compile().gain) == "0.0"


def test_terms_classes_and_starts_that_cancel_gain_exactly_0():
    body = "always reward 0.1;  always reward 0.2;  always reward -0.3 + 0 * x"
    assert compiled(SWITCH, body).gain == 0
    p = [np.array([[0, 0.9, 1 - 0.9], [0, 1, 0], [0, 0, 1]])]
    for start in 0, [0, 0.9, 1 - 0.9]:
        assert rmlang.Model.from_arrays(p, [5, -1, 9], start).gain == 0


def test_a_small_gain_between_large_rewards_is_kept():
    model = rmlang.Model.from_arrays([np.eye(2)[::-1]], [1e9 + 2**-10, -1e9])
    assert model.gain == pytest.approx(2**-11)


@pytest.mark.parametrize(
    ("pay", "factor"), [("6000", 6000), ("0.5", 0.5), ("-2", 2), ("1;  always reward 1e9", 1)]
)
def test_bounds_are_in_the_units_of_the_rewards(pay, factor):
    text = (shipped_folder("specs") / "riverswim.rm").read_text(encoding="utf-8")
    text = text.replace("on east reward 1", f"on east reward {pay}", 1)
    found, paper = (
        spec.compile().summary() for spec in (rmlang.loads(text), rmlang.load("riverswim"))
    )
    assert (found["reward_range"], paper["reward_range"]) == (factor, 1)
    assert (found["diameter"], found["c_M"]) == (paper["diameter"], paper["c_M"])
    assert found["lower_bound"] == pytest.approx(factor * paper["lower_bound"])
    for key in "bounds", "local_bounds":
        assert found[key] == pytest.approx({name: factor * b for name, b in paper[key].items()})
