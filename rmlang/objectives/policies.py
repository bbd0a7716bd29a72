"""A given policy, checked, and the Markov chain that it makes of a product."""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from rmlang.analysis.mdp import PASSES
from rmlang.arrays import Floats, Int32s, Int64s
from rmlang.diagnostics import RmlangError, error
from rmlang.jit import kernel, run_flat
from rmlang.model.product import Product
from rmlang.model.rows import Rows
from rmlang.model.task import Task

# Probabilities often come from a network, in single precision.
_SUM_TOLERANCE = 1e-5


class PolicyChain(NamedTuple):
    product: Product  # with one action
    states: Int32s  # the number that each of its states has in the whole product
    stakes: Floats  # each state's mean absolute reward, in which actions do not cancel
    work: int  # of the whole job, which decides whether kernels are worth compiling


def action_chances(task: Task, policy: ArrayLike) -> Floats:
    """A policy's chances [S, A], from actions [S] or from probabilities [S, A]."""
    given, (size, actions) = np.asarray(policy), task.product.reward.shape
    if given.shape == (size,) and given.dtype.kind in "iu":
        if given.min() < 0 or given.max() >= actions:
            state = int(((given < 0) | (given >= actions)).argmax())
            raise _refusal(task, state, f"is {given[state]}, but actions are 0 to {actions - 1}")
        chances = np.zeros((size, actions))
        chances[np.arange(size), given] = 1.0
        return chances
    if given.shape == (size, actions) and given.dtype.kind in "biuf":
        chances = given.astype(np.float64, order="C")
        sums = np.einsum("sa->s", chances)
        adds_up = np.abs(sums - 1) <= _SUM_TOLERANCE
        if chances.min() < 0 or not adds_up.all():
            state = int(((chances < 0).any(axis=1) | ~adds_up).argmax())
            fault = f"is {chances[state].tolist()}, but chances are at least 0 and add up to 1"
            raise _refusal(task, state, fault)
        chances /= sums[:, None]
        return chances
    raise error(
        "bad-policy",
        f"a policy is whole numbers of shape {(size,)} or probabilities of shape "
        f"{(size, actions)}, and not {given.dtype} of shape {given.shape}",
    )


def _refusal(task: Task, state: int, fault: str) -> RmlangError:
    return error("bad-policy", f"the policy in {task.state_name(state)} {fault}")


def policy_chain(product: Product, chances: Floats, seeds: Int64s, calls: int = 1) -> PolicyChain:
    """The chain on the seeds, which come first and hold the start, and on all that they reach."""
    size, actions = chances.shape
    count = len(product.successor)
    work = PASSES * count * calls
    states, number = np.empty(size, np.int32), np.full(size + 1, -1, np.int32)
    states[: len(seeds)] = seeds
    successor, probability = np.empty(count, np.int32), np.empty(count)
    start, place = np.empty(size + 1, np.int64), np.full(size + 1, -1)
    reward, stakes = np.empty(size), np.empty(size)
    found = run_flat(
        _follow, work, *product.all_rows, product.all_rewards, chances, actions, len(seeds),
        states, number, place, start, successor, probability, reward, stakes,
    )  # fmt: skip
    states, used = states[:found], start[found]
    rows = Rows(start[: found + 1], successor[:used], probability[:used])
    chain = Product.of(product.states[states], product.start[states], rows, reward[:found, None])
    return PolicyChain(chain, states, stakes[:found], work)


@kernel
def _follow(
    start: Int64s, successor: Int32s, probability: Floats, reward: Floats,
    chances: Floats, actions: int, found: int, states: Int32s, number: Int32s, place: Int64s,
    out_start: Int64s, out_successor: Int32s, out_probability: Floats,
    out_reward: Floats, stakes: Floats,
) -> int:  # fmt: skip
    """A breadth-first search that mixes the rows of each state. Returns the states found."""
    restart = len(states)
    for seed in range(found):
        number[states[seed]] = seed
    done = used = out_start[0] = 0
    while done < found:
        first, paid, staked = used, 0.0, 0.0
        for row in range(states[done] * actions, (states[done] + 1) * actions):
            if chances[row] == 0:
                continue
            paid += chances[row] * reward[row]
            staked += chances[row] * abs(reward[row])
            for entry in range(start[row], start[row + 1]):
                state = successor[entry]
                if number[state] < 0 and state != restart:
                    number[state], states[found] = found, state
                    found += 1
                if place[state] < first:
                    place[state], out_successor[used], out_probability[used] = used, state, 0.0
                    used += 1
                out_probability[place[state]] += chances[row] * probability[entry]
        out_reward[done], stakes[done] = paid, staked
        done += 1
        out_start[done] = used
    number[restart] = found
    for entry in range(used):
        out_successor[entry] = number[out_successor[entry]]
    return found
