"""The loops that build the cross-product MDP of Lemma 1: its states, its P and its R.

Small products run them uncompiled. So they use flat arrays, which Python too reads fast, and their
innermost loops call no function.
"""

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
    effect: Int32s,
    outcomes: Int32s,
    target: Int32s,
    actions: int,
    starts: Int64s,
) -> tuple[Int32s, Int32s, int]:
    """The pairs q·O + o that the starts lead to, and a table that marks them with 1.

    Last comes the number of transitions that the search met. It stops once it is past the limit
    on states or on transitions, or, for a machine without chances, once it has found every pair.
    """
    (states, letters), observations = effect.shape, (len(row_start) - 1) // actions
    is_found = np.zeros(states * observations, np.int32)
    widest = int(outcomes.max())
    room = len(is_found) + (widest > 1)
    found = np.empty(min(limits.PRODUCT_STATES.most + 1, room), np.int32)
    found[: len(starts)], is_found[starts] = starts, 1
    count, transitions = run_flat(
        _search, states * len(successor) * widest,
        row_start, successor, letter, observations, actions,
        effect, outcomes, target, states, letters,
        is_found, found, len(starts), limits.TRANSITIONS.most,
    )  # fmt: skip
    return found[:count], is_found, transitions


@kernel
def _search(
    row_start: Any, successor: Any, letter: Any, observations: int, actions: int,
    effect: Any, outcomes: Any, target: Any, states: int, letters: int,
    is_found: Any, found: Any, count: int, most: int,
) -> tuple[int, int]:  # fmt: skip
    done, transitions = 0, 0
    while done < count < len(found) and transitions <= most:
        q, o = divmod(found[done], observations)
        done += 1
        for t in range(row_start[o * actions], row_start[(o + 1) * actions]):
            e = effect[q * letters + letter[t]]
            end = e + outcomes[e]
            transitions += end - e
            while e < end:
                after = target[e]
                pair = after * observations + successor[t]
                if after < states and not is_found[pair] and count < len(found):
                    is_found[pair], found[count] = 1, pair
                    count += 1
                e += 1
    return count, transitions


@kernel
def fill_product(
    row_start: Any, successor: Any, probability: Any, letter: Any, observations: int, actions: int,
    effect: Any, outcomes: Any, chance: Any, target: Any,
    first_slot: Any, observation_stride: Any, action_stride: Any,
    states: int, letters: int, pairs: Any, number: Any,
    out_start: Any, out_successor: Any, out_probability: Any, paid: Any,
) -> int:  # fmt: skip
    """Write the rows of the `pairs`, whose numbers are in `number`, and mark the slots paid.

    Of a group's effects with one target, one has the `chance` of them all, and the others 0.
    """
    count = 0
    for s in range(len(pairs)):
        q, o = divmod(pairs[s], observations)
        for a in range(actions):
            row = o * actions + a
            restart = 0.0
            for t in range(row_start[row], row_start[row + 1]):
                e = effect[q * letters + letter[t]]
                end = e + outcomes[e]
                while e < end:
                    paid[first_slot[e] + o * observation_stride[e] + a * action_stride[e]] = True
                    mass = probability[t] * chance[e]
                    if target[e] >= states:
                        restart += mass
                    elif mass > 0:
                        out_successor[count] = number[target[e] * observations + successor[t]]
                        out_probability[count] = mass
                        count += 1
                    e += 1
            if restart > 0:
                out_successor[count], out_probability[count] = len(pairs), restart
                count += 1
            out_start[s * actions + a + 1] = count
    return count


@kernel
def fill_rewards(
    row_start: Any, probability: Any, letter: Any, observations: int, actions: int,
    effect: Any, outcomes: Any, chance: Any,
    first_slot: Any, observation_stride: Any, action_stride: Any, mean: Any,
    letters: int, only_mean: Any, pairs: Any, reward: Any,
) -> None:  # fmt: skip
    """Write the mean reward R(s, a) of each row of the `pairs`.

    `only_mean[q]` is what a machine state pays on every step, or NaN if that varies.
    """
    for s in range(len(pairs)):
        q, o = divmod(pairs[s], observations)
        for a in range(actions):
            if not math.isnan(only_mean[q]):
                reward[s * actions + a] = only_mean[q]
                continue
            row = o * actions + a
            total, size, mass, low, high = 0.0, 0.0, 0.0, math.inf, -math.inf
            for t in range(row_start[row], row_start[row + 1]):
                e = effect[q * letters + letter[t]]
                end = e + outcomes[e]
                while e < end:
                    paid = mean[first_slot[e] + o * observation_stride[e] + a * action_stride[e]]
                    weight = probability[t] * chance[e]
                    total += weight * paid
                    size += weight * abs(paid)
                    mass += weight
                    low = paid if paid < low else low
                    high = paid if paid > high else high
                    e += 1
            # Probabilities sum to 1 only roughly, which must not scale what all outcomes share.
            total = min(max(total / mass, low), high)
            if low < high and size > 1e-290:
                # A probability such as 1 - 0.9 is off by the last bit of 1, which would show once
                # rewards cancel. So a short decimal within that error is taken as the true mean.
                short = round(total, 6 - math.floor(math.log10(size))) + 0.0
                if abs(total - short) <= min(2.0**-50 * (high - low), 1e-10 * size):
                    total = short
            reward[s * actions + a] = total
