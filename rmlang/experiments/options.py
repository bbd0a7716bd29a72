"""The options of an experiment, checked once for the command line and the API."""

import math
from decimal import Decimal, InvalidOperation
from typing import NamedTuple

from rmlang.diagnostics import bad_option

# Counts of steps stay exact as floats.
_MOST = 10**15


class Options(NamedTuple):
    steps: int = 100_000
    runs: int = 10
    seed: int = 0
    delta: float = 0.05
    unknown_rewards: bool = False
    episode_limit: int | None = None
    evaluate: bool = False


DEFAULTS = Options()


def checked_options(
    steps: object,
    runs: object,
    seed: object,
    delta: object,
    unknown_rewards: object,
    episode_limit: object,
    evaluate: object,
) -> Options:
    """The options, from values that may be numbers or their text."""
    probability = _number(delta)
    if probability is None or not 0 < float(probability) < 1:
        raise bad_option(f"delta must be a number strictly between 0 and 1, not {delta!r}")
    for name, switch in ("unknown_rewards", unknown_rewards), ("evaluate", evaluate):
        if switch not in (True, False):
            raise bad_option(f"{name} must be True or False, not {switch!r}")
    return Options(
        whole_number("steps", steps),
        whole_number("runs", runs),
        whole_number("seed", seed, least=0, most=2**63 - 1),
        float(probability),
        bool(unknown_rewards),
        None if episode_limit is None else whole_number("the episode limit", episode_limit),
        bool(evaluate),
    )


def whole_number(name: str, value: object, least: int = 1, most: int = _MOST) -> int:
    """The value as an integer within bounds. `1e5`, `100_000` and `2.5e3` are all whole."""
    number = _number(value)
    if number is not None and number > most:
        raise bad_option(f"{name} must be at most {most:,}, not {value!r}")
    if number is None or number < least or number != math.floor(number):
        raise bad_option(f"{name} must be a whole number of at least {least}, not {value!r}")
    return int(number)


def _number(value: object) -> Decimal | None:
    try:
        number = Decimal(str(value))
    except InvalidOperation:
        return None
    return number if number.is_finite() else None
