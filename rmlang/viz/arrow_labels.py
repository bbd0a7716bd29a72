"""A place for each arrow's label: beside that arrow, clearly nearer to it than to any other."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from rmlang.arrays import Floats

_STEP = 2.0  # between the points that stand for a curve
_GAP = 2.0  # between a label and its arrow
_ROOM = 5.0  # that a label should keep from nodes, labels and other arrows
_MARGIN = 12.0  # by which other arrows should be farther than its own
_REACH = 60  # a label moves at most so many steps along its arrow from where Graphviz left room
_MOST_DISTANCES = 200_000  # for one label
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
    points = np.vstack(arrows)
    owner = np.repeat(np.arange(len(arrows)), list(map(len, arrows)))
    choices, node_boxes = {}, np.array(nodes)
    for number, label in enumerate(labels):
        if label:
            centres, cost = _candidates(label, arrows[number])
            others = _near(centres, label.half, points[owner != number])
            # Among many arrows only a sample of the places is tried, to bound the time.
            count = min(len(centres), max(20, _MOST_DISTANCES // (len(others) + 1)))
            tried = np.linspace(0, len(centres) - 1, count).astype(int)
            centres = centres[tried]
            cost = cost[tried] + _doubt(centres, label.half, arrows[number], others)
            choices[number] = centres, cost + _hiding(centres, label.half, node_boxes), label.half

    boxes, costs = np.full((len(labels), 2, 2), np.nan), np.zeros(len(labels))
    # Those with the fewest clear places choose first, and later rounds let each make way.
    order = sorted(choices, key=lambda number: np.count_nonzero(choices[number][1] < _CROWDED))
    for number in order * 3:
        centres, cost, half = choices[number]
        boxes[number] = np.nan
        cost = cost + _hiding(centres, half, boxes)
        boxes[number], costs[number] = (centres[cost.argmin()], half), cost.min()
    placed = [Box(*box) if label else None for label, box in zip(labels, boxes, strict=True)]
    return placed, int(np.count_nonzero(costs >= _CROWDED))


def distances(centres: Floats, half: Floats, points: Floats) -> Floats:
    """The distance [centres, points] from a box at each centre to each point."""
    across, up = (
        np.maximum(np.abs(centres[:, axis, None] - points[:, axis]) - half[axis], 0)
        for axis in (0, 1)
    )
    apart: Floats = np.sqrt(across**2 + up**2)
    return apart


def _candidates(label: Box, arrow: Floats) -> tuple[Floats, Floats]:
    """The centres at which a label just clears its arrow, with a cost for being off its middle."""
    given = int(distances(label.centre[None], np.zeros(2), arrow).argmin())
    touched = arrow[max(0, given - _REACH) : given + _REACH : 2]
    centres = (touched[:, None] + _SIDES * (label.half + _GAP)).reshape(-1, 2)
    # Beyond the arrow's extremes there is always room, even if that is out of reach.
    outside = arrow[[arrow[:, 1].argmax(), arrow[:, 1].argmin()]]
    centres = np.vstack([centres, outside + _SIDES[:2] * (label.half + _GAP)])
    centres = centres[distances(centres, label.half, arrow).min(axis=1) > _GAP / 2]
    apart = distances(centres, np.zeros(2), arrow)
    nearest = apart.argmin(axis=1)
    off_middle, is_below = (
        np.abs(nearest / (len(arrow) - 1) - 0.5),
        centres[:, 1] < arrow[nearest, 1],
    )
    return centres, 20 * off_middle + apart.min(axis=1) / 2 + 2 * is_below


def _near(centres: Floats, half: Floats, points: Floats) -> Floats:
    """The points that could matter to a label at any of the centres."""
    reach = np.hypot(*half) + _GAP + _MARGIN
    is_near = (points > centres.min(axis=0) - reach) & (points < centres.max(axis=0) + reach)
    near: Floats = points[is_near.all(axis=1)]
    return near


def _doubt(centres: Floats, half: Floats, own: Floats, others: Floats) -> Floats:
    """The cost of seeming to belong to another arrow, by the label's outline or by its centre."""
    cost = np.zeros(len(centres))
    for extent in np.zeros(2), half:
        to_own = distances(centres, extent, own).min(axis=1)
        lead = distances(centres, extent, others).min(axis=1, initial=np.inf) - to_own
        cost += _CROWDED * (lead < _ROOM) + 4 * np.maximum(_MARGIN - lead, 0)
    return cost


def _hiding(centres: Floats, half: Floats, boxes: Floats) -> Floats:
    """The cost of overlapping boxes [box, centre or half, axis], and a small one for nearly so."""
    middles, reach = boxes[:, 0], boxes[:, 1] + half
    gap = np.abs(middles - middles.clip(centres.min(axis=0), centres.max(axis=0))) - reach
    is_near = (gap < _ROOM).all(axis=1)
    gaps = (np.abs(centres[:, None] - middles[is_near]) - reach[is_near]).max(axis=2)
    cost: Floats = (2 * _CROWDED * (gaps < 0) + 3 * np.clip(_ROOM - gaps, 0, 30)).sum(axis=1)
    return cost
