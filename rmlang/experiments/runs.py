"""Finished runs, as they travel from an executor to the results and the disk."""

import time
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from rmlang.arrays import Floats, Int64s
from rmlang.learners.algorithm import Measures, Runner
from rmlang.learners.policy_curves import warm_up_evaluation

Key = tuple[int, int, int]  # setting, algorithm, run


class Finished(NamedTuple):
    """One run, with the times at which it began and ended."""

    key: Key
    period: tuple[float, float]
    measures: Measures


class Batch(NamedTuple):
    """Several finished runs, as flat arrays."""

    keys: Int64s  # [runs, 3]
    periods: Floats  # [runs, 2]: when each began and ended, in seconds since the epoch
    measures: Measures  # Each is flat, with one run's after another's.

    @classmethod
    def of(cls, runs: Sequence[Finished]) -> "Batch":
        keys, periods, measures = zip(*runs, strict=True)
        joined = {name: np.concatenate([m[name] for m in measures], None) for name in measures[0]}
        return cls(np.array(keys), np.array(periods), joined)


def warm_up(runner: Runner) -> None:
    """Loads or compiles the kernels that the runs need, so that no run's time includes that."""
    runner.warm_up()
    conditions = runner.conditions
    if conditions.evaluate:
        warm_up_evaluation(conditions.task, conditions.objective, conditions.optimum.policy)


def timed_run(
    runner: Runner, key: Key, seed: int, checkpoints: Int64s, signals: Int64s
) -> Finished:
    began, clock = time.time(), time.perf_counter()
    measures = runner.run(seed, key[2], checkpoints, signals)
    return Finished(key, (began, began + (time.perf_counter() - clock)), measures)


def busy_seconds(periods: Floats) -> float:
    """The length of the time during which at least one of the periods was under way."""
    began, ended = periods[np.argsort(periods[:, 0])].T
    covered_until = np.maximum.accumulate(np.append(began[0], ended[:-1]))
    return float(np.maximum(ended - np.maximum(began, covered_until), 0).sum())
