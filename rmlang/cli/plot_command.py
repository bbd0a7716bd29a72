"""`rmlang plot`"""

from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from rmlang.cli.options import assignments_option, output_option
from rmlang.cli.results import folder_argument, load_curves, pool_option
from rmlang.diagnostics import bad_option

if TYPE_CHECKING:
    from rmlang.experiments.curves import Curves
    from rmlang.viz.rendering import Drawing

_KINDS = ("regret", "regret_per_episode", "gain", "gap_regret", "policy_value", "sweep", "policy")


@click.command()
@folder_argument
@click.option(
    "--kind", "kinds", type=click.Choice(_KINDS), multiple=True,
    help="What to plot. `policy` is one run's last policy and visits, on the map."
    "  [default: those that `learn -o` draws]",
)  # fmt: skip
@click.option("--algo", "algorithms", metavar="NAME", multiple=True, help="Only these algorithms.")
@click.option(
    "--band", type=click.Choice(["interval", "quartiles", "none"]),
    help="The mean with its 95% interval, the median with quartiles, or the mean alone.",
)  # fmt: skip
@click.option("--each-run", is_flag=True, help="Also draw each run as a thin line.")
@pool_option
@click.option("--log-x", is_flag=True, help="A logarithmic x axis.")
@click.option("--log-y", is_flag=True, help="A logarithmic y axis.")
@click.option("--log", is_flag=True, help="Both axes logarithmic.")
@click.option("--run", metavar="N", help="The run whose policy to draw.  [default: 0]")
@click.option("--setting", metavar="N", help="Its setting, counted from 0, if there are several.")
@assignments_option("--where", help="Keep only some of the policy's panels, as in `draw`.")
@click.option(
    "--format", "formats", type=click.Choice(["pdf", "svg", "png"], case_sensitive=False),
    multiple=True, help="The files to write in DIR.  [default: png, pdf]",
)  # fmt: skip
@output_option("FILE", "Write one plot to this .pdf, .svg or .png instead.")
def command(
    folder: Path,
    kinds: tuple[str, ...],
    log: bool,
    pool: bool,
    formats: tuple[str, ...],
    output: Path | None,
    **options: Any,
) -> None:
    """Draw the plots of a folder that `learn -o` wrote."""
    from rmlang.experiments.folder import PLOT_FORMATS
    from rmlang.viz.plot_files import plot_paths, save_plot

    if output and (formats or len(kinds) > 1):
        raise bad_option("-o takes one --kind and no --format: its ending gives the format")
    if "policy" in kinds and len(kinds) > 1:
        raise bad_option("--kind policy draws one run, so it goes with no other kind")
    which_run = {name: options.pop(name) for name in ("run", "setting", "where")}
    if "policy" not in kinds and any(which_run.values()):
        raise bad_option("--run, --setting and --where go with --kind policy")
    if log:
        options |= {"log_x": True, "log_y": True}
    curves, written = load_curves(folder, pool), []
    usual = [curves.record.main_measure] if output else curves.record.default_plots
    for kind in kinds or usual:
        paths = [output] if output else plot_paths(curves, folder, kind, formats or PLOT_FORMATS)
        if kind == "policy":
            drawing = _policy(curves, options["algorithms"], **which_run)
            for path in paths:
                drawing.save(path)
        else:
            save_plot(curves, kind, paths, **options)
        written += paths
    click.echo(f"Wrote {', '.join(map(str, written))}", err=True)


def _policy(
    curves: "Curves",
    algorithms: tuple[str, ...],
    run: str | None,
    setting: str | None,
    where: dict[str, str],
) -> "Drawing":
    from rmlang.api.results import Results
    from rmlang.experiments.options import whole_number

    record = curves.record
    name, *others = algorithms or record.names
    if others:
        raise bad_option(f"--kind policy takes one --algo, from {', '.join(record.names)}")
    if setting is None and len(record.settings) > 1:
        raise bad_option(f"--kind policy takes a --setting, from 0 to {len(record.settings) - 1}")
    number = whole_number("the setting", setting or 0, least=0, most=len(record.settings) - 1)
    chosen_run = whole_number("the run", run or 0, least=0)
    return Results(curves).draw(name, chosen_run, setting=number, where=where)
