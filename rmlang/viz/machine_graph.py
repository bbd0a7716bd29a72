"""A machine as a graph, with the guards that `rmlang expand` prints."""

from collections.abc import Iterable
from itertools import zip_longest
from textwrap import wrap

from rmlang.ir.expressions import Constant
from rmlang.ir.formulas import TRUE
from rmlang.ir.machine import Edge, Machine, Rank, Reward, StepReward
from rmlang.logic.printing import guard_text, reward_text
from rmlang.viz.graph import Graph
from rmlang.viz.ink import BLUE, GREEN, GREY, MUTED, ORANGE, RED, WHITE, Hue, Line
from rmlang.viz.rendering import Drawing

_ANY = -1  # the node that stands for every state
_LINE_LENGTH = 30
_LONGEST_NAME_IN_A_CIRCLE = 3


def machine_graph(machine: Machine) -> Drawing:
    names = machine.states + machine.finals
    hint = "`rmlang expand` prints the machine as text"
    graph = Graph(f"machine `{machine.name}`", len(names), len(machine.edges), hint)
    graph.caption(map(_step_reward_line, machine.step_rewards))

    spine = _spine(machine)
    are_short = max(map(len, machine.states)) <= _LONGEST_NAME_IN_A_CIRCLE
    for index, name in enumerate(names):
        look = {"group": "spine"} if index in spine else {}
        if index >= len(machine.states):
            colour = _shared_hue(edge for edge in machine.edges if edge.target == index)
            look["peripheries"] = "2"
        else:
            colour = BLUE
            look |= {"shape": "circle", "style": "filled", "margin": "0.03"} if are_short else {}
        graph.node(index, [Line(name)], colour, **look)
    graph.start(0)
    if from_any := {edge.target for edge in machine.edges if edge.source is None}:
        graph.node(_ANY, [Line("any state", MUTED)], Hue(MUTED, WHITE), style="rounded,dashed")
        if 0 not in from_any:
            graph.align(0, _ANY)

    # Graphviz would print the labels of two loops over each other, so loops share an arrow.
    arrows: dict[tuple[int | None, int, int], list[Edge]] = {}
    for index, edge in enumerate(machine.edges):
        key = edge.source, edge.target, 0 if edge.source == edge.target else index
        arrows.setdefault(key, []).append(edge)
    for (source, target, _), edges in arrows.items():
        colour = _shared_hue(edges)
        is_off_spine = source in spine and spine.get(source) != target and target in spine
        graph.arrow(
            _ANY if source is None else source,
            target,
            [line for edge in edges for line in _edge_label(edge)],
            color=colour.strong,
            penwidth="1" if colour == GREY else "1.5",
            weight="0" if is_off_spine else "1",
        )
    return graph.finish(range(_ANY, len(names)))


def _spine(machine: Machine) -> dict[int | None, int | None]:
    """The way from the start to the farthest gain, to be drawn straight: each state's next."""
    leaving: dict[int | None, list[Edge]] = {}
    for edge in machine.edges:
        leaving.setdefault(edge.source, []).append(edge)
    ways = {0: [0]}
    waiting, spine = [0], [0]
    for state in waiting:  # grows as it is read
        for edge in leaving.get(state, []):
            way = ways[state] + ([] if edge.target in ways[state] else [edge.target])
            if _hue(edge.reward) == GREEN and len(way) > len(spine):
                spine = way
            if edge.target not in ways:
                ways[edge.target] = way
                waiting.append(edge.target)
    return dict(zip_longest(spine, spine[1:]))


def _edge_label(edge: Edge) -> list[Line]:
    colour = _hue(edge.reward)
    lines = [Line(part) for part in _wrapped(_condition(edge))]
    if colour != GREY:
        lines += [Line(part, colour.strong) for part in _wrapped(_payment(edge.reward))]
    return lines


def _shared_hue(edges: Iterable[Edge]) -> Hue:
    hues = {_hue(edge.reward) for edge in edges} - {GREY}
    return hues.pop() if len(hues) == 1 else GREY


def edge_lines(machine: Machine, state: int) -> list[str]:
    """The edges that a state tries, in that order."""
    names = machine.states + machine.finals
    edges = [edge for edge in machine.edges if edge.source in (state, None)]
    lines = []
    for edge in sorted(edges, key=lambda edge: edge.rank):
        payment = "" if _hue(edge.reward) == GREY else f", {_payment(edge.reward)}"
        lines += wrap(f"{_condition(edge)} → {names[edge.target]}{payment}", 2 * _LINE_LENGTH)
    return lines


def _condition(edge: Edge) -> str:
    if edge.rank < Rank.OTHERWISE:
        return guard_text(edge.guard)
    # It has a guard of its own in a world that ends episodes.
    return "otherwise" if edge.guard == TRUE else f"otherwise, on {guard_text(edge.guard)}"


def _payment(reward: Reward) -> str:
    text = reward_text(reward)  # which may spell out a whole table
    return f"reward {text if len(text) <= 200 else f'{text[:60]} ... {text[-30:]}'}"


def _step_reward_line(step: StepReward) -> Line:
    condition = "" if step.guard == TRUE else f" on {guard_text(step.guard)}"
    return Line(f"always{condition} {_payment(step.reward)}", _hue(step.reward).strong)


def _hue(reward: Reward) -> Hue:
    """Green for a gain, red for a cost, grey for nothing, and orange if it varies."""
    amount = reward.arguments[0]
    if reward.distribution != "constant" or not isinstance(amount, Constant):
        return ORANGE
    return GREEN if amount.value > 0 else RED if amount.value < 0 else GREY


def _wrapped(text: str) -> list[str]:
    return wrap(text, _LINE_LENGTH, break_long_words=False, break_on_hyphens=False)
