"""Compiling the step-by-step loop together with a learner's methods."""

from contextlib import suppress
from functools import cache
from typing import Any

from numba import NumbaError

from rmlang.arrays import Int64s
from rmlang.jit import Kernel
from rmlang.learners.compiling.errors import short_compile_errors
from rmlang.learners.compiling.objects import compiled_copy, promoted_attributes
from rmlang.learners.protocol import Problem
from rmlang.learners.step_loop import take_every_step
from rmlang.simulation.run import Run

_allocating: set[type] = set()  # the classes that have been found to make arrays


@cache
def loop_for(kind: type) -> Kernel[..., Any]:
    def take_steps(learner: Any, run: Run, labels: Any, evaluated: Int64s | None) -> Any:
        return take_every_step(learner, run, labels, evaluated)

    return Kernel(take_steps, True, [kind, Problem, compiled_copy])


def compile_loop(learner: Any, run: Run, labels: Any, evaluated: Int64s | None) -> bool:
    """Compiles the loop, and says whether the learner makes arrays, which halves its speed."""
    kind: type = type(learner)

    def attempt(allocates: bool) -> bool:
        # Compiling may show that some integer attributes must be floats, and then starts over.
        idle, known = run._replace(clock=run.clock.copy(), checkpoints=run.checkpoints[:0]), -1
        while known < promoted_attributes():
            known = promoted_attributes()
            with compiled_copy(learner, allocates) as copy:
                loop_for(kind)(copy, idle, labels, evaluated)
        return allocates

    if kind not in _allocating:
        # numba reports a need for its runtime as a RuntimeError.
        with suppress(NumbaError, RuntimeError):
            return attempt(allocates=False)
        _allocating.add(kind)
    hint = "without `@rmlang.compiled`, it runs as ordinary Python"
    with short_compile_errors(kind.__name__, learner.act.__code__, hint):
        return attempt(allocates=True)
