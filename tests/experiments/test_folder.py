"""Saving, opening and guarding folders of results."""

import csv
import json
import shlex
import shutil

import numpy as np
import pandas
import pytest

import rmlang as api
from tests.experiments.support import STORED, TINY, contents, learn_json, regrets, rmlang

pytestmark = pytest.mark.usefixtures("no_plots")

FIELD = """
param pay = 1
param double = 2 * pay
world Field {
  grid file "maps/é map.txt"
  actions left, right
  start cell == "A"
  on any { 0.8: move(action); else: stay }
  label far = cell == "B"
}
"""
TASK = """
import "../common/field.rm"
param cost = 0
machine Fetch { states s; final end; s -> end on far reward double; always reward -cost }
"""


@pytest.fixture
def stored(tmp_path):
    return shutil.copytree(STORED, tmp_path / "stored")


def rewrite_record(folder, change):
    path = folder / "experiment.json"
    record = json.loads(path.read_text(encoding="utf-8"))
    change(record)
    path.write_text(json.dumps(record))


def test_a_folder_of_format_1_still_opens():
    summary = api.Results.load(STORED).summary()
    with (STORED / "curves.csv").open() as file:
        last = [row for row in csv.DictReader(file) if row["step"] == "12"]
    assert (summary["steps"], summary["runs"], summary["swept"]) == (12, 2, ["N"])
    assert [setting["params"] for setting in summary["settings"]] == [{"N": 2}, {"N": 3}]
    loaded = [r for each in summary["settings"] for runs in regrets(each).values() for r in runs]
    assert loaded == [float(row["regret"]) for row in last]
    assert len(loaded) == 8


def test_the_csv_the_table_and_the_reloaded_results_agree(tmp_path):
    names = {'l1, "again"': "l1", "b": "b"}
    results = api.learn("riverswim", names, steps=999, runs=2, sweep={"N": [3, 4]}, output=tmp_path)
    table = results.to_table()
    with (tmp_path / "curves.csv").open() as file:
        rows = list(csv.DictReader(file))
    assert list(rows[0]) == list(table)
    for name, column in table.items():
        assert [row[name] for row in rows] == list(map(str, column.tolist()))
    assert api.Results.load(tmp_path).summary() == results.summary()


def test_a_summary_is_the_callers_own_to_change():
    results = api.Results.load(STORED)
    results.summary()["settings"][0]["params"].clear()
    results.summary()["swept"].clear()
    assert results.summary() == api.Results.load(STORED).summary()


def test_the_table_is_a_data_frame():
    results = api.Results.load(STORED)
    frame = pandas.DataFrame(results.to_table(final=True))
    means = frame.groupby(["N", "algorithm"]).regret.mean()
    assert means[3, "b"] == pytest.approx(
        results.summary()["settings"][1]["results"]["b"]["regret"]
    )


def test_the_folder_alone_repeats_the_experiment(tmp_path, monkeypatch):
    for name, text in [
        ("common/field.rm", FIELD),
        ("common/maps/é map.txt", "A..B"),
        ("t/t.rm", TASK),
    ]:
        (tmp_path / "work" / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / "work" / name).write_text(text, encoding="utf-8")
    options = ("-p", "cost=0.01", "--sweep", "pay=1,2", "--seed", "5", "--unknown-rewards")
    first = learn_json(tmp_path / "work/t/t.rm", *TINY, *options, "-o", tmp_path / "out")
    shutil.rmtree(tmp_path / "work")
    monkeypatch.chdir(tmp_path / "out")
    assert rmlang("report", ".").exit_code == 0
    page = (tmp_path / "out/report.html").read_text(encoding="utf-8")
    assert "not drawn" not in page
    assert str(tmp_path) not in page
    command = page.split('<pre class="command">')[1].split("</pre>")[0].replace("&#x27;", "'")
    again = learn_json(*shlex.split(command)[2:])
    assert list(map(regrets, again["settings"])) == list(map(regrets, first["settings"]))


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (("--seed", "1"), "seed is 0 there and 1 here"),
        (("--runs", "2"), "runs is 3 there and 2 here"),
        (("--steps", "301"), "steps is 300"),
        (("--delta", "0.1"), "delta is"),
        (("--unknown-rewards",), "unknown_rewards is"),
        (("--algo", "b"), "are l1 there and b here"),
        (("-p", "N=5"), "N=6 there and N=5 here"),
        (("--sweep", "N=6"), "sweeping N"),
    ],
)
def test_a_different_experiment_is_refused(tmp_path, change, cause):
    first = learn_json("riverswim", *TINY, "-o", tmp_path)
    (tmp_path / "runs").mkdir()
    (tmp_path / "runs/mine.npz").write_text("added later by the user")
    before = contents(tmp_path)
    result = rmlang("learn", "riverswim", *TINY, *change, "-o", tmp_path)
    assert result.exit_code == 1
    assert cause in result.stderr
    assert learn_json("riverswim", *TINY, "--jobs", "1", "-o", tmp_path) == first
    assert contents(tmp_path) == before


def test_an_edited_spec_or_other_arrays_are_a_different_experiment(tmp_path):
    text = api.load("riverswim").inputs[0].read_text(encoding="utf-8")
    api.learn(api.loads(text), steps=9, output=tmp_path / "a")
    with pytest.raises(api.RmlangError, match="text of the spec differs"):
        api.learn(api.loads(text.replace("0.35", "0.3")), steps=9, output=tmp_path / "a")

    def coin(heads):
        world = api.World.from_arrays(
            np.tile([1 - heads, heads], (2, 1, 1)), {"up": np.arange(2) > 0}
        )
        return api.Model(world, api.loads("machine M { states s; s -> s on up reward 1 }").machine)

    first = coin(0.5).learn(steps=9, output=tmp_path / "b")
    assert coin(0.5).learn(steps=9, output=tmp_path / "b").summary() == first.summary()
    with pytest.raises(api.RmlangError, match="the model differs"):
        coin(0.6).learn(steps=9, output=tmp_path / "b")
    coin(0.6).learn(steps=9, output=tmp_path / "c")
    as_in_0_1_0 = "df01b87d0d61028f960878ea32508f5e13c8197186f104598742402ce6125083"
    assert json.loads((tmp_path / "c/experiment.json").read_text())["model_digest"] == as_in_0_1_0
    first.report(tmp_path / "b.html")
    assert "rmlang.learn(model" in (tmp_path / "b.html").read_text(encoding="utf-8")


def test_an_edited_learner_is_a_different_experiment(tmp_path):
    def learner(action=0, body="return choose()"):
        code = f"""
ACTION = {action}
def choose(): return ACTION
class Fixed:
    def __init__(self, problem, rng): pass
    def act(self, machine_state, observation): {body}
    def observe(self, step): pass
"""
        notebook = {"__name__": "__main__"}
        exec(code, notebook)
        return notebook["Fixed"]

    with pytest.raises(NameError):  # It saves no run, so it may be mended.
        api.learn("riverswim", learner(body="typo"), steps=9, output=tmp_path)
    first = api.learn("riverswim", learner(), steps=9, output=tmp_path)
    assert api.learn("riverswim", learner(), steps=9, output=tmp_path).summary() == first.summary()
    for edited in learner(action=1), learner(body="return 1 - choose()"), {"Fixed": "l1"}:
        with pytest.raises(api.RmlangError, match=r"code of Fixed has changed|and l1 here"):
            api.learn("riverswim", edited, steps=9, output=tmp_path)


def test_a_name_given_to_another_algorithm_is_a_different_experiment(tmp_path):
    api.learn("riverswim", {"ours": "l1"}, steps=9, output=tmp_path)
    with pytest.raises(api.RmlangError, match="ours is l1 there and b here"):
        api.learn("riverswim", {"ours": "b"}, steps=9, output=tmp_path)


def test_another_release_may_read_a_folder_but_not_finish_it(tmp_path):
    first = learn_json("riverswim", *TINY, "-o", tmp_path)
    rewrite_record(tmp_path, lambda record: record["versions"].update(rmlang="0.0.1"))
    assert learn_json("riverswim", *TINY, "-o", tmp_path) == first
    (tmp_path / "curves.csv").unlink()
    assert "begun by rmlang 0.0.1" in rmlang("learn", "riverswim", *TINY, "-o", tmp_path).stderr
    assert "unfinished" in rmlang("plot", tmp_path).stderr


@pytest.mark.parametrize(
    "name", ["thesis.tex", "curves.csv", "experiment.json", "runs/a", ".git/a"]
)
def test_a_folder_of_other_files_is_left_as_it_is(tmp_path, name):
    (tmp_path / name).parent.mkdir(exist_ok=True)
    (tmp_path / name).write_text("{}")
    assert rmlang("learn", "riverswim", *TINY, "-o", tmp_path).exit_code == 1
    assert contents(tmp_path) == {tmp_path / name: b"{}"}


@pytest.mark.parametrize("output", ["file", "file/below", "x" * 300])
def test_an_output_that_cannot_be_a_folder(tmp_path, output):
    (tmp_path / "file").write_text("mine")
    result = rmlang("learn", "riverswim", *TINY, "-o", tmp_path / output)
    assert (result.exit_code, result.stderr.count("\n")) == (1, 1)
    assert "cannot write" in result.stderr
    assert (tmp_path / "file").read_text() == "mine"


def test_a_csv_saved_another_way_gives_the_same_results(stored):
    with (stored / "curves.csv").open() as file:
        header, *rows = csv.reader(file)
    with (stored / "curves.csv").open("w", encoding="utf-8-sig", newline="") as file:
        lines = [header, *rows[::-1], []]
        csv.writer(file, quoting=csv.QUOTE_ALL).writerows(["", *line[::-1]] for line in lines)
    rewrite_record(stored, lambda record: record.update(later_addition=1))
    assert api.Results.load(stored).summary() == api.Results.load(STORED).summary()


@pytest.mark.parametrize(
    ("damage", "cause"),
    [
        (lambda lines: lines[:-1], "no row for run 1 of b at step 12"),
        (lambda lines: [*lines, lines[5]], "a row twice"),
        (lambda lines: [*lines[:-1], lines[-1][:12]], "line 97 is no row"),
        (lambda lines: [*lines[:-1], lines[-1] + "0"], "not those that were written"),
        (lambda lines: [*lines[:3], lines[3].replace("l1", "l2")], "line 4 is no row"),
        (lambda lines: [line.replace(",", ";") for line in lines], "comma-separated"),
        (lambda lines: [], "comma-separated"),
    ],
)
def test_damage_to_the_csv_is_named(stored, damage, cause):
    path = stored / "curves.csv"
    path.write_text("\n".join(damage(path.read_text().splitlines())))
    with pytest.raises(api.RmlangError, match=cause):
        api.Results.load(stored)


@pytest.mark.parametrize(
    ("damage", "cause"),
    [
        (lambda record: record.update(format_version=99), "later release"),
        (lambda record: record.pop("options"), "`options` is missing"),
        (lambda record: record["settings"][1].update(gain="1"), r"settings\[1\].gain"),
        (lambda record: record["settings"][1].update(gain=float("nan")), r"settings\[1\].gain"),
        (lambda record: record["settings"][1].update(gain=0.5), "not those that were written"),
        (lambda record: record["options"].update(runs=10**12), "past the limit"),
        (lambda record: record["checkpoints"].pop(), "checkpoints"),
        (lambda record: record.update(swept=["M"]), "swept"),
        (lambda record: record["seconds"].pop(), "seconds"),
    ],
)
def test_damage_to_the_record_is_named(stored, damage, cause):
    rewrite_record(stored, damage)
    with pytest.raises(api.RmlangError, match=cause):
        api.Results.load(stored)
