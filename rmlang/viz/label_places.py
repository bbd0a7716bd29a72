"""Where a world's labels hold, so that a drawing can put them on cells or nodes."""

from typing import NamedTuple

import numpy as np

from rmlang.arrays import Bools, Int64s
from rmlang.model.world import World


class LabelPlaces(NamedTuple):
    """The cells or nodes to mark with each label."""

    marks: Bools  # [places, labels]
    on_arrival: Bools  # [labels]: whether its marks are where steps end, or where they begin
    exact: Bools  # [labels]: whether it holds on every such step, or only on some


def label_places(world: World, place: Int64s, count: int) -> LabelPlaces:
    """Finds where to mark each label. `place[o]`, below `count`, is o's cell or node."""
    steps_from = np.diff(world.row_start[:: len(world.actions)])
    leaving, leaving_exact = _marks(world, np.repeat(place, steps_from), count)
    arriving, arriving_exact = _marks(world, place[world.successor], count)
    tighter = arriving.sum(axis=0) < leaving.sum(axis=0)
    on_arrival = ~leaving_exact & (arriving_exact | tighter)
    marks = np.where(on_arrival, arriving, leaving)
    return LabelPlaces(marks, on_arrival, leaving_exact | arriving_exact)


def _marks(world: World, place_of_step: Int64s, count: int) -> tuple[Bools, Bools]:
    pairs = np.unique(place_of_step * len(world.letters) + world.letter)
    places, letters = np.divmod(pairs, len(world.letters))
    holds, fails = np.zeros((2, count, len(world.labels)), dtype=bool)
    np.logical_or.at(holds, places, world.letters[letters])
    np.logical_or.at(fails, places, ~world.letters[letters])
    return holds, np.count_nonzero(holds & fails, axis=0) == 0
