"""A learner's options: the parameters of its class, with their ranges in the annotations."""

import inspect
import math
from collections.abc import Callable, Mapping
from functools import cache
from numbers import Real
from typing import Annotated, Any, NamedTuple, TypeAlias

import numpy as np

from rmlang.diagnostics import bad_option, did_you_mean


class Option(NamedTuple):
    """What an option means, and which values it takes."""

    meaning: str
    expected: str
    accepts: Callable[[Any], bool]


def switch(meaning: str) -> Option:
    return Option(meaning, "True or False", lambda value: isinstance(value, bool | np.bool_))


def number(meaning: str, interval: str = "(-inf, inf)", optional: bool = False) -> Option:
    """An option that is a number in an `interval`, written as in mathematics: `[0, 1)`."""
    low, high = map(float, interval[1:-1].split(","))
    ends = [low] * (interval[0] == "[") + [high] * (interval[-1] == "]")

    def accepts(value: Any) -> bool:
        if isinstance(value, bool) or not isinstance(value, Real):
            return optional and value is None
        return bool(low < float(value) < high or value in ends)

    within = "" if low == -math.inf else f" in {interval.replace('inf', '∞')}"
    return Option(meaning, f"a number{within}", accepts)


Shared: TypeAlias = Annotated[
    bool, switch("Count on (o, a), for all machine states at once, and not on the product")
]
Growth: TypeAlias = Annotated[
    float, number("Plan again when a count has grown by this fraction of itself", "(0, 1000]")
]


@cache
def parameters_of(kind: type) -> dict[str, inspect.Parameter]:
    return dict(inspect.signature(kind, eval_str=True).parameters)


def described(parameter: inspect.Parameter) -> Option | None:
    notes = getattr(parameter.annotation, "__metadata__", ())
    return next((note for note in notes if isinstance(note, Option)), None)


def checked(
    learner: str, parameters: Mapping[str, inspect.Parameter], given: Mapping[str, object]
) -> dict[str, object]:
    """The given options. A whole number becomes a float where the default is one."""
    names = [name for name, each in parameters.items() if each.kind != each.VAR_KEYWORD]
    values = {}
    for name, value in given.items():
        if name in names:
            option = described(parameters[name])
            if option and not option.accepts(value):
                raise bad_option(f"{name} of {learner} must be {option.expected}, not {value!r}")
            if type(value) is int and isinstance(parameters[name].default, float):
                value = float(value)
        elif len(names) == len(parameters):
            known = f"its options are {', '.join(names)}" if names else "it has none"
            hint = did_you_mean(name, names)
            raise bad_option(f"{learner} has no option {name!r}; {hint or known}")
        values[name] = value
    return values
