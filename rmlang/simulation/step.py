"""A whole step with its reward, for callers that choose each action and keep their own clock.

Every draw depends on the key and the time alone. The routines run compiled, or in Python on
`for_python(environment)`, with the same results.
"""

import numpy as np

from rmlang.arrays import Floats, Int64s
from rmlang.jit import inlined, routine, signed
from rmlang.simulation.environment import Environment, draw_effect, draw_transition, step_machine
from rmlang.simulation.randomness import CERTAIN, draw, draw_noise, draw_start


def new_key(rng: "np.random.Generator") -> int:
    return int(rng.integers(CERTAIN))


@inlined
def draw_first(environment: Environment, key: int, time: int) -> int:
    """The observation of an episode that starts at this time."""
    return draw_start(environment.starts, environment.start_cumulative, key, time)


@inlined
def draw_step(
    environment: Environment, key: int, time: int, state: int, observation: int, action: int
) -> tuple[int, int, int, float]:
    """The next observation, the letter, the machine's next state and the reward."""
    transition = draw_transition(environment, key, time, observation, action)
    letter = environment.letter[transition]
    target, reward = draw_response(environment, key, time, state, observation, action, letter)
    return environment.successor[transition], letter, target, reward


@inlined
def draw_response(
    environment: Environment,
    key: int,
    time: int,
    state: int,
    observation: int,
    action: int,
    letter: int,
) -> tuple[int, float]:
    """The machine's next state, which may be final, and the reward."""
    responses = environment.responses
    effect = draw_effect(responses, key, time, state, letter)
    target, slot = step_machine(responses, effect, observation, action)
    reward = responses.mean[slot]
    if environment.is_noisy[slot]:
        reward += draw_noise(environment.noise_kind, environment.noise_size, key, slot, time)
    return target, reward


@inlined
def counterfactual_key(key: int, state: int) -> int:
    """The stream of a machine state's draws while the machine is in another."""
    return draw(key ^ 0x2545F4914F6CDD1D, state)


@routine
def draw_counterfactuals(
    environment: Environment,
    key: int,
    time: int,
    state: int,
    observation: int,
    action: int,
    letter: int,
    targets: Int64s,
    rewards: Floats,
) -> None:
    """Write each machine state's response to a step. That of `state` is the real one."""
    for other in range(environment.machine_states):
        own = signed(key) if other == state else counterfactual_key(key, other)
        targets[other], rewards[other] = draw_response(
            environment, own, time, other, observation, action, letter
        )
