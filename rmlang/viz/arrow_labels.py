"""A place for each arrow's label: beside that arrow, clearly nearer to it than to any other."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from rmlang.arrays import Floats, Int64s

_STEP = 2.0  # between the points that stand for a curve
_GAP = 2.0  # between a label and its arrow
_ROOM = 5.0  # that a label should keep from nodes, labels and other arrows
_MARGIN = 12.0  # by which other arrows should be farther than its own
_REACH = 60  # a label moves at most so many steps along its arrow from where Graphviz left room
_MOST_DISTANCES = 100_000  # for one label
_POINT = np.zeros(2)  # half the size of a box that is a point
_CROWDED = 1000.0  # the cost of a place that misleads or hides something
# The directions from a point of an arrow to a label's centre: above and below come first.
_SIDES = np.array([(x, y) for x in (0, -0.5, 0.5, -1, 1) for y in (1, -1)] + [(-1, 0), (1, 0)])


class Box(NamedTuple):
    """A rectangle, by its centre."""

    centre: Floats
    half: Floats  # of its width and height


def points_along(curve: Floats) -> Floats:
    """Evenly spaced points on cubic Béziers that share their ends."""
    t = np.linspace(0, 1, 24)[:, None]
    weights = np.hstack([(1 - t) ** 3, 3 * t * (1 - t) ** 2, 3 * t**2 * (1 - t), t**3])
    points = np.vstack([weights @ curve[i : i + 4] for i in range(0, len(curve) - 1, 3)])
    along = np.append(0, np.cumsum(np.hypot(*np.diff(points, axis=0).T)))
    even = np.linspace(0, along[-1], max(8, round(along[-1] / _STEP)))
    return np.column_stack([np.interp(even, along, axis) for axis in points.T])


def place_labels(
    labels: Sequence[Box | None], arrows: Sequence[Floats], nodes: Sequence[Box]
) -> tuple[list[Box | None], int]:
    """The labels in their best places, and how many found no clear one."""
    points = np.vstack(arrows).T.copy()  # Each axis is contiguous, as every label searches them.
    owner = np.repeat(np.arange(len(arrows)), list(map(len, arrows)))
    choices, node_boxes = {}, np.array(nodes)
    for number, (label, arrow) in enumerate(zip(labels, arrows, strict=True)):
        if label:
            found = []
            for centres in _candidates(label, arrow):
                near = _near(centres, label.half, points)
                others = points[:, near[owner[near] != number]].T
                found.append(_costs(centres, label.half, arrow, others))
            centres, cost = map(np.concatenate, zip(*found, strict=True))
            choices[number] = centres, cost + _overlap(centres, label.half, node_boxes), label.half

    boxes, costs = np.full((len(labels), 2, 2), np.nan), np.zeros(len(labels))
    # Those with the fewest clear places choose first, and later rounds let each make way.
    order = sorted(choices, key=lambda number: np.count_nonzero(choices[number][1] < _CROWDED))
    for number in order * 3:
        centres, cost, half = choices[number]
        boxes[number] = np.nan
        cost = cost + _overlap(centres, half, boxes)
        boxes[number], costs[number] = (centres[cost.argmin()], half), cost.min()
    placed = [Box(*box) if label else None for label, box in zip(labels, boxes, strict=True)]
    return placed, int(np.count_nonzero(costs >= _CROWDED))


def nearest(centres: Floats, half: Floats, points: Floats) -> tuple[Int64s, Floats]:
    """For a box at each centre, the index of the point that is nearest to it, and its distance."""
    gaps = centres.T[:, :, None] - points.T.copy()[:, None]  # [axis, centre, point]
    # The array is large, so it is changed in place.
    np.abs(gaps, out=gaps)
    gaps -= half[:, None, None]
    np.square(gaps.clip(0, out=gaps), out=gaps)
    squares = gaps[0] + gaps[1]
    return squares.argmin(axis=1), np.sqrt(squares.min(axis=1))


def _candidates(label: Box, arrow: Floats) -> list[Floats]:
    """Centres at which a label just clears a point of its arrow, in groups that lie together."""
    (given,), _ = nearest(label.centre[None], _POINT, arrow)
    offsets = _SIDES * (label.half + _GAP)
    along = arrow[max(0, given - _REACH) : given + _REACH : 2, None] + offsets
    # Beyond the arrow's extremes there is always room, even if that is out of reach.
    above, below = arrow[[arrow[:, 1].argmax(), arrow[:, 1].argmin()]] + offsets[:2]
    return [along.reshape(-1, 2), above[None], below[None]]


def _near(centres: Floats, half: Floats, points: Floats) -> Int64s:
    """The indices of those points [axis, point] that could matter at any of the centres."""
    reach = np.hypot(*half) + _GAP + _MARGIN
    (left, bottom), (right, top) = centres.min(axis=0) - reach, centres.max(axis=0) + reach
    x, y = points
    return np.flatnonzero((left < x) & (x < right) & (bottom < y) & (y < top))


def _costs(centres: Floats, half: Floats, arrow: Floats, others: Floats) -> tuple[Floats, Floats]:
    """The centres that are worth trying, each with a cost for being unclear or off the middle."""
    near = _near(centres, half, arrow.T)
    _, clearance = nearest(centres, half, arrow[near])
    clear = np.flatnonzero(clearance > _GAP / 2)
    # Among many arrows only a sample of the places is tried, to bound the time.
    count = min(len(clear), max(20, _MOST_DISTANCES // (len(others) + 1)))
    tried = clear[np.linspace(0, len(clear) - 1, count).astype(int)]
    centres, clearance = centres[tried], clearance[tried]
    point, apart = nearest(centres, _POINT, arrow[near])
    off_middle = np.abs(near[point] / (len(arrow) - 1) - 0.5)
    cost = 20 * off_middle + apart / 2 + 2 * (centres[:, 1] < arrow[near[point], 1])
    # A label may seem to be another arrow's by its centre, or by its outline.
    for extent, to_own in ((_POINT, apart), (half, clearance)) if len(others) else ():
        lead = nearest(centres, extent, others)[1] - to_own
        cost += _CROWDED * (lead < _ROOM) + 4 * np.maximum(_MARGIN - lead, 0)
    return centres, cost


def _overlap(centres: Floats, half: Floats, boxes: Floats) -> Floats:
    """The cost of overlapping boxes [box, centre or half, axis], and a small one for nearly so."""
    middles, reach = boxes[:, 0], boxes[:, 1] + half
    gap = np.abs(middles - middles.clip(centres.min(axis=0), centres.max(axis=0))) - reach
    is_near = (gap < _ROOM).all(axis=1)
    gaps = (np.abs(centres[:, None] - middles[is_near]) - reach[is_near]).max(axis=2)
    cost: Floats = (2 * _CROWDED * (gaps < 0) + 3 * np.clip(_ROOM - gaps, 0, 30)).sum(axis=1)
    return cost
