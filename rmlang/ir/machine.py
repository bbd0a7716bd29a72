"""A reward machine with explicit states and edges.

All that follows the front end reads *flat* machines, whose edges have no conditions or updates.
One with variables, and a sum, is unfolded into a flat one, which remembers how it was written.
"""

from enum import IntEnum
from typing import Literal

from attrs import frozen

from rmlang.diagnostics import Span
from rmlang.ir.expressions import Constant, Expression
from rmlang.ir.formulas import Formula
from rmlang.ir.world import Update, Variable


@frozen(eq=False)
class Reward:
    """A distribution whose arguments may read o and the action, or a sum of independent ones."""

    distribution: Literal["constant", "bernoulli", "uniform", "normal", "sum"]
    arguments: tuple[Expression, ...]  # of a sum: those of all its terms
    span: Span | None = None
    summands: tuple["Reward", ...] = ()

    @property
    def terms(self) -> tuple["Reward", ...]:
        """The rewards that it adds up, or just itself. None of them is a sum."""
        return self.summands or (self,)

    @property
    def number(self) -> float | None:
        """The amount, if it is a plain number: neither random nor read from anything."""
        amount = self.arguments[0]
        if self.distribution == "constant" and isinstance(amount, Constant):
            return float(amount.value)
        return None


NO_REWARD = Reward("constant", (Constant(0, "int"),))


class Rank(IntEnum):
    """The order in which a state tries edges."""

    ANY = 0
    OWN = 1
    OTHERWISE = 2
    ANY_OTHERWISE = 3


@frozen(eq=False)
class Edge:
    """A transition of the machine, which is taken on the label sets that meet its guard.

    An edge with chances has `branches`, and its own target, reward and values are those of the
    first. So code that may meet chances reads `outcomes`.
    """

    source: int | None  # None for `any`
    target: int  # indexes `states + finals`
    rank: Rank
    guard: Formula  # TRUE for a written `otherwise`
    reward: Reward
    span: Span | None = None
    # In a written machine with variables:
    condition: Expression | None = None
    updates: tuple[Update, ...] = ()
    # In an unfolded machine or a sum:
    origins: tuple["Edge | StepReward", ...] = ()  # the written statements that it stands for
    values: tuple[int, ...] = ()  # of the variables after it, even if its target is final
    # Each branch is an edge like this one, with a target, reward, updates and chance of its own.
    # In a flat machine there are none or several, and they differ and have positive chances.
    branches: tuple["Edge", ...] = ()
    chance: float = 1.0  # of a branch in a flat machine
    written_chance: Expression | None = None  # of a branch as it is written; None for `else`
    ruled_out: tuple[int, ...] = ()  # the targets of written branches whose chance is always 0

    @property
    def outcomes(self) -> tuple["Edge", ...]:
        """Its branches, or itself if it is sure."""
        return self.branches or (self,)


@frozen(eq=False)
class StepReward:
    """A reward that any state pays: `always [on guard] [when condition] reward ...`"""

    guard: Formula
    reward: Reward
    span: Span | None = None
    condition: Expression | None = None  # only in a written machine with variables


@frozen(eq=False)
class Unfolding:
    """How a flat machine came from one with variables."""

    written: "Machine"  # with its variables, conditions and updates, and each state once
    states: tuple[int, ...]  # for each of the flat `states + finals`, the written one
    enabled: frozenset[Edge | StepReward]  # those whose condition holds in some reachable state


@frozen(eq=False)
class Machine:
    """The paper's reward machine. Its edges give both the next state τ and the reward ν."""

    name: str
    states: tuple[str, ...]  # the first is the start; indexed names are spelt `s[1][2]`
    finals: tuple[str, ...]
    labels: tuple[str, ...]  # those declared, or else those that it reads
    exclusive: tuple[tuple[str, ...], ...]  # groups of which at most one label holds at a time
    edges: tuple[Edge, ...]
    step_rewards: tuple[StepReward, ...]
    span: Span | None = None  # of its name
    state_spans: tuple[Span, ...] = ()  # for `states + finals`; empty for a goal or a sum
    label_spans: tuple[Span, ...] = ()  # for `labels`; empty if none are declared
    from_goal: bool = False  # if so, its edges are disjoint and no user wrote them
    variables: tuple[Variable, ...] = ()  # of a sum: those of each part in turn
    values: tuple[tuple[int, ...], ...] = ()  # of the variables, in each state of a flat machine
    unfolding: Unfolding | None = None
    parts: tuple["Machine", ...] = ()  # of a sum. They are flat, and none is a sum itself.

    @property
    def written(self) -> "Machine":
        """The machine before its variables were unfolded."""
        return self.unfolding.written if self.unfolding else self

    @property
    def has_chances(self) -> bool:
        return any(edge.branches for edge in self.edges)

    @property
    def outcomes(self) -> list[Edge]:
        """The outcomes of each edge in turn."""
        return [outcome for edge in self.edges for outcome in edge.branches or (edge,)]

    def values_in(self, state: int) -> tuple[int, ...]:
        return self.values[state] if self.values else ()

    def state_name(self, state: int) -> str:
        """The name at an index into `states + finals`."""
        count = len(self.states)
        return self.states[state] if state < count else self.finals[state - count]
