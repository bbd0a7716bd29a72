"""One panel of a plot: a line and a band for each algorithm."""

from typing import Any, NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import EngFormatter, LogLocator, MaxNLocator, NullLocator

from rmlang.arrays import Floats
from rmlang.experiments.curves import Curves, Group
from rmlang.experiments.record import ExperimentRecord
from rmlang.experiments.results_table import measure_name, optimum_name
from rmlang.experiments.statistics import Sample
from rmlang.experiments.text import param_text
from rmlang.viz.plots_style import THIN_MARKERS, line_styles

PLAIN: dict[str, Any] = {"parse_math": False, "usetex": False}
# Values that lie so many times further from zero than the optimum would flatten all the others.
_FAR = 30


class PlotContent(NamedTuple):
    """What a plot shows, and how."""

    curves: Curves
    kind: str
    values: Floats  # [settings, algorithms, runs, checkpoints]
    algorithms: list[int]
    log_x: bool
    log_y: bool
    band: str  # "interval" around the mean, "quartiles" around the median, or "none"
    each_run: bool


class _Series(NamedTuple):
    """One algorithm's lines, each over [lines, x]. What is not drawn has no lines."""

    centre: Floats
    band: Floats
    runs: Floats


def has_optimum(record: ExperimentRecord, kind: str) -> bool:
    """Whether the plot has an optimal line. In episodes, the reward a step has no optimum."""
    return kind == "policy_value" or (kind == "gain" and not record.is_episodic)


def draw_panel(axes: Axes, plot: PlotContent, groups: list[Group]) -> None:
    """Draws one group against the steps, or several against the swept param."""
    curves, record, values = plot.curves, plot.curves.record, plot.values
    if plot.kind == "sweep":
        x, groups = _sweep_axis(axes, plot, groups)
        shown = np.stack([values[group.settings, :, :, -1] for group in groups], axis=-1)
    else:
        x, steps = _step_axis(axes, plot)
        shown = values[groups[0].settings][..., steps]
    best, y_label = curves.optimum(groups[0]), _y_label(record, plot.kind)
    optimum = [best] * has_optimum(record, plot.kind)
    if curves.is_pooled and optimum:
        # Otherwise the band would show mostly how the models' optima differ.
        optima = [record.settings[s].optimal_value for s in groups[0].settings]
        shown, optimum = shown - np.reshape(optima, (-1, 1, 1, 1)), [0.0]
        y_label += "\nless the optimal one"
    series = [_series(Sample(shown[:, a]), plot) for a in plot.algorithms]
    if plot.kind == "policy_value":
        series = _value_axis(axes, series, optimum[0], abs(best))

    styles = line_styles(record.algorithms)
    for rank, (a, (centre, band, runs)) in enumerate(zip(plot.algorithms, series, strict=True)):
        # Staggered, so that the markers of curves that coincide stay apart.
        every = None if plot.kind == "sweep" else (0.2 * (rank + 1) / len(plot.algorithms), 0.2)
        size = 8 if styles[a].marker in THIN_MARKERS else 4
        axes.plot(
            x, centre[0], label=f" {record.algorithms[a].title}", linewidth=1.5, markersize=size,
            markevery=every if len(x) > 1 and np.isfinite(centre).all() else None,
            **styles[a]._asdict(),
        )  # fmt: skip
        if np.isfinite(band).any():
            axes.fill_between(x, band[0], band[1], color=styles[a].color, alpha=0.18, linewidth=0)
        if len(runs):
            axes.plot(
                x, runs.T, "." if plot.kind == "sweep" else "-", color=styles[a].color,
                alpha=max(0.15, min(0.5, 1.5 / len(runs) ** 0.5)), linewidth=0.5, zorder=1.5,
            )  # fmt: skip
    for level in optimum:
        label = f" {optimum_name(record)}" + " g*" * (not record.is_episodic)
        axes.axhline(level, color="black", linewidth=1, linestyle=":", label=label)
    is_finite = np.isfinite(shown[:, plot.algorithms]).all()
    if plot.log_y and is_finite and axes.get_yscale() == "linear":
        _log_y(axes, np.append([each.centre for each in series], optimum))
    axes.set_ylabel(y_label)
    axes.spines[["top", "right"]].set_visible(False)
    axes.grid(linewidth=0.5, alpha=0.35)


def _series(sample: Sample, plot: PlotContent) -> _Series:
    runs = sample.runs if plot.each_run else sample.runs[:0]
    if plot.band == "quartiles":
        band = np.array([sample.quantile(0.25), sample.quantile(0.75)])
        return _Series(sample.median[None], band, runs)
    band = sample.mean + np.outer([-1, 1], sample.half_width)
    return _Series(sample.mean[None], band[:0] if plot.band == "none" else band, runs)


def _y_label(record: ExperimentRecord, kind: str) -> str:
    return {
        "gain": "reward per step so far" if record.is_episodic else "empirical gain",
        "regret_per_episode": "regret/episode so far",
        "policy_value": f"{'value' if record.is_episodic else 'gain'} of the greedy policy",
        "sweep": f"final {measure_name(record.main_measure)}",
    }.get(kind, measure_name(kind))


def _value_axis(axes: Axes, series: list[_Series], optimum: float, size: float) -> list[_Series]:
    """Scales the axis for policies that lose very much. Returns the series with −∞ on a floor."""
    drawn = np.concatenate([part.ravel() for each in series for part in each] + [[optimum]])
    low, high = drawn[np.isfinite(drawn)].min(), drawn[np.isfinite(drawn)].max()
    if low < -_FAR * size < 0:
        axes.set_yscale("symlog", linthresh=10 ** np.floor(np.log10(size)))
    if not np.isneginf(drawn).any():
        return series
    scale = axes.yaxis.get_transform()
    bottom, top = scale.transform(np.array([low, high]))
    span = top - bottom or abs(top) or 1.0
    places = np.array([bottom] * 3 + [top]) + span * np.array([-0.2, -0.13, -0.05, 0.05])
    edge, floor, least, most = scale.inverted().transform(places)
    axes.set_ylim(edge, most)
    ticks = [tick for tick in axes.get_yticks() if least <= tick <= most]
    labels = [f"{tick:g}".replace("-", "−") for tick in np.round(ticks, 12) + 0.0]
    axes.set_yticks([floor, *ticks], ["−∞", *labels])
    axes.yaxis.set_minor_locator(NullLocator())
    axes.axhspan(edge, least, color="black", alpha=0.05, linewidth=0)
    return [_Series(*(np.maximum(part, floor) for part in each)) for each in series]


def _step_axis(axes: Axes, plot: PlotContent) -> tuple[Floats, slice]:
    steps = np.array(plot.curves.record.checkpoints, float)
    axes.set_xlabel("steps")
    if plot.log_x:
        axes.set_xscale("log")
        axes.margins(x=0)
        return steps, slice(None)
    axes.set_xlim(0, steps[-1])
    axes.xaxis.set_major_locator(MaxNLocator(5, steps=[1, 2, 2.5, 5, 10], integer=True))
    axes.xaxis.set_major_formatter(EngFormatter(sep=""))
    if plot.kind not in ("gain", "regret_per_episode") and not plot.log_y:
        return steps, slice(None)
    # Earlier checkpoints have no width here, and their noise would set the range of the y axis.
    shown = slice(int(np.searchsorted(steps, steps[-1] / 100)), None)
    return steps[shown], shown


def _sweep_axis(axes: Axes, plot: PlotContent, groups: list[Group]) -> tuple[Floats, list[Group]]:
    name = plot.curves.record.swept[0]
    values = [group.coordinates[name] for group in groups]
    axes.set_xlabel(name, **PLAIN)
    if any(type(value) not in (int, float) for value in values):
        axes.set_xticks(range(len(values)), list(map(param_text, values)), **PLAIN)
        axes.margins(x=0.2)
        return np.arange(len(values), dtype=float), groups
    if plot.log_x and min(values) > 0:
        axes.set_xscale("log")
        if max(values) < 100 * min(values):  # where matplotlib's own labels run into each other
            axes.xaxis.set_minor_locator(NullLocator())
            axes.xaxis.set_major_locator(LogLocator(subs=(1, 2, 5)))
            axes.xaxis.set_major_formatter("{x:g}")
    elif plot.log_x:
        axes.set_xscale("symlog", linthresh=min(filter(None, map(abs, values)), default=1))
    elif np.all(np.diff(np.sort(values)) > np.ptp(values) / 10):
        axes.set_xticks(values)
    else:
        axes.xaxis.set_major_locator(MaxNLocator(6, integer=all(type(v) is int for v in values)))
    return np.sort(values).astype(float), [groups[index] for index in np.argsort(values)]


def _log_y(axes: Axes, levels: Floats) -> None:
    """Makes the y axis logarithmic. The means set its range, since a band may go below zero."""
    positive = levels[levels > 0]
    if positive.size < levels.size / 2:
        return  # It would hide most of the plot.
    top = axes.get_ylim()[1]
    axes.set_ylim(max(positive.min() / 1.5, positive.max() / 1e6), top * 1.3)
    axes.set_yscale("log")
