"""Many copies of a spec's environment, stepped together."""

from collections.abc import Mapping, Sequence
from numbers import Integral
from typing import Any

import numpy as np
from gymnasium.error import InvalidAction, ResetNeeded
from gymnasium.utils import seeding
from gymnasium.vector import AutoresetMode, VectorEnv
from gymnasium.vector.utils import batch_space
from numpy.typing import ArrayLike

from rmlang.api.model import Model
from rmlang.arrays import Bools, Int64s
from rmlang.diagnostics import bad_option
from rmlang.gym.arguments import SpecLike, as_model
from rmlang.gym.environment import require_action
from rmlang.gym.presentation import METADATA, Presentation
from rmlang.gym.vector_kernels import COPY, restart_copies, step_copies
from rmlang.gym.wrapper import NO_EPISODE
from rmlang.simulation.environment import build_environment
from rmlang.simulation.run import NEVER
from rmlang.simulation.step import new_key


class SpecVectorEnv(VectorEnv[Any, Any, Any]):
    """Many copies of a `SpecEnv`, which take the same steps as in a `SyncVectorEnv`."""

    metadata = METADATA | {"autoreset_mode": AutoresetMode.NEXT_STEP}

    def __init__(
        self,
        spec: SpecLike | Model,
        params: Mapping[str, object] | None = None,
        *,
        num_envs: int = 1,
        max_episode_steps: int | None = None,
        autoreset_mode: AutoresetMode | str = AutoresetMode.NEXT_STEP,
        objective: str | None = None,
        flat: bool | str = False,
        counterfactuals: bool = False,
        shaping: float | None = None,
        potentials: Mapping[str, float] | str | None = None,
        render_mode: str | None = None,
    ) -> None:
        self.num_envs = _positive("num_envs", num_envs)
        self._limit = NEVER
        if max_episode_steps not in (None, -1):  # For `gymnasium.make`, −1 is no limit too.
            self._limit = _positive("max_episode_steps", max_episode_steps)
        self.autoreset_mode = _as_mode(autoreset_mode)
        self.metadata = METADATA | {"autoreset_mode": self.autoreset_mode}
        self.model, self.render_mode = as_model(spec, params, objective), render_mode
        task = self.model._task
        self._shown = shown = Presentation(task, flat, shaping, potentials, render_mode)
        self.single_observation_space = shown.observation_space
        self.single_action_space = shown.action_space
        self.observation_space = batch_space(shown.observation_space, self.num_envs)
        self.action_space = batch_space(shown.action_space, self.num_envs)
        self.potentials, self._counterfactuals = shown.potentials, counterfactuals
        self._labels = np.array(shown.labels, object)
        self._environment = build_environment(task.world, None, task.table)
        self._copies = np.zeros(self.num_envs, COPY)
        self._ended = np.zeros(self.num_envs, np.bool_)
        self._has_begun = False

    def encode(self, machine_state: ArrayLike, observation: ArrayLike) -> Any:
        """What the agent sees in (q, o). For arrays, which broadcast, it is a batch."""
        return self._shown.encode(machine_state, observation)

    def get_attr(self, name: str) -> tuple[Any, ...]:
        """An attribute that the copies share, such as `model`, once for each."""
        return (getattr(self, name),) * self.num_envs

    def reset(
        self,
        *,
        seed: int | Sequence[int | None] | None = None,
        options: dict[str, Any] | None = None,
    ) -> tuple[Any, dict[str, Any]]:
        """Resets the copies. Copy i gets `seed + i`, or `seed[i]`.

        `options["reset_mask"]` resets only some.
        """
        chosen = np.array((options or {}).get("reset_mask", np.ones(self.num_envs, np.bool_)))
        if chosen.shape != (self.num_envs,) or chosen.dtype != np.bool_:
            raise bad_option(f"`reset_mask` must be an array of {self.num_envs} truth values")
        if not (self._has_begun or chosen.all()):
            raise ResetNeeded("The first `reset` must be of all environments.")
        keys = self._keys_for(seed, chosen)
        if isinstance(seed, int):
            super().reset(seed=seed)
        if not self._has_begun:
            self._copies["key"] = [new_key(self.np_random) for _ in range(self.num_envs)]
        self._copies["key"][list(keys)] = list(keys.values())
        self._copies["time"][list(keys)] = 0
        self._has_begun = True
        self._restart(chosen)
        return self._observe(), {}

    def step(self, actions: Any) -> tuple[Any, Any, Any, Any, dict[str, Any]]:
        if not self._has_begun:
            raise ResetNeeded(NO_EPISODE)
        if self.autoreset_mode is AutoresetMode.DISABLED and self._ended.any():
            raise ResetNeeded(f"Environment {self._ended.argmax()} has ended: call `reset` first.")
        copies, shown, stepped = self._copies, self._shown, ~self._ended
        actions, states = self._checked(actions), self._environment.machine_states
        source, before = copies["state"].copy(), copies["observation"].copy()
        letters, rewards = np.zeros(self.num_envs, np.int64), np.zeros(self.num_envs)
        shape = self.num_envs, states if self._counterfactuals else 0
        others = np.zeros(shape, np.int64), np.zeros(shape)
        step_copies(self._environment, copies, self._ended, actions, letters, rewards, *others)

        if shown.discount:
            rewards += shown.bonus(source, copies["state"]) * stepped
        terminated, truncated = copies["state"] >= states, copies["steps"] >= self._limit
        self._ended = ended = terminated | truncated
        fields: dict[str, Any] = {"labels": self._labels[letters]}
        if self._counterfactuals:
            after = copies["observation"]
            fields["counterfactuals"] = shown.counterfactuals(before, actions, after, *others)
        if self.autoreset_mode is AutoresetMode.SAME_STEP and ended.any():
            last = {"final_obs": self._final_observations(), "final_info": fields}
            info = _masked(fields, ~ended) | _masked(last, ended)
            self._restart(ended)
        else:
            info = _masked(fields, stepped)
        return self._observe(), rewards, terminated, truncated, info

    def render(self) -> tuple[Any, ...]:
        if self.render_mode is None:
            return (None,) * self.num_envs
        if not self._has_begun:
            raise ResetNeeded(NO_EPISODE)
        return tuple(self._shown.frame(*pair) for pair in self._pairs(slice(None)))

    def _keys_for(self, seed: Any, chosen: Bools) -> dict[int, int]:
        """The new key of each chosen copy that is given a seed, as `SpecEnv` makes it."""
        if seed is None:
            return {}
        seeds = range(seed, seed + self.num_envs) if isinstance(seed, int) else seed
        if np.ndim(seeds) != 1 or len(seeds) != self.num_envs:
            raise bad_option(f"the seed must be an int or a list of {self.num_envs}, not {seed!r}")
        return {
            index: new_key(seeding.np_random(own)[0])
            for index, own in enumerate(seeds)
            if chosen[index] and own is not None
        }

    def _checked(self, actions: Any) -> Int64s:
        """The action of a copy that is about to restart may be anything, and becomes 0."""
        given, count = np.asarray(actions), self._environment.actions
        if given.shape != (self.num_envs,):
            raise InvalidAction(f"Actions have the shape ({self.num_envs},), not {given.shape}.")
        if given.dtype.kind not in "iu" or given.min() < 0 or given.max() >= count:
            for action in given[~self._ended].tolist():
                require_action(action, count)
            given = np.where(self._ended, 0, given)
        return given.astype(np.int64)

    def _restart(self, chosen: Bools) -> None:
        restart_copies(self._environment, self._copies, chosen)
        self._ended = self._ended & ~chosen

    def _observe(self) -> Any:
        return self._shown.encode(self._copies["state"], self._copies["observation"])

    def _pairs(self, chosen: Bools | slice) -> "zip[tuple[int, int]]":
        copies = self._copies[chosen]
        return zip(copies["state"].tolist(), copies["observation"].tolist(), strict=True)

    def _final_observations(self) -> Any:
        """The last observations, unbatched as Gymnasium has them; None if an episode goes on."""
        found = np.full(self.num_envs, None)
        for index, pair in zip(np.flatnonzero(self._ended), self._pairs(self._ended), strict=True):
            found[index] = self._shown.encode_one(*pair)
        return found


def _masked(fields: dict[str, Any], mask: Bools) -> dict[str, Any]:
    """The fields as a vector's info, in which `_key` says for which environments `key` holds."""
    info = {}
    for key, value in fields.items():
        info[key] = _masked(value, mask) if isinstance(value, dict) else value
        info[f"_{key}"] = mask.copy()
    return info


def _positive(name: str, number: object) -> int:
    if not isinstance(number, Integral) or int(number) < 1:
        raise bad_option(f"`{name}` must be a whole number of at least 1, not {number!r}")
    return int(number)


def _as_mode(mode: AutoresetMode | str) -> AutoresetMode:
    try:
        return AutoresetMode(mode)
    except ValueError:
        modes = ", ".join(f"`{each.value}`" for each in AutoresetMode)
        raise bad_option(f"`autoreset_mode` is one of {modes}, and not {mode!r}") from None
