"""The numbers of a finished experiment."""

import hashlib
import math
from copy import deepcopy
from typing import Any, NamedTuple

import numpy as np

from rmlang.arrays import Floats, Int32s, Int64s
from rmlang.experiments.record import Record
from rmlang.experiments.statistics import half_width


class LastPolicies(NamedTuple):
    """Of one setting's runs."""

    policy: Int32s  # [algorithms, runs, Q, O]
    visits: Int64s  # [algorithms, runs, Q, O, A]


class Curves(NamedTuple):
    record: Record
    # Each of `record.measures` is [settings, algorithms, runs, checkpoints]. NaN stands for blank.
    measures: dict[str, Floats]
    last: list[LastPolicies]  # by setting, if policies were evaluated

    @classmethod
    def blank(cls, record: Record) -> "Curves":
        shape, last = (*record.shape, len(record.checkpoints)), []
        for setting in record.settings if record.options.evaluate else ():
            states = (*record.shape[1:], setting.machine_states, setting.observations)
            visits = np.zeros((*states, setting.actions), np.int64)
            last.append(LastPolicies(np.zeros(states, np.int32), visits))
        return cls(record, {name: np.zeros(shape) for name in record.measures}, last)

    def curve(self, name: str, at: slice = slice(None)) -> Floats:
        """A measure, or what follows from one, at some of the checkpoints."""
        if name in self.measures:
            return self.measures[name][..., at]
        steps, reward = np.array(self.record.checkpoints[at]), self.measures["reward"][..., at]
        gains = np.array([setting.gain or 0.0 for setting in self.record.settings])
        derived: Floats = (
            gains[:, None, None, None] * steps - reward if name == "regret" else reward / steps
        )
        return derived

    def final(self, name: str) -> Floats:
        return self.curve(name, slice(-1, None))[..., 0]

    def checksum(self) -> str:
        """Of the values and not their spelling, so any lossless way of saving them keeps it."""
        digest = hashlib.sha256()
        for name in self.record.columns:
            if name != "empirical_gain":
                values = np.where(np.isnan(self.curve(name)), -1.0, self.curve(name))
                digest.update((values + 0.0).astype("<f8").tobytes())  # −0 + 0 is 0
        return digest.hexdigest()

    def summary(self) -> dict[str, Any]:
        """What `learn --json` prints."""
        record = self.record
        finals = {name: self.final(name) for name in record.columns}
        settings = [
            {
                "params": deepcopy(setting.params),
                "objective": setting.objective,
                "gain": setting.gain,
                "value": setting.optimal_value,
                "results": {
                    entrant.name: self._figures(s, a, {k: v[s, a] for k, v in finals.items()})
                    for a, entrant in enumerate(record.algorithms)
                },
            }
            for s, setting in enumerate(record.settings)
        ]
        body = {"swept": [*record.swept], "settings": settings} if record.swept else settings[0]
        return {**record.options._asdict(), **body}

    def _figures(self, setting: int, algorithm: int, runs: dict[str, Floats]) -> dict[str, Any]:
        seconds, learners = self.record.seconds, self.record.settings[setting].learners
        figures = {
            "regret": float(runs["regret"].mean()),
            "regret_ci95": _interval(runs["regret"]),
            "regrets": runs["regret"].tolist(),
            "gap_regret": float(runs["gap_regret"].mean()),
            "gap_regret_ci95": _interval(runs["gap_regret"]),
            "empirical_gain": float(runs["reward"].mean()) / self.record.options.steps,
            "episodes": _finite(runs["episodes"].mean()),
            "seconds": seconds[setting][algorithm] if seconds else None,
            "options": deepcopy(learners[algorithm].options) if learners else None,
            "guarantee": learners[algorithm].guarantee if learners else None,
        }
        if "policy_value" in runs:
            values = runs["policy_value"]
            figures["policy_value"] = _finite(values.mean())
            figures["policy_value_ci95"] = _interval(values) if np.isfinite(values).all() else None
            figures["policy_values"] = [_finite(value) for value in values]
        return figures


def _interval(samples: Floats) -> float | None:
    width = half_width(samples)
    return None if width is None else float(width)


def _finite(value: float) -> float | None:
    """JSON has no other numbers."""
    return float(value) if math.isfinite(value) else None
