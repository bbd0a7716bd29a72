"""A spec as a Gymnasium environment."""

from collections.abc import Mapping
from functools import cached_property
from typing import TYPE_CHECKING, Any

import gymnasium
import numpy as np
from gymnasium import spaces
from gymnasium.error import InvalidAction, ResetNeeded

from rmlang.api.model import Model
from rmlang.api.spec import Spec, load
from rmlang.diagnostics import error
from rmlang.gym.arguments import SpecLike
from rmlang.gym.wrapper import NO_EPISODE, Observation, observation_space
from rmlang.verify.simulation import draw_index, draw_step

if TYPE_CHECKING:
    from rmlang.viz.frames import PixelFrames


class SpecEnv(gymnasium.Env[Observation, Any]):
    """Observations and actions are numbered as in `model.world`.

    A step into a final state is `terminated`. Nothing truncates an episode.
    """

    metadata = {"render_modes": ["ansi", "rgb_array"], "render_fps": 4}  # noqa: RUF012

    def __init__(
        self,
        spec: SpecLike | Model,
        params: Mapping[str, object] | None = None,
        *,
        objective: str | None = None,
        render_mode: str | None = None,
    ) -> None:
        if render_mode not in (None, *self.metadata["render_modes"]):
            message = f"the render mode is `ansi`, `rgb_array` or None, and not {render_mode!r}"
            raise error("bad-option", message)
        self.render_mode = render_mode
        self.model = _as_model(spec, params, objective)
        self._task = self.model._task
        world, machine = self._task.world, self._task.machine
        states = len(machine.states) + len(machine.finals)
        self.observation_space = observation_space(spaces.Discrete(world.observation_count), states)
        self.action_space = spaces.Discrete(len(world.actions))
        self._starts = np.cumsum(world.start)
        self._labels = [
            frozenset(world.labels[label] for label in np.flatnonzero(letter))
            for letter in world.letters
        ]
        self._observation: int | None = None
        self._state = 0

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Observation, dict[str, Any]]:
        super().reset(seed=seed)
        self._observation, self._state = draw_index(self._starts, self.np_random), 0
        return {"observation": self._observation, "machine_state": 0}, {}

    def step(self, action: Any) -> tuple[Observation, float, bool, bool, dict[str, Any]]:
        task = self._task
        if self._observation is None or self._state >= len(task.machine.states):
            raise ResetNeeded(NO_EPISODE)
        if np.ndim(action) or action not in range(len(task.world.actions)):
            last = len(task.world.actions) - 1
            raise InvalidAction(f"An action is a number from 0 to {last}, and not {action!r}.")
        self._observation, letter, self._state, reward = draw_step(
            task, self._state, self._observation, int(action), self.np_random
        )
        observation = {"observation": self._observation, "machine_state": self._state}
        terminated = self._state >= len(task.machine.states)
        return observation, reward, terminated, False, {"labels": self._labels[letter]}

    def render(self) -> Any:
        from rmlang.viz.frames import text_frame

        if self.render_mode is None:
            return None
        if self._observation is None:
            raise ResetNeeded(NO_EPISODE)
        if self.render_mode == "ansi":
            return text_frame(self._task.world, self._task.machine, self._observation, self._state)
        return self._frames.pixels(self._observation, self._state)

    @cached_property
    def _frames(self) -> "PixelFrames":
        from rmlang.viz.frames import PixelFrames

        return PixelFrames(self._task.world, self._task.machine)


def _as_model(
    spec: SpecLike | Model, params: Mapping[str, object] | None, objective: str | None
) -> Model:
    if isinstance(spec, Model):
        if params or objective is not None:
            fixed = "params" if params else "objective"
            raise error("bad-option", f"a compiled model has no {fixed} to set: pass its spec")
        return spec
    if isinstance(spec, Spec):
        return (spec.with_params(params) if params else spec).compile(objective=objective)
    return load(spec, params, objective=objective).compile()
