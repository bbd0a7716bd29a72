"""A shortest trace on which two machines pay or end differently.

This is Hopcroft and Karp's test of equivalence, breadth first. It skips a pair of states that
earlier pairs already link, so it visits no more pairs than the machines have states together.
"""

from collections.abc import Sequence
from functools import cache
from typing import NamedTuple

from attrs import frozen

from rmlang.diagnostics import error
from rmlang.ir.machine import Edge, Machine, StepReward
from rmlang.logic.diagrams import NOTHING
from rmlang.logic.printing import reward_text
from rmlang.logic.regions import joint_regions
from rmlang.logic.reward_sums import added
from rmlang.verify.cases import Paid, always_cases, edge_cases
from rmlang.verify.reward_equivalence import Mismatch, RewardComparison, WorldOf
from rmlang.verify.rewards import always_paid


class Response(NamedTuple):
    """What one machine does on a step."""

    state: str
    next_state: str
    reward: str  # as `.rm` text, with the `always` rewards
    final: bool


@frozen
class Difference:
    """The machines pay and end alike on every step of the trace but the last."""

    trace: tuple[tuple[str, ...], ...]  # a label set for each step
    first: tuple[Response, ...]
    second: tuple[Response, ...]
    # Where the last rewards differ, if they read the world:
    observation: str | None = None
    action: str | None = None

    def __str__(self) -> str:
        one, other = (
            f"pays {last.reward} and {'ends' if last.final else 'goes on'}"
            for last in (self.first[-1], self.second[-1])
        )
        place = f", at {self.observation} with action {self.action}" if self.action else ""
        return f"On step {len(self.trace):,}{place}, the first {one}, and the second {other}."


def difference(
    first: Machine, second: Machine, worlds: tuple[WorldOf, WorldOf] = (None, None)
) -> Difference | None:
    """A shortest trace on which the machines differ, or None.

    Traces have the labels of both machines, and keep the `exclusive` promises of both.
    """
    for machine in first, second:
        if edge := next((edge for edge in machine.edges if edge.branches), None):
            message = f"machine `{machine.name}` has chances, so a trace does not decide its steps"
            hint = "only machines without chances can be compared"
            raise error("has-chances", message, edge.span, hint=hint)
    return _Search(first, second, RewardComparison(*worlds)).run()


class _Step(NamedTuple):
    """A step of both machines: their states, the edges that they take, and on which label sets."""

    states: tuple[int, int]
    edges: tuple[Edge | None, Edge | None]
    region: int

    @property
    def targets(self) -> tuple[int, int]:
        (p, q), (one, other) = self.states, self.edges
        return one.target if one else p, other.target if other else q


class _Search:
    def __init__(self, first: Machine, second: Machine, rewards: RewardComparison) -> None:
        self._machines = first, second
        regions = joint_regions(
            self._machines, f"comparing `{first.name}` with `{second.name}`", None
        )
        self._diagrams = regions[0].diagrams
        self._cases = cache(lambda side, state: edge_cases(regions[side], state))
        self._overlaps = cache(self._find_overlaps)
        self._mismatch = cache(rewards.mismatch)
        self._always = [always_cases(self._diagrams, own) for own in self._unmatched_always()]
        self._payments_in = cache(self._find_payments)

    def run(self) -> Difference | None:
        count, other_count = (len(machine.states) for machine in self._machines)
        # The second machine's states are numbered after the first's. Linked states share a root.
        parent = list(range(count + other_count))
        parent[count] = 0

        def root(state: int) -> int:
            while parent[state] != state:
                parent[state] = parent[parent[state]]
                state = parent[state]
            return state

        queue, came_by = [(0, 0)], dict[tuple[int, int], _Step]()
        for pair in queue:  # grows as it is read
            one, other = self._cases(0, pair[0]), self._cases(1, pair[1])
            for region, own, others in self._overlaps(tuple(one), tuple(other)):
                step = _Step(pair, (one[own], other[others]), region)
                p, q = step.targets
                if (p < count) != (q < other_count):
                    return self._witness(came_by, step, Mismatch())
                paid = [(edge.reward,) if edge else () for edge in step.edges]
                for part, always, other_always in self._payments_in(region):
                    if mismatch := self._mismatch(paid[0] + always, paid[1] + other_always):
                        return self._witness(came_by, step._replace(region=part), mismatch)
                if p < count and root(p) != root(count + q):
                    parent[root(count + q)] = root(p)
                    came_by[p, q] = step
                    queue.append((p, q))
        return None

    def _unmatched_always(self) -> tuple[list[StepReward], list[StepReward]]:
        """The `always` rewards that only one machine has. Those that both have cancel."""
        first, second = [], list(self._machines[1].step_rewards)
        for own in self._machines[0].step_rewards:
            region = self._diagrams.of(own.guard)
            alike = (other for other in second if self._diagrams.of(other.guard) == region)
            equal = (one for one in alike if not self._mismatch((own.reward,), (one.reward,)))
            if match := next(equal, None):
                second.remove(match)
            else:
                first.append(own)
        return first, second

    def _find_overlaps(
        self, first: Sequence[int], second: Sequence[int]
    ) -> list[tuple[int, int, int]]:
        """Where a region of the first meets one of the second, with those two."""
        in_both, both = set(first) & set(second), self._diagrams.both
        rest = [region for region in second if region not in in_both]
        return [
            (shared, one, other)
            for one in first
            for other in ([one] if one in in_both else rest)
            if (shared := both(one, other)) != NOTHING
        ]

    def _find_payments(self, region: int) -> list[tuple[int, Paid, Paid]]:
        """The parts of a region, with each machine's `always` rewards there."""
        first, second = self._always
        return [
            (part, first[one], second[other])
            for shared, one, other in self._overlaps(tuple(first), tuple(second))
            if (part := self._diagrams.both(region, shared)) != NOTHING
        ]

    def _witness(
        self, came_by: dict[tuple[int, int], _Step], last: _Step, mismatch: Mismatch
    ) -> Difference:
        steps = [last]
        while earlier := came_by.get(steps[-1].states):
            steps.append(earlier)
        steps.reverse()
        example = cache(self._diagrams.example)
        trace = tuple(tuple(sorted(example(step.region))) for step in steps)

        def response(side: int, step: _Step, labels: tuple[str, ...]) -> Response:
            machine, edge, target = self._machines[side], step.edges[side], step.targets[side]
            rewards = ([edge.reward] if edge else []) + always_paid(machine, labels)
            names = machine.states[step.states[side]], machine.state_name(target)
            return Response(*names, reward_text(added(rewards)), target >= len(machine.states))

        first, second = (
            tuple(response(side, *pair) for pair in zip(steps, trace, strict=True))
            for side in (0, 1)
        )
        return Difference(trace, first, second, *mismatch)
