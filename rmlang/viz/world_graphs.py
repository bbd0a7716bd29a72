"""A world, or its product with a machine, as a graph with an arrow for each pair of states."""

from collections.abc import Callable, Iterator, Sequence
from textwrap import wrap

import numpy as np

from rmlang import limits
from rmlang.arrays import Floats
from rmlang.model.product import Product
from rmlang.model.rows import owners
from rmlang.model.task import Task
from rmlang.model.world import World
from rmlang.viz.graph import Graph
from rmlang.viz.label_places import label_places
from rmlang.viz.layout import Arrow
from rmlang.viz.rendering import Drawing
from rmlang.viz.theme import BLUE, GREEN, GREY, RED, TEXT_COLOUR, Line, hue

_SMALL = 10.5
_LINE_LENGTH = 28
_MOST_COLOURED_ACTIONS = 6
_HINT = "draw a smaller case with -p, or another --view"


def world_graph(world: World) -> Drawing:
    count = world.observation_count
    graph = _graph(f"world `{world.name}`", world, len(world.actions))
    marks, on_arrival, exact = label_places(world, np.arange(count), count)
    for observation in range(count):
        lines = []
        for label in np.flatnonzero(marks[observation] & exact):
            timing = " (on arrival)" if on_arrival[label] else ""
            lines.append(Line(world.labels[label] + timing, BLUE.strong, _SMALL))
        graph.node(observation, _valuation(world, observation) + lines, BLUE if lines else GREY)

    def labels_of(step: int) -> str:
        labels = np.flatnonzero(world.letters[world.letter[step]] & ~exact)
        return ", ".join(world.labels[label] for label in labels)

    _add_arrows(graph, world, world.actions, labels_of)
    return graph.finish(range(count))


def product_graph(task: Task) -> Drawing:
    world, product = task.world, task.product
    subject = f"the product of `{world.name}` and `{task.machine.name}`"
    graph = _graph(subject, product, len(world.actions))
    for state, code in enumerate(product.states.tolist()):
        q, observation = divmod(code, world.observation_count)
        lines = [
            Line(task.machine.states[q], hue(q).strong, _SMALL),
            *_valuation(world, observation),
            *_reward_lines(product.reward[state], world.actions),
        ]
        graph.node(state, lines, hue(q), group=f"q{q}")
    if product.restarts:
        graph.node(len(product.states), [Line("restart")], GREY, peripheries="2")
    _add_arrows(graph, product, world.actions, lambda step: "")
    by_observation = np.argsort(product.states % world.observation_count, kind="stable")
    return graph.finish([*by_observation.tolist(), len(product.states)])


def _valuation(world: World, observation: int) -> list[Line]:
    return [Line(part) for part in world.observation_name(observation).split(", ")]


def _graph(subject: str, chain: World | Product, actions: int) -> Graph:
    count = len(chain.start)
    limits.DRAWN_NODES.require(count, f"{subject}, with {count:,} nodes,", hint=_HINT)
    pairs = owners(chain.row_start) // actions * (count + 1) + chain.successor
    return Graph(subject, count, len(np.unique(pairs)), _HINT)


def _add_arrows(
    graph: Graph,
    chain: World | Product,
    actions: Sequence[str],
    labels_of: Callable[[int], str],
) -> None:
    """Adds the arrows, on which actions with the same probability and labels share a line."""
    for start in np.flatnonzero(chain.start).tolist():
        graph.start(start)
    arrows: dict[tuple[int, int], dict[tuple[str, str], list[int]]] = {}
    for step, row in enumerate(owners(chain.row_start).tolist()):
        source, action = divmod(row, len(actions))
        ways = arrows.setdefault((source, int(chain.successor[step])), {})
        ways.setdefault((_chance(chain.probability[step]), labels_of(step)), []).append(action)
    for (source, target), ways in arrows.items():
        lines = []
        for (chance, labels), taken in ways.items():
            is_coloured = len(taken) == 1 < len(actions) <= _MOST_COLOURED_ACTIONS
            colour = hue(taken[0] + 1).strong if is_coloured else TEXT_COLOUR
            parts = wrap(_action_list(taken, actions) + chance, _LINE_LENGTH)
            lines += [Line(part, colour) for part in parts]
            lines += [Line(part, BLUE.strong) for part in wrap(labels, _LINE_LENGTH)]
        graph.arrow(Arrow(source, target, lines, {"fontsize": f"{_SMALL}"}))


def _chance(probability: float) -> str:
    """A probability as text: none if certain, else three digits, or more if they round to 1."""
    if probability > 1 - 1e-12:
        return ""
    return f": {probability:.3g}" if probability < 0.999 else f": {probability:.12g}"


def _reward_lines(rewards: Floats, actions: Sequence[str]) -> Iterator[Line]:
    for amount in np.unique(rewards[rewards != 0]):
        paying = np.flatnonzero(rewards == amount).tolist()
        prefix = "" if len(paying) == len(actions) else f"{_action_list(paying, actions)}: "
        for part in wrap(f"{prefix}reward {amount:.4g}", _LINE_LENGTH):
            yield Line(part, (GREEN if amount > 0 else RED).strong, _SMALL)


def _action_list(taken: Sequence[int], actions: Sequence[str]) -> str:
    is_any = len(taken) == len(actions) > 1
    return "any" if is_any else ", ".join(actions[action] for action in taken)
