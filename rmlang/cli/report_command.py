"""`rmlang report`"""

from pathlib import Path

import click

from rmlang.cli.model_warnings import showing_model_warnings
from rmlang.cli.options import output_option
from rmlang.cli.results import folder_argument, load_curves, pool_option


@click.command()
@folder_argument
@output_option("FILE.html", "Where to write it.  [default: DIR/report.html]")
@pool_option
def command(folder: Path, pool: bool, output: Path | None) -> None:
    """Make one self-contained HTML page of a folder that `learn -o` wrote."""
    from rmlang.api.results import Results

    path = output or folder / "report.html"
    with showing_model_warnings():
        Results(load_curves(folder, pool)).report(path)
    click.echo(f"Wrote {path}", err=True)
