"""A guess at the valuations that a long and narrow search has yet to find.

A breadth-first search of a river finds one observation a round, and a round has a fixed cost.
Such a world is most often one counter beside a few small variables, so the search can look ahead.
"""

import numpy as np

from rmlang.arrays import Bools, Int64s
from rmlang.model.codes import Coding


def extrapolated(coding: Coding, found: Int64s, frontier: Int64s) -> Int64s:
    """New codes, the nearest to the frontier first. They may repeat, and need not be reachable.

    The counter is the variable whose values lie furthest apart. With each combination of the other
    variables, it goes on in both directions by its usual stride, far enough to double the finds.
    """
    counter = int(np.ptp(coding.decode(found), axis=0).argmax())
    word, unit, size = coding.word[counter], coding.stride[counter], coding.size[counter]
    values, reached = (codes[:, word] // unit % size for codes in (found, frontier))
    others = found.copy()
    others[:, word] -= values * unit
    _, first, group = np.unique(coding.keys(others), return_index=True, return_inverse=True)
    stride = np.gcd.reduce(values - values[first][group]) or 1

    ends = np.unique([reached.min(), reached.max()]) // stride
    distances = np.arange(len(found) // len(first) + 1)[:, None]
    strides = np.hstack([ends + distances, ends - distances]).reshape(-1, 1)
    guesses = strides * stride + values[first] % stride  # [places, groups]
    is_in_range = (guesses >= 0) & (guesses < size)
    codes: Int64s = others[first][is_in_range.nonzero()[1]]
    codes[:, word] += guesses[is_in_range] * unit
    is_new: Bools = coding.positions(codes, coding.keys(found)) < 0
    return codes[is_new]
