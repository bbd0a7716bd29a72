"""Runs of a learner that acts and observes at every step."""

import operator
from itertools import compress
from typing import Any

import numpy as np

from rmlang import limits
from rmlang.arrays import Int64s
from rmlang.diagnostics import error
from rmlang.jit import for_python, is_disabled, is_ours
from rmlang.learners.algorithm import Conditions, Measures, Runner
from rmlang.learners.compiling.user_code import definition_span
from rmlang.learners.protocol import COMPILED, Problem
from rmlang.learners.step_loop import take_every_step
from rmlang.simulation.environment import (
    build_environment,
    environment_bytes,
)
from rmlang.simulation.run import (
    STOP,
    Run,
)

# A compiled run that fails within so many steps is repeated in Python, to find the line.
_MOST_STEPS_REPEATED = 300_000


class _CompiledFault(Exception):
    """An exception from compiled code, which has no traceback, and the steps taken before it."""


class StepRunner(Runner):
    def __init__(
        self, conditions: Conditions, kind: type, options: dict[str, object], compiles: bool = True
    ) -> None:
        task, world = conditions.task, conditions.task.world
        self.kind, self.options, self.run_bytes = kind, options, environment_bytes(task)
        subject = f"{kind.__name__} on world `{world.name}`"
        limits.LEARNER_BYTES.require(self.run_bytes, subject, world.span)
        labelling, table = task.everywhere
        super().__init__(conditions, build_environment(world, labelling, table))
        self.problem = Problem(conditions)
        self.evaluated = np.array(task.product.states, np.int64) if conditions.evaluate else None
        self.in_python = not (compiles and COMPILED in vars(kind)) or is_disabled()
        self._allocates: bool | None = None
        self.labels: Any
        if self.in_python:
            rows = labelling.letters.tolist()
            self.labels = [frozenset(compress(world.labels, row)) for row in rows]
        else:
            from rmlang.learners.compiling.stand_ins import label_sets

            self.labels = label_sets(world.labels, labelling.letters)

    def warm_up(self) -> None:
        if not self.in_python:
            super().warm_up()

    def run(
        self, seed: int, number: int, checkpoints: Int64s, signals: Int64s | None = None
    ) -> Measures:
        try:
            measures = super().run(seed, number, checkpoints, signals)
        except _CompiledFault as failed:
            fault, steps = failed.args
        else:
            measures["episodes"][:] = np.nan  # It makes no plans.
            return measures
        if steps <= _MOST_STEPS_REPEATED:
            uncompiled = StepRunner(self.conditions, self.kind, self.options, compiles=False)
            uncompiled.run(seed, number, np.append(checkpoints[checkpoints <= steps], steps + 1))
        message = f"{self.kind.__name__} raised {fault!r} after {steps:,} steps"
        raise error("learner-failed", message, hint="without `@rmlang.compiled`, it shows the line")

    def play(self, run: Run, rng: np.random.Generator) -> None:
        problem = self.problem.for_run(int(run.clock["key"][0]))
        learner = self.kind(problem, rng, **self.options)
        if is_ours(self.kind):
            # A tuple's length is part of its type, so each number of labels would compile anew.
            del problem.labels
        if self.in_python:
            evaluated = None if self.evaluated is None else self.evaluated.tolist()
            refused = take_every_step(_Checked(learner), for_python(run), self.labels, evaluated)
        else:
            refused = self._play_compiled(learner, run)
        if refused is not None and not run.signals[STOP]:
            hint = f"actions are 0 to {self.problem.actions - 1}"
            raise _no_action(self.kind, "act", refused, hint)

    def _play_compiled(self, learner: Any, run: Run) -> Any:
        from rmlang.learners.compiling.objects import compiled_copy
        from rmlang.learners.compiling.runs import compile_loop, loop_for

        if self._allocates is None:
            self._allocates = compile_loop(learner, run, self.labels, self.evaluated)
        with compiled_copy(learner, self._allocates) as copy:
            try:
                return loop_for(self.kind)(copy, run, self.labels, self.evaluated)
            except Exception as fault:
                raise _CompiledFault(fault, int(run.clock["time"][0])) from None


class _Checked:
    """An uncompiled learner, whose actions may be of any type."""

    def __init__(self, learner: Any) -> None:
        self._learner, self.observe = learner, learner.observe

    def act(self, machine_state: int, observation: int) -> int:
        return self._whole("act", self._learner.act(machine_state, observation))

    def greedy(self, machine_state: int, observation: int) -> int:
        return self._whole("greedy", self._learner.greedy(machine_state, observation))

    def _whole(self, method: str, action: Any) -> int:
        if not hasattr(action, "__index__"):
            raise _no_action(type(self._learner), method, action, "an action is a whole number")
        return operator.index(action)


def _no_action(kind: type, method: str, action: object, hint: str) -> Exception:
    message = f"{kind.__name__}.{method} returned {action!r}, which is no action"
    span = definition_span(getattr(kind, method))
    return error("bad-action", message, span, hint=hint)
