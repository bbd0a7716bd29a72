"""A world from arrays, with the checks that a spec's world gets."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from rmlang.arrays import Bools, Floats, Int64s
from rmlang.diagnostics import Diagnostic, error
from rmlang.ir.probabilities import ROUNDING, SUM_TOLERANCE, negative_message, sum_message
from rmlang.ir.world import Variable
from rmlang.model.faults import Fault, Steps, report
from rmlang.model.given_labels import GivenLabels, as_array, world_with_labels
from rmlang.model.given_matrices import Entries, Layout, is_matrix_list, read_entries
from rmlang.model.rows import Rows, merged_rows, reachable, restricted
from rmlang.model.world import World


def world_from_arrays(
    p: Any,
    labels: GivenLabels | None = None,
    start: Any = 0,
    *,
    on_arrival: GivenLabels | None = None,
    label_names: Sequence[str] | None = None,
    actions: Sequence[str] | None = None,
    name: str = "World",
    layout: Layout | None = None,
) -> World:
    """See `rmlang.World.from_arrays`. The one variable, `o`, is an observation's index in p."""
    if not (isinstance(p, list | tuple) or is_matrix_list(p)):
        layout = layout or "state_first"
    entries = read_entries(p, "p", layout)
    steps = numbered_steps("o", entries.states, entries.actions, actions)
    distribution = start_distribution(start, entries.states)
    allowed = np.ones(entries.states * entries.actions, np.bool_)
    rows, keep = checked_rows(entries, steps, np.flatnonzero(distribution), allowed)
    rows = restricted(rows, entries.actions, keep)
    steps = steps._replace(valuations=steps.valuations[keep])
    labels, on_arrival = ({} if given is None else given for given in (labels, on_arrival))
    return world_with_labels(name, steps, distribution[keep], rows, labels, on_arrival, label_names)


def numbered_steps(variable: str, count: int, width: int, actions: Sequence[str] | None) -> Steps:
    """The steps of `count` observations that are known by their index, and `width` actions."""
    names = tuple(f"a{a}" for a in range(width)) if actions is None else tuple(map(str, actions))
    if not len(names) == len(set(names)) == width:
        raise error(
            "bad-array", f"p has {width} actions, so `actions` needs as many distinct names"
        )
    return Steps((Variable(variable, "int", 0, count - 1),), names, np.arange(count)[:, None])


def checked_rows(p: Entries, steps: Steps, starts: Int64s, allowed: Bools) -> tuple[Rows, Bools]:
    """The rows of p, and what the starts can reach. Allowed rows of that must be distributions."""
    is_possible = (p.value > 0) & allowed[p.row]
    possible = p.row[is_possible], p.arrival[is_possible], p.value[is_possible]
    rows = merged_rows(*possible, len(allowed))
    reached = reachable(rows, p.actions, starts)
    faults = _faults(p.row, p.value, len(allowed))
    report((Fault(at[allowed[at]], explain) for at, explain in faults), steps, reached)
    return rows, reached


def _faults(row: Int64s, mass: Floats, row_count: int) -> list[Fault]:
    is_bad = ~np.isfinite(mass) | (mass < -ROUNDING)
    total = np.bincount(row, mass, minlength=row_count)
    is_off = abs(total - 1) > SUM_TOLERANCE
    is_off[row[is_bad]] = False

    def bad_entry(at: int) -> Diagnostic:
        value = mass[is_bad & (row == at)][0]
        if np.isfinite(value):
            return Diagnostic("negative-probability", negative_message(value))
        return Diagnostic("not-a-number", f"a probability is {value}")

    def wrong_sum(at: int) -> Diagnostic:
        hint = None
        if abs(total[at] - 1) < 1e-5:
            hint = (
                "if this is float32 rounding, convert p to float64 and divide each row by its sum"
            )
        elif total[at] == 0:
            hint = "every action is available everywhere: let it stay in place"
        return Diagnostic("probability-sum", sum_message(total[at]), hint=hint)

    return [Fault(row[is_bad], bad_entry), Fault(np.flatnonzero(is_off), wrong_sum)]


def start_distribution(start: Any, count: int) -> Floats:
    given = as_array(start, "`start`")
    if given.shape == () and given.dtype.kind in "iu":
        if not 0 <= given < count:
            raise error("empty-start", f"the start {given} is outside 0..{count - 1}")
        given = np.arange(count) == given
    if given.shape != (count,):
        message = f"`start` must be an observation's index, or {count} probabilities"
        raise error("bad-array", message)
    distribution = given.astype(np.float64)
    if not (distribution >= 0).all():
        raise error("bad-array", f"`start` has the probability {distribution.min():.12g}")
    if abs(distribution.sum() - 1) > SUM_TOLERANCE:
        raise error("probability-sum", f"in `start`, {sum_message(distribution.sum())}")
    return distribution
