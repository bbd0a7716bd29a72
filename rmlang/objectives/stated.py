"""Solving under the objective that a user states, or leaves unstated."""

from rmlang.ir.objective import AVERAGE, Objective
from rmlang.model.task import Task
from rmlang.objectives.average import require_no_guess
from rmlang.objectives.interface import solve
from rmlang.objectives.results import Optimum


def solve_as_stated(task: Task, stated: Objective | None) -> Optimum:
    """With no objective it is `average`, unless the task looks like a shortest path."""
    optimum = solve(task, stated or AVERAGE)
    if stated is None and optimum.average:
        require_no_guess(task, optimum.average)
    return optimum
