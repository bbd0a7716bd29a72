"""`rmlang table`"""

from pathlib import Path
from typing import TYPE_CHECKING

import click

from rmlang.cli.faults import Misuse, misuse_as_usage_error
from rmlang.cli.printing import show_json, show_table
from rmlang.cli.results import (
    folder_argument,
    load_curves,
    require_one_form,
    show_results,
    table_options,
)

if TYPE_CHECKING:
    from rmlang.experiments.curves import Curves


@click.command()
@folder_argument
@click.option(
    "--compare", "pair", metavar="A B", nargs=2,
    help="Print the paired difference of two algorithms: A less B.",
)  # fmt: skip
@click.option(
    "--measure", type=click.Choice(["regret", "gap_regret", "reward", "policy_value"]),
    help="What --compare compares.  [default: regret, or gap_regret under a discount]",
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
        curves = load_curves(folder, pool)
        if pair:
            _show_differences(
                curves, (*pair, measure or curves.record.main_measure), as_json, latex
            )
        else:
            show_results(curves, as_json, latex)


def _show_differences(
    curves: "Curves", which: tuple[str, str, str], as_json: bool, latex: bool
) -> None:
    from rmlang.experiments.latex import latex_table
    from rmlang.experiments.results_table import headline, paired_table
    from rmlang.experiments.summary import difference

    if as_json:
        show_json([
            {"setting": group.coordinates, **difference(curves, group, *which)._asdict()}
            for group in curves.groups()
        ])  # fmt: skip
    elif latex:
        click.echo(latex_table(paired_table(curves, *which), headline(curves), 0), nl=False)
    else:
        table = paired_table(curves, *which)
        click.echo(f"{headline(curves)}\n")
        show_table(*table)
