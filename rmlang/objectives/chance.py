"""The greatest chance of ending an episode in a given final state."""

import numpy as np

from rmlang.analysis.gain import certifying
from rmlang.analysis.graphs import approach
from rmlang.diagnostics import did_you_mean, error, spell_names
from rmlang.ir.state_names import covers
from rmlang.model.task import Task
from rmlang.objectives.episodes import (
    ending_chances,
    endings,
    episodic_mdp,
    from_start,
    or_stopping,
)
from rmlang.objectives.optimal import by_policy_iteration, settle_sure_states


def best_chance(task: Task, final: str) -> float:
    """The greatest chance of a final state, which is the optimal total if it alone pays 1.

    In a sum, `done` also stands for `done+fined`, in which two parts end at once.
    """
    finals = task.machine.finals
    meant = [number for number, name in enumerate(finals) if covers(str(final), name)]
    if not meant:
        known = spell_names(finals) or "none"
        message = f"`{final}` is no final state of `{task.machine.name}`, which has {known}"
        raise error("unknown-state", message, hint=did_you_mean(str(final), finals))
    mdp = episodic_mdp(task.product)
    rows, entered, chances = endings(task)
    wanted = np.bincount(rows, chances * np.isin(entered, meant), mdp.reward.size)
    share = wanted / np.maximum(np.bincount(rows, chances, mdp.reward.size), np.finfo(float).tiny)
    reward = share.reshape(mdp.reward.shape) * ending_chances(mdp)

    # Chances of 0 and 1 follow from the graph alone, however long the way may take.
    possible = approach(mdp, np.asarray(reward.any(axis=1))).reaches
    starts = np.flatnonzero(task.product.start)
    if not possible[starts].any():
        return 0.0
    rest, way = settle_sure_states(or_stopping(mdp._replace(reward=reward), possible[:, None]))
    if way.reaches[starts].all():
        return float(rest.reward[starts[0], 0])
    with certifying(f"the best chance of `{final}`"):
        return min(from_start(task.product, by_policy_iteration(rest).values), 1.0)
