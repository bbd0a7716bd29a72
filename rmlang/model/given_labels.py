"""Labels that are given from Python, as arrays or as a function."""

from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from functools import partial
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from rmlang import limits
from rmlang.arrays import Bools, Int32s, Int64s
from rmlang.diagnostics import RmlangError, did_you_mean, error
from rmlang.ir.expressions import Action, Lookup, Read
from rmlang.ir.vectorised import Evaluator
from rmlang.ir.world import Label
from rmlang.model.classes import Classes, classify
from rmlang.model.faults import Steps
from rmlang.model.labelling import coarsest_labelling, label_everywhere, label_transitions
from rmlang.model.rows import Rows
from rmlang.model.world import Labelling

GivenLabels: TypeAlias = Mapping[str, Any] | Callable[..., Iterable[str] | None]

_SOURCE, _ACTION, _ARRIVAL = Read(0, False, "int"), Action("int"), Read(0, True, "int")


class Labelled(NamedTuple):
    names: tuple[str, ...]
    letter: Int32s
    letters: Bools
    everywhere: Callable[[], Labelling]


def as_array(value: Any, subject: str) -> np.ndarray[Any, Any]:
    try:
        array = np.asarray(value)
        if array.dtype == object:
            array = np.asarray(array.tolist())
    except ValueError:
        raise error("bad-array", f"the rows of {subject} differ in length") from None
    if array.dtype.kind not in "biuf":
        raise error("bad-array", f"{subject} must be an array of real numbers")
    return array


def given_labelling(
    labels: GivenLabels,
    on_arrival: GivenLabels,
    declared: Sequence[str] | None,
    steps: Steps,
    rows: Rows,
) -> Labelled:
    if callable(on_arrival):
        on_arrival = _tabulated(on_arrival, steps)
    stated = _array_labels(on_arrival, steps, on_arrival=True)
    if callable(labels):
        return _FunctionLabels(labels, stated, steps).on(rows, declared)
    stated = _array_labels(labels, steps, on_arrival=False) + stated
    names = _names([label.name for label in stated], declared)
    never = np.zeros(steps.variables[0].high + 1, np.bool_)
    by_name = {label.name: label for label in stated}
    ordered = tuple(
        by_name.get(n) or Label(n, Lookup(never, (_SOURCE,), "bool"), None) for n in names
    )
    letter, letters = label_transitions(ordered, steps, rows, None)
    return Labelled(names, letter, letters, partial(label_everywhere, ordered, steps, None))


def _names(found: list[str], declared: Sequence[str] | None) -> tuple[str, ...]:
    names = tuple(found if declared is None else dict.fromkeys(declared))
    known, seen = set(names), set()
    for name in found:
        if name in seen:
            raise error("duplicate-label", f"`{name}` is in both `labels` and `on_arrival`")
        if name not in known:
            message = f"the label `{name}` is not in `label_names`"
            raise error("unknown-label", message, hint=did_you_mean(name, names))
        seen.add(name)
    return names


def label_set(returned: Any) -> frozenset[str]:
    """The labels in a collection of names, a mapping from names to truth, one name, or None."""
    if returned is None or isinstance(returned, str):
        return frozenset([returned] if returned else [])
    if hasattr(returned, "items"):
        return frozenset([name for name, holds in returned.items() if holds])
    try:
        return frozenset(returned)
    except TypeError:
        if isinstance(returned, Iterable):
            raise
        raise _no_names(returned) from None


def _no_names(returned: object) -> RmlangError:
    message = f"the labelling function returned {returned!r}, which names no labels"
    hint = 'return the names that hold, as in {"goal"}, or a dict such as {"goal": x > 0}'
    return error("bad-labelling", message, hint=hint)


def _in_order(names: Collection[object]) -> list[str]:
    if others := [name for name in names if not isinstance(name, str)]:
        raise _no_names(others)
    return sorted(map(str, names))


def _tabulated(function: Callable[..., Any], steps: Steps) -> dict[str, Bools]:
    tables: dict[str, Bools] = {}
    for o in steps.valuations[:, 0].tolist():
        for name in label_set(function(o)):
            if name not in tables:
                tables[name] = np.zeros(steps.variables[0].high + 1, np.bool_)
            tables[name][o] = True
    return {name: tables[name] for name in _in_order(tables)}


def _array_labels(given: Any, steps: Steps, on_arrival: bool) -> list[Label]:
    if not isinstance(given, Mapping):
        raise error("bad-labelling", "labels must be a dictionary of arrays, or a function")
    count, width = steps.variables[0].high + 1, len(steps.actions)
    shapes = [(count,)] if on_arrival else [(count,), (count, width), (count, width, count)]
    labels = []
    for name, value in given.items():
        table = as_array(value, f"label `{name}`")
        if table.shape not in shapes:
            allowed = " or ".join(map(str, shapes))
            raise error(
                "bad-labelling", f"label `{name}` has the shape {table.shape}, not {allowed}"
            )
        truth = table.astype(np.bool_, order="C")
        if (truth != table).any():
            raise error("bad-labelling", f"label `{name}` has values other than true and false")
        indices = (_ARRIVAL,) if on_arrival else (_SOURCE, _ACTION, _ARRIVAL)[: table.ndim]
        labels.append(Label(str(name), Lookup(truth, indices, "bool"), None))
    return labels


class _FunctionLabels:
    """L from a function of (o, a, o'), beside labels on arrival. Calling it gives L everywhere."""

    def __init__(self, function: Callable[..., Any], on_arrival: list[Label], steps: Steps) -> None:
        self._function, self._on_arrival, self._steps = function, on_arrival, steps
        self._column: dict[str, int] = {}

    def on(self, rows: Rows, declared: Sequence[str] | None) -> Labelled:
        row = rows.sources(0, len(rows.successor))
        number, sets = self._call(self._function, row, rows.successor)
        found = _in_order(set[str]().union(*sets))
        names = _names(found + [label.name for label in self._on_arrival], declared)
        self._column = {name: column for column, name in enumerate(names)}
        return Labelled(names, *self._letters(number, sets, rows.successor), self)

    def __call__(self) -> Labelling:
        count, width = len(self._steps.valuations), len(self._steps.actions)
        hint = "give labels that read only one observation as arrays, or in `on_arrival`"
        limits.LABEL_CALLS.require(count * width * count, "labelling every triple", hint=hint)
        rows, arrivals = np.arange(count * width), np.arange(count)
        sources = Classes(rows.astype(np.int32).reshape(count, width), rows)
        each_arrival = Classes(arrivals.astype(np.int32), arrivals)
        return coarsest_labelling(sources, each_arrival, self._read, len(self._column), None)

    def __reduce__(self) -> tuple[Any, ...]:
        # The function may be a lambda, which does not pickle; its table does.
        return partial, (_itself, self())

    def _read(self, row: Int64s, arrival: Any) -> tuple[Int32s, Bools]:
        def or_nothing(o: int, a: int, after: int) -> Any:
            try:
                return self._function(o, a, after)
            except (ArithmeticError, LookupError):
                return None  # only impossible steps fail here

        row, arrival = np.broadcast_arrays(row, arrival)
        number, sets = self._call(or_nothing, row.ravel(), arrival.ravel())
        letter, letters = self._letters(number, sets, arrival.ravel())
        return letter.reshape(row.shape), letters

    def _call(
        self, function: Callable[..., Any], row: Int64s, arrival: Any
    ) -> tuple[Int64s, list[frozenset[str]]]:
        index = self._steps.valuations[:, 0]
        source, action = np.divmod(row, len(self._steps.actions))
        sets: dict[frozenset[str], int] = {}
        returned = map(function, index[source].data, action.data, index[arrival].data)
        numbers = (sets.setdefault(label_set(value), len(sets)) for value in returned)
        return np.fromiter(numbers, np.int64, len(row)), list(sets)

    def _letters(
        self, number: Int64s, sets: list[frozenset[str]], arrival: Any
    ) -> tuple[Int32s, Bools]:
        evaluate = Evaluator(self._steps.valuations, arrival=arrival)
        arriving = {label.name: evaluate(label.condition).data for label in self._on_arrival}
        truths = np.zeros((len(sets), len(self._column)), np.bool_)
        for truth, names in zip(truths, sets, strict=True):
            # A name that no possible step gives, and that is not declared, is no label.
            truth[[self._column[name] for name in names if name in self._column]] = True
        letter, example = classify([number, *arriving.values()], number.shape)
        letters = truths[number[example]]
        for name, holds in arriving.items():
            letters[:, self._column[name]] = holds[example]
        return letter, letters


def _itself(labelling: Labelling) -> Labelling:
    return labelling
