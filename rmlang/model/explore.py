"""From a world's rules to its arrays: the reachable observations and their transitions.

The rules are applied to many *candidate* valuations at once, and then whatever the start cannot
reach is dropped, with its faults. If the ranges are small, every valuation is a candidate.
Otherwise a breadth-first search finds them, and looks ahead when its frontier is narrow.
"""

import math
from collections.abc import Iterator
from functools import cached_property
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from attrs import evolve

from rmlang import limits
from rmlang.arrays import Int64s
from rmlang.ir import world as ir
from rmlang.model.codes import Coding
from rmlang.model.extrapolation import extrapolated
from rmlang.model.faults import Fault, Steps, report
from rmlang.model.labelling import labelled_world
from rmlang.model.outcomes import Moves, RuleApplier, joined
from rmlang.model.rows import Rows, merged_rows, offsets, reachable, restricted
from rmlang.model.rules import choose_rules, pins_of
from rmlang.model.starts import off_walls, start_valuations
from rmlang.model.world import World

_CHUNK = 2**19
# The unit of cost is one outcome of a rule, applied to one row.
_COST_OF_A_ROUND = 2_000
_COST_OF_A_STATEMENT = 200  # in each round
_AFFORDABLE_BOX = 6_000_000
_PATIENCE = 8  # Before a guess, rounds may cost so many times what their finds do.


def build_world(world: ir.World) -> World:
    """The observations that the start reaches, with their checked and labelled transitions."""
    explorer = _Explorer(world)
    start_codes = explorer.coding.encode(start_valuations(world))
    steps, rows, starts = explorer.explore(explorer.coding.distinct(start_codes))
    start = np.zeros(len(steps.valuations))
    start[starts] = 1 / len(starts)
    built = labelled_world(world.name, steps, start, rows, world.labels, world.span)
    return evolve(built, grid=world.grid)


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
        self._most_outcomes = len(world.actions) * max(1, int(self._outcome_counts.max()))

    def explore(self, start_codes: Int64s) -> tuple[Steps, Rows, Int64s]:
        """The reachable observations, their rows, and the numbers of the starts."""
        coding, actions = self.coding, len(self._world.actions)
        self._require(len(start_codes), 0)
        found, frontier, patience = start_codes, start_codes, _PATIENCE
        while True:
            if self._box_is_affordable():
                codes = self._found_or_box(start_codes)
            else:
                if patience:
                    found, frontier = self._search(found, frontier, patience=patience)
                codes = self._with_guesses(found, frontier)
            steps, faults, rows, strays = self._transitions(codes)
            starts = coding.positions(start_codes, coding.keys(codes))
            keep = reachable(rows, actions, starts)
            frontier = coding.distinct(strays.code[keep[strays.row // actions]])
            if not len(frontier):
                break
            # A good guess is followed by another at once, and each bad one by a longer search.
            guessed_well = int(np.count_nonzero(keep)) > 1.5 * len(found)
            patience = 0 if guessed_well else max(2 * patience, _PATIENCE)
            found = coding.distinct(np.concatenate([codes[keep], frontier]))
        report(faults, steps, keep)
        steps = steps._replace(valuations=steps.valuations[keep])
        return steps, restricted(rows, actions, keep), np.cumsum(keep)[starts] - 1

    def _box_is_affordable(self) -> bool:
        """Whether the rules can be applied to the *box* of all valuations."""
        # Many rules take a while either way, and most of a map is meant to be reached.
        affordable = _AFFORDABLE_BOX + 4 * min(self._round_cost, _AFFORDABLE_BOX)
        grid = self._world.grid
        is_map = grid is not None and grid.cells.size == self.coding.volume
        return self._box_cost <= affordable * (8 if is_map else 1)

    def _found_or_box(self, starts: Int64s) -> Int64s:
        """What a search finds if it ends for a part of the box's cost, and otherwise the box."""
        budget = min(self._box_cost, _AFFORDABLE_BOX) / 8 - self._round_cost
        found, frontier = self._search(starts, starts, budget=budget)
        if not len(frontier):
            return found
        codes, grid = np.arange(self.coding.volume)[:, None], self._world.grid
        return codes if grid is None else codes[off_walls(grid, self.coding.decode(codes))]

    def _search(
        self, found: Int64s, frontier: Int64s, budget: float = math.inf, patience: float = math.inf
    ) -> tuple[Int64s, Int64s]:
        """Goes on with a breadth-first search, and returns its finds and its frontier anew.

        It stops early once it has cost the `budget`, or its rounds `patience` times its finds.
        """
        coding, parts, count = self.coding, [found], len(found)
        earlier, since = coding.keys(found), set[int | bytes]()
        while len(frontier):
            of_rounds, of_finds = (len(parts) - 1) * self._round_cost, count * self._most_outcomes
            if of_rounds + of_finds > budget or of_rounds >= patience * of_finds:
                break
            arrivals = np.concatenate([moves.code for _, _, moves in self._expand(frontier).chunks])
            arrivals = coding.distinct(arrivals[coding.positions(arrivals, earlier) < 0])
            keys = coding.keys(arrivals).tolist()
            frontier = arrivals[[key not in since for key in keys]]
            since.update(keys)
            parts.append(frontier)
            count += len(frontier)
            self._require(count, 0)
        return coding.distinct(np.concatenate(parts)), frontier

    def _with_guesses(self, found: Int64s, frontier: Int64s) -> Int64s:
        if not len(frontier):
            return found
        # Guesses must never be what takes a world past a limit.
        most = min(limits.OBSERVATIONS.most, limits.TRANSITIONS.most // self._most_outcomes)
        guesses = extrapolated(self.coding, found, frontier)[: max(0, most - len(found))]
        return self.coding.distinct(np.concatenate([found, guesses]))

    @cached_property
    def _box_cost(self) -> float:
        """About the cost of applying the rules to every valuation."""
        volume, actions = self.coding.volume, len(self._world.actions)
        if volume > limits.OBSERVATIONS.most:
            return math.inf
        by_rule = sum(
            len(rule.actions) * len(rule.outcomes) / math.prod(self.coding.size[v] for v in pinned)
            for rule, (pinned, _) in zip(self._world.rules, self._pins, strict=True)
        )
        return volume * max(actions, min(by_rule, self._most_outcomes))

    def _require(self, observations: int, outcomes: int) -> None:
        """Refuse a world that is past a limit."""
        world = self._world
        subject = f"world `{world.name}`"
        hint = "is there a counter that never stops, or a range that could be smaller?"
        limits.OBSERVATIONS.require(observations, subject, world.span, hint)
        fewest = int(self._outcome_counts[: len(world.rules)].min()) if world.rules else 1
        outcomes = max(outcomes, observations * len(world.actions) * fewest)
        hint = "each outcome of a rule counts, on each step that the rule applies to"
        limits.TRANSITIONS.require(outcomes, subject, world.span, hint)

    def _expand(self, codes: Int64s) -> _Expansion:
        """Choose the rule of each row of these valuations, and prepare to apply it."""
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
        position_of, strays = self.coding.finder(codes), []
        for first, end, moves in chunks:
            arrival = position_of(moves.code)
            lost = np.flatnonzero(arrival < 0)
            strays.append(moves.where(lost))
            arrival[lost] = moves.row[lost] // len(steps.actions)  # a loop reaches nothing new
            part = merged_rows(moves.row - first, arrival, moves.probability, end - first)
            row_start[first : end + 1] = row_start[first] + part.start
            filled = slice(row_start[first], row_start[end])
            successor[filled], probability[filled] = part.successor, part.probability
        rows = Rows(row_start, successor[: row_start[-1]], probability[: row_start[-1]])
        return steps, faults, rows, joined(strays)
