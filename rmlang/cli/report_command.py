"""`rmlang report`"""

from pathlib import Path

import click

from rmlang.cli.faults import misuse_as_usage_error
from rmlang.cli.model_warnings import showing_model_warnings
from rmlang.cli.table_command import load_results, pool_option


@click.command()
@click.argument("folder", metavar="DIR", type=click.Path(path_type=Path, readable=False))
@click.option(
    "-o", "--output", metavar="FILE.html", type=click.Path(path_type=Path, readable=False),
    help="Where to write it.  [default: DIR/report.html]",
)  # fmt: skip
@pool_option
def command(folder: Path, pool: bool, output: Path | None) -> None:
    """Make one self-contained HTML page of a folder that `learn -o` wrote."""
    path = output or folder / "report.html"
    with misuse_as_usage_error(), showing_model_warnings():
        load_results(folder, pool).report(path)
    click.echo(f"Wrote {path}", err=True)
