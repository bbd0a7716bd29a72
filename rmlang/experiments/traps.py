"""Refusing a task on which regret would mean nothing."""

import numpy as np

from rmlang.analysis.connectivity import path_into, require_learnable
from rmlang.analysis.graphs import UNREACHED, approach
from rmlang.analysis.mdp import product_mdp
from rmlang.diagnostics import error
from rmlang.learners.algorithm import Conditions


def require_no_traps(conditions: Conditions) -> None:
    """Raises if a learner could enter states in which it would lose for ever."""
    task, optimum = conditions.task, conditions.optimum
    if optimum.average is not None:
        require_learnable(task, optimum.average)
        return
    mdp, size = product_mdp(task.product), len(task.product.states)
    trap = np.isinf(optimum.values)
    cause = "from which every policy loses without end"
    hint = "send these steps to a `final` state, with a finite penalty"
    if not trap.any() and conditions.episode_limit is None:
        # With no final state, a run is one long episode, which must be able to get back to a start.
        starts = np.flatnonzero(task.product.start)
        goal = np.array([size]) if mdp.size > size else starts[:1]
        trap = approach(mdp, goal).depth[:size] == UNREACHED
        cause = "from which no episode ever ends or starts again"
        hint = "cut episodes with `--episode-limit N`, or send these steps to a `final` state"
    if trap.any():
        path, end = path_into(task, mdp, trap)
        message = f"a learner can be trapped for ever in {task.state_name(end)}, {cause}"
        raise error("traps", message, task.world.span, witness=path, hint=hint)
