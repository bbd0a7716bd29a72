"""The loops over a product's transitions. They use flat arrays, which Python too runs fast."""

import math
from typing import Any

import numpy as np

from rmlang import limits
from rmlang.arrays import Int32s, Int64s
from rmlang.jit import kernel, run_flat


def reach(
    row_start: Int64s,
    successor: Int32s,
    letter: Int32s,
    next_state: Int32s,
    actions: int,
    starts: Int64s,
) -> tuple[Int32s, Int32s]:
    """The pairs q·O + o that the starts lead to, and a table that marks them with 1.

    `next_state[q, letter]` is Q or more for a final state. The search stops once it is past the
    limit on states or on transitions.
    """
    (states, letters), observations = next_state.shape, (len(row_start) - 1) // actions
    is_found = np.zeros(states * observations, np.int32)
    found = np.empty(min(limits.PRODUCT_STATES.most + 1, len(is_found)), np.int32)
    found[: len(starts)], is_found[starts] = starts, 1
    count = run_flat(
        _search, states * len(successor), row_start, successor, letter, observations, actions,
        next_state, states, letters, is_found, found, len(starts), limits.TRANSITIONS.most,
    )  # fmt: skip
    return found[:count], is_found


@kernel
def _search(
    row_start: Any, successor: Any, letter: Any, observations: int, actions: int,
    next_state: Any, states: int, letters: int, is_found: Any, found: Any, count: int, budget: int,
) -> int:  # fmt: skip
    done = 0
    while done < count < len(found) and budget >= 0:
        q, o = divmod(found[done], observations)
        first, end = row_start[o * actions], row_start[(o + 1) * actions]
        done, budget = done + 1, budget - (end - first)
        for t in range(first, end):
            target = next_state[q * letters + letter[t]]
            pair = target * observations + successor[t]
            if target < states and not is_found[pair] and count < len(found):
                is_found[pair], found[count] = 1, pair
                count += 1
    return count


@kernel
def fill_product(
    row_start: Any, successor: Any, probability: Any, letter: Any, observations: int, actions: int,
    effect: Any, target: Any, first_slot: Any, observation_stride: Any, action_stride: Any,
    states: int, letters: int, pairs: Any, number: Any,
    out_start: Any, out_successor: Any, out_probability: Any, paid: Any,
) -> int:  # fmt: skip
    """Write the rows of the `pairs`, whose numbers are in `number`, and mark the slots paid."""
    count = 0
    for s in range(len(pairs)):
        q, o = divmod(pairs[s], observations)
        for a in range(actions):
            row = o * actions + a
            restart = 0.0
            for t in range(row_start[row], row_start[row + 1]):
                e = effect[q * letters + letter[t]]
                paid[first_slot[e] + o * observation_stride[e] + a * action_stride[e]] = True
                if target[e] < states:
                    out_successor[count] = number[target[e] * observations + successor[t]]
                    out_probability[count] = probability[t]
                    count += 1
                else:
                    restart += probability[t]
            if restart > 0:
                out_successor[count], out_probability[count] = len(pairs), restart
                count += 1
            out_start[s * actions + a + 1] = count
    return count


@kernel
def fill_rewards(
    row_start: Any, probability: Any, letter: Any, observations: int, actions: int,
    effect: Any, first_slot: Any, observation_stride: Any, action_stride: Any, mean: Any,
    letters: int, pairs: Any, reward: Any,
) -> None:  # fmt: skip
    """Write the mean reward R(s, a) of each row of the `pairs`."""
    for s in range(len(pairs)):
        q, o = divmod(pairs[s], observations)
        for a in range(actions):
            row = o * actions + a
            total, size, mass, low, high = 0.0, 0.0, 0.0, math.inf, -math.inf
            for t in range(row_start[row], row_start[row + 1]):
                e = effect[q * letters + letter[t]]
                paid = mean[first_slot[e] + o * observation_stride[e] + a * action_stride[e]]
                total += probability[t] * paid
                size += probability[t] * abs(paid)
                mass += probability[t]
                low, high = min(low, paid), max(high, paid)
            # Probabilities sum to 1 only roughly, which must not scale what all outcomes share.
            total = min(max(total / mass, low), high)
            if low < high and size > 1e-290:
                # A probability such as 1 - 0.9 is off by the last bit of 1, which would show once
                # rewards cancel. So a short decimal within that error is taken as the true mean.
                short = round(total, 6 - math.floor(math.log10(size))) + 0.0
                if abs(total - short) <= min(2.0**-50 * (high - low), 1e-10 * size):
                    total = short
            reward[s * actions + a] = total
