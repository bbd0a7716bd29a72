"""Sets of label sets as binary decision diagrams, so that nothing enumerates 2^labels.

A diagram is an int, equal sets are equal ints, and `diagram ^ 1` is the complement. A node asks
about the variable at its level and goes on to `high` if that holds, else to `low`.

`exclusive` is built in. A group's labels have adjacent levels, `high` skips the rest of the
group, and a node exists only if its label changes something. So two guards that differ only on
forbidden sets have the same diagram.
"""

import sys
from collections.abc import Callable, Iterable, Sequence

from rmlang import limits
from rmlang.diagnostics import Span
from rmlang.ir.formulas import Connective, Formula, Holds
from rmlang.logic.guards import fold, parts

NOTHING, EVERYTHING = 0, 1
_LEAF = sys.maxsize


class Diagrams:
    """The diagrams over some labels. `subject` and `span` say whom a limit would refuse."""

    def __init__(
        self, groups: Sequence[Sequence[str]], subject: str, span: Span | None = None
    ) -> None:
        self.groups, self.subject, self.span = groups, subject, span
        self.labels = [label for group in groups for label in group]
        self.level = [_LEAF, _LEAF]
        self.low = [NOTHING, EVERYTHING]
        self.high = [NOTHING, EVERYTHING]
        self._rest = [NOTHING, EVERYTHING]  # where a node leads if no label of its group holds
        self._group_end: list[int] = []  # for each level, the first level of the next group
        for group in groups:
            self._group_end += [len(self._group_end) + len(group)] * len(group)
        self._nodes: dict[int, int] = {}
        self._intersections: dict[int, int] = {}
        self._guards: dict[int, tuple[Formula, int]] = {}  # by the identity of the formula
        self._steps = 0
        self.literal = {
            label: self.node(level, NOTHING, EVERYTHING) for level, label in enumerate(self.labels)
        }

    def spend(self, steps: int) -> None:
        """Count work towards the limit on reasoning."""
        self._steps += steps
        if self._steps > limits.REASONING.most:
            hint = "simplify its guards, or declare `exclusive labels` that never hold together"
            limits.REASONING.require(self._steps, self.subject, self.span, hint)

    def variable(self) -> int:
        """A new variable, below all labels and all earlier variables."""
        self._group_end.append(len(self._group_end) + 1)
        return self.node(len(self._group_end) - 1, NOTHING, EVERYTHING)

    def node(self, level: int, low: int, high: int) -> int:
        rest = self._rest[low] if self.level[low] < self._group_end[level] else low
        if high == rest:
            return low
        sign = low & 1
        low, high, rest = low ^ sign, high ^ sign, rest ^ sign
        node = self._nodes.setdefault((level << 32 | low) << 32 | high, len(self.level))
        if node == len(self.level):
            self.level += level, level
            self.low += low, low ^ 1
            self.high += high, high ^ 1
            self._rest += rest, rest ^ 1
        return node ^ sign

    def both(self, first: int, second: int) -> int:
        """The intersection of two sets."""
        levels, low, high, rest = self.level, self.low, self.high, self._rest
        known = self._intersections
        results: list[int] = []
        # A task is a pair to intersect, or a pair's key and ~level, to join the last two results.
        tasks = [(first, second)]
        while tasks:
            f, g = tasks.pop()
            if g < 0:
                if_true = results.pop()
                results[-1] = known[f] = self.node(~g, results[-1], if_true)
                self.spend(1)
                continue
            if f > g:
                f, g = g, f
            if f == NOTHING or f == g ^ 1:
                results.append(NOTHING)
            elif f in (EVERYTHING, g):
                results.append(g)
            elif (key := f << 32 | g) in known:
                results.append(known[key])
            else:
                if levels[g] < levels[f]:
                    f, g = g, f
                top = levels[f]
                if levels[g] == top:
                    g_low, g_high = low[g], high[g]
                else:
                    g_low, g_high = g, rest[g] if levels[g] < self._group_end[top] else g
                tasks += (key, ~top), (high[f], g_high), (low[f], g_low)
        return results[0]

    def either(self, first: int, second: int) -> int:
        return self.both(first ^ 1, second ^ 1) ^ 1

    def choose(self, condition: int, if_true: int, if_false: int) -> int:
        return self.either(self.both(condition, if_true), self.both(condition ^ 1, if_false))

    def all_of(self, diagrams: Iterable[int]) -> int:
        # Joining neighbours in rounds costs n log n where one long chain can cost n².
        row = sorted(diagrams, key=self.level.__getitem__) or [EVERYTHING]
        while len(row) > 1:
            row = [*map(self.both, row[::2], row[1::2]), *row[len(row) & ~1 :]]
        return row[0]

    def any_of(self, diagrams: Iterable[int]) -> int:
        return self.all_of(diagram ^ 1 for diagram in diagrams) ^ 1

    def connect(self, operator: str, operands: list[int]) -> int:
        """The operands joined by `not`, `and` or `or`."""
        if operator == "not":
            return operands[0] ^ 1
        return self.all_of(operands) if operator == "and" else self.any_of(operands)

    def of(self, guard: Formula) -> int:
        def value(part: Formula, operands: list[int]) -> int:
            if isinstance(part, Holds):
                return self.literal[part.label]
            assert isinstance(part, Connective)
            return self.connect(part.operator, operands)

        if id(guard) not in self._guards:
            self._guards[id(guard)] = guard, fold(guard, value)
        return self._guards[id(guard)][1]

    def at_most_one(self, labels: Iterable[str]) -> int:
        """The sets with at most one of these labels. Labels that have no level are ignored."""
        none, at_most_one = EVERYTHING, EVERYTHING
        for literal in (self.literal[label] for label in labels if label in self.literal):
            at_most_one = self.choose(literal, none, at_most_one)
            none = self.both(none, literal ^ 1)
        return at_most_one

    def asks_label(self, diagram: int) -> bool:
        return self.level[diagram] < len(self.labels)

    def nodes_under(self, roots: Iterable[int], enter: Callable[[int], bool]) -> list[int]:
        """The nodes reached through nodes that `enter` accepts, children before parents."""
        found: set[int] = set()
        pending = list(roots)
        while pending:
            node = pending.pop()
            if node not in found and enter(node):
                found.add(node)
                pending += self.low[node], self.high[node]
        return sorted(found)

    def examples(self, diagram: int) -> dict[int, tuple[str, ...]]:
        """Where each label set leads once its labels are read, with a smallest such set."""
        smallest: dict[int, tuple[str, ...]] = {diagram: ()}
        for node in reversed(self.nodes_under([diagram], self.asks_label)):
            labels = smallest.pop(node)
            with_label = (*labels, self.labels[self.level[node]])
            for child, path in (self.high[node], with_label), (self.low[node], labels):
                if child not in smallest or len(path) < len(smallest[child]):
                    smallest[child] = path
        return smallest

    def example(self, diagram: int) -> tuple[str, ...]:
        """A smallest label set of a diagram that has one."""
        return self.examples(diagram)[EVERYTHING]


def disjoint_groups(exclusive: Iterable[Sequence[str]]) -> list[Sequence[str]]:
    """The groups, with each label only in the first that has it. Those of a sum can overlap."""
    groups: list[Sequence[str]] = []
    seen: set[str] = set()
    for group in exclusive:
        if rest := [label for label in group if label not in seen]:
            groups.append(rest)
            seen.update(rest)
    return groups


def label_groups(
    formulas: Iterable[Formula], exclusive: Iterable[Sequence[str]]
) -> list[list[str]]:
    """The formulas' labels, in an order that keeps their diagrams small.

    Labels that are written side by side stay so: a new one goes right after the one before it.
    The longest formulas choose first.
    """
    leader = {label: group[0] for group in disjoint_groups(exclusive) for label in group}
    members: dict[str, dict[str, None]] = {}
    following: dict[str | None, str | None] = {None: None}
    last: str | None = None
    # Unfolded edges share guards. They are told apart by identity, as a hash recurses.
    distinct = {id(formula): formula for formula in formulas}.values()
    for formula_parts in sorted(map(parts, distinct), key=len, reverse=True):
        previous = last
        for label in (part.label for part in formula_parts if isinstance(part, Holds)):
            group = leader.get(label, label)
            members.setdefault(group, {})[label] = None
            if group not in following:
                following[group], following[previous] = following[previous], group
                last = group if previous == last else last
            previous = group
    groups, current = [], following[None]
    while current is not None:
        groups.append(list(members[current]))
        current = following[current]
    return groups
