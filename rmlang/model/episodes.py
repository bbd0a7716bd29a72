"""Worlds that end episodes themselves, as Gymnasium's do."""

from attrs import evolve

from rmlang.ir.formulas import Holds
from rmlang.ir.machine import NO_REWARD, Edge, Machine, Rank
from rmlang.logic.chances import edge_with, merged
from rmlang.logic.guards import conjunction, negation


def ending_on(machine: Machine, label: str) -> Machine:
    """The machine with one more final state, which it enters when the label holds.

    Such a step pays as before, and an edge into one of the machine's own final states stays.
    """
    names = machine.states + machine.finals
    ends, final = Holds(label), len(names)
    edges = []
    for edge in machine.edges:
        if all(outcome.target >= len(machine.states) for outcome in edge.outcomes):
            edges.append(edge)
            continue
        ended = [
            outcome if outcome.target >= len(machine.states) else evolve(outcome, target=final)
            for outcome in edge.outcomes
        ]
        edges.append(evolve(edge, guard=conjunction([edge.guard, negation(ends)])))
        edges.append(evolve(edge_with(merged(ended)), guard=conjunction([edge.guard, ends])))
    if all(edge.rank != Rank.ANY_OTHERWISE for edge in edges):
        edges.append(Edge(None, final, Rank.ANY_OTHERWISE, ends, NO_REWARD))
    name = label
    while name in names:
        name += "_"
    return evolve(
        machine,
        finals=(*machine.finals, name),
        labels=tuple(dict.fromkeys([*machine.labels, label])),
        edges=tuple(edges),
        state_spans=(),
        label_spans=(),
    )
