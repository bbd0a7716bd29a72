"""What a labelling function sees of a Gymnasium environment."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field, fields
from inspect import signature
from typing import Any, TypeAlias

from rmlang.diagnostics import error

TERMINATED = "terminated"  # the label of a step on which the environment itself ends the episode


@dataclass(slots=True)
class Transition:
    """One step of an environment, with its own reward and termination.

    `env` is the environment that took the step, as it is afterwards.
    """

    observation: Any
    action: Any
    next_observation: Any
    reward: float
    terminated: bool
    info: dict[str, Any]
    env: Any = field(default=None, repr=False, compare=False)


Labeller: TypeAlias = Callable[[Transition], Iterable[str] | None]


def as_labeller(labels: Labeller) -> Labeller:
    """Checks that `labels` is a function of one step."""
    if not callable(labels):
        message = f"`labels` must be a function of one step, and not a {type(labels).__name__}"
        hint = 'as in: lambda step: {"goal": step.next_observation == 15}'
        raise error("bad-labelling", message, hint=hint)
    try:
        signature(labels).bind(None)
    except TypeError:
        message = "`labels` must be a function of one argument, the step"
        hint = f"a step has: {', '.join(part.name for part in fields(Transition))}"
        raise error("bad-labelling", message, hint=hint) from None
    return labels
