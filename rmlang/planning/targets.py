"""What each outcome is worth to a plan: its *target* is its reward plus the value that follows.

An outcome that would leave the given states has the target −∞, so no backup puts mass on it.
"""

from typing import NamedTuple

import numpy as np

from rmlang.arrays import Floats
from rmlang.jit import inlined, routine
from rmlang.planning.knowledge import Knowledge
from rmlang.planning.sorting import sort_rising
from rmlang.records import Indices, indices


class Targets(NamedTuple):
    target: Floats  # [views, outcomes]
    best: Floats  # [views]
    best_outcome: Indices  # [views]
    # Only intervals need these four, which have no rows otherwise.
    falling: Indices  # [views, outcomes]: the outcomes, best first
    rank: Indices  # [views, outcomes]: each outcome's place in `falling`
    leading: Floats  # [views, outcomes + 2]: the total target of the best 0, 1, 2, ...
    allowed: Indices  # [views]: how many outcomes stay within the given states
    keys: Floats  # scratch for sorting
    items: Indices


def empty_targets(views: int, outcomes: int, is_ranked: bool) -> Targets:
    ranked = views if is_ranked else 0
    return Targets(
        np.zeros((views, outcomes)),
        np.zeros(views),
        np.zeros(views, np.uint32),
        indices(np.broadcast_to(np.arange(outcomes), (ranked, outcomes))),
        np.zeros((ranked, outcomes), np.uint32),
        np.zeros((ranked, outcomes + 2)),
        np.zeros(ranked, np.uint32),
        np.zeros(outcomes),
        np.zeros(outcomes, np.uint32),
    )


@routine
def update_targets(
    knowledge: Knowledge, reward: Floats, value: Floats, discount: float, targets: Targets
) -> None:
    """The bracket of Equation (3) of Bourel et al., for every outcome of every view."""
    outcomes, restart_value = len(knowledge.arrival_class), 0.0
    for i in range(len(knowledge.starts)):
        restart_value += knowledge.start_mass[i] * value[knowledge.starts[i]]
    for outcome in range(outcomes if len(knowledge.starts) else 0):
        value[knowledge.states + outcome] = restart_value

    for view in range(len(knowledge.base)):
        best, best_outcome = -np.inf, 0
        for outcome in range(outcomes):
            kind = knowledge.arrival_class[outcome]
            later = value[np.uint32(knowledge.base[view, kind, 0] + outcome)]
            target = reward[knowledge.slot[view, kind, 0]] + discount * later
            if knowledge.chance.shape[2] > 1:
                target *= knowledge.chance[view, kind, 0]
                for k in range(1, knowledge.chance.shape[2]):
                    chance = knowledge.chance[view, kind, k]
                    if chance > 0:
                        later = value[np.uint32(knowledge.base[view, kind, k] + outcome)]
                        target += chance * (
                            reward[knowledge.slot[view, kind, k]] + discount * later
                        )
            targets.target[view, outcome] = target
            if target > best:
                best, best_outcome = target, outcome
        targets.best[view], targets.best_outcome[view] = best, best_outcome
        if len(targets.rank):
            rank_outcomes(targets, view)


@inlined
def rank_outcomes(targets: Targets, view: int) -> None:
    outcomes = targets.target.shape[1]
    for rank in range(outcomes):
        targets.keys[rank] = -targets.target[view, targets.falling[view, rank]]
    sort_rising(targets.keys, targets.falling[view], outcomes)
    total, target, allowed = 0.0, 0.0, 0
    for rank in range(outcomes):
        targets.rank[view, targets.falling[view, rank]] = rank
        # Mass that the allowed outcomes have no room for counts as if it went to their worst.
        if targets.keys[rank] < np.inf:
            target, allowed = -targets.keys[rank], rank + 1
        total += target
        targets.leading[view, rank + 1] = total
    targets.allowed[view] = allowed
