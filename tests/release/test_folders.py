"""Folders that 0.1.0 wrote open whole. Their pictures are left out, to keep them small."""

import csv
import shutil
import sys
from pathlib import Path

import pytest

import rmlang
from tests.release.support import HERE, assert_keeps, assert_pictures, printed, read_json, run

# Each folder's command, and what it printed.
FOLDERS = read_json(HERE / "folders" / "printed.json")


def copy_of(name):
    return Path(shutil.copytree(HERE / "folders" / name, name))


@pytest.mark.parametrize("name", FOLDERS)
def test_every_figure_and_row_is_loaded(name):
    results = rmlang.Results.load(HERE / "folders" / name)
    assert_keeps(results.summary(), FOLDERS[name]["summary"])
    table = results.to_table()
    with (HERE / "folders" / name / "curves.csv").open(encoding="utf-8") as file:
        rows = list(csv.DictReader(file))
    for column in rows[0]:
        # A user's learner has no planning episodes, so the 0 that was stored means nothing.
        kept = [column != "episodes" or "Uniform" not in row["algorithm"] for row in rows]
        read = str if column == "algorithm" else float
        stored = [read(row[column]) for row, keep in zip(rows, kept, strict=True) if keep]
        assert_keeps(table[column][kept].tolist(), stored, column)


@pytest.mark.parametrize("name", FOLDERS)
def test_learning_on_a_finished_folder_only_reads(name):
    if name == "own_learner" and sys.version_info[:2] != (3, 11):
        pytest.skip("another minor version of Python counts as an edit of the learner")
    folder = copy_of(name)
    before = {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}
    assert_keeps(printed(FOLDERS[name]["command"]), FOLDERS[name]["summary"])
    assert "seed" in run(FOLDERS[name]["command"] + " --seed 9", status=1).stderr
    assert {path: path.read_bytes() for path in before} == before


@pytest.mark.parametrize("name", FOLDERS)
def test_a_report_needs_only_the_record_and_the_curves(name):
    shutil.rmtree(copy_of(name) / "spec")
    for path in [*Path().glob("*.rm"), *Path().glob("*.py")]:
        path.unlink()
    run(f"report {name}")
    page = Path(name, "report.html").read_text(encoding="utf-8")
    assert "rmlang learn" in page
    assert "machine Coffee" in page or "machine Patrol" in page


def test_plots_are_redrawn():
    copy_of("sweep"), copy_of("own_learner"), copy_of("unknown_rewards")
    run("plot sweep --kind sweep --log-x")
    run("plot own_learner --log --format svg")
    run("plot own_learner --kind gain --algo l1 -o gain.pdf")
    run("plot unknown_rewards --kind gap_regret --log-y -o gaps.png")
    assert_pictures("sweep/sweep.png", "sweep/sweep.pdf", "gain.pdf", "gaps.png")
    assert_pictures("own_learner/regret.svg", "own_learner/gain.svg")


def test_unfinished_runs_are_never_mixed_with_those_of_changed_learners():
    copy_of("unfinished")
    experiment = {"spec": "coffee.rm", "algorithms": ["l1", "psrl"], "steps": 2000, "runs": 1}
    if rmlang.__version__ != "0.1.0":
        with pytest.raises(rmlang.RmlangError, match=r"begun by rmlang 0\.1\.0"):
            rmlang.learn(**experiment, output="unfinished")
        return
    resumed, fresh = (rmlang.learn(**experiment, output=name) for name in ("unfinished", None))
    curves = [results.to_table()["gap_regret"] for results in (resumed, fresh)]
    assert curves[0] == pytest.approx(curves[1]), "the learners changed, so raise the version"
