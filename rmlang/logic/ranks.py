"""Which edge a state takes on a label set.

A state tries its edges rank by rank, and takes one from the first rank in which a guard holds. If
two edges of that rank match with different effects, they *clash* and the machine stays. It also
stays if no edge matches. `regions` applies this to all label sets, and `model.tabulate` to a list.
"""

from collections import defaultdict
from collections.abc import Container

from rmlang.ir.machine import Edge, Machine
from rmlang.logic.grouping import grouped
from rmlang.logic.guards import holds_on
from rmlang.logic.printing import reward_text


def rank_groups(machine: Machine) -> list[list[Edge]]:
    """The edges that share a source and a rank, in the order in which they are tried."""
    groups = grouped(machine.edges, lambda edge: (edge.rank, edge.source))
    return sorted(groups.values(), key=lambda edges: edges[0].rank)


def ranked_edges(machine: Machine) -> list[list[list[Edge]]]:
    """For each state, the groups that it tries, those from `any` among them."""
    ranked: list[list[list[Edge]]] = [[] for _ in machine.states]
    for edges in rank_groups(machine):
        source = edges[0].source
        for groups in ranked if source is None else [ranked[source]]:
            groups.append(edges)
    return ranked


def edge_taken(groups: list[list[Edge]], labels: Container[str]) -> Edge | None:
    """The edge that a state with these groups takes, or None if it stays."""
    for edges in groups:
        if matching := [edge for edge in edges if holds_on(edge.guard, labels)]:
            agree = all(same_effect(matching[0], edge) for edge in matching[1:])
            return matching[0] if agree else None
    return None


def effect_of(edge: Edge) -> frozenset[tuple[tuple[int, str], str]]:
    """The chance of each target and reward, to 12 digits."""
    chances = defaultdict[tuple[int, str], float](float)
    for outcome in edge.outcomes:
        chances[outcome.target, reward_text(outcome.reward)] += outcome.chance
    return frozenset((key, f"{chance:.12g}") for key, chance in chances.items())


def same_effect(first: Edge, second: Edge) -> bool:
    if first.branches or second.branches:
        return effect_of(first) == effect_of(second)
    # Most edges are sure, and are told apart without writing out their rewards.
    return first.target == second.target and (
        first.reward is second.reward or reward_text(first.reward) == reward_text(second.reward)
    )
