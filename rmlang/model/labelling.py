"""The labelling function L(o, a, o'), on a world's transitions and on every triple."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any, TypeAlias

import numpy as np
from attrs import evolve

from rmlang import limits
from rmlang.arrays import Bools, Floats, Int32s, Int64s
from rmlang.diagnostics import Diagnostic, Span
from rmlang.ir.expressions import Expression
from rmlang.ir.vectorised import Evaluator
from rmlang.ir.walk import ACTION, ARRIVAL, SOURCE, nodes, reads
from rmlang.ir.world import Label
from rmlang.model.classes import Classes, classify
from rmlang.model.faults import Steps, raise_distinct
from rmlang.model.rows import Rows, owners
from rmlang.model.world import Labelling, World

_CHUNK = 2**19

# For rows o·A + a and arrivals that broadcast together: their classes, and the labels of each.
Reader: TypeAlias = Callable[[Int64s, Any], tuple[Int32s, Bools]]


class Alphabet:
    """Numbers label sets as they come."""

    def __init__(self, labels: int, span: Span | None) -> None:
        self._labels, self._span = labels, span
        self.numbers: dict[bytes, int] = {}

    def add(self, sets: Bools) -> Int32s:
        letters = _numbered_rows(np.packbits(sets, axis=1), self.numbers)
        limits.LABEL_SETS.require(len(self.numbers) * self._labels, "this labelling", self._span)
        return letters

    def letters(self) -> Bools:
        packed = np.frombuffer(b"".join(self.numbers), np.uint8).reshape(len(self.numbers), -1)
        return np.unpackbits(packed, axis=1, count=self._labels).view(np.bool_)


def labelled_world(
    name: str, steps: Steps, start: Floats, rows: Rows, labels: tuple[Label, ...], span: Span | None
) -> World:
    """The world with a letter on each transition. There, a label that faults is an error."""
    sources, arrivals = _sides(labels, steps)
    source_of, arrival_count = sources.number.ravel(), len(arrivals.example)
    letter, row_of = np.empty(len(rows.successor), np.int32), owners(rows.start, np.int32)
    alphabet, faults = Alphabet(len(labels), span), dict[Label, Diagnostic]()
    read = partial(_read, labels, steps, span, faults)
    for first in range(0, len(letter), _CHUNK):
        chunk = slice(first, first + _CHUNK)
        row, arrival = row_of[chunk], rows.successor[chunk]
        sides = [source_of.take(row), arrivals.number.take(arrival) if arrival_count > 1 else 0]
        pairs = classify(sides, row.shape)
        number, sets = read(row[pairs.example].astype(np.int64), arrival[pairs.example])
        letter[chunk] = alphabet.add(sets)[number].take(pairs.number)
    raise_distinct(faults.values())
    return World(
        name, steps.actions, tuple(label.name for label in labels), steps.variables,
        np.ascontiguousarray(steps.valuations), start, *rows, letter, alphabet.letters(),
        partial(_label_everywhere, labels, steps, span), span=span,
    )  # fmt: skip


def _label_everywhere(labels: tuple[Label, ...], steps: Steps, span: Span | None) -> Labelling:
    """L on every triple. Here a label that faults is false."""
    read = partial(_read, labels, steps, span, None)
    return coarsest_labelling(*_sides(labels, steps), read, len(labels), span)


def _sides(labels: tuple[Label, ...], steps: Steps) -> tuple[Classes, Classes]:
    """Classes of (o, a), and of o', within which no label can tell two steps apart.

    They come from the largest subexpressions that read only one of the two sides.
    """
    known: dict[Expression, int] = {}

    def reads_both(node: Expression) -> bool:
        return reads(node, known) > ARRIVAL

    found = nodes((label.condition for label in labels), reads_both)
    parts = [node for node in found if not reads_both(node)]

    def columns(evaluate: Evaluator, side: int) -> Iterator[Any]:
        for part in parts:
            if known[part] & side:
                data, fault = evaluate(part)
                yield from (data,) if fault is None else (np.where(fault, 0, data), fault)

    count, width = len(steps.valuations), len(steps.actions)
    source = Evaluator(steps.valuations, (slice(None), None), np.arange(width))
    arrival = Evaluator(steps.valuations, arrival=slice(None))
    return (
        classify(columns(source, SOURCE | ACTION), (count, width)),
        classify(columns(arrival, ARRIVAL), (count,)),
    )


def _read(
    labels: tuple[Label, ...],
    steps: Steps,
    span: Span | None,
    faults: dict[Label, Diagnostic] | None,
    row: Int64s,
    arrival: Any,
) -> tuple[Int32s, Bools]:
    """A `Reader`. Given `faults`, it adds the first fault of each label to them."""

    def truths(row: Int64s, arrival: Any) -> Iterator[Any]:
        source, action = np.divmod(row, len(steps.actions))
        evaluate = Evaluator(steps.valuations, source, action, arrival)
        for label in labels:
            values = evaluate(label.condition)
            if values.fault is not None and faults is not None and label not in faults:
                first = np.argmax(values.fault)
                step = int(row[first]), int(arrival[first])
                told = steps.fault(label.condition, *step)
                hint = "guard it with `and`, as in `x != 0 and 1 / x < 2`"
                faults[label] = evolve(told, witness=steps.witness(*step), hint=told.hint or hint)
            yield values.holds()

    shape = np.broadcast_shapes(row.shape, arrival.shape)
    number, example = classify(truths(row, arrival), shape)
    limits.LABEL_SETS.require(len(example) * len(labels), "this labelling", span)
    place = np.unravel_index(example, shape)
    sets = np.empty((len(labels), len(example)), np.bool_)
    examples = (np.broadcast_to(side, shape)[place] for side in (row, arrival))
    for column, truth in zip(sets, truths(*examples), strict=True):
        column[:] = truth
    return number, sets.T


def coarsest_labelling(
    sources: Classes, arrivals: Classes, read: Reader, labels: int, span: Span | None
) -> Labelling:
    """L from classes that it is constant on, with every two merged that it does not tell apart."""
    height, width = len(sources.example), len(arrivals.example)
    hint = "labels that compare o with o', like `x' > x`, tell every pair apart"
    limits.LABEL_TABLE.require(height * width, "this labelling", span, hint)
    alphabet = Alphabet(labels, span)
    table = np.empty((height, width), np.uint8)
    band = max(1, _CHUNK // width)
    for first in range(0, height, band):
        number, sets = read(sources.example[first : first + band, None], arrivals.example)
        letters = alphabet.add(sets)
        table = table.astype(np.min_scalar_type(len(alphabet.numbers) - 1), copy=False)
        table[first : first + band] = letters.astype(table.dtype).take(number)
    source_class, table = _distinct_rows(table)
    arrival_class, table = _distinct_rows(np.ascontiguousarray(table.T))
    letter = np.ascontiguousarray(table.T, np.int32)
    return Labelling(
        source_class[sources.number], arrival_class[arrivals.number], letter, alphabet.letters()
    )


def _numbered_rows(table: Any, numbers: dict[bytes, int]) -> Int32s:
    """Each row's number in `numbers`, to which new rows are added."""
    return np.array([numbers.setdefault(row.tobytes(), len(numbers)) for row in table], np.int32)


def _distinct_rows(table: Any) -> tuple[Int32s, Any]:
    number = _numbered_rows(table, {})
    _, first = np.unique(number, return_index=True)
    return number, table if len(first) == len(table) else table[first]
