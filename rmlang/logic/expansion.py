"""A machine as text that stands without its world."""

from attrs import evolve

from rmlang.ir.machine import Machine, Rank
from rmlang.logic.clashes import clashes
from rmlang.logic.guard_writer import GuardWriter
from rmlang.logic.printing import machine_text
from rmlang.logic.regions import Regions


def expanded_text(machine: Machine) -> str:
    has_clashes = bool(clashes(machine))
    if not has_clashes and not machine.unfolding:
        return machine_text(machine)
    # Alone, edges may not clash even on label sets that the machine's world never emits. And an
    # unfolded state has its own copies of `any` edges, whose rank no text can give them.
    regions = Regions(machine)
    guard = GuardWriter(regions.diagrams, machine.labels).guard
    edges = tuple(
        evolve(edge, source=state, rank=Rank.OWN, guard=guard(region))
        for state in range(len(machine.states))
        for edge, region in regions.taken(state).items()
        if edge
    )
    comment = "# Guards leave out the label sets on which edges clash. There the machine stays.\n"
    return comment * has_clashes + machine_text(evolve(machine, edges=edges))
