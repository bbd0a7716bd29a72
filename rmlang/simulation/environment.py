"""The true dynamics as arrays, and one step of the world and the machine.

States are numbered q·O + o, whether or not they can be reached.
"""

from typing import NamedTuple

import numpy as np

from rmlang.arrays import Bools, Floats, Int64s
from rmlang.jit import inlined, routine, signed
from rmlang.model.machine import MachineTable, outcomes_of
from rmlang.model.rows import owners
from rmlang.model.task import Task
from rmlang.model.world import Labelling, World
from rmlang.records import Indices, indices
from rmlang.simulation.alias import Alias, build_alias, table_widths
from rmlang.simulation.randomness import CERTAIN, ONE, draw, toss

# The columns of `Responses.effects`. Of an edge's effects, the first whose threshold is above a
# draw is taken. The others are the fields of a `MachineTable`.
_TARGET, _FIRST_SLOT, _OBSERVATION_STRIDE, _ACTION_STRIDE, _THRESHOLD = range(5)


class Responses(NamedTuple):
    """What each machine state does on each letter, in the terms of `model.machine`."""

    effect: Indices  # [Q, letters]: the first of the edge's effects
    effects: Int64s  # [effects, 5]
    mean: Floats  # [slots]


class Environment(NamedTuple):
    observations: int
    actions: int
    machine_states: int
    alias: Alias
    row_start: Int64s
    successor: Indices
    letter: Indices
    responses: Responses
    is_noisy: Bools  # [slots]
    noise_kind: Indices
    noise_size: Floats
    starts: Indices  # the observations that the start distribution gives mass
    start_cumulative: Floats


def responses_of(table: MachineTable) -> Responses:
    effect, chance = outcomes_of(table, np.unique(table.effect))
    threshold = np.full(len(table.target), CERTAIN)
    has_next = chance[:, 1:] > 0
    threshold[effect[:, :-1][has_next]] = np.minimum(
        (chance.cumsum(axis=1)[:, :-1][has_next] * ONE).astype(np.int64), CERTAIN - 1
    )
    columns = table.target, table.first_slot, table.observation_stride, table.action_stride
    effects = np.stack([*columns, threshold], axis=1, dtype=np.int64)
    return Responses(indices(table.effect), effects, np.array(table.mean, np.float64))


def build_environment(
    world: World, labelling: Labelling | None, table: MachineTable
) -> Environment:
    """The dynamics as arrays. `table` is over the letters of `labelling`, or else the world's."""
    letter = world.letter
    if labelling is not None:
        observation, action = np.divmod(owners(world.row_start), len(world.actions))
        letter = labelling.letter_of(observation, action, world.successor)
    starts = np.flatnonzero(world.start)
    cumulative = np.cumsum(world.start[starts])
    return Environment(
        world.observation_count,
        len(world.actions),
        len(table.effect),
        build_alias(world.row_start, world.probability, len(world.actions)),
        np.array(world.row_start, np.int64),
        indices(world.successor),
        indices(letter),
        responses_of(table),
        np.array(table.noise_kind.any(axis=1)),
        indices(table.noise_kind),
        np.array(table.noise_size, np.float64, order="C"),
        indices(starts),
        cumulative / cumulative[-1],
    )


def table_columns(world: World) -> int:
    """The alias columns of one action in every observation."""
    return int(table_widths(world.row_start, len(world.actions)).sum())


def environment_bytes(task: Task) -> int:
    states = len(task.machine.states) * task.world.observation_count
    return len(task.world.actions) * (8 * states + 48 * table_columns(task.world))


@inlined
def draw_transition(
    environment: Environment, key: int, time: int, observation: int, action: int
) -> int:
    """The world's step at this time, as an index into `successor` and `letter`."""
    alias, bits = environment.alias, draw(key, time)
    width = alias.first[observation + 1] - alias.first[observation]
    column = alias.first[observation] * environment.actions + action * width + (bits & (width - 1))
    place = alias.choice[column, signed(bits >= alias.threshold[column])]
    return signed(environment.row_start[observation * environment.actions + action] + place)


@inlined
def draw_effect(responses: Responses, key: int, time: int, machine_state: int, letter: int) -> int:
    """What the machine does at this time."""
    effect = signed(responses.effect[machine_state, letter])
    if threshold_of(responses, effect) < CERTAIN:
        bits = toss(key, time)
        while bits >= threshold_of(responses, effect):
            effect += 1
    return effect


@inlined
def threshold_of(responses: Responses, effect: int) -> int:
    """The draw below which an effect is taken. It is `CERTAIN` for the last of an edge."""
    return signed(responses.effects[effect, _THRESHOLD])


@inlined
def step_machine(
    responses: Responses, effect: int, observation: int, action: int
) -> tuple[int, int]:
    """The machine's next state, which is Q or more if it is final, and the slot of its reward."""
    effects = responses.effects
    slot = effects[effect, _FIRST_SLOT] + observation * effects[effect, _OBSERVATION_STRIDE]
    return effects[effect, _TARGET], slot + action * effects[effect, _ACTION_STRIDE]


@routine
def mark_reachable(environment: Environment, root: int, reached: Bools, queue: Indices) -> None:
    """Mark the states that can be reached from `root`, through restarts too."""
    observations, actions = environment.observations, environment.actions
    responses = environment.responses
    for state in range(len(reached)):
        reached[state] = state == root
    queue[0], head, tail, has_restarted = root, 0, 1, False
    while head < tail:
        machine_state, observation = divmod(signed(queue[head]), observations)
        head += 1
        rows = environment.row_start[observation * actions :]
        for transition in range(rows[0], rows[actions]):
            effect = signed(responses.effect[machine_state, environment.letter[transition]]) - 1
            is_last = False
            while not is_last:
                effect += 1
                is_last = threshold_of(responses, effect) == CERTAIN
                target = responses.effects[effect, _TARGET]
                arrivals = environment.successor[transition : transition + 1]
                if target >= environment.machine_states:
                    arrivals = environment.starts[:0] if has_restarted else environment.starts
                    target, has_restarted = 0, True
                for arrival in arrivals:
                    state = target * observations + signed(arrival)
                    if not reached[state]:
                        reached[state], queue[tail] = True, state
                        tail += 1
