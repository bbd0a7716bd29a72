"""Plots, the report and the terminal's table."""

import shutil
import sys
from base64 import b64decode
from html.parser import HTMLParser
from itertools import combinations
from xml.etree import ElementTree

import numpy as np
import pytest
from matplotlib.figure import Figure
from scipy import stats

import rmlang as api
from rmlang.cli import main
from rmlang.experiments.algorithms import resolve_algorithms
from rmlang.learners.catalogue import BUILT_IN
from rmlang.viz.plots_style import colour_distance, line_styles
from tests.experiments.support import STORED, TINY, learn_json, rmlang
from tests.experiments.test_numbers import EveryThirdIsBad

NASTY = '_</pre><script>alert("$\\x$ &amp;")</script>'


class Page(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.tags, self.links, self.text = set(), [], ""
        self.feed(html)

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
        self.links += [value for name, value in attributes if name in ("src", "href")]

    def handle_data(self, data):
        self.text += data


@pytest.fixture(scope="module")
def results():
    return api.learn("riverswim", ["ucrl2", "l1"], steps=2000, runs=4)


def test_learn_draws_its_plots_and_prints_a_comparison(tmp_path):
    printed = rmlang("learn", "riverswim", *TINY, "--algo", "b", "-o", tmp_path).stdout
    figures = learn_json("riverswim", *TINY, "--algo", "b")["results"]["b"]
    name, regret, _, width, *_ = printed.splitlines()[-1].split()
    assert name == "b"
    assert float(regret) == pytest.approx(figures["regret"], abs=0.05)
    assert float(width) == pytest.approx(figures["regret_ci95"], abs=0.05)
    for kind in "regret", "gain":
        assert (tmp_path / f"{kind}.png").read_bytes().startswith(b"\x89PNG")
        assert b"/Type3" not in (tmp_path / f"{kind}.pdf").read_bytes()


@pytest.mark.parametrize(("kind", "column"), [("regret", "regret"), ("gain", "empirical_gain")])
def test_a_line_is_the_mean_and_its_band_the_interval(results, kind, column):
    (axes,) = results.plot(kind).axes
    table = results.to_table(final=True)
    samples = table[column][table["algorithm"] == "l1"]
    assert axes.lines[1].get_xydata()[-1] == pytest.approx([2000, samples.mean()])
    x, y = axes.collections[1].get_paths()[0].vertices.T
    interval = stats.ttest_1samp(samples, 0).confidence_interval(0.95)
    assert (y[x == 2000].min(), y[x == 2000].max()) == pytest.approx(tuple(interval))
    if kind == "gain":
        assert axes.lines[2].get_ydata()[0] == pytest.approx(0.050703928)


def test_an_algorithm_keeps_its_colour_and_shares_it_with_none(results):
    names = {"mine": "b", "yours": "b", "l1": "l1", "theirs": "b"}
    axes = Figure().add_subplot()
    api.learn("riverswim", names, steps=1, runs=1).plot(axes=axes, log_y=True)
    colours = [line.get_color() for line in axes.lines]
    assert len(set(colours)) == 4
    assert results.plot(algorithms="l1").axes[0].lines[0].get_color() == colours[2]


def test_looks_stay_with_a_learner_and_can_be_told_apart():
    def looks_of(choices):
        return line_styles([each.record for each in resolve_algorithms(choices)])

    built_in = dict(zip(BUILT_IN, looks_of(list(BUILT_IN)), strict=True))
    assert len({(look.marker, look.linestyle) for look in built_in.values()}) == len(BUILT_IN)
    assert looks_of({"ours": "crm(rate=0.1)", "paper": "l1"}) == [built_in["crm"], built_in["l1"]]
    assert looks_of(["l1(scale=0.5)", "l1"])[1] == built_in["l1"]
    mixed = looks_of({"l1": "l1", "ucrl2": "ucrl2", **dict.fromkeys("ABCDE", EveryThirdIsBad)})
    for group in built_in.values(), mixed:
        assert min(colour_distance(a.color, b.color) for a, b in combinations(group, 2)) > 0.25


def test_quartiles_and_each_run(results):
    (axes,) = results.plot(algorithms="l1", band="quartiles", each_run=True).axes
    runs = results.summary()["results"]["l1"]["regrets"]
    assert [line.get_ydata()[-1] for line in axes.lines] == pytest.approx([np.median(runs), *runs])
    x, y = axes.collections[0].get_paths()[0].vertices.T
    assert sorted({*y[x == 2000]}) == pytest.approx(np.quantile(runs, [0.25, 0.75]))
    assert "median and quartiles of 4 runs" in axes.figure.get_suptitle()
    assert not results.plot(band="none").axes[0].collections
    with pytest.raises(api.RmlangError, match="a band is one of"):
        results.plot(band="iqr")


def test_a_sweep_of_an_option_is_plotted_as_a_param_is():
    spec = api.load("riverswim", {"N": 4})
    swept = api.learn(spec, ["l1", "b"], steps=500, runs=2, sweep={"l1.scale": [1, 0.1]})
    (axes,) = swept.plot("sweep").axes
    means = [setting["results"]["l1"]["regret"] for setting in swept.summary()["settings"]]
    np.testing.assert_allclose(axes.lines[0].get_xydata(), [[0.1, means[1]], [1, means[0]]])
    assert axes.get_xlabel() == "l1.scale"
    assert len(set(axes.lines[1].get_ydata())) == 1
    assert "N=4" in axes.figure.get_suptitle()
    assert "N=4" in repr(swept).splitlines()[0]


def test_a_sweep_has_panels_and_a_plot_against_its_param():
    swept = api.learn("riverswim", steps=500, runs=2, sweep={"N": [5, 3, 4]})
    assert [axes.get_title() for axes in swept.plot().axes] == ["N=5", "N=3", "N=4"]
    means = [setting["results"]["l1"]["regret"] for setting in swept.summary()["settings"]]
    points = swept.plot("sweep").axes[0].lines[0].get_xydata()
    np.testing.assert_allclose(points, sorted(zip([5, 3, 4], means, strict=True)))


@pytest.mark.parametrize(("columns", "has_shapes"), [(120, True), (75, False)])
def test_the_table_has_shapes_only_where_they_fit(columns, has_shapes, capsys, monkeypatch):
    monkeypatch.setattr(sys.stdout, "isatty", lambda: True)
    monkeypatch.setenv("COLUMNS", str(columns))
    main(["learn", "riverswim", *TINY], standalone_mode=False)
    assert ("over time" in capsys.readouterr().out) == has_shapes


def test_plot_redraws_a_folder(tmp_path):
    folder = shutil.copytree(STORED, tmp_path / "stored")
    assert rmlang("plot", folder, "--kind", "sweep", "--log", "--format", "svg").exit_code == 0
    assert ElementTree.parse(folder / "sweep.svg").getroot().tag.endswith("svg")
    (axes, _) = api.Results.load(folder).plot("gap_regret", log_x=True, log_y=True).axes
    assert (axes.get_xscale(), axes.get_yscale()) == ("log", "log")
    assert rmlang("plot", folder, "-o", tmp_path / "plot.jpeg").exit_code == 2
    assert rmlang("plot", folder, "--algo", "tsde").exit_code == 2
    assert rmlang("plot", tmp_path).exit_code == 1


def test_the_report_is_self_contained_and_text_stays_text(tmp_path):
    text = api.load("riverswim").inputs[0].read_text(encoding="utf-8") + f"\n# {NASTY}\n"
    results = api.learn(api.loads(text), {NASTY: "l1"}, steps=50, runs=2)
    results.report(tmp_path / "report.html")
    page = Page((tmp_path / "report.html").read_text(encoding="utf-8"))
    assert "script" not in page.tags
    assert text in page.text
    assert "19.7223" in page.text  # the diameter
    assert len(page.links) == 5
    for link in page.links:
        kind, _, content = link.partition(",")
        assert kind == "data:image/svg+xml;base64"
        assert ElementTree.fromstring(b64decode(content)).tag.endswith("svg")
    shown = Page(results._repr_html_())
    assert NASTY in shown.text
    assert shown.tags >= {"table", "img"}


def test_the_report_never_replaces_the_results_or_a_spec(tmp_path):
    folder = shutil.copytree(STORED, tmp_path / "stored")
    spec = shutil.copy(api.load("riverswim").inputs[0], tmp_path)
    with pytest.raises(api.RmlangError, match=r"ends in \.html"):
        api.learn(spec, steps=1).report(spec)
    assert rmlang("report", folder, "-o", folder / "curves.csv").exit_code == 2
    assert (folder / "curves.csv").read_bytes() == (STORED / "curves.csv").read_bytes()
