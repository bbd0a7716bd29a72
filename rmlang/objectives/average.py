"""The long-run reward a step, over all episodes.

The values are the bias h, and Q(s, a) = R(s, a) − g + E[h(s')], which differential Q-learning
learns up to a constant. An action that gives up gain is worth −∞.
"""

from contextlib import suppress

import numpy as np

from rmlang.analysis import gain
from rmlang.analysis.connectivity import solution_warnings
from rmlang.analysis.elimination import NotSolvedError
from rmlang.analysis.evaluation import ROUNDING
from rmlang.analysis.graphs import closed_classes
from rmlang.analysis.mdp import product_mdp
from rmlang.arrays import Floats
from rmlang.diagnostics import error
from rmlang.ir.objective import Objective
from rmlang.model.rows import reachable
from rmlang.model.task import Task
from rmlang.objectives.cycles import best_staying, cycle_text, repeatable
from rmlang.objectives.episodes import add_expected, episodic_mdp, from_start, or_stopping
from rmlang.objectives.policies import PolicyChain
from rmlang.objectives.results import Optimum
from rmlang.objectives.sums import Sums


def solve(task: Task, objective: Objective) -> Optimum:
    best = gain.solve_task(task)
    q_values, warnings = best.bias[:, None] - best.gaps, tuple(solution_warnings(task, best))
    return Optimum(best.gain, best.bias, q_values, best.policy, best.gaps, warnings, best)


def chain_values(chain: PolicyChain, objective: Objective) -> tuple[float, Floats]:
    solution = gain.solve(chain.product)
    return solution.gain, solution.bias


def chain_value(chain: PolicyChain, objective: Objective) -> float:
    with suppress(NotSolvedError):
        return _gain_by_renewal(chain)
    return gain.solve(chain.product).gain


def _gain_by_renewal(chain: PolicyChain) -> float:
    """A closed class earns the reward of a round from its root back to it, over the round's time.

    This needs no bias, but only complete elimination keeps the digits of very long rounds.
    """
    mdp = product_mdp(chain.product)._replace(work=chain.work)
    classes = closed_classes(mdp)
    members = (classes >= 0).nonzero()[0]
    roots = np.zeros(classes.max() + 1, np.int64)
    np.maximum.at(roots, classes[members], members)
    sums = Sums(mdp, roots)
    if not sums.exact:
        raise NotSolvedError

    def a_round(reward: Floats) -> Floats:
        return add_expected(mdp, sums.of(reward), reward.copy())[roots]

    reward = mdp.reward[:, 0]
    earned = a_round(reward)
    if reward.min() < 0 < reward.max():
        earned[np.abs(earned) <= ROUNDING * a_round(np.abs(reward))] = 0.0
    gains = earned / a_round(mdp.duration)
    if not np.isfinite(gains).all():
        raise NotSolvedError
    if len(roots) == 1:
        return float(gains[0]) + 0.0
    at_roots = np.zeros(mdp.size)
    at_roots[roots] = gains
    on_entering = add_expected(mdp, at_roots, np.zeros(mdp.size))
    return from_start(chain.product, at_roots + sums.of(on_entering))


def require_no_guess(task: Task, solution: gain.Solution) -> None:
    """Refuse a task that states no objective, if its best gain is a loss that needs no finishing.

    It is then most likely a shortest-path task, which average reward gives no reason to finish.
    """
    product, machine = task.product, task.machine
    if solution.gain >= 0 or not product.restarts:
        return
    mdp = episodic_mdp(product)
    staying = best_staying(mdp, repeatable(mdp))
    keeps_gain = np.vstack([~np.isinf(solution.gaps), np.ones(mdp.actions, np.bool_)])
    rows, starts = or_stopping(mdp, keeps_gain).rows, np.flatnonzero(product.start)
    settles = reachable(rows, mdp.actions, starts)
    settles &= staying.gains >= np.append(
        solution.gains - 2 * gain.PRECISION * np.abs(solution.gains), 0
    )
    if settles.any():
        raise error(
            "no-objective",
            f"no objective is stated, and under average reward it is optimal never to finish: "
            f"going on for ever earns {solution.gain:.9g} a step, and finishing earns no more",
            machine.state_spans[len(machine.states)] if machine.state_spans else machine.span,
            witness=cycle_text(task, mdp, np.arange(mdp.size), staying.actions, settles),
            hint="state `objective total` for the best sum of an episode's rewards, "
            "as in a shortest path, or `objective average` to insist; "
            "`--objective` and Python's `objective=` do the same",
        )
