"""The exact values of learners' policies, and what is kept and drawn of each run."""

import numpy as np
import pytest

import rmlang as api
from rmlang.experiments.saved_runs import SavedRuns
from rmlang.viz.heatmap import Heatmap
from tests.experiments.support import assert_same_runs, rmlang, saved_runs

pytestmark = pytest.mark.usefixtures("no_plots")

ALGORITHMS = ["l1", "psrl", "q", "random"]
OPTIONS = {"steps": 600, "runs": 3, "episode_limit": 50}


@pytest.mark.parametrize(
    ("spec", "objective"),
    [("riverswim", "average"), ("frozenlake", "discounted 0.9"), ("cliffwalking", "total")],
)
def test_the_last_value_is_that_of_the_kept_policy(spec, objective, tmp_path):
    model = api.load(spec, objective=objective).compile()
    fresh = model.learn(ALGORITHMS, **OPTIONS, evaluate=True, output=tmp_path, jobs=2)
    results = api.Results.load(tmp_path)
    assert_same_runs(results, fresh)
    last = results.to_table(final=True)
    for name, run, value in zip(last["algorithm"], last["run"], last["policy_value"], strict=True):
        assert model.evaluate(results.policy(name, run)).value == pytest.approx(value, rel=1e-8)
        assert results.visits(name, run).sum() == 600
        assert not results.visits(name, run)[model.policy < 0].any()

    evaluated = results.to_table()
    assert evaluated.pop("policy_value").max() <= model.value + 1e-9
    np.testing.assert_equal(evaluated, model.learn(ALGORITHMS, **OPTIONS, jobs=1).to_table())


def test_a_resumed_sweep_keeps_the_same_policies(tmp_path, monkeypatch):
    options = {**OPTIONS, "evaluate": True, "sweep": {"N": [3, 5], "l1.scale": [0.5, 1]}}
    save_batch = SavedRuns.save

    def interrupt(folder, batch):
        save_batch(folder, batch)
        raise KeyboardInterrupt

    with monkeypatch.context() as patch:
        patch.setattr(SavedRuns, "save", interrupt)
        with pytest.raises(KeyboardInterrupt):
            api.learn("riverswim", ALGORITHMS, **options, output=tmp_path)
    assert saved_runs(tmp_path)
    api.learn("riverswim", ALGORITHMS, **options, output=tmp_path)
    results = api.Results.load(tmp_path)
    assert_same_runs(results, api.learn("riverswim", ALGORITHMS, **options))
    assert results.visits("q", setting={"N": 5, "l1.scale": 1}).shape == (2, 5, 2)
    for setting in None, {"N": 5}, {"N": 4}, 4, -1:
        with pytest.raises(api.RmlangError, match="choose one setting"):
            results.visits("q", setting=setting)

    (tmp_path / "policies.npz").write_bytes(b"")
    with pytest.raises(api.RmlangError, match=r"policies\.npz is damaged"):
        api.Results.load(tmp_path)


def test_a_policy_that_loses_for_ever_is_shown_as_such():
    results = api.learn("cliffwalking", ["q", "optimal"], steps=20, runs=3, evaluate=True)
    figures = results.summary()["results"]
    assert (figures["q"]["policy_value"], figures["q"]["policy_values"]) == (None, [None] * 3)
    assert figures["optimal"]["policy_value"] == pytest.approx(-13)
    assert "-inf in 3 of 3" in repr(results)
    assert r"$-\infty$ in 3 of 3" in results.to_latex()
    (axes,) = results.plot("policy_value", log_y=True).axes
    assert axes.get_yticklabels()[0].get_text() == "−∞"
    assert set(axes.lines[0].get_ydata()) == {axes.get_yticks()[0]}
    assert axes.lines[2].get_ydata()[0] == pytest.approx(-13)
    assert "median" in axes.figure.get_suptitle()
    with pytest.raises(api.RmlangError, match="no finite policy_value"):
        results.compare("q", "optimal", "policy_value")

    results._curves.measures["policy_value"][0, 1, 0] = np.nan
    assert "unknown" in repr(results).splitlines()[-1]
    assert "unknown" in results.plot("policy_value").get_suptitle()


def test_the_commands_draw_values_and_policies(tmp_path):
    arguments = "--algo", "q", "--algo", "random", "--steps", "500", "--runs", "2", "--evaluate"
    learnt = rmlang("learn", "cliffwalking", *arguments, "-o", tmp_path)
    assert "policy value" in learnt.stdout
    assert "regret adds up over episodes" in learnt.stderr
    assert "policy_value.svg" in rmlang("plot", tmp_path, "--format", "svg").stderr
    policy = "plot", tmp_path, "--kind", "policy", "--format", "svg"
    assert rmlang(*policy, "--algo", "random", "--run", "1").exit_code == 0
    picture = (tmp_path / "policy.svg").read_text(encoding="utf-8")
    assert "any action" in picture
    assert "visits from 1" in picture
    for misuse in (), ("--algo", "q", "--run", "2"), ("--algo", "q", "--setting", "1"):
        assert rmlang(*policy, *misuse).exit_code == 2
    assert rmlang("report", tmp_path).exit_code == 0
    page = (tmp_path / "report.html").read_text(encoding="utf-8")
    assert "exact value of each" in page
    assert "g*" not in page


def test_a_plain_mdp_is_drawn_and_its_policy_is_feasible(tmp_path):
    def chain(pay):
        rewards = [[-np.inf, 0, 0], [-np.inf, pay, 0]]
        return api.Model.from_arrays(np.full((3, 2, 2), 0.5), rewards)

    model = chain(1)
    fresh = model.learn("q", steps=1, runs=2, evaluate=True, output=tmp_path)
    results = api.Results.load(tmp_path)
    value = results.summary()["results"]["q"]["policy_values"][0]
    assert model.evaluate(results.policy("q")).value == pytest.approx(value)
    assert results.draw("q", model=model).dot == fresh.draw("q").dot
    with pytest.raises(api.RmlangError, match="as `model=`"):
        results.draw("q")
    with pytest.raises(api.RmlangError, match="not the model"):
        results.draw("q", model=chain(2))


def test_an_infeasible_action_counts_as_the_one_that_it_copies(tmp_path):
    model = api.Model.from_arrays(np.full((3, 2, 2), 0.5), [[-np.inf, 1, 0], [0, 3, -np.inf]])
    model.learn("random", steps=600, runs=1, evaluate=True, output=tmp_path)
    fresh = model.learn("random", steps=600, runs=2, evaluate=True, output=tmp_path)
    for results in fresh, api.Results.load(tmp_path):
        for run in range(2):
            (visits,), policy = results.visits("random", run), results.policy("random", run)
            assert (visits[0, 0], visits[1, 2], visits.sum()) == (0, 0, 600)
            assert policy[0] == pytest.approx(np.array([[0, 2, 1], [2, 1, 0]]) / 3)
        value = results.summary()["results"]["random"]["policy_values"][0]
        assert model.evaluate(policy).value == pytest.approx(value) == 5 / 6


def test_each_shade_is_a_power_of_ten():
    assert Heatmap(np.array([0, 9, 10, 999])).legend()[0].meaning == "visits from 1; 10; 100"
    assert Heatmap(np.array([1, 10**7])).legend()[0].meaning.startswith("visits from 1; 1,000; ")


def test_policies_need_evaluate():
    results = api.learn("riverswim", steps=5, runs=1)
    for ask in lambda: results.policy("l1"), lambda: results.plot("policy_value"):
        with pytest.raises(api.RmlangError, match="--evaluate"):
            ask()


def test_the_totals_on_office_are_those_of_the_authors_code():
    """Toro Icarte et al. (2022), with their plant that pays in the last state mended."""
    totals = {"q": 946, "crm": 1999, "hrm": 1903}
    results = api.learn("office_both", [*totals], objective="discounted 0.9", episode_limit=1000)
    for name, figures in results.summary()["results"].items():
        assert figures["empirical_gain"] * 1e5 == pytest.approx(totals[name], rel=0.1)


POLE = """
world Pole {
  var x: 0..6 = 3
  actions left, right
  on left { x' = max(x - 1, 0) }
  on right { x' = min(x + 1, 6) }
  label fell = x' == 0 or x' == 6
}
machine Balance {
  states up; final down
  up -> down on fell reward -1
  up -> up on not fell reward 1
}
"""


@pytest.mark.parametrize(
    ("spec", "objective", "limit", "better", "worse"),
    [
        ("office", "discounted 0.9", None, "crm", "q"),
        ("office_both", "discounted 0.9", None, "crm", "random"),
        ("office_both", "total", None, "hrm", "q"),
        ("riverswim", "discounted 0.9", None, "crm", "random"),
        ("riverswim", "discounted 0.9", 10**6, "l1", "random"),
        (api.loads(POLE), "discounted 0.9", None, "l1", "random"),
        (api.loads(POLE), "discounted 0.9", 200, "l1", "random"),
    ],
)
def test_the_leading_figure_prefers_the_better_policies(spec, objective, limit, better, worse):
    options = {"objective": objective, "episode_limit": limit, "steps": 50_000, "runs": 3}
    results = api.learn(spec, [better, worse], **options, evaluate=True)
    table = results.to_table()
    values = [table["policy_value"][table["algorithm"] == name].mean() for name in (better, worse)]
    assert values[0] > values[1]
    first, second = (line.get_ydata()[-1] for line in results.plot().axes[0].lines)
    assert first < second


CHAIN = """
world Chain {
  var x: 0..3 = 0
  actions stay_put, go
  on go { x' = min(x + 1, 3) }
  on stay_put { stay }
  label end = x' == 3
}
machine Finish { states going; final done; going -> done on end reward 1 }
"""


class WaitsOnce:
    """Its episodes take four steps, where three would do."""

    def __init__(self, problem, rng):
        self.time = 0

    def act(self, machine_state, observation):
        return int(self.time % 4 > 0)

    def observe(self, step):
        self.time += 1


def test_regret_per_episode_is_the_optimal_value_less_the_mean_return():
    model = api.loads(CHAIN, objective="discounted 0.5").compile()
    table = model.learn(WaitsOnce, steps=100, runs=1).to_table()
    # An episode has lost all that it will lose once it has waited.
    assert table["regret_per_episode"] == pytest.approx(np.full(100, 0.5**2 - 0.5**3))


@pytest.mark.parametrize("algorithm", ["l1", "q"])
def test_episodes_that_are_cut_count_too(algorithm):
    model = api.loads(CHAIN, objective="total").compile()
    table = model.learn(algorithm, steps=100, runs=1, episode_limit=2).to_table()
    is_cut = table["step"] % 2 == 0
    assert table["regret"][is_cut].tolist() == list(range(1, 51))
    assert table["regret_per_episode"][is_cut].tolist() == [1] * 50


@pytest.mark.parametrize(
    ("spec", "limit", "measure", "name"),
    [
        ("office", None, "regret_per_episode", "regret/episode"),
        ("riverswim", 20, "regret_per_episode", "regret/episode"),
        ("riverswim", None, "gap_regret", "gap regret"),
    ],
)
def test_one_measure_leads_tables_and_plots(spec, limit, measure, name, tmp_path, monkeypatch):
    monkeypatch.setattr("rmlang.viz.plot_files.PLOT_FORMATS", ("svg",))
    options = {"objective": "discounted 0.9", "steps": 2000, "runs": 3, "episode_limit": limit}
    results = api.learn(spec, ["q", "crm"], **options, output=tmp_path)
    loaded = api.Results.load(tmp_path)
    assert loaded.compare("crm", "q", measure) == results.compare("crm", "q", measure)
    assert " ".join(repr(results).splitlines()[2].split()).startswith(f"algorithm {name} 95%")
    assert name in rmlang("table", tmp_path, "--compare", "crm", "q", "--measure", measure).stdout
    assert "can favour a worse learner" in rmlang("table", tmp_path).stderr
    assert {path.stem for path in tmp_path.glob("*.svg")} == {measure, "gain"}
    is_mean = measure == "regret_per_episode"
    assert results.plot().axes[0].get_ylabel() == name + " so far" * is_mean

    swept = api.learn(spec, "q", **options, sweep={"q.epsilon": [0.1, 0.5]})
    (axes,) = swept.plot("sweep").axes
    finals = [setting["results"]["q"][measure] for setting in swept.summary()["settings"]]
    assert axes.get_ylabel() == f"final {name}"
    assert axes.lines[0].get_ydata().tolist() == pytest.approx(finals)


def test_a_sum_over_episodes_favours_the_learner_that_finishes_few():
    results = api.learn("office", ["q", "crm"], objective="discounted 0.9", steps=20_000, runs=3)
    assert results.compare("crm", "q", "regret").mean > 0
    assert results.compare("crm", "q", "regret_per_episode").mean < 0
    assert results.compare("crm", "q", "gap_regret").mean < 0


def test_a_comparison_over_episodes_guesses_no_measure():
    results = api.learn("office", ["q", "crm"], objective="total", steps=10, runs=1)
    with pytest.raises(api.RmlangError, match="name the measure"):
        results.compare("q", "crm")


def test_average_reward_has_no_regret_per_episode():
    with pytest.raises(api.RmlangError, match="`discounted` or `total`"):
        api.learn("office", "q", steps=10, runs=1).plot("regret_per_episode")


def test_evaluation_is_warmed_up_before_a_python_learner_runs(monkeypatch):
    events = []

    class Still:
        def __init__(self, problem, rng):
            events.append("run")

        act = greedy = observe = lambda *_: 0

    def policy_value(*_):
        events.append("evaluation")
        return 0.0

    monkeypatch.setattr("rmlang.learners.policy_curves.policy_value", policy_value)
    api.learn("riverswim", Still, steps=5, runs=1, evaluate=True)
    assert events == ["evaluation", "run", "evaluation"]


def test_an_episode_limit_under_average_reward_is_warned_of():
    """A cut throws the swimmer back to the bank, so even the optimal policy falls behind g*."""
    with pytest.warns(UserWarning, match="ignores the episode limit"):
        results = api.learn("riverswim", "optimal", steps=10**5, runs=1, episode_limit=10)
    assert results.to_table(final=True)["regret"][0] > 1000
