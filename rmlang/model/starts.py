"""The valuations that a world may start in."""

from collections.abc import Iterator

import numpy as np
from attrs import evolve

from rmlang import limits
from rmlang.arrays import Bools, Int64s
from rmlang.diagnostics import RmlangError, error
from rmlang.ir.evaluate import MIRRORED, constant_value
from rmlang.ir.expressions import Apply, Constant, Expression, Read
from rmlang.ir.vectorised import Evaluator
from rmlang.ir.walk import Visit, conjuncts, fold, nodes, reads
from rmlang.ir.world import Grid, Variable, World
from rmlang.model.faults import Steps

_CHUNK = 2**18

Ranges = list[tuple[int, int]]


def start_valuations(world: World) -> Int64s:
    """The valuations that agree with `start` and with the first values.

    Variables get their values in turn, those with the fewest first, and each part of the
    condition is tested as soon as it can be. So huge ranges are seldom gone through.
    """
    read = {test: _variables(test) for test in conjuncts(world.start)}
    tests: list[list[Expression]] = [[] for _ in world.variables]
    for test, variables in read.items():
        for v in variables:
            tests[v].append(test)
    ranges = [_ranges(tests[v], variable, v) for v, variable in enumerate(world.variables)]
    valuations, given = np.zeros((1, len(ranges)), np.int64), set[int]()
    for v in sorted(range(len(ranges)), key=lambda v: _size(ranges[v])):
        given.add(v)
        ready = [test for test in tests[v] if read[test] <= given]
        found, count = [valuations[:0]], 0
        for tried in _extensions(world, valuations, v, ranges[v], ready):
            for test in ready:
                tried = tried[_each(Evaluator(tried, slice(None))(test).holds_or_faults(), tried)]
            found.append(tried)
            count += len(tried)
            _limit(limits.OBSERVATIONS, count, world)
        valuations = np.concatenate(found)
    return _satisfying(world, valuations)


def off_walls(grid: Grid, valuations: Int64s) -> Bools:
    return np.logical_not(grid.is_wall[valuations[:, grid.row], valuations[:, grid.col]])


def _each(truth: Bools, valuations: Int64s) -> Bools:
    return np.broadcast_to(truth, len(valuations))


def _limit(limit: limits.Limit, amount: int, world: World) -> None:
    span = (world.start and world.start.span) or world.span
    hint = "give each variable a value, as in `var x: 0..N = 0`, or bounds in `start`"
    limit.require(amount, f"the start of world `{world.name}`", span, hint)


def _variables(expression: Expression) -> set[int]:
    return {node.variable for node in nodes([expression]) if isinstance(node, Read)}


def _size(ranges: Ranges) -> int:
    return sum(high - low + 1 for low, high in ranges)


def _extensions(
    world: World, valuations: Int64s, v: int, ranges: Ranges, tests: list[Expression]
) -> Iterator[Int64s]:
    """Chunks of the valuations, each with every value to try for variable `v`."""
    if _size(ranges) > 1 and (definition := _definition(tests, v)):
        value, fault = Evaluator(valuations, slice(None))(definition)
        if fault is None:
            valuations[:, v] = value
            yield valuations[_each((ranges[0][0] <= value) & (value <= ranges[-1][1]), valuations)]
            return
    _limit(limits.START_VALUATIONS, len(valuations) * _size(ranges), world)
    for low, high in ranges:
        width = high - low + 1
        for first in range(0, len(valuations) * width, _CHUNK):
            numbers = np.arange(first, min(first + _CHUNK, len(valuations) * width))
            tried = valuations.take(numbers // width, axis=0)
            tried[:, v] = low + numbers % width
            yield tried


def _compared(node: Expression, v: int) -> tuple[str, tuple[Expression, ...]]:
    """The operator and right side of a comparison, turned to have variable `v` on its left."""
    if isinstance(node, Apply) and node.operator in ("==", "<", "<=", ">", ">=", "in"):
        left, *right = node.operands
        if isinstance(left, Read) and left.variable == v:
            return node.operator, tuple(right)
        if node.operator != "in" and isinstance(right[0], Read) and right[0].variable == v:
            return MIRRORED[node.operator], (left,)
    return "", ()


def _definition(tests: list[Expression], v: int) -> Expression | None:
    """The `e` of a test `v == e`, if it reads only other variables."""
    for operator, right in (_compared(test, v) for test in tests):
        if operator == "==" and right[0].type != "real" and v not in _variables(right[0]):
            return right[0]
    return None


def _ranges(tests: list[Expression], variable: Variable, v: int) -> Ranges:
    """Disjoint ranges outside which variable `v` cannot pass the tests."""
    low, high = variable.low, variable.high
    if variable.initial is not None:
        low, high = max(low, variable.initial), min(high, variable.initial)

    def visit(node: Expression) -> Visit[Ranges]:
        ranges = [(low, high)]
        if isinstance(node, Apply) and node.operator == "and":
            for operand in node.operands:
                other = yield operand
                ranges = _union([(max(a, c), min(b, d)) for a, b in ranges for c, d in other])
        elif isinstance(node, Apply) and node.operator == "or":
            ranges = []
            for operand in node.operands:
                ranges += yield operand
        else:
            operator, right = _compared(node, v)
            if right and all(isinstance(e, Constant) and e.type != "real" for e in right):
                values = [int(constant_value(e)) for e in right]
                lows = [low if "<" in operator else max(low, x) for x in values]
                highs = [high if ">" in operator else min(high, x) for x in values]
                ranges = list(zip(lows, highs, strict=True))
        return _union(ranges)

    return fold(Apply("and", tuple(tests), "bool"), visit, {})


def _union(ranges: Ranges) -> Ranges:
    merged: Ranges = []
    for low, high in sorted(ranges):
        if merged and low <= merged[-1][1] + 1:
            merged[-1] = (merged[-1][0], max(high, merged[-1][1]))
        elif low <= high:
            merged.append((low, high))
    return merged


def _satisfying(world: World, valuations: Int64s) -> Int64s:
    """The valuations that are off the walls and pass the whole condition. Raises if none does."""
    starts = valuations[off_walls(world.grid, valuations)] if world.grid else valuations
    only_walls = len(valuations) > 0 and not len(starts)
    if world.start is not None and len(starts):
        truth, fault = Evaluator(starts, slice(None))(world.start)
        if fault is not None:
            steps, first = Steps(world.variables, ("",), starts), int(np.argmax(fault))
            told = steps.fault(world.start, first)
            raise RmlangError([evolve(told, witness=steps.observation(first))])
        starts = starts[_each(truth, starts)]
    if not len(starts):
        raise _no_start(world, only_walls)
    return starts


def _no_start(world: World, only_walls: bool) -> RmlangError:
    span = (world.start and world.start.span) or world.span
    for v, variable in enumerate(world.variables):
        name, within = variable.name, f"{variable.low}..{variable.high}"
        for test in conjuncts(world.start):
            operator, right = _compared(test, v)
            if operator == "==" and variable.type == "int" and not reads(right[0]):
                value = constant_value(right[0])
                if not variable.low <= value <= variable.high:
                    message = f"`{name}` cannot start at {value}: its range is {within}"
                    return error("empty-start", message, test.span or span)
                if variable.initial not in (None, value):
                    message = f"`{name}` cannot start at {value}: its `var` says {variable.initial}"
                    return error("empty-start", message, test.span or span)
    if only_walls:
        return error("empty-start", "the start is inside a wall", span)
    given = any(variable.initial is not None for variable in world.variables)
    hint = "values given with `var ... =` must hold too" if given else None
    return error("empty-start", "no observation satisfies `start`", span, hint=hint)
