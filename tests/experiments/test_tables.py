"""Medians, paired differences, LaTeX, and several models."""

import json
import shutil
import subprocess

import numpy as np
import pytest
from scipy import stats

import rmlang as api
from rmlang.experiments.statistics import Sample
from tests.experiments.support import TINY, assert_same_runs, learn_json, regrets, rmlang
from tests.experiments.test_numbers import BANDIT, EveryThirdIsBad

pytestmark = pytest.mark.usefixtures("no_plots")

NAMES = [r"[1] a_b & 5% #$ {x}^~ \input", '*ε-greedy Δ <é|--> "q" `\'']


class SeldomStuck(EveryThirdIsBad):
    def __init__(self, problem, rng):
        self.time, self.until = 0, 1000 if rng.random() < 0.2 else 10

    def act(self, machine_state, observation):
        return int(self.time < self.until)


@pytest.fixture(scope="module")
def rivers():
    models = [api.load("riverswim", {"N": size}) for size in (3, 4, 5)]
    return api.learn(models, ["l1", "b"], steps=500, runs=4)


def test_the_median_and_the_worst_run_show_where_the_mean_misleads():
    even = api.learn(api.loads(BANDIT), EveryThirdIsBad, steps=1000, runs=20)
    assert "median" not in repr(even)
    uneven = api.learn(api.loads(BANDIT), SeldomStuck, steps=1000, runs=20)
    figures = uneven.summary()["results"]["SeldomStuck"]
    assert (figures["regret_median"], figures["regret_worst"]) == (10, 1000)
    header, _, row = repr(uneven).splitlines()[2:]
    assert (header.split()[3:5], row.split()[4:6]) == (["median", "worst"], ["10.0", "1,000"])
    assert "$10.0$ & $1{,}000$" in uneven.to_latex()


@pytest.mark.parametrize("runs", [1, 2, 5, 8])
def test_quantiles_are_numpys(runs):
    values = np.random.default_rng(runs).normal(size=(2, runs, 3))
    for share in 0.25, 0.5, 0.75:
        assert Sample(values).quantile(share) == pytest.approx(np.quantile(values, share, (0, 1)))
    endless = Sample(np.array([[-np.inf, 3, -np.inf, 1]]))
    assert [endless.quantile(share) for share in (0.25, 0.5, 0.75)] == [-np.inf, -np.inf, 1.5]


def test_a_comparison_is_the_paired_t_interval(rivers):
    first, second = regrets(rivers.summary()["settings"][1]).values()
    found = rivers.compare("l1", "b", setting={"model": "riverswim(N=4)"})
    assert found.interval == pytest.approx(stats.ttest_rel(first, second).confidence_interval())
    assert found.lower == np.less(first, second).sum()
    assert rivers.compare("b", "b", setting=0) == (0, 0, 0, 0, 0)
    with pytest.raises(api.RmlangError, match="can compare"):
        rivers.compare("l1", "b", "policy_value", setting=0)


def test_in_a_pool_each_model_counts_once(rivers):
    settings, pooled = rivers.summary()["settings"], rivers.pooled()
    means = [[each["results"][name]["regret"] for each in settings] for name in ("l1", "b")]
    figures = pooled.summary()["results"]["l1"]
    interval = stats.ttest_1samp(means[0], 0).confidence_interval()
    assert figures["regret"] == pytest.approx(np.mean(means[0]))
    assert figures["regret"] + figures["regret_ci95"] == pytest.approx(interval.high)
    assert figures["regret_median"] == pytest.approx(np.median(figures["regrets"]))
    assert len(figures["regrets"]) == 12
    paired = stats.ttest_rel(*means).confidence_interval()
    assert pooled.compare("l1", "b").interval == pytest.approx(paired)
    (axes,) = pooled.plot().axes
    x, y = axes.collections[0].get_paths()[0].vertices.T
    assert (y[x == 500].min(), y[x == 500].max()) == pytest.approx(interval)
    shortfall = pooled.plot("gain").axes[0].lines[0].get_ydata()[-1]
    assert shortfall == pytest.approx(-figures["regret"] / 500)
    assert [axes.get_title() for axes in rivers.plot().axes] == rivers.summary()["models"]


def test_each_model_meets_luck_of_its_own():
    twice = api.learn(["riverswim"] * 2, steps=3000, runs=4).summary()
    assert twice["models"] == ["riverswim #0", "riverswim #1"]
    alone = regrets(api.learn("riverswim", steps=3000, runs=4).summary())
    assert regrets(twice["settings"][0]) == alone != regrets(twice["settings"][1])


def test_several_models_are_saved_swept_and_reported(tmp_path):
    def coin(pay):
        return api.Model.from_arrays(np.full((1, 2, 2), 0.5), [0, pay])

    models = {"river, <short>": "riverswim", "coin": coin(1)}
    options = {"steps": 50, "sweep": {"l1.scale": [0.5, 1]}, "output": tmp_path}
    api.learn(models, runs=1, **options)
    results = api.learn(models, runs=2, **options)
    assert_same_runs(api.Results.load(tmp_path), results)
    assert results.to_table(final=True)["model"].tolist() == np.repeat([*models], 4).tolist()
    assert (tmp_path / "spec/0/riverswim.rm").exists()
    assert len(results.pooled().summary()["settings"]) == 2
    assert [len(each.plot("sweep").axes) for each in (results, results.pooled())] == [2, 1]
    assert rmlang("report", tmp_path, "--pool").exit_code == 0
    assert "river, &lt;short&gt;" in (tmp_path / "report.html").read_text(encoding="utf-8")
    with pytest.raises(api.RmlangError, match="the model coin differs"):
        api.learn(models | {"coin": coin(2)}, runs=2, **options)


@pytest.mark.parametrize(
    ("models", "cause"),
    [
        ([], "at least one spec"),
        ({"=1+1": "riverswim"}, "plain text"),
        ({"": "riverswim"}, "plain text"),
        (["riverswim", 3], "expected a spec"),
        (["riverswim", "cliffwalking"], "different objectives: average, total"),
    ],
)
def test_models_that_do_not_go_together(models, cause):
    with pytest.raises(api.RmlangError, match=cause):
        api.learn(models, steps=1)


def test_the_commands_print_what_the_api_gives(tmp_path):
    arguments = "riverswim", "ring", "--algo", "l1", "--algo", "b", *TINY, "-o", tmp_path
    assert learn_json(*arguments, "--pool") == api.Results.load(tmp_path).pooled().summary()
    results = api.Results.load(tmp_path)
    assert rmlang("learn", *arguments, "--latex").stdout == results.to_latex()
    assert rmlang("table", tmp_path).stdout == f"{results}\n"
    compare = "table", tmp_path, "--compare", "l1", "b"
    (found,) = json.loads(rmlang(*compare, "--pool", "--json").stdout)
    assert found == {"setting": {}, **results.pooled().compare("l1", "b")._asdict()}
    assert rmlang(*compare, "--measure", "gap_regret").stdout.count("l1 less b") == 2
    assert rmlang(*compare, "--json", "--latex").exit_code == 2
    assert rmlang("learn", "riverswim", "--pool").exit_code == 2


def test_names_stay_text_in_latex(tmp_path):
    names = dict.fromkeys(NAMES, "l1")
    table = api.learn("riverswim", names, steps=20, runs=2, evaluate=True).to_latex()
    escaped = (
        r"{[}1] a\_b \& 5\% \#\$ \{x\}\textasciicircum{}\textasciitilde{} \textbackslash{}input"
    )
    assert f"\n{escaped} & " in table
    if not shutil.which("pdflatex"):
        pytest.skip("needs pdflatex")
    start = r"\documentclass{article}\usepackage{booktabs}\begin{document}"
    (tmp_path / "paper.tex").write_text(f"{start}\n{table}\\end{{document}}", encoding="utf-8")
    command = ["pdflatex", "-halt-on-error", "-no-shell-escape", "paper.tex"]
    finished = subprocess.run(command, cwd=tmp_path, capture_output=True, stdin=subprocess.DEVNULL)
    assert finished.returncode == 0, finished.stdout
