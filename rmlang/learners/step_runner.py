"""Runs of a learner that acts and observes at every step. One loop serves, compiled or not."""

import operator
from contextlib import suppress
from functools import cache
from inspect import Parameter, signature
from itertools import compress
from typing import Any, Self

import numpy as np
from attrs import evolve, field, frozen

from rmlang import limits
from rmlang.arrays import Int64s
from rmlang.diagnostics import bad_option, error
from rmlang.jit import Kernel, for_python, is_disabled, routine, signed
from rmlang.learners.algorithm import Algorithm, Conditions, Measures, Runner
from rmlang.learners.compiled_errors import short_compile_errors
from rmlang.learners.options import checked
from rmlang.learners.protocol import COMPILED, Problem, Step, as_action
from rmlang.learners.user_code import definition_span
from rmlang.simulation.environment import (
    build_environment,
    draw_effect,
    draw_transition,
    environment_bytes,
    step_machine,
)
from rmlang.simulation.randomness import draw_noise
from rmlang.simulation.run import (
    STEPS_DONE,
    STOP,
    Run,
    add_to_return,
    record_checkpoint,
    start_episode,
)

_allocating: set[type] = set()  # the compiled classes that have been found to make arrays
# A compiled run that fails within so many steps is repeated in Python, to find the line.
_MOST_STEPS_REPEATED = 300_000


@routine
def take_every_step(learner: Any, run: Run, labels: Any, evaluated: Int64s | None) -> Any:
    """Returns what `act` gave, if it was no action. `greedy` is asked in `evaluated` states."""
    environment, scoring, clock, signals = run.environment, run.scoring, run.clock[0], run.signals
    responses, observations = environment.responses, environment.observations
    start_episode(run)
    machine_state, observation = 0, clock.state
    for checkpoint in run.checkpoints:
        while clock.time < checkpoint:
            action = as_action(learner.act(machine_state, observation))
            if signals[STOP] or not 0 <= action < environment.actions:
                return action
            transition = draw_transition(environment, clock.key, clock.time, observation, action)
            outcome = signed(environment.successor[transition])
            letter = signed(environment.letter[transition])
            effect = draw_effect(responses, clock.key, clock.time, machine_state, letter)
            target, slot = step_machine(responses, effect, observation, action)
            reward = responses.mean[slot]
            if scoring.is_episodic:
                add_to_return(clock, reward, scoring.discount)
            if environment.is_noisy[slot]:
                kinds, sizes = environment.noise_kind, environment.noise_size
                reward += draw_noise(kinds, sizes, clock.key, slot, run.payments[slot])
                run.payments[slot] += 1

            clock.reward += reward - scoring.baseline
            clock.gap_regret += scoring.gaps[clock.state, action]
            if evaluated is not None:
                run.visits[clock.state, action] += 1
            signals[STEPS_DONE] = clock.time = clock.time + 1
            finished = target >= environment.machine_states
            truncated = not finished and clock.time == clock.truncation
            if finished or truncated:
                start_episode(run)
                target, arrival = 0, clock.state
            else:
                clock.state, arrival = target * observations + outcome, outcome
            step = Step(
                machine_state, observation, action, reward, target, arrival,
                outcome, labels[letter], finished, truncated,
            )  # fmt: skip
            learner.observe(step)
            machine_state, observation = target, arrival
        if evaluated is not None:
            for state in evaluated:
                best = learner.greedy(state // observations, state % observations)
                run.policies[clock.checkpoint, state] = as_action(best)
        record_checkpoint(run)
    return None


@frozen
class StepLearner(Algorithm):
    """A class with `act` and `observe`, and the options to make it with."""

    kind: type
    given: dict[str, object] = field(factory=dict, hash=False)

    def __attrs_post_init__(self) -> None:
        for method in ("act", "observe"):
            if not callable(getattr(self.kind, method, None)):
                raise bad_option(f"{self.kind.__name__} is no learner: it has no `{method}` method")

    def parameters(self) -> dict[str, Parameter]:
        """Those after `problem` and `rng`. With `**options`, those of its base class too."""
        found: dict[str, Parameter] = {}
        for cls in (cls for cls in self.kind.__mro__[:-1] if "__init__" in vars(cls)):
            own = list(signature(vars(cls)["__init__"]).parameters.values())
            fixed = [each for each in own if each.kind <= each.POSITIONAL_OR_KEYWORD][:3]
            found = {name: p for name, p in found.items() if p.kind != p.VAR_KEYWORD}
            found = {
                p.name: p for p in own if p not in fixed and p.kind != p.VAR_POSITIONAL
            } | found
            if own[-1].kind != Parameter.VAR_KEYWORD:
                break
        return found

    def options(self) -> dict[str, object]:
        defaults = {n: p.default for n, p in self.parameters().items() if p.default is not p.empty}
        return defaults | self.given

    def with_options(self, name: str, options: dict[str, object]) -> Self:
        return evolve(self, given=self.given | checked(name, self.parameters(), options))

    def prepare(self, conditions: Conditions) -> Runner:
        return StepRunner(conditions, self.kind, self.given)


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
        _require_usable(kind, options, conditions.evaluate)
        labelling, table = task.everywhere
        super().__init__(conditions, build_environment(world, labelling, table))
        self.problem = Problem(conditions)
        self.evaluated = np.array(task.product.states, np.int64) if conditions.evaluate else None
        self.in_python = not (compiles and getattr(kind, COMPILED, False)) or is_disabled()
        self._allocates: bool | None = None
        self.labels: Any
        if self.in_python:
            rows = labelling.letters.tolist()
            self.labels = [frozenset(compress(world.labels, row)) for row in rows]
        else:
            from rmlang.learners.compiled_values import label_sets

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
        learner = self.kind(self.problem.for_run(int(run.clock["key"][0])), rng, **self.options)
        if self.in_python:
            evaluated = None if self.evaluated is None else self.evaluated.tolist()
            refused = take_every_step(_Checked(learner), for_python(run), self.labels, evaluated)
        else:
            refused = self._play_compiled(learner, run)
        if refused is not None and not run.signals[STOP]:
            hint = f"actions are 0 to {self.problem.actions - 1}"
            raise _no_action(self.kind, "act", refused, hint)

    def _play_compiled(self, learner: Any, run: Run) -> Any:
        from rmlang.learners.compiled_objects import compiled_copy

        if self._allocates is None:
            self._allocates = self._compile(learner, run)
        with compiled_copy(learner, self._allocates) as copy:
            try:
                return _compiled_loop(self.kind)(copy, run, self.labels, self.evaluated)
            except Exception as fault:
                raise _CompiledFault(fault, int(run.clock["time"][0])) from None

    def _compile(self, learner: Any, run: Run) -> bool:
        """Says whether the learner makes arrays. Code that does not is several times faster."""
        from numba import NumbaError

        from rmlang.learners.compiled_objects import compiled_copy, fractions_found

        def attempt(allocates: bool) -> bool:
            idle, known = run._replace(clock=run.clock.copy(), checkpoints=run.checkpoints[:0]), -1
            while known < fractions_found():
                known = fractions_found()
                with compiled_copy(learner, allocates) as copy:
                    _compiled_loop(self.kind)(copy, idle, self.labels, self.evaluated)
            return allocates

        if self.kind not in _allocating:
            # numba reports a need for its runtime as a RuntimeError.
            with suppress(NumbaError, RuntimeError):
                return attempt(allocates=False)
            _allocating.add(self.kind)
        hint = "without `@rmlang.compiled`, it runs as ordinary Python"
        with short_compile_errors(self.kind.__name__, learner.act.__code__, hint):
            return attempt(allocates=True)


@cache
def _compiled_loop(kind: type) -> Kernel[..., Any]:
    from rmlang.learners.compiled_objects import compiled_copy

    def loop(learner: Any, run: Run, labels: Any, evaluated: Int64s | None) -> Any:
        return take_every_step(learner, run, labels, evaluated)

    return Kernel(loop, True, [kind, Problem, compiled_copy])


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


def _require_usable(kind: type, options: dict[str, object], evaluate: bool) -> None:
    try:
        signature(kind).bind_partial("problem", "rng")
    except TypeError:
        message = f"{kind.__name__} is no learner: it needs `__init__(self, problem, rng)`"
        raise bad_option(message) from None
    try:
        signature(kind).bind("problem", "rng", **options)
    except TypeError as fault:
        raise bad_option(f"{kind.__name__} cannot be made: {fault}") from None
    if evaluate and not callable(getattr(kind, "greedy", None)):
        raise bad_option(
            f"to be evaluated, {kind.__name__} needs a method `greedy(machine_state, observation)`"
        )
