"""Hitting times against a linear program, and diameters against their definition and the paper."""

from math import sqrt

import numpy as np
import pytest

import rmlang
from rmlang.analysis import max_hitting_times
from tests.analysis.models import (
    hitting_times,
    linear_program_times,
    product_of,
    random_model,
    transition_matrix,
)

# gain, D_cp, the bounds of l1, b, ucrl2b and ucrl2, and the local bounds of l1 and b
REFERENCE = [
    ("riverswim", 6, "0.050703928 19.7223 155.74 86.41 130.82 334.70 93.98 54.13"),
    ("riverswim", 20, "0.012439530 80.3889 2242.20 700.36 1004.06 4547.48 726.68 229.77"),
    ("riverswim", 100, "0.002341616 427.0556 60250.06 8499.43 12048.72 120789.55 8598.75 1216.04"),
    ("two_rooms", 0, "0.018941462 60.4166 6631.52 1636.43 2838.94 19937.46 1929.87 469.80"),
    ("four_rooms", 0, "0.015379647 82.9848 10064.32 2215.14 4968.01 45143.71 3025.26 661.94"),
    ("multitask", 4, "0.031397174 85.7500 360.57 211.04 2000.02 12369.42 332.24 194.92"),
    ("multitask_table2", 4, "0.030612245 120.0500 468.48 272.69 2800.02 17317.19 448.56 261.28"),
    ("multitask_table2", 12, "0.030612245 198.4500 600.24 348.28 5613.01 42097.60 574.84 333.69"),
]
TABLE_1 = [
    (6, 93.8, 54.0), (12, 319.3, 130.28), (20, 726.0, 229.6),
    (40, 2130.5, 476.4), (70, 5005.4, 846.1), (100, 8595.8, 1215.6),
]  # fmt: skip
TABLE_2 = [
    (4, 468.0, 272.4), (5, 468.1, 272.4), (6, 468.2, 272.5),
    (8, 504.2, 293.2), (10, 550.1, 319.5), (12, 600.2, 348.3),
]  # fmt: skip


def diameters_of(name, **params):
    return rmlang.load(name, params).compile().diameters()


@pytest.mark.parametrize(("name", "size", "printed"), REFERENCE)
def test_reference_values_to_their_printed_digits(name, size, printed):
    model = rmlang.load(name, {"N": size} if size else {}).compile()
    found = model.diameters()
    terms = [*found.bounds.values(), *found.local_bounds.values()]
    ours = [f"{model.gain:.9f}", f"{found.product:.4f}", *(f"{term:.2f}" for term in terms)]
    assert ours == printed.split()


@pytest.mark.parametrize(("width", "l1", "b"), TABLE_1)
def test_table_1_of_the_paper_has_local_bounds(width, l1, b):
    bounds = diameters_of("riverswim", N=width).local_bounds
    assert bounds == pytest.approx({"l1": l1, "b": b}, rel=0.005)


@pytest.mark.parametrize(("length", "l1", "b"), TABLE_2)
def test_table_2_of_the_paper(length, l1, b):
    bounds = diameters_of("multitask_table2", N=length).bounds
    assert [bounds["l1"], bounds["b"]] == pytest.approx([l1, b], rel=0.005)


@pytest.mark.parametrize(("states", "diameter"), [(10, 120), (40, 420)])
def test_the_rings_restricted_diameters_do_not_grow(states, diameter):
    found = diameters_of("ring", Q=states)
    assert (found.product, found.world) == pytest.approx((diameter, 20))
    assert found.restricted == pytest.approx(np.tile([22.105, 60], (states, 1)), abs=5e-4)
    assert found.lower_bound == pytest.approx(sqrt(diameter * 2 * 2))


@pytest.mark.parametrize("length", [3, 12, 30])
def test_dense_events_have_a_small_world_and_a_vast_product(length):
    found = diameters_of("dense_events", L=length, delta=0.2)
    assert found.world == pytest.approx(1 / 0.8)
    streak = (5 ** (length - 1) - 1) / 0.8  # the wait for length - 1 rare labels in a row
    assert streak < found.product < 2.5 * streak


@pytest.mark.parametrize("params", [{"O": 3, "Q": 2}, {"O": 12, "A": 3, "Q": 6, "good": 4}])
def test_the_lower_bound_family_has_the_sizes_asked_for(params):
    model = rmlang.load("lower_bound", params).compile()
    summary = model.summary()
    assert (summary["observations"], summary["machine_states"]) == (params["O"], params["Q"])
    assert model.gain > rmlang.load("lower_bound", params | {"Delta": 0}).compile().gain


@pytest.mark.parametrize("finals", [False, True])
@pytest.mark.parametrize("observations", [6, 18])  # below and above the size that is swept
def test_every_figure_follows_its_definition(observations, finals):
    model = random_model(observations, observations, finals)
    assert model.connectivity == "communicating"
    product, arrays, found = model._task.product, model.tensors(), model.diameters()
    size = len(product.states)
    times = np.array([linear_program_times(product, target) for target in range(size)]).T
    for target in range(0, size, 7):
        assert hitting_times(product, target) == pytest.approx(times[:, target])

    def longest(among):
        return times[np.ix_(among, among)].max()

    follows = transition_matrix(product).toarray().reshape(size, -1, size).any(axis=1)
    restricted = [longest(arrays["B"][s][product.states // observations]) for s in product.states]
    assert found.product == pytest.approx(times.max())
    assert found.restricted.ravel()[product.states] == pytest.approx(restricted)
    assert found.local.ravel()[product.states] == pytest.approx([longest(f) for f in follows])
    squares = np.nanmax(found.restricted, axis=0) ** 2
    assert found.c_m == pytest.approx(squares.sum())
    assert found.c_m_prime == pytest.approx((arrays["p"] > 0).sum(axis=(1, 2)) @ squares)
    world = product_of(arrays["p"], np.zeros(arrays["p"].shape[:2]))
    alone = max(linear_program_times(world, target).max() for target in range(observations))
    assert found.world == pytest.approx(alone)


def test_hitting_times_avoid_risks_and_are_infinite_where_none_can():
    p = np.zeros((4, 2, 4))
    p[0, 0, [2, 3]] = 0.99, 0.01  # quick, but it may fall into 3
    p[0, 1, [0, 2]] = 0.9, 0.1
    p[1, :, 2] = p[1, :, 3] = 0.5
    p[2:, :, 3] = 1
    times = hitting_times(product_of(p, np.zeros((4, 2))), 2)
    assert times == pytest.approx([10, np.inf, 0, np.inf])


def birth_and_death(top, up, down):
    return rmlang.loads(f"""
        world Line {{
          var x: 0..{top} = 0;  actions wait
          on wait {{ {up}: x' = min(x + 1, {top});  {down}: x' = max(x - 1, 0);  else: stay }}
        }}
        machine Cost {{ states s;  always reward -x }}""").compile()


@pytest.mark.parametrize(("top", "up", "down"), [(50, 0.25, 0.5), (50, 1e-7, 1e-7), (90, 0.5, 0.5)])
def test_slow_chains_against_a_closed_form(top, up, down):
    climbs = np.cumsum((down / up) ** np.arange(top)) / up
    assert birth_and_death(top, up, down).diameters().product == pytest.approx(climbs.sum())


def test_times_too_long_to_be_exact_are_left_out_or_refused():
    model = birth_and_death(40, 1e-9, 0.5)
    assert model.summary()["diameters_absent"] == "imprecise"
    with pytest.raises(rmlang.RmlangError, match="hitting time could not be computed"):
        model.diameters()


def test_diameters_range_over_the_closed_class():
    model = rmlang.loads("""
        world Loop { var x: 0..2 = 0;  actions go;  on go { x' = (x + 1) % 3 };  label top = x > 1 }
        machine Late { states before, after;  before -> after on top;  always on top reward 1 }
    """).compile()
    found = model.diameters()
    assert (model.connectivity, found.product) == ("one_way", pytest.approx(2))
    assert np.isnan(found.restricted[0]).all()


def test_slow_diameters_wait_to_be_asked_for_and_report_progress(monkeypatch):
    monkeypatch.setattr(max_hitting_times, "_QUICK", 1e3)
    model, reports = rmlang.load("two_rooms").compile(), []
    assert model.summary()["diameters_absent"] == "slow"
    model.diameters(lambda *report: reports.append(report))
    assert (reports[0], reports[-1]) == ((0, 165 + 55), (165 + 55, 165 + 55))
    assert model.summary()["diameter"] == pytest.approx(60.4166, abs=1e-4)
