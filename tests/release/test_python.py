"""The Python calls and examples of the manual of 0.1.0, with fewer steps and runs."""

import runpy
import sys
from pathlib import Path

import gymnasium
import numpy as np
import pytest
from distributed import Client, LocalCluster
from matplotlib.figure import Figure
from scipy.sparse import csr_array

import rmlang
from rmlang.gym import Experience, RewardMachineWrapper, SpecEnv, Transition, compile_env
from tests.release.support import (
    COLUMNS,
    HERE,
    SUMMARY_KEYS,
    assert_keeps,
    assert_pictures,
    read_json,
)

SHORT = {"steps": 2e2, "runs": 2}
RIVER_GAIN = 0.050703928
SHOWN = {
    "crm": "CRM",
    "export_prism": "rmlang: 0.026987\nStorm:  0.026987",
    "from_arrays": "Optimal gain: 0.100000",
    "gym_environment": "Step 15 pays 1",
    "gym_wrapper": "Steps an episode",
    "import_task": "The shortest delivery takes 15 steps.",
    "notebook_tour": "optimal gain 0.050704, communicating",
    "reproduce_paper": "| 6 | 94.0 (93.8) | 54.1 (54.0) | 130.8 (133.6) | 334.7 (334.3) | 155.7 |",
    "toy_text": "FrozenLake with its own rewards has the gain 0.017973856",
}


@pytest.mark.filterwarnings("ignore:.*task.txt")
@pytest.mark.parametrize("name", SHOWN)
def test_an_example_runs(name, monkeypatch, capsys):
    def shortened(learn):
        return lambda *arguments, **options: learn(*arguments, **options | SHORT)

    monkeypatch.setattr(rmlang, "learn", shortened(rmlang.learn))
    monkeypatch.setattr(rmlang.Model, "learn", shortened(rmlang.Model.learn))
    monkeypatch.setattr(sys, "argv", [name, "--quick"])
    runpy.run_path(str(HERE / "examples" / f"{name}.py"), run_name="__main__")
    assert SHOWN[name] in capsys.readouterr().out


def test_specs():
    spec = rmlang.load("coffee.rm", {"slip": 0.2}, world="Floor", machine="Coffee")
    assert spec.params == {"slip": 0.2}
    assert {Path(path).name for path in spec.inputs} == {"coffee.rm", "floor.rm"}
    assert list(spec.warnings) == list(spec.check()) == []
    assert spec.with_params({"slip": 0}).compile().gain == pytest.approx(1 / 17)
    assert rmlang.loads('import "river.rm"', {"N": 2}).compile().gain == pytest.approx(0.375)


def test_errors():
    with pytest.raises(rmlang.RmlangError) as raised:
        rmlang.loads("machine M { states here; here -> hree on a }")
    (found,) = raised.value.diagnostics
    assert isinstance(found, rmlang.Diagnostic)
    assert (found.severity, bool(found.code), bool(found.witness)) == ("error", True, False)
    assert found.span is not None
    assert "here" in found.hint
    assert found.message in found.render()
    with pytest.raises(rmlang.RmlangError) as raised:
        rmlang.learn("riverswim", runs=0)
    assert raised.value.diagnostics[0].code == "bad-option"


def test_worlds_and_machines():
    spec = rmlang.load("river.rm", {"N": 3})
    world, machine = spec.world, spec.machine
    assert (world.name, machine.name) == ("RiverSwim", "Patrol")
    names = [world.observations, world.actions, world.labels, machine.states, machine.finals]
    expected = ["x=0 x=1 x=2", "left right", "west east", "outbound homeward", ""]
    assert [" ".join(each) for each in names] == expected
    assert set(machine.labels) == {"east", "west"}
    again = rmlang.loads(machine.expand()).machine
    steps = again.simulate(["east", [], ["east", "west"]], seed=0)
    assert [step.reward for step in steps] == [1, 0, 0]
    assert [step.next_state for step in steps] == ["homeward", "homeward", "outbound"]
    assert "outbound" in machine.draw().svg()
    assert "right" in world.draw().dot
    assert machine.draw().png(dpi=50).startswith(b"\x89PNG")
    with pytest.warns(UserWarning, match="task.txt"):
        assert rmlang.Machine.from_task_file("task.txt", dialect="li").finals[0] == "u2"


def test_models():
    model = rmlang.load("riverswim", {"N": 6}).compile()
    assert (model.gain, model.connectivity) == (pytest.approx(RIVER_GAIN), "communicating")
    assert (model.world.name, model.machine.name, len(model.warnings)) == ("RiverSwim", "Patrol", 0)
    assert model.policy.shape == model.bias.shape == (2, 6)
    assert model.policy[:, 1:5].tolist() == [[1] * 4, [0] * 4]
    released = read_json(HERE / "printed.json")["compile river.rm"]
    assert_keeps(model.summary(diameters=True), released)
    found = model.diameters(progress=None)
    figures = {
        "diameter": found.product,
        "world_diameter": found.world,
        "c_M": found.c_m,
        "c_M_prime": found.c_m_prime,
        "bounds": found.bounds,
        "local_bounds": found.local_bounds,
        "lower_bound": found.lower_bound,
    }
    assert_keeps(figures, {key: released[key] for key in figures})
    assert found.restricted.shape == found.local.shape == (2, 6)
    assert model.tensors()["P"].shape == (12, 2, 12)
    model.save("river.npz", sparse=True, diameters=False)
    assert set(np.load("river.npz")) == set(model.tensors(sparse=True, diameters=False))
    model.draw(view="policy", where={"state": "outbound"}).save("policy.svg")
    assert_pictures("policy.svg")
    assert len(model.simulate()) == 20
    assert len(model.simulate(steps=3, policy="random", seed=1)) == 3
    (step,) = model.simulate(actions=["left"])
    assert (step.action, list(step.labels), step.final) == ("left", ["west"], False)


def test_every_form_of_arrays():
    p = np.zeros((3, 2, 3))
    p[[0, 1, 2], 0, [0, 0, 1]] = p[[0, 1, 2], 1, [1, 2, 2]] = 1
    top = np.arange(3) == 2
    machine = rmlang.loads("machine Climb { goal eventually top }").machine
    for form in (p, csr_array(p.reshape(6, 3)), [csr_array(p[:, a]) for a in range(2)]):
        for labels, options, steps in [
            ({"top": top}, {}, 3),
            ({"top": np.tile(top[:, None], (1, 2))}, {}, 3),
            ({"top": np.tile(top, (3, 2, 1))}, {}, 2),
            (lambda o, a, arrival: ["top"] * (arrival == 2), {"label_names": ["top"]}, 2),
            ({}, {"on_arrival": {"top": top}}, 2),
            ({}, {"on_arrival": lambda arrival: ["top"] * (arrival == 2), "name": "Steps"}, 2),
        ]:
            world = rmlang.World.from_arrays(form, labels, [1, 0, 0], **options)
            assert rmlang.Model(world, machine).gain == pytest.approx(1 / steps)


def test_experiments():
    uniform = runpy.run_path("uniform.py")["Uniform"]
    calls = []
    results = rmlang.learn(
        "riverswim", algorithms={"mine": uniform, "paper": "l1"}, seed=1, delta=0.1, jobs=1,
        unknown_rewards=True, output="river", progress=lambda *call: calls.append(call), **SHORT,
    )  # fmt: skip
    assert calls[-1] == (800, 800)
    assert set(results.summary()) >= SUMMARY_KEYS
    assert rmlang.Results.load("river").summary() == results.summary()
    assert set(results.to_table()) >= COLUMNS
    assert results.to_table(final=True)["algorithm"].tolist() == ["mine"] * 2 + ["paper"] * 2
    assert isinstance(results.plot("regret", "regret.pdf", log_y=True), Figure)
    assert_pictures("regret.pdf")
    axes = Figure().add_subplot()
    results.plot(kind="gain", algorithms=["paper"], log_x=True, axes=axes)
    assert axes.get_xscale() == "log"


def test_a_cluster_gives_the_same_regrets():
    options = {"sweep": {"N": [4, 6]}, **SHORT}
    alone = rmlang.learn("riverswim", ["l1", "ucrl2"], **options)
    local = {"dashboard_address": None, "scheduler_kwargs": {"dashboard_address": "127.0.0.1:0"}}
    cluster = LocalCluster(n_workers=1, processes=False, host="127.0.0.1", protocol="tcp", **local)
    with cluster, Client(cluster) as client:
        shared = rmlang.learn("riverswim", ["l1", "ucrl2"], client=client, **options)
    assert shared.to_table()["regret"].tolist() == alone.to_table()["regret"].tolist()


@pytest.mark.parametrize("unknown", [False, True])
def test_the_protocol_of_a_users_learner(unknown):
    model = rmlang.loads("""
        world Line {
          var x: 0..2 = 0
          actions wait, go
          on wait { stay }
          on go { x' = min(x + 1, 2) }
          label middle = x' == 1
          label end = x' == 2
        }
        machine Pass {
          states before, after
          final done
          before -> after on middle reward 0.5
          after -> done on end reward 2
        }
    """).compile()
    problems, asked, steps = [], [], []

    class Recorder:
        def __init__(self, problem: rmlang.Problem, rng):
            assert isinstance(rng, np.random.Generator)
            problems.append(problem)
            self.plan = iter([0, 1, 1, 1])

        def act(self, machine_state, observation):
            asked.append((machine_state, observation))
            return next(self.plan)

        def observe(self, step: rmlang.Step):
            steps.append(step)

    learner: type[rmlang.Learner] = Recorder
    results = model.learn([learner], steps=4, runs=1, delta=0.25, unknown_rewards=unknown)
    figures = results.summary()["results"]["Recorder"]
    assert (figures["regret"], figures["regret_ci95"]) == (pytest.approx(4 * 1.25 - 3), None)

    (problem,) = problems
    assert (problem.observations, problem.actions, problem.machine_states) == (3, 2, 2)
    assert (problem.start.tolist(), tuple(problem.reward_range)) == ([1, 0, 0], (0, 2))
    assert (problem.delta, problem.unknown_rewards) == (0.25, unknown)
    # The last of these steps cannot happen.
    for step, (state, reward, finished) in {
        (0, 0, 0, 0): (0, 0, False),
        (0, 0, 1, 1): (1, 0.5, False),
        (1, 1, 1, 2): (0, 2, True),
        (1, 0, 0, 2): (0, 2, True),
    }.items():
        response = problem.respond(*step)
        assert (response.next_machine_state, response.finished) == (state, finished)
        assert response.reward == (None if unknown else reward)

    assert asked == [(0, 0), (0, 0), (1, 1), (0, 0)]
    assert [(step.machine_state, step.observation) for step in steps] == asked
    assert [(step.next_machine_state, step.next_observation) for step in steps[:3]] == asked[1:]
    assert [(s.action, s.reward, s.outcome, s.labels, s.finished) for s in steps[:3]] == [
        (0, 0, 0, set(), False),
        (1, 0.5, 1, {"middle"}, False),
        (1, 2, 2, {"end"}, True),
    ]
    assert all(isinstance(step, rmlang.Step) and type(step.labels) is frozenset for step in steps)


def test_a_spec_as_an_environment():
    env = SpecEnv("riverswim", {"N": 20}, render_mode="rgb_array")
    assert env.reset(seed=0)[0] == {"observation": 0, "machine_state": 0}
    assert set(env.step(0)[4]["labels"]) == {"west"}
    assert env.render().shape[2] == 3
    env = gymnasium.make("rmlang/Spec-v0", spec="office", max_episode_steps=1)
    env.reset(seed=0)
    assert env.step(0)[2:4] == (False, True)


def test_a_machine_around_an_environment():
    seen = []

    def labels(step):
        seen.append(step)
        return {"west": len(seen) == 1, "east": len(seen) == 2}

    swing = rmlang.loads("machine Swing { goal sequence(west, east) reward 1 }")
    car = gymnasium.make("MountainCar-v0")
    options = {"counterfactuals": True, "shaping": 0.5, "potentials": {"s1": 5}}
    env = RewardMachineWrapper(car, swing, labels, **options)
    first, _ = env.reset(seed=0)
    after, reward, terminated, truncated, info = env.step(2)
    assert (after["machine_state"], reward, terminated, truncated) == (1, 2.5, False, False)
    assert (info["env_reward"], set(info["labels"])) == (-1, {"west"})
    assert all(isinstance(each, Experience) for each in info["counterfactuals"])
    assert [each.reward for each in info["counterfactuals"]] == [2.5, -2.5]
    assert env.step(2)[1:3] == (1 - 5, True)
    step = seen[0]
    assert isinstance(step, Transition)
    assert (step.action, step.reward, step.terminated, step.info) == (2, -1, False, {})
    assert step.observation.tolist() == first["observation"].tolist()
    assert step.next_observation.tolist() == after["observation"].tolist()
    assert env.potentials["s1"] == 5
    # By default, a state's potential is its value if any labels could be chosen.
    by_default = RewardMachineWrapper(car, swing, labels, shaping=0.5).potentials
    assert (by_default["s0"], by_default["s1"]) == pytest.approx((0.5, 1))


def test_a_toy_text_environment():
    def labels(step):
        return {"corner": step.observation == 3, "goal": step.reward == 1}

    lake = gymnasium.make("FrozenLake-v1")
    detour = rmlang.loads("machine Detour { goal sequence(corner, goal) }")
    assert compile_env(lake, detour, labels).gain == pytest.approx(0.0107843137)
    assert "o=15" in rmlang.World.from_gymnasium(lake, labels).observations
