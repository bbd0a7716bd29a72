"""The names of unfolded states, such as `picking[n=2, key=true]+safe`.

A name has one part for each machine of a sum. A part is a written state, then the values of that
machine's variables. The language reads such names, so a printed machine keeps them.
"""

import re
from collections.abc import Iterable
from functools import lru_cache


def with_values(state: str, values: Iterable[tuple[str, str]]) -> str:
    """A state's name with `values`, which pair each variable's name with its value's text."""
    listed = ", ".join(f"{name}={text}" for name, text in values)
    return f"{state}[{listed}]" if listed else state


def joined(parts: Iterable[str]) -> str:
    return "+".join(parts)


def indices_of(name: str) -> tuple[int, ...]:
    """The indices in the name of a state, a label or an action: (1, 2) for `s[1][2]`."""
    return tuple(map(int, re.findall(r"\[(-?\d+)\]", name)))


def is_plain(name: str) -> bool:
    """Whether a name has neither values nor parts."""
    return "=" not in name and "+" not in name


def covers(pattern: str, name: str) -> bool:
    """Whether a state is among those that a test means. A test may leave out values and parts."""
    if is_plain(name):
        return pattern == name
    parts = iter(_parts(name))
    return all(
        any(state == wanted and needed <= values for state, values in parts)
        for wanted, needed in _parts(pattern)
    )


@lru_cache(maxsize=256)
def _parts(name: str) -> list[tuple[str, frozenset[str]]]:
    parts = []
    for part in name.split("+"):
        state, _, values = part.removesuffix("]").rpartition("[") if "=" in part else (part, "", "")
        parts.append((state, frozenset(values.split(", ") if values else ())))
    return parts
