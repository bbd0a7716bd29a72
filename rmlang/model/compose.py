"""Pairing a world with a machine: the checks that need both, and their product."""

from collections.abc import Iterator
from itertools import chain

import numpy as np

from rmlang import limits
from rmlang.arrays import Bools, Floats
from rmlang.diagnostics import Diagnostic, Span, did_you_mean
from rmlang.ir.formulas import Holds
from rmlang.ir.machine import Machine
from rmlang.jit import run_flat
from rmlang.logic.clashes import clash_diagnostic
from rmlang.logic.guards import parts
from rmlang.logic.regions import guards_of
from rmlang.model import kernels
from rmlang.model.classes import classify
from rmlang.model.episodes import ending_on
from rmlang.model.faults import raise_distinct
from rmlang.model.machine import MachineTable
from rmlang.model.product import Product
from rmlang.model.rewards import foreign_reads, mean_rewards, unpayable_rewards
from rmlang.model.rows import Rows
from rmlang.model.tabulate import Clash, steps_of, tabulation
from rmlang.model.task import Task
from rmlang.model.world import World


def build_task(world: World, machine: Machine) -> Task:
    """The MDP with a reward machine, and its product. Raises if the two do not fit together."""
    raise_distinct(chain(_unknown_labels(world, machine), foreign_reads(machine, world)))
    if world.ending is not None:
        machine = ending_on(machine, world.ending)
    subject = f"the product of `{world.name}` and `{machine.name}`"
    limits.STATE_PAIRS.require(len(machine.states) * world.observation_count, subject, machine.span)
    table, clashes, terms = tabulation(machine, world, world.letters)
    # The edges of a sum are disjoint, so only its parts can show a clash.
    found = [(part, tabulation(part, world, world.letters).clashes) for part in machine.parts]
    told = (_clash(world, m, clash) for m, own in [(machine, clashes), *found] for clash in own)
    raise_distinct(chain(_not_exclusive(world, machine), told))
    product, paid = _product(world, table, subject, machine.span)
    raise_distinct(unpayable_rewards(table, terms, steps_of(world), paid))
    fired = np.logical_or.reduceat(paid, table.first_slot)
    return Task(world, machine, table, product, fired, paid)


def _product(
    world: World, table: MachineTable, subject: str, span: Span | None
) -> tuple[Product, Bools]:
    """The reachable product, and the slots that it pays."""
    observations, actions = world.observation_count, len(world.actions)
    starts = np.flatnonzero(world.start)
    pairs, number, found = kernels.reach(
        world.row_start, world.successor, world.letter,
        table.effect, table.outcomes, table.target, actions, starts,
    )  # fmt: skip
    limits.PRODUCT_STATES.require(len(pairs), subject, span)
    pairs = np.sort(pairs)
    # A search that was cut short has not counted the transitions of all that it found.
    most = max(found, int(np.diff(world.row_start[::actions])[pairs % observations].sum()))
    limits.TRANSITIONS.require(most, subject, span)

    number[pairs] = np.arange(len(pairs), dtype=np.int32)
    start = np.zeros(len(pairs))
    start[number[starts]] = world.start[starts]
    row_start = np.zeros(len(pairs) * actions + 1, np.int64)
    successor, probability = np.empty(most, np.int32), np.empty(most)
    paid = np.zeros(len(table.mean), np.bool_)
    count = run_flat(
        kernels.fill_product, 2 * most,
        world.row_start, world.successor, world.probability, world.letter, observations, actions,
        table.effect, table.outcomes, _chance_of_target(table), table.target,
        table.first_slot, table.observation_stride, table.action_stride,
        *table.effect.shape, pairs, number, row_start, successor, probability, paid,
    )  # fmt: skip
    rows = Rows(row_start, successor[:count], probability[:count])
    if not table.target.any() and len(pairs) == observations:
        # A machine that never moves leaves p as it is.
        rows = world.rows
    states = pairs.astype(np.int64)
    return Product.of(states, start, rows, mean_rewards(world, table, states)), paid


def _chance_of_target(table: MachineTable) -> Floats:
    """[effects]: outcomes that differ only in their reward make one transition of the product."""
    if not table.has_chances:
        return table.chance
    effects, group = table.spread(np.unique(table.effect))
    number, example = classify([group, table.target[effects]], effects.shape)
    chance = np.zeros(len(table.chance))
    chance[effects[example]] = np.bincount(number, table.chance[effects])
    return chance


def _unknown_labels(world: World, machine: Machine) -> Iterator[Diagnostic]:
    known = set(world.labels)
    if unknown := [name for name in machine.labels if name not in known]:
        mentions, spare = _mentions(machine), sorted(known.difference(machine.labels))
        for name in unknown:
            message, span = f"world `{world.name}` has no label `{name}`", mentions.get(name)
            hint = did_you_mean(name, spare)
            yield Diagnostic("unknown-label", message, span or machine.span, hint=hint)


def _mentions(machine: Machine) -> dict[str, Span | None]:
    """Where each label is declared, or else first read."""
    atoms = [
        atom for guard in guards_of(machine) for atom in parts(guard) if isinstance(atom, Holds)
    ]
    first_read = {atom.label: atom.span for atom in reversed(atoms)}
    return first_read | dict(zip(machine.labels, machine.label_spans, strict=False))


def _not_exclusive(world: World, machine: Machine) -> Iterator[Diagnostic]:
    column = {name: number for number, name in enumerate(world.labels)}
    for group in machine.exclusive:
        truths = world.letters[:, [column[name] for name in group]]
        for letter in np.flatnonzero(truths.sum(axis=1) > 1)[:1]:
            first, second, *_ = (group[i] for i in np.flatnonzero(truths[letter]))
            message = (
                f"`{first}` and `{second}` hold together in world `{world.name}`, "
                f"but machine `{machine.name}` declares them exclusive"
            )
            yield Diagnostic(
                "not-exclusive",
                message,
                _mentions(machine).get(second),
                witness=_step_emitting(world, letter),
            )


def _clash(world: World, machine: Machine, clash: Clash) -> Diagnostic:
    labels = tuple(world.labels[i] for i in np.flatnonzero(world.letters[clash.letter]))
    first, second = machine.edges[clash.first], machine.edges[clash.second]
    step = _step_emitting(world, clash.letter)
    return clash_diagnostic(machine, clash.state, first, second, labels, step)


def _step_emitting(world: World, letter: int) -> str:
    """The first step that emits a letter."""
    transition = np.argmax(world.letter == letter)
    row = int(np.searchsorted(world.row_start, transition, side="right")) - 1
    return steps_of(world).witness(row, int(world.successor[transition]))
