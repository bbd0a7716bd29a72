"""The outcomes between the braces of an edge with chances."""

from collections.abc import Callable

from attrs import evolve

from rmlang.check.blocks import block_scope, require_outcomes, unroll
from rmlang.check.expressions import evaluated_if_constant
from rmlang.check.names import duplicate
from rmlang.check.report import AlreadyReported
from rmlang.check.rewards import check_reward
from rmlang.check.rules import check_updates
from rmlang.check.scope import Scope
from rmlang.diagnostics import RmlangError, error
from rmlang.ir.evaluate import constant_value
from rmlang.ir.expressions import Constant
from rmlang.ir.formulas import FALSE
from rmlang.ir.machine import Edge
from rmlang.ir.walk import MACHINE
from rmlang.logic.chances import edge_with, merged, possible_branches
from rmlang.logic.reward_sums import added
from rmlang.syntax.tree import Node

# The state that an outcome names, or None for `stay`.
Target = Callable[[Node, Scope], int | None]


def with_branches(
    edges: list[Edge], statement: Node, scope: Scope, target: Target, is_flat: bool
) -> list[Edge]:
    """Give the edges of a statement, one for each source, the outcomes between its braces.

    They already have what follows the braces. `is_flat` says that the machine has no variables.
    """
    block, report = statement.children[1], scope.report
    nodes = list(unroll(block.children, block_scope(block, scope)))
    require_outcomes([node for node, _ in nodes], block, scope)
    if not nodes:
        hint = "write each as `0.9: carrying`, and the last one as `else: stay`"
        raise error("no-outcome", "this edge has no outcome", block.span, hint=hint)
    branches: list[list[Edge]] = [[] for _ in edges]
    for node, inner in nodes:
        with report:
            made = _branches(edges, statement, node, inner, target)
            for own, branch in zip(branches, made, strict=True):
                own.append(branch)
    if any(len(own) < len(nodes) for own in branches):
        raise AlreadyReported
    return [_with_chances(edge_with(own[:1]), own, is_flat) for own in branches]


def _branches(
    edges: list[Edge], statement: Node, node: Node, scope: Scope, target: Target
) -> list[Edge]:
    """One outcome, from each source. What follows the braces applies to it too."""
    chance, destination = None, node.first
    if node.kind == "chance_branch":
        written, destination = node.children[:2]
        chance = evaluated_if_constant(written, scope, "number", MACHINE, "a chance")
        chance = evolve(chance, span=written.span) if isinstance(chance, Constant) else chance
    state = target(destination, scope)
    changes, amount = node.find("with"), node.part("reward")
    updates = check_updates(changes, scope, MACHINE) if changes else ()
    own = [check_reward(amount, scope)] if amount else []
    if not edges:
        return []
    shared = edges[0]
    if changes and {u.variable for u in updates} & {u.variable for u in shared.updates}:
        raise duplicate("the next value of a variable", statement.find("with") or node, changes)
    if state is None and shared.source is None:
        hint = "name the states in place of `any`: `a, b -> { ... }`"
        message = "an edge from `any` must name each target"
        raise error("unknown-state", message, destination.span, hint=hint)
    reward = added([*own, shared.reward])
    return [
        evolve(
            edge, target=edge.source or 0 if state is None else state, reward=reward,
            updates=updates + edge.updates, written_chance=chance,
        )
        for edge in edges
    ]  # fmt: skip


def _with_chances(first: Edge, branches: list[Edge], is_flat: bool) -> Edge:
    """The edge with its possible outcomes. Chances that read variables wait for the unfolding."""
    if first.guard is FALSE:
        return edge_with(branches[:1], tuple(branch.target for branch in branches))
    edge = evolve(first, branches=tuple(branches))
    stated = [branch.written_chance for branch in branches if branch.written_chance]
    if not all(isinstance(chance, Constant) for chance in stated):
        return edge
    try:
        possible = dict(possible_branches(edge, constant_value))
    except RmlangError as fault:
        values = ", ".join(f"{constant_value(chance):.12g}" for chance in stated[:20])
        witness = f"the chances are {values}{', ...' * bool(stated[20:])}"
        raise fault.amended(witness=witness) from None
    kept = [evolve(branch, chance=chance) for branch, chance in possible.items()]
    ruled_out = tuple(branch.target for branch in branches if branch not in possible)
    return edge_with(merged(kept) if is_flat else kept, ruled_out)
