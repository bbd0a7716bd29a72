"""E[Σ γ^t·r_t] over one episode: the total of a process that also ends with chance 1 − γ a step."""

import numpy as np

from rmlang.arrays import Floats
from rmlang.ir.objective import Objective
from rmlang.model.task import Task
from rmlang.objectives.episodes import episodic_mdp, from_start
from rmlang.objectives.optimal import as_optimum, best_sums, sweep_order
from rmlang.objectives.policies import PolicyChain
from rmlang.objectives.results import Optimum
from rmlang.objectives.sums import Sums


def solve(task: Task, objective: Objective) -> Optimum:
    order, depths = sweep_order(task.product, objective.discount)
    best = best_sums(episodic_mdp(task.product, objective.discount, order=order), depths)
    return as_optimum(task.product, order, best)


def chain_values(chain: PolicyChain, objective: Objective) -> tuple[float, Floats]:
    mdp = episodic_mdp(chain.product, objective.discount, chain.work)
    values = Sums(mdp, np.array([mdp.size - 1])).of(mdp.reward[:, 0])
    return from_start(chain.product, values), values[:-1]


def chain_value(chain: PolicyChain, objective: Objective) -> float:
    return chain_values(chain, objective)[0]
