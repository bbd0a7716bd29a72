"""`rmlang export`"""

from pathlib import Path
from typing import TYPE_CHECKING

import click

from rmlang.cli.options import output_option, spec_argument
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
@output_option("FILE", "Write to this file instead of the terminal.")
def command(spec: "Spec", output: Path | None) -> None:
    """Write the product of SPEC for the model checkers Storm and PRISM."""
    show_or_save(spec.compile().to_prism(), output, spec.inputs, PRISM)
