"""A model as an agent sees it, which is the same in one environment and in a vector of them."""

from collections.abc import Mapping
from functools import cached_property
from itertools import compress
from typing import TYPE_CHECKING, Any

import numpy as np
from gymnasium import spaces

from rmlang.arrays import Floats, Int64s
from rmlang.diagnostics import bad_option
from rmlang.gym.shaping import shaping_potentials
from rmlang.gym.wrapper import observation_space
from rmlang.model.task import Task
from rmlang.verify.rewards import mean_range
from rmlang.verify.stepping import Stepper

if TYPE_CHECKING:
    from rmlang.viz.frames import PixelFrames

METADATA: dict[str, Any] = {"render_modes": ["ansi", "rgb_array"], "render_fps": 4}


class Presentation:
    """The spaces, observations, labels, shaping and frames of a model's environments.

    States and observations are numbers or arrays that broadcast, except in `frame`.
    """

    def __init__(
        self,
        task: Task,
        flat: bool | str,
        shaping: float | None,
        potentials: Mapping[str, float] | str | None,
        render_mode: str | None,
    ) -> None:
        if render_mode not in (None, *METADATA["render_modes"]):
            message = f"the render mode is `ansi`, `rgb_array` or None, and not {render_mode!r}"
            raise bad_option(message)
        if flat not in (False, True, "variables"):
            raise bad_option(f'`flat` is True, False or "variables", and not {flat!r}')
        world, machine = task.world, task.machine
        self._task, self._render_mode = task, render_mode
        self.flat, self.discount = flat, shaping
        self.labels = [frozenset(compress(world.labels, row)) for row in world.letters.tolist()]
        # For the potentials, a reward that reads the world counts at its highest mean.
        stepper = Stepper(machine, pays=lambda reward: (mean_range(reward, world).high, ()))
        self._potential = np.array(shaping_potentials(stepper, shaping, potentials))
        self.potentials = dict(zip(machine.states, self._potential.tolist(), strict=False))

        states = len(machine.states) + len(machine.finals)
        self.action_space = spaces.Discrete(len(world.actions))
        self.observation_space: spaces.Space[Any]
        if flat:
            numbers = np.arange(world.observation_count)[:, None]
            parts = world.valuations if flat == "variables" else numbers
            self._ones, self._width = _one_hot_places(parts, states)
            self.observation_space = spaces.Box(0, 1, (self._width,), np.float32)
        else:
            inner = spaces.Discrete(world.observation_count)
            self.observation_space = observation_space(inner, states)

    def encode(self, state: Any, observation: Any) -> Any:
        """A member of the observation space, or a batch of them, in new arrays."""
        state, observation = np.broadcast_arrays(state, observation)
        if not self.flat:
            return {"observation": observation.copy()[()], "machine_state": state.copy()[()]}
        rows, features = np.arange(state.size), np.zeros((state.size, self._width), np.float32)
        features[rows, state.ravel()] = 1
        features[rows, self._ones[:, observation.ravel()]] = 1
        return features.reshape(*state.shape, self._width)

    def encode_one(self, state: int, observation: int) -> Any:
        """`encode` for a single pair, which is many times faster."""
        if not self.flat:
            return {"observation": observation, "machine_state": state}
        features = np.zeros(self._width, np.float32)
        features[state] = features[self._ones[:, observation]] = 1
        return features

    def bonus(self, state: Any, target: Any) -> Any:
        """What shaping adds to a step's reward."""
        return (self.discount or 0) * self._potential[target] - self._potential[state]

    def counterfactuals(
        self, observation: Any, action: Any, arrival: Any, targets: Int64s, rewards: Floats
    ) -> dict[str, Any]:
        """The fields of an `Experience`, each with a new axis for the machine's states."""
        states = np.arange(targets.shape[-1])
        observation, action, arrival = (
            np.asarray(part)[..., None] for part in (observation, action, arrival)
        )
        return {
            "observation": self.encode(states, observation),
            "action": action.repeat(len(states), axis=-1),
            "reward": rewards + self.bonus(states, targets) if self.discount else rewards,
            "next_observation": self.encode(targets, arrival),
            "terminated": targets >= len(states),
        }

    def frame(self, state: int, observation: int) -> Any:
        from rmlang.viz.frames import text_frame

        if self._render_mode == "ansi":
            return text_frame(self._task.world, self._task.machine, observation, state)
        return self._frames.pixels(observation, state)

    @cached_property
    def _frames(self) -> "PixelFrames":
        from rmlang.viz.frames import PixelFrames

        return PixelFrames(self._task.world, self._task.machine)


def _one_hot_places(valuations: Int64s, first: int) -> tuple[Int64s, int]:
    """[variables, O]: the place of each variable's 1, from `first` on; and the whole width."""
    places = np.empty(valuations.shape[::-1], np.int64)
    for variable, column in enumerate(valuations.T):
        values, rank = np.unique(column, return_inverse=True)
        places[variable] = first + rank
        first += len(values)
    return places, first
