"""An experiment that is ready to run, and where its runs go."""

from typing import NamedTuple, Protocol

import numpy as np

from rmlang.arrays import Int64s
from rmlang.diagnostics import Diagnostic
from rmlang.experiments.record import ExperimentRecord
from rmlang.experiments.runs import Batch
from rmlang.learners.algorithm import Algorithm, Conditions, Runner

REPORT_SECONDS = 0.1  # An executor tells its `Sink` of the progress so often.


class Plan(NamedTuple):
    """An experiment whose models are solved and whose learners are prepared."""

    record: ExperimentRecord
    conditions: list[Conditions]  # by setting
    # These are by setting and algorithm.
    algorithms: dict[tuple[int, int], Algorithm]
    runners: dict[tuple[int, int], Runner]
    repeats: dict[tuple[int, int], int]  # Each is an earlier setting that has the same runs.
    warnings: list[Diagnostic]
    # For each setting that is a plain MDP, this gives the feasible action that each [s, a] acts as.
    feasible: dict[int, Int64s]

    @property
    def checkpoints(self) -> Int64s:
        return np.array(self.record.checkpoints, np.int64)


class Sink(Protocol):
    """Takes the finished runs, and the progress of those under way, from an executor."""

    def accept(self, batch: Batch) -> None: ...

    def report(self, steps_under_way: int) -> None: ...
