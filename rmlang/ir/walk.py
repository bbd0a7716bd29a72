"""Walks over expressions. None recurses, since a chain of `let`s can be of any depth."""

from collections.abc import Callable, Generator, Iterable, MutableMapping
from typing import Any, TypeAlias, TypeVar

from attrs import evolve

from rmlang.ir.expressions import Action, Apply, Expression, Lookup, Read

T = TypeVar("T")

# Yields each operand that it needs, is sent that operand's result, and returns its own.
Visit: TypeAlias = Generator[Expression, T, T]

# What an expression reads, as bits.
SOURCE, ACTION, ARRIVAL, MACHINE = 1, 2, 4, 8


def operands(node: Expression) -> tuple[Expression, ...]:
    if isinstance(node, Apply):
        return node.operands
    return node.indices if isinstance(node, Lookup) else ()


def visit_operands(node: Expression) -> Generator[Expression, Any, list[Any]]:
    """The results of all the node's operands, for a visit to get by `yield from`."""
    results = []
    for operand in operands(node):
        results.append((yield operand))
    return results


def rebuilt(node: Expression) -> Visit[Expression]:
    """For `yield from`: the node with its operands' results in their place, if any differs."""
    new = tuple((yield from visit_operands(node)))
    if isinstance(node, Apply) and new != node.operands:
        return evolve(node, operands=new)
    return evolve(node, indices=new) if isinstance(node, Lookup) and new != node.indices else node


def fold(
    root: Expression, visit: Callable[[Expression], Visit[T]], known: MutableMapping[Expression, T]
) -> T:
    """The result of visiting `root`. Results are looked up in `known`, and added to it."""
    result = known.get(root)
    if result is not None:
        return result
    stack = [(root, visit(root))]
    while True:
        node, visiting = stack[-1]
        try:
            operand = next(visiting) if result is None else visiting.send(result)
        except StopIteration as finished:
            value: T = finished.value
            result = known[node] = value
            stack.pop()
            if not stack:
                return value
        else:
            result = known.get(operand)
            if result is None:
                stack.append((operand, visit(operand)))


def nodes(
    roots: Iterable[Expression], enter: Callable[[Expression], bool] = lambda _: True
) -> list[Expression]:
    """Each node under the roots once, leaving out the operands of those not entered."""
    found = list(dict.fromkeys(roots))
    seen = set(found)
    for node in found:
        for operand in operands(node) if enter(node) else ():
            if operand not in seen:
                seen.add(operand)
                found.append(operand)
    return found


def reads(root: Expression, known: dict[Expression, int] | None = None) -> int:
    """Which of SOURCE, ACTION, ARRIVAL and MACHINE (its variables) the expression reads."""

    def visit(node: Expression) -> Visit[int]:
        if isinstance(node, Read):
            return MACHINE if node.of_machine else ARRIVAL if node.primed else SOURCE
        bits = ACTION if isinstance(node, Action) else 0
        for operand in operands(node):
            bits |= yield operand
        return bits

    return fold(root, visit, {} if known is None else known)


def conjuncts(condition: Expression | None) -> list[Expression]:
    """The operands of nested `and`s, in the order in which they are evaluated."""
    found, seen = [], set()
    waiting = [] if condition is None else [condition]
    while waiting:
        node = waiting.pop()
        if node not in seen:
            seen.add(node)
            if isinstance(node, Apply) and node.operator == "and":
                waiting.extend(reversed(node.operands))
            else:
                found.append(node)
    return found
