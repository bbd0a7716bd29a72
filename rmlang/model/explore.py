"""From a world's rules to its arrays.

First come *candidates*, which should include every reachable valuation. Then the rules are applied
to all of them at once, and what the start cannot reach is dropped, with its mistakes. Candidates
come from the cheapest of three sources: a search frontier by frontier, if it ends soon; every
valuation, if they are few; or else a compiled search, one valuation at a time (`model.scout`).
"""

import math
from collections.abc import Iterator
from functools import partial
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from rmlang import limits
from rmlang.arrays import Int64s
from rmlang.ir import world as ir
from rmlang.model.codes import Coding
from rmlang.model.faults import Fault, Steps, report
from rmlang.model.labelling import label_everywhere, label_transitions
from rmlang.model.outcomes import Moves, RuleApplier, joined
from rmlang.model.rows import Rows, merged_rows, offsets, reachable, restricted
from rmlang.model.rules import choose_rules, pins_of
from rmlang.model.starts import off_walls, start_valuations
from rmlang.model.world import World

# Costs are in outcomes applied to one row.
_CHUNK = 2**19
_COST_OF_A_ROUND = 2_000
_COST_OF_A_STATEMENT = 200  # in each round
_COST_OF_SCOUTING = 6_000_000  # loading numba


def build_world(world: ir.World) -> World:
    """The observations that the start reaches, with their checked and labelled transitions."""
    explorer = _Explorer(world)
    start_codes = explorer.coding.encode(start_valuations(world))
    steps, rows, starts = explorer.explore(explorer.coding.distinct(start_codes))
    start = np.zeros(len(steps.valuations))
    start[starts] = 1 / len(starts)
    letter, letters = label_transitions(world.labels, steps, rows, world.span)
    return World(
        world.name, world.actions, tuple(label.name for label in world.labels), world.variables,
        np.ascontiguousarray(steps.valuations), start, *rows, letter, letters,
        partial(label_everywhere, world.labels, steps, world.span), world.grid, world.span,
    )  # fmt: skip


class _Expansion(NamedTuple):
    steps: Steps
    faults: list[Fault]  # complete once the chunks have been gone through
    outcome_count: int
    chunks: Iterator[tuple[int, int, Moves]]  # the moves of the rows from and up to these


class _Explorer:
    def __init__(self, world: ir.World) -> None:
        self._world = world
        self.coding = Coding(world.variables)
        self._pins = [pins_of(rule.condition) for rule in world.rules]
        # The last two are for rows without a rule.
        self._outcome_counts = np.array([len(rule.outcomes) for rule in world.rules] + [0, 0])
        outcomes = [outcome for rule in world.rules for outcome in rule.outcomes]
        statements = len(world.rules) + sum(1 + len(outcome.updates) for outcome in outcomes)
        self._round_cost = _COST_OF_A_ROUND + _COST_OF_A_STATEMENT * statements

    def explore(self, start_codes: Int64s) -> tuple[Steps, Rows, Int64s]:
        """The reachable observations, their rows, and the numbers of the starts."""
        actions = len(self._world.actions)
        self._require(len(start_codes), 0)
        codes = self._candidates(start_codes)
        while True:
            steps, faults, rows, strays = self._transitions(codes)
            starts = self.coding.positions(start_codes, self.coding.keys(codes))
            keep = reachable(rows, actions, starts)
            report(faults, steps, keep)
            missed = strays.code[keep[strays.row // actions]]
            if not len(missed):
                break
            codes = self._scouted(self.coding.distinct(np.concatenate([codes[keep], missed])))
        steps = steps._replace(valuations=steps.valuations[keep])
        return steps, restricted(rows, actions, keep), np.cumsum(keep)[starts] - 1

    def _candidates(self, start_codes: Int64s) -> Int64s:
        box_cost = self._box_cost()
        found, complete = self._by_frontiers(start_codes, min(box_cost, _COST_OF_SCOUTING) / 8)
        if complete:
            return found
        # Many rules take a while either way, and most of a map is meant to be reached.
        affordable = _COST_OF_SCOUTING + 4 * min(self._round_cost, _COST_OF_SCOUTING)
        grid, volume = self._world.grid, self.coding.volume
        is_map = grid is not None and grid.cells.size == volume
        if box_cost > affordable * (8 if is_map else 1):
            return self._scouted(found)
        codes = np.arange(volume)[:, None]
        return codes[off_walls(self._world, self.coding.decode(codes))] if grid else codes

    def _box_cost(self) -> float:
        """About the cost of applying the rules to every valuation."""
        volume, actions = self.coding.volume, len(self._world.actions)
        if volume > limits.OBSERVATIONS.most:
            return math.inf
        by_rule = sum(
            len(rule.actions) * len(rule.outcomes) / math.prod(self.coding.size[v] for v in pinned)
            for rule, (pinned, _) in zip(self._world.rules, self._pins, strict=True)
        )
        return volume * max(actions, min(by_rule, actions * int(self._outcome_counts.max())))

    def _by_frontiers(self, found: Int64s, budget: float) -> tuple[Int64s, bool]:
        """What a search finds within the budget, and whether that is all."""
        coding, frontier = self.coding, found
        most_outcomes = len(self._world.actions) * int(self._outcome_counts.max())
        while len(frontier):
            budget -= self._round_cost + len(frontier) * most_outcomes + len(found) / 8
            if budget < 0:
                return found, False
            arrivals = np.concatenate([moves.code for _, _, moves in self._expand(frontier).chunks])
            frontier = coding.distinct(arrivals[coding.positions(arrivals, coding.keys(found)) < 0])
            found = coding.distinct(np.concatenate([found, frontier]))
        return found, True

    def _scouted(self, seeds: Int64s) -> Int64s:
        from rmlang.model.scout import scout

        return self.coding.distinct(
            scout(self._world, self.coding, self._pins, seeds, self._require)
        )

    def _require(self, observations: int, outcomes: int) -> None:
        world = self._world
        subject = f"world `{world.name}`"
        hint = "is there a counter that never stops, or a range that could be smaller?"
        limits.OBSERVATIONS.require(observations, subject, world.span, hint)
        fewest = int(self._outcome_counts[: len(world.rules)].min()) if world.rules else 1
        outcomes = max(outcomes, observations * len(world.actions) * fewest)
        hint = "each outcome of a rule counts, on each step that the rule applies to"
        limits.TRANSITIONS.require(outcomes, subject, world.span, hint)

    def _expand(self, codes: Int64s) -> _Expansion:
        self._require(len(codes), 0)
        world, faults = self._world, list[Fault]()
        steps = Steps(world.variables, world.actions, self.coding.decode(codes))
        rule_of = choose_rules(world, self._pins, steps, faults).ravel()
        before = offsets(self._outcome_counts[rule_of])
        self._require(len(codes), before[-1])
        # A chunk pays for each outcome of its rules, so long rules need more rows in it.
        chunk = max(_CHUNK, min(8 * _CHUNK, 4_000 * int(self._outcome_counts.max())))
        cuts = np.searchsorted(before, np.arange(chunk, before[-1], chunk)).tolist()
        cuts = list(dict.fromkeys([0, *cuts, len(rule_of)]))
        applier = RuleApplier(world, self.coding, codes, steps, faults)
        chunks = (
            (first, end, applier.moves(first, rule_of[first:end])) for first, end in pairwise(cuts)
        )
        return _Expansion(steps, faults, int(before[-1]), chunks)

    def _transitions(self, codes: Int64s) -> tuple[Steps, list[Fault], Rows, Moves]:
        """The rows of the candidates, and the stray moves that lead to none of them."""
        steps, faults, most, chunks = self._expand(codes)
        row_start = np.zeros(len(codes) * len(steps.actions) + 1, np.int64)
        successor, probability = np.empty(most, np.int32), np.empty(most)
        keys, strays = self.coding.keys(codes), []
        number = None
        if self.coding.volume <= 4 * len(codes):
            number = np.full(self.coding.volume, -1)
            number[keys] = np.arange(len(codes))
        for first, end, moves in chunks:
            if number is None:
                arrival = self.coding.positions(moves.code, keys)
            else:
                arrival = number.take(moves.code[:, 0])
            lost = np.flatnonzero(arrival < 0)
            strays.append(moves.where(lost))
            arrival[lost] = moves.row[lost] // len(steps.actions)  # a loop reaches nothing new
            part = merged_rows(moves.row - first, arrival, moves.probability, end - first)
            row_start[first : end + 1] = row_start[first] + part.start
            filled = slice(row_start[first], row_start[end])
            successor[filled], probability[filled] = part.successor, part.probability
        rows = Rows(row_start, successor[: row_start[-1]], probability[: row_start[-1]])
        return steps, faults, rows, joined(strays)
