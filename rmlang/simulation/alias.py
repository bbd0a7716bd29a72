"""Alias tables, which draw from a row of probabilities in constant time."""

from typing import NamedTuple

import numpy as np

from rmlang.arrays import Floats, Int64s
from rmlang.jit import for_python, kernel
from rmlang.records import Indices
from rmlang.simulation.randomness import ONE


class Alias(NamedTuple):
    """An alias table for each row of p.

    Each action of observation o has a table of `first[o + 1] - first[o]` columns, a power of 2.
    A draw's low bits pick a column, and it takes `choice[column, draw >= threshold[column]]`.
    """

    first: Int64s  # [O + 1]
    threshold: Int64s  # [columns]
    choice: Indices  # [columns, 2]: a place within the row


def build_alias(row_start: Int64s, probability: Floats, actions: int) -> Alias:
    width = table_widths(row_start, actions)
    first = np.concatenate([[0], np.cumsum(width)])
    columns = int(first[-1]) * actions
    alias = Alias(first, np.zeros(columns, np.int64), np.zeros((columns, 2), np.uint32))
    scratch = np.zeros(width.max()), np.zeros(width.max(), np.int64)
    fill = _fill_alias.sized(2 * columns)
    arguments = alias, np.array(row_start, np.int64), np.array(probability), actions, *scratch
    fill(*(map(for_python, arguments) if fill is not _fill_alias else arguments))
    return alias


def table_widths(row_start: Int64s, actions: int) -> Int64s:
    """The columns that each action of each observation needs."""
    widest = np.diff(row_start).reshape(-1, actions).max(axis=1)
    return np.asarray(2 ** np.ceil(np.log2(widest)), np.int64)


@kernel
def _fill_alias(
    alias: Alias, row_start: Int64s, probability: Floats, actions: int, load: Floats, stacks: Int64s
) -> None:
    """Vose's method. Light columns stack up from the front, and heavy ones from the back."""
    base = 0
    for row in range(len(row_start) - 1):
        width = alias.first[row // actions + 1] - alias.first[row // actions]
        size = row_start[row + 1] - row_start[row]
        light, heavy = 0, width
        for column in range(width):
            load[column] = probability[row_start[row] + column] * width if column < size else 0.0
            place = min(column, size - 1)
            alias.choice[base + column, 0] = alias.choice[base + column, 1] = place
            if load[column] < 1:
                stacks[light] = column
                light += 1
            else:
                heavy -= 1
                stacks[heavy] = column
        while light > 0 and heavy < width:
            column, donor = stacks[light - 1], stacks[heavy]
            alias.threshold[base + column] = int(load[column] * ONE)
            alias.choice[base + column, 1] = donor
            load[donor] -= 1 - load[column]
            if load[donor] < 1:
                stacks[light - 1] = donor
                heavy += 1
            else:
                light -= 1
        base += width
