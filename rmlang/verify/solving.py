"""A task under the objective that its author states, or leaves unstated."""

from functools import cached_property
from typing import TYPE_CHECKING

from rmlang.ir.objective import AVERAGE, Objective
from rmlang.model.task import Task

if TYPE_CHECKING:
    from rmlang.analysis.gain import Solution
    from rmlang.objectives import Optimum


class Solving:
    """A task's solutions. Each solver is imported and run when its figures are first needed."""

    def __init__(self, task: Task, stated: Objective | None) -> None:
        self.task, self.objective, self._is_stated = task, stated or AVERAGE, stated is not None

    @cached_property
    def optimum(self) -> "Optimum":
        """The solution. With no objective stated, what looks like a shortest path is refused."""
        from rmlang.objectives import require_no_guess, solve

        optimum = solve(self.task, self.objective)
        if optimum.average and not self._is_stated:
            require_no_guess(self.task, optimum.average)
        return optimum

    @cached_property
    def average(self) -> "Solution":
        """The solution under average reward, whatever the objective."""
        from rmlang.analysis.gain import solve_task

        return (self.objective == AVERAGE and self.optimum.average) or solve_task(self.task)

    def require_no_guess(self) -> None:
        """Raise if the objective must be stated. Only a task that can end and lose is solved."""
        may_lose = self.task.product.reward.max(axis=1).min() < 0
        if not self._is_stated and self.task.machine.finals and may_lose:
            _ = self.optimum

    def require_defined(self) -> None:
        """Raises if the objective must be stated, or gives no finite value."""
        self.require_no_guess()
        if self.objective.kind == "total":
            _ = self.optimum
