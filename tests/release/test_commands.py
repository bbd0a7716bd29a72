"""The specs and commands of the manual of 0.1.0, with fewer steps and runs."""

import csv
from pathlib import Path

import numpy as np
import pytest
from scipy.sparse import csr_array

from tests.release.support import (
    ALGORITHMS,
    COLUMNS,
    HERE,
    RESULT_KEYS,
    SUMMARY_KEYS,
    assert_keeps,
    assert_pictures,
    printed,
    read_json,
    run,
)

PRINTED = read_json(HERE / "printed.json")
SHORT = "--steps 2e2 --runs 2"


@pytest.mark.parametrize("line", PRINTED)
def test_a_command_prints_what_it_did(line):
    assert_keeps(printed(line), PRINTED[line])


def test_the_shipped_specs_are_listed_and_can_be_copied():
    listed = {spec["name"]: spec for spec in printed("specs")}
    assert {"riverswim", "office", "craft", "taxi", "frozenlake", "queue"} <= set(listed)
    assert listed["taxi"]["description"] in run("specs").stdout
    assert run("specs taxi").stdout == Path(listed["taxi"]["path"]).read_text(encoding="utf-8")


def test_a_new_spec_passes_and_is_not_overwritten():
    run("new mine")
    run("check mine.rm office craft")
    run("new mine", status=1)


def test_the_tutorials_mistake_is_found():
    assert "on plant -> broken reward 1" in run("check mistake.rm", status=1).stderr
    report = printed("check mistake.rm", status=1)
    assert [test["status"] for test in report["specs"][0]["tests"]] == ["passed", "failed"]
    (found,) = report["diagnostics"]
    place = {"file": "mistake.rm", "line": 18, "column": 44, "end_line": 18, "end_column": 74}
    assert_keeps(found, {"severity": "error", **place})
    assert {"code", "message", "witness", "hint", "notes"} <= set(found)


def test_exit_statuses():
    run("compile absent.rm", status=1)
    run("compile river.rm -o absent/river.npz", status=1)
    run("learn river.rm --runs 0", status=2)
    assert "0.0521249901" in run("compile coffee.rm --no-diameters").stdout


@pytest.mark.parametrize("made", ["by the release", "now"])
def test_the_recipes_for_npz_files(made):
    folder = HERE.parent / "analysis" / "format_1"
    if made == "now":
        folder = Path()
        run("compile coffee.rm -o dense.npz")
        run("compile coffee.rm -o sparse.npz --sparse --diameters")
    t = dict(np.load(folder / "dense.npz"))
    on = t["reachable"]
    dense = t["P"][on][..., on]
    values = t["R"][on] + dense @ t["bias"][on]
    assert np.allclose(values.max(axis=1), t["gain"] + t["bias"][on])

    t = dict(np.load(folder / "sparse.npz"))
    n, actions = t["R"].shape
    steps = csr_array((t["P_data"], t["P_indices"], t["P_indptr"]), shape=(n * actions, n + 1))
    P = steps[:, :n] + steps[:, n:] @ csr_array(t["start"][None, t["states"]])
    assert np.allclose(P.toarray().reshape(dense.shape), dense)


@pytest.mark.parametrize("options", ["", "--unknown-rewards --seed 3 --delta 0.1 --jobs 1"])
def test_every_algorithm_learns(options):
    names = [*ALGORITHMS, "crm:CRM", "./uniform.py:Uniform"]
    summary = printed(f"learn river.rm {SHORT} {options} --algo {' --algo '.join(names)}")
    assert set(summary) >= SUMMARY_KEYS
    chosen = [summary[key] for key in ("unknown_rewards", "seed", "delta")]
    assert chosen == ([True, 3, 0.1] if options else [False, 0, 0.05])
    assert list(summary["results"]) == names
    for figures in summary["results"].values():
        assert set(figures) >= RESULT_KEYS
        assert figures["regret"] == pytest.approx(np.mean(figures["regrets"]))
        assert figures["regret"] == pytest.approx(200 * (0.050703928 - figures["empirical_gain"]))


def test_a_sweep_writes_the_documented_folder():
    summary = printed(f"learn coffee.rm --algo sparse --sweep slip=0,0.1 {SHORT} -o slips")
    assert summary["swept"] == ["slip"]
    assert [each["gain"] for each in summary["settings"]] == pytest.approx([1 / 17, 0.0521249901])
    kinds, formats = ("regret", "gain", "sweep"), ("png", "pdf")
    assert_pictures(*(f"slips/{kind}.{suffix}" for kind in kinds for suffix in formats))
    run("check slips/spec/coffee.rm")
    with Path("slips/curves.csv").open(encoding="utf-8") as file:
        assert set(next(csv.reader(file))) >= {"slip", *COLUMNS}
    new, old = read_json("slips/experiment.json"), read_json(HERE / "folders/sweep/experiment.json")
    assert set(new) >= set(old)
    assert new["format"] == "rmlang-experiment"
    for key in ("sources", "settings", "algorithms"):
        assert set(new[key][0]) >= set(old[key][0])
    assert set(new["options"]) >= set(old["options"])


def test_sweeps_take_ranges_and_lists():
    ranged = printed(f"learn riverswim --sweep N=4..6 {SHORT}")["settings"]
    assert [(each["params"]["N"], *each["results"]) for each in ranged] == [
        (size, "l1") for size in (4, 5, 6)
    ]
    listed = printed(f"learn bandit.rm --sweep p=[0.2,0.8],[0.5,0.5] {SHORT}")["settings"]
    assert [each["gain"] for each in listed] == pytest.approx([1 / 6.25, 1 / 4])


@pytest.mark.parametrize(
    ("line", "picture"),
    [
        ("river.rm -o machine.svg", "machine.svg"),
        ("floor.rm -o floor.png", "floor.png"),
        ("office", "office-machine.svg"),
        ("office --view policy -o policy.pdf", "policy.pdf"),
        ("river.rm --view world -o world.dot", "world.dot"),
        ("river.rm --view product -p N=3 -o product.svg", "product.svg"),
        ("taxi --view policy --where destination=G", "taxi-policy.svg"),
    ],
)
def test_draw(line, picture):
    run(f"draw {line}")
    assert_pictures(picture)


@pytest.mark.parametrize("options", ["", "--policy optimal", "--policy random --seed 4"])
def test_simulate(options):
    line = f"simulate coffee.rm --steps 25 {options}"
    walk = printed(line)
    assert walk == printed(line)
    assert len(walk["steps"]) == 25
    assert walk["total_reward"] == sum(step["reward"] for step in walk["steps"])


def test_an_expanded_goal_is_a_spec_with_the_same_gain():
    run("expand coffee.rm -o plain.rm")
    text = Path("plain.rm").read_text(encoding="utf-8")
    assert text == run("expand coffee.rm").stdout
    Path("both.rm").write_text(f'import "floor.rm"\n{text}', encoding="utf-8")
    assert printed("compile both.rm")["gain"] == pytest.approx(0.0521249901)


@pytest.mark.parametrize("dialect", ["", "icarte", "corazza", "li", "advisorl"])
def test_import(dialect):
    run(f"import task.txt -o task.rm {dialect and '--dialect'} {dialect}")
    steps = printed("simulate task.rm --labels f,g,n")["steps"]
    on_a_plant = "u0" if dialect in ("li", "advisorl") else "failed"
    expected = [("u1", 0), ("u2", 1), (on_a_plant, 0)]
    assert [(step["next_state"], step["reward"]) for step in steps] == expected


def test_export():
    run("export riverswim --format prism -o riverswim.prism")
    text = Path("riverswim.prism").read_text(encoding="utf-8")
    assert text == run("export riverswim").stdout
    assert 'rewards "reward"' in text
    assert 'label "east"' in text
