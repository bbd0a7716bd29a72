"""One episode as a decision process, whose last state is the *end*, which absorbs and pays 0."""

import numpy as np

from rmlang.analysis.mdp import PASSES, Mdp
from rmlang.arrays import Bools, Floats, Int32s, Int64s
from rmlang.jit import kernel, run_flat
from rmlang.model.product import Product
from rmlang.model.rows import Rows, owners
from rmlang.model.task import Task

# A job of this much work runs compiled, so that its methods need not spare the interpreter.
COMPILED_WORK = 500_000


def episodic_mdp(
    product: Product, discount: float = 1.0, work: int | None = None, order: Int64s | None = None
) -> Mdp:
    """A step into a final state leads to the end, and so does any with chance 1 − discount.

    `order` lists the product's states in the order that they are to have.
    """
    size, actions = product.reward.shape
    count, row_count = len(product.successor), (size + 1) * actions
    work = PASSES * count if work is None else work
    order = np.arange(size) if order is None else order
    room = count + (row_count if discount < 1 else actions)
    start, number = np.zeros(row_count + 1, np.int64), np.empty(size, np.int32)
    successor, probability = np.empty(room, np.int32), np.empty(room)
    given = *product.all_rows, actions, discount, order
    used = run_flat(_fill_episodic, work, *given, number, start, successor, probability)
    reward = np.zeros((size + 1, actions))
    product.reward.take(order, axis=0, out=reward[:size])
    return Mdp(Rows(start, successor[:used], probability[:used]), reward, np.ones(size + 1), work)


@kernel
def _fill_episodic(
    start: Int64s, successor: Int32s, probability: Floats, actions: int, discount: float,
    order: Int64s, number: Int32s,
    out_start: Int64s, out_successor: Int32s, out_probability: Floats,
) -> int:  # fmt: skip
    end, used = len(order), 0
    for state in range(end):
        number[order[state]] = state
    for state in range(end + 1):
        for action in range(actions):
            ending = 1.0
            if state < end:
                row, ending = order[state] * actions + action, 1 - discount
                for entry in range(start[row], start[row + 1]):
                    chance = discount * probability[entry]
                    if successor[entry] == end:
                        ending += chance
                    elif chance > 0:
                        out_successor[used] = number[successor[entry]]
                        out_probability[used] = chance
                        used += 1
            if ending > 0:
                out_successor[used], out_probability[used] = end, ending
                used += 1
            out_start[state * actions + action + 1] = used
    return used


def ending_chances(mdp: Mdp) -> Floats:
    """[S, A]: the chance that a step leads to the end, which is the last successor in its row."""
    last = mdp.rows.start[1:] - 1
    chances = np.where(mdp.rows.successor[last] == mdp.size - 1, mdp.rows.probability[last], 0.0)
    return chances.reshape(mdp.reward.shape)


def from_start(product: Product, values: Floats) -> float:
    """The mean of the values over the start. Those of other states may be infinite."""
    starts = product.start.nonzero()[0]
    return float((product.start[starts] * values[starts]).sum()) + 0.0


def add_expected(mdp: Mdp, values: Floats, terms: Floats) -> Floats:
    """Adds to each action's term, in place, the mean of the values after it. Returns the terms."""
    run_flat(_add_expected, mdp.work, *mdp.rows, values, terms)
    return terms


@kernel
def _add_expected(
    start: Int64s, successor: Int32s, probability: Floats, values: Floats, terms: Floats
) -> None:
    for row in range(len(terms)):
        total = 0.0
        for entry in range(start[row], start[row + 1]):
            total += probability[entry] * values[successor[entry]]
        terms[row] += total


def endings(task: Task) -> tuple[Int64s, Int64s, Floats]:
    """Each way for a step to end an episode: its row of the product, final state and chance."""
    product, world, table = task.product, task.world, task.table
    rows = np.searchsorted(
        product.row_start, np.flatnonzero(product.successor == len(product.states)), side="right"
    )
    rows -= 1
    state, action = np.divmod(rows, len(world.actions))
    q, o = np.divmod(product.states[state], world.observation_count)
    steps = Rows(world.row_start, world.letter, world.probability)
    start, letter, chance = steps.take(o * len(world.actions) + action)
    source = owners(start)
    effect, step = table.spread(table.effect[q[source], letter])
    final = table.target[effect] - np.int64(len(task.machine.states))
    ends = final >= 0
    return rows[source[step[ends]]], final[ends], (chance[step] * table.chance[effect])[ends]


def or_stopping(mdp: Mdp, kept: Bools) -> Mdp:
    """The process in which every action but the kept [S, A] goes to the end, and pays 0."""
    return mdp.with_rows(np.where(kept, mdp.row_of(np.arange(mdp.actions)), mdp.reward.size - 1))


def is_end(mdp: Mdp) -> Bools:
    end: Bools = np.arange(mdp.size) == mdp.size - 1
    return end
