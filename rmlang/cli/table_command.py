"""`rmlang table`, and the printing of results that `learn` shares."""

import shutil
import sys
from pathlib import Path
from typing import TYPE_CHECKING

import click

from rmlang.cli.faults import Misuse, misuse_as_usage_error
from rmlang.cli.options import Command, json_option
from rmlang.cli.printing import show_json, show_table
from rmlang.tables import text_table

if TYPE_CHECKING:
    from rmlang.api.results import Results

pool_option = click.option("--pool", is_flag=True, help="Take the experiment's models together.")


def table_options(command: Command) -> Command:
    """Adds `pool`, `latex` and `as_json`."""
    latex = click.option("--latex", is_flag=True, help="Print a booktabs table instead.")
    return pool_option(latex(json_option(command)))


def require_one_form(as_json: bool, latex: bool) -> None:
    if as_json and latex:
        raise Misuse("choose --json or --latex")


def load_results(folder: Path, pool: bool) -> "Results":
    from rmlang.api.results import Results

    results = Results.load(folder)
    return results.pooled() if pool else results


def show_results(results: "Results", as_json: bool, latex: bool) -> None:
    """A terminal also gets the shape of each curve, unless that would wrap its lines."""
    from rmlang.experiments.comparison import comparison, headline

    if as_json:
        show_json(results.summary())
    elif latex:
        click.echo(results.to_latex(), nl=False)
    else:
        table = comparison(results._curves, shapes=sys.stdout.isatty())
        if max(map(len, text_table(*table).splitlines())) > shutil.get_terminal_size().columns:
            table = comparison(results._curves)
        click.echo(f"{headline(results._curves)}\n")
        show_table(*table)


@click.command()
@click.argument("folder", metavar="DIR", type=click.Path(path_type=Path, readable=False))
@click.option(
    "--compare", "pair", metavar="A B", nargs=2,
    help="Print the paired difference of two algorithms: A less B.",
)  # fmt: skip
@click.option(
    "--measure", type=click.Choice(["regret", "gap_regret", "reward", "policy_value"]),
    help="What --compare compares.  [default: regret]",
)  # fmt: skip
@table_options
def command(
    folder: Path,
    pair: tuple[str, str] | None,
    measure: str | None,
    pool: bool,
    latex: bool,
    as_json: bool,
) -> None:
    """Print the results of a folder that `learn -o` wrote."""
    require_one_form(as_json, latex)
    if measure and not pair:
        raise Misuse("--measure goes with --compare")
    with misuse_as_usage_error():
        results = load_results(folder, pool)
        if pair:
            _show_differences(results, (*pair, measure or "regret"), as_json, latex)
        else:
            show_results(results, as_json, latex)


def _show_differences(
    results: "Results", which: tuple[str, str, str], as_json: bool, latex: bool
) -> None:
    from rmlang.experiments.comparison import headline, paired_table
    from rmlang.experiments.latex import latex_table

    curves = results._curves
    if as_json:
        show_json([
            {"setting": group.coordinates, **results.compare(*which, setting=number)._asdict()}
            for number, group in enumerate(curves.groups())
        ])  # fmt: skip
    elif latex:
        click.echo(latex_table(paired_table(curves, *which), headline(curves), 0), nl=False)
    else:
        table = paired_table(curves, *which)
        click.echo(f"{headline(curves)}\n")
        show_table(*table)
