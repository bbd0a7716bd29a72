"""`rmlang draw`"""

from pathlib import Path
from typing import TYPE_CHECKING

import click

from rmlang.cli.model_warnings import showing_model_warnings
from rmlang.cli.options import assignments_option, output_option, spec_argument
from rmlang.viz.rendering import format_of

if TYPE_CHECKING:
    from rmlang.api.spec import Spec


@click.command("draw")
@spec_argument
@click.option(
    "--view", type=click.Choice(["machine", "unfolded", "world", "product", "policy"]),
    help="What to draw.  [default: the machine, or the world if there is none]",
)  # fmt: skip
@assignments_option(
    "--where",
    help="Keep only the panels where a variable, or the machine's `state`, has this value.",
)
@output_option("FILE", "An .svg, .png, .pdf, .dot or .tex (TikZ) file.  [default: SPEC-VIEW.svg]")
def command(spec: "Spec", view: str | None, where: dict[str, str], output: Path | None) -> None:
    """Draw a spec's machine, world, product or optimal policy."""
    view = view or ("machine" if spec.has_machine else "world")
    output = output or Path(f"{spec.inputs[0].stem}-{view}.svg")
    format_of(output)  # A wrong suffix is refused before the slow work.
    if where or view in ("product", "policy"):
        with showing_model_warnings():
            drawing = spec.compile().draw(view, where)
    elif view == "world":
        drawing = spec.world.draw()
    else:
        drawing = spec.machine.draw(unfolded=view == "unfolded")
    drawing.save(output, spec.inputs)
    click.echo(f"Wrote {output}", err=True)
