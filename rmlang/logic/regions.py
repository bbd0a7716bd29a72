"""The machine's transition function τ(q, σ) on all label sets σ at once.

A *region* is a set of label sets, held as a decision diagram.
"""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property

from attrs import evolve

from rmlang.diagnostics import Span
from rmlang.ir.formulas import Formula
from rmlang.ir.machine import Edge, Machine
from rmlang.logic.diagrams import NOTHING, Diagrams, label_groups
from rmlang.logic.ranks import effect_of, ranked_edges


def guards_of(machine: Machine) -> list[Formula]:
    return [edge.guard for edge in machine.edges] + [paid.guard for paid in machine.step_rewards]


class Regions:
    """Where each edge of a machine is taken. `others` are further formulas to be asked about."""

    def __init__(
        self, machine: Machine, others: Iterable[Formula] = (), diagrams: Diagrams | None = None
    ) -> None:
        self.machine = machine
        if diagrams is None:
            groups = label_groups([*others, *guards_of(machine)], machine.exclusive)
            diagrams = Diagrams(groups, f"machine `{machine.name}`", machine.span)
        self.diagrams = diagrams
        # Diagrams have `exclusive` built in, but only for groups that do not overlap.
        counts = Counter(label for group in machine.exclusive for label in group)
        shared = (group for group in machine.exclusive if any(counts[name] > 1 for name in group))
        self.allowed = diagrams.all_of(map(diagrams.at_most_one, shared))
        self.ranked = ranked_edges(machine)
        self._covers: dict[Edge, tuple[int, int]] = {}

    @cached_property
    def guard(self) -> dict[Edge, int]:
        return {edge: self.diagrams.of(edge.guard) for edge in self.machine.edges}

    def tried(self, state: int) -> Iterator[tuple[list[Edge], int, int]]:
        """Each rank's edges, the region in which the state tries them, and where they clash."""
        left = self.allowed
        for edges in self.ranked[state]:
            matched, clashing = self._cover(edges)
            yield edges, left, self.diagrams.both(left, clashing)
            left = self.diagrams.both(left, matched ^ 1)

    def taken(self, state: int) -> dict[Edge | None, int]:
        """The region in which each edge is taken. None stands for staying, on a clash too.

        Edges with the same effect may overlap.
        """
        both, regions = self.diagrams.both, dict[Edge | None, int]()
        for edges, left, clashing in self.tried(state):
            decided = both(left, clashing ^ 1)
            regions |= {edge: both(self.guard[edge], decided) for edge in edges}
        regions[None] = both(self.allowed, self.diagrams.any_of(regions.values()) ^ 1)
        return {edge: region for edge, region in regions.items() if region != NOTHING}

    def _cover(self, edges: list[Edge]) -> tuple[int, int]:
        """Where one of a rank's edges matches, and where two with different effects do."""
        if edges[0] not in self._covers:
            diagrams, effects = self.diagrams, dict[object, list[int]]()
            sharing = Counter(edge.target for edge in edges)
            for edge in edges:
                is_alone = not edge.branches and sharing[edge.target] == 1
                effect = edge.target if is_alone else effect_of(edge)
                effects.setdefault(effect, []).append(self.guard[edge])
            row = sorted(map(diagrams.any_of, effects.values()), key=diagrams.level.__getitem__)
            # Neighbours are joined in rounds, as in `all_of`, and checked for overlap as they are.
            overlaps: list[int] = []
            while len(row) > 1:
                overlaps += map(diagrams.both, row[::2], row[1::2])
                row = [*map(diagrams.either, row[::2], row[1::2]), *row[len(row) & ~1 :]]
            self._covers[edges[0]] = row[0], diagrams.any_of(overlaps)
        return self._covers[edges[0]]


def joint_regions(machines: Sequence[Machine], subject: str, span: Span | None) -> list[Regions]:
    """The regions of several machines, in the same diagrams and with the `exclusive` of all."""
    exclusive: list[tuple[str, ...]] = []
    for group in sorted((g for one in machines for g in one.exclusive), key=len, reverse=True):
        if not any(set(group) <= set(other) for other in exclusive):
            exclusive.append(group)
    guards = [guard for machine in machines for guard in guards_of(machine)]
    diagrams = Diagrams(label_groups(guards, exclusive), subject, span)
    return [Regions(evolve(one, exclusive=tuple(exclusive)), (), diagrams) for one in machines]
