"""What solving and evaluating give, whatever the objective."""

from functools import cached_property

import numpy as np
from attrs import field, frozen

from rmlang.analysis.gain import Solution, certifying
from rmlang.analysis.graphs import closed_classes
from rmlang.arrays import Floats, Int64s
from rmlang.diagnostics import Diagnostic
from rmlang.model.task import Task
from rmlang.objectives.episodes import endings, episodic_mdp, from_start
from rmlang.objectives.policies import PolicyChain, policy_chain
from rmlang.objectives.sums import Sums


@frozen(eq=False)
class Optimum:
    """The optimal values and policy. Under `average`, they are the gain and the bias."""

    value: float  # averaged over the start
    values: Floats  # [S]: V*
    q_values: Floats  # [S, A]: Q*
    policy: Int64s  # [S]
    gaps: Floats  # [S, A]: V* − Q*, which is exactly 0 on ties
    warnings: tuple[Diagnostic, ...] = ()
    average: Solution | None = None  # under `average`, all that the gain's solver found


@frozen(eq=False, slots=False)
class PolicyValues:
    """One policy's values. Under `average`, they are its gain and its bias.

    `steps` and `ends` are not discounted, and are computed when first asked for.
    """

    value: float  # averaged over the start
    values: Floats  # [S]
    _task: Task = field(repr=False)
    _chances: Floats = field(repr=False)

    @cached_property
    def steps(self) -> float:
        """An episode's mean length, which is infinite if it may not end."""
        if len(self._sums.roots) > 1:
            return np.inf
        with certifying("the length of an episode"):
            return self._mean_sum(np.ones(len(self._chances)))

    @cached_property
    def ends(self) -> dict[str, float]:
        """For each final state, the chance that an episode ends in it."""
        rows, finals, chances = endings(self._task)
        size, actions = self._chances.shape
        chances = chances * self._chances.ravel()[rows]
        ends = {}
        with certifying("the chance of each ending"):
            for final, name in enumerate(self._task.machine.finals):
                entering = np.bincount(rows // actions, chances * (finals == final), size)
                ends[name] = min(self._mean_sum(entering.astype(np.float64)), 1.0)
        return ends

    @cached_property
    def _chain(self) -> PolicyChain:
        product = self._task.product
        return policy_chain(product, self._chances, np.flatnonzero(product.start))

    @cached_property
    def _sums(self) -> Sums:
        mdp = episodic_mdp(self._chain.product, work=self._chain.work)
        return Sums(mdp, np.flatnonzero(closed_classes(mdp) >= 0))

    def _mean_sum(self, reward: Floats) -> float:
        sums = self._sums.of(np.append(reward[self._chain.states], 0.0))
        return from_start(self._chain.product, sums)
