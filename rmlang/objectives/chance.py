"""The greatest chance of ending an episode in a given final state."""

import numpy as np

from rmlang.analysis.graphs import UNREACHED
from rmlang.diagnostics import did_you_mean, error, spell_list
from rmlang.ir.state_names import covers
from rmlang.model.task import Task
from rmlang.objectives.episodes import (
    endings,
    episodic_mdp,
    from_start,
    is_end,
    leading_to,
    or_stopping,
    surely,
)
from rmlang.objectives.optimal import best_sums
from rmlang.objectives.sums import certifying


def best_chance(task: Task, final: str) -> float:
    """It is the optimal total if entering that state pays 1, and nothing else pays.

    In a sum, `done` also stands for `done+fined`, in which two parts end at once.
    """
    finals = task.machine.finals
    meant = [number for number, name in enumerate(finals) if covers(str(final), name)]
    if not meant:
        known = spell_list([f"`{name}`" for name in finals]) or "none"
        message = f"`{final}` is no final state of `{task.machine.name}`, which has {known}"
        raise error("unknown-state", message, hint=did_you_mean(str(final), finals))
    mdp = episodic_mdp(task.product)
    rows, entered, chances = endings(task)
    wanted = np.isin(entered, meant)
    reward, fails = np.zeros(mdp.reward.shape), np.zeros(mdp.reward.shape, np.bool_)
    np.add.at(reward.reshape(-1), rows[wanted], chances[wanted])
    fails.flat[rows[~wanted]] = True

    # Chances of 0 and 1 follow from the graph alone, however long the way may take.
    possible = leading_to(mdp, np.asarray(reward.any(axis=1)))
    sure = (surely(mdp, is_end(mdp), ~fails).depth != UNREACHED) & possible
    starts = np.flatnonzero(task.product.start)
    if sure[starts].all() or not possible[starts].any():
        return float(sure[starts].all())
    mdp = or_stopping(mdp._replace(reward=reward), (possible & ~sure)[:, None])
    mdp.reward[sure] = 1.0
    with certifying(f"the best chance of `{final}`"):
        return min(from_start(task.product, best_sums(mdp).values), 1.0)
