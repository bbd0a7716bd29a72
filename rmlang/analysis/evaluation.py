"""The gain and bias of one policy, refined until every state's equation holds."""

from functools import cached_property
from typing import NamedTuple

import numpy as np

from rmlang.analysis.chain import EFFORTS, StoppedChain
from rmlang.analysis.elimination import NotSolvedError
from rmlang.analysis.graphs import Approach, closed_classes
from rmlang.analysis.mdp import Mdp
from rmlang.arrays import Floats, Int64s

ROUNDING = 2.0**-49  # of a short sum, relative to its terms
DOUBLE_DOUBLE_ROUNDING = 2.0**-98
RESIDUAL = 2e-11  # allowed in a Bellman equation, relative to the gain
SAME_GAIN = RESIDUAL / 10  # gains that are this close, relative to their size, are equal
_UNDERFLOW = 1e-300
_MOST_REFINEMENTS = 12
_MOST_MOVES = 12
_RARER = 100  # A root moves to a state that is visited so many times as often.
_LARGE = 200_000  # states


class DoubleDouble(NamedTuple):
    """Numbers of about 32 digits, each the sum of two floats.

    In a slow chain, the biases of neighbouring states can agree to more than 16 digits.
    """

    high: Floats
    low: Floats

    @classmethod
    def of(cls, values: Floats) -> "DoubleDouble":
        return cls(values, np.zeros(len(values)))

    def plus(self, term: Floats) -> "DoubleDouble":
        rough = _exact_sum(self.high, term)
        return _exact_sum(rough.high, rough.low + self.low)


def _exact_sum(first: Floats, second: Floats) -> DoubleDouble:
    """Knuth's two-sum: the rounded sum, and what the rounding lost."""
    high = first + second
    share = high - first
    return DoubleDouble(high, (first - (high - share)) + (second - share))


def residuals(
    mdp: Mdp, values: DoubleDouble, gains: Floats | float | None = 0.0
) -> tuple[Floats, Floats]:
    """[S, A]: the Bellman residual r - g + E[values'] - values, and its rounding error.

    With `gains` None, it is E[values'] - values alone.
    """
    excess, noise = (part.reshape(mdp.size, -1) for part in mdp.rows.drift(*values))
    if gains is not None:
        excess += mdp.reward
        excess -= (gains * mdp.duration)[:, None]
        for action in range(mdp.actions):  # a column at a time saves memory
            noise[:, action] += np.abs(mdp.reward[:, action])
    noise *= ROUNDING
    noise += (DOUBLE_DOUBLE_ROUNDING * np.abs(values.high) + _UNDERFLOW)[:, None]
    return excess, noise


class Evaluation:
    """The gain and bias of one policy.

    `gains` and `bias` solve the policy's equations if `settled`. The bias is 0 at the roots.
    """

    def __init__(self, mdp: Mdp, policy: Int64s, preferred: Floats, effort: int) -> None:
        """Each class takes its most `preferred` state as root, unless that is seldom visited."""
        self._mdp, self.policy = mdp, policy
        self.reward, self.classes = self._followed.reward[:, 0], closed_classes(self._followed)
        self.roots = self._best_of_each_class(preferred)
        for self.effort in range(effort, len(EFFORTS)):
            try:
                self._move_rare_roots()
                self._solve()
            except NotSolvedError:
                continue
            if not (self.settled or self.chain.exact):
                continue
            if mdp.size > _LARGE:
                # The rows and factors are seldom needed again, and improving needs their memory.
                self.way = self.chain.way
                del self.chain, self._followed
            return
        raise NotSolvedError

    @cached_property
    def _followed(self) -> Mdp:
        return self._mdp.following(self.policy)

    @cached_property
    def chain(self) -> StoppedChain:
        return StoppedChain(self._followed, self.roots, self.effort)

    @cached_property
    def way(self) -> Approach:
        """The breadth-first search backwards from the roots."""
        return self.chain.way

    def average(self, values: Floats) -> Floats:
        """The long-run mean of the values, a step, in each class."""
        return self._cycle_total(values, self.chain.total(values)) / self._cycle_time

    def sensitivity(self) -> Floats:
        """How far each class's gain can move, to first order, if each probability moves by 1."""
        rows = self._followed.rows
        ones = rows._replace(probability=np.ones(len(rows.successor)))
        return self.average(ones.drift(*self.bias)[1])

    def accumulated_error(self, values: DoubleDouble, gains: Floats | None) -> Floats:
        """How far each action's residual may be off, as rounding adds up on the way to a root."""
        excess, noise = residuals(self._followed, values, gains)
        errors = self.chain.total((np.abs(excess) + noise).ravel())
        own = errors[:, None] * self._mdp.leaving()
        return self._mdp.rows.drift(errors)[0].reshape(own.shape) + 2 * own

    def _best_of_each_class(self, score: Floats) -> Int64s:
        members = np.flatnonzero(self.classes >= 0)
        classes, score = self.classes[members], score[members]
        best = np.full(classes.max() + 1, -np.inf)
        np.maximum.at(best, classes, score)
        leads = score == best[classes]
        roots = np.full(len(best), len(self.classes))
        np.minimum.at(roots, classes[leads], members[leads])
        return roots

    def _move_rare_roots(self) -> None:
        """Moves each root that is seldom visited: sums up to it would be huge, and cancel."""
        for moves_left in reversed(range(_MOST_MOVES)):
            vars(self).pop("chain", None)
            visits = self.chain.visits()
            busiest = self._best_of_each_class(visits)
            rare = visits[busiest] > _RARER
            if not (rare.any() and moves_left):
                return
            self.roots = np.where(rare, busiest, self.roots)

    def _cycle_total(self, values: Floats, totals: Floats) -> Floats:
        """The expected sum of the values from each root until it is next visited."""
        start, successor, probability = self._followed.rows.take(self.roots)
        return values[self.roots] + np.add.reduceat(probability * totals[successor], start[:-1])

    def _solve(self) -> None:
        """Iterative refinement: each round solves for what the equations still miss."""
        duration = self._mdp.duration
        time = self.chain.total(duration)
        self._cycle_time = self._cycle_total(duration, time)
        self.gains = self.bias = DoubleDouble.of(np.zeros(len(duration)))
        self._class_gains = np.zeros(len(self.roots))
        self._class_errors = np.full(len(self.roots), self._mdp.reward_error)
        if len(self.roots) > 1:
            self._class_errors += ROUNDING * self.average(np.abs(self.reward))
        residual, self.settled = self.reward, False
        for _ in range(_MOST_REFINEMENTS):
            gains_settled = self._correct(residual, time)
            residual, noise = self._residual()
            size = np.abs(residual)
            if not (size > noise + RESIDUAL * np.abs(self.gains.high) + self._merging).any():
                self.residual, self.noise, self.settled = residual, noise, gains_settled
                return
            # Rounding in large rows would drown what is wrong in small ones.
            residual = np.where(size > noise / 4, residual, 0.0)
            del size, noise
        self.residual, self.noise = self._residual()

    def _correct(self, residual: Floats, time: Floats) -> bool:
        """Adds the gains and bias of the residual as a reward. Says whether the gains settled."""
        totals = self.chain.total(residual)
        change = self._cycle_total(residual, totals) / self._cycle_time
        unmerged = self._class_gains + change
        self._class_gains = _merge_close(unmerged, self._class_errors)
        # A class whose gain was merged with another's misses its equations by the difference.
        moved = 2 * np.abs(self._class_gains - unmerged)
        self._merging = np.append(moved, 0.0)[self.classes] if moved.any() else 0.0
        before = self.gains.high
        self.gains, settled = self.state_gains(self._class_gains)
        if len(self.roots) == 1:
            totals -= change * time
        else:
            # Classes take `change` itself, as a long cycle would magnify a gain's rounding.
            rise = np.where(self.classes >= 0, change[self.classes], self.gains.high - before)
            totals -= self.chain.total(rise * self._mdp.duration)
        self.bias = self.bias.plus(totals)
        return settled

    def _residual(self) -> tuple[Floats, Floats]:
        """By how much each state's equation is missed, and the rounding in that."""
        excess, noise = residuals(self._followed, self.bias, self.gains.high)
        return excess.ravel(), noise.ravel()

    def state_gains(self, class_gains: Floats) -> tuple[DoubleDouble, bool]:
        """Each state's gain, the mean of those that it may end in; and whether that is settled."""
        if class_gains.min() == class_gains.max():
            return DoubleDouble.of(np.zeros(len(self.classes)) + class_gains[0]), True
        gains = DoubleDouble.of(np.where(self.classes >= 0, class_gains[self.classes], 0.0))
        for _ in range(_MOST_REFINEMENTS):
            excess, noise = (part.ravel() for part in residuals(self._followed, gains, None))
            if (np.abs(excess) <= noise).all():
                return gains, True
            gains = gains.plus(self.chain.total(np.where(np.abs(excess) > noise / 4, excess, 0.0)))
        return gains, False


def _merge_close(gains: Floats, errors: Floats) -> Floats:
    """Gains that differ only by rounding become equal, so that no policy chases the difference."""
    order = np.argsort(gains)
    rising, errors = gains[order], errors[order]
    margin = SAME_GAIN * np.abs(rising[1:]) + errors[1:] + errors[:-1]
    is_new = np.append(True, np.diff(rising) > margin)
    merged = np.empty_like(gains)
    group = np.cumsum(is_new) - 1
    surest = np.lexsort((errors, group))[is_new]
    merged[order] = rising[surest][group]
    return merged
