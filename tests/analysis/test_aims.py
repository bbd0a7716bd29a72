"""The warning that an optimal policy never reaches its aim, and who gives it."""

import json
import warnings

import pytest
from click.testing import CliRunner

import rmlang
from rmlang.cli import main

WORLD = '''
world W {
  grid """
    SH........G
    ...........
  """
  actions up, right, down, left
  start cell == "S"
  on any { move(action) }
  label goal = cell' == "G"
  label hole = cell' == "H"
}'''
SAID = "an optimal policy never finishes in `done`: ending in `fell` earns 0 a step"


def spec_text(goal="done on goal reward 10", hole="fell on hole", step=-1, more=""):
    edges = f"s -> {goal};  s -> {hole};  s -> s otherwise reward {step};  {more}"
    return f"{WORLD}\nmachine M {{ states s;  final done, fell;  {edges} }}\n"


def messages(**parts):
    return [warning.message for warning in rmlang.loads(spec_text(**parts)).compile().warnings]


@pytest.mark.parametrize(
    "parts",
    [
        {},
        {"goal": "done on goal reward 11"},  # a tie
        {"goal": "done on goal", "hole": "fell on hole reward -0.5"},
        {"goal": "done on goal", "more": "always on goal reward 10"},
        {"hole": "fell on hole reward 1"},
        {"goal": "done on goal reward -10", "hole": "fell on hole reward -20", "step": -21},
        {"hole": "done on hole"},
        {"more": "always reward 50"},
    ],
)
def test_failing_at_once_beats_the_way_to_the_aim(parts):
    (message,) = messages(**parts)
    assert "never finishes in `done`" in message
    assert "ending in" in message


@pytest.mark.parametrize(
    "parts",
    [
        {"goal": "done on goal reward 12"},
        {"hole": "fell on hole reward -1"},
        {"step": 0},
        {"step": 0, "hole": "done on hole"},
    ],
)
def test_an_aim_that_is_reached_gets_no_warning(parts):
    assert messages(**parts) == []


@pytest.mark.parametrize(("pay", "warned"), [(10, True), (12, False)])
def test_a_trap_beside_the_aim_does_not_hide_it(pay, warned):
    text = spec_text(f"done on goal reward {pay}", "stuck on hole")
    model = rmlang.loads(text.replace("states s;", "states s, stuck;")).compile()
    assert (model.connectivity, bool(model.warnings)) == ("traps", warned)


@pytest.fixture
def hole(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "hole.rm").write_text(spec_text() + 'test "pays" { gain 0 }')
    (tmp_path / "untested.rm").write_text(spec_text())


def times_said(line):
    with warnings.catch_warnings(action="error", category=UserWarning):
        result = CliRunner().invoke(main, line.split(), catch_exceptions=False)
    assert result.exit_code == 0
    return result.stderr.count(SAID)


@pytest.mark.usefixtures("hole")
@pytest.mark.parametrize(
    ("line", "times"),
    [
        ("compile hole.rm", 1),
        ("compile hole.rm --json -o hole.npz", 1),
        ("draw hole.rm --view policy", 1),
        ("draw hole.rm --view product", 0),
        ("simulate hole.rm", 1),
        ("simulate hole.rm --policy random", 0),
        ("check hole.rm", 1),
        ("check untested.rm", 0),
    ],
)
def test_each_command_that_shows_or_scores_the_policy_warns(line, times):
    assert times_said(line) == times


@pytest.mark.usefixtures("hole")
def test_learn_and_report_warn(tmp_path):
    assert times_said("learn hole.rm --steps 100 --runs 1 -o out") == 1
    record = next((tmp_path / "out").glob("*.json"))
    for _ in "as it was saved", "as if it had been overlooked":
        assert times_said("report out") == 1
        assert (tmp_path / "out" / "report.html").read_text(encoding="utf-8").count(SAID) == 1
        record.write_text(json.dumps(json.loads(record.read_bytes()) | {"warnings": []}))


@pytest.mark.parametrize(
    "use",
    [
        lambda model, _: model.gain,
        lambda model, _: model.policy,
        lambda model, _: model.bias,
        lambda model, _: model.summary(),
        lambda model, _: model.tensors(),
        lambda model, folder: model.save(folder / "hole.npz"),
        lambda model, _: model.draw("policy"),
        lambda model, _: model.simulate(),
    ],
)
def test_the_api_warns_at_the_line_that_asked(use, tmp_path):
    with pytest.warns(UserWarning, match=SAID) as caught:
        use(rmlang.loads(spec_text()).compile(), tmp_path)
    assert [warning.filename for warning in caught] == [__file__]
