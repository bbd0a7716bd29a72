"""An experiment as a table of text, for the terminal, notebooks, the report and LaTeX."""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from rmlang.analysis.gain import gain_text
from rmlang.arrays import Floats
from rmlang.diagnostics import counted
from rmlang.experiments.curves import Curves, Group
from rmlang.experiments.latex import latex_table
from rmlang.experiments.record import ExperimentRecord
from rmlang.experiments.statistics import Sample
from rmlang.experiments.summary import difference
from rmlang.tables import Table

_BARS = "▁▂▃▄▅▆▇█"
_BAR_COUNT = 10
# A mean misleads if it is so many times the median or the reverse, or if the worst run is so many.
_LOPSIDED, _OUTLYING = 1.25, 5


class _Cell(NamedTuple):
    column: str
    text: str
    side: str = "r"


def headline(curves: Curves) -> str:
    """The line above the table, with the model and the experiment's options."""
    record = curves.record
    steps, runs, seed, delta, unknown_rewards, episode_limit, _ = record.options
    parts = [
        f"{counted(runs, 'run')} of {counted(steps, 'step')}",
        f"seed {seed}",
        f"delta {delta}",
    ]
    if unknown_rewards:
        parts.append("unknown rewards")
    if episode_limit:
        parts.append(f"episodes of at most {counted(episode_limit, 'step')}")
    if not curves.axes:
        optimum = _optimum_text(curves.optimum(curves.groups()[0]))
        parts.insert(0, f"{'mean ' * curves.is_pooled}{optimum_name(record)} {optimum}")
    if record.is_episodic:
        parts.insert(0, objective_name(record))
    return f"{record.title}{', pooled' * curves.is_pooled}: {', '.join(parts)}"


def objective_name(record: ExperimentRecord) -> str:
    """The objective of all settings, which can differ only in their discounts."""
    return record.objectives[0] if len(record.objectives) == 1 else "discounted"


def optimum_name(record: ExperimentRecord) -> str:
    return "optimal value" if record.is_episodic else "optimal gain"


def measure_name(measure: str) -> str:
    return measure.replace("_per_", "/").replace("_", " ")


def _optimum_text(value: float) -> str:
    return gain_text(value) if abs(value) >= 1e6 else f"{value:.6g}"


def results_table(curves: Curves, sparklines: bool = False, for_paper: bool = False) -> Table:
    """A row for each setting and algorithm.

    `sparklines` sketches the gap regret. `for_paper` gives full names, and no running times.
    """
    record, groups, leading = curves.record, curves.groups(), curves.record.main_measure
    finals = {name: curves.final(name) for name in record.columns}
    algorithms = range(len(record.algorithms))
    everyone = [(group, a) for group in groups for a in algorithms]
    # Gap regret has no noise about zero, which would make a ratio of regrets meaningless.
    is_uneven = any(_mean_misleads(group.sample(finals["gap_regret"], a)) for group, a in everyone)
    has_infinite = not np.isfinite(finals.get("policy_value", 0)).all()
    has_plans = not np.isnan(finals["episodes"]).all()

    def cells(group: Group, a: int) -> Iterator[_Cell]:
        sample = {name: group.sample(values, a) for name, values in finals.items()}
        yield from _place_cells(curves, group)
        if curves.axes:
            yield _Cell(optimum_name(record), _optimum_text(curves.optimum(group)))
        algorithm, main = record.algorithms[a], sample[leading]
        yield _Cell("algorithm", algorithm.title if for_paper else algorithm.name, "l")
        yield from _mean_cells(leading, float(main.mean), float(main.half_width))
        if is_uneven:
            yield _Cell("median", _rounded(float(main.median)))
            yield _Cell("worst", _rounded(main.runs.max()))
        for other in "regret", "gap_regret":
            if other != leading:
                yield _Cell(measure_name(other), _rounded(float(sample[other].mean)))
        gains = finals["empirical_gain"][group.settings].mean(axis=(0, 2))
        size = max(np.abs(gains).max(), 0 if record.is_episodic else abs(curves.optimum(group)))
        name = "reward/step" if record.is_episodic else "gain"
        yield _Cell(name, f"{gains[a]:,.{_decimals(size, 4)}f}")
        if values := sample.get("policy_value"):
            yield _Cell("policy value", _mean_value_text(values))
            if is_uneven or has_infinite:
                yield _Cell("median value", _rounded(float(values.median), 4))
        if for_paper:
            return
        if has_plans:
            plans = float(sample["episodes"].mean)
            name = "plans" if record.is_episodic else "episodes"
            yield _Cell(name, "" if math.isnan(plans) else f"{plans:,.0f}")
        seconds = record.seconds and _rounded(sum(record.seconds[s][a] for s in group.settings), 2)
        yield _Cell("seconds, all runs", seconds or "")
        if sparklines:
            losses = group.sample(curves.curve("gap_regret"), a).mean
            yield _Cell("over time", _sparkline(record, losses), "l")

    return _table([list(cells(group, a)) for group, a in everyone])


def results_latex(curves: Curves) -> str:
    """The table for a paper. A setting's coordinates and optimum stand once for all its rows."""
    setting_columns = len(curves.axes) + bool(curves.axes)
    return latex_table(results_table(curves, for_paper=True), headline(curves), setting_columns)


def paired_table(curves: Curves, first: str, second: str, measure: str) -> Table:
    """The difference between two algorithms in each setting."""
    rows = []
    for group in curves.groups():
        found = difference(curves, group, first, second, measure)
        width = math.nan if found.ci95 is None else found.ci95
        rows.append([
            *_place_cells(curves, group),
            _Cell("difference", f"{first} less {second}", "l"),
            *_mean_cells(measure, found.mean, width),
            _Cell("median", _rounded(found.median)),
            _Cell("runs lower", f"{found.lower:,}"),
            _Cell("runs higher", f"{found.higher:,}"),
        ])  # fmt: skip
    return _table(rows)


def _table(rows: list[list[_Cell]]) -> Table:
    header, _, sides = zip(*rows[0], strict=True)
    return Table(header, [[cell.text for cell in row] for row in rows], "".join(sides))


def _place_cells(curves: Curves, group: Group) -> Iterator[_Cell]:
    for axis, value in group.coordinates.items():
        text = curves.record.coordinate_text(axis, value)
        yield _Cell(axis, text, "l" if isinstance(value, str) else "r")


def _mean_cells(measure: str, mean: float, width: float) -> Iterator[_Cell]:
    """A mean and its interval, with three digits of whichever is larger."""
    places = _decimals(np.fmax(abs(mean), width), 3)
    yield _Cell(measure_name(measure), f"{mean:,.{places}f}")
    yield _Cell("95%", "" if math.isnan(width) else f"± {width:,.{places}f}")


def _mean_misleads(losses: Sample) -> bool:
    """Whether the runs are so uneven that their mean alone would mislead."""
    mean, median, worst = float(losses.mean), float(losses.median), losses.runs.max()
    is_lopsided = max(mean, median) > _LOPSIDED * min(mean, median)
    return len(losses.runs) > 2 and worst > 1e-6 and (is_lopsided or worst > _OUTLYING * median)


def _mean_value_text(values: Sample) -> str:
    """The mean value of policies, or how many of them are worth −inf, which has no useful mean."""
    if infinite := int(np.isneginf(values.runs).sum()):
        return f"-inf in {infinite:,} of {len(values.runs):,}"
    return _rounded(float(values.mean), 4)


def _rounded(value: float, digits: int = 3) -> str:
    """The value with at least `digits` significant digits, and no exponent."""
    return "unknown" if math.isnan(value) else f"{value:,.{_decimals(value, digits)}f}"


def _decimals(value: float, digits: int) -> int:
    size = abs(value)
    if not 1e-12 < size < math.inf:
        return 0
    return min(12, max(0, digits - 1 - math.floor(math.log10(size))))


def _sparkline(record: ExperimentRecord, regret: Floats) -> str:
    """A curve as ten bars. It ends flat if the learner has learnt, and rises if it still loses."""
    steps = np.linspace(0, record.options.steps, _BAR_COUNT + 1)[1:]
    heights = np.interp(steps, record.checkpoints, regret)
    levels = np.rint(heights / (heights.max() or 1) * (len(_BARS) - 1)).astype(int)
    return "".join(_BARS[level] for level in levels)
