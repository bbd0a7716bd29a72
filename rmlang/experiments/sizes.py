"""How much an experiment keeps: its checkpoints, and the limits on its size."""

import math

import numpy as np

from rmlang import limits
from rmlang.arrays import Int64s
from rmlang.experiments.record import ExperimentRecord


def checkpoints(steps: int) -> Int64s:
    """The steps at which curves are kept.

    They are every hundredth of the horizon, and for log axes 1 to 9 times each power of ten.
    """
    even = {-(-steps * part // 100) for part in range(1, 101)}
    round_numbers = {digit * 10**power for digit in range(1, 10) for power in range(16)}
    return np.array(sorted(even | {step for step in round_numbers if step < steps}), np.int64)


def require_room(settings: int, algorithms: int, runs: int, points: int) -> None:
    subject = f"an experiment of {settings * algorithms * runs:,} runs"
    hint = "split it into several, with different seeds or params"
    limits.RUNS.require(settings * algorithms * runs, subject, hint=hint)
    limits.CURVE_POINTS.require(settings * algorithms * runs * points, subject, hint=hint)


def require_room_for_policies(record: ExperimentRecord) -> None:
    pairs = sum(s.machine_states * s.observations * (s.actions + 1) for s in record.settings)
    needed = 8 * pairs * math.prod(record.shape[1:]) * record.options.evaluate
    hint = "evaluate fewer runs at a time"
    limits.DENSE_BYTES.require(needed, "keeping each run's policy and visits", hint=hint)
