"""The figures of an experiment, against independent answers."""

import numpy as np
import pytest
from scipy import stats

import rmlang
from rmlang.experiments.runs import busy_seconds
from rmlang.experiments.sizes import checkpoints
from rmlang.experiments.threads import thread_count
from rmlang.limits import GIB
from tests.experiments.support import TINY, learn_json, regrets

# Whatever happens, `good` pays 1 and `bad` pays 0.
BANDIT = """
world Arms {
  var x: 0..0 = 0
  actions good, bad
  on any { stay }
  label won = action == good
}
machine Pay { states s; s -> s on won reward 1 }
"""


class EveryThirdIsBad:
    def __init__(self, problem, rng):
        self.time = 0

    def act(self, machine_state, observation):
        return int(self.time % 3 == 2)

    def observe(self, step):
        self.time += 1


def test_regret_and_gain_follow_their_definitions_at_every_checkpoint():
    table = rmlang.learn(rmlang.loads(BANDIT), EveryThirdIsBad, steps=1234, runs=2).to_table()
    lost = table["step"] // 3
    assert table["step"][-1] == 1234
    np.testing.assert_allclose(table["regret"], lost)
    np.testing.assert_allclose(table["gap_regret"], lost)
    np.testing.assert_allclose(table["empirical_gain"], 1 - lost / table["step"])


def test_json_has_the_mean_and_its_student_interval():
    summary = learn_json("riverswim", "--steps", "2e3", "--runs", "5", "--seed", "7")
    figures = summary["results"]["l1"]
    assert (summary["steps"], summary["runs"], summary["seed"]) == (2000, 5, 7)
    assert summary["gain"] == pytest.approx(0.050703928)
    assert len(set(figures["regrets"])) > 1
    low, high = stats.ttest_1samp(figures["regrets"], 0).confidence_interval(0.95)
    assert figures["regret"] == pytest.approx((low + high) / 2)
    assert figures["regret_ci95"] == pytest.approx((high - low) / 2)
    assert min(figures["episodes"], figures["seconds"], figures["gap_regret"]) > 0


def test_one_run_has_no_interval():
    figures = learn_json("riverswim", "--steps", "1", "--runs", "1")["results"]["l1"]
    assert figures["regret_ci95"] is None
    assert figures["regrets"] == [pytest.approx(0.050703928)]


def test_a_run_depends_only_on_spec_algorithm_seed_and_number():
    base = ("riverswim", "--steps", "3000")
    alone = regrets(learn_json(*base, "--algo", "b", "--runs", "4", "--jobs", "1"))["b"]
    crowd = learn_json(*base, "--algo", "l1", "--algo", "b", "--runs", "9", "--sweep", "N=4,6")
    assert regrets(crowd["settings"][1])["b"][:4] == alone
    assert regrets(learn_json(*base, "--algo", "b", "--runs", "4", "--seed", "1"))["b"] != alone
    assert regrets(rmlang.learn("riverswim", "b", steps=3e3, runs=4).summary())["b"] == alone


@pytest.mark.parametrize("option", [("--delta", "0.9"), ("--unknown-rewards",), ("-p", "N=4")])
def test_options_reach_the_learner(option):
    base = ("riverswim", "--steps", "5000", "--runs", "3")
    assert regrets(learn_json(*base, *option)) != regrets(learn_json(*base))


def test_sweeps_cross_and_take_lists_and_ranges(tmp_path):
    spec = tmp_path / "pay.rm"
    text = BANDIT.replace("reward 1", "reward step * pay[1]")
    spec.write_text(f"param step = 1\nparam pay = [0, 1]\n{text}")
    summary = learn_json(spec, *TINY, "--sweep", "step=2..3", "--sweep", "pay=[0, 5],[1,7]")
    assert [setting["gain"] for setting in summary["settings"]] == pytest.approx([10, 14, 15, 21])
    sweep = {"step": np.arange(2, 4), "pay": [[0, 5], [1, 7]]}
    table = rmlang.learn(spec, steps=300, runs=1, sweep=sweep).to_table(final=True)
    assert table["param:step"].tolist() == [2, 2, 3, 3]
    assert table["pay"].tolist() == ["[0, 5]", "[1, 7]"] * 2
    assert table["step"].tolist() == [300] * 4


def test_a_sweep_need_not_suit_the_default_of_its_param(tmp_path):
    spec = tmp_path / "pay.rm"
    spec.write_text(f"param low = 0\nparam high = 1\nrequire low < high\n{BANDIT}")
    assert len(learn_json(spec, *TINY, "-p", "low=5", "--sweep", "high=6,7")["settings"]) == 2


@pytest.mark.parametrize("steps", [1, 7, 100, 101, 123_456, 10**15])
def test_checkpoints_rise_to_the_horizon_and_stay_few(steps):
    points = checkpoints(steps)
    assert (points[0], points[-1]) == (1, steps)
    assert np.all(np.diff(points) > 0)
    assert len(points) < 250


def test_seconds_count_overlapping_runs_once_and_pauses_never():
    assert busy_seconds(np.array([[100, 101], [0, 10], [2, 3], [8, 12.0]])) == 13


def test_large_runs_take_fewer_threads(monkeypatch):
    monkeypatch.setattr("os.sched_getaffinity", lambda _: range(16), raising=False)
    assert [thread_count(None, size) for size in (1000, GIB, 3 * GIB)] == [16, 4, 1]
    assert [thread_count(jobs, 3 * GIB) for jobs in (3, 1000)] == [3, 16]


def test_progress_ends_at_the_total(capsys):
    reports = []
    rmlang.learn("riverswim", ["l1", "b"], steps=500, runs=3, progress=lambda *r: reports.append(r))
    assert (reports[0], reports[-1]) == ((0, 3000), (3000, 3000))
    rmlang.learn("riverswim", steps=500, progress=True)
    assert capsys.readouterr().err.endswith("100%\n")
