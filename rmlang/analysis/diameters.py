"""The diameters of Definition 1, and the leading terms of the regret bounds built on them."""

from collections.abc import Callable
from math import isfinite, sqrt
from typing import NamedTuple

import numpy as np

from rmlang import limits
from rmlang.analysis.gain import IMPRECISE
from rmlang.analysis.graphs import closed_classes
from rmlang.analysis.max_hitting_times import NotQuickError, max_hitting_times, may_be_quick
from rmlang.analysis.mdp import Mdp, product_mdp, world_mdp
from rmlang.arrays import Bools, Floats, Int32s, Int64s
from rmlang.diagnostics import error
from rmlang.model.rows import offsets
from rmlang.model.task import Task

Progress = Callable[[int, int], None]


class Diameters(NamedTuple):
    """They range over the product's one closed class; arrays are NaN outside it."""

    product: float  # D_cp
    world: float | None  # D, unless the world cannot come back by itself
    restricted: Floats  # [Q, O]: D_s
    local: Floats  # [Q, O]
    c_m: float
    c_m_prime: float
    bounds: dict[str, float]  # l1, b, ucrl2b, ucrl2
    local_bounds: dict[str, float]  # l1, b
    lower_bound: float
    reward_range: float  # the highest mean reward less the lowest, which scales every bound


class NextStates(NamedTuple):
    """B_s of s = (q, o) is the slice `start[i]:start[i + 1]` of `members`, for i = number[q, o]."""

    number: Int64s
    start: Int64s
    members: Int32s


def next_states(task: Task) -> NextStates:
    """The sets B_s of Definition 1: the machine states that a step from s may lead to.

    They are over every action and arrival, possible or not, and every outcome of positive chance.
    A final state stands for the first.
    """
    labelling, table = task.everywhere
    count = len(task.machine.states)
    target = np.where(table.target < count, table.target, 0)
    kinds, kind = np.unique(np.sort(labelling.source_class, axis=1), axis=0, return_inverse=True)
    sizes, members = [], []
    for classes in kinds:
        firsts = table.effect[:, np.unique(labelling.letter[classes])]
        effects, place = table.spread(firsts.ravel())
        pairs = np.sort(place // firsts.shape[1] * count + target[effects])
        state, reached = np.divmod(pairs[np.diff(pairs, prepend=-1) > 0], count)
        sizes.append(np.bincount(state, minlength=count))
        members.append(reached.astype(np.int32))
    number = kind.ravel() * count + np.arange(count)[:, None]
    return NextStates(number, offsets(np.concatenate(sizes)), np.concatenate(members))


def diameters(task: Task, only_if_quick: bool, progress: Progress) -> Diameters | None:
    """The task's diameters and bounds, or None if its product has several closed classes.

    With `only_if_quick`, it may raise `NotQuickError`.
    """
    world, states = task.world, task.product.states
    shape = len(task.machine.states), world.observation_count
    product = product_mdp(task.product)
    inside = _only_closed_class(product)
    if inside is None:
        return None
    product, states = product.within(inside), states[inside[: len(states)]]
    if only_if_quick and not may_be_quick(product):
        raise NotQuickError
    limits.DENSE_BYTES.require(8 * shape[0] ** 2, "the table of times between machine states")
    machine_states, observations = np.divmod(states, shape[1])
    alone = world_mdp(world)
    recurring = _only_closed_class(alone)
    if recurring is None or not recurring[observations].all():
        recurring = np.zeros(shape[1], np.bool_)
    done, total = 0, len(states) + int(recurring.sum())

    def advance(targets: int) -> None:
        nonlocal done
        done += targets
        progress(done, total)

    advance(0)
    between, local = max_hitting_times(product, machine_states, shape[0], only_if_quick, advance)
    world_diameter = None
    if recurring.any():
        alone = alone.within(recurring)
        found = max_hitting_times(alone, np.zeros(alone.size, np.int64), 1, only_if_quick, advance)
        world_diameter = float(found.between[0, 0])
    by_state = np.full((2, shape[0] * shape[1]), np.nan)
    by_state[:, states] = _restricted(next_states(task), states, between), local
    return _with_bounds(task, float(between.max()), world_diameter, *by_state.reshape(2, *shape))


def _only_closed_class(mdp: Mdp) -> Bools | None:
    classes = closed_classes(mdp)
    return classes == 0 if classes.max() == 0 else None


def _restricted(sets: NextStates, states: Int64s, between: Floats) -> Floats:
    """D_s: the longest time between two machine states of B_s."""
    used, which = np.unique(sets.number.ravel()[states], return_inverse=True)
    members = np.split(sets.members, sets.start[1:-1])
    longest = np.array([between[np.ix_(members[i], members[i])].max() for i in used])
    return longest[which]


def _with_bounds(
    task: Task, product: float, world: float | None, restricted: Floats, local: Floats
) -> Diameters:
    machine_states, observations = restricted.shape
    actions = len(task.world.actions)
    support = np.diff(task.world.row_start[::actions])  # Σ_a K(o, a)

    def constants(diameters: Floats) -> tuple[float, float]:
        squares = np.nan_to_num(diameters).max(axis=0) ** 2
        return float(squares.sum()), float((support * squares).sum())

    # The theorems are stated for rewards in [0, 1]. Regret scales with them, and ignores a shift.
    paid = task.split_rewards.by_slot[task.paid]
    reward_range = float(paid.max()) - float(paid.min())

    def terms(c_m: float, c_m_prime: float) -> dict[str, float]:
        l1, b = sqrt(observations * actions) * sqrt(c_m), sqrt(c_m_prime)
        return {"l1": reward_range * l1, "b": reward_range * b}

    c_m, c_m_prime = constants(restricted)
    bounds = terms(c_m, c_m_prime) | {
        "ucrl2b": reward_range * product * sqrt(machine_states * int(support.sum())),
        "ucrl2": reward_range * product * machine_states * observations * sqrt(actions),
    }
    if not all(map(isfinite, bounds.values())):
        raise error(IMPRECISE, "the regret bounds are too large to represent")
    lower_bound = reward_range * sqrt(product * observations * actions)
    local_bounds = terms(*constants(local))
    return Diameters(
        product, world, restricted, local, c_m, c_m_prime,
        bounds, local_bounds, lower_bound, reward_range,
    )  # fmt: skip
