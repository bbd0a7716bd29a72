"""Backups: the best expected target that a row's set of distributions allows.

This is the inner maximisation, Equation (3) of Bourel et al., for each shape of set. A backup over
a set leaves the mass that it gave each of the row's cells in the `weight` of the cell's place.
The rest went to outcomes not yet seen. Places stay in order from one sweep to the next, so a
backup costs the outcomes seen, and not all of them. It gives NaN if it needs them sorted again.

tests/learners/reference_ucrl.py has Algorithms 3 and 4 in their plain form, over all outcomes.
"""

import math
from collections.abc import Callable
from functools import cache
from typing import NamedTuple

import numpy as np

from rmlang.arrays import Floats
from rmlang.jit import Callback, inlined, signed
from rmlang.planning.counts import Counts
from rmlang.planning.sorting import greater, lesser, sort_rising
from rmlang.planning.targets import Targets
from rmlang.records import Indices, Record, Records


class Backup(NamedTuple):
    of_row: Callable[[Record, Records, Records, Targets, int], float]
    is_over_a_set: bool = True  # Otherwise a row has one distribution, in its cells' `mass`.
    ranks_outcomes: bool = False


@inlined
def best_in_l1_ball(
    row: Record, cells: Records, places: Records, targets: Targets, view: int
) -> float:
    """Algorithm 3 of Bourel et al.: move half the radius from the worst outcomes to the best."""
    left = row.radius / 2  # the mass that is still to be taken away
    total, best_lowered, mistake = left * targets.best[view], -1e300, 0.0
    for index in range(row.first, row.first + row.seen):
        place = places[index]
        cell = cells[place.cell]
        target, removed = targets.target[view, cell.outcome], lesser(left, cell.mass)
        weight = place.weight = cell.mass - removed
        total += weight * target
        # It is a mistake to leave mass on an outcome that is worse than one that lost some.
        mistake = greater(mistake, weight * (best_lowered - target))
        best_lowered = greater(best_lowered, lesser(target, _huge_with_sign_of(left)))
        left -= removed
    return np.nan if mistake > 0 else float(total)


@inlined
def _huge_with_sign_of(mass: float) -> float:
    """A huge number with the mass's sign, negative for 0. It spares a mispredicted branch."""
    return (mass - 1e-30) * 1e300


@inlined
def best_in_intervals(
    row: Record, cells: Records, places: Records, targets: Targets, view: int
) -> float:
    """Algorithm 4 of Bourel et al., within an L1 ball and with a cap on the unseen mass.

    It lowers outcomes from the worst up, then hands the freed mass out from the best down.
    """
    # First, each outcome seen falls to its lower end. `top` is the rank of the best of them.
    end, movable = signed(row.first + row.seen), row.radius / 2
    total, left = 0.0, movable
    top, inversions = np.uint32(0xFFFFFFFF), 0
    for index in range(row.first, row.first + row.seen):
        place = places[index]
        cell = cells[place.cell]
        inversions += targets.rank[view, cell.outcome] > top
        top = min(top, targets.rank[view, cell.outcome])
        removed = lesser(left, cell.mass - cell.lower)
        left -= removed
        weight = place.weight = cell.mass - removed
        total += weight * targets.target[view, cell.outcome]
    freed = movable - left

    if row.unseen_lower > 0:  # Each outcome not seen then begins at its own lower end.
        freed -= row.unseen_lower * (signed(targets.allowed[view]) - signed(row.seen))
        total += row.unseen_lower * targets.leading[view, targets.allowed[view]]
        for index in range(row.first, row.first + row.seen):
            total -= row.unseen_lower * targets.target[view, cells[index].outcome]

    # Then the freed mass goes to the best outcomes. An unseen one has room for `each`. Most often
    # those that beat every seen one can take it all. If not, seen ones are `raised` in their turn.
    each = greater(row.unseen_upper - row.unseen_lower, 1e-100)
    unseen, raised = freed, 0
    if freed > lesser(top * each, row.unseen_total) or left == 0:
        if inversions:
            return np.nan
        unseen = 0.0
        while raised < row.seen:
            place = places[np.uint32(end - raised - 1)]
            cell = cells[place.cell]
            better = signed(targets.rank[view, cell.outcome]) - raised
            room = lesser(better * each, row.unseen_total) - unseen
            if room >= freed:
                break
            unseen += room
            given = lesser(cell.upper - place.weight, freed - room)
            place.weight += given
            total += given * targets.target[view, cell.outcome]
            freed = freed - room - given
            raised += 1
        unseen += freed

    # Last, the unseen mass is valued. It fills the best `full` unseen outcomes, which lie among the
    # best `reach` of all outcomes, and the rest goes to the next one.
    outcomes = targets.rank.shape[1]
    full = lesser(np.floor(greater(unseen, 0.0) / each), float(outcomes - raised))
    reach = signed(full)
    for better in range(raised):
        outcome = cells[places[np.uint32(end - better - 1)].cell].outcome
        if targets.rank[view, outcome] <= reach:
            reach += 1
            total -= each * targets.target[view, outcome]
    following = np.uint32(min(reach, outcomes - 1))
    next_target = targets.leading[view, following + 1] - targets.leading[view, following]
    total += each * targets.leading[view, np.uint32(reach)]
    return float(total + (unseen - full * each) * next_target)


@inlined
def best_in_kl_ball(
    row: Record, cells: Records, places: Records, targets: Targets, view: int
) -> float:
    """MaxKL of Filippi, Cappé and Garivier (2010): the best q with KL(p̂‖q) ≤ radius.

    On the outcomes seen, q is proportional to p̂/(ν − target). That q's divergence falls as ν
    rises. So ν is where it equals the radius, or the best of all targets if that is higher, and
    then that outcome gets the mass that is left.
    """
    seen, target = cells[row.first : row.first + row.seen], targets.target[view]
    top, bottom = -np.inf, np.inf
    for cell in seen:
        top, bottom = greater(top, target[cell.outcome]), lesser(bottom, target[cell.outcome])

    # Newton's method on log(ν − top), kept within a bracket. The divergence is at most `radius`
    # at the bracket's upper end.
    floor = greater(targets.best[view] - top, 1e-17 * (top - bottom) + 1e-150)
    radius = greater(row.radius, 1e-40)
    height, low, high = floor, math.log(floor), math.log(floor + (top - bottom) / math.sqrt(radius))
    mean_log, divergence, slope = _tilt(seen, target, top, height)
    guess = high
    for _ in range(100 if divergence > radius else 0):
        height = math.exp(guess)
        mean_log, divergence, slope = _tilt(seen, target, top, height)
        if abs(divergence - radius) <= 1e-9 * radius + 1e-15 or high - low < 1e-12:
            break
        low, high = (guess, high) if divergence > radius else (low, guess)
        guess += math.log(radius / divergence) * divergence / slope if divergence > 0 else -np.inf
        if not low < guess < high:
            guess = (low + high) / 2

    shrink = math.expm1(mean_log - radius)
    for index in range(row.first, row.first + row.seen):
        cell = cells[places[index].cell]
        share = height / (height + (top - target[cell.outcome]))
        places[index].weight = cell.mass * share * math.exp(mean_log - greater(radius, divergence))
    return float(top - height * shrink)


@inlined
def _tilt(seen: Records, target: Floats, top: float, height: float) -> tuple[float, float, float]:
    """At ν = top + height: the mean of log((ν − target)/height), the divergence, and its slope."""
    mean_log = first = second = 0.0
    for cell in seen:
        shortfall = (top - target[cell.outcome]) / height
        share = 1 / (1 + shortfall)
        mean_log += cell.mass * math.log1p(shortfall)
        first += cell.mass * share
        second += cell.mass * share * share
    return mean_log, mean_log + math.log(first), first - second / first


@inlined
def expected(row: Record, cells: Records, places: Records, targets: Targets, view: int) -> float:
    """The mean target under the row's one distribution."""
    total = row.best_mass * targets.best[view]
    for index in range(row.first, row.first + row.width):
        total += cells[index].mass * targets.target[view, cells[index].outcome]
    return float(total)


L1_BALL = Backup(best_in_l1_ball)
INTERVALS = Backup(best_in_intervals, ranks_outcomes=True)
KL_BALL = Backup(best_in_kl_ball)
ONE_MODEL = Backup(expected, is_over_a_set=False)


@cache
def backup_loop(backup: Backup) -> Callback[..., None]:
    """The loop over pairs, compiled for this backup alone so that it has no call inside."""
    of_row, is_over_a_set = backup.of_row, backup.is_over_a_set

    def back_up(
        pairs: Records, chosen: Indices, counts: Counts, targets: Targets, reward: Floats, q: Floats
    ) -> None:
        index = 0
        while index < len(chosen):
            number = chosen[np.uint64(index)]
            pair = pairs[number]
            row, places, view = counts.rows[pair.row], counts.places[pair.layer], pair.view_id
            if row.is_free:
                value = targets.best[view]
            else:
                value = of_row(row, counts.cells, places, targets, view)
            if is_over_a_set and np.isnan(value):
                sort_places(row, counts.cells, places, targets, view)
            else:
                q[number] = value + reward[pair.own_slot]
                index += 1

    return Callback(back_up, [of_row])


@inlined
def sort_places(row: Record, cells: Records, places: Records, targets: Targets, view: int) -> None:
    first, seen = signed(row.first), signed(row.seen)
    for index in range(seen):
        cell = targets.items[index] = places[first + index].cell
        targets.keys[index] = targets.target[view, cells[cell].outcome]
        if len(targets.rank):
            targets.keys[index] = -signed(targets.rank[view, cells[cell].outcome])
    sort_rising(targets.keys, targets.items, seen)
    for index in range(seen):
        places[first + index].cell = targets.items[index]
