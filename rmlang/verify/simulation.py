"""Step-by-step runs, of a machine in its world or alone."""

from collections.abc import Callable, Iterable, Sequence
from numbers import Integral
from typing import NamedTuple

import numpy as np

from rmlang import limits
from rmlang.arrays import Floats, Int64s
from rmlang.diagnostics import did_you_mean, error
from rmlang.jit import for_python
from rmlang.model.task import Task
from rmlang.simulation.environment import build_environment
from rmlang.simulation.step import draw_first, draw_step, new_key
from rmlang.verify.stepping import Stepper, draw_outcome, draw_reward

DEFAULT_STEPS = 20
POLICIES = ("optimal", "random")


class SimulatedStep(NamedTuple):
    """One step of a simulation. The three fields about the world are None for a machine alone."""

    step: int  # from 1
    observation: str | None
    action: str | None
    next_observation: str | None
    labels: tuple[str, ...]
    state: str
    next_state: str
    reward: float  # drawn from its distribution
    final: bool  # whether the step ends an episode, so that the next one is from the start


def simulate_machine(
    stepper: Stepper, label_sets: Iterable[Iterable[str] | str], seed: int = 0
) -> list[SimulatedStep]:
    """A run of the machine alone. A string stands for the set of that one label."""
    machine, key = stepper.machine, new_key(_generator(seed))
    names, state, run = machine.states + machine.finals, 0, list[SimulatedStep]()
    if isinstance(label_sets, str):
        raise error("bad-option", "expected a list with one label set for each step, not a string")
    for step, given in enumerate(label_sets, 1):
        limits.SIMULATED_STEPS.require(step, "this simulation")
        labels = stepper.read(given)
        move = stepper.step(state, labels, key, step)
        reward = draw_reward(move.mean, move.noise, key, step)
        final = move.target >= len(machine.states)
        fields = tuple(sorted(labels)), names[state], names[move.target], reward, final
        run.append(SimulatedStep(step, None, None, None, *fields))
        state = 0 if final else move.target
    return run


def simulate_task(
    task: Task,
    optimal_policy: Callable[[], Int64s],
    steps: int | None = None,
    policy: str | Floats = "optimal",
    actions: Sequence[str] | None = None,
    seed: int = 0,
) -> list[SimulatedStep]:
    """A run in the world, under a policy that is a name, or chances [S, A].

    Given `actions` take its place, and repeat if there are more `steps`.
    """
    world, rng = task.world, _generator(seed)
    key = new_key(rng)
    choose = _chooser(task, optimal_policy, policy, actions, rng)
    if steps is None:
        steps = DEFAULT_STEPS if actions is None else len(actions)
    if not isinstance(steps, Integral) or steps < 1:
        raise error("bad-option", f"steps must be a whole number of at least 1, not {steps!r}")
    limits.SIMULATED_STEPS.require(steps, "this simulation")

    environment = for_python(build_environment(world, None, task.table))
    names, run = task.machine.states + task.machine.finals, list[SimulatedStep]()
    state, observation = 0, draw_first(environment, key, 0)
    for step in range(steps):
        action = choose(step, state * world.observation_count + observation)
        arrival, letter, target, reward = draw_step(
            environment, key, step, state, observation, action
        )
        final = target >= len(task.machine.states)
        labels = tuple(world.labels[i] for i in np.flatnonzero(world.letters[letter]))
        before, after = world.observation_name(observation), world.observation_name(arrival)
        fields = labels, names[state], names[target], reward, final
        run.append(SimulatedStep(step + 1, before, world.actions[action], after, *fields))
        state, observation = target, arrival
        if final:
            state, observation = 0, draw_first(environment, key, step + 1)
    return run


def _chooser(
    task: Task,
    optimal_policy: Callable[[], Int64s],
    policy: str | Floats,
    actions: Sequence[str] | None,
    rng: np.random.Generator,
) -> Callable[[int, int], int]:
    """The action, from the step's number and q·O + o."""
    world = task.world
    if isinstance(policy, str) and policy not in POLICIES:
        raise error("bad-option", f"the policy must be `optimal` or `random`, not `{policy}`")
    if actions is not None:
        if isinstance(actions, str) or not len(actions):
            raise error("bad-option", "actions must be a list of at least one name")
        number = {name: index for index, name in enumerate(world.actions)}
        for name in (name for name in actions if name not in number):
            hint = did_you_mean(str(name), number) or f"it has {', '.join(world.actions[:20])}"
            raise error("unknown-action", f"world `{world.name}` has no action `{name}`", hint=hint)
        return lambda step, _: number[actions[step % len(actions)]]
    if not isinstance(policy, str):
        states, key = task.product.states, new_key(rng)
        return lambda step, pair: draw_outcome(policy[np.searchsorted(states, pair)], key, step)
    if policy == "random":
        return lambda _, __: int(rng.integers(len(world.actions)))
    best = optimal_policy()
    return lambda _, pair: int(best[np.searchsorted(task.product.states, pair)])


def _generator(seed: int) -> np.random.Generator:
    if not isinstance(seed, Integral) or seed < 0:
        raise error("bad-option", f"the seed must be a whole number of at least 0, not {seed!r}")
    return np.random.default_rng(seed)
