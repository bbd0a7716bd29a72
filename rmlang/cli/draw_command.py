"""`rmlang draw`"""

from pathlib import Path
from typing import TYPE_CHECKING

import click

from rmlang.cli.model_warnings import showing_model_warnings
from rmlang.cli.options import spec_argument, split_assignments
from rmlang.diagnostics import RmlangError
from rmlang.viz.rendering import format_of

if TYPE_CHECKING:
    from rmlang.api.spec import Spec


def _known_format(_context: click.Context, _option: click.Parameter, path: Path | None) -> object:
    try:
        if path:
            format_of(path)
    except RmlangError as fault:
        raise click.BadParameter(fault.diagnostics[0].message) from None
    return path


@click.command("draw")
@spec_argument
@click.option(
    "--view", type=click.Choice(["machine", "unfolded", "world", "product", "policy"]),
    help="What to draw.  [default: the machine, or the world if there is none]",
)  # fmt: skip
@click.option(
    "--where", metavar="NAME=VALUE", multiple=True, callback=split_assignments,
    help="Keep only the panels where a variable, or the machine's `state`, has this value.",
)  # fmt: skip
@click.option(
    "-o", "--output", metavar="FILE", type=click.Path(dir_okay=False, path_type=Path),
    callback=_known_format,
    help="An .svg, .png, .pdf, .dot or .tex (TikZ) file.  [default: SPEC-VIEW.svg]",
)  # fmt: skip
def command(spec: "Spec", view: str | None, where: dict[str, str], output: Path | None) -> None:
    """Draw a spec's machine, world, product or optimal policy."""
    view = view or ("machine" if spec.has_machine else "world")
    if where or view in ("product", "policy"):
        with showing_model_warnings():
            drawing = spec.compile().draw(view, where)
    elif view == "world":
        drawing = spec.world.draw()
    else:
        drawing = spec.machine.draw(unfolded=view == "unfolded")
    output = output or Path(f"{Path(spec.inputs[0]).stem}-{view}.svg")
    drawing.save(output, spec.inputs)
    click.echo(f"Wrote {output}", err=True)
