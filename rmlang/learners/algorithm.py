"""What every learner is: a value with options, which makes seeded runs on a task."""

from abc import ABC, abstractmethod
from hashlib import blake2b
from inspect import Parameter
from typing import Any, NamedTuple, Self

import numpy as np
from attrs import evolve

from rmlang.arrays import Int64s
from rmlang.ir.objective import Objective
from rmlang.learners.options import checked, described, parameters_of
from rmlang.learners.policy_curves import evaluate_policies
from rmlang.model.task import Task
from rmlang.objectives.results import Optimum
from rmlang.planning.rewards import offset_of
from rmlang.simulation.environment import Environment
from rmlang.simulation.run import NEVER, STOP, TOTALS, Run, Scoring, new_run, new_signals

# A run's curves and last policy, by name.
Measures = dict[str, np.ndarray[Any, Any]]


class Conditions(NamedTuple):
    """The task and the options that all algorithms share in one setting of an experiment."""

    task: Task
    objective: Objective
    optimum: Optimum
    steps: int
    delta: float = 0.05
    unknown_rewards: bool = False
    episode_limit: int | None = None
    evaluate: bool = False
    model: int = 0  # The model's index goes into the seed, so that models get independent runs.

    @property
    def discount(self) -> float | None:
        """The objective's discount: None under average reward, and 1 for a total."""
        return None if self.objective.kind == "average" else self.objective.discount

    @property
    def offset(self) -> float:
        return offset_of(self.task.table.mean) if self.discount is None else 0.0


class Runner(ABC):
    """Runs of one algorithm under one set of conditions. Threads may share it."""

    run_bytes: int  # the memory that a run may need
    in_python = False  # Such runs hold the GIL, and need not be safe beside each other.

    def __init__(self, conditions: Conditions, environment: Environment) -> None:
        self.conditions, self.environment = conditions, environment
        optimum, states = conditions.optimum, conditions.task.product.states
        size = environment.machine_states * environment.observations
        gaps, values = np.zeros((size, environment.actions)), np.zeros(size)
        gaps[states] = optimum.gaps
        if conditions.discount is not None:
            values[states] = optimum.values
        self.scoring = Scoring(
            gaps,
            values,
            conditions.discount is not None,
            conditions.discount or 0.0,
            conditions.offset,
            conditions.episode_limit or NEVER,
        )

    @abstractmethod
    def play(self, run: Run, rng: np.random.Generator) -> None:
        """Take all the run's steps, unless it is stopped."""

    def warm_up(self) -> None:
        """Load or compile the kernels, so that no run's time includes it."""
        self.run(0, 0, np.zeros(1, np.int64))

    def run(
        self, seed: int, number: int, checkpoints: Int64s, signals: Int64s | None = None
    ) -> Measures:
        model = f" {self.conditions.model}" if self.conditions.model else ""
        digest = blake2b(f"{seed} {number}{model}".encode(), digest_size=24).digest()
        run = new_run(
            self.environment,
            self.scoring,
            int.from_bytes(digest[:8], signed=True),
            np.array(checkpoints, np.int64),
            new_signals() if signals is None else signals,
            self.conditions.evaluate,
        )
        self.play(run, np.random.default_rng(int.from_bytes(digest[8:])))
        measures = dict(zip(TOTALS, run.totals.T, strict=True))
        if not self.scoring.is_episodic:
            del measures["regret"], measures["regret_per_episode"]  # The reward gives the regret.
        if self.conditions.evaluate and not run.signals[STOP]:
            measures |= evaluate_policies(self.conditions.task, self.conditions.objective, run)
        return measures


class Algorithm(ABC):
    """A learner with its options.

    Subclasses are frozen attrs classes. A field annotated by `number` or `switch` is an option.
    """

    @abstractmethod
    def prepare(self, conditions: Conditions) -> Runner: ...

    def __attrs_post_init__(self) -> None:
        checked(type(self).__name__, self.parameters(), self.options())

    def parameters(self) -> dict[str, Parameter]:
        return {name: p for name, p in parameters_of(type(self)).items() if described(p)}

    def options(self) -> dict[str, object]:
        return {name: getattr(self, name) for name in self.parameters()}

    def with_options(self, name: str, options: dict[str, object]) -> Self:
        """A copy with these options changed. `name` is what errors call the learner."""
        return evolve(self, **checked(name, self.parameters(), options))  # type: ignore[misc]

    def keeps_proof_of(self, original: "Algorithm") -> bool:
        """Whether a regret bound for `original` holds for this too, up to constants."""
        return self == original
