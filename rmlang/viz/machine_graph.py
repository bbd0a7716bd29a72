"""A machine as a graph: as it is written, with a sum as its parts, or else unfolded."""

from collections.abc import Iterable
from itertools import zip_longest

from rmlang.ir.machine import Edge, Machine
from rmlang.logic.grouping import grouped
from rmlang.viz.edge_text import label_in_signs, label_in_words, reward_hue, statement_lines
from rmlang.viz.graph import Graph
from rmlang.viz.layout import Arrow
from rmlang.viz.rendering import Drawing
from rmlang.viz.theme import BLUE, GREEN, GREY, MUTED, WHITE, Hue, Line

_LONGEST_NAME_IN_A_CIRCLE = 3
_BETWEEN_LOOPS = Line(" ", size=7)


def machine_graph(machine: Machine, unfolded: bool = False) -> Drawing:
    parts = [machine] if unfolded else [part.written for part in machine.parts or (machine,)]
    sizes = [len(part.states) + len(part.finals) for part in parts]
    arrows = sum(len(part.outcomes) for part in parts)
    hint = "`rmlang expand` prints the machine as text"
    graph = Graph(f"machine `{machine.name}`", sum(sizes), arrows, hint)
    if is_sum := len(parts) > 1:
        graph.caption([Line(f"{machine.name} = {' + '.join(part.name for part in parts)}")])
    for part in parts:
        for line in statement_lines(part, has_variables=not unfolded):
            graph.caption([line._replace(text=f"{part.name}: {line.text}") if is_sum else line])

    first = 0
    for part, size in zip(parts[::-1], sizes[::-1], strict=True):  # Graphviz stacks them upwards
        _add_states(graph, part, first + 1, part.name if is_sum else "")
        _add_edges(graph, part, first + 1)
        first += size + 1
    return graph.finish(range(first))


def _add_states(graph: Graph, machine: Machine, start: int, title: str) -> None:
    """Adds a machine's states as nodes from `start` on. The node before stands for `any`."""
    spine, outcomes = _spine(machine), machine.outcomes
    are_short = max(map(len, machine.states)) <= _LONGEST_NAME_IN_A_CIRCLE
    for index, name in enumerate(machine.states + machine.finals):
        attributes = {"group": f"spine{start}"} if index in spine else {}
        colour = BLUE
        if index >= len(machine.states):
            colour = _shared_hue(outcome for outcome in outcomes if outcome.target == index)
            attributes["peripheries"] = "2"
        elif are_short:
            attributes |= {"shape": "circle", "style": "filled", "margin": "0.03"}
        graph.node(start + index, [Line(name)], colour, **attributes)
    graph.start(start, title)
    if from_any := {outcome.target for outcome in outcomes if outcome.source is None}:
        graph.node(start - 1, [Line("any state", MUTED)], Hue(MUTED, WHITE), style="rounded,dashed")
        if 0 not in from_any:
            graph.align(start, start - 1)


def _add_edges(graph: Graph, machine: Machine, start: int) -> None:
    # Graphviz would print the labels of two loops over each other, so loops share an arrow.
    arrows: dict[tuple[int | None, int, int], list[tuple[Edge, Edge]]] = {}
    for edge in machine.edges:
        for outcome in edge.outcomes:
            key = edge.source, outcome.target, -1 if edge.source == outcome.target else len(arrows)
            arrows.setdefault(key, []).append((edge, outcome))
    spine = _spine(machine)
    for (source, target, _), ways in arrows.items():
        colour = _shared_hue(outcome for _, outcome in ways)
        is_off_spine = source in spine and spine.get(source) != target and target in spine
        attributes = {
            "color": colour.strong,
            "penwidth": "1" if colour == GREY else "1.5",
            "weight": "0" if is_off_spine else "1",
        }
        in_words: list[Line] = []
        in_signs: list[Line] = []
        for edge, outcome in ways:
            in_words += _BETWEEN_LOOPS, *label_in_words(machine, edge, outcome)
            in_signs += _BETWEEN_LOOPS, *label_in_signs(machine, edge, outcome)
        tail = start + (-1 if source is None else source)
        graph.arrow(Arrow(tail, start + target, in_words[1:], attributes, in_signs[1:]))


def _spine(machine: Machine) -> dict[int | None, int | None]:
    """The path from the start to the farthest reward, which is drawn straight, as next states."""
    leaving = grouped(machine.outcomes, lambda edge: edge.source)
    ways = {0: [0]}
    waiting, spine = [0], [0]
    for state in waiting:  # grows as it is read
        for edge in leaving.get(state, []):
            way = ways[state] + ([] if edge.target in ways[state] else [edge.target])
            if reward_hue(edge.reward) == GREEN and len(way) > len(spine):
                spine = way
            if edge.target not in ways:
                ways[edge.target] = way
                waiting.append(edge.target)
    return dict(zip_longest(spine, spine[1:]))


def _shared_hue(outcomes: Iterable[Edge]) -> Hue:
    hues = {reward_hue(outcome.reward) for outcome in outcomes} - {GREY}
    return hues.pop() if len(hues) == 1 else GREY
