"""Expected sums of rewards along a Markov chain, until it first meets one of its *roots*."""

from collections.abc import Callable
from contextlib import suppress

import numpy as np

from rmlang.analysis.chain import EFFORTS, StoppedChain
from rmlang.analysis.elimination import NotSolvedError, Sparse
from rmlang.analysis.evaluation import DoubleDouble, residuals
from rmlang.analysis.gain import PRECISION, scale_exponent
from rmlang.analysis.mdp import Mdp
from rmlang.arrays import Floats, Int64s
from rmlang.model.rows import Rows
from rmlang.objectives.episodes import COMPILED_WORK

# Errors this small are allowed whatever the value, as floats near 0 have few digits.
UNDERFLOW = 1e-280
# Elimination ends a chain with a tiny chance a step, which no run may be long enough to feel.
_LEAK, _LONGEST = 1e-280, 1e260
# Each round gains about 12 digits, and the values of a discounted chain can span 300.
_MOST_REFINEMENTS = 40
# A bound on errors need not be exact, so its equations may miss this share of their reward.
_ROUGH = 0.1
# Direct elimination may make so many new entries in a small chain, and one a state in any other.
_SMALL, _FILL = 2_000, 100_000


def unscaled(values: Floats, exponent: int) -> Floats:
    values = np.ldexp(values, -exponent) if exponent else values
    if not np.isfinite(values).all():
        raise NotSolvedError
    return values


class Sums:
    """The sums of one chain, for any rewards.

    Every state must reach a root with probability 1. A root's own reward is not counted.
    A sum is within 1e-9 of the sum of absolute rewards, or else `NotSolvedError` is raised.
    Complete elimination never subtracts, and so is that accurate by itself. An incomplete one is
    refined, and its residual is checked.
    """

    def __init__(self, chain: Mdp, roots: Int64s, effort: int = 0) -> None:
        self.roots, self._chain, self._efforts = roots, chain, iter(range(effort, len(EFFORTS)))
        self._counted = np.ones(chain.size)
        self._counted[roots] = 0.0
        self._solve: Callable[[Floats], Floats]
        if not (chain.work >= COMPILED_WORK and self._eliminate_directly()):
            self._refactorise()

    def of(self, reward: Floats) -> Floats:
        """The expected sum of the rewards from each state."""
        exponent = scale_exponent(reward)
        return unscaled(self._sums(np.ldexp(reward * self._counted, exponent), 0.0), exponent)

    def errors(self, values: Floats, residual: Floats, reward: Floats) -> Floats:
        """Bounds on the errors of sums whose equations are missed by at most the residual."""
        errors = self._sums(residual * self._counted, _ROUGH)
        scale = np.abs(values)
        if (errors > PRECISION / 2 * scale + UNDERFLOW).any():
            scale = self._sums(np.abs(reward) * self._counted, _ROUGH)
            if (errors > PRECISION / 2 * scale + UNDERFLOW).any():
                raise NotSolvedError
        return errors

    def _sums(self, reward: Floats, slack: float) -> Floats:
        """The sums, by as much effort as they take. With no `slack`, their errors are checked."""
        while not self.exact:
            with suppress(NotSolvedError):
                values, residual = self._refined(reward, slack)
                if not slack:
                    self.errors(values, residual, reward)
                return values
            self._refactorise()
        return self._solve(reward)

    def _refined(self, reward: Floats, slack: float) -> tuple[Floats, Floats]:
        """The sums and a bound on their residual, which is rounding or `slack` of the reward."""
        paying = self._chain._replace(reward=reward[:, None])
        values, missed = DoubleDouble.of(np.zeros(len(reward))), reward
        for _ in range(_MOST_REFINEMENTS):
            values = values.plus(self._solve(missed))
            excess, noise = residuals(paying, values)
            missed, noise = excess.ravel() * self._counted, noise.ravel() * self._counted
            allowed = noise + slack * np.abs(reward)
            if (np.abs(missed) <= allowed).all():
                return values.high, np.abs(missed) + noise
            # Rounding in large rows would drown what is wrong in small ones.
            missed[np.abs(missed) <= allowed / 4] = 0.0
        raise NotSolvedError

    def _eliminate_directly(self) -> bool:
        """Tries complete elimination with the states as numbered, which suits a thin chain."""
        start, successor, probability = self._chain.rows
        moves = Rows(start, successor, probability * self._counted.repeat(start[1:] - start[:-1]))
        size, work = self._chain.size, self._chain.work
        room = len(successor) + (_FILL if size <= _SMALL else size)
        try:
            factors = Sparse(moves, 1 - self._counted, 0.0, room, 0, work, _LEAK)
        except NotSolvedError:
            return False
        self._solve, self.exact = factors.solve, True
        return bool(self._solve(self._counted).max() < _LONGEST)

    def _refactorise(self) -> None:
        """Factorises the chain again, at the next level of effort."""
        for effort in self._efforts:
            try:
                chain = StoppedChain(self._chain, self.roots, effort, _LEAK)
            except NotSolvedError:
                continue
            self._solve, self.exact = chain.total, chain.exact
            if self.exact and self._solve(self._counted).max() > _LONGEST:
                break
            return
        raise NotSolvedError
