"""Tables over (state, action, next state) that are given from Python, dense or sparse."""

from typing import Any, Literal, NamedTuple, TypeAlias, get_args

import numpy as np

from rmlang import limits
from rmlang.arrays import Floats, Int64s
from rmlang.diagnostics import error
from rmlang.model.given_labels import as_array

Layout: TypeAlias = Literal["state_first", "action_first"]

_CHOICE = 'pass layout="state_first" for [s, a, s\'], or layout="action_first" for [a, s, s\']'
_SHAPES = "give an array [S, A, S], a list of A matrices [S, S], or a sparse matrix [S·A, S]"


class Entries(NamedTuple):
    """The entries that are not 0, in any order. Row s·A + a is action a in state s."""

    states: int
    actions: int
    row: Int64s
    arrival: Int64s
    value: Floats


def is_sparse(given: Any) -> bool:
    return hasattr(given, "tocoo")


def is_matrix_list(given: Any) -> bool:
    """Whether it holds matrices, dense or sparse. Lists of lists of numbers are one array."""
    if isinstance(given, np.ndarray):
        return given.dtype == object and given.ndim > 0 and any(np.ndim(m) == 2 for m in given)
    return isinstance(given, list | tuple) and any(getattr(m, "ndim", 0) == 2 for m in given)


def read_entries(given: Any, subject: str, layout: Layout | None) -> Entries:
    """The entries of a table over (s, a, s').

    Without a layout, a list has a matrix for each action, and an array's shape decides.
    """
    if layout not in (None, *get_args(Layout)):
        raise error("bad-option", f"there is no layout {layout!r}", hint=_CHOICE)
    if is_matrix_list(given):
        shapes, places, values = zip(*(nonzero(m, subject) for m in given), strict=True)
        if len(set(shapes)) > 1:
            raise error("bad-array", f"the matrices of {subject} differ in shape", hint=_SHAPES)
        shape, value = (len(shapes), *shapes[0]), np.concatenate(values)
        place = np.concatenate([at + i * np.prod(shapes[0]) for i, at in enumerate(places)])
        layout = layout or "action_first"
    else:
        shape, place, value = nonzero(given, subject)
        if is_sparse(given) and len(shape) == 2 and shape[1] and shape[0] % shape[1] == 0:
            states, actions, layout = shape[1], shape[0] // shape[1], layout or "state_first"
            sides = (states, actions) if layout == "state_first" else (actions, states)
            shape = (*sides, states)

    states, actions, layout = _sizes(shape, subject, layout)
    require_room(states, actions, len(value), subject)
    row, arrival = np.divmod(place, states)
    if layout == "action_first":
        row = row % states * actions + row // states
    return Entries(states, actions, row, arrival, value)


def nonzero(given: Any, subject: str) -> tuple[tuple[int, ...], Int64s, Floats]:
    """An array's shape, and the flat index and the value of each entry that is not 0."""
    if is_sparse(given):
        entries = given.tocoo()
        place = np.ravel_multi_index(entries.coords, entries.shape).astype(np.int64)
        return entries.shape, place, as_array(entries.data, subject).astype(np.float64)
    dense = as_array(given, subject)
    limits.TRANSITIONS.require(int(np.count_nonzero(dense)), subject)
    place = np.flatnonzero(dense)
    return dense.shape, place, dense.take(place).astype(np.float64)


def require_room(states: int, actions: int, entries: int, subject: str) -> None:
    limits.OBSERVATIONS.require(states, subject)
    limits.TRANSITIONS.require(max(entries, states * actions), subject)


def _sizes(shape: tuple[int, ...], subject: str, layout: Layout | None) -> tuple[int, int, Layout]:
    """S, A and the layout."""
    fitting: dict[Layout, int] = {}
    if len(shape) == 3 and 0 not in shape:
        if shape[0] == shape[2]:
            fitting["state_first"] = shape[1]
        if shape[1] == shape[2]:
            fitting["action_first"] = shape[0]
    if layout is None and len(fitting) == 2 and shape[2] > 1:
        message = f"{subject} has the shape {shape}, so its first axis may be states or actions"
        raise error("ambiguous-array", message, hint=_CHOICE)
    layout = layout or next(iter(fitting), None)
    if layout not in fitting:
        read = {"state_first": " as [s, a, s']", "action_first": " as a matrix for each action"}
        how, hint = (read[layout], _CHOICE) if layout and fitting else ("", _SHAPES)
        raise error("bad-array", f"{subject} cannot have the shape {shape}{how}", hint=hint)
    return shape[2], fitting[layout], layout
