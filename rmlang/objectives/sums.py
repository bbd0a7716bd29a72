"""Expected sums of rewards along a Markov chain, until it first meets one of its *roots*."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress

import numpy as np
from attrs import evolve

from rmlang.analysis.chain import EFFORTS, StoppedChain
from rmlang.analysis.elimination import NotSolvedError, Sparse
from rmlang.analysis.evaluation import DoubleDouble, surplus
from rmlang.analysis.gain import PRECISION, imprecise
from rmlang.analysis.mdp import Mdp
from rmlang.arrays import Floats, Int32s, Int64s
from rmlang.diagnostics import RmlangError, Span
from rmlang.model.rows import Rows
from rmlang.objectives.episodes import COMPILED_WORK

# Errors this small are allowed whatever the value, as floats near 0 have few digits.
UNDERFLOW = 1e-280
# Elimination ends a chain with a tiny chance a step, which no run may be long enough to feel.
_LEAK, _LONGEST = 1e-280, 1e260
# Each round gains about 12 digits, and the values of a discounted chain can span 300.
_MOST_REFINEMENTS = 40
# Direct elimination may make so many new entries in a small chain, and one a state in any other.
_SMALL, _FILL = 2_000, 100_000


@contextmanager
def certifying(subject: str, span: Span | None = None) -> Iterator[None]:
    """Turns a solver's failure into the error `imprecise`."""
    try:
        with np.errstate(all="ignore"):
            yield
    except NotSolvedError:
        raise RmlangError(evolve(d, span=span) for d in imprecise(subject).diagnostics) from None


def scale_exponent(reward: Floats) -> int:
    """A power of 2 by which extreme rewards are scaled, exactly, so that no sum overflows."""
    exponent = int(np.frexp(np.abs(reward).max())[1])
    return 300 - exponent if abs(exponent) > 100 else 0


def unscaled(values: Floats, exponent: int) -> Floats:
    values = np.ldexp(values, -exponent) if exponent else values
    if not np.isfinite(values).all():
        raise NotSolvedError
    return values


class Sums:
    """Every state must reach a root with probability 1. A root's own reward is not counted.

    A sum is within 1e-9 of the sum of absolute rewards, or else `NotSolvedError` is raised.
    Complete elimination never subtracts, and so is that accurate by itself. An incomplete one is
    refined, and its residual is checked.
    """

    def __init__(self, rows: Rows, roots: Int64s, work: int, effort: int = 0) -> None:
        self.roots, self._rows, self._work = roots, rows, work
        self._counted = np.ones(len(rows.start) - 1)
        self._counted[roots] = 0.0
        self._effort = effort - 1
        self._solve: Callable[[Floats], Floats]
        if not (work >= COMPILED_WORK and self._eliminate_directly()):
            self._try_harder()

    @classmethod
    def until_closed(cls, mdp: Mdp, classes: Int32s) -> "Sums":
        """For a process with one action, until it enters any of its closed classes."""
        return cls(mdp.rows, np.flatnonzero(classes >= 0), mdp.work)

    def of(self, reward: Floats) -> Floats:
        """From each state."""
        exponent = scale_exponent(reward)
        reward = np.ldexp(reward * self._counted, exponent)
        while not self.exact:
            with suppress(NotSolvedError):
                values, residual = self._refined(reward)
                self.errors(values, residual, reward)
                return unscaled(values, exponent)
            self._try_harder()
        return unscaled(self._solve(reward), exponent)

    def errors(self, values: Floats, residual: Floats, reward: Floats) -> Floats:
        """Bounds on the errors of sums whose equations are missed by at most the residual."""
        errors = self._unchecked(residual)
        scale = np.abs(values)
        if (errors > PRECISION / 2 * scale + UNDERFLOW).any():
            scale = self._unchecked(np.abs(reward))
            if (errors > PRECISION / 2 * scale + UNDERFLOW).any():
                raise NotSolvedError
        return errors

    def _unchecked(self, reward: Floats) -> Floats:
        reward = reward * self._counted
        while not self.exact:
            with suppress(NotSolvedError):
                return self._refined(reward, slack=0.1)[0]
            self._try_harder()
        return self._solve(reward)

    def _refined(self, reward: Floats, slack: float = 0.0) -> tuple[Floats, Floats]:
        """The sums and a bound on their residual, which is rounding or `slack` of the reward."""
        zero = np.zeros(len(reward))
        values, missed = DoubleDouble(zero, zero), reward
        for _ in range(_MOST_REFINEMENTS):
            values = values.plus(self._solve(missed))
            excess, noise = surplus(self._rows, values, reward[:, None], zero)
            missed, noise = excess.ravel() * self._counted, noise.ravel() * self._counted
            allowed = noise + slack * np.abs(reward)
            if (np.abs(missed) <= allowed).all():
                return values.high, np.abs(missed) + noise
            # Rounding in large rows would drown what is wrong in small ones.
            missed[np.abs(missed) <= allowed / 4] = 0.0
        raise NotSolvedError

    def _eliminate_directly(self) -> bool:
        """Tries complete elimination with the states as numbered, which suits a thin chain."""
        start, successor, probability = self._rows
        moves = Rows(start, successor, probability * self._counted.repeat(start[1:] - start[:-1]))
        size = len(self._counted)
        room = len(successor) + (_FILL if size <= _SMALL else size)
        try:
            factors = Sparse(moves, 1 - self._counted, 0.0, room, 0, self._work, _LEAK)
        except NotSolvedError:
            return False
        self._solve, self.exact = factors.solve, True
        return bool(self._solve(self._counted).max() < _LONGEST)

    def _try_harder(self) -> None:
        """Factorises the chain again, at the next level of effort."""
        while self._effort + 1 < len(EFFORTS):
            self._effort += 1
            try:
                chain = StoppedChain(self._rows, self.roots, self._effort, self._work, _LEAK)
            except NotSolvedError:
                continue
            self._solve, self.exact = chain.total, chain.exact
            if self.exact and self._solve(self._counted).max() > _LONGEST:
                break
            return
        raise NotSolvedError
