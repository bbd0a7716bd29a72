"""Adding runs and algorithms to a finished folder."""

import os
import shutil
from pathlib import Path

import pytest

import rmlang as api
from rmlang.experiments.folder import Folder
from tests.experiments.support import assert_same_runs, contents
from tests.experiments.test_folder import rewrite_record

pytestmark = pytest.mark.usefixtures("no_plots")


def learn(algorithms, runs, output=None, **options):
    options = {"steps": 30, "evaluate": True, "sweep": {"l1.scale": [0.5, 1]}, **options}
    return api.learn("riverswim", algorithms, runs=runs, output=output, **options)


@pytest.mark.parametrize(("algorithms", "runs"), [(["l1", "b"], 4), (["b", "psrl", "l1"], 2)])
def test_it_equals_one_made_at_once_and_repeats_no_run(tmp_path, algorithms, runs):
    before = learn(["l1", "b"], 2, tmp_path / "grown").summary()
    done = []
    after = learn(algorithms, runs, tmp_path / "grown", progress=lambda *r: done.append(r[0]))
    assert done[0] >= 2 * 2 * 2 * 30
    assert_same_runs(after, learn(algorithms, runs, tmp_path / "whole"))
    grown, whole = (
        {path.name: data for path, data in contents(tmp_path / name).items()}
        for name in ("grown", "whole")
    )
    assert (grown.keys(), grown["curves.csv"]) == (whole.keys(), whole["curves.csv"])
    assert_same_runs(api.Results.load(tmp_path / "grown"), after)
    seconds = [each["settings"][0]["results"]["b"]["seconds"] for each in (before, after.summary())]
    assert (seconds[0] < seconds[1]) if runs > 2 else (seconds[0] == seconds[1])


def test_a_crash_at_any_moment_loses_nothing(tmp_path, monkeypatch):
    folder, moments = tmp_path / "live", []
    old = learn("l1", 2, folder)

    def copying_first(change):
        def changed(*arguments, **keywords):
            if Path(arguments[0]).is_relative_to(folder):
                moments.append(shutil.copytree(folder, tmp_path / str(len(moments))))
            return change(*arguments, **keywords)

        return changed

    with monkeypatch.context() as patch:
        for name in "replace", "unlink", "rmdir":
            patch.setattr(os, name, copying_first(getattr(os, name)))
        new = learn(["b", "l1"], 3, folder)
    runs = [api.Results.load(moment).summary()["runs"] for moment in moments]
    assert runs == sorted(runs)
    assert min(runs.count(2), runs.count(3)) > 3
    for moment, count in zip(moments, runs, strict=True):
        assert_same_runs(api.Results.load(moment), old if count == 2 else new)
        learn(["b", "l1"], 3, moment)
        assert_same_runs(api.Results.load(moment), new)
    for moment in moments[-4:]:
        assert_same_runs(learn(["b", "l1"], 4, moment), learn(["b", "l1"], 4))
        assert not (moment / ".rmlang.extension").exists()


def test_an_unfinished_extension_is_not_thrown_away(tmp_path, monkeypatch):
    old = learn("l1", 2, tmp_path)
    monkeypatch.setattr(Folder, "finish", lambda *_: 1 / 0)
    with pytest.raises(ZeroDivisionError):
        learn("l1", 3, tmp_path)
    before = contents(tmp_path)
    assert_same_runs(learn("l1", 2, tmp_path), old)
    with pytest.raises(api.RmlangError, match="runs is 3 there and 4 here"):
        learn("l1", 4, tmp_path)
    assert contents(tmp_path) == before


@pytest.mark.parametrize(
    ("edit", "options", "cause"),
    [
        (lambda record: record["versions"].update(rmlang="0.0.1"), {}, "begun by rmlang 0.0.1"),
        (lambda record: record.pop("checksum"), {}, "may have been edited"),
        (lambda record: None, {"seed": 1}, "experiment: seed is 0 there and 1 here"),
        (lambda record: record["algorithms"][0].update(origin="b"), {}, "l1 is b there"),
    ],
)
def test_other_runs_are_never_mixed_in(tmp_path, edit, options, cause):
    learn("l1", 2, tmp_path)
    rewrite_record(tmp_path, edit)
    before = contents(tmp_path)
    with pytest.raises(api.RmlangError, match=cause):
        learn(["l1", "b"], 3, tmp_path, **options)
    assert contents(tmp_path) == before


def test_the_plots_are_drawn_again(tmp_path, monkeypatch):
    monkeypatch.setattr("rmlang.viz.plot_files.PLOT_FORMATS", ("png",))
    for folder, runs in ("grown", 1), ("grown", 2), ("whole", 2):
        learn("l1", runs, tmp_path / folder, sweep={}, evaluate=False)
    grown, whole = ((tmp_path / name / "regret.png").read_bytes() for name in ("grown", "whole"))
    assert grown == whole
