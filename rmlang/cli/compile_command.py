"""`rmlang compile`"""

from pathlib import Path
from typing import TYPE_CHECKING

import click

from rmlang.cli.model_warnings import showing_model_warnings
from rmlang.cli.options import json_option, output_option, spec_argument
from rmlang.cli.printing import progress_bar, show_json

if TYPE_CHECKING:
    from rmlang.api.spec import Spec


@click.command("compile")
@spec_argument
@output_option("FILE.npz", "Save the tensors, the policy and the figures.")
@click.option("--sparse", is_flag=True, help="Save sparse tensors instead of dense ones.")
@click.option(
    "--diameters/--no-diameters", default=None,
    help="Compute diameters and bounds.  [default: under average reward, if that is quick]",
)  # fmt: skip
@json_option
def command(
    spec: "Spec", output: Path | None, sparse: bool, diameters: bool | None, as_json: bool
) -> None:
    """Build a spec's product, and print its optimal value, diameters and regret bounds."""
    from rmlang.analysis.summary import absence_note, summary_text
    from rmlang.api.tensors import require_dense_room

    if sparse and output is None:
        raise click.BadParameter("--sparse chooses what -o saves, so give -o FILE.npz too")
    if output and not sparse:
        require_dense_room(spec.world, spec.machine)  # before the slow work of compiling
    model = spec.compile()
    with showing_model_warnings(), progress_bar("Solving") as report:
        if output:
            model.save(output, sparse=sparse, diameters=diameters, progress=report)
        summary = model.summary(diameters=diameters, progress=report)
    if as_json:
        show_json(summary)
        if summary["diameters_absent"] in ("slow", "imprecise"):
            click.echo(f"Diameters are {absence_note(summary)}.", err=True)
    else:
        click.echo(summary_text(summary))
    if output:
        click.echo(f"Wrote {output}", err=True)
