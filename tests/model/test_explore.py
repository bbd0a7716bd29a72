"""Worlds: observations, probabilities, starts and labels."""

import pickle
import subprocess
import sys

import numpy as np
import pytest
from attrs import evolve

import rmlang
from benchmarks import building, models
from rmlang.model import explore
from rmlang.model.explore import build_world
from rmlang.model.rules import rule_use
from tests.model.support import dense_p, labels_everywhere, refusal, search_by, world_of

THREE = "var x: 0..3 = 0\nactions go\n"


def first_row(outcomes):
    return dense_p(world_of(f"{THREE}on go {{ {outcomes} }}"))[0, 0].tolist()


def test_sums_within_rounding_are_accepted_as_written():
    assert first_row("0.7: stay; 0.2: x' = 1; 0.1: x' = 2") == [0.7, 0.2, 0.1]
    assert first_row("1/3: stay; 1/3: x' = 1; 1/3: x' = 2") == [1 / 3] * 3
    assert first_row("0.5: stay; 0.5000000005: x' = 1") == [0.5, 0.5000000005]


def test_outcomes_that_meet_add_up():
    assert first_row("1/3: x' = 1; 1/3: stay; 1/3: x' = 1") == [1 / 3, 2 / 3]


def test_an_else_with_no_mass_adds_no_observation():
    assert first_row("0.7: stay; 0.2: x' = 1; 0.1: x' = 2; else: x' = 3") == [0.7, 0.2, 0.1]
    assert len(first_row("1 - 1e-11: stay; else: x' = 3")) == 2
    assert len(first_row("0.9: stay; 0.1: stay; 1 - 0.9 - 0.1: x' = 3")) == 1


def test_a_long_sum_leaves_else_nothing():
    assert sum([1 / 55_555] * 55_555) < 1 - 1e-12
    spec = rmlang.loads(f"world W {{ {THREE}on go {{ 1/55555: stay; else: x' = 1 }} }}")._ir.world
    (rule,) = spec.rules
    outcomes = (rule.outcomes[0],) * 55_555 + rule.outcomes[1:]
    assert (
        build_world(evolve(spec, rules=(evolve(rule, outcomes=outcomes),))).observation_count == 1
    )


def test_impossible_outcomes_are_not_evaluated():
    assert first_row("x / 4: x' = 3 // x; else: stay") == [1]


@pytest.mark.parametrize(
    ("outcomes", "code", "shown"),
    [
        ("1/3: stay; 1/3: x' = 1", "probability-sum", "0.666666666667"),
        ("1: stay; 0.35: x' = 1", "probability-sum", "1.35"),
        ("1: stay; 0.35: x' = 1; else: stay", "probability-sum", "1.35"),
        ("0.5: stay; 0.500000002: stay", "probability-sum", "1.000000002"),
        ("3: stay", "probability-sum", "to 3,"),
        ("1.5: stay; -0.5: x' = 1", "negative-probability", "-0.5"),
        ("x' = 11", "out-of-range", "11"),
        ("1 / x: stay; else: stay", "division-by-zero", "zero"),
    ],
)
def test_mistakes_name_the_line_the_step_and_the_value(outcomes, code, shown):
    (told,) = refusal(first_row, outcomes)
    assert (told.code, told.span.line, told.witness) == (code, 4, "action `go` in x=0")
    assert shown in told.message


@pytest.mark.parametrize("way", ["box", "frontiers", "guesses"])
def test_only_reachable_observations_are_checked(monkeypatch, way):
    search_by(monkeypatch, way)
    body = """
        var x: 0..9 = {}
        actions go
        on go when x == 1 {{ 0.5: stay }}
        on go when x == 3 {{ x' = 99 }}
        on go when x != 5 and 1 / (x - 7) != 0 {{ x' = (x + 2) % 10 }}
        label odd = 1 / (x - 9) > 0
    """
    assert world_of(body.format(0)).valuations.ravel().tolist() == [0, 2, 4, 6, 8]
    told = refusal(world_of, body.format("1").replace("0.5: stay", "0.5: x' = 3; 0.1: x' = 5"))
    assert sorted(d.code for d in told) == ["no-rule", "out-of-range", "probability-sum"]


@pytest.mark.parametrize("way", ["box", "frontiers", "guesses"])
def test_every_way_finds_the_same_grid(monkeypatch, way):
    expected = rmlang.load("four_rooms").world._arrays
    search_by(monkeypatch, way)
    world = rmlang.load("four_rooms").world._arrays
    assert (world.valuations == expected.valuations).all()
    assert (dense_p(world) == dense_p(expected)).all()


def test_what_a_guess_misses_or_invents_does_not_matter(monkeypatch):
    search_by(monkeypatch, "guesses")
    monkeypatch.setattr(explore, "extrapolated", lambda *given: np.array([[7]]))
    world = world_of("var x: 0..7 = 0; actions go; on go { x' = (x + 2) % 6 }")
    assert world.valuations.ravel().tolist() == [0, 2, 4]
    assert world.successor.tolist() == [1, 2, 0]


def test_a_long_thin_world_in_a_huge_range():
    wide, tight = (rmlang.loads(building.river(30_000, h)).world._arrays for h in (10**15, None))
    assert wide.observation_count == 30_000
    for name in ("valuations", "row_start", "successor", "probability", "letter"):
        assert (getattr(wide, name) == getattr(tight, name)).all()


@pytest.mark.parametrize(
    ("variables", "update", "count"),
    [
        ("var x: 0..10**15 = 0", "x' = min(x + 1, 20000)", 20_001),
        ("var x: -10**15..10**15 = 7", "x' = max(x - 1000, -19999993)", 20_001),
        (
            "var x: -10**15..10**15 = 0",
            "0.5: x' = min(x + 1, 9999); else: x' = max(x - 1, -9999)",
            19_999,
        ),
        (
            "var on: bool = true; var x: 0..10**15 = 0",
            "on' = not on, x' = min(x + 1, 20000)",
            20_002,
        ),
        (
            "var h: 0..23 = 0; var x: 0..10**15 = 0",
            "h' = (h + 1) % 24, x' = min(x + 1, 20000)",
            20_024,
        ),
        ("var a: 0..10**18 = 5; var x: 0..10**18 = 0", "x' = min(x + 3, 60000)", 20_001),
    ],
)
def test_a_counter_in_a_huge_range_takes_few_rounds(monkeypatch, variables, update, count):
    expand, sizes = explore._Explorer._expand, []
    monkeypatch.setattr(
        explore._Explorer,
        "_expand",
        lambda self, codes: sizes.append(len(codes)) or expand(self, codes),
    )
    assert world_of(f"{variables}; actions go; on go {{ {update} }}").observation_count == count
    assert len(sizes) < 200
    assert sum(sizes) < 15 * count


def test_a_narrow_world_without_a_counter_is_seldom_guessed_at(monkeypatch):
    guess, calls = explore.extrapolated, []
    monkeypatch.setattr(explore, "extrapolated", lambda *given: calls.append(1) or guess(*given))
    update = "x' = (x // 1009 * 2 % 1019) * 1009 + (x // 1009) ** 2 % 977"
    world = world_of(f"var x: 0..10**15 = 1009; actions go; on go {{ {update} }}")
    assert world.observation_count == 1019
    assert len(calls) < 15


@pytest.mark.parametrize("way", ["frontiers", "guesses"])
def test_valuations_past_64_bits_are_lexicographic(monkeypatch, way):
    search_by(monkeypatch, way)
    world = world_of("""
        var a: -10**18..10**18 = 0; var b: 0..10**18 = 256; var c: -10**18..10**18 = 0
        actions go
        on go when c == 0 { 0.5: a' = -10**18, c' = 1; 0.25: b' = 1, c' = 10**18; else: c' = -256 }
        on go { a' = 0, b' = 256, c' = 0 }
    """)
    rising = [[-(10**18), 256, 1], [0, 1, 10**18], [0, 256, -256], [0, 256, 0]]
    assert world.valuations.tolist() == rising
    assert dense_p(world)[3, 0].tolist() == [0.5, 0.25, 0.25, 0]


@pytest.mark.parametrize(
    ("condition", "starts"),
    [
        ("x == 5 and y == x + 1", [[5, 6]]),
        ("2 > x and y in 7..8", [[0, 7], [0, 8], [1, 7], [1, 8]]),
        ("x in (9, 10**11) and 0 == y", [[9, 0], [10**11, 0]]),
        ("(x == 1 and y == 2) or (x == 10**12 and y < 1)", [[1, 2], [10**12, 0]]),
        ("0 < x <= 3 and 6 // x > 2 and y == 6 // x", [[1, 6], [2, 3]]),
        ("x == y and y == 4", [[4, 4]]),
    ],
)
def test_a_start_in_huge_ranges(condition, starts):
    world = world_of(
        f"var x: 0..10**12; var y: 0..10**12; start {condition}; actions go; on go {{ stay }}"
    )
    assert world.valuations.tolist() == starts
    assert world.start.tolist() == [1 / len(starts)] * len(starts)


def test_walls_are_no_starts():
    world = world_of('grid """\n#.\n..\n"""\nstart true; actions up; on up { move(up) }')
    assert world.valuations.tolist() == [[0, 1], [1, 0], [1, 1]]


def test_a_world_of_one_observation():
    world = world_of("actions go, stop; on any { stay }; label goes = action == go")
    assert labels_everywhere(world).ravel().tolist() == [True, False]


def test_a_label_is_false_where_it_faults_on_an_impossible_step():
    world = world_of(
        "var x: 0..1 = 0; actions go; on go { x' = 1 - x }; label l = 1 / (x' - x) < 2"
    )
    assert labels_everywhere(world).ravel().tolist() == [False, True, True, False]
    assert (labels_everywhere(pickle.loads(pickle.dumps(world))) == labels_everywhere(world)).all()


@pytest.mark.parametrize(
    ("label", "classes"),
    [
        ("x == 0", (2, 1)),
        ("x' == 0", (1, 2)),
        ("x != 0 and x' == 0", (2, 2)),
        ("x' - x == 99", (2, 2)),
        ("x + x' >= 0", (1, 1)),
        ("x' > x", (100, 100)),
    ],
)
def test_classes_are_as_coarse_as_the_labels_allow(label, classes):
    world = rmlang.loads(building.ring(label=label)).world._arrays
    assert world.label_everywhere().letter.shape == classes


def test_hundreds_of_labels():
    world = world_of("""
        var x: 0..299 = 0; actions go; on go { x' = (x + 1) % 300 }
        for i in 0..299 { label at[i] = x' == i }
    """)
    assert (world.letters[world.letter] == np.roll(np.eye(300), 1, axis=1)).all()
    assert (labels_everywhere(world)[0, 0] == np.eye(300)).all()


def test_a_rule_for_each_step():
    successors, masses = models.random_probabilities(30, 3, 4, seed=1)
    expected = np.zeros((30, 3, 30))
    np.put_along_axis(expected, successors, masses, axis=2)
    world = rmlang.loads(models.random_world(30, 3, 4, seed=1)).world._arrays
    assert dense_p(world) == pytest.approx(expected, abs=1e-15)


@pytest.mark.parametrize("padding", [0, 20])
def test_rules_that_never_apply(padding):
    spec = rmlang.loads(f"""world W {{
        {THREE}
        on go when x == 3 {{ stay }}
        on go when x < 1 {{ x' = 1 }}
        on go when x == 0 {{ stay }}
        on go {{ stay }}
        for i in 1..{padding} {{ on go when x == 1 {{ stay }} }}
    }}""")
    use = rule_use(spec._ir.world, spec.world._arrays)
    assert use.applied.tolist() == [False, True, False, True] + [False] * padding
    assert use.hidden_by.tolist() == [-1, -1, 1, -1] + [3] * padding


def test_shipped_specs_build_without_numba_or_scipy():
    script = (
        "import sys, rmlang, rmlang.files, rmlang.model.compose as compose\n"
        "for spec in map(rmlang.load, rmlang.files.shipped_specs()):\n"
        "    compose.build_task(spec.world._arrays, spec._ir.machine).everywhere\n"
        "sys.exit('numba' in sys.modules or 'scipy' in sys.modules)"
    )
    subprocess.run([sys.executable, "-c", script], check=True)
