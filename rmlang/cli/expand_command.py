"""`rmlang expand`"""

from pathlib import Path
from typing import TYPE_CHECKING

import click

from rmlang.cli.options import output_option, spec_argument
from rmlang.cli.printing import show_or_save

if TYPE_CHECKING:
    from rmlang.api.spec import Spec


@click.command("expand")
@spec_argument
@output_option("FILE.rm")
def command(spec: "Spec", output: Path | None) -> None:
    """Print a spec's machine with explicit states and edges."""
    from rmlang.api.machine_alone import expanded_spec

    show_or_save(expanded_spec(spec, output.parent if output else None), output, spec.inputs)
