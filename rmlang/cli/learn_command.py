"""`rmlang learn`"""

import sys
from contextlib import redirect_stdout
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from rmlang.cli.faults import users_own_traceback
from rmlang.cli.options import Decorator, loading_options, split_assignments
from rmlang.cli.printing import progress_bar, show_diagnostics
from rmlang.cli.results import show_results, table_options
from rmlang.diagnostics import bad_option
from rmlang.experiments.options import DEFAULTS, checked_options

if TYPE_CHECKING:
    from rmlang.experiments.curves import Curves


def _split_sweeps(context: object, option: object, values: tuple[str, ...]) -> dict[str, str]:
    sweep = split_assignments(context, option, values)
    if len(sweep) < len(values):
        raise click.BadParameter("give each param once, with all its values: N=6,12,20")
    return sweep


def _number_option(name: str, metavar: str, text: str) -> Decorator:
    default = str(getattr(DEFAULTS, name))
    return click.option(f"--{name}", metavar=metavar, default=default, show_default=True, help=text)


@click.command()
@click.argument("specs", metavar="SPEC...", nargs=-1, required=True)
@click.option(
    "--algo", "algorithms", metavar="NAME", multiple=True, default=["l1"], show_default=True,
    help="A learner from `rmlang learners`, with any options as in 'l1(growth=0.5)', or your own"
    " file.py:Name. Repeat it to compare several.",
)  # fmt: skip
@_number_option("steps", "N", "The horizon of each run, such as 1e6.")
@_number_option("runs", "N", "Independent runs of each algorithm.")
@_number_option("seed", "N", "The same seed gives the same runs.")
@_number_option("delta", "P", "The probability with which a confidence set may fail.")
@click.option("--unknown-rewards", is_flag=True, help="Learn the mean rewards too.")
@click.option("--episode-limit", metavar="N", help="Restart an episode after so many steps.")
@click.option(
    "--evaluate", is_flag=True,
    help="Also record the exact value of each learner's greedy policy as it learns.",
)  # fmt: skip
@click.option(
    "--sweep", metavar="NAME=A,B,...", multiple=True, callback=_split_sweeps,
    help="Run each value of a param or of a learner's option, as in N=2..8 or l1.scale=0.5,1."
    " Several sweeps are crossed.",
)  # fmt: skip
@loading_options
@click.option("--jobs", metavar="N", help="The most runs at once.  [default: all cores]")
@click.option("--scheduler", metavar="ADDRESS", help="Run on the Dask cluster at this address.")
@click.option(
    "-o", "--output", metavar="DIR",
    help="Save curves, a record and plots here. The same command resumes, and one with more"
    " runs or algorithms adds them.",
)  # fmt: skip
@table_options
def command(form: str, pool: bool, output: str | None, **arguments: Any) -> None:
    """Run learners on one spec or several, and compare their regret."""
    if pool and len(arguments["specs"]) == 1:
        raise bad_option("--pool takes several specs together, and this is one")
    try:
        # What a user's learner prints must not end up in the JSON.
        with users_own_traceback(), redirect_stdout(sys.stderr):
            curves = _learn(output=output, **arguments)
    except KeyboardInterrupt:
        kept = f"Finished runs are in {output}, and the same command resumes."
        raise KeyboardInterrupt(kept if output else "With -o DIR, runs are kept.") from None
    show_results(curves.pooled() if pool else curves, form)
    if output:
        click.echo(f"Results and plots are in {Path(output)}", err=True)


def _learn(
    specs: tuple[str, ...],
    loading: dict[str, Any],
    algorithms: tuple[str, ...],
    sweep: dict[str, str],
    jobs: str | None,
    scheduler: str | None,
    output: str | None,
    **numbers: object,
) -> "Curves":
    from rmlang.api.learning import named_models
    from rmlang.api.spec import load
    from rmlang.experiments.planning import plan_experiment
    from rmlang.experiments.run_experiment import executor, run_experiment
    from rmlang.experiments.sweep import crossed, split_point
    from rmlang.viz.plot_files import save_missing_plots

    options = checked_options(**numbers)
    execute = executor(jobs, scheduler)
    if both := sorted(loading["params"].keys() & sweep.keys()):
        raise bad_option(f"{both[0]} is both set by -p and swept")
    points = crossed(sweep)
    # The specs are loaded with the sweep's first values, as their defaults may not suit `params`.
    swept = split_point(points[0])[0]
    loading["params"] |= swept
    loaded = [load(spec, **loading) for spec in specs]
    show_diagnostics(warning for spec in loaded for warning in spec.warnings)
    models = named_models(loaded if len(loaded) > 1 else loaded[0], swept)
    with progress_bar("Solving") as report:
        plan = plan_experiment(models, algorithms, options, points, report)
    show_diagnostics(plan.warnings)
    with progress_bar("Learning") as report:
        curves = run_experiment(plan, execute, output, report)
        if output:
            save_missing_plots(curves, Path(output))
    return curves
