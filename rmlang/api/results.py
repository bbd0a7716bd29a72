"""Running learners on a model, and what comes of it."""

import os
import sys
import warnings
from collections.abc import Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from rmlang.arrays import Floats, Int64s
from rmlang.diagnostics import bad_option
from rmlang.experiments.algorithms import Choices
from rmlang.experiments.comparison import comparison, headline
from rmlang.experiments.conduct import Executor, conduct
from rmlang.experiments.curves import Curves, Place
from rmlang.experiments.folder import PLOT_FORMATS, Folder
from rmlang.experiments.latex import latex_table
from rmlang.experiments.options import DEFAULTS, checked_options, whole_number
from rmlang.experiments.plan import Plan, Progress
from rmlang.experiments.summary import Difference, difference, summary
from rmlang.experiments.sweep import Sweep
from rmlang.experiments.table import Column, table
from rmlang.experiments.threads import run_on_threads
from rmlang.files import write_atomically
from rmlang.learners.policy_curves import UNIFORM
from rmlang.model.task import Task
from rmlang.tables import text_table

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

    from rmlang.api.model import Model
    from rmlang.api.planning import Subjects
    from rmlang.viz.rendering import Drawing


class Results:
    """The curves of every run of an experiment. In a notebook, it shows its table and plots."""

    def __init__(self, curves: Curves, tasks: Sequence[Task] = ()) -> None:
        self._curves, self._tasks = curves, tasks  # by setting, unless they were loaded

    @classmethod
    def load(cls, folder: str | os.PathLike[str]) -> "Results":
        """Open what `learn` saved, in this release or any earlier one."""
        return cls(Folder(folder).load())

    def summary(self) -> dict[str, Any]:
        """Each algorithm's figures at the last step, as `rmlang learn --json` prints them."""
        return summary(self._curves)

    def pooled(self) -> "Results":
        """The same runs, with the models taken together in every table, plot and comparison."""
        if not self._curves.record.models:
            raise bad_option("this experiment has one model, so there is nothing to pool")
        return Results(self._curves._replace(is_pooled=True), self._tasks)

    def compare(
        self, first: str, second: str, measure: str = "regret", *, setting: Place = None
    ) -> Difference:
        """The first algorithm's final figure less the second's, paired by run.

        Among several settings, choose one by its index or by its values, as in `{"N": 12}`.
        """
        return difference(self._curves, self._curves.group_at(setting), first, second, measure)

    def to_latex(self) -> str:
        """The table of results as a `tabular`, for a document that uses booktabs."""
        curves = self._curves
        setting_columns = len(curves.axes) + bool(curves.axes)
        return latex_table(comparison(curves, for_paper=True), headline(curves), setting_columns)

    def policy(self, algorithm: str, run: int = 0, *, setting: Place = None) -> Int64s | Floats:
        """A run's last greedy policy, as `model.evaluate` takes it. It needs `evaluate=True`.

        It is actions [q, o], with -1 where unreachable; for `random`, probabilities [q, o, a].
        """
        _, policy, visits = self._last(algorithm, run, setting)
        if not (policy == UNIFORM).any():
            return policy
        actions, chosen = visits.shape[-1], policy[..., None]
        chances: Floats = np.where(chosen == UNIFORM, 1 / actions, chosen == np.arange(actions))
        return chances

    def visits(self, algorithm: str, run: int = 0, *, setting: Place = None) -> Int64s:
        """How often a run took each action in each state, [q, o, a]. It needs `evaluate=True`."""
        return self._last(algorithm, run, setting)[2]

    def draw(
        self,
        algorithm: str,
        run: int = 0,
        *,
        setting: Place = None,
        where: Mapping[str, object] | None = None,
        model: "Model | None" = None,
    ) -> "Drawing":
        """A run's last policy on the map, over its visits. `where` keeps some panels.

        Loaded results of a model that was put together in Python need that `model`.
        """
        from rmlang.api.portrait import recorded_task
        from rmlang.viz.panels import policy_panels

        s, policy, visits = self._last(algorithm, run, setting)
        task = self._tasks[s] if self._tasks else recorded_task(self._curves.record, s, model)
        states = task.product.states
        counts = visits.sum(axis=2).ravel()[states]
        return policy_panels(task, policy.ravel()[states], where or {}, counts)

    def _last(self, algorithm: str, run: int, setting: Place) -> tuple[int, Int64s, Int64s]:
        curves = self._curves._replace(is_pooled=False)
        curves.require_policies()
        (s,), a = curves.group_at(setting).settings, curves.algorithm_index(algorithm)
        run = whole_number("the run", run, least=0, most=curves.record.options.runs - 1)
        policy, visits = (np.array(array[a, run], np.int64) for array in curves.last[s])
        return s, policy, visits

    def to_table(self, final: bool = False) -> dict[str, Column]:
        """The columns of `curves.csv` as arrays, ready for `pandas.DataFrame`.

        A row is one checkpoint of one run; with `final`, only the last one.
        """
        return table(self._curves, final)

    def plot(
        self,
        kind: str = "regret",
        path: str | os.PathLike[str] | None = None,
        *,
        algorithms: Sequence[str] | None = None,
        log_x: bool = False,
        log_y: bool = False,
        band: str | None = None,
        each_run: bool = False,
        axes: "Axes | None" = None,
    ) -> "Figure":
        """Draw `regret`, `gain`, `gap_regret`, `policy_value` or `sweep`, on `axes` if given.

        `band` is "interval" or "none" around the mean, or "quartiles" around the median.
        The figure is also saved to `path`, if one is given: a PDF, SVG or PNG.
        """
        from rmlang.viz import plots

        names = [algorithms] if isinstance(algorithms, str) else algorithms
        view = plots.view_of(self._curves, kind, names, log_x, log_y, band, each_run)
        figure = plots.plot(self._curves, view, axes)
        if path is not None:
            plots.save(figure, path)
        return figure

    def report(self, path: str | os.PathLike[str]) -> None:
        """Write one self-contained HTML page: results, plots, model, spec and how to repeat it."""
        from rmlang.api.portrait import portrait
        from rmlang.viz.report import report_html

        if Path(path).suffix.lower() not in (".html", ".htm"):
            raise bad_option(f"a report's file ends in .html, unlike {os.fspath(path)!r}")
        with write_atomically(path) as file:
            page = report_html(self._curves, portrait(self._curves.record))
            file.write(page.encode(errors="replace"))

    def __repr__(self) -> str:
        return f"{headline(self._curves)}\n\n{text_table(*comparison(self._curves))}"

    def _repr_html_(self) -> str:
        from rmlang.viz.report import results_html

        return results_html(self._curves)


def learn(
    spec: "Subjects",
    algorithms: Choices = "l1",
    *,
    steps: float = DEFAULTS.steps,
    runs: int = DEFAULTS.runs,
    seed: int = DEFAULTS.seed,
    delta: float = DEFAULTS.delta,
    unknown_rewards: bool = DEFAULTS.unknown_rewards,
    episode_limit: float | None = None,
    evaluate: bool = False,
    objective: str | None = None,
    sweep: Sweep | None = None,
    jobs: int | None = None,
    output: str | os.PathLike[str] | None = None,
    client: Any = None,
    progress: bool | Progress = False,
) -> Results:
    """Run each algorithm `runs` times for `steps` steps, and measure its regret.

    `spec` is a spec, a model, a path or the name of a shipped spec; or a list or dict of several.
    An algorithm is a name such as "l1(growth=0.5)", a value such as `UCRL(...)`, a `Learner` class
    or "module:Class"; give one, a list, or a dict that names them. Episodes are cut after
    `episode_limit` steps, and `evaluate` adds the exact value of each learner's greedy policy.
    `sweep` maps params, or options such as "l1.scale", to lists of values, which are crossed.

    With `output`, runs are saved in that folder as they end. The same call resumes, and one with
    more runs or algorithms adds them. They go on `jobs` threads, or on a Dask `client`'s cluster.
    `progress` is True, or a function of the steps done and the steps in all.
    """
    from rmlang.api.planning import plan_experiment

    options = checked_options(steps, runs, seed, delta, unknown_rewards, episode_limit, evaluate)
    execute = executor(jobs, client)
    plan = plan_experiment(spec, algorithms, options, {} if sweep is None else sweep, objective)
    for warning in plan.warnings:
        warnings.warn(warning.render(), stacklevel=2)
    report = progress if callable(progress) else _show_percent if progress else lambda *_: None
    try:
        return carry_out(plan, execute, output, report)
    finally:
        if progress is True:
            print(file=sys.stderr)


def executor(jobs: object, client: object) -> Executor:
    if client is None:
        threads = None if jobs is None else whole_number("jobs", jobs)
        return partial(run_on_threads, jobs=threads)
    if jobs is not None:
        raise bad_option("jobs counts local threads, so it does not go with a cluster")
    from rmlang.experiments.cluster import run_on_cluster

    return partial(run_on_cluster, client=client)


def carry_out(
    plan: Plan, execute: Executor, output: str | os.PathLike[str] | None, progress: Progress
) -> Results:
    tasks = [conditions.task for conditions in plan.conditions]
    if output is None:
        return Results(conduct(plan, execute, None, progress), tasks)
    if not os.fspath(output):
        raise bad_option("the output folder's name is empty")
    folder = Path(output)
    results = Results(conduct(plan, execute, Folder(folder), progress), tasks)
    for each in [results, results.pooled()] if plan.record.models else [results]:
        save_plots(each, folder, PLOT_FORMATS, replace=False)
    return results


def save_plots(
    results: Results,
    folder: Path,
    formats: Sequence[str],
    kinds: Sequence[str] = (),
    replace: bool = True,
    **view: Any,
) -> list[Path]:
    from rmlang.viz import plots

    written = []
    for kind in kinds or results._curves.record.default_plots:
        name = f"{kind}-pooled" if results._curves.is_pooled else kind
        paths = [folder / f"{name}.{form}" for form in formats]
        paths = [path for path in paths if replace or not path.exists()]
        if paths:
            figure = results.plot(kind, **view)
            for path in paths:
                plots.save(figure, path)
        written += paths
    return written


def _show_percent(done: int, total: int) -> None:
    print(f"\rLearning: {100 * done // total}%", end="", file=sys.stderr, flush=True)
