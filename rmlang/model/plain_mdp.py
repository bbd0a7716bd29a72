"""An MDP from arrays P and R, as a world and a machine of one state that pays R."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from rmlang import limits
from rmlang.arrays import Bools, Floats, Int64s
from rmlang.diagnostics import Source, Span, error
from rmlang.ir.expressions import Action, Enum, Lookup, Read
from rmlang.ir.formulas import TRUE
from rmlang.ir.machine import Machine, Reward, StepReward
from rmlang.model.faults import Steps
from rmlang.model.from_arrays import checked_rows, numbered_steps, start_distribution
from rmlang.model.given_labels import as_array
from rmlang.model.given_matrices import (
    Entries,
    Layout,
    is_matrix_list,
    is_sparse,
    nonzero,
    read_entries,
    require_room,
)
from rmlang.model.labelling import labelled_world
from rmlang.model.rewards import row_means
from rmlang.model.rows import Rows, merged_rows, owners, stand_ins
from rmlang.model.world import World

_VARIABLE = "s"


class PlainMdp(NamedTuple):
    world: World  # with every state, reachable or not, so that it keeps its number
    machine: Machine
    feasible: Int64s  # [S, A]: the action itself, or the feasible one that it acts as


def plain_mdp(
    p: Any,
    rewards: Any,
    start: Any,
    layout: Layout | None,
    pairs: tuple[Any, Any],
    actions: Sequence[str] | None,
    name: str,
) -> PlainMdp:
    """See `rmlang.Model.from_arrays`. `pairs` holds its `s_indices` and `a_indices`."""
    paid: Floats | Entries
    if any(indices is not None for indices in pairs):
        entries, paid = _from_pairs(p, rewards, *pairs)
    else:
        entries = read_entries(p, "p", layout)
        # Rewards over three axes are laid out as p is.
        layout = layout or ("action_first" if is_matrix_list(p) else None)
        paid = _read_rewards(rewards, entries, layout)
    count, width = entries.states, entries.actions
    steps = numbered_steps(_VARIABLE, count, width, actions)
    start = start_distribution(np.full(count, 1 / count) if start is None else start, count)

    allowed = np.ones((count, width), np.bool_) if isinstance(paid, Entries) else paid != -np.inf
    if not (can_act := allowed.any(axis=1)).all():
        message = f"state {can_act.argmin()} has no feasible action"
        raise error("bad-array", message, hint="give it one that stays in place")
    rows, _ = checked_rows(entries, steps, np.arange(count), allowed.ravel())
    reward = _mean_rewards(paid, rows).reshape(count, width) if isinstance(paid, Entries) else paid
    _require_finite(reward, allowed, steps)

    # A world has every action everywhere, so an infeasible one repeats a feasible one.
    feasible = stand_ins(allowed)
    if not allowed.all():
        chosen = (np.arange(count)[:, None] * width + feasible).ravel()
        limits.TRANSITIONS.require(int(np.diff(rows.start)[chosen].sum()), "p")
        rows, reward = rows.take(chosen), np.take_along_axis(reward, feasible, axis=1)
    world = labelled_world(name, steps, start, rows, (), None)
    return PlainMdp(world, _machine_paying(reward, steps), feasible)


def _from_pairs(p: Any, rewards: Any, s_indices: Any, a_indices: Any) -> tuple[Entries, Floats]:
    """QuantEcon's form: row i of p and `rewards[i]` are those of `s_indices[i], a_indices[i]`."""
    if s_indices is None or a_indices is None:
        raise error("bad-option", "give both `s_indices` and `a_indices`, or neither")
    shape, place, value = nonzero(p, "p")
    if len(shape) != 2 or 0 in shape:
        message = (
            f"with `s_indices`, p has a row for each pair, so it cannot have the shape {shape}"
        )
        raise error("bad-array", message)
    length, count = shape
    given = {"`rewards`": rewards, "`s_indices`": s_indices, "`a_indices`": a_indices}
    paid, state, action = arrays = [as_array(item, subject) for subject, item in given.items()]
    for subject, array in zip(given, arrays, strict=True):
        if array.shape != (length,):
            message = f"{subject} has the shape {array.shape}, but p has {length} rows"
            raise error("bad-array", message)
    for subject, array, end in ("`s_indices`", state, count), ("`a_indices`", action, np.inf):
        if (is_bad := ~((array >= 0) & (array < end) & (array == np.floor(array)))).any():
            allowed = f"from 0 to {count - 1}" if array is state else "of 0 or more"
            message = f"{subject} holds {array[is_bad][0]}, which is no whole number {allowed}"
            raise error("bad-array", message)

    width = int(action.max()) + 1
    require_room(count, width, len(value), f"p, with all {width:,} actions in every state,")
    row = state.astype(np.int64) * width + action.astype(np.int64)
    if (repeats := np.bincount(row) > 1).any():
        pair = divmod(int(repeats.argmax()), width)
        raise error("bad-array", f"`s_indices` and `a_indices` give the pair {pair} twice")
    reward = np.full((count, width), -np.inf)
    reward.flat[row] = paid
    return Entries(count, width, row[place // count], place % count, value), reward


def _read_rewards(rewards: Any, p: Entries, layout: Layout | None) -> Floats | Entries:
    """The rewards as [S, A], or as entries if they depend on the next state too."""
    count, width = p.states, p.actions
    if not is_matrix_list(rewards):
        # MDPtoolbox's solvers keep R as a tuple with a vector for each action.
        is_vectors = isinstance(rewards, list | tuple) and any(hasattr(r, "ndim") for r in rewards)
        if is_sparse(rewards) and rewards.shape in ((count,), (count, width)):
            rewards = rewards.toarray()
        rewards = rewards if is_sparse(rewards) else as_array(rewards, "`rewards`")
        if is_vectors and rewards.shape == (count, width) == (width, count) and count > 1:
            message = "`rewards` is a list of vectors, which may be one a state or one an action"
            hint = "give one array [S, A]: np.vstack of those of states, or np.column_stack"
            raise error("ambiguous-array", message, hint=hint)
        if rewards.shape in ((count,), (count, width)):
            return np.broadcast_to(rewards.reshape(count, -1), (count, width)).astype(np.float64)
        if rewards.ndim != 3 and not (
            is_sparse(rewards) and rewards.shape == (count * width, count)
        ):
            hint = f"give it the shape ({count},) or ({count}, {width}), or that of p"
            if rewards.shape == (width, count):
                hint = "if it is indexed [a, s], transpose it"
            raise error("bad-array", f"`rewards` cannot have the shape {rewards.shape}", hint=hint)
    entries = read_entries(rewards, "`rewards`", layout)
    if (entries.states, entries.actions) != (count, width):
        message = (
            f"`rewards` has {entries.states} states and {entries.actions} actions, "
            f"but p has {count} and {width}"
        )
        raise error("bad-array", message)
    return entries


def _mean_rewards(rewards: Entries, rows: Rows) -> Floats:
    """Each row's mean over its next state. The reward of an impossible step plays no part."""
    given = merged_rows(rewards.row, rewards.arrival, rewards.value, len(rows.start) - 1)
    known, wanted = (owners(part.start) * rewards.states + part.successor for part in (given, rows))
    place = np.searchsorted(known, wanted)
    is_given = np.append(known, -1)[place] == wanted
    paid = np.where(is_given, np.append(given.probability, 0.0)[place], 0.0)
    is_finite = np.isfinite(paid)
    means = row_means(rows, np.where(is_finite, paid, 0.0))
    means[owners(rows.start)[~is_finite]] = paid[~is_finite]
    return means


def _require_finite(reward: Floats, allowed: Bools, steps: Steps) -> None:
    for row in np.flatnonzero(allowed & ~np.isfinite(reward))[:1].tolist():
        hint = "only -inf in rewards over [s, a] marks an action as infeasible"
        message = f"a reward is {reward.flat[row]}"
        raise error("not-a-number", message, witness=steps.witness(row), hint=hint)


def _machine_paying(reward: Floats, steps: Steps) -> Machine:
    # The span gives the variable its name where the machine is written out or drawn.
    state = Read(0, False, "int", Span(Source("<arrays>", _VARIABLE), 0, len(_VARIABLE)))
    table = Lookup(reward, (state, Action(Enum(steps.actions))), "real")
    paid = StepReward(TRUE, Reward("constant", (table,)))
    return Machine("Rewards", ("running",), (), (), (), (), (paid,))
