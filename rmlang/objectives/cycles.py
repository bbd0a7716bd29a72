"""Going on for ever without finishing: what it earns a step, and a cycle to show for it."""

from typing import NamedTuple

import numpy as np

from rmlang.analysis import gain
from rmlang.analysis.connectivity import path_text
from rmlang.analysis.graphs import approach, end_component_actions
from rmlang.analysis.mdp import Mdp
from rmlang.arrays import Bools, Floats, Int64s
from rmlang.model.product import Product
from rmlang.model.rows import reachable, stand_ins
from rmlang.model.task import Task
from rmlang.objectives.episodes import or_stopping


class Staying(NamedTuple):
    """The best that can be done within each end component."""

    gains: Floats  # [S]: the best reward a step, or −∞ for a state that is in none
    actions: Bools  # [S, A]: those that attain it


def repeatable(mdp: Mdp, allowed: Bools | None = None) -> Bools:
    """[S, A]: the allowed actions that a run can take again and again, short of the end."""
    actions = end_component_actions(mdp if allowed is None else or_stopping(mdp, allowed))
    actions[-1] = False
    return actions


def best_staying(mdp: Mdp, actions: Bools) -> Staying:
    """The best gains and actions within the end components that these actions make."""
    gains, best = np.full(mdp.size, -np.inf), np.zeros_like(actions)
    inside = np.asarray(actions.any(axis=1))
    if count := int(inside.sum()):
        part = mdp.within(inside, stand_ins(actions))
        start = np.full(count, 1 / count)
        solution = gain.solve(Product.of(np.arange(count), start, part.rows, part.reward))
        gains[inside] = solution.gains
        best[inside] = actions[inside] & ~(solution.gaps > 0)
    return Staying(gains, best)


def cycle_text(task: Task, mdp: Mdp, order: Int64s, actions: Bools, origins: Bools) -> str:
    """A cycle of the actions that the origins can reach, through the largest reward on any.

    `order` has the number in the task's product of each state of the process.
    """
    reached = reachable(or_stopping(mdp, actions).rows, mdp.actions, np.flatnonzero(origins))
    actions = repeatable(mdp, actions & reached[:, None])
    row = int(np.where(actions, np.abs(mdp.reward), -1.0).argmax())
    home = row // mdp.actions
    way = approach(mdp, np.array([home]), actions)
    lines = []
    while True:
        successors = mdp.rows.successor[mdp.rows.start[row] : mdp.rows.start[row + 1]]
        state = int(successors[way.depth[successors].argmin()])
        assert way.depth[state] < mdp.size
        action, reward = task.world.actions[row % mdp.actions], mdp.reward.flat[row]
        pays = f"pays {reward:.9g}" + " on average" * (len(successors) > 1)
        lines.append(f"{action} -> {task.state_name(order[state])}, which {pays}")
        if state == home:
            return path_text(f"from {task.state_name(order[home])}", lines)
        row = state * mdp.actions + int(way.nearer[state].argmax())
