"""A compiled search for the reachable valuations of a world whose ranges are too large to list.

The rules become a program for `scout_kernel`, so one kernel serves every spec. The program ignores
faults: what it finds is only a list of candidates, to which `explore` applies the rules again.
"""

from collections import ChainMap
from collections.abc import Callable, MutableMapping
from functools import reduce

import numpy as np

from rmlang.arrays import Int64s
from rmlang.ir.expressions import Action, Apply, Constant, Expression, Lookup, Read
from rmlang.ir.probabilities import rounded_rest
from rmlang.ir.walk import Visit, fold, operands
from rmlang.ir.world import Outcome, Rule, World
from rmlang.model import scout_kernel as op
from rmlang.model.codes import Coding
from rmlang.model.rows import offsets
from rmlang.model.rules import Pins

_FOLDS = {
    "+": op.ADD, "-": op.SUBTRACT, "*": op.MULTIPLY, "/": op.DIVIDE, "//": op.FLOOR_DIVIDE,
    "%": op.REMAINDER, "**": op.POWER, "min": op.MIN, "max": op.MAX, "and": op.MIN, "or": op.MAX,
    "comb": op.COMB,
}  # fmt: skip
_COMPARISONS = {"==": op.EQUAL, "!=": op.UNEQUAL, "<": op.LESS, "<=": op.AT_MOST}
_REAL_FUNCTIONS = {"exp": op.EXP, "log": op.LOG, "sqrt": op.SQRT}

Known = MutableMapping[Expression, int]


def scout(
    world: World,
    coding: Coding,
    pins: list[Pins],
    seeds: Int64s,
    require: Callable[[int, int], None],
) -> Int64s:
    """The codes that distinct seeds lead to. `require(observations, outcomes)` holds the limits."""
    program = _Program(world)
    by_action: list[list[tuple[int, ...]]] = [[] for _ in world.actions]
    for rule, (pinned, _) in zip(world.rules, pins, strict=True):
        pin = next(iter(pinned.items()), (program.constant(0), 0))
        entry = (*pin, program.add_rule(rule))
        for action in rule.actions:
            by_action[action].append(entry)
    tables = (
        np.array(program.instructions, np.int64).reshape(-1, 6),
        offsets(np.array([len(entries) for entries in by_action])),
        np.array([entry for entries in by_action for entry in entries], np.int64).reshape(-1, 3),
        np.column_stack([coding.low, coding.size, coding.word, coding.stride]),
    )
    registers = np.concatenate([np.array(program.registers, np.int64), *program.tables[::-1]])
    room = len(world.actions) * max((len(rule.outcomes) for rule in world.rules), default=0) + 1
    codes, slots = seeds, np.zeros(0, np.int32)
    done, count, outcomes = 0, len(seeds), 0
    while done < count:
        if count + room > len(codes):
            capacity = 1 << max(12, (count + room).bit_length())
            found, codes = codes[:count], np.empty((capacity, coding.words), np.int64)
            codes[:count] = found
            slots = np.zeros(2 * capacity, np.int32)
            op.rehash(codes, count, slots)
        done, count, applied = op.search(
            *tables, registers, registers.view(np.float64), codes, slots, done, count, room
        )
        outcomes += applied
        require(count, outcomes)
    return codes[:count]


class _Program:
    """The first registers hold the variables and the action. A real is stored as its bits."""

    def __init__(self, world: World) -> None:
        self._world = world
        self.instructions: list[list[int]] = []
        self.registers = [0] * (len(world.variables) + 1)
        self._constants: dict[int, int] = {}
        self.tables: list[Int64s] = []  # laid out backwards from the end of the registers
        self._table_starts: dict[tuple[int, bool], int] = {}
        self._table_entries = 0

    def constant(self, value: float, real: bool = False) -> int:
        bits = int(np.float64(value).view(np.int64)) if real else int(value)
        if bits not in self._constants:
            self._constants[bits] = len(self.registers)
            self.registers.append(bits)
        return self._constants[bits]

    def add_rule(self, rule: Rule) -> int:
        """Returns where its instructions begin."""
        entry, known = len(self.instructions), dict[Expression, int]()
        if rule.condition is not None:
            self._emit(op.MATCH, self._compile(rule.condition, known))
        stated = tuple(o.probability for o in rule.outcomes if o.probability is not None)
        # This sum is rounded more coarsely than `explore`'s, and must not miss what that keeps.
        whole = 1 - rounded_rest(len(rule.outcomes)) / 2
        rest = Apply("-", (Constant(whole, "real"), *stated), "real")
        for outcome in rule.outcomes:
            mass = rest if outcome.probability is None else outcome.probability
            possible = Apply("<", (Constant(0, "int"), mass), "bool")
            self._add_outcome(outcome, self._compile(possible, known), ChainMap({}, known))
        self._emit(op.DONE)
        return entry

    def _add_outcome(self, outcome: Outcome, possible: int, known: Known) -> None:
        first = len(self.instructions)
        self._emit(op.BEGIN, possible)
        values = {update.variable: update.value for update in outcome.updates}
        for variable, value in values.items():
            self._emit(op.SET, self._compile(value, known), variable)
        grid = self._world.grid
        if grid is not None and (grid.row in values or grid.col in values):
            place = (values.get(v) or Read(v, False, "int") for v in (grid.row, grid.col))
            self._emit(op.DROP_IF, self._compile(Lookup(grid.is_wall, (*place,), "bool"), known))
        if values:
            self._emit(op.ARRIVE)
        self.instructions[first][op.SECOND] = len(self.instructions)

    def _emit(self, code: int, a: int = 0, b: int = 0, c: int = 0, real: bool = False) -> int:
        """Returns the register of the instruction's result."""
        self.instructions.append([code, real, len(self.registers), a, b, c])
        self.registers.append(0)
        return len(self.registers) - 1

    def _compile(self, expression: Expression, known: Known) -> int:
        return fold(expression, self._visit, known)

    def _visit(self, node: Expression) -> Visit[int]:
        if isinstance(node, Constant):
            return self.constant(node.value, node.type == "real")
        if isinstance(node, Read):
            return node.variable
        if isinstance(node, Action):
            return len(self._world.variables)
        registers = []
        for operand in operands(node):
            registers.append((yield operand))
        if isinstance(node, Lookup):
            return self._look_up(node, registers)
        return self._apply(node, registers)

    def _look_up(self, node: Lookup, indices: list[int]) -> int:
        real = node.type == "real"
        key = (id(node.table), real)
        if key not in self._table_starts:
            self._table_entries += node.table.size
            self._table_starts[key] = -self._table_entries
            entries = np.ascontiguousarray(node.table, np.float64 if real else np.int64)
            self.tables.append(entries.view(np.int64).ravel())
        place = indices[0]
        for index, size in zip(indices[1:], node.table.shape[1:], strict=True):
            place = self._emit(op.ADD, self._emit(op.MULTIPLY, place, self.constant(size)), index)
        return self._emit(op.LOAD, place, self._table_starts[key], node.table.size)

    def _apply(self, node: Apply, registers: list[int]) -> int:
        name, emit = node.operator, self._emit
        first = 1 if name in ("if", "select") else 0
        is_real = [operand.type == "real" for operand in node.operands]
        real = node.type == "real" or any(is_real[first:])
        for i in range(first, len(registers)):
            if real and not is_real[i]:
                registers[i] = emit(op.TO_REAL, registers[i])
        head, *tail = registers
        zero = self.constant(0)  # the bits of 0.0 too
        if name in _FOLDS:
            return reduce(lambda a, b: emit(_FOLDS[name], a, b, real=real), registers)
        if name in _COMPARISONS:
            return emit(_COMPARISONS[name], head, tail[0], real=real)
        if name in (">", ">="):
            return emit(op.LESS if name == ">" else op.AT_MOST, tail[0], head, real=real)
        if name == "in":
            tests = [emit(op.EQUAL, head, candidate, real=real) for candidate in tail]
            return reduce(lambda a, b: emit(op.MAX, a, b), tests, zero)
        if name == "if":
            return emit(op.CHOOSE, head, tail[0], tail[1])
        if name == "select":
            result = zero
            for position, item in enumerate(tail):
                result = emit(
                    op.CHOOSE, emit(op.EQUAL, head, self.constant(position)), item, result
                )
            return result
        if name in _REAL_FUNCTIONS:
            return emit(_REAL_FUNCTIONS[name], head)
        if name == "not":
            return emit(op.EQUAL, head, zero)
        if name in ("floor", "ceil"):
            return emit(op.FLOOR if name == "floor" else op.CEIL, head) if real else head
        negated = emit(op.SUBTRACT, zero, head, real=real)
        return negated if name == "negate" else emit(op.MAX, head, negated, real=real)
