"""`rmlang table`"""

from pathlib import Path

import click

from rmlang.cli.printing import show_json, show_table
from rmlang.cli.results import folder_argument, load_curves, show_results, table_options
from rmlang.diagnostics import bad_option


@click.command()
@folder_argument
@click.option(
    "--compare", "pair", metavar="A B", nargs=2,
    help="Print the paired difference of two algorithms: A less B.",
)  # fmt: skip
@click.option(
    "--measure",
    type=click.Choice(["regret", "regret_per_episode", "gap_regret", "reward", "policy_value"]),
    help="What --compare compares.  [default: regret, under average reward only]",
)  # fmt: skip
@table_options
def command(
    folder: Path, pair: tuple[str, str] | None, measure: str | None, pool: bool, form: str
) -> None:
    """Print the results of a folder that `learn -o` wrote."""
    from rmlang.experiments.latex import latex_table
    from rmlang.experiments.results_table import headline, paired_table
    from rmlang.experiments.summary import default_measure, difference

    if measure and not pair:
        raise bad_option("--measure goes with --compare")
    curves = load_curves(folder, pool)
    if not pair:
        show_results(curves, form)
        return
    which = *pair, measure or default_measure(curves.record)
    if form == "json":
        show_json([
            {"setting": group.coordinates, **difference(curves, group, *which)._asdict()}
            for group in curves.groups()
        ])  # fmt: skip
    elif form == "latex":
        click.echo(latex_table(paired_table(curves, *which), headline(curves), 0), nl=False)
    else:
        table = paired_table(curves, *which)
        click.echo(f"{headline(curves)}\n")
        show_table(table)
