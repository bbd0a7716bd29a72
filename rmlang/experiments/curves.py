"""The numbers of a finished experiment."""

import hashlib
from collections.abc import Mapping
from numbers import Integral
from typing import Any, NamedTuple

import numpy as np

from rmlang.arrays import Floats, Int32s, Int64s
from rmlang.diagnostics import bad_option
from rmlang.experiments.record import ExperimentRecord
from rmlang.experiments.statistics import Sample

SettingChoice = int | Mapping[str, object] | None


class Group(NamedTuple):
    """The settings behind one part of a table or one panel of a plot."""

    coordinates: dict[str, Any]
    settings: list[int]

    def sample(self, values: Floats, algorithm: int) -> Sample:
        """One algorithm's part of `values`, which are over [settings, algorithms, runs, ...]."""
        return Sample(values[self.settings, algorithm])


class LastPolicies(NamedTuple):
    """The last greedy policy and the visit counts of each run in one setting."""

    policy: Int32s  # [algorithms, runs, Q, O]
    visits: Int64s  # [algorithms, runs, Q, O, A]
    acts_as: Int64s  # [O, A]: the action itself, unless a plain MDP has it as infeasible

    def name_feasible_actions(self, acts_as: Int64s) -> None:
        """Replaces a plain MDP's infeasible actions by those that they act as."""
        self.acts_as[:] = acts_as
        named = acts_as[np.arange(len(acts_as)), np.maximum(self.policy, 0)]
        np.copyto(self.policy, named, where=self.policy >= 0)
        self.visits[:] = self.by_feasible_action(self.visits)

    def by_feasible_action(self, amounts: Any) -> Any:
        """Amounts over [..., O, A], with each added to the action that its own acts as."""
        sums = np.zeros_like(amounts)
        places: Any = ..., np.arange(len(self.acts_as))[:, None], self.acts_as
        np.add.at(sums, places, amounts)
        return sums


class Curves(NamedTuple):
    """An experiment's record, with every run's measures at every checkpoint."""

    record: ExperimentRecord
    # Each of `record.measures` is [settings, algorithms, runs, checkpoints]. NaN stands for blank.
    measures: dict[str, Floats]
    last: list[LastPolicies]  # by setting, if policies were evaluated
    is_pooled: bool = False  # whether tables and plots take the models together

    @classmethod
    def blank(cls, record: ExperimentRecord) -> "Curves":
        shape, last = (*record.shape, len(record.checkpoints)), []
        for setting in record.settings if record.options.evaluate else ():
            states = (*record.shape[1:], setting.machine_states, setting.observations)
            visits = np.zeros((*states, setting.actions), np.int64)
            acts_as = np.tile(np.arange(setting.actions), (setting.observations, 1))
            last.append(LastPolicies(np.zeros(states, np.int32), visits, acts_as))
        return cls(record, {name: np.zeros(shape) for name in record.measures}, last)

    def curve(self, name: str, at: slice = slice(None)) -> Floats:
        """A measure, or what follows from one, at some of the checkpoints."""
        if name in self.measures:
            return self.measures[name][..., at]
        steps, reward = np.array(self.record.checkpoints[at]), self.measures["reward"][..., at]
        gains = np.array([setting.gain or 0.0 for setting in self.record.settings])
        derived: Floats = (
            gains[:, None, None, None] * steps - reward if name == "regret" else reward / steps
        )
        return derived

    def final(self, name: str) -> Floats:
        return self.curve(name, slice(-1, None))[..., 0]

    def checksum(self) -> str:
        """A digest of the values and not of their text, so any lossless way of saving keeps it."""
        digest = hashlib.sha256()
        for name in self.record.columns:
            if name != "empirical_gain":
                values = np.where(np.isnan(self.curve(name)), -1.0, self.curve(name))
                digest.update((values + 0.0).astype("<f8").tobytes())  # −0 + 0 is 0
        return digest.hexdigest()

    def pooled(self) -> "Curves":
        """The same runs, with the models taken together."""
        if not self.record.models:
            raise bad_option("this experiment has one model, so there is nothing to pool")
        return self._replace(is_pooled=True)

    def groups(self) -> list[Group]:
        """One group for each setting. Pooling joins those that differ only in their model."""
        found: dict[str, Group] = {}
        for s, setting in enumerate(self.record.settings):
            place = self.record.coordinates(setting)
            place = {axis: place[axis] for axis in self.axes}
            found.setdefault(repr(place), Group(place, [])).settings.append(s)
        return list(found.values())

    @property
    def axes(self) -> list[str]:
        """The names of what the groups differ in."""
        return self.record.swept if self.is_pooled else self.record.axes

    def optimum(self, group: Group) -> float:
        return float(np.mean([self.record.settings[s].optimal_value for s in group.settings]))

    def require_policies(self) -> None:
        if not self.last:
            raise bad_option("these runs kept no policies: learn with --evaluate, or evaluate=True")

    def algorithm_index(self, name: object) -> int:
        if name not in (names := self.record.names):
            raise bad_option(f"this experiment has {', '.join(names)}, and no {name!r}")
        return names.index(str(name))

    def group_at(self, setting: SettingChoice) -> Group:
        """The group with this index, or with this model's name and these swept values."""
        groups = self.groups()
        if isinstance(setting, Integral):
            found = groups[int(setting) :][:1] if int(setting) >= 0 else []
        elif isinstance(setting, Mapping):
            found = [group for group in groups if setting.items() <= group.coordinates.items()]
        else:
            found = groups if setting is None else []
        if len(found) == 1:
            return found[0]
        if not self.axes:
            raise bad_option(f"these results have one setting, so leave out {setting!r}")
        ways = f"a number from 0 to {len(groups) - 1}, or as in {groups[0].coordinates}"
        given = "" if setting is None else f", unlike {setting!r}"
        raise bad_option(f"choose one setting, by {ways}{given}")
