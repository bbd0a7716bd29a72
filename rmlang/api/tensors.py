"""A solved task as named arrays, dense as in Lemma 1 or sparse. Index s is q·O + o."""

from functools import partial
from typing import Any, TypeAlias

import numpy as np

from rmlang import limits
from rmlang.analysis.diameters import Diameters, next_states
from rmlang.api.machine import Machine
from rmlang.api.world import World
from rmlang.arrays import Floats, Int64s
from rmlang.ir.objective import AVERAGE, Objective
from rmlang.model.machine import MachineTable
from rmlang.model.rewards import mean_rewards
from rmlang.model.rows import owners
from rmlang.model.task import Task
from rmlang.model.world import Labelling
from rmlang.objectives import Optimum

Arrays: TypeAlias = dict[str, np.ndarray[Any, Any]]

# A reader of format 1 takes `policy` for the gain's, and so must not be given another.
# And a reader of 1 or 2 takes each step of the machine to be sure.
AVERAGE_FORMAT, EPISODIC_FORMAT, CHANCES_FORMAT = 1, 2, 3


def require_dense_room(world: World, machine: Machine) -> None:
    """Refuses a model whose dense P, p, L and B, which grow as a square, would be too large."""
    observations, actions = world._arrays.observation_count, len(world.actions)
    machine_states = len(machine.states)
    subject = f"the product of `{world.name}` and `{machine.name}`"
    size = machine_states * observations
    needed = 8 * size**2 * actions + 12 * observations**2 * actions + size * machine_states
    hint = (
        f"they would take {needed / limits.GIB:,.1f} GiB; `--sparse` (sparse=True) needs far less"
    )
    limits.DENSE_BYTES.require(needed, subject, hint=hint)


def over_all_states(task: Task, values: Any, elsewhere: float) -> Any:
    """Values of the reachable states as an array over all of Q × O."""
    size = len(task.machine.states) * task.world.observation_count
    full = np.full((size, *values.shape[1:]), elsewhere, values.dtype)
    full[task.product.states] = values
    return full


def by_pair(task: Task, values: Any, elsewhere: float) -> np.ndarray[Any, Any]:
    """Values of the reachable states as an array with the axes [q, o, ...]."""
    full: np.ndarray[Any, Any] = over_all_states(task, values, elsewhere)
    return full.reshape(len(task.machine.states), -1, *values.shape[1:])


def tensors(
    task: Task, objective: Objective, optimum: Optimum, diameters: Diameters | None, sparse: bool
) -> Arrays:
    world, machine, product = task.world, task.machine, task.product
    labelling, table = task.everywhere
    spread = partial(over_all_states, task)
    arrays: dict[str, Any] = {
        "format_version": AVERAGE_FORMAT if objective == AVERAGE else EPISODIC_FORMAT,
        "layout": "sparse" if sparse else "dense",
        "world": world.name,
        "machine": machine.name,
        "actions": _text(world.actions),
        "labels": _text(world.labels),
        "machine_states": _text(machine.states),
        "final_states": _text(machine.finals),
        "variables": _text(tuple(variable.name for variable in world.variables)),
        "valuations": world.valuations,
        "observations": _text(tuple(map(world.observation_name, range(len(world.start))))),
        "letters": labelling.letters,
        "start": spread(product.start, 0),
        "reachable": spread(np.ones(len(product.states), np.bool_), False),
        "objective": str(objective),
        "discount": objective.discount,
        "value": optimum.value,
        "values": spread(optimum.values, np.nan),
        "q_values": optimum.q_values if sparse else spread(optimum.q_values, np.nan),
        "policy": spread(optimum.policy, -1),
    }
    if table.has_chances:
        arrays |= {
            "format_version": CHANCES_FORMAT,
            "outcome_first": table.effect,
            "outcome_count": table.outcomes[table.effect],
            "outcome_target": table.target,
            "outcome_chance": table.chance,
        }
    else:
        arrays["tau"] = table.target[table.effect]
    if solution := optimum.average:
        arrays["gain"], arrays["bias"] = solution.gain, arrays["values"]
        arrays["gains"] = spread(solution.gains, np.nan)
    if sparse:
        arrays |= _sparse(task, labelling, table)
    else:
        arrays |= _dense(task, labelling, table, restarts=objective == AVERAGE)
    if diameters:
        arrays |= _diameter_arrays(diameters)
    return {name: np.asarray(value) for name, value in arrays.items()}


def _text(names: tuple[str, ...]) -> Any:
    return np.array(names, np.str_)


def _dense(task: Task, labelling: Labelling, table: MachineTable, restarts: bool) -> dict[str, Any]:
    world = task.world
    count, observations, actions = len(table.effect), len(world.start), len(world.actions)
    row = owners(world.row_start)
    source, action = np.divmod(row, actions)
    letter = labelling.letter_of(source, action, world.successor)
    p = np.zeros((observations, actions, observations))
    p[source, action, world.successor] = world.probability
    moves = np.zeros((count, observations * actions, count, observations))
    for state, effects in enumerate(table.effect):
        effect, step = table.spread(effects[letter])
        target, mass = table.target[effect], world.probability[step] * table.chance[effect]
        on = target < count
        np.add.at(moves[state], (row[step[on]], target[on], world.successor[step[on]]), mass[on])
        if restarts:
            ending = np.bincount(row[step], mass * ~on)
            moves[state, ending > 0, 0] += np.outer(ending[ending > 0], world.start)
    sets = next_states(task)
    belongs = np.zeros((len(sets.start) - 1, count), np.bool_)
    belongs[owners(sets.start), sets.members] = True
    return {
        "P": moves.reshape(count * observations, actions, -1),
        "R": mean_rewards(world, task.table, np.arange(count * observations)),
        "p": p,
        "L": labelling.letter[:, labelling.arrival_class][labelling.source_class],
        "nu": _nu(table, observations, actions),
        "B": belongs[sets.number.ravel()],
    }


def _listed_effects(table: MachineTable) -> Any:
    """The effects whose rewards a file lists: [Q, letters], or each outcome in turn."""
    return np.arange(len(table.target)) if table.has_chances else table.effect


def _nu(table: MachineTable, observations: int, actions: int) -> Floats:
    """The machine's mean rewards ν, as a dense array.

    [Q, letters, O, A] or [outcomes, O, A], with length 1 on an axis that no reward reads.
    """
    source: Int64s = np.arange(observations if table.observation_stride.any() else 1)
    action: Int64s = np.arange(actions if table.action_stride.any() else 1)
    effects = _listed_effects(table)
    needed = 16 * effects.size * len(source) * len(action)
    limits.DENSE_BYTES.require(needed, "ν", hint="`--sparse` (sparse=True) needs far less")
    means: Floats = table.mean[table.slot(effects[..., None, None], source[:, None], action)]
    return means


def _sparse(task: Task, labelling: Labelling, table: MachineTable) -> dict[str, Any]:
    world, product, sets = task.world, task.product, next_states(task)
    effects = _listed_effects(table)
    return {
        "states": product.states,
        "P_indptr": product.row_start,
        "P_indices": product.successor,
        "P_data": product.probability,
        "R": product.reward,
        "p_indptr": world.row_start,
        "p_indices": world.successor,
        "p_data": world.probability,
        "L_source": labelling.source_class,
        "L_arrival": labelling.arrival_class,
        "L_table": labelling.letter,
        "nu_first": table.first_slot[effects],
        "nu_observation": table.observation_stride[effects],
        "nu_action": table.action_stride[effects],
        "nu_data": table.mean,
        "B_index": sets.number.ravel(),
        "B_indptr": sets.start,
        "B_indices": sets.members,
    }


def _diameter_arrays(found: Diameters) -> dict[str, Any]:
    return {
        "D": np.nan if found.world is None else found.world,
        "D_cp": found.product,
        "D_s": found.restricted.ravel(),
        "D_local": found.local.ravel(),
        "c_M": found.c_m,
        "c_M_prime": found.c_m_prime,
        "lower_bound": found.lower_bound,
        "reward_range": found.reward_range,
        **{f"bound_{name}": term for name, term in found.bounds.items()},
        **{f"local_bound_{name}": term for name, term in found.local_bounds.items()},
    }
