"""How each algorithm looks, in every plot. Colour is never the only difference."""

import zlib
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from matplotlib.colors import to_rgb

from rmlang.experiments.record import AlgorithmRecord


class LineStyle(NamedTuple):
    color: str
    marker: str
    linestyle: str


# Most colours are from the colour-blind safe palettes of Okabe and Ito and of Paul Tol.
# Baselines are dashed, and share a marker with the learner whose plain-product form they are.
_BUILT_IN = {
    "l1": LineStyle("#0072B2", "o", "-"),
    "b": LineStyle("#56B4E9", "s", "-"),
    "ucrl2": LineStyle("#D55E00", "o", "--"),
    "ucrl2b": LineStyle("#E69F00", "s", "--"),
    "tsde": LineStyle("#CC79A7", "^", "--"),
    "sparse": LineStyle("#009E73", "D", "-"),
    "psrl": LineStyle("#332288", "^", "-"),
    "imed": LineStyle("#882255", "v", "-"),
    "ucrl3": LineStyle("#117733", "P", "--"),
    "kl": LineStyle("#7B3F00", "X", "--"),
    "q": LineStyle("#999933", "<", "-"),
    "crm": LineStyle("#EE3377", ">", "-"),
    "hrm": LineStyle("#AA4499", "h", "-"),
    "random": LineStyle("#999999", "x", ":"),
    "optimal": LineStyle("#222222", "+", ":"),
}
_OTHER_COLOURS = (
    "#CC3311", "#7A5AF8", "#00A5B5", "#EE7733", "#66A61E",
    "#D633D6", "#004D40", "#B8860B", "#3355FF", "#6A1B9A",
)  # fmt: skip
_OTHER_MARKERS = ("*", "p", "d", "H", "8", "1", "2")
THIN_MARKERS = ("*", "1", "2")  # These are lost in the line unless they are drawn larger.
_FAR_ENOUGH = 0.45  # between two colours, where black and white are 3 apart


def line_styles(algorithms: Sequence[AlgorithmRecord]) -> list[LineStyle]:
    """The style of each algorithm.

    A built-in learner keeps its style under any name or options, unless another has it.
    Any other style follows from the learner's name, unless that colour is too near one in use.
    """
    chosen: dict[int, LineStyle] = {}
    # Of several forms of one learner, the plainest has the first claim.
    claims = [(e.origin not in _BUILT_IN, e.name != e.origin, a) for a, e in enumerate(algorithms)]
    for *_, a in sorted(claims):
        kind = algorithms[a].origin.partition("(")[0]
        if kind in _BUILT_IN and _BUILT_IN[kind] not in chosen.values():
            chosen[a] = _BUILT_IN[kind]
    for a, algorithm in enumerate(algorithms):
        if a not in chosen:
            chosen[a] = _new_style(algorithm.name, list(chosen.values()))
    return [chosen[a] for a in range(len(algorithms))]


def _new_style(name: str, taken: list[LineStyle]) -> LineStyle:
    first = zlib.crc32(name.encode(errors="replace"))
    candidates = [
        LineStyle(
            _OTHER_COLOURS[i % len(_OTHER_COLOURS)], _OTHER_MARKERS[i % len(_OTHER_MARKERS)], "-."
        )
        for i in range(first, first + len(_OTHER_COLOURS) * len(_OTHER_MARKERS))
    ]
    room = {
        colour: min([_FAR_ENOUGH, *(colour_distance(colour, style.color) for style in taken)])
        for colour in _OTHER_COLOURS
    }
    markers = [style.marker for style in taken]
    return min(candidates, key=lambda c: (-room[c.color], c in taken, markers.count(c.marker)))


def colour_distance(first: str, second: str) -> float:
    """The distance of two colours in RGB, with channels weighted roughly as the eye weighs them."""
    return float(np.sqrt(np.subtract(to_rgb(first), to_rgb(second)) ** 2 @ [2, 4, 3]))
