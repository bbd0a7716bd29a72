"""One episode as a decision process, whose last state is the *end*, which absorbs and pays 0."""

import numpy as np

from rmlang.analysis.graphs import UNREACHED, Approach, Predecessors
from rmlang.analysis.mdp import Mdp
from rmlang.arrays import Bools, Floats, Int32s, Int64s
from rmlang.jit import kernel, run_flat
from rmlang.model.product import Product
from rmlang.model.rows import Rows, owners
from rmlang.model.task import Task

# A solver goes over its transitions about this often.
PASSES = 25


def episodic_mdp(product: Product, discount: float = 1.0, work: int | None = None) -> Mdp:
    """A step into a final state leads to the end, and so does any with chance 1 − discount."""
    size, actions = product.reward.shape
    count, row_count = len(product.successor), (size + 1) * actions
    work = PASSES * count if work is None else work
    room = count + (row_count if discount < 1 else actions)
    start = np.zeros(row_count + 1, np.int64)
    successor, probability = np.empty(room, np.int32), np.empty(room)
    rows = *product.all_rows, size, actions, discount
    used = run_flat(_fill_episodic, work, *rows, start, successor, probability)
    reward = np.zeros((size + 1, actions))
    reward[:size] = product.reward
    return Mdp(Rows(start, successor[:used], probability[:used]), reward, np.ones(size + 1), work)


@kernel
def _fill_episodic(
    start: Int64s, successor: Int32s, probability: Floats, end: int, actions: int, discount: float,
    out_start: Int64s, out_successor: Int32s, out_probability: Floats,
) -> int:  # fmt: skip
    used = 0
    for row in range((end + 1) * actions):
        ending = 1.0
        if row < end * actions:
            ending = 1 - discount
            for entry in range(start[row], start[row + 1]):
                chance = discount * probability[entry]
                if successor[entry] == end:
                    ending += chance
                elif chance > 0:
                    out_successor[used], out_probability[used] = successor[entry], chance
                    used += 1
        if ending > 0:
            out_successor[used], out_probability[used] = end, ending
            used += 1
        out_start[row + 1] = used
    return used


def from_start(product: Product, values: Floats) -> float:
    """The mean of the values over the start. Those of other states may be infinite."""
    starts = product.start.nonzero()[0]
    return float((product.start[starts] * values[starts]).sum()) + 0.0


def expected(rows: Rows, values: Floats) -> Floats:
    """The mean of the values after each row."""
    terms = values[rows.successor]
    terms *= rows.probability
    return np.add.reduceat(terms, rows.start[:-1])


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
    final = table.target[table.effect[q[source], letter]] - np.int64(len(task.machine.states))
    ends = final >= 0
    return rows[source[ends]], final[ends], chance[ends]


def row_numbers(mdp: Mdp) -> Int64s:
    """[S, A]"""
    return np.arange(mdp.reward.size).reshape(mdp.reward.shape)


def with_rows(mdp: Mdp, rows: Int64s) -> Mdp:
    """The process whose action a in state s is row `rows[s, a]` of this one."""
    return mdp._replace(rows=mdp.rows.take(rows.ravel()), reward=mdp.reward.ravel()[rows])


def or_stopping(mdp: Mdp, kept: Bools) -> Mdp:
    """The process in which every action but the kept [S, A] goes to the end, and pays 0."""
    return with_rows(mdp, np.where(kept, row_numbers(mdp), mdp.reward.size - 1))


def touching(mdp: Mdp, states: Bools) -> Bools:
    """[S, A]: whether an action can lead to one of the states."""
    return mdp.rows.touch(states).reshape(mdp.reward.shape)


def leading_to(mdp: Mdp, goal: Bools, allowed: Bools | None = None) -> Bools:
    """The states from which the allowed actions can lead to the goal, and the goal itself."""
    if not goal.any():
        return goal
    predecessors = Predecessors(mdp.rows, mdp.size, mdp.work)
    rows = None if allowed is None else allowed.ravel()
    leads: Bools = predecessors.approach(np.flatnonzero(goal), rows).depth != UNREACHED
    return leads


def surely(mdp: Mdp, goal: Bools, allowed: Bools) -> Approach:
    """The way to the goal from where the allowed actions [S, A] reach it with probability 1."""
    predecessors = Predecessors(mdp.rows, mdp.size, mdp.work)
    moves = mdp.rows.leaving(mdp.size).reshape(allowed.shape) > 0
    allowed = allowed & moves & ~goal[:, None]
    while True:
        way = predecessors.approach(np.flatnonzero(goal), allowed.ravel())
        lost = way.depth == UNREACHED
        if not (allowed & ~lost[:, None] & touching(mdp, lost)).any():
            return way
        # A state is lost too if all its actions risk one that is. One search finds all of those.
        risked = predecessors.approach(np.flatnonzero(lost), allowed.ravel(), by_all=True)
        allowed &= ~touching(mdp, risked.depth != UNREACHED)


def is_end(mdp: Mdp) -> Bools:
    end: Bools = np.arange(mdp.size) == mdp.size - 1
    return end
