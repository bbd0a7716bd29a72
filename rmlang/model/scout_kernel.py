"""A breadth-first search over codes that runs the rules as a register program.

An instruction is (operation, whether its operands are real, result, first, second, third).
"""

import math
from typing import Any

import numpy as np

from rmlang.arrays import Floats, Int32s, Int64s
from rmlang.jit import inlined, kernel, routine

SECOND = 4
ADD, SUBTRACT, MULTIPLY, FLOOR_DIVIDE, REMAINDER, POWER, MIN, MAX = range(8)
EQUAL, UNEQUAL, LESS, AT_MOST = range(8, 12)
DIVIDE, TO_REAL, FLOOR, CEIL, CHOOSE, LOAD = range(12, 18)
MATCH = 18  # unless `first` holds, go on to the next rule
BEGIN = 19  # an outcome: unless `first` holds, jump to `second`
SET = 20  # the variable `second` becomes `first`
DROP_IF, ARRIVE, DONE = range(21, 24)
EXP, LOG, SQRT, COMB = range(24, 28)

_OUTCOMES_AT_A_TIME = 2**22  # so that Ctrl-C and the limits get a turn
_LARGEST_EXPONENT = math.log(np.finfo(np.float64).max)


@inlined
def _calculate(operation: int, a: Any, b: Any) -> Any:
    if operation == ADD:
        return a + b
    if operation == SUBTRACT:
        return a - b
    if operation == MULTIPLY:
        return a * b
    if operation == FLOOR_DIVIDE:
        return a // b
    if operation == REMAINDER:
        return a % b
    if operation == POWER:
        return a**b
    return min(a, b) if operation == MIN else max(a, b)


@inlined
def _compare(operation: int, a: Any, b: Any) -> Any:
    if operation in (EQUAL, UNEQUAL):
        return (a == b) == (operation == EQUAL)
    return a < b if operation == LESS else a <= b


@routine
def _real_function(operation: int, x: float) -> float:
    """It is 0 where it has no value."""
    if operation == EXP:
        return math.exp(x) if x <= _LARGEST_EXPONENT else 0.0
    if x <= 0:
        return 0.0
    return math.log(x) if operation == LOG else math.sqrt(x)


@routine
def _combinations(n: int, k: int) -> int:
    """Exact if the result fits in 63 bits."""
    if not 0 <= k <= n or min(k, n - k) > 63:
        return 0
    result = 1
    for i in range(1, min(k, n - k) + 1):
        # Dividing first keeps each product within the result.
        shared = math.gcd(result, i)
        result = result // shared * ((n - i + 1) // (i // shared))
    return result


@routine
def _add(codes: Int64s, index: int, slots: Int32s) -> bool:
    """Enter a code in the hash table, unless an equal one is there."""
    mixed = np.uint64(0)
    for w in range(codes.shape[1]):
        mixed = (mixed ^ np.uint64(codes[index, w])) * np.uint64(0x9E3779B97F4A7C15)
        mixed = (mixed ^ (mixed >> np.uint64(32))) * np.uint64(0xD6E8FEB86659FD93)
    slot = np.int64(mixed >> np.uint64(32)) & (len(slots) - 1)
    while slots[slot]:
        same = True
        for w in range(codes.shape[1]):
            same &= codes[slots[slot] - 1, w] == codes[index, w]
        if same:
            return False
        slot = (slot + 1) & (len(slots) - 1)
    slots[slot] = index + 1
    return True


@kernel
def rehash(codes: Int64s, count: int, slots: Int32s) -> None:
    for index in range(count):
        _add(codes, index, slots)


@kernel
def search(
    program: Int64s, first_entry: Int64s, entries: Int64s, layout: Int64s,
    ints: Int64s, reals: Floats, codes: Int64s, slots: Int32s, done: int, count: int, room: int,
) -> tuple[int, int, int]:  # fmt: skip
    """Expand the codes from `done` on, for a while. Returns `done`, `count` and the outcomes tried.

    An action's entries are its rules: (a register, the value it must have, the first instruction).
    `layout` has each variable's low, size, word and stride. `reals` is a view of `ints`.
    """
    outcomes = 0
    while done < count and count + room <= len(codes) and outcomes < _OUTCOMES_AT_A_TIME:
        for v in range(len(layout)):
            ints[v] = codes[done, layout[v, 2]] // layout[v, 3] % layout[v, 1] + layout[v, 0]
        for action in range(len(first_entry) - 1):
            ints[len(layout)] = action
            for entry in range(first_entry[action], first_entry[action + 1]):
                if ints[entries[entry, 0]] == entries[entry, 1]:
                    count, tried = _run(
                        program, entries[entry, 2], layout, ints, reals, codes, slots, done, count
                    )
                    outcomes += tried
                    if tried:
                        break
        done += 1
    return done, count, outcomes


@inlined
def _run(
    program: Int64s, at: int, layout: Int64s, ints: Int64s, reals: Floats,
    codes: Int64s, slots: Int32s, source: int, count: int,
) -> tuple[int, int]:  # fmt: skip
    """Try one rule. Returns the count of codes, and the outcomes tried: none without a match."""
    tried, end = 0, 0
    while True:
        operation, real, out = program[at, 0], program[at, 1], program[at, 2]
        a, b, c = program[at, 3], program[at, 4], program[at, 5]
        at += 1
        if operation <= MAX:
            if real:
                reals[out] = _calculate(operation, reals[a], reals[b])
            elif operation != POWER or ints[b] >= 0:
                ints[out] = _calculate(operation, ints[a], ints[b])
        elif operation <= AT_MOST:
            if real:
                ints[out] = _compare(operation, reals[a], reals[b])
            else:
                ints[out] = _compare(operation, ints[a], ints[b])
        elif operation == DIVIDE:
            reals[out] = reals[a] / reals[b]
        elif operation == TO_REAL:
            reals[out] = ints[a]
        elif operation in (FLOOR, CEIL):
            rounded = np.floor(reals[a]) if operation == FLOOR else np.ceil(reals[a])
            ints[out] = rounded if abs(rounded) < 2.0**63 else 0
        elif operation == CHOOSE:
            ints[out] = ints[b] if ints[a] else ints[c]
        elif operation == LOAD:
            ints[out] = ints[len(ints) + b + ints[a]] if 0 <= ints[a] < c else 0
        elif operation == BEGIN:
            tried, end = tried + 1, b
            for w in range(codes.shape[1]):
                codes[count, w] = codes[source, w]
            at = at if ints[a] else end
        elif operation == SET:
            codes[count, layout[b, 2]] += (ints[a] - ints[b]) * layout[b, 3]
            at = at if layout[b, 0] <= ints[a] <= layout[b, 0] + layout[b, 1] - 1 else end
        elif operation == DROP_IF:
            at = end if ints[a] else at
        elif operation == ARRIVE:
            count += _add(codes, count, slots)
        elif operation == COMB:
            ints[out] = _combinations(ints[a], ints[b])
        elif operation >= EXP:
            reals[out] = _real_function(operation, reals[a])
        elif operation == DONE or not ints[a]:
            return count, tried
