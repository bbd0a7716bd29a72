"""The figures of an experiment at its last step, and paired comparisons."""

import math
from copy import deepcopy
from typing import Any, NamedTuple

import numpy as np

from rmlang.arrays import Floats
from rmlang.diagnostics import bad_option
from rmlang.experiments.curves import Curves, Group
from rmlang.experiments.record import MODEL, ExperimentRecord
from rmlang.experiments.statistics import Sample


class Difference(NamedTuple):
    """One algorithm's figure less another's, run by run."""

    mean: float
    ci95: float | None  # half the width of its 95% interval; None for one run
    median: float
    # The numbers of runs in which the first algorithm's figure is lower, and is higher.
    lower: int
    higher: int

    @property
    def interval(self) -> tuple[float, float] | None:
        return None if self.ci95 is None else (self.mean - self.ci95, self.mean + self.ci95)


def default_measure(record: ExperimentRecord) -> str:
    """What a comparison takes if it is not told. For episodes, any choice can rank backwards."""
    if record.is_episodic:
        raise bad_option(
            f"under `{record.objectives[0]}`, name the measure to compare: policy_value is exact "
            "and needs --evaluate, and regret_per_episode and gap_regret each suit some tasks"
        )
    return "regret"


def difference(curves: Curves, group: Group, first: str, second: str, measure: str) -> Difference:
    """The first algorithm's final measure less the second's, paired by run."""
    measures = [name for name in curves.record.columns if name != "episodes"]
    if measure not in measures:
        raise bad_option(f"these results can compare {', '.join(measures)}, and not {measure!r}")
    values = curves.final(measure)
    a, b = (group.sample(values, curves.algorithm_index(name)).values for name in (first, second))
    if not np.isfinite([a, b]).all():
        raise bad_option(f"some runs have no finite {measure}, so there is no mean difference")
    gaps = Sample(a - b)
    counts = int((a < b).sum()), int((a > b).sum())
    return Difference(float(gaps.mean), finite(gaps.half_width), float(gaps.median), *counts)


def summary(curves: Curves) -> dict[str, Any]:
    """What `learn --json` prints."""
    record = curves.record
    finals = {name: curves.final(name) for name in record.columns}
    settings = [_setting(curves, group, finals) for group in curves.groups()]
    head: dict[str, Any] = record.options._asdict()
    if record.models:
        head |= {"models": [model.name for model in record.models], "pooled": curves.is_pooled}
    return head | ({"swept": [*record.swept], "settings": settings} if curves.axes else settings[0])


def _setting(curves: Curves, group: Group, finals: dict[str, Floats]) -> dict[str, Any]:
    record = curves.record
    first, *others = settings = [record.settings[s] for s in group.settings]
    results = {}
    for a, name in enumerate(record.names):
        figures = _figures({k: group.sample(values, a) for k, values in finals.items()})
        seconds = record.seconds and sum(record.seconds[s][a] for s in group.settings)
        learners = [setting.learners[a] for setting in settings if setting.learners]
        results[name] = figures | {
            "seconds": seconds,
            "options": deepcopy(_common([learner.options for learner in learners])),
            "guarantee": _common([learner.guarantee for learner in learners]),
        }
    params = {k: v for k, v in first.params.items() if all(s.params.get(k) == v for s in others)}
    return {
        **({MODEL: group.coordinates[MODEL]} if record.models and not curves.is_pooled else {}),
        "params": deepcopy(params),
        "objective": _common([setting.objective for setting in settings]),
        "gain": None if record.is_episodic else curves.optimum(group),
        "value": curves.optimum(group),
        "results": results,
    }


def _figures(samples: dict[str, Sample]) -> dict[str, Any]:
    regret = samples["regret"]
    figures = {
        "regret": float(regret.mean),
        "regret_ci95": finite(regret.half_width),
        "regret_median": float(regret.median),
        "regret_worst": float(regret.runs.max()),
        "regrets": regret.runs.tolist(),
        "gap_regret": float(samples["gap_regret"].mean),
        "gap_regret_ci95": finite(samples["gap_regret"].half_width),
        "empirical_gain": float(samples["empirical_gain"].mean),
        "episodes": finite(samples["episodes"].mean),
    }
    if per_episode := samples.get("regret_per_episode"):
        figures["regret_per_episode"] = float(per_episode.mean)
        figures["regret_per_episode_ci95"] = finite(per_episode.half_width)
    if value := samples.get("policy_value"):
        figures["policy_value"] = finite(value.mean)
        figures["policy_value_ci95"] = finite(value.half_width)
        figures["policy_value_median"] = finite(value.median)
        figures["policy_values"] = list(map(finite, value.runs))
    return figures


def _common(values: list[Any]) -> Any:
    """The value that all pooled settings share, or else None."""
    return values[0] if values and values.count(values[0]) == len(values) else None


def finite(value: float | Floats) -> float | None:
    """The value, or None if it is infinite or NaN, which JSON cannot hold."""
    return float(value) if math.isfinite(value) else None
