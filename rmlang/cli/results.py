"""What the commands on experiments share: their options, loading a folder, and the table."""

import shutil
import sys
from functools import wraps
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from rmlang.cli.options import Command, json_option
from rmlang.cli.printing import show_json, show_table
from rmlang.diagnostics import bad_option

if TYPE_CHECKING:
    from rmlang.experiments.curves import Curves

_EPISODIC_NOTE = (
    "note: regret adds up over episodes, so it favours a learner that finishes few.\n"
    "Each kind of regret can favour a worse learner; the policy's value (--evaluate) cannot."
)

folder_argument = click.argument(
    "folder", metavar="DIR", type=click.Path(path_type=Path, readable=False)
)
pool_option = click.option("--pool", is_flag=True, help="Take the experiment's models together.")


def table_options(command: Command) -> Command:
    """Adds `pool`, and `form`, which is "text", "latex" or "json"."""

    @pool_option
    @click.option("--latex", is_flag=True, help="Print a booktabs table instead.")
    @json_option
    @wraps(command)
    def with_form(latex: bool, as_json: bool, **rest: Any) -> None:
        if as_json and latex:
            raise bad_option("choose --json or --latex")
        command(form="json" if as_json else "latex" if latex else "text", **rest)

    return with_form


def load_curves(folder: Path, pool: bool) -> "Curves":
    from rmlang.experiments.folder import Folder

    curves = Folder(folder).load()
    return curves.pooled() if pool else curves


def show_results(curves: "Curves", form: str) -> None:
    """Prints the table. A terminal also gets a sketch of each curve, if the lines still fit."""
    from rmlang.experiments.results_table import headline, results_latex, results_table
    from rmlang.experiments.summary import summary

    if form == "json":
        show_json(summary(curves))
    elif form == "latex":
        click.echo(results_latex(curves), nl=False)
    else:
        table = results_table(curves, sparklines=sys.stdout.isatty())
        if max(map(len, table.text().splitlines())) > shutil.get_terminal_size().columns:
            table = results_table(curves)
        click.echo(f"{headline(curves)}\n")
        show_table(table)
        if curves.record.is_episodic:
            click.echo(f"\n{_EPISODIC_NOTE}", err=True)
