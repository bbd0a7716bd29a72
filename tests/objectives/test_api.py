"""Objectives as a user meets them: in Python, in specs and in commands."""

import json
from pathlib import Path

import gymnasium
import numpy as np
import pytest
from click.testing import CliRunner

import rmlang
from rmlang.cli import main
from rmlang.gym import SpecEnv, compile_env
from rmlang.viz.model_summary import model_summary

CLIFF = Path(__file__).with_name("cliff.rm")


def run(*arguments):
    return CliRunner().invoke(main, list(map(str, arguments)))


def codes(text, **options):
    return [found.code for found in rmlang.loads(text, **options).check()]


@pytest.fixture(scope="module")
def lake():
    return rmlang.load("frozenlake", objective="total").compile()


def test_reference_values(lake):
    office = rmlang.load("office", {"slip": 0}, objective="discounted 0.9")
    assert office.compile().value == pytest.approx(0.9**14, rel=1e-9)
    slippery = office.with_params({"slip": 0.2})
    assert slippery.compile().value == pytest.approx(0.0879, abs=5e-5)
    average = slippery.compile(objective="average")
    delivered = average.machine.finals[0]
    assert average.best_chance(delivered) == 1
    assert average.evaluate(average.policy).ends[delivered] == pytest.approx(2 / 3, abs=0.01)
    assert (average.value, average.objective) == (average.gain, "average")
    assert slippery.compile().gain == average.gain
    assert lake.value == pytest.approx(14 / 17, rel=1e-9)
    assert compile_env(gymnasium.make("CliffWalking-v1"), objective="total").value == -13


def test_a_shortest_path_must_state_its_objective():
    for command in ("check", "compile", "simulate"):
        result = run(command, CLIFF)
        assert result.exit_code == 1
        assert result.stderr.count("cliff.rm:15:9: error: no objective is stated") == 1
        assert "`objective total`" in result.stderr
        assert "`objective average`" in result.stderr
        assert run(command, CLIFF, "--objective", "total").exit_code == 0
    spec = rmlang.load(CLIFF)
    with pytest.raises(rmlang.RmlangError, match="no objective"):
        spec.compile().evaluate(spec.compile(objective="total").policy)
    assert spec.compile(objective="total").value == -7
    assert spec.compile(objective="average").value == -1
    assert [step.final for step in spec.compile(objective="total").simulate(7)][-2:] == [0, 1]


def test_check_finds_an_infinite_total():
    (fault,) = rmlang.load("riverswim", objective="total").check()
    assert fault.code == "infinite-value"


def test_claims_of_value_and_gain():
    text = CLIFF.read_text(encoding="utf-8")
    assert codes(text + 'test "t" { value -7;  gain -1 }', objective="total") == []
    assert codes(text + 'objective discounted 0.5\ntest "t" { value -2 + 0.5 ** 6 }') == []
    assert codes(text + 'objective average\ntest "t" { value -1 }') == []
    assert codes(text + 'test "t" { gain -1 }') == ["no-objective"]
    (failure,) = rmlang.loads(text + 'objective total\ntest "t" { value -7.000001 }').check()
    assert "the optimal value under `total` is -7, not -7.000001" in failure.message


def test_compile_solves_for_the_gain_only_when_asked(monkeypatch):
    asked = json.loads(run("compile", "cliffwalking", "--json", "--diameters").stdout)
    assert (asked["value"], asked["gain"], asked["diameter"] > 0) == (-13, -1, True)
    assert "Under average reward" in run("compile", "cliffwalking", "--diameters").stdout
    monkeypatch.delattr("rmlang.analysis.gain.solve_task")
    summary = json.loads(run("compile", "cliffwalking", "--json").stdout)
    assert summary.keys() == asked.keys()
    assert (summary["objective"], summary["value"], summary["gain"]) == ("total", -13, None)
    assert "optimal value   -13" in run("compile", "cliffwalking").stdout


@pytest.mark.parametrize("objective", ["total", "discounted 0.9"])
def test_saved_tensors_meet_the_bellman_equation(objective, tmp_path):
    model = rmlang.load("frozenlake", objective=objective).compile()
    model.save(tmp_path / "lake.npz")
    with np.load(tmp_path / "lake.npz") as t:
        on = t["reachable"]
        backed_up = t["R"][on] + t["discount"] * t["P"][on][..., on] @ t["values"][on]
        np.testing.assert_allclose(backed_up, t["q_values"][on], rtol=1e-9)
        assert (t["format_version"], t["objective"], "gain" in t) == (2, objective, False)
        np.testing.assert_array_equal(t["q_values"], model.q_values[0])
        np.testing.assert_array_equal(t["policy"], model.policy[0])
    np.testing.assert_allclose(model.tensors(sparse=True)["q_values"], backed_up, rtol=1e-9)
    np.testing.assert_allclose(model.q_values.max(axis=2), model.values)


def test_a_random_policy_against_a_linear_solve(lake):
    t = lake.tensors()
    on = t["reachable"]
    chances = np.random.default_rng(0).dirichlet(np.ones(4), 16)
    step = np.einsum("sa,sat->st", chances, t["P"])[on][:, on]
    visits = np.linalg.inv(np.eye(on.sum()) - step)
    chances[~on] = np.nan
    found = lake.evaluate([chances])
    np.testing.assert_allclose(found.values[0, on], visits @ (chances * t["R"]).sum(axis=1)[on])
    assert found.steps == pytest.approx(visits[0].sum())
    assert found.ends == pytest.approx({"across": found.value, "sunk": 1 - found.value})
    run = lake.simulate(20_000, policy=[chances])
    assert 20_000 / sum(step.final for step in run) == pytest.approx(found.steps, rel=0.06)


def test_the_optimal_policy_is_taken_as_it_is(lake):
    assert lake.evaluate(lake.policy).value == pytest.approx(14 / 17, rel=1e-9)
    for step in lake.simulate(50, policy=lake.policy):
        action = lake.policy[0, lake.world.observations.index(step.observation)]
        assert step.action == lake.world.actions[action]
    always_up = lake.evaluate(np.full((1, 16), 3.0))
    assert (always_up.value, always_up.steps) == (0, np.inf)


@pytest.mark.parametrize(
    ("policy", "told"),
    [
        (np.zeros(16, int), r"\[policy\] \* 1"),
        (np.full((1, 16), 4), "row=0, col=0.* is 4, but actions are 0 to 3"),
        (np.full((1, 16), 0.5), "no action's number"),
        (np.full((1, 16), np.nan), "no action's number"),
        (np.full((1, 16, 4), 0.3), "add up to 1"),
        ([["up"] * 16], "model.world.actions"),
        ([[0], [0, 1]], "unequal length"),
        (len, r"shape \(1, 16\)"),
    ],
)
def test_bad_policies_are_refused(lake, policy, told):
    for use in lake.evaluate, lambda given: lake.simulate(policy=given):
        with pytest.raises(rmlang.RmlangError, match=told):
            use(policy)


def test_an_infeasible_action_stays_so():
    # QuantEcon's two-state example, whose second state has one action.
    p, rewards = [[[0.5, 0.5], [0, 1]], [[0, 1], [0.5, 0.5]]], [[5, 10], [-1, -np.inf]]
    model = rmlang.Model.from_arrays(p, rewards, layout="state_first", objective="discounted 0.95")
    np.testing.assert_allclose(model.values[0], [-60 / 7, -20])
    assert (model.policy[0].tolist(), model.q_values[0, 1, 1]) == ([0, 0], -np.inf)
    with pytest.raises(rmlang.RmlangError, match="infeasible"):
        model.evaluate([[0, 1]])


def test_environments_take_an_objective():
    assert SpecEnv("frozenlake", objective="total").model.value == pytest.approx(14 / 17)
    spec = rmlang.loads("objective total\nmachine M { goal eventually goal }")
    model = compile_env(gymnasium.make("FrozenLake-v1"), spec, lambda s: {"goal": s.reward == 1})
    assert model.value == pytest.approx(14 / 17)
    with pytest.raises(rmlang.RmlangError, match="no objective to set"):
        SpecEnv(model, objective="average")


def test_a_report_shows_the_model_under_its_objective(lake):
    record = rmlang.learn("frozenlake", objective="total", steps=10, runs=2, jobs=1)._curves.record
    shown = model_summary(record)
    assert shown.summary == lake.summary()
    assert shown.drawings["An optimal policy"] == lake.draw("policy").svg()


def test_an_expanded_machine_keeps_the_objective():
    assert run("expand", "cliffwalking").stdout.startswith("objective total\n")
