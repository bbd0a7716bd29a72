"""Learners with options: naming, sweeping, recording and repeating them."""

import json
import os
import shlex
import sys
from functools import partial

import numpy as np
import pytest

import rmlang as api
from rmlang.experiments.algorithms import resolve_algorithms
from rmlang.experiments.folder import Folder
from rmlang.experiments.repeat import repeat_command
from rmlang.learners import UCRL, Intervals, L1Ball
from tests.experiments.support import OWN_LEARNERS, TINY, learn_json, regrets, rmlang, start

pytestmark = pytest.mark.usefixtures("no_plots")


@pytest.fixture
def own(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", sys.path.copy())
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    (tmp_path / "own.py").write_text(OWN_LEARNERS)
    (tmp_path / "own_habits.py").write_text("LEAN = 0.0")
    yield tmp_path
    forget_modules()


def forget_modules():
    for name in "own", "own_habits":
        sys.modules.pop(name, None)


class Coin:
    def __init__(self, problem, rng, bias=0.5, rule=None):
        self.rng, self.bias = rng, bias

    def act(self, machine_state, observation):
        return int(self.rng.random() < self.bias)

    def observe(self, step):
        pass


@pytest.mark.parametrize(
    ("choice", "name", "can_be_typed"),
    [
        ("l1( scale = .5 )", "l1( scale = .5 )", True),
        (UCRL(Intervals(), shared=False), "ucrl2b", True),
        (partial(UCRL, L1Ball(), growth=0.5), "l1(growth=0.5)", True),
        (UCRL(L1Ball(lambda n, o, d: 1), scale=2.0), "UCRL(L1Ball(<lambda>), scale=2.0)", False),
        (partial(Coin, bias=np.float64(0.25)), "Coin(bias=0.25)", True),
        (partial(Coin, rule=regrets), "Coin(rule=regrets)", False),
        (partial(Coin, rule=np.ones((2, 3))), "Coin(rule=array[2, 3])", False),
    ],
)
def test_names(choice, name, can_be_typed):
    ((record, _),) = resolve_algorithms(choice)
    assert (record.name, not record.origin.startswith("<")) == (name, can_be_typed)


def test_each_way_to_give_an_option_gives_the_same_runs():
    ways = {"text": "l1(scale=0.5)", "value": UCRL(scale=0.5), "partial": partial(UCRL, scale=0.5)}
    model, options = api.load("riverswim").compile(), {"steps": 3000, "runs": 2}
    found = regrets(model.learn(ways | {"usual": "l1"}, **options).summary())
    assert found["text"] == found["value"] == found["partial"] != found["usual"]
    swept = api.learn(model, "l1", sweep={"l1.scale": [0.5, 1]}, **options).to_table(final=True)
    assert swept["regret"].tolist() == found["text"] + found["usual"]


def test_the_json_gives_options_and_guarantees():
    names = ["l1(delta=0.1)", "l1(growth=0.5)", "l1(scale=0.5)"]
    found = learn_json("riverswim", *(f"--algo={name}" for name in names), *TINY)["results"]
    assert found[names[0]]["options"] == {"shared": True, "growth": 1, "scale": 1, "delta": 0.1}
    theorem = "Theorem 1 of Bourel et al. (2023)"
    guarantees = [found[name]["guarantee"] for name in names]
    assert guarantees == [theorem, f"{theorem}, up to constants", None]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("--algo l1(scal=1)", "l1 has no option 'scal'; did you mean `scale`?"),
        ("--algo l1(growth=0)", "growth of l1 must be a number in (0, 1000], not 0"),
        ("--algo q(shaping=1)", "shaping of q must be True or False"),
        ("--algo l1(0.5)", "expected l1(option=value, ...)"),
        ("--algo l1(scale=1,scale=2)", "with each option once"),
        ("--algo l1(scale=print(1))", "a number, True, False or quoted, not print(1)"),
        ("--algo own.py:Coin(bais=1)", "did you mean `bias`?"),
        ("--sweep b.scale=1,2", "names none of the algorithms, which are l1"),
        ("--sweep l1.scale=1,-2", "scale of l1 must be a number in [0, ∞), not -2"),
        ("--sweep l1.scale={1}", "takes numbers, switches and text"),
        ("--algo l1(scale=2) --sweep l1.scale=1,3", "scale is both set in l1(scale=2) and swept"),
    ],
)
def test_a_bad_option_gets_one_line(own, arguments, message):
    result = rmlang("learn", "riverswim", *arguments.split())
    assert (result.exit_code, len(result.stderr.splitlines())) == (2, 1)
    assert message in result.stderr


def test_a_sweep_of_options_and_a_param_is_saved_reported_and_repeated(own, monkeypatch):
    algorithms = ["--algo=own.py:Coin", "--algo=own.py:narrow(growth=0.5)", "--algo=l1"]
    sweeps = ["--sweep=N=3,4", "--sweep=own.py:Coin.bias=0.2,1", "--sweep=narrow.shared=False"]
    command = "riverswim", *algorithms, *sweeps, *TINY, "-o", "out"
    assert learn_json(*command) == learn_json(*command)
    record = Folder("out").load().record
    assert [s.learners[0].options["bias"] for s in record.settings] == [0.2, 1, 0.2, 1]
    assert rmlang("report", "out", "-o", "page.html").exit_code == 0
    assert "own:Coin.bias=0.2,1" in (own / "page.html").read_text()

    monkeypatch.chdir("out")
    learn_json(*shlex.split(repeat_command(record))[2:], "-o", own / "again")
    first, again = (Folder(own / name).load().measures for name in ("out", "again"))
    np.testing.assert_equal(again, first)


@pytest.mark.parametrize(
    ("learner", "file", "old", "new"),
    [
        ("narrow", "own.py", "WIDTH = 1.0", "WIDTH = 2.0"),
        ("narrow", "own.py", "import sqrt as root", "import log1p as root"),
        ("eager", "own.py", "growth=0.25", "growth=0.5"),
        ("Coin", "own.py", "bias=0.5", "bias=0.6"),
        ("Coin", "own_habits.py", "0.0", "0.1"),
    ],
)
def test_runs_from_before_an_edit_are_refused(own, learner, file, old, new):
    command = "learn", "riverswim", f"--algo=own.py:{learner}", *TINY, "-o", "out"
    for _ in range(2):
        assert rmlang(*command).exit_code == 0
        forget_modules()
    (own / file).write_text((own / file).read_text().replace(old, new))
    result = rmlang(*command)
    assert result.exit_code != 0
    assert f"own.py:{learner} " in result.stderr


def test_without_numba_the_runs_are_the_same(own):
    command = "riverswim", "--algo=own.py:narrow", "--algo=own.py:Coin", *TINY
    process = start("learn", *command, "--json", env=os.environ | {"NUMBA_DISABLE_JIT": "1"})
    expected = regrets(learn_json(*command))
    printed, errors = process.communicate(timeout=300)
    assert process.returncode == 0, errors
    assert regrets(json.loads(printed)) == expected


def test_the_list_of_learners(own):
    listed = {each["name"]: each for each in json.loads(rmlang("learners", "--json").stdout)}
    assert listed["ucrl2"]["options"]["shared"]["default"] is False
    assert listed["psrl"]["guarantee"] is None
    assert all(f"\n{name}  " in f"\n{rmlang('learners').stdout}" for name in listed)
    assert "bias=0.5" in rmlang("learners", "own.py:Coin").stdout
    assert rmlang("learners", "l2").exit_code == 2
