"""How each algorithm looks, in every plot. Colour is never the only difference."""

import zlib
from collections.abc import Sequence
from typing import NamedTuple

from rmlang.experiments.record import Entrant


class Look(NamedTuple):
    color: str
    marker: str
    linestyle: str


# Colours from the colour-blind safe palettes of Okabe and Ito and of Paul Tol. Baselines are
# dashed, and share a marker with the learner that they are the plain-product form of.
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
    "kl": Look("#44AA99", "X", "--"),
    "q": Look("#DDCC77", "<", "-"),
    "crm": Look("#CC6677", ">", "-"),
    "hrm": Look("#88CCEE", "h", "-"),
    "random": Look("#999999", "x", ":"),
    "optimal": Look("#555555", "+", ":"),
}
_OTHER_COLOURS = ("#000000", "#999933", "#777777", "#AA4499")
_OTHER_MARKERS = ("P", "X", "*", "p", "<", ">", "h")


def looks(algorithms: Sequence[Entrant]) -> list[Look]:
    """A built-in learner keeps its look under any name or options, unless another has it.

    Another learner's look follows from its name, unless an earlier one has taken its colour.
    """
    chosen: list[Look] = []
    plain = {entrant.name for entrant in algorithms if entrant.name == entrant.origin}
    for entrant in algorithms:
        first = zlib.crc32(entrant.name.encode(errors="replace"))
        candidates = [
            Look(
                _OTHER_COLOURS[i % len(_OTHER_COLOURS)],
                _OTHER_MARKERS[i % len(_OTHER_MARKERS)],
                "-.",
            )
            for i in range(first, first + len(_OTHER_COLOURS) * len(_OTHER_MARKERS))
        ]
        taken = [look.color for look in chosen]
        free = min(candidates, key=lambda look: (taken.count(look.color), look in chosen))
        kind = entrant.origin.partition("(")[0]
        own = _BUILT_IN.get(kind, free)
        chosen.append(free if own in chosen or kind in plain - {entrant.name} else own)
    return chosen
