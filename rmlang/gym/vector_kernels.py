"""The loops that step and restart all copies of an environment."""

from rmlang.arrays import Bools, Floats, Int64s
from rmlang.jit import in_place_kernel, inlined
from rmlang.records import Record, Records, record_type
from rmlang.simulation.environment import Environment
from rmlang.simulation.step import draw_counterfactuals, draw_first, draw_step

COPY = record_type(
    key="i8",  # of its random stream
    time="i8",  # its steps and restarts since it was seeded
    state="i8",  # of the machine
    observation="i8",
    steps="i8",  # of this episode
)


@inlined
def _restart(environment: Environment, copy: Record) -> None:
    copy.time += 1
    copy.state = copy.steps = 0
    copy.observation = draw_first(environment, copy.key, copy.time)


@in_place_kernel
def restart_copies(environment: Environment, copies: Records, chosen: Bools) -> None:
    for index in range(len(copies)):
        if chosen[index]:
            _restart(environment, copies[index])


@in_place_kernel
def step_copies(
    environment: Environment,
    copies: Records,
    ended: Bools,
    actions: Int64s,
    letters: Int64s,
    rewards: Floats,
    other_targets: Int64s,
    other_rewards: Floats,
) -> None:
    """Steps each copy. One whose episode has `ended` restarts, and its outputs are left alone.

    The last two are [copies, Q] for counterfactuals, or have no columns.
    """
    for index in range(len(copies)):
        copy, action = copies[index], actions[index]
        if ended[index]:
            _restart(environment, copy)
            continue
        copy.time += 1
        copy.steps += 1
        key, time, state, before = copy.key, copy.time, copy.state, copy.observation
        copy.observation, letters[index], copy.state, rewards[index] = draw_step(
            environment, key, time, state, before, action
        )
        if other_targets.shape[1]:
            draw_counterfactuals(
                environment, key, time, state, before, action, letters[index],
                other_targets[index], other_rewards[index],
            )  # fmt: skip
