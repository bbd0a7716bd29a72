"""A spec as a Gymnasium environment."""

from collections.abc import Mapping
from typing import Any

import gymnasium
import numpy as np
from gymnasium.error import InvalidAction, ResetNeeded
from numpy.typing import ArrayLike

from rmlang.api.model import Model
from rmlang.gym.arguments import SpecLike, as_model
from rmlang.gym.presentation import METADATA, Presentation
from rmlang.gym.wrapper import MOST_REMEMBERED, NO_EPISODE
from rmlang.jit import for_python
from rmlang.simulation.environment import Environment, build_environment, draw_transition
from rmlang.simulation.step import draw_counterfactuals, draw_first, draw_response, new_key


class SpecEnv(gymnasium.Env[Any, Any]):
    """A spec as an environment. Observations and actions are numbered as in `model.world`.

    A step into a final state is `terminated`. Nothing truncates an episode. With `flat`, an
    observation is one vector: one-hot in the machine's state, and then in the world's observation,
    or for "variables", in each of its variables. `counterfactuals`, `shaping` and `potentials` are
    as for `RewardMachineWrapper`, but the counterfactuals are a dict of arrays.
    """

    metadata = METADATA

    def __init__(
        self,
        spec: SpecLike | Model,
        params: Mapping[str, object] | None = None,
        *,
        objective: str | None = None,
        flat: bool | str = False,
        counterfactuals: bool = False,
        shaping: float | None = None,
        potentials: Mapping[str, float] | str | None = None,
        render_mode: str | None = None,
    ) -> None:
        self.model, self.render_mode = as_model(spec, params, objective), render_mode
        task = self.model._task
        self._shown = shown = Presentation(task, flat, shaping, potentials, render_mode)
        self.observation_space, self.action_space = shown.observation_space, shown.action_space
        self.potentials, self._counterfactuals = shown.potentials, counterfactuals
        self._environment = build_environment(task.world, None, task.table)
        self._views: Environment = for_python(self._environment)
        self._is_sure = not (task.table.has_chances or self._environment.is_noisy.any())
        self._results: dict[tuple[int, int], tuple[int, int, int, float]] = {}
        self._state_count = len(task.machine.states)
        self._state, self._observation = self._state_count, 0  # as after an episode
        self._key = self._time = 0
        self._key_source: np.random.Generator | None = None

    def encode(self, machine_state: ArrayLike, observation: ArrayLike) -> Any:
        """What the agent sees in (q, o). For arrays, which broadcast, it is a batch."""
        return self._shown.encode(machine_state, observation)

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Any, dict[str, Any]]:
        super().reset(seed=seed)
        if self.np_random is not self._key_source:
            self._key_source, self._key, self._time = self.np_random, new_key(self.np_random), 0
        self._time += 1
        self._state, self._observation = 0, draw_first(self._views, self._key, self._time)
        return self._shown.encode_one(0, self._observation), {}

    def step(self, action: Any) -> tuple[Any, float, bool, bool, dict[str, Any]]:
        views, shown, state, before = self._views, self._shown, self._state, self._observation
        if state >= self._state_count:
            raise ResetNeeded(NO_EPISODE)
        if not (isinstance(action, _WHOLE) and 0 <= action < views.actions):
            require_action(action, views.actions)
        action = int(action)
        self._time = time = self._time + 1
        transition = draw_transition(views, self._key, time, before, action)
        result = self._results.get((state, transition)) or self._result(transition, action)
        after, letter, target, reward = result
        self._state, self._observation = target, after
        info: dict[str, Any] = {"labels": shown.labels[letter]}
        if self._counterfactuals:
            drawn = np.empty(self._state_count, np.int64), np.empty(self._state_count)
            draw_counterfactuals(views, self._key, time, state, before, action, letter, *drawn)
            info["counterfactuals"] = shown.counterfactuals(before, action, after, *drawn)
        return shown.encode_one(target, after), reward, target >= self._state_count, False, info

    def _result(self, transition: int, action: int) -> tuple[int, int, int, float]:
        """The arrival, letter, next state and reward. They are kept if the machine never draws."""
        views, state = self._views, self._state
        letter = views.letter[transition]
        target, reward = draw_response(
            views, self._key, self._time, state, self._observation, action, letter
        )
        if self._shown.discount:
            reward += float(self._shown.bonus(state, target))
        result = views.successor[transition], letter, target, reward
        if self._is_sure and len(self._results) < MOST_REMEMBERED:
            self._results[state, transition] = result
        return result

    def render(self) -> Any:
        if self.render_mode is None:
            return None
        if not self._time:
            raise ResetNeeded(NO_EPISODE)
        return self._shown.frame(self._state, self._observation)

    def __getstate__(self) -> dict[str, Any]:
        """The state without its memory views, which cannot be pickled. A copy makes its own."""
        return vars(self) | {"_views": None}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state, _views=for_python(state["_environment"]))


_WHOLE = int, np.integer


def require_action(action: Any, count: int) -> None:
    if np.ndim(action) or action not in range(count):
        raise InvalidAction(f"An action is a number from 0 to {count - 1}, and not {action!r}.")
