"""Bad options, unlearnable specs and faulty learners."""

import sys

import pytest

import rmlang as api
from tests.experiments.support import TINY, WANDERER, rmlang

LADDER = """
param prize = 1
world Ladder {
  var x: 0..2 = 0
  actions climb, wait
  on climb { x' = min(x + 1, 2) }
  on wait { x' = 0 }
  label top = x == 2
}
"""


@pytest.mark.parametrize(
    ("option", "keyword", "cause"),
    [
        ("--delta=2", {"delta": 2}, "delta must be"),
        ("--delta=0", {"delta": 0}, "delta must be"),
        ("--delta=nan", {"delta": float("nan")}, "delta must be"),
        ("--delta=0,05", {"delta": None}, "delta must be"),
        ("--steps=0", {"steps": 0}, "steps must be a whole number"),
        ("--steps=1.5", {"steps": 1.5}, "steps must be a whole number"),
        ("--steps=inf", {"steps": True}, "steps must be a whole number"),
        ("--steps=1e999999999", {"steps": 1e30}, "steps must be at most"),
        ("--runs=-1", {"runs": -1}, "runs must be"),
        ("--seed=-1", {"seed": None}, "seed must be"),
        ("--jobs=0", {"jobs": 0}, "jobs must be"),
        ("--algo=pslr", {"algorithms": "pslr"}, "did you mean `psrl`"),
        ("--algo=absent.module:Q", {"algorithms": "absent:Q"}, "found no module"),
        ("--algo=json:Absent", {"algorithms": "json:Absent"}, "has no learner"),
        ("--algo=json:loads", {"algorithms": [len]}, "a name, a class or a value"),
        ("--algo=json:JSONDecoder", {"algorithms": dict}, "no `act` method"),
        ("--algo=l1,b", {"algorithms": "l1, b"}, "several algorithms"),
        ("--algo=absent/json.py:Q", {"algorithms": "json.py:Q"}, "is not a file"),
        ("--algo=:", {"algorithms": ":"}, "expected module:Class"),
        ("--sweep=N=4,,6", {"sweep": {"N": "4,"}}, "empty value"),
        ("--sweep=N=6..2", {"sweep": {"N": []}}, "no values"),
        ("--sweep=N=4,2+2", {"sweep": {"N": [4, 4]}}, "N=4 twice"),
        ("--output=", {"output": ""}, "name is empty"),
    ],
)
def test_a_bad_option_is_one_line_and_the_api_checks_the_same(option, keyword, cause):
    result = rmlang("learn", "riverswim", option)
    assert (result.exit_code, result.stdout) == (2, "")
    assert cause in result.stderr
    assert result.stderr.count("\n") == 1
    with pytest.raises(api.RmlangError, match=cause):
        api.learn("riverswim", **keyword)


@pytest.mark.parametrize(
    "options",
    [
        ("-p", "N=4", "--sweep", "N=5,6"),
        ("--sweep", "N=4", "--sweep", "N=5"),
        ("--jobs", "2", "--scheduler", "tcp://127.0.0.1:1"),
    ],
)
def test_options_that_contradict_each_other(options):
    result = rmlang("learn", "riverswim", *options)
    assert (result.exit_code, result.stderr.count("\n")) == (2, 1)


@pytest.mark.parametrize("algorithms", [[], {"=cmd()": "l1"}, {"b": "l1"}])
def test_names_must_be_plain_and_mean_one_thing(algorithms):
    with pytest.raises(api.RmlangError, match="algorithm"):
        api.learn("riverswim", algorithms)


@pytest.mark.parametrize("option", ["--runs=1e9", "--sweep=N=2..100000000000"])
def test_an_experiment_too_large_to_hold_is_refused_at_once(option):
    result = rmlang("learn", "riverswim", option)
    assert result.exit_code == 1
    assert "past the limit" in result.stderr


def test_a_faulty_setting_is_named_before_anything_is_written(tmp_path):
    result = rmlang("learn", "riverswim", "--sweep", "N=4,1", "-o", tmp_path / "out")
    assert result.exit_code == 1
    assert "with N=1" in result.stderr
    assert not (tmp_path / "out").exists()


def test_traps_are_refused(tmp_path):
    spec = tmp_path / "trap.rm"
    spec.write_text(LADDER + "machine M { states low, high; low -> high on top reward 1 }")
    result = rmlang("learn", spec, *TINY)
    assert (result.exit_code, result.stdout) == (1, "")
    assert "final" in result.stderr


def test_a_policy_that_never_finishes_gets_a_warning(tmp_path):
    spec = tmp_path / "idle.rm"
    edges = "s -> end on top reward prize; s -> s on not top reward 2 * prize"
    spec.write_text(LADDER + f"machine M {{ states s; final end; {edges} }}")
    result = rmlang("learn", spec, *TINY)
    assert result.exit_code == 0
    assert "policy never" in result.stderr
    with pytest.warns(UserWarning, match="policy never"):
        api.learn(spec, steps=10)


@pytest.mark.parametrize(
    ("code", "line", "fault"),
    [
        ("class Q:\n def act(*_): 1 / 0\n __init__ = observe = act", 2, "ZeroDivisionError"),
        ("import absent_library", 1, "ModuleNotFoundError"),
        ("\nclass Q(:", 2, "SyntaxError"),
    ],
)  # fmt: skip
def test_a_users_exception_shows_their_own_traceback(tmp_path, monkeypatch, code, line, fault):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", sys.path.copy())
    (tmp_path / f"my_{fault}.py").write_text(code)
    result = rmlang("learn", "riverswim", *TINY, "--algo", f"my_{fault}:Q")
    assert result.exit_code == 1
    assert f'my_{fault}.py", line {line}' in result.stderr
    assert fault in result.stderr.splitlines()[-1]
    assert result.stderr.count('File "') == 1


def test_a_learner_is_never_taken_from_another_file_of_the_same_name(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", sys.path.copy())
    for folder in "old", "new":
        (tmp_path / folder).mkdir()
        (tmp_path / folder / "namesake.py").write_text(WANDERER)
    both = "--algo=old/namesake.py:Wanderer", "--algo=new/namesake.py:Wanderer"
    result = rmlang("learn", "riverswim", *TINY, *both)
    assert result.exit_code == 2
    assert f"rename {tmp_path / 'new/namesake.py'}" in result.stderr


def test_a_learner_must_take_the_problem_and_a_generator():
    class Bare:
        act = observe = print

    with pytest.raises(api.RmlangError, match=r"__init__\(self, problem, rng\)"):
        api.learn("riverswim", Bare)


def test_a_missing_extra_gives_its_install_command(monkeypatch):
    monkeypatch.setitem(sys.modules, "distributed", None)
    result = rmlang("learn", "riverswim", "--scheduler", "tcp://127.0.0.1:1")
    assert result.exit_code == 1
    assert 'pip install ".[dask]"' in result.stderr
