"""Storm reads what we export, builds the same model, and confirms our figures."""

import re
from fractions import Fraction

import numpy as np
import pytest
import stormpy
from click.testing import CliRunner

import rmlang
from benchmarks import models
from rmlang.cli import main
from rmlang.files import shipped_specs
from rmlang.interop import prism
from rmlang.interop.prism_names import Names, distribution
from tests.analysis.models import hitting_times
from tests.model.random_specs import random_spec


def state_values(task):
    q, o = np.divmod(task.product.states, task.world.observation_count)
    return np.column_stack([task.world.valuations[o], q])


class InStorm:
    """An exported model, with Storm's number for each of our product states."""

    def __init__(self, text, folder, exact=False, simplify=True):
        path = folder / "model.prism"
        path.write_text(text, encoding="utf-8")
        self.program = stormpy.parse_prism_program(str(path), simplify=simplify)
        options = stormpy.BuilderOptions(build_full=True)
        options.set_exploration_checks(exact)  # of ranges, and that sums are exactly 1
        build = stormpy.build_model[stormpy.Rational if exact else float]
        self.mdp = build(self.program, options=options)

    def numbers(self, task):
        (module,) = self.program.modules
        read = self.mdp.state_valuations.get_values_states
        columns = [read(variable.expression_variable) for variable in module.integer_variables]
        found = dict(enumerate(zip(*columns, strict=True)))
        if module.boolean_variables:
            del found[self.mdp.initial_states[0]]
        number = {values: state for state, values in found.items()}
        assert len(found) == len(task.product.states)
        return [number[tuple(values)] for values in state_values(task).tolist()]

    def check(self, formula):
        (parsed,) = stormpy.parse_properties(formula, self.program)
        return stormpy.model_checking(self.mdp, parsed)

    def gain(self):
        return float(self.check("Rmax=? [ LRA ]").get_value(self.mdp.initial_states[0]))


def assert_same_model(model, folder):
    task, storm = model._task, InStorm(model.to_prism(), folder, exact=True, simplify=False)
    product, number = task.product, np.array(storm.numbers(task))
    matrix, rewards = storm.mdp.transition_matrix, storm.mdp.reward_models["reward"]
    paid = rewards.state_action_rewards if rewards.has_state_action_rewards else None
    actions = len(task.world.actions)
    for row, (s, a) in enumerate(np.ndindex(product.reward.shape)):
        first = matrix.get_row_group_start(number[s])
        assert matrix.get_row_group_end(number[s]) - first == actions
        theirs = np.zeros(storm.mdp.nr_states)
        for entry in matrix.get_row(first + a):
            theirs[entry.column] = float(entry.value)
        ours, part = np.zeros(len(number) + 1), slice(*product.row_start[row : row + 2])
        ours[product.successor[part]] = product.probability[part]
        assert abs(theirs[number] - ours[:-1] - ours[-1] * product.start).max() < 1e-13
        assert abs((float(paid[first + a]) if paid else 0) - product.reward[s, a]) < 1e-12


@pytest.mark.parametrize("name", shipped_specs())
def test_storm_confirms_gain_and_hitting_times(name, tmp_path):
    model = rmlang.load(name, objective="average").compile()
    task, text = model._task, model.to_prism()
    assert InStorm(text, tmp_path).gain() == pytest.approx(model.gain, rel=1e-5)

    names = re.findall(r"^  (\w+) : \[", text, re.MULTILINE)
    targets = np.random.default_rng(0).choice(len(task.product.states), 3).tolist()
    for i, values in enumerate(state_values(task)[targets]):
        tests = [f"{name}={value}" for name, value in zip(names, values, strict=True)]
        text += f'label "target{i}" = {" & ".join(tests)};\n'
    storm = InStorm(text, tmp_path, simplify=False)
    numbers = storm.numbers(task)
    for i, target in enumerate(targets):
        times = list(map(storm.check(f'Tmin=? [ F "target{i}" ]').get_value, numbers))
        assert times == pytest.approx(hitting_times(task.product, target), rel=1e-5)


@pytest.mark.parametrize("most_commands", [100, -1000], ids=["grouped", "looked up"])
def test_random_specs_are_the_same_model_in_storm(monkeypatch, tmp_path, most_commands):
    monkeypatch.setattr(prism, "_MOST_COMMANDS", most_commands)
    compared = 0
    for seed in range(12):
        try:
            model = rmlang.loads(random_spec(seed).text()).compile()
        except rmlang.RmlangError:
            continue
        assert_same_model(model, tmp_path)
        compared += 1
    assert compared > 5


def test_an_irregular_world_has_one_command_for_each_action(tmp_path):
    model = rmlang.loads(models.random_world(150, 2)).compile()
    assert model.to_prism().count("->") == 2
    assert_same_model(model, tmp_path)


def test_a_regular_world_is_as_short_at_any_size():
    small, large = (rmlang.loads(models.four_rooms(side)).compile().to_prism() for side in (6, 30))
    assert len(large) < 1.2 * len(small)


def test_the_benchmark_gives_storm_the_same_rooms(tmp_path):
    model = rmlang.loads(models.four_rooms(3)).compile()
    storm = InStorm(models.four_rooms_prism(3), tmp_path)
    assert storm.mdp.nr_states == len(model._task.product.states)
    assert storm.gain() == pytest.approx(model.gain, rel=1e-5)


def test_keywords_and_unicode_names(tmp_path):
    model = rmlang.loads("""
        world module {
          var init: -1..1 = 0; var q: bool = false; var größe: {klein, groß} = klein
          var θ: 5..5 = 5; var 位置: 0..1 = 0; var modulo: 0..1 = 0; var true_north: 0..1 = 0
          var maximum: 0..1 = 0; var endmodule_: 0..1 = 0; var initial: 0..1 = 0
          actions rate, q, arm[1..2], arm_1, é
          on rate { 0.5: init' = -1, größe' = groß; else: init' = 1, 位置' = 1, modulo' = 1 }
          on q { true_north' = 1, maximum' = 1, endmodule_' = 1, initial' = 1 }
          on any { q' = not q }
          label deadlock = q
        }
        machine M {
          states F, deadlock
          F -> deadlock on deadlock reward -2.5; deadlock -> F otherwise
        }
    """).compile()
    assert_same_model(model, tmp_path)
    assert "// größe: 0 klein, 1 groß" in model.to_prism()
    assert [Names().claim(name) for name in ("θ", "é", "s[1][2]", "R", "1st")] == [
        "theta", "e", "s_1_2", "R_2", "n1st",
    ]  # fmt: skip


@pytest.mark.parametrize("operator", ["", "P", "R"])
def test_the_words_for_two_optimisations_are_renamed(operator, tmp_path):
    a, b, c, d = (operator + word for word in ("minmin", "minmax", "maxmin", "maxmax"))
    model = rmlang.loads(f"""
        world W {{ var {a}: 0..1 = 0; actions {b}; on any {{ {a}' = 1 - {a} }}
          label {c} = {a} == 1 }}
        machine M {{ states {d}; always on {c} reward 1 }}
    """).compile()
    words = set(re.findall(r"\w+", re.sub("//.*", "", model.to_prism())))
    assert {f"{word}_2" for word in (a, b, c, d)} <= words
    assert not {a, b, c, d} & words
    assert "PRISM's explicit engine has no long-run average" in model.to_prism()
    assert_same_model(model, tmp_path)


def test_users_text_stays_in_comments(tmp_path):
    p = np.random.default_rng(0).dirichlet(np.ones(3), (3, 2))
    names = {"name": "a\nendmodule", "actions": ['"] true ->\r;', ""]}
    world = rmlang.World.from_arrays(p, {"l": [0, 1, 0]}, [0.25, 0.7, 0.05], **names)
    machine = rmlang.loads("machine M { states s; final f; s -> f on l reward 1 }").machine
    model = rmlang.Model(world, machine)
    assert_same_model(model, tmp_path)
    assert InStorm(model.to_prism(), tmp_path).gain() == pytest.approx(model.gain, rel=1e-5)


def test_the_gain_is_averaged_over_a_wide_start(tmp_path):
    model = rmlang.loads("""
        world W { var x: 0..2; start true; actions go; on go { stay } }
        machine M { states s; always reward x * x - 3 }
    """).compile()
    assert InStorm(model.to_prism(), tmp_path).gain() == pytest.approx(-4 / 3)
    assert "100 steps are C<=101" in model.to_prism()
    storm = InStorm(model.to_prism(), tmp_path)
    total = storm.check("Rmax=? [ C<=101 ]").get_value(storm.mdp.initial_states[0])
    assert total == pytest.approx(-400 / 3)
    shifted = model.to_prism().replace("shift = 0", "shift = 3")
    assert InStorm(shifted, tmp_path).gain() == pytest.approx(5 / 3)


def test_numbers_past_32_bits(tmp_path):
    model = rmlang.loads("""
        world W { var x: 0..10**12 = 0; actions go; on go { x' = 10**12 - x } }
        machine M { states s; always reward x }
    """).compile()
    assert "1000000000000.0;" in model.to_prism()
    assert InStorm(model.to_prism(), tmp_path).gain() == pytest.approx(5e11)


@pytest.mark.parametrize(
    "masses",
    [
        (0.7, 0.2, 1 - 0.7 - 0.2),
        (1 / 3,) * 3,
        (1e-30, 1.0),
        (0.5, 0.5 + 9e-10),
        (2**-0.5, 1 - 2**-0.5),
    ],
)
def test_probabilities_sum_to_exactly_one(masses):
    exact = [Fraction(text) for text in distribution(masses)]
    assert sum(exact) == 1
    assert list(map(float, exact)) == pytest.approx(masses, rel=2e-9, abs=0)


def test_the_command(tmp_path):
    spec, output = tmp_path / "river.rm", tmp_path / "river.prism"
    spec.write_text(text := shipped_specs()["riverswim"].read_text())

    def export(*options):
        return CliRunner().invoke(
            main, ["export", str(spec), "--format", "prism", *map(str, options)]
        )

    assert export("-p", "N=9", "-o", output).exit_code == 0
    assert output.read_text() == export("-p", "N=9").stdout
    assert "x : [0..8]" in output.read_text()
    assert export("-o", spec).exit_code == 1
    assert spec.read_text() == text
