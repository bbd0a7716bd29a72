"""Plots of an experiment, as figures and files. They never touch pyplot's state."""

import io
import math
import os
import warnings
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import matplotlib as mpl
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from rmlang.diagnostics import bad_option
from rmlang.experiments.curves import Curves, Group
from rmlang.experiments.results_table import objective_name
from rmlang.files import write_atomically
from rmlang.viz.plots_panel import PLAIN, PlotContent, draw_panel, has_optimum

_KINDS = ("regret", "regret_per_episode", "gap_regret", "gain", "policy_value", "sweep")
_BANDS = {
    "interval": "mean of {}, 95% interval",
    "quartiles": "median and quartiles of {}",
    "none": "mean of {}",
}
# No date, so that the same results give the same file.
_METADATA: dict[str, dict[str, Any]] = {
    "pdf": {"CreationDate": None},
    "svg": {"Date": None},
    "png": {},
}
_MOST_PANELS = 24
_LETTER_INCHES = 0.08  # in a title


class Plot(Figure):
    """A figure that shows itself in a notebook, with or without pyplot."""

    def _repr_png_(self) -> bytes:
        return rendered(self, "png", dpi=110)


def plot(
    curves: Curves,
    kind: str,
    algorithms: Sequence[str] | None = None,
    log_x: bool = False,
    log_y: bool = False,
    band: str | None = None,
    each_run: bool = False,
    axes: Axes | None = None,
) -> Figure:
    """Checks what the user asks of a plot, and draws it on `axes` or in a new figure."""
    if kind not in _KINDS:
        raise bad_option(f"a plot is one of {', '.join(_KINDS)}, not {kind!r}")
    if band not in (None, *_BANDS):
        raise bad_option(f"a band is one of {', '.join(_BANDS)}, not {band!r}")
    if kind == "sweep" and not curves.record.swept:
        raise bad_option("this experiment has no sweep to plot")
    if kind == "regret_per_episode" and kind not in curves.record.columns:
        raise bad_option("regret per episode needs the objective `discounted` or `total`")
    if kind == "policy_value":
        curves.require_policies()
    chosen = [curves.algorithm_index(name) for name in algorithms or curves.record.names]
    measures = {"gain": "empirical_gain", "sweep": curves.record.main_measure}
    values = curves.curve(measures.get(kind, kind))
    # One policy that is worth −∞ makes the mean −∞ too.
    band = band or ("quartiles" if np.isneginf(values[:, chosen]).any() else "interval")
    content = PlotContent(curves, kind, values, chosen, log_x, log_y, band, each_run)
    panels = _panels(curves, kind)
    if axes is None:
        return _figure(content, panels)
    if len(panels) > 1:
        raise bad_option(f"this plot has {len(panels)} panels, so it cannot go on one axes")
    draw_panel(axes, content, *panels.values())
    _legend(axes, axes, fontsize="small")
    figure = axes.get_figure(root=True)
    assert figure is not None
    return figure


def _figure(content: PlotContent, panels: dict[str, list[Group]]) -> Figure:
    """A grid of panels, between a title and a legend."""
    record = content.curves.record
    picked = np.unique(np.linspace(0, len(panels) - 1, _MOST_PANELS).round().astype(int))
    shown = [list(panels.items())[index] for index in picked]
    columns = len(shown) if len(shown) <= 3 else 2 if len(shown) == 4 else 3 + (len(shown) > 9)
    rows = math.ceil(len(shown) / columns)
    width, height = (5.2, 3.9) if len(shown) == 1 else (3.4 * columns, 2.7 * rows + 0.9)
    labels = [record.algorithms[a].title for a in content.algorithms]
    labels += ["optimal gain g*"] * has_optimum(record, content.kind)
    longest, entries = max(map(len, labels)), len(labels)
    lines = math.ceil(entries / max(1, int(width / (0.06 * longest + 0.6))))
    figure = Plot(figsize=(width, height + 0.18 * max(0, lines - 2)), layout="constrained")
    for place, (name, groups) in enumerate(shown, start=1):
        panel = figure.add_subplot(rows, columns, place)
        draw_panel(panel, content, groups)
        panel.set_title(name, fontsize="medium", **PLAIN)
    details = _details(content)
    if len(shown) < len(panels):
        details.append(f"{len(shown)} of {len(panels):,} panels")
    title = record.title + f", {objective_name(record)}" * record.is_episodic
    detail = f"({'; '.join(details)})"
    gap = " " if len(title + detail) * _LETTER_INCHES < width else "\n"
    figure.suptitle(title + gap + detail, fontsize="medium", wrap=True, **PLAIN)
    across = math.ceil(entries / lines)
    _legend(figure, panel, loc="outside lower center", ncols=across, fontsize="small")
    return figure


def _details(content: PlotContent) -> list[str]:
    """The parts of a title that say what the lines and their bands are."""
    runs = content.curves.record.options.runs * len(content.curves.groups()[0].settings)
    details = ["one run" if runs == 1 else _BANDS[content.band].format(f"{runs:,} runs")]
    if content.curves.is_pooled and content.band == "interval":
        details[0] += " over models"
    if np.isnan(content.values[:, content.algorithms]).any():
        details.append("gaps where a value is unknown")
    return details


def _panels(curves: Curves, kind: str) -> dict[str, list[Group]]:
    """One panel for each setting; in a plot of the sweep, for each value of its later params."""
    along = curves.record.swept[0] if kind == "sweep" else None
    panels: dict[str, list[Group]] = {}
    for group in curves.groups():
        fixed = {axis: value for axis, value in group.coordinates.items() if axis != along}
        panels.setdefault(curves.record.place_name(fixed), []).append(group)
    return panels


def _legend(owner: Axes | Figure, axes: Axes, **placement: Any) -> None:
    # Labels begin with a space, or matplotlib would drop one that begins with `_`.
    legend = owner.legend(
        *axes.get_legend_handles_labels(), frameon=False, handlelength=2.8, handletextpad=0.3,
        columnspacing=1.2, **placement,
    )  # fmt: skip
    for text in legend.get_texts():
        text.set(**PLAIN)


def rendered(figure: Figure, form: str, dpi: int = 200) -> bytes:
    """The figure as the bytes of a PDF, SVG or PNG file."""
    picture = io.BytesIO()
    # Publishers refuse matplotlib's default Type 3 fonts.
    with mpl.rc_context({"pdf.fonttype": 42, "svg.hashsalt": "rmlang"}), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing from font")
        figure.savefig(picture, format=form, dpi=dpi, metadata=_METADATA[form])
    return picture.getvalue()


def save(figure: Figure, path: str | os.PathLike[str]) -> None:
    form = Path(path).suffix.lower()[1:]
    if form not in _METADATA:
        raise bad_option(f"a plot's file ends in .pdf, .svg or .png, unlike {os.fspath(path)!r}")
    picture = rendered(figure, form)
    with write_atomically(path) as file:
        file.write(picture)
