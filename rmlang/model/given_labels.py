"""Labels that are given from Python, as arrays or as a function."""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from functools import partial
from typing import Any, TypeAlias

import numpy as np

from rmlang import limits
from rmlang.arrays import Bools, Floats, Int32s, Int64s
from rmlang.diagnostics import RmlangError, did_you_mean, error
from rmlang.ir.expressions import Action, Lookup, Read
from rmlang.ir.vectorised import Evaluator
from rmlang.ir.world import Label
from rmlang.model.classes import Classes, classify
from rmlang.model.faults import Steps
from rmlang.model.labelling import coarsest_labelling, labelled_world
from rmlang.model.rows import Rows, owners
from rmlang.model.world import Labelling, World

GivenLabels: TypeAlias = Mapping[str, Any] | Callable[..., Iterable[str] | None]

_SOURCE, _ACTION, _ARRIVAL = Read(0, False, "int"), Action("int"), Read(0, True, "int")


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


def world_with_labels(
    name: str, steps: Steps, start: Floats, rows: Rows,
    labels: GivenLabels, on_arrival: GivenLabels, declared: Sequence[str] | None,
) -> World:  # fmt: skip
    count = steps.variables[0].high + 1
    if callable(on_arrival):
        observations = steps.valuations[:, 0].tolist()
        on_arrival = label_arrays(observations, map(on_arrival, observations), (count,))
    stated = _array_labels(on_arrival, steps, on_arrival=True)
    if callable(labels):
        function = _FunctionLabels(labels, stated, steps)
        names, letter, letters = function.on(rows, declared)
        return World(
            name, steps.actions, names, steps.variables, steps.valuations, start, *rows,
            letter, letters, function,
        )  # fmt: skip
    stated = _array_labels(labels, steps, on_arrival=False) + stated
    names = _names([label.name for label in stated], declared)
    never = Lookup(np.zeros(count, np.bool_), (_SOURCE,), "bool")
    by_name = {n: Label(n, never, None) for n in names} | {label.name: label for label in stated}
    return labelled_world(name, steps, start, rows, tuple(by_name.values()), None)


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


def label_arrays(places: Iterable[Any], returned: Iterable[Any], shape: Any) -> dict[str, Bools]:
    """An array for each label, from what a labelling function returned at some of its places."""
    arrays = defaultdict[str, Bools](lambda: np.zeros(shape, np.bool_))
    for place, value in zip(places, returned, strict=True):
        for name in label_set(value):
            arrays[name][place] = True
    return {name: arrays[name] for name in _in_order(arrays)}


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

    def on(
        self, rows: Rows, declared: Sequence[str] | None
    ) -> tuple[tuple[str, ...], Int32s, Bools]:
        """The labels' names, the letter of each transition, and the letters."""
        number, sets = self._call(self._function, owners(rows.start), rows.successor)
        found = _in_order(set[str]().union(*sets))
        names = _names(found + [label.name for label in self._on_arrival], declared)
        self._column = {name: column for column, name in enumerate(names)}
        return names, *self._letters(number, sets, rows.successor)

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
