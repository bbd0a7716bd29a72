"""The transition table of a toy-text environment, with its own rewards and terminations."""

from collections import Counter
from collections.abc import Iterable
from copy import copy
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from rmlang.diagnostics import error
from rmlang.files import needs_extra
from rmlang.interop.gym_labels import Transition
from rmlang.logic.grouping import grouped

Triple: TypeAlias = tuple[int, int, int]

SOURCE, ARRIVAL, WHOLE = slice(0, 2), slice(2, 3), slice(0, 3)  # parts of a triple
# They leave observations, actions and rewards alone. A step limit is no part of a world.
_HARMLESS_WRAPPERS = (
    "TimeLimit", "OrderEnforcing", "PassiveEnvChecker",
    "RecordEpisodeStatistics", "RecordVideo", "RenderCollection", "HumanRendering",
)  # fmt: skip


class Outcome(NamedTuple):
    reward: float
    terminated: bool


class Table:
    """An environment's `P[o][a]`, which is a list of (probability, o', reward, terminated).

    Learners must not see which steps are possible, so outcomes are extended to all triples in the
    simplest way that fits: as a function of o', or else of (o, a), or else with a default.
    """

    def __init__(self, env: Any) -> None:
        self.name, bare = _unwrapped(env)
        self._env = copy(bare)  # what labelling functions see, so that the user's is left alone
        vars(self._env).pop("lastaction", None)  # it would be that of some other step
        self.count, self.width = int(bare.observation_space.n), int(bare.action_space.n)
        self.start = np.asarray(bare.initial_state_distrib)
        self.entries = [
            entry for row in np.ndindex(self.count, self.width) for entry in _row(bare, *row)
        ]
        self.varying_reward: Triple | None = None  # a step that has several rewards, if any does
        self.possible = self._merged()

        live = self._before_the_end()
        self._outcomes = self.possible
        self.decided_by = WHOLE
        for part in (ARRIVAL, SOURCE):
            known = {triple[part]: self.possible[triple] for triple in [*self.possible, *live]}
            if all(known[triple[part]] == self.possible[triple] for triple in live):
                self._outcomes, self.decided_by = known, part
                break
        usual = Counter(outcome.reward for outcome in self.possible.values()).most_common(1)
        self._default = Outcome(usual[0][0] if usual else 0.0, False)

    def transition(self, *triple: int, kind: type[Transition] = Transition) -> Transition:
        """A step, whose environment is at the arrival until the next call."""
        source, action, self._env.s = triple  # A toy-text environment keeps its state in `s`.
        outcome = self._outcomes.get(triple[self.decided_by], self._default)
        return kind(source, action, triple[2], *outcome, {}, self._env)

    def _merged(self) -> dict[Any, Outcome]:
        ways: dict[Triple, list[tuple[float, Outcome]]] = {}
        for triple, probability, outcome in self.entries:
            if probability > 0:
                ways.setdefault(triple, []).append((probability, outcome))
        merged = {}
        for triple, listed in ways.items():
            masses, outcomes = zip(*listed, strict=True)
            rewards, endings = zip(*outcomes, strict=True)
            if len(set(endings)) > 1:
                message = f"in `{self.name}`, {describe(triple)} ends the episode only at times"
                raise error("bad-environment", message, hint="end it in an observation of its own")
            merged[triple] = outcomes[0]
            if len(set(rewards)) > 1:
                self.varying_reward = triple
                merged[triple] = Outcome(float(np.average(rewards, weights=masses)), endings[0])
        return merged

    def _before_the_end(self) -> list[Triple]:
        """The steps that an episode can take. The table also has rows for after its end."""
        leaving = grouped(self.possible, lambda triple: triple[0])
        starts = np.flatnonzero(self.start > 0).tolist()
        live = [triple for o in starts for triple in leaving.pop(o, [])]
        for triple in live:  # grows as it is read
            if not self.possible[triple].terminated:
                live += leaving.pop(triple[2], [])
        return live


def describe(triple: Triple) -> str:
    return "the step from {} by action {} to {}".format(*triple)


def _row(env: Any, observation: int, action: int) -> Iterable[tuple[Triple, float, Outcome]]:
    place = f"`P[{observation}][{action}]`"
    try:
        row = [
            ((observation, action, int(arrival)), float(p), Outcome(float(reward), bool(ends)))
            for p, arrival, reward, ends in env.P[observation][action]
        ]
    except (LookupError, TypeError, ValueError):
        message = f"{place} is not a list of (probability, next observation, reward, terminated)"
        raise error("bad-environment", message) from None
    for (_, _, arrival), _, outcome in row:
        if not 0 <= arrival < env.observation_space.n:
            raise error("bad-environment", f"{place} leads to {arrival}, which is no observation")
        if not np.isfinite(outcome.reward):
            raise error("bad-environment", f"{place} has the reward {outcome.reward}")
    return row


def _unwrapped(env: Any) -> tuple[str, Any]:
    """The name and the core of an environment whose table tells all that it does."""
    with needs_extra("gym"):
        import gymnasium

    if not isinstance(env, gymnasium.Env):
        message = f"expected a Gymnasium environment, not {env!r}"
        raise error("bad-environment", message, hint='make one with `gymnasium.make("Taxi-v4")`')
    bare: Any = env.unwrapped
    name = type(bare).__name__.removesuffix("Env") or "Env"
    spaces = bare.observation_space, bare.action_space
    is_numbered = all(isinstance(s, gymnasium.spaces.Discrete) and s.start == 0 for s in spaces)
    if not (is_numbered and hasattr(bare, "P") and hasattr(bare, "initial_state_distrib")):
        message = (
            f"`{name}` is no toy-text environment: it needs `Discrete` spaces from 0, "
            "a table `P` and an `initial_state_distrib`"
        )
        hint = "`rmlang.gym.RewardMachineWrapper` puts a machine on any environment"
        raise error("bad-environment", message, hint=hint)
    while isinstance(env, gymnasium.Wrapper):
        if (wrapper := type(env).__name__) not in _HARMLESS_WRAPPERS:
            message = f"the table of `{name}` does not show what its wrapper `{wrapper}` does"
            raise error("bad-environment", message, hint="pass `env.unwrapped` to leave it out")
        env = env.env
    if getattr(bare, "fickle_passenger", False):
        raise error("bad-environment", f"the table of `{name}` leaves out its fickle passenger")
    return name, bare
