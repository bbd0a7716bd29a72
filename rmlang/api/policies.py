"""A user's policy over all pairs (q, o), and what it is worth."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from rmlang.api.tensors import by_pair
from rmlang.arrays import Floats, Int64s
from rmlang.diagnostics import error
from rmlang.model.task import Task
from rmlang.objectives import PolicyValues
from rmlang.objectives.policies import action_chances
from rmlang.solved_model import infeasible


class Evaluation:
    """The exact figures of one policy, under the model's objective."""

    def __init__(self, task: Task, found: PolicyValues) -> None:
        self._task, self._found = task, found

    @property
    def value(self) -> float:
        """The policy's value, averaged over the start. Under `average` it is the gain."""
        return self._found.value

    @property
    def values(self) -> Floats:
        """The values [q, o], with NaN where unreachable. Under `average` they are the bias."""
        return by_pair(self._task, self._found.values, np.nan)

    @property
    def steps(self) -> float:
        """An episode's mean length, which is infinite if it may not end."""
        return self._found.steps

    @property
    def ends(self) -> dict[str, float]:
        """For each final state, the chance that an episode ends in it."""
        return dict(self._found.ends)

    def __repr__(self) -> str:
        return f"<Evaluation: value {self.value:.9g}>"


def read_policy(task: Task, policy: ArrayLike, feasible: Int64s | None) -> Floats:
    """The chances [S, A] in the reachable states, from actions [q, o] or probabilities [q, o, a].

    `feasible` is that of a plain MDP, whose infeasible actions no policy may take.
    """
    given = _reachable_part(task, policy)
    if given.ndim == 1 and given.dtype.kind not in "iu":
        is_whole = (given == np.round(given)) & (np.abs(given) < 2**62)
        if not is_whole.all():
            state = int(is_whole.argmin())
            message = f"the policy in {task.state_name(state)} is {given[state]}"
            raise error("bad-policy", f"{message}, which is no action's number")
        given = given.astype(np.int64)
    chances = action_chances(task, given)
    if feasible is not None:
        for state, action in np.argwhere((chances > 0) & infeasible(task, feasible))[:1].tolist():
            message = f"the policy in {task.state_name(state)} takes `{task.world.actions[action]}`"
            raise error("bad-policy", f"{message}, which is infeasible there")
    return chances


def _reachable_part(task: Task, policy: ArrayLike) -> Any:
    pairs = len(task.machine.states), task.world.observation_count
    triples = (*pairs, len(task.world.actions))
    wanted = f"a policy is actions [q, o] of shape {pairs}, or probabilities of shape {triples}"
    try:
        given = np.asarray(policy)
    except ValueError:
        raise error("bad-policy", f"{wanted}, and not rows of unequal length") from None
    if given.dtype.kind not in "biuf":
        hint = "an action is its index in `model.world.actions`"
        raise error("bad-policy", f"{wanted}, and not this {type(policy).__name__}", hint=hint)
    if given.shape not in (pairs, triples):
        lacks_q = given.shape in (pairs[1:], triples[1:])
        hint = f"to act alike in every machine state, give `[policy] * {pairs[0]}`"
        raise error(
            "bad-policy", f"{wanted}, and not {given.shape}", hint=hint if lacks_q else None
        )
    return given[np.divmod(task.product.states, pairs[1])]
