"""The options of an experiment, checked once for the command line and the API."""

import math
from decimal import Decimal, InvalidOperation
from typing import Any, NamedTuple

from rmlang.diagnostics import bad_option

# Up to this, counts of steps are exact as floats.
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


def checked_options(*values: Any, **named: Any) -> Options:
    """The `Options` with these values, which may be numbers or their text."""
    given = Options(*values, **named)
    delta, limit = _number(given.delta), given.episode_limit
    if delta is None or not 0 < float(delta) < 1:
        raise bad_option(f"delta must be a number strictly between 0 and 1, not {given.delta!r}")
    for name in "unknown_rewards", "evaluate":
        if (switch := getattr(given, name)) not in (True, False):
            raise bad_option(f"{name} must be True or False, not {switch!r}")
    return Options(
        whole_number("steps", given.steps),
        whole_number("runs", given.runs),
        whole_number("seed", given.seed, least=0, most=2**63 - 1),
        float(delta),
        bool(given.unknown_rewards),
        None if limit is None else whole_number("the episode limit", limit),
        bool(given.evaluate),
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
