"""The exact value of the greedy policy that a run held at each of its checkpoints."""

from contextlib import suppress
from typing import Any

import numpy as np

from rmlang.arrays import Floats, Int32s, Int64s
from rmlang.diagnostics import RmlangError, error
from rmlang.ir.objective import Objective
from rmlang.model.task import Task
from rmlang.objectives.interface import policy_value
from rmlang.simulation.run import Run

# In a policy, these stand for a state that cannot be reached, and for all actions alike.
UNREACHABLE, UNIFORM = -1, -2
_EVALUATIONS = 1000  # An experiment makes about so many, which decides whether to compile them.


def evaluate_policies(task: Task, objective: Objective, run: Run) -> dict[str, Any]:
    """The curve `policy_value`, and the run's last `policy` and `visits`."""
    states, actions = task.product.states, run.environment.actions
    policies = run.policies[:, states]
    is_action = ((policies >= 0) & (policies < actions)) | (policies == UNIFORM)
    if not is_action.all():
        raise error(
            "bad-action", f"`greedy` returned {policies[~is_action][0]}, which is no action"
        )

    values = np.zeros(len(policies))
    for point, policy in enumerate(policies):
        if point and np.array_equal(policy, policies[point - 1]):
            values[point] = values[point - 1]
            continue
        try:
            values[point] = policy_value(task, objective, usable(policy, actions), _EVALUATIONS)
        except RmlangError:  # Its episodes are too long for the value to be certified.
            values[point] = np.nan
    last = np.full_like(run.policies[-1], UNREACHABLE)
    last[states] = policies[-1]
    return {"policy_value": values, "policy": last, "visits": run.visits}


def warm_up_evaluation(task: Task, objective: Objective, optimal_policy: Int64s) -> None:
    """Loads the kernels, some of which an untrained policy that never finishes would not reach."""
    with suppress(RmlangError):
        policy_value(task, objective, optimal_policy, _EVALUATIONS)


def usable(policy: Int32s | Int64s, actions: int) -> Int32s | Int64s | Floats:
    """The actions as they are, or their probabilities if some are `UNIFORM`."""
    if not (policy == UNIFORM).any():
        return policy
    chosen = policy[..., None]
    return np.where(chosen == UNIFORM, 1 / actions, chosen == np.arange(actions))
