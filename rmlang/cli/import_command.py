"""`rmlang import`"""

from pathlib import Path

import click

from rmlang.cli.options import output_option
from rmlang.cli.printing import show_diagnostics, show_or_save
from rmlang.files import read_source
from rmlang.interop.icarte import import_task
from rmlang.interop.icarte_dialects import DIALECTS


@click.command("import")
@click.argument("task", metavar="TASK.txt", type=click.Path(readable=False, path_type=Path))
@click.option(
    "--dialect", type=click.Choice(list(DIALECTS)),
    help="If no edge matches, icarte and corazza end the episode, and the others stay. "
    "By default it is icarte, unless the file has the form of li or neary.",
)  # fmt: skip
@output_option("FILE.rm")
def command(task: Path, dialect: str | None, output: Path | None) -> None:
    """Turn one of Toro Icarte's task files into a spec."""
    imported = import_task(read_source(task), dialect)
    show_diagnostics(imported.warnings)
    show_or_save(imported.text, output, [task])
