"""The floor: a counted alias-table random walk on a product, which learns nothing."""

from collections.abc import Callable

import numba
import numpy as np

from rmlang import Model
from rmlang.simulation.alias import build_alias


def floor_walk(model: Model, steps: int) -> Callable[[], object]:
    """A walk under the optimal policy. The product must have no final states."""
    product, actions = model._task.product, model._task.product.reward.shape[1]
    alias = build_alias(product.row_start, product.probability, actions)
    width, policy = np.diff(alias.first), model._solution.policy
    # Every state's table is repeated to one width, so that a step needs no look-up of its own.
    columns = (alias.first[:-1] * actions + policy * width)[:, None]
    columns = columns + np.arange(width.max()) % width[:, None]
    first = product.row_start[np.arange(len(policy)) * actions + policy]
    successor = product.successor[first[:, None, None] + alias.choice[columns]]
    successor = (successor * width.max()).astype(np.uint64)  # as the first column of its table
    threshold = alias.threshold[columns].astype(np.uint64) << np.uint64(2)
    tables = threshold.ravel(), successor.ravel(), np.uint64(width.max())
    return lambda: _walk(*tables, np.zeros(successor.size, np.int64), steps)


@numba.njit
def _walk(threshold, successor, width, counts, steps):
    state, counter = np.uint64(0), np.uint64(0)
    for _ in range(steps):
        counter += np.uint64(0x9E3779B97F4A7C15)
        bits = (counter ^ (counter >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
        bits = (bits ^ (bits >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
        bits ^= bits >> np.uint64(31)
        column = state + (bits & (width - np.uint64(1)))
        link = np.uint64(2) * column + np.uint64(bits >= threshold[column])
        counts[link] += 1
        state = successor[link]
    return counts
