"""Potentials for shaping: a step pays r + γ·Φ(q') − Φ(q), with Φ = 0 once the episode is over."""

from collections.abc import Mapping
from math import isfinite
from numbers import Real

import numpy as np

from rmlang.diagnostics import did_you_mean, error
from rmlang.verify.stepping import Stepper


def shaping_potentials(
    stepper: Stepper, discount: float | None, given: Mapping[str, float] | str | None
) -> list[float]:
    """Φ for each state, the final ones too. Without a discount there is no shaping."""
    machine = stepper.machine
    if discount is None and given is not None:
        raise error("bad-option", "`potentials` need `shaping`, the agent's discount")
    if discount is None:
        given = {}
    elif isinstance(discount, bool) or not (isinstance(discount, Real) and 0 < discount <= 1):
        message = f"`shaping` is the agent's discount, such as 0.99, and not {discount!r}"
        raise error("bad-option", message)
    elif not isinstance(given, Mapping):
        if given not in (None, "+V", "-V"):
            message = f'`potentials` are "+V", "-V" or a dict from states to numbers, not {given!r}'
            raise error("bad-option", message)
        if discount == 1:
            raise error("bad-option", "shaping with the discount 1 needs `potentials` as a dict")
        given = _from_values(stepper, discount, given or "+V")
    for name, potential in given.items():
        if name not in machine.states:
            message = f"`{name}` is no state of `{machine.name}` that can have a potential"
            raise error("unknown-state", message, hint=did_you_mean(str(name), machine.states))
        if not (isinstance(potential, Real) and isfinite(potential)):
            raise error("bad-option", f"the potential of `{name}` is {potential!r}")
    return [float(given.get(name, 0)) for name in machine.states + machine.finals]


def _from_values(stepper: Stepper, discount: float, sign: str) -> dict[str, float]:
    from rmlang.objectives.shaping import machine_potentials

    states = stepper.machine.states
    choices = [stepper.choices(state) for state in range(len(states))]
    shape = len(states), max(map(len, choices)), max(len(m) for own in choices for m in own)
    target, chance, reward = np.zeros(shape, np.int64), np.zeros(shape), np.zeros(shape[:2])
    for state, own in enumerate(choices):
        for choice, moves in enumerate(own + own[:1] * (shape[1] - len(own))):
            for outcome, move in enumerate(moves):
                place = state, choice, outcome
                target[place], chance[place] = move.target, move.chance
                reward[state, choice] += move.chance * move.mean
    minus_values = machine_potentials(target, reward, discount, chance)
    return dict(zip(states, minus_values if sign == "-V" else 0 - minus_values, strict=True))
