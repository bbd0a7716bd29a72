"""How each algorithm looks, in every plot. Colour is never the only difference."""

import zlib
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from matplotlib.colors import to_rgb

from rmlang.experiments.record import Entrant


class Look(NamedTuple):
    color: str
    marker: str
    linestyle: str


# Most colours are from the colour-blind safe palettes of Okabe and Ito and of Paul Tol.
# Baselines are dashed, and share a marker with the learner whose plain-product form they are.
_BUILT_IN = {
    "l1": Look("#0072B2", "o", "-"),
    "b": Look("#56B4E9", "s", "-"),
    "ucrl2": Look("#D55E00", "o", "--"),
    "ucrl2b": Look("#E69F00", "s", "--"),
    "tsde": Look("#CC79A7", "^", "--"),
    "sparse": Look("#009E73", "D", "-"),
    "psrl": Look("#332288", "^", "-"),
    "imed": Look("#882255", "v", "-"),
    "ucrl3": Look("#117733", "P", "--"),
    "kl": Look("#7B3F00", "X", "--"),
    "q": Look("#999933", "<", "-"),
    "crm": Look("#EE3377", ">", "-"),
    "hrm": Look("#AA4499", "h", "-"),
    "random": Look("#999999", "x", ":"),
    "optimal": Look("#222222", "+", ":"),
}
_OTHER_COLOURS = (
    "#CC3311", "#7A5AF8", "#00A5B5", "#EE7733", "#66A61E",
    "#D633D6", "#004D40", "#B8860B", "#3355FF", "#6A1B9A",
)  # fmt: skip
_OTHER_MARKERS = ("*", "p", "d", "H", "8", "1", "2")
_FAR_ENOUGH = 0.45  # between two colours, where black and white are 3 apart


def looks(algorithms: Sequence[Entrant]) -> list[Look]:
    """A built-in learner keeps its look under any name or options, unless another has it.

    Any other look follows from the learner's name, unless that colour is too near one in use.
    """
    chosen: dict[int, Look] = {}
    # Of several forms of one learner, the plainest has the first claim.
    claims = [(e.origin not in _BUILT_IN, e.name != e.origin, a) for a, e in enumerate(algorithms)]
    for *_, a in sorted(claims):
        kind = algorithms[a].origin.partition("(")[0]
        if kind in _BUILT_IN and _BUILT_IN[kind] not in chosen.values():
            chosen[a] = _BUILT_IN[kind]
    for a, entrant in enumerate(algorithms):
        if a not in chosen:
            chosen[a] = _new_look(entrant.name, list(chosen.values()))
    return [chosen[a] for a in range(len(algorithms))]


def _new_look(name: str, taken: list[Look]) -> Look:
    first = zlib.crc32(name.encode(errors="replace"))
    candidates = [
        Look(_OTHER_COLOURS[i % len(_OTHER_COLOURS)], _OTHER_MARKERS[i % len(_OTHER_MARKERS)], "-.")
        for i in range(first, first + len(_OTHER_COLOURS) * len(_OTHER_MARKERS))
    ]
    room = {
        colour: min([_FAR_ENOUGH, *(colour_distance(colour, look.color) for look in taken)])
        for colour in _OTHER_COLOURS
    }
    markers = [look.marker for look in taken]
    return min(candidates, key=lambda c: (-room[c.color], c in taken, markers.count(c.marker)))


def colour_distance(first: str, second: str) -> float:
    """In RGB, with each channel weighted roughly as the eye weighs it."""
    return float(np.sqrt(np.subtract(to_rgb(first), to_rgb(second)) ** 2 @ [2, 4, 3]))
