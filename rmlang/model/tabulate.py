"""From a machine's edges to τ(q, σ) and ν(q, σ) as a table, over a list of label sets σ."""

from collections.abc import Callable
from functools import cache
from typing import NamedTuple

import numpy as np

from rmlang import limits
from rmlang.arrays import Bools, Int32s, Int64s
from rmlang.ir.formulas import Formula
from rmlang.ir.machine import Machine
from rmlang.logic.guards import holds
from rmlang.logic.ranks import rank_groups, same_effect
from rmlang.model.classes import Classes, classify
from rmlang.model.faults import Steps
from rmlang.model.machine import STAY, Effects, MachineTable
from rmlang.model.rewards import Term, tabulate_rewards
from rmlang.model.rows import offsets, owners
from rmlang.model.world import World

_UNMATCHED = -2
_CHUNK = 2**19


class Clash(NamedTuple):
    """Two edges of a state, by their numbers, that match a letter with different effects."""

    state: int
    first: int
    second: int
    letter: int


class Tabulation(NamedTuple):
    table: MachineTable
    clashes: list[Clash]
    terms: list[Term]


def tabulate(machine: Machine, world: World | None, letters: Bools) -> MachineTable:
    """The machine's table. The columns of `letters` are the world's labels, or else the machine's.

    Where edges clash the machine stays, and a reward that has no value is 0.
    """
    return tabulation(machine, world, letters).table


def steps_of(world: World | None) -> Steps:
    if world is None:
        return Steps((), ("",), np.zeros((1, 0), np.int64))
    return Steps(world.variables, world.actions, world.valuations)


def tabulation(machine: Machine, world: World | None, letters: Bools) -> Tabulation:
    """The table, with what may be wrong in it."""
    states, count = len(machine.states), len(letters)
    limits.MACHINE_TABLE.require(states * count, f"machine `{machine.name}`", machine.span)
    names = machine.labels if world is None else world.labels
    columns = dict(zip(names, np.ascontiguousarray(letters.T), strict=True))
    truth = cache(lambda guard: holds(guard, columns, count))
    edge_of, clashes = _choose_edges(machine, truth, count)

    paying = [truth(step_reward.guard) for step_reward in machine.step_rewards]
    pattern = classify(paying, (count,)).number
    effect, example = _effects(edge_of, pattern)
    effects, letter = _with_outcomes(machine, effect, example, edge_of)
    always = np.array([pays[letter] for pays in paying], np.bool_).reshape(-1, len(letter)).T
    table, terms = tabulate_rewards(machine, steps_of(world), effects, always)
    return Tabulation(table, clashes, terms)


def _with_outcomes(
    machine: Machine, group: Int32s, example: Int64s, edge_of: Int32s
) -> tuple[Effects, Int64s]:
    """An effect for each outcome of each group's edge, and a letter on which it happens."""
    counts = np.array([len(stated.branches) or 1 for stated in machine.edges] + [1], np.int32)
    first = offsets(counts[edge_of.ravel()[example]])
    owner = owners(first)
    state, letter = np.divmod(example[owner], edge_of.shape[1])
    edge = edge_of[state, letter]
    branch = np.arange(len(owner)) - first[owner]
    outcome = np.where(edge == STAY, STAY, offsets(counts)[edge] + branch)
    outcomes = machine.outcomes
    targets = np.array([stated.target for stated in outcomes] + [0])
    target = np.where(edge == STAY, state, targets[outcome]).astype(np.int32)
    chance = np.array([stated.chance for stated in outcomes] + [1.0])[outcome]
    effect = first.astype(np.int32)[group] if branch.any() else group
    return Effects(effect, target, edge, outcome, counts[edge], chance), letter


def _effects(edge_of: Int32s, pattern: Int32s) -> Classes:
    """Groups a state's letters that have one edge and one pattern of `always` rewards."""
    effect, examples, count = np.empty_like(edge_of), [], 0
    band = max(1, _CHUNK // len(pattern))
    for first in range(0, len(edge_of), band):
        edges = edge_of[first : first + band]
        number, example = classify([np.arange(len(edges))[:, None], edges, pattern], edges.shape)
        effect[first : first + band] = count + number
        examples.append(first * len(pattern) + example)
        count += len(example)
    return Classes(effect, np.concatenate(examples))


def _choose_edges(
    machine: Machine, truth: Callable[[Formula], Bools], count: int
) -> tuple[Int32s, list[Clash]]:
    """The edge that each state takes on each letter, or STAY."""
    number_of = {edge: number for number, edge in enumerate(machine.edges)}
    edge_of = np.full((len(machine.states), count), _UNMATCHED, np.int32)
    clashes: list[Clash] = []
    for edges in rank_groups(machine):
        source = edges[0].source
        rows = edge_of if source is None else edge_of[source : source + 1]
        is_open = rows == _UNMATCHED
        tried = is_open.any(axis=0)
        first = np.full(count, _UNMATCHED, np.int32)
        clashing = np.zeros(count, np.bool_)
        for edge in edges:
            number = number_of[edge]
            (matched,) = (truth(edge.guard) & tried).nonzero()
            earlier = first[matched]
            for rival in set(earlier.tolist()) - {_UNMATCHED}:
                if not same_effect(machine.edges[rival], edge):
                    shared = matched[earlier == rival]
                    clashing[shared] = True
                    state = int(is_open[:, shared[0]].argmax()) if source is None else source
                    clashes.append(Clash(state, rival, number, int(shared[0])))
            first[matched[earlier == _UNMATCHED]] = number
        first[clashing] = STAY
        np.copyto(rows, first, where=is_open)
    return np.maximum(edge_of, STAY, out=edge_of), clashes
