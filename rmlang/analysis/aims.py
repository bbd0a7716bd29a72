"""Whether an optimal policy finishes the task in the way that its author seems to mean."""

import numpy as np
from attrs import evolve

from rmlang.analysis.gain import Solution, gain_text
from rmlang.analysis.graphs import Predecessors
from rmlang.analysis.mdp import product_mdp
from rmlang.arrays import Bools, Floats
from rmlang.diagnostics import Diagnostic
from rmlang.model.rewards import highest_mean, mean_rewards
from rmlang.model.tabulate import steps_of
from rmlang.model.task import Task


def missed_aim(task: Task, solution: Solution, has_traps: bool) -> list[Diagnostic]:
    """The warning `never-finishes`, if an optimal policy can avoid every aim for ever."""
    machine, table = task.machine, task.table
    aims = _aims(task)
    if not aims:
        return []
    ends = task.fired & (table.target >= len(machine.states))
    succeeds = ends & np.isin(table.target, aims)
    # One final state may serve for success and for failure, which only the pay tells apart.
    pays = _outcome_means(task)[table.outcome] > 0
    is_shared = (succeeds & pays).any() and (succeeds & ~pays).any()
    if is_shared:
        succeeds &= pays
    avoids = _can_avoid(task, solution, succeeds)
    # No aim is reached from within a trap, so there only the starts count.
    if not (avoids[task.product.start > 0].all() if has_traps else avoids.any()):
        return []

    finals = ", ".join(f"`{machine.state_name(aim)}`" for aim in aims)
    finals += " by a step that pays" if is_shared else ""
    instead = "going on for ever"
    hint = "a step cost is no reason to finish"
    if not _can_avoid(task, solution, ends)[avoids].all():
        others = np.unique(table.target[ends & ~succeeds]).tolist()
        instead = "ending in " + " or ".join(f"`{machine.state_name(end)}`" for end in others)
        hint = "failing at once can beat a costly way to the aim"
    return [
        Diagnostic(
            "never-finishes",
            f"an optimal policy never finishes in {finals}: "
            f"{instead} earns {gain_text(solution.gain)} a step, and finishing earns no more",
            machine.state_spans[aims[0]] if machine.state_spans else machine.span,
            hint=f"the gain is the reward a step over all episodes, so {hint}; "
            "if finishing is the aim, pay more on the edge that does",
            severity="warning",
        )
    ]


def _aims(task: Task) -> list[int]:
    """The final states that seem meant to be reached, and not failures to be avoided.

    If the best-paid steps all end the episode, the aims are where they lead. Otherwise they are the
    final states whose edge pays; or, where no step pays, those whose edge costs nothing.
    """
    machine, table = task.machine, task.table
    paid = np.where(task.paid, task.split_rewards.by_slot, -np.inf)
    best = np.maximum.reduceat(paid, table.first_slot)
    targets = [int(target) for target in np.unique(table.target[best == best.max()])]
    endings = [
        (edge.target, mean)
        for edge, mean in zip(machine.outcomes, _outcome_means(task), strict=False)
        if edge.target >= len(machine.states)
    ]
    aims = {final for final, mean in endings if mean > 0}
    # An aim that this world never reaches stays one.
    if targets[0] >= len(machine.states) and (not aims or aims.intersection(targets)):
        return targets
    if not aims and best.max() <= 0:
        aims = {final for final, mean in endings if mean == 0}
    return sorted(aims)


def _outcome_means(task: Task) -> Floats:
    """The highest mean reward of each outcome that ends; 0 for the others, and last for a stay."""
    machine, steps = task.machine, steps_of(task.world)
    endings = {edge.reward for edge in machine.outcomes if edge.target >= len(machine.states)}
    means = {reward: highest_mean(reward, steps) for reward in endings}
    return np.array([*(means.get(edge.reward, 0.0) for edge in machine.outcomes), 0.0])


def _can_avoid(task: Task, solution: Solution, effects: Bools) -> Bools:
    """The states from which some optimal policy never takes a step with one of these effects."""
    product, table = task.product, task.table
    mdp, size = product_mdp(product), len(product.states)
    marked = np.repeat(effects, np.diff(table.first_slot, append=len(table.mean)))
    marking = evolve(table, mean=marked.astype(np.float64))
    chance = mean_rewards(task.world, marking, product.states)
    safe = np.ones(mdp.reward.shape, np.bool_)
    safe[:size] = (solution.gaps == 0) & (chance == 0)
    return np.asarray(Predecessors(mdp).lasting(safe)[:size].any(axis=1))
