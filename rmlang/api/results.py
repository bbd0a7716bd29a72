"""The results of an experiment, and the call that makes them."""

import os
import sys
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, Protocol

import numpy as np

from rmlang.api.model_warning import warn_of
from rmlang.arrays import Floats, Int64s
from rmlang.diagnostics import bad_option
from rmlang.experiments.algorithms import Choices
from rmlang.experiments.curves import Curves, SettingChoice
from rmlang.experiments.curves_csv import Column, tidy_table
from rmlang.experiments.folder import Folder
from rmlang.experiments.options import Options, whole_number
from rmlang.experiments.planning import ModelBuilder, plan_experiment
from rmlang.experiments.recorded_model import recorded_task
from rmlang.experiments.results_table import headline, results_latex, results_table
from rmlang.experiments.run_experiment import executor, run_experiment
from rmlang.experiments.summary import Difference, default_measure, difference, summary
from rmlang.experiments.sweep import Point
from rmlang.files import write_atomically
from rmlang.learners.policy_curves import UNIFORM, usable
from rmlang.model.task import Task
from rmlang.solved_model import Progress, no_progress
from rmlang.viz.plot_files import save_missing_plots

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

    from rmlang.viz.rendering import Drawing


class _Model(Protocol):
    """Stands for `rmlang.Model`, which cannot be imported here because it returns `Results`."""

    _task: Task


class Results:
    """The curves of every run of an experiment. In a notebook, it shows its table and plots."""

    def __init__(self, curves: Curves, tasks: Sequence[Task] = ()) -> None:
        self._curves, self._tasks = curves, tasks  # Loaded results have no tasks.

    @classmethod
    def load(cls, folder: str | os.PathLike[str]) -> "Results":
        """Open what `learn` saved, in this release or any earlier one."""
        return cls(Folder(folder).load())

    def summary(self) -> dict[str, Any]:
        """Each algorithm's figures at the last step, as `rmlang learn --json` prints them."""
        return summary(self._curves)

    def pooled(self) -> "Results":
        """The same runs, with the models taken together in every table, plot and comparison."""
        return Results(self._curves.pooled(), self._tasks)

    def compare(
        self, first: str, second: str, measure: str | None = None, *, setting: SettingChoice = None
    ) -> Difference:
        """The first algorithm's final figure less the second's, paired by run.

        The measure is by default `regret`. Under `discounted` and `total`, it must be named.
        Among several settings, choose one by its index or by its values, as in `{"N": 12}`.
        """
        measure = measure or default_measure(self._curves.record)
        return difference(self._curves, self._curves.group_at(setting), first, second, measure)

    def to_latex(self) -> str:
        """The table of results as a `tabular`, for a document that uses booktabs."""
        return results_latex(self._curves)

    def policy(
        self, algorithm: str, run: int = 0, *, setting: SettingChoice = None
    ) -> Int64s | Floats:
        """A run's last greedy policy, as `model.evaluate` takes it. It needs `evaluate=True`.

        It is actions [q, o], with -1 where unreachable; for `random`, probabilities [q, o, a].
        """
        s, policy, visits = self._last(algorithm, run, setting)
        if not (policy == UNIFORM).any():
            return policy
        chances: Floats = self._curves.last[s].by_feasible_action(usable(policy, visits.shape[-1]))
        return chances

    def visits(self, algorithm: str, run: int = 0, *, setting: SettingChoice = None) -> Int64s:
        """How often a run took each action in each state, [q, o, a]. It needs `evaluate=True`."""
        return self._last(algorithm, run, setting)[2]

    def draw(
        self,
        algorithm: str,
        run: int = 0,
        *,
        setting: SettingChoice = None,
        where: Mapping[str, object] | None = None,
        model: _Model | None = None,
    ) -> "Drawing":
        """A run's last policy on the map, over its visits. `where` keeps some panels.

        Loaded results of a model that was put together in Python need that `model`.
        """
        from rmlang.viz.panels import policy_panels

        s, policy, visits = self._last(algorithm, run, setting)
        record, given = self._curves.record, getattr(model, "_task", None)
        task = self._tasks[s] if self._tasks else recorded_task(record, record.settings[s], given)
        states = task.product.states
        counts = visits.sum(axis=2).ravel()[states]
        return policy_panels(task, policy.ravel()[states], where or {}, counts)

    def _last(self, algorithm: str, run: int, setting: SettingChoice) -> tuple[int, Int64s, Int64s]:
        """The index of the setting, and one run's last policy and visits in it."""
        curves = self._curves._replace(is_pooled=False)
        curves.require_policies()
        (s,), a = curves.group_at(setting).settings, curves.algorithm_index(algorithm)
        run = whole_number("the run", run, least=0, most=curves.record.options.runs - 1)
        policy, visits = (np.array(array[a, run], np.int64) for array in curves.last[s][:2])
        return s, policy, visits

    def to_table(self, final: bool = False) -> dict[str, Column]:
        """The columns of `curves.csv` as arrays, ready for `pandas.DataFrame`.

        A row is one checkpoint of one run; with `final`, only the last one.
        """
        return tidy_table(self._curves, final)

    def plot(
        self,
        kind: str | None = None,
        path: str | os.PathLike[str] | None = None,
        *,
        algorithms: Sequence[str] | None = None,
        log_x: bool = False,
        log_y: bool = False,
        band: str | None = None,
        each_run: bool = False,
        axes: "Axes | None" = None,
    ) -> "Figure":
        """Draw a plot, on `axes` if given.

        The kind is `regret`, `regret_per_episode`, `gap_regret`, `gain`, `policy_value` or `sweep`,
        and by default the one that the table leads with.
        `band` is "interval" or "none" around the mean, or "quartiles" around the median.
        The figure is also saved to `path`, if one is given: a PDF, SVG or PNG.
        """
        from rmlang.viz import plots

        names = [algorithms] if isinstance(algorithms, str) else algorithms
        kind = kind or self._curves.record.main_measure
        figure = plots.plot(self._curves, kind, names, log_x, log_y, band, each_run, axes)
        if path is not None:
            plots.save(figure, path)
        return figure

    def report(self, path: str | os.PathLike[str]) -> None:
        """Write one self-contained HTML page: results, plots, model, spec and how to repeat it."""
        from rmlang.viz.model_summary import model_summary
        from rmlang.viz.report import report_html

        if Path(path).suffix.lower() not in (".html", ".htm"):
            raise bad_option(f"a report's file ends in .html, unlike {os.fspath(path)!r}")
        with write_atomically(path) as file:
            model = model_summary(self._curves.record)
            warn_of(model.warnings)
            file.write(report_html(self._curves, model).encode(errors="replace"))

    def __repr__(self) -> str:
        return f"{headline(self._curves)}\n\n{results_table(self._curves).text()}"

    def _repr_html_(self) -> str:
        from rmlang.viz.report import results_html

        return results_html(self._curves)


def plan_and_run(
    models: Mapping[str, ModelBuilder],
    algorithms: Choices,
    options: Options,
    points: list[Point],
    jobs: int | None,
    output: str | os.PathLike[str] | None,
    client: Any,
    progress: bool | Progress,
) -> Results:
    """The work of both `rmlang.learn` and `Model.learn`."""
    execute = executor(jobs, client)
    plan = plan_experiment(models, algorithms, options, points)
    warn_of(plan.warnings)
    report = progress if callable(progress) else _show_percent if progress else no_progress
    try:
        curves = run_experiment(plan, execute, output, report)
        if output is not None:
            save_missing_plots(curves, Path(output))
    finally:
        if progress is True:
            print(file=sys.stderr)
    return Results(curves, [conditions.task for conditions in plan.conditions])


def _show_percent(done: int, total: int) -> None:
    print(f"\rLearning: {100 * done // total}%", end="", file=sys.stderr, flush=True)
