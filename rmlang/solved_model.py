"""A task with its objective and its exact figures: what a `Model` and an experiment work on."""

from collections.abc import Callable
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
from attrs import evolve

from rmlang.analysis.connectivity import Connectivity, connectivity
from rmlang.analysis.gain import IMPRECISE
from rmlang.arrays import Bools, Int64s
from rmlang.diagnostics import RmlangError
from rmlang.ir.objective import AVERAGE, Objective
from rmlang.ir.spec import Spec
from rmlang.model.task import Task
from rmlang.objectives import Optimum, PolicyValues
from rmlang.objectives.policies import action_chances
from rmlang.verify.solving import Solving

if TYPE_CHECKING:
    from rmlang.analysis.diameters import Diameters
    from rmlang.analysis.summary import Absence

# A progress function is called with the amount of work that is done, and the amount in all.
Progress = Callable[[int, int], None]


def no_progress(done: int, total: int) -> None:
    """The progress function for when nobody is watching."""


class SolvedModel:
    """A task and its exact figures. Each is computed when first asked for, and then kept."""

    def __init__(self, task: Task, stated: Objective | None) -> None:
        self.task, self.solving = task, Solving(task, stated)
        self.objective = self.solving.objective
        self.spec: Spec | None = None  # A model that was put together in Python has none.
        # For a plain MDP, this gives the feasible action that each [s, a] acts as.
        self.feasible: Int64s | None = None
        self._diameters: Diameters | Absence | None = None

    @cached_property
    def optimum(self) -> Optimum:
        """The optimal values and policy under the objective."""
        found = self.solving.optimum
        if self.feasible is None:
            return found
        q_values = np.where(infeasible(self.task, self.feasible), -np.inf, found.q_values)
        # An infeasible action ties with the one that it acts as, which is the one to name.
        policy = self.feasible[self.task.product.states, found.policy]
        return evolve(found, policy=policy, q_values=q_values)

    @cached_property
    def episode_length(self) -> float:
        """The mean steps of an optimal policy's episode, or infinity if it may not end."""
        best = self.optimum
        chances = action_chances(self.task, best.policy)
        try:
            return PolicyValues(best.value, best.values, self.task, chances).steps
        except RmlangError:  # It is too long to be certified.
            return np.inf

    @cached_property
    def connectivity(self) -> Connectivity:
        return connectivity(self.task, self.solving.average)

    def diameters(
        self, wanted: bool | None, progress: Progress | None = None
    ) -> "Diameters | Absence":
        """The diameters and regret bounds, or the reason why there are none.

        If `wanted` is None, they are computed only under average reward, and only if it is quick.
        """
        if self.objective != AVERAGE and not wanted:
            return "other_objective"
        if self.connectivity == "traps":
            return "traps"
        if wanted is False:
            return "not_asked"
        gave_up = isinstance(self._diameters, str) and self._diameters in ("slow", "imprecise")
        if self._diameters is None or (wanted and gave_up):
            from rmlang.analysis.diameters import diameters
            from rmlang.analysis.max_hitting_times import NotQuickError

            try:
                found = diameters(self.task, not wanted, progress or no_progress)
                self._diameters = found or "several_classes"
            except NotQuickError:
                self._diameters = "slow"
            except RmlangError as fault:
                if wanted:
                    raise
                self._diameters = "imprecise" if fault.diagnostics[0].code == IMPRECISE else "slow"
        return self._diameters

    def summary(
        self, diameters: bool | None = None, progress: Progress | None = None
    ) -> dict[str, Any]:
        """The sizes and figures that `rmlang compile --json` prints."""
        from rmlang.analysis.summary import summarise

        value, found = self.optimum.value, self.diameters(diameters, progress)
        long_run = None
        if found != "other_objective":
            long_run = self.solving.average.gain, self.connectivity
        return summarise(self.task, self.objective, value, long_run, found)


def infeasible(task: Task, feasible: Int64s) -> Bools:
    """Which actions [S, A] of a plain MDP are infeasible in the reachable states."""
    found: Bools = feasible[task.product.states] != np.arange(feasible.shape[1])
    return found
