"""An experiment in a few lines of text, for the terminal, notebooks and the report."""

import math

import numpy as np

from rmlang.analysis.gain import gain_text
from rmlang.arrays import Floats
from rmlang.experiments.curves import Curves
from rmlang.experiments.record import Record, param_text

_BARS = "▁▂▃▄▅▆▇█"
_BAR_COUNT = 10


def headline(record: Record) -> str:
    steps, runs, seed, delta, unknown_rewards, episode_limit, _ = record.options
    parts = [
        f"{_counted(runs, 'run')} of {_counted(steps, 'step')}",
        f"seed {seed}",
        f"delta {delta}",
    ]
    if unknown_rewards:
        parts.append("unknown rewards")
    if episode_limit:
        parts.append(f"episodes of at most {_counted(episode_limit, 'step')}")
    if not record.swept:
        parts.insert(0, f"{optimum_name(record)} {_optimum_text(record.settings[0].optimal_value)}")
    if record.is_episodic:
        objectives = dict.fromkeys(setting.objective for setting in record.settings)
        parts.insert(0, next(iter(objectives)) if len(objectives) == 1 else "discounted")
    return f"{record.title}: {', '.join(parts)}"


def optimum_name(record: Record) -> str:
    return "optimal value" if record.is_episodic else "optimal gain"


def _optimum_text(value: float) -> str:
    return gain_text(value) if abs(value) >= 1e6 else f"{value:.6g}"


def _counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"


def comparison(curves: Curves, shapes: bool = False) -> tuple[list[str], list[list[str]], str]:
    """The header, the rows, and `l` or `r` for each column. `shapes` draws the gap regret."""
    record = curves.record
    summary = curves.summary()
    losses = curves.curve("gap_regret").mean(axis=2) if shapes else None
    rows = []
    for s, setting in enumerate(summary.get("settings", [summary])):
        swept = [param_text(setting["params"][name]) for name in record.swept]
        gains = [each["empirical_gain"] for each in setting["results"].values()]
        gains.append(setting["gain"] or 0.0)
        gain_places = _decimals(max(map(abs, gains)), 4)
        for a, (name, figures) in enumerate(setting["results"].items()):
            width, seconds = figures["regret_ci95"], figures["seconds"]
            places = _places(figures["regret"], width)
            row = [*swept, _optimum_text(setting["value"])] if swept else []
            row += [
                name,
                f"{figures['regret']:,.{places}f}",
                "" if width is None else f"± {width:,.{places}f}",
                _rounded(figures["gap_regret"]),
                f"{figures['empirical_gain']:,.{gain_places}f}",
                *([_value_text(figures["policy_value"])] if record.options.evaluate else []),
                "" if figures["episodes"] is None else f"{figures['episodes']:,.0f}",
                "" if seconds is None else _rounded(seconds, digits=2),
            ]
            rows.append(row if losses is None else [*row, _shape(record, losses[s, a])])
    lead = [*record.swept, optimum_name(record)] if record.swept else []
    rest = ["regret", "95%", "gap regret", "gain", *["policy value"] * record.options.evaluate]
    rest += ["episodes", "seconds, all runs"]
    sides = "r" * len(lead) + "l" + "r" * len(rest) + "l" * shapes
    return [*lead, "algorithm", *rest, *["over time"] * shapes], rows, sides


def _value_text(value: float | None) -> str:
    """A policy that loses for ever has no finite value."""
    return "-inf" if value is None else _rounded(value, digits=4)


def _rounded(value: float, digits: int = 3) -> str:
    """At least `digits` significant digits, with no exponent."""
    return f"{value:,.{_decimals(value, digits)}f}"


def _decimals(value: float, digits: int) -> int:
    size = abs(value)
    return min(12, max(0, digits - 1 - math.floor(math.log10(size)))) if size > 1e-12 else 0


def _places(mean: float, width: float | None) -> int:
    """Enough for three digits of the mean or the interval, whichever is larger."""
    return _decimals(max(abs(mean), width or 0), 3)


def _shape(record: Record, regret: Floats) -> str:
    """A flat end says that the learner has learnt; a ramp, that it is still losing."""
    steps = np.linspace(0, record.options.steps, _BAR_COUNT + 1)[1:]
    heights = np.interp(steps, record.checkpoints, regret)
    levels = np.rint(heights / (heights.max() or 1) * (len(_BARS) - 1)).astype(int)
    return "".join(_BARS[level] for level in levels)
