"""One interface for the three objectives."""

from typing import Protocol

import numpy as np
from numpy.typing import ArrayLike

from rmlang.analysis.gain import certifying
from rmlang.arrays import Floats
from rmlang.ir.objective import Objective
from rmlang.model.task import Task
from rmlang.objectives import average, discounted, total
from rmlang.objectives.policies import PolicyChain, action_chances, policy_chain
from rmlang.objectives.results import Optimum, PolicyValues


class _Solver(Protocol):
    def solve(self, task: Task, objective: Objective) -> Optimum: ...

    def chain_values(self, chain: PolicyChain, objective: Objective) -> tuple[float, Floats]:
        """The value from the start, and each state's."""

    def chain_value(self, chain: PolicyChain, objective: Objective) -> float: ...


_SOLVERS: dict[str, _Solver] = {"average": average, "discounted": discounted, "total": total}


def solve(task: Task, objective: Objective) -> Optimum:
    """The optimal values, and a policy that attains them from every state."""
    with certifying("the optimal value", objective.span):
        return _SOLVERS[objective.kind].solve(task, objective)


def evaluate(task: Task, objective: Objective, policy: ArrayLike) -> PolicyValues:
    """The exact values of a policy, given as actions [S] or as probabilities [S, A]."""
    chances = action_chances(task, policy)
    chain = policy_chain(task.product, chances, np.arange(len(chances)))
    with certifying("the policy's value", objective.span):
        value, values = _SOLVERS[objective.kind].chain_values(chain, objective)
    return PolicyValues(value, values, task, chances)


def policy_value(task: Task, objective: Objective, policy: ArrayLike, calls: int = 1) -> float:
    """`evaluate(...).value`, from only the states that the policy reaches. It is thread-safe.

    `calls` is about how many are planned, which decides whether kernels are worth compiling.
    """
    product = task.product
    chain = policy_chain(product, action_chances(task, policy), product.start.nonzero()[0], calls)
    with certifying("the policy's value", objective.span):
        return _SOLVERS[objective.kind].chain_value(chain, objective)
