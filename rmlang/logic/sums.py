"""The sum of machines as one flat machine. All read the same labels, and their rewards add up."""

import math
from collections.abc import Sequence
from functools import cache
from itertools import product
from typing import NamedTuple

from rmlang import limits
from rmlang.diagnostics import Span
from rmlang.ir.formulas import TRUE, Formula
from rmlang.ir.machine import NO_REWARD, Edge, Machine, Rank, Reward, StepReward
from rmlang.ir.machine_values import Valuation
from rmlang.ir.state_names import joined
from rmlang.logic.chances import edge_with
from rmlang.logic.diagrams import NOTHING
from rmlang.logic.guard_writer import GuardWriter
from rmlang.logic.printing import reward_text
from rmlang.logic.regions import joint_regions
from rmlang.logic.reward_sums import added

_State = tuple[int, ...]  # of each part
_Origins = tuple[Edge | StepReward, ...]
_LIMIT_HINT = "a sum has a state for each combination of states that its parts can be in"


class _Move(NamedTuple):
    """One outcome of what a part, or the whole sum, does on a step."""

    target: int
    reward: Reward
    values: Valuation
    chance: float
    origins: _Origins


class _Moves(NamedTuple):
    regions: tuple[int, ...]
    moves: list[list[_Move]]  # the outcomes in each region


# A region, and its outcomes: each part's move, and where they lead.
_Step = tuple[int, list[tuple[tuple[_Move, ...], _State]]]


def machine_sum(name: str, parts: Sequence[Machine], span: Span | None) -> Machine:
    """The parts' synchronous product, with disjoint edges. Where its edges clash, a part stays."""
    return _Sum(name, parts, span).machine()


class _Sum:
    def __init__(self, name: str, parts: Sequence[Machine], span: Span | None) -> None:
        self._name, self._parts, self._span = name, parts, span
        self._regions = joint_regions(parts, f"machine `{name}`", span)
        self._diagrams = self._regions[0].diagrams
        self._moves = cache(self._find_moves)
        self._overlaps = cache(self._find_overlaps)
        self._added, self._text = cache(added), cache(reward_text)

    def machine(self) -> Machine:
        parts, steps = self._parts, self._explore()
        states = sorted(steps)
        reached = {after for listed in steps.values() for _, ends in listed for _, after in ends}
        endings = {after: self._ending(after) for after in sorted(reached - steps.keys())}
        finals = {name: len(states) + n for n, name in enumerate(dict.fromkeys(endings.values()))}
        number = {state: index for index, state in enumerate(states)}
        number |= {after: finals[name] for after, name in endings.items()}

        labels = tuple(dict.fromkeys(label for part in parts for label in part.labels))
        spans = dict(pair for p in parts for pair in zip(p.labels, p.label_spans, strict=False))
        label_spans = tuple(spans[label] for label in labels) if len(spans) == len(labels) else ()
        guard = GuardWriter(self._diagrams, labels).guard
        edges = tuple(
            self._edge(source, guard(region), moves, origins)
            for source, state in enumerate(states)
            for region, moves, origins in self._merged(steps[state], number)
        )
        return Machine(
            self._name,
            states=tuple(joined(map(Machine.state_name, parts, state)) for state in states),
            finals=tuple(finals),
            labels=labels,
            exclusive=self._regions[0].machine.exclusive,
            edges=edges,
            step_rewards=tuple(paid for part in parts for paid in part.step_rewards),
            span=self._span,
            label_spans=label_spans,
            variables=tuple(variable for part in parts for variable in part.variables),
            values=tuple(sum(map(Machine.values_in, parts, state), ()) for state in states),
            parts=tuple(parts),
        )

    def _edge(self, source: int, guard: Formula, moves: list[_Move], origins: _Origins) -> Edge:
        outcomes = [
            Edge(
                source, move.target, Rank.OWN, guard, move.reward, self._span,
                origins=origins, values=move.values, chance=move.chance,
            )
            for move in moves
        ]  # fmt: skip
        return outcomes[0] if moves[0].chance == 1 and not moves[1:] else edge_with(outcomes)

    def _explore(self) -> dict[_State, list[_Step]]:
        """Each reachable state with its steps. The parts draw independently."""
        start, title = (0,) * len(self._parts), self._diagrams.subject
        sizes = [len(part.states) for part in self._parts]
        steps, queue, seen, count = {}, [start], {start}, 0
        for state in queue:
            each = [self._moves(part, at) for part, at in enumerate(state)]
            found = steps[state] = list[_Step]()
            for region, choices in self._overlaps(tuple(part.regions for part in each)):
                draws = [part.moves[choice] for part, choice in zip(each, choices, strict=True)]
                count += math.prod(map(len, draws))
                limits.UNFOLDED_EDGES.require(count, title, self._span, _LIMIT_HINT)
                outcomes = []
                for moves in product(*draws):
                    after = tuple([move.target for move in moves])
                    outcomes.append((moves, after))
                    if after not in seen:
                        seen.add(after)
                        if all(map(int.__lt__, after, sizes)):
                            queue.append(after)
                found.append((region, outcomes))
            limits.UNFOLDED_STATES.require(len(queue), title, self._span, _LIMIT_HINT)
        return steps

    def _find_moves(self, number: int, state: int) -> _Moves:
        part, taken = self._parts[number], self._regions[number].taken(state)
        stay = Edge(state, state, Rank.OTHERWISE, TRUE, NO_REWARD, values=part.values_in(state))
        moves = []
        for edge in taken:
            origins = (edge.origins or (edge,)) if edge else ()
            outcomes = (edge or stay).outcomes
            moves.append([_Move(o.target, o.reward, o.values, o.chance, origins) for o in outcomes])
        return _Moves(tuple(taken.values()), moves)

    def _find_overlaps(self, regions: tuple[tuple[int, ...], ...]) -> list[tuple[int, _State]]:
        """Each choice of one region from every part that some label set meets."""
        diagrams = self._diagrams
        overlaps: list[tuple[int, _State]] = [(self._regions[0].allowed, ())]
        for own in regions:
            diagrams.spend(len(overlaps) * len(own))
            overlaps = [
                (shared, (*choices, choice))
                for so_far, choices in overlaps
                for choice, region in enumerate(own)
                if (shared := diagrams.both(so_far, region)) != NOTHING
            ]
        return overlaps

    def _ending(self, after: _State) -> str:
        """The name of a final state: those of the parts that have ended."""
        pairs = zip(self._parts, after, strict=True)
        return joined(part.state_name(state) for part, state in pairs if state >= len(part.states))

    def _merged(
        self, steps: list[_Step], number: dict[_State, int]
    ) -> list[tuple[int, list[_Move], _Origins]]:
        """One edge for the steps that have the same effect, and none where all parts stay."""
        merged: dict[object, tuple[int, list[_Move], _Origins]] = {}
        for region, outcomes in steps:
            distinct: dict[tuple[int, str, Valuation], _Move] = {}
            for moves, after in outcomes:
                _, rewards, each, chances, sources = zip(*moves, strict=True)
                reward, values, origins = self._added(rewards), sum(each, ()), sum(sources, ())
                key, chance = (number[after], self._text(reward), values), math.prod(chances)
                if key in distinct:
                    chance += distinct[key].chance
                distinct[key] = _Move(key[0], reward, values, chance, origins)
            if origins:
                effect: object = key
                if len(distinct) > 1:
                    effect = frozenset((k, f"{move.chance:.12g}") for k, move in distinct.items())
                if earlier := merged.get(effect):
                    region = self._diagrams.either(region, earlier[0])
                    origins = (*dict.fromkeys(earlier[2] + origins),)
                merged[effect] = region, list(distinct.values()), origins
        return list(merged.values())
