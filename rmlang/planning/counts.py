"""A learner's samples, and the set or model that it has made of them.

A *row* is a distribution that is being learnt. It has a *cell* for each outcome that it has seen,
so nothing here grows with the outcomes that never happen. A *slot* is a mean reward.
"""

from typing import NamedTuple

import numpy as np

from rmlang.arrays import Int64s
from rmlang.jit import inlined, returns_a_view, signed
from rmlang.records import Indices, Records, record_type

ROW = record_type(
    first="u4",  # of its cells
    seen="u4",
    width="u4",  # the cells in use: those seen, then any that a sampled model adds
    is_free="?",  # Its set holds every distribution.
    was_free="?",  # at the last plan
    changed="?",  # since the last plan
    samples="i8",
    radius="f8",  # of its ball
    unseen_lower="f8",  # the interval of each outcome that has not been seen
    unseen_upper="f8",
    unseen_total="f8",  # the most mass that those may have together
    best_mass="f8",  # what a single model gives to whichever outcome is best
)
CELL = record_type(outcome="u4", count="i8", mass="f8", lower="f8", upper="f8")
PLACE = record_type(cell="u4", weight="f8")
SLOT = record_type(samples="i8", total="f8", squares="f8", changed="?")
CHANGES = record_type(rows="i8", slots="i8")


class Counts(NamedTuple):
    rows: Records
    cells: Records
    places: Records  # [layers, cells]: each row's cells by rising target, when last sorted
    slots: Records  # none if the rewards are known
    changed_rows: Indices
    changed_slots: Indices
    changes: Records  # one record, of how many are listed


def empty_rows(room: Int64s) -> Records:
    """Rows with room for so many cells each."""
    rows = np.zeros(len(room), ROW)
    rows["first"] = np.cumsum(room) - room
    rows["is_free"], rows["was_free"], rows["radius"] = True, True, 2
    rows["unseen_upper"] = rows["unseen_total"] = rows["best_mass"] = 1
    return rows


def empty_counts(rows: Records, cells: int, layers: int, slots: int) -> Counts:
    return Counts(
        rows.copy(),
        np.zeros(cells, CELL),
        np.zeros((layers, cells), PLACE),
        np.zeros(slots, SLOT),
        np.zeros(len(rows), np.uint32),
        np.zeros(slots, np.uint32),
        np.zeros(1, CHANGES),
    )


@inlined
def count_outcome(counts: Counts, index: int, outcome: int, times: int) -> None:
    row = counts.rows[index]
    cell, end = signed(row.first), signed(row.first + row.seen)
    while cell < end and counts.cells[cell].outcome != outcome:
        cell += 1
    if cell == end:
        counts.cells[cell].outcome = outcome
        for layer in range(len(counts.places)):
            counts.places[layer, cell].cell = cell
        row.width = row.seen = row.seen + 1
    counts.cells[cell].count += times
    row.samples, row.is_free = row.samples + times, False
    changes = counts.changes[0]
    changes.rows = _mark_changed(counts.rows, index, counts.changed_rows, changes.rows)


@inlined
def count_rewards(counts: Counts, index: int, total: float, squares: float, times: int) -> None:
    slot = counts.slots[index]
    slot.samples += times
    slot.total += total
    slot.squares += squares
    changes = counts.changes[0]
    changes.slots = _mark_changed(counts.slots, index, counts.changed_slots, changes.slots)


@returns_a_view
def changed_rows(counts: Counts) -> Indices:
    """The rows with new samples since the last plan."""
    return counts.changed_rows[: counts.changes[0].rows]


@returns_a_view
def changed_slots(counts: Counts) -> Indices:
    return counts.changed_slots[: counts.changes[0].slots]


@inlined
def mark_all_changed(counts: Counts) -> None:
    """Marks every row and slot as changed, for sets and models that move without new samples."""
    for index in range(len(counts.rows)):
        counts.rows[index].changed, counts.changed_rows[index] = True, index
    for index in range(len(counts.slots)):
        counts.slots[index].changed, counts.changed_slots[index] = True, index
    counts.changes[0].rows, counts.changes[0].slots = len(counts.rows), len(counts.slots)


@inlined
def forget_changes(counts: Counts) -> None:
    for index in changed_rows(counts):
        row = counts.rows[index]
        row.changed, row.was_free = False, row.is_free
    for index in changed_slots(counts):
        counts.slots[index].changed = False
    counts.changes[0].rows = counts.changes[0].slots = 0


@inlined
def _mark_changed(records: Records, index: int, changed: Indices, listed: int) -> int:
    """Add a row or a slot to the list of those that have changed. Returns its new length."""
    if records[index].changed:
        return listed
    records[index].changed, changed[listed] = True, index
    return listed + 1
