"""`rmlang compile`, and the files that it writes."""

import json
import re
from itertools import product as crossed
from pathlib import Path

import numpy as np
import pytest
from click.testing import CliRunner
from scipy import sparse

import rmlang
from rmlang.analysis import max_hitting_times
from rmlang.cli import main
from tests.analysis.models import random_model, transition_matrix


def compile_(*arguments):
    return CliRunner().invoke(main, ["compile", *map(str, arguments)], catch_exceptions=False)


def test_json_has_the_promised_keys():
    summary = json.loads(compile_("riverswim", "--json").stdout)
    sizes = [summary[key] for key in ("observations", "actions", "machine_states")]
    assert (*sizes, summary["product_states"]) == (6, 2, 2, 12)
    assert summary["connectivity"] == "communicating"
    assert summary["diameter"] == pytest.approx(summary["world_diameter"] + 5)
    assert list(summary["bounds"]) == ["l1", "b", "ucrl2b", "ucrl2"]
    assert list(summary["local_bounds"]) == ["l1", "b"]


def test_the_summary_is_readable():
    text = compile_("riverswim").stdout
    assert re.search(r"optimal gain +0.0507039279 ", text)
    assert re.search(r"product +19.7223 +D_cp", text)


def test_diameters_are_left_out_with_a_word_until_asked_for(monkeypatch):
    monkeypatch.setattr(max_hitting_times, "_QUICK", 1e3)
    assert "--diameters computes them" in compile_("riverswim").stdout
    result = compile_("riverswim", "--json")
    assert "--diameters computes them" in result.stderr
    assert json.loads(result.stdout)["diameter"] is None
    assert "D_cp" in compile_("riverswim", "--diameters").stdout


def test_no_diameters(tmp_path):
    result = compile_("riverswim", "--json", "--no-diameters", "-o", tmp_path / "m.npz")
    assert json.loads(result.stdout)["diameters_absent"] == "not_asked"
    assert "D_s" not in np.load(tmp_path / "m.npz")


@pytest.mark.parametrize("finals", [False, True])
def test_dense_tensors_follow_lemma_1(finals):
    model = random_model(3, 6, finals)
    t, product = model.tensors(), model._task.product
    moves, reward = np.zeros((3, 6, 2, 3, 6)), np.zeros((3, 6, 2))
    reached = np.zeros((3, 6, 3), bool)
    for q, o, a, arrival in crossed(range(3), range(6), range(2), range(6)):
        letter, chance = t["L"][o, a, arrival], t["p"][o, a, arrival]
        target = t["tau"][q, letter]
        reward[q, o, a] += chance * t["nu"][q, letter, 0, 0]
        reached[q, o, target % 3] = True
        if target < 3:
            moves[q, o, a, target, arrival] += chance
        else:
            moves[q, o, a] += chance * t["start"].reshape(3, 6)
    np.testing.assert_allclose(t["P"], moves.reshape(18, 2, 18))
    np.testing.assert_allclose(t["R"], reward.reshape(18, 2))
    assert (t["B"] == reached.reshape(18, 3)).all()
    on = t["reachable"]
    np.testing.assert_allclose(
        t["P"][on][..., on].reshape(-1, on.sum()), transition_matrix(product).toarray()
    )
    values = t["R"][on] + t["P"][on][..., on] @ t["bias"][on]
    np.testing.assert_allclose(values.max(axis=1), t["gain"] + t["bias"][on])
    np.testing.assert_allclose(values[np.arange(on.sum()), t["policy"][on]], values.max(axis=1))
    assert (model.policy.ravel() == t["policy"]).all()


@pytest.mark.parametrize("name", ["taxi", "replacement", "lower_bound"])
def test_the_sparse_file_holds_the_same_model(tmp_path, name):
    assert compile_(name, "-o", tmp_path / "d.npz").exit_code == 0
    assert compile_(name, "-o", tmp_path / "s.npz", "--sparse").exit_code == 0
    dense, t = dict(np.load(tmp_path / "d.npz")), dict(np.load(tmp_path / "s.npz"))
    assert (dense["format_version"], dense["layout"], t["layout"]) == (1, "dense", "sparse")
    states, (observations, actions, _) = t["states"], dense["p"].shape
    shape = len(states) * actions, len(states) + 1
    moves = sparse.csr_array((t["P_data"], t["P_indices"], t["P_indptr"]), shape).toarray()
    moves = moves[:, :-1] + moves[:, -1:] * t["start"][states]
    np.testing.assert_allclose(moves.ravel(), dense["P"][states][..., states].ravel())
    np.testing.assert_allclose(t["R"], dense["R"][states])
    shape = observations * actions, observations
    p = sparse.csr_array((t["p_data"], t["p_indices"], t["p_indptr"]), shape)
    assert (p.toarray().ravel() == dense["p"].ravel()).all()
    assert (t["L_table"][t["L_source"][..., None], t["L_arrival"]] == dense["L"]).all()
    o, a = observations - 1, actions - 1
    means = t["nu_data"][t["nu_first"] + o * t["nu_observation"] + a * t["nu_action"]]
    np.testing.assert_array_equal(means, dense["nu"][..., -1, -1])
    sets = np.split(t["B_indices"], t["B_indptr"][1:-1])
    assert [sets[i].tolist() for i in t["B_index"]] == [
        np.flatnonzero(row).tolist() for row in dense["B"]
    ]
    np.testing.assert_array_equal(t["D_s"], dense["D_s"])
    manual = (Path(__file__).parents[2] / "docs" / "npz.md").read_text(encoding="utf-8")
    assert [key for key in dense | t if f"`{key}`" not in manual] == []


def test_too_large_to_be_dense_points_to_sparse(tmp_path):
    result = compile_("riverswim", "-p", "N=9000", "-o", tmp_path / "m.npz")
    assert result.exit_code == 1
    assert "--sparse" in result.stderr
    assert not list(tmp_path.iterdir())


def test_bad_outputs_lose_nothing(tmp_path):
    spec = tmp_path / "river.rm"
    spec.write_text('import "riverswim"')
    assert "is an input" in compile_(spec, "-o", spec).stderr
    assert spec.read_text() == 'import "riverswim"'
    assert "cannot write" in compile_(spec, "-o", tmp_path / "absent" / "m.npz").stderr
    assert compile_(spec, "--sparse").exit_code == 2


def test_tensors_are_the_callers_own():
    model = rmlang.load("riverswim").compile()
    model.tensors(sparse=True, diameters=False)["R"][:] = 9
    assert model.tensors(sparse=True)["R"].max() == 1


def test_diameters_are_the_callers_own():
    model = rmlang.load("riverswim").compile()
    before, found = model.summary(), model.diameters()
    found.restricted[:], found.bounds["l1"] = 0, 0
    assert model.summary() == before


def test_a_file_named_without_its_suffix_is_pointed_out(tmp_path):
    (tmp_path / "mine.rm").write_text('import "riverswim"')
    assert "mine.rm`?" in compile_(tmp_path / "mine").stderr


def test_names_stay_text_in_a_notebook():
    world = rmlang.World.from_arrays(np.ones((1, 1, 1)), name="<b>&")
    model = rmlang.Model(world, rmlang.loads("machine M { states s;  always reward 2 }").machine)
    assert "&lt;b&gt;&amp; × M" in model._repr_html_()
    assert (model.gain, model.diameters().product) == (2, 0)


@pytest.mark.parametrize("layout", ["dense", "sparse"])
def test_format_1_stays_as_it_was_released(tmp_path, layout):
    folder, options = Path(__file__).parent / "format_1", ["--sparse"] * (layout == "sparse")
    assert compile_(folder / "model.rm", "-o", tmp_path / "m.npz", *options).exit_code == 0
    released, written = dict(np.load(folder / f"{layout}.npz")), dict(np.load(tmp_path / "m.npz"))
    for name in filter(lambda name: "bound" in name, released):
        released[name] *= written["reward_range"]  # which is 1 in a file that lacks it
    for name, array in released.items():
        assert (written[name].dtype, written[name].shape) == (array.dtype, array.shape), name
        if array.dtype.kind == "f":
            np.testing.assert_allclose(written[name], array, rtol=1e-6, atol=1e-12, err_msg=name)
        else:
            np.testing.assert_array_equal(written[name], array, err_msg=name)
