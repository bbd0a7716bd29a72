"""`rmlang export`"""

from pathlib import Path
from typing import TYPE_CHECKING

import click

from rmlang.cli.options import spec_argument
from rmlang.cli.printing import show_or_save
from rmlang.files import PRISM

if TYPE_CHECKING:
    from rmlang.api.spec import Spec


@click.command("export")
@spec_argument
@click.option(
    "--format", type=click.Choice(["prism"]), default="prism", show_default=True,
    expose_value=False, help="The language to write.",
)  # fmt: skip
@click.option(
    "-o", "--output", type=click.Path(dir_okay=False, path_type=Path),
    help="Write to this file instead of the terminal.",
)  # fmt: skip
def command(spec: "Spec", output: Path | None) -> None:
    """Write the product of SPEC for the model checkers Storm and PRISM."""
    show_or_save(spec.compile().to_prism(), output, spec.inputs, PRISM)
