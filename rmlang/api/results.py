"""Running learners on a model, and what comes of it."""

import os
import sys
import warnings
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from rmlang.diagnostics import bad_option
from rmlang.experiments.algorithms import Choices
from rmlang.experiments.comparison import comparison, headline
from rmlang.experiments.conduct import Executor, conduct
from rmlang.experiments.curves import Curves
from rmlang.experiments.folder import Folder
from rmlang.experiments.options import DEFAULTS, checked_options, whole_number
from rmlang.experiments.plan import Plan, Progress
from rmlang.experiments.sweep import Sweep
from rmlang.experiments.table import Column, table
from rmlang.experiments.threads import run_on_threads
from rmlang.files import write_atomically
from rmlang.tables import text_table

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

    from rmlang.api.model import Model
    from rmlang.api.spec import Spec

PLOT_FORMATS = ("png", "pdf")


class Results:
    """The curves of every run of an experiment. In a notebook, it shows its table and plots."""

    def __init__(self, curves: Curves) -> None:
        self._curves = curves

    @classmethod
    def load(cls, folder: str | os.PathLike[str]) -> "Results":
        """Open what `learn` saved, in this release or any earlier one."""
        return cls(Folder(folder).load())

    def summary(self) -> dict[str, Any]:
        """Each algorithm's figures at the last step, as `rmlang learn --json` prints them."""
        return self._curves.summary()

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
        axes: "Axes | None" = None,
    ) -> "Figure":
        """Draw `regret`, `gain`, `gap_regret` or `sweep`, on `axes` or on a new figure.

        It is also saved to `path`, if one is given: a PDF, SVG or PNG.
        """
        from rmlang.viz import plots

        names = [algorithms] if isinstance(algorithms, str) else algorithms
        view = plots.view_of(self._curves, kind, names, log_x, log_y)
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
        return f"{headline(self._curves.record)}\n\n{text_table(*comparison(self._curves))}"

    def _repr_html_(self) -> str:
        from rmlang.viz.report import results_html

        return results_html(self._curves)


def learn(
    spec: "Spec | Model | str | os.PathLike[str]",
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

    `spec` is a spec, a model, a path or the name of a shipped spec. An algorithm is a name such
    as "l1(growth=0.5)", a value such as `UCRL(...)`, a `Learner` class or "module:Class"; give one,
    a list, or a dict that names them. Episodes are cut after `episode_limit` steps, and `evaluate`
    adds the exact value of each learner's greedy policy. `sweep` maps params, or options such as
    "l1.scale", to lists of values, which are crossed.

    With `output`, runs are saved in that folder as they end, and the same call resumes. They go on
    `jobs` threads, or on the cluster of a Dask `client`.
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
    if output is None:
        return Results(conduct(plan, execute, None, progress))
    if not os.fspath(output):
        raise bad_option("the output folder's name is empty")
    folder = Path(output)
    results = Results(conduct(plan, execute, Folder(folder), progress))
    save_plots(results, folder, PLOT_FORMATS, replace=False)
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
    for kind in kinds or plots.default_kinds(results._curves):
        paths = [folder / f"{kind}.{form}" for form in formats]
        paths = [path for path in paths if replace or not path.exists()]
        if paths:
            figure = results.plot(kind, **view)
            for path in paths:
                plots.save(figure, path)
        written += paths
    return written


def _show_percent(done: int, total: int) -> None:
    print(f"\rLearning: {100 * done // total}%", end="", file=sys.stderr, flush=True)
