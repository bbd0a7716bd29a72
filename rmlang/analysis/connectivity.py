"""Whether a product can be learnt, and what to tell the author if it cannot."""

from typing import Literal, TypeAlias

import numpy as np

from rmlang.analysis.aims import missed_aim
from rmlang.analysis.gain import IMPRECISE, PRECISION, Solution, gain_text, imprecise
from rmlang.analysis.graphs import UNREACHED, approach, closed_classes
from rmlang.analysis.mdp import Mdp, product_mdp
from rmlang.arrays import Bools, Floats, Int32s
from rmlang.diagnostics import Diagnostic, Span, error, without_middle
from rmlang.model.rows import owners
from rmlang.model.task import Task

Connectivity: TypeAlias = Literal["communicating", "one_way", "traps"]

_STEPS_SHOWN = 12


def connectivity(task: Task, solution: Solution) -> Connectivity:
    classes = closed_classes(product_mdp(task.product))
    if (classes == 0).all():
        return "communicating"
    is_trap = _differ(solution.relative_gains) or _dead_ends(task, solution, classes).any()
    return "traps" if is_trap else "one_way"


def require_learnable(task: Task, solution: Solution) -> None:
    """Refuse a product with traps, showing a way into one or two starts with different gains."""
    product, gains, relative = task.product, solution.gains, solution.relative_gains
    if connectivity(task, solution) != "traps":
        if not solution.has_bias:
            raise imprecise("the optimal bias")
        return
    mdp = product_mdp(product)
    starts = np.flatnonzero(product.start)
    trap = _dead_ends(task, solution, closed_classes(mdp))
    if _differ(relative):
        # Where gains differ, they say more than a constant pay does, unless that is nothing.
        trap &= (gains == task.split_rewards.constant) & (relative < relative.max())
    if trap.any():
        pay = gains[trap.argmax()]
        cause = "from which nothing is ever paid again"
        cause = f"from which every step pays {gain_text(pay)}, whatever is done" if pay else cause
    elif _differ(relative[starts]):
        poor, rich = starts[relative[starts].argmin()], starts[relative[starts].argmax()]
        raise error(
            "traps",
            "the optimal gain depends on where a run starts, so runs have no common gain to reach",
            task.world.span,
            witness=f"from {task.state_name(rich)} it is {gain_text(gains[rich])}, "
            f"and from {task.state_name(poor)} it is {gain_text(gains[poor])}",
            hint="narrow `start`, or end episodes in a `final` state, which draws a new start",
        )
    else:
        trap = relative <= relative.min() + PRECISION * np.abs(relative).max()
        least, most = gain_text(gains.min()), gain_text(gains.max())
        cause = f"where the optimal gain is {least}, against {most} elsewhere"
    path, end = path_into(task, mdp, trap)
    span, hint = _remedy(task, mdp, end)
    message = f"a learner can be trapped for ever in {task.state_name(end)}, {cause}"
    raise error("traps", message, span, witness=path, hint=hint)


def solution_warnings(task: Task, solution: Solution) -> list[Diagnostic]:
    """Warns of a missing bias, or of an aim that an optimal policy may never reach."""
    if not solution.has_bias:
        message = "the gain is exact, but the bias is too large to be, so it is left out"
        hint = "a run can take astronomically long to settle, and the policy ignores that stretch"
        return [Diagnostic(IMPRECISE, message, hint=hint, severity="warning")]
    if not task.machine.finals:
        return []
    return missed_aim(task, solution, has_traps=connectivity(task, solution) == "traps")


def _differ(gains: Floats) -> bool:
    return bool(gains.max() - gains.min() > PRECISION * np.abs(gains).max())


def _dead_ends(task: Task, solution: Solution, classes: Int32s) -> Bools:
    """The states of closed classes in which every step pays the same, if some step pays more.

    Such a class is harmless beside one that has a task to learn, if their gains are equal.
    """
    reward = task.split_rewards.by_state
    classes = classes[: len(reward)]
    inside = classes >= 0
    low, high = np.full(classes.max() + 1, np.inf), np.full(classes.max() + 1, -np.inf)
    np.minimum.at(low, classes[inside], reward.min(axis=1)[inside])
    np.maximum.at(high, classes[inside], reward.max(axis=1)[inside])
    is_dead = (low == high) & (high < reward.max())
    if not _differ(solution.relative_gains):
        is_dead &= is_dead.all()
    dead_ends: Bools = inside & is_dead[classes]
    return dead_ends


def path_into(task: Task, mdp: Mdp, trap: Bools) -> tuple[str, int]:
    """A shortest path from a start, as text, and its last state."""
    depth = approach(mdp, np.flatnonzero(trap)).depth
    starts = np.flatnonzero(task.product.start)
    outside = starts[(depth[starts] > 0) & (depth[starts] != UNREACHED)]
    starts = outside if len(outside) else starts
    state = int(starts[depth[starts].argmin()])
    first, lines = state, []
    while depth[state] > 0:
        moves = mdp.rows.take(state * mdp.actions + np.arange(mdp.actions))
        entry = (moves.probability * (depth[moves.successor] < depth[state])).argmax()
        action, state = owners(moves.start)[entry], int(moves.successor[entry])
        reached = "a new episode" if state == len(trap) else task.state_name(state)
        lines.append(f"{task.world.actions[action]} -> {reached}")
    return path_text(f"start in {task.state_name(first)}", lines), state


def path_text(heading: str, steps: list[str]) -> str:
    """A line for each step, or for those at the two ends of a long path."""
    steps = without_middle(steps, _STEPS_SHOWN, "... {:,} more steps".format)
    return "\n  ".join([heading, *steps])


def _remedy(task: Task, mdp: Mdp, trapped: int) -> tuple[Span | None, str]:
    """Blames the machine's state if no step leaves it, and else the world."""
    machine, product = task.machine, task.product
    machine_states = product.states // task.world.observation_count
    q = int(machine_states[trapped])
    inside = np.append(machine_states == q, np.zeros(mdp.size - len(product.states), np.bool_))
    leaves = mdp.touching(~inside)[inside].any()
    if q > 0 and machine.state_spans and not leaves:
        name = machine.states[q]
        return machine.state_spans[q], (
            f"nothing leaves `{name}`: if it ends the task, declare it as `final {name}`, "
            "so that entering it starts a new episode"
        )
    if not (task.world.span or machine.span or machine.edges):
        return None, "if an episode ends in these states, let them lead back to the start"
    return task.world.span or machine.span, (
        "label these observations and send that label to a `final` state, "
        "so that entering them starts a new episode"
    )
