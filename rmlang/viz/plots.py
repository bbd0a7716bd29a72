"""Plots of an experiment: means over runs with 95% bands. They never touch pyplot's state."""

import io
import math
import os
import warnings
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

import matplotlib as mpl
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import EngFormatter, LogLocator, MaxNLocator, NullLocator

from rmlang.arrays import Floats
from rmlang.diagnostics import bad_option
from rmlang.experiments.curves import Curves
from rmlang.experiments.record import assignments_text, param_text
from rmlang.experiments.statistics import half_width
from rmlang.files import write_atomically
from rmlang.viz.plots_style import looks

_Y_LABELS = {
    "regret": "regret",
    "gap_regret": "gap regret",
    "gain": "empirical gain",
    "sweep": "final regret",
}
# No date, so that the same results give the same file.
_METADATA: dict[str, dict[str, Any]] = {
    "pdf": {"CreationDate": None},
    "svg": {"Date": None},
    "png": {},
}
_MOST_PANELS = 24
_PLAIN: dict[str, Any] = {"parse_math": False, "usetex": False}


class View(NamedTuple):
    kind: str
    algorithms: list[int]
    log_x: bool
    log_y: bool


class Plot(Figure):
    """A figure that shows itself in a notebook, with or without pyplot."""

    def _repr_png_(self) -> bytes:
        return rendered(self, "png", dpi=110)


def default_kinds(curves: Curves) -> list[str]:
    return ["regret", "gain", "sweep"] if curves.record.swept else ["regret", "gain"]


def view_of(
    curves: Curves,
    kind: str,
    algorithms: Sequence[str] | None = None,
    log_x: bool = False,
    log_y: bool = False,
) -> View:
    if kind not in _Y_LABELS:
        raise bad_option(f"a plot is one of {', '.join(_Y_LABELS)}, not {kind!r}")
    if kind == "sweep" and not curves.record.swept:
        raise bad_option("this experiment has no sweep to plot")
    names = [entrant.name for entrant in curves.record.algorithms]
    for name in algorithms or ():
        if name not in names:
            raise bad_option(f"this experiment has {', '.join(names)}, and no {name!r}")
    return View(kind, [names.index(name) for name in algorithms or names], log_x, log_y)


def plot(curves: Curves, view: View, axes: Axes | None = None) -> Figure:
    """One panel for each setting; in a plot of the sweep, for each value of its later params."""
    panels = _panels(curves, view)
    if axes is not None:
        if len(panels) > 1:
            raise bad_option(f"this plot has {len(panels)} panels, so it cannot go on one axes")
        _draw(axes, curves, view, _values(curves, view), *panels.values())
        _legend(axes, axes, fontsize="small")
        figure = axes.get_figure(root=True)
        assert figure is not None
        return figure

    picked = np.unique(np.linspace(0, len(panels) - 1, _MOST_PANELS).round().astype(int))
    shown = [list(panels.items())[index] for index in picked]
    columns = len(shown) if len(shown) <= 3 else 2 if len(shown) == 4 else 3 + (len(shown) > 9)
    rows = math.ceil(len(shown) / columns)
    size = (5.2, 3.9) if len(shown) == 1 else (3.4 * columns, 2.7 * rows + 0.9)
    figure = Plot(figsize=size, layout="constrained")
    values = _values(curves, view)
    for place, (name, settings) in enumerate(shown, start=1):
        panel = figure.add_subplot(rows, columns, place)
        _draw(panel, curves, view, values, settings)
        panel.set_title(name, fontsize="medium", **_PLAIN)
    runs = curves.record.options.runs
    detail = "one run" if runs == 1 else f"mean of {runs:,} runs, 95% interval"
    if len(shown) < len(panels):
        detail += f"; {len(shown)} of {len(panels):,} panels"
    figure.suptitle(f"{curves.record.title} ({detail})", fontsize="medium", wrap=True, **_PLAIN)
    longest = max(len(curves.record.algorithms[a].title) for a in view.algorithms)
    entries = len(view.algorithms) + (view.kind == "gain")
    lines = math.ceil(entries / max(1, int(size[0] / (0.06 * longest + 0.6))))
    across = math.ceil(entries / lines)
    _legend(figure, panel, loc="outside lower center", ncols=across, fontsize="small")
    return figure


def _panels(curves: Curves, view: View) -> dict[str, list[int]]:
    record = curves.record
    fixed = record.swept[1:] if view.kind == "sweep" else record.swept
    panels: dict[str, list[int]] = {}
    for index, setting in enumerate(record.settings):
        name = assignments_text({name: setting.params[name] for name in fixed})
        panels.setdefault(name, []).append(index)
    return panels


def _values(curves: Curves, view: View) -> Floats:
    if view.kind == "gain":
        return curves.curve("empirical_gain")
    return curves.curve("regret" if view.kind == "sweep" else view.kind)


def _draw(axes: Axes, curves: Curves, view: View, values: Floats, settings: list[int]) -> None:
    record = curves.record
    if view.kind == "sweep":
        x, order = _sweep_axis(axes, curves, view, settings)
        samples = np.moveaxis(values[order, :, :, -1], 0, -1)
    else:
        x, shown = _step_axis(axes, curves, view)
        samples = values[settings[0]][..., shown]
    styles = looks(record.algorithms)
    means = samples.mean(axis=1)
    for rank, a in enumerate(view.algorithms):
        # Staggered, so that the markers of curves that coincide stay apart.
        every = None if view.kind == "sweep" else (0.2 * (rank + 1) / len(view.algorithms), 0.2)
        axes.plot(
            x, means[a], label=f" {record.algorithms[a].title}", linewidth=1.5, markersize=4,
            markevery=every if len(x) > 1 else None, **styles[a]._asdict(),
        )  # fmt: skip
        if (width := half_width(samples[a])) is not None:
            band = means[a] - width, means[a] + width
            axes.fill_between(x, *band, color=styles[a].color, alpha=0.18, linewidth=0)
    levels = means[view.algorithms].ravel()
    if view.kind == "gain" and (gain := record.settings[settings[0]].gain) is not None:
        axes.axhline(gain, color="black", linewidth=1, linestyle=":", label=" optimal gain g*")
        levels = np.append(levels, gain)
    if view.log_y:
        _log_y(axes, levels)
    axes.set_ylabel(_Y_LABELS[view.kind])
    axes.spines[["top", "right"]].set_visible(False)
    axes.grid(linewidth=0.5, alpha=0.35)


def _step_axis(axes: Axes, curves: Curves, view: View) -> tuple[Floats, slice]:
    steps = np.array(curves.record.checkpoints, float)
    axes.set_xlabel("steps")
    if view.log_x:
        axes.set_xscale("log")
        axes.margins(x=0)
        return steps, slice(None)
    axes.set_xlim(0, steps[-1])
    axes.xaxis.set_major_locator(MaxNLocator(5, steps=[1, 2, 2.5, 5, 10], integer=True))
    axes.xaxis.set_major_formatter(EngFormatter(sep=""))
    if view.kind != "gain" and not view.log_y:
        return steps, slice(None)
    # Earlier checkpoints have no width here, and their noise would set the range of the y axis.
    shown = slice(int(np.searchsorted(steps, steps[-1] / 100)), None)
    return steps[shown], shown


def _sweep_axis(
    axes: Axes, curves: Curves, view: View, settings: list[int]
) -> tuple[Floats, list[int]]:
    name = curves.record.swept[0]
    values = [curves.record.settings[setting].params[name] for setting in settings]
    axes.set_xlabel(name, **_PLAIN)
    if any(type(value) not in (int, float) for value in values):
        axes.set_xticks(range(len(values)), list(map(param_text, values)), **_PLAIN)
        axes.margins(x=0.2)
        return np.arange(len(values), dtype=float), settings
    if view.log_x and min(values) > 0:
        axes.set_xscale("log")
        if max(values) < 100 * min(values):  # where matplotlib's own labels run into each other
            axes.xaxis.set_minor_locator(NullLocator())
            axes.xaxis.set_major_locator(LogLocator(subs=(1, 2, 5)))
            axes.xaxis.set_major_formatter("{x:g}")
    elif view.log_x:
        axes.set_xscale("symlog", linthresh=min(filter(None, map(abs, values)), default=1))
    elif np.all(np.diff(np.sort(values)) > np.ptp(values) / 10):
        axes.set_xticks(values)
    else:
        axes.xaxis.set_major_locator(MaxNLocator(6, integer=all(type(v) is int for v in values)))
    return np.sort(values).astype(float), [settings[index] for index in np.argsort(values)]


def _log_y(axes: Axes, levels: Floats) -> None:
    """The means set the range, since a band may reach below zero."""
    positive = levels[levels > 0]
    if positive.size < levels.size / 2:
        return  # It would hide most of the plot.
    top = axes.get_ylim()[1]
    axes.set_ylim(max(positive.min() / 1.5, positive.max() / 1e6), top * 1.3)
    axes.set_yscale("log")


def _legend(owner: Axes | Figure, axes: Axes, **placement: Any) -> None:
    # Labels begin with a space, or matplotlib would drop one that begins with `_`.
    legend = owner.legend(
        *axes.get_legend_handles_labels(), frameon=False, handlelength=2.8, handletextpad=0.3,
        columnspacing=1.2, **placement,
    )  # fmt: skip
    for text in legend.get_texts():
        text.set(**_PLAIN)


def _picture_format(path: str | os.PathLike[str]) -> str:
    suffix = Path(path).suffix.lower()[1:]
    if suffix not in _METADATA:
        raise bad_option(f"a plot's file ends in .pdf, .svg or .png, unlike {os.fspath(path)!r}")
    return suffix


def rendered(figure: Figure, form: str, dpi: int = 200) -> bytes:
    picture = io.BytesIO()
    # Publishers refuse matplotlib's default Type 3 fonts.
    with mpl.rc_context({"pdf.fonttype": 42, "svg.hashsalt": "rmlang"}), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing from font")
        figure.savefig(picture, format=form, dpi=dpi, metadata=_METADATA[form])
    return picture.getvalue()


def save(figure: Figure, path: str | os.PathLike[str]) -> None:
    picture = rendered(figure, _picture_format(path))
    with write_atomically(path) as file:
        file.write(picture)
