"""`rmlang report`"""

from pathlib import Path

import click

from rmlang.cli.faults import misuse_as_usage_error
from rmlang.cli.model_warnings import showing_model_warnings
from rmlang.cli.results import folder_argument, load_curves, pool_option


@click.command()
@folder_argument
@click.option(
    "-o", "--output", metavar="FILE.html", type=click.Path(path_type=Path, readable=False),
    help="Where to write it.  [default: DIR/report.html]",
)  # fmt: skip
@pool_option
def command(folder: Path, pool: bool, output: Path | None) -> None:
    """Make one self-contained HTML page of a folder that `learn -o` wrote."""
    from rmlang.api.results import Results

    path = output or folder / "report.html"
    with misuse_as_usage_error(), showing_model_warnings():
        Results(load_curves(folder, pool)).report(path)
    click.echo(f"Wrote {path}", err=True)
