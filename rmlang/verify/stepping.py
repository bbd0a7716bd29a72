"""Running a machine alone, one label set at a time."""

from bisect import bisect_right
from collections.abc import Callable, Iterable
from functools import cached_property
from itertools import accumulate
from typing import Any, NamedTuple

from rmlang.diagnostics import Span, did_you_mean, error
from rmlang.ir.machine import Edge, Machine, Reward
from rmlang.ir.world import World
from rmlang.logic.diagrams import NOTHING
from rmlang.logic.printing import label_set_text
from rmlang.logic.ranks import edge_taken, ranked_edges
from rmlang.logic.regions import Regions
from rmlang.model.given_labels import label_set
from rmlang.simulation.randomness import ONE, draw_term, toss
from rmlang.verify.rewards import MeanRange, Noise, always_paid, fixed_reward, step_reward_regions

_MOST_REMEMBERED = 100_000


class Move(NamedTuple):
    """One outcome of a step: the next state, and the distribution of the reward."""

    target: int  # indexes `states + finals`
    mean: float
    noise: Noise
    chance: float


class Stepper:
    """Steps a machine by label sets. The labels of `world` may hold, even if it does not read them.

    `pays` gives a reward's mean and noise. By default it refuses a reward that reads the world.
    """

    def __init__(
        self,
        machine: Machine,
        world: World | None = None,
        pays: Callable[[Reward], tuple[float, Noise]] = fixed_reward,
    ) -> None:
        self.machine, self._pays = machine, pays
        self._known = dict.fromkeys(machine.labels)
        self._known |= dict.fromkeys(label.name for label in (world.labels if world else ()))
        self._own = frozenset(machine.labels)
        self._ranked = ranked_edges(machine)
        self._moves: dict[tuple[int, frozenset[str]], tuple[Move, ...]] = {}

    def require_allowed(self, labels: frozenset[str], span: Span | None = None) -> None:
        for label in sorted(labels - self._known.keys(), key=str):
            listed = label_set_text(list(self._known)[:20])
            hint = did_you_mean(str(label), self._known) or f"its labels are {listed}"
            message = f"machine `{self.machine.name}` has no label `{label}`"
            raise error("unknown-label", message, span, hint=hint)
        for group in self.machine.exclusive:
            if len(together := sorted(labels.intersection(group))) > 1:
                message = f"`{together[0]}` and `{together[1]}` are exclusive, but hold together"
                raise error("not-exclusive", message, span)

    def read(self, given: Any) -> frozenset[str]:
        """A label set from a program, in any form that `label_set` takes. Names must be known."""
        labels = label_set(given)
        # A dict's false keys count too, or a mistyped one would pass until it first holds.
        names = given.keys() if hasattr(given, "items") else labels
        if not self._own.issuperset(names):
            self.require_allowed(frozenset(names) - self._own)
        return labels

    def edge(self, state: int, labels: frozenset[str]) -> Edge | None:
        """The edge that is taken. With none, or with two that clash, the machine stays."""
        return edge_taken(self._ranked[state], labels)

    def move(self, state: int, labels: frozenset[str], outcome: Edge | None) -> Move:
        """The move by this outcome of the edge that is taken. With None, the machine stays."""
        rewards = [outcome.reward] if outcome else []
        terms = list(map(self._pays, rewards + always_paid(self.machine, labels)))
        total = sum((mean for mean, _ in terms), 0.0)
        noise = tuple(term for _, own in terms for term in own)
        target, chance = (outcome.target, outcome.chance) if outcome else (state, 1.0)
        return Move(target, total, noise, chance)

    def outcomes(self, state: int, labels: frozenset[str]) -> tuple[Move, ...]:
        """Each move of positive chance."""
        if (moves := self._moves.get((state, labels))) is None:
            self.require_allowed(labels)
            edge = self.edge(state, labels)
            moves = tuple(self.move(state, labels, o) for o in (edge.outcomes if edge else [None]))
            if len(self._moves) >= _MOST_REMEMBERED:
                self._moves.clear()
            self._moves[state, labels] = moves
        return moves

    def step(self, state: int, labels: frozenset[str], key: int = 0, time: int = 0) -> Move:
        """A move. For an edge with chances, it is the draw of this key's stream at this time."""
        moves = self.outcomes(state, labels)
        if len(moves) == 1:
            return moves[0]
        return moves[draw_outcome((move.chance for move in moves), key, time)]

    @cached_property
    def _regions(self) -> Regions:
        return Regions(self.machine)

    def choices(self, state: int) -> list[tuple[Move, ...]]:
        """The outcomes of each edge that the state can take, and of staying, for each mean."""
        diagrams, examples = self._regions.diagrams, []
        sums = step_reward_regions(self._regions, lambda paid: MeanRange.of(self._pays(paid)[0]))
        for region in self._regions.taken(state).values():
            for paying in sums.values():
                if (overlap := diagrams.both(region, paying)) != NOTHING:
                    examples.append(frozenset(diagrams.example(overlap)))
        return list(dict.fromkeys(self.outcomes(state, labels) for labels in examples))


def draw_outcome(chances: Iterable[float], key: int, time: int) -> int:
    """The place of one, drawn by its chance."""
    *ends, total = accumulate(chances)
    return bisect_right(ends, toss(key, time) / ONE * total)


def draw_reward(mean: float, noise: Noise, key: int, time: int) -> float:
    for term, (kind, size) in enumerate(noise):
        mean += draw_term(kind, size, key, term, time)
    return mean
