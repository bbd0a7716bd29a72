"""A reward machine around any Gymnasium environment."""

from collections.abc import Mapping
from copy import deepcopy
from typing import Any, NamedTuple

import gymnasium
import numpy as np
from gymnasium import spaces
from gymnasium.error import ResetNeeded
from gymnasium.utils import RecordConstructorArgs

from rmlang.api.machine import Machine
from rmlang.diagnostics import RmlangError
from rmlang.gym.arguments import SpecLike, as_machine
from rmlang.gym.shaping import shaping_potentials
from rmlang.interop.gym_labels import TERMINATED, Labeller, Transition, as_labeller
from rmlang.logic.clashes import clashes
from rmlang.simulation.step import counterfactual_key, new_key
from rmlang.verify.rewards import fixed_reward, rewards_of
from rmlang.verify.stepping import Stepper, draw_reward

Observation = dict[str, Any]

NO_EPISODE = "No episode is running: call `reset` first."
MOST_REMEMBERED = 100_000
_Response = tuple[int, float, bool]  # the next state, the reward, and whether the episode ends
_new = tuple.__new__  # much faster than a NamedTuple's own constructor


class Experience(NamedTuple):
    """What a step would have been from one state of the machine."""

    observation: Observation
    action: Any
    reward: float
    next_observation: Observation
    terminated: bool


def observation_space(inner: spaces.Space[Any], states: int) -> spaces.Dict:
    return spaces.Dict({"observation": inner, "machine_state": spaces.Discrete(states)})


class RewardMachineWrapper(gymnasium.Wrapper[Observation, Any, Any, Any], RecordConstructorArgs):
    """The machine's rewards replace the environment's, and its state joins the observation.

    `labels` takes a `Transition` and returns the labels that hold. With `counterfactuals`, each
    step's info has an `Experience` for every state. `shaping` is the agent's discount, and turns
    on potential-based shaping. `potentials` is a dict by state, or the machine's own values with a
    sign: "+V", the default, for an agent whose values start at 0, or "-V" for an optimistic one.
    """

    def __init__(
        self,
        env: gymnasium.Env[Any, Any],
        machine: Machine | SpecLike,
        labels: Labeller,
        *,
        counterfactuals: bool = False,
        shaping: float | None = None,
        potentials: Mapping[str, float] | str | None = None,
    ) -> None:
        # A copy of `labels` would copy the environment too, if it is one of its methods.
        RecordConstructorArgs.__init__(
            self, machine=machine, labels=labels, counterfactuals=counterfactuals,
            shaping=shaping, potentials=potentials, _disable_deepcopy=True,
        )  # fmt: skip
        gymnasium.Wrapper.__init__(self, env)
        self.machine = as_machine(machine)
        ir = self.machine._ir
        for reward in rewards_of(ir):
            fixed_reward(reward)  # refuses one that reads a spec's world
        if found := clashes(ir):  # any label set may come, unlike in the machine's own world
            raise RmlangError(found)

        self._labeller, self._counterfactuals = as_labeller(labels), counterfactuals
        self._stepper, self._state_count = Stepper(ir), len(ir.states)
        self._sure: dict[tuple[frozenset[str], bool], list[_Response | None]] = {}
        self._discount = shaping
        self._potentials = shaping_potentials(self._stepper, shaping, potentials)
        self._on_termination = frozenset(ir.labels) & {TERMINATED}
        self.observation_space = observation_space(env.observation_space, len(self._potentials))
        self._state = self._state_count  # as after an episode
        self._observation: Any = None
        self._key = self._time = 0
        self._counterfactual_keys: list[int] = []
        self._seed(None)

    @property
    def potentials(self) -> dict[str, float]:
        return dict(zip(self.machine.states, self._potentials, strict=False))

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Observation, dict[str, Any]]:
        first, info = self.env.reset(seed=seed, options=options)
        self._observation, self._state = _copied(first), 0
        if seed is not None:
            self._seed(seed)
        return {"observation": first, "machine_state": 0}, info

    def step(self, action: Any) -> tuple[Observation, float, bool, bool, dict[str, Any]]:
        state = self._state
        if state >= self._state_count:
            raise ResetNeeded(NO_EPISODE)
        after: Any
        env_reward: Any
        after, env_reward, ended, truncated, info = self.env.step(action)
        before, self._observation = self._observation, _copied(after)
        labels = self._stepper.read(
            self._labeller(Transition(before, action, after, env_reward, ended, info, self.env))
        )
        if ended:
            labels |= self._on_termination
        self._time += 1
        responses = []
        if self._counterfactuals:
            responses = self._sure.get((labels, ended)) or self._sure_responses(labels, ended)
        taken = (responses and responses[state]) or self._respond(state, labels, ended, self._key)
        target, reward, terminated = taken
        self._state = target
        # A vector environment casts each entry to the type that its first environment gave.
        paid = env_reward.astype(float) if isinstance(env_reward, np.ndarray) else float(env_reward)
        info = {**info, "labels": labels, "env_reward": paid}
        if self._counterfactuals:
            info["counterfactuals"] = experiences = []
            for other, response in enumerate(responses):
                if response is None:
                    key = self._counterfactual_keys[other]
                    response = taken if other == state else self._respond(other, labels, ended, key)
                leads_to, pays, ends = response
                source = {"observation": before, "machine_state": other}
                arrival = {"observation": self._observation, "machine_state": leads_to}
                experiences.append(_new(Experience, (source, action, pays, arrival, ends)))
        return {"observation": after, "machine_state": target}, reward, terminated, truncated, info

    def _respond(self, state: int, labels: frozenset[str], ended: bool, key: int) -> _Response:
        target, reward, noise, _ = self._stepper.step(state, labels, key, self._time)
        if self._discount:
            ahead = 0.0 if ended else self._potentials[target]
            reward += self._discount * ahead - self._potentials[state]
        if noise:
            reward = draw_reward(reward, noise, key, self._time)
        return target, reward, True if ended else target >= self._state_count

    def _sure_responses(self, labels: frozenset[str], ended: bool) -> list[_Response | None]:
        """Each state's response, or None if it must be drawn. They are kept for the next time."""
        if len(self._sure) * self._state_count > MOST_REMEMBERED:
            self._sure.clear()
        responses = self._sure[labels, ended] = []
        for state in range(self._state_count):
            move, *others = self._stepper.outcomes(state, labels)
            is_drawn = others or move.noise
            responses.append(None if is_drawn else self._respond(state, labels, ended, 0))
        return responses

    def _seed(self, seed: int | None) -> None:
        """Seeds the machine's own random streams, so that its draws change no others."""
        (rng,) = np.random.default_rng(seed).spawn(1)
        self._key, self._time = new_key(rng), 0
        self._counterfactual_keys = [
            counterfactual_key(self._key, state) for state in range(self._state_count)
        ]


def _copied(observation: Any) -> Any:
    """An observation that stays as it is when the environment changes its own in place."""
    if isinstance(observation, int):
        return observation
    if isinstance(observation, np.ndarray):
        return observation.copy()
    if type(observation) is dict:
        return {name: _copied(part) for name, part in observation.items()}
    return deepcopy(observation)  # the general way, which is too slow for the common cases above
