"""Sweeps: several values for each of several params, crossed."""

import math
import re
from collections.abc import Iterable, Mapping, Sequence
from itertools import product

import numpy as np

from rmlang import limits
from rmlang.diagnostics import bad_option
from rmlang.experiments.calls import is_literal, literal, value_text

Sweep = Mapping[str, Iterable[object]]
Point = dict[str, object]  # A point of a sweep has one value for each name in it.


def crossed(sweep: Sweep | None) -> list[Point]:
    """Every combination, with the last param changing fastest. An empty sweep has one."""
    sweep = {} if sweep is None else sweep
    if not isinstance(sweep, Mapping):
        raise bad_option(f"a sweep maps each param's name to its values, unlike {sweep!r}")
    axes = [_values(name, values) for name, values in sweep.items()]
    limits.SWEEP_SETTINGS.require(math.prod(map(len, axes)), "the sweep")
    return [dict(zip(sweep, values, strict=True)) for values in product(*axes)]


def _values(name: str, values: object) -> Sequence[object]:
    if isinstance(values, str):
        values = _parsed(name, values)
        if "." in str(name) and not isinstance(values, range):
            values = [literal(str(text)) for text in values]
    if isinstance(values, range):
        values = values[: limits.SWEEP_SETTINGS.most + 1]
    if not isinstance(values, Iterable):
        raise bad_option(f"the sweep of {name} needs a list of values, not {values!r}")
    listed = [v.tolist() if isinstance(v, np.generic | np.ndarray) else v for v in values]
    if not listed:
        raise bad_option(f"the sweep of {name} has no values")
    for value in listed if "." in str(name) else ():
        if not is_literal(value):
            hint = "for other values, give each learner its own name in a dict"
            message = f"the sweep of {name} takes numbers, switches and text"
            raise bad_option(f"{message}, unlike {value_text(value)}; {hint}")
    return listed


def _parsed(name: str, text: str) -> Sequence[object]:
    """Splits `6,12,20`, `2..5` or `[0.1, 0.9],[0.5, 0.5]` into values that `-p` could take."""
    if ends := re.fullmatch(r"\s*(-?\d{1,18})\s*\.\.\s*(-?\d{1,18})\s*", text):
        return range(int(ends[1]), int(ends[2]) + 1)
    values, depth = [""], 0
    for character in text:
        depth += (character in "([") - (character in ")]")
        if character == "," and depth == 0:
            values.append("")
        else:
            values[-1] += character
    if not all(map(str.strip, values)):
        raise bad_option(f"the sweep of {name} has an empty value in {text!r}")
    return [value.strip() for value in values]


def split_point(point: Mapping[str, object]) -> tuple[dict[str, object], dict[str, object]]:
    """A combination's params of the spec, and its options of learners, such as `l1.scale`."""
    params = {name: value for name, value in point.items() if "." not in str(name)}
    return params, {name: value for name, value in point.items() if name not in params}
