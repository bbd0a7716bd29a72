"""What every graph shares: its look, its order from left to right, and its limits."""

from collections.abc import Iterable, Sequence
from functools import partial

from rmlang import limits
from rmlang.viz.layout import Arrow, GraphParts, Node, lay_out
from rmlang.viz.rendering import Drawing
from rmlang.viz.theme import TEXT_COLOUR, Hue, Line
from rmlang.viz.tikz import tikz_picture

_DOT = {"shape": "point", "width": "0.07", "color": TEXT_COLOUR}


class Graph:
    """A graph being built. Nodes are numbered, so a name reaches Graphviz only as a label."""

    def __init__(self, subject: str, nodes: int, arrows: int, hint: str) -> None:
        self._subject, self._hint = f"{subject}, with {nodes:,} nodes and {arrows:,} arrows,", hint
        limits.DRAWN_NODES.require(nodes, self._subject, hint=hint)
        limits.DRAWN_ARROWS.require(arrows, self._subject, hint=hint)
        self._nodes: list[Node] = []
        self._starts: list[int] = []
        self._arrows: list[Arrow] = []
        self._aligned: list[tuple[int, int]] = []
        self._caption: list[Line] = []

    def node(self, number: int, lines: Iterable[Line], colour: Hue, **attributes: str) -> None:
        attributes = {"shape": "box", "style": "rounded,filled", "width": "0.5"} | attributes
        attributes |= {"color": colour.strong, "fillcolor": colour.tint}
        self._nodes.append(Node(number, list(lines), attributes))

    def start(self, number: int, title: str = "") -> None:
        """Marks a start node with an arrow from a dot, or from the title."""
        self._starts.append(number)
        if title:
            node = Node(f"into{number}", [Line(title)], {"shape": "none", "margin": "0.05"})
        else:
            node = Node(f"into{number}", [], _DOT)
        self._nodes.append(node)

    def arrow(self, arrow: Arrow) -> None:
        self._arrows.append(arrow)

    def align(self, first: int, second: int) -> None:
        self._aligned.append((first, second))

    def caption(self, lines: Iterable[Line]) -> None:
        self._caption += lines

    def finish(self, natural_order: Sequence[int]) -> Drawing:
        """Lays the nodes out in this order or breadth first, whichever has the shorter arrows.

        Left to itself, Graphviz strings a tangled graph out so far that its layout takes minutes.
        """
        order = min(self._breadth_first(natural_order), natural_order, key=self._length)
        limits.DRAWN_LENGTH.require(self._length(order), self._subject, hint=self._hint)
        place: dict[int | str, int] = {node: index for index, node in enumerate(order)}
        attributes = {"color": TEXT_COLOUR, "weight": "50"}
        arrows = [Arrow(f"into{start}", start, (), attributes) for start in self._starts]
        for arrow in self._arrows:
            if place[arrow.tail] > place[arrow.head]:  # It is laid out forwards, and points back.
                attributes = arrow.attributes | {"dir": "back"}
                arrow = arrow._replace(tail=arrow.head, head=arrow.tail, attributes=attributes)
            arrows.append(arrow)
        parts = GraphParts(self._nodes, arrows, self._aligned, self._caption)
        return Drawing(lay_out(parts).dot, tikz=partial(tikz_picture, parts))

    def _breadth_first(self, nodes: Sequence[int]) -> Sequence[int]:
        order = list(self._starts)
        for node in order:  # grows as it is read
            targets = (int(arrow.head) for arrow in self._arrows if arrow.tail == node)
            order += [target for target in dict.fromkeys(targets) if target not in order]
        entered = {arrow.head for arrow in self._arrows}
        others = [node for node in nodes if node not in order]
        return sorted(order + others, key=lambda node: node in entered)

    def _length(self, order: Sequence[int]) -> int:
        """How many columns all the arrows span, with each node as far left as it can be."""
        place: dict[int | str, int] = {node: index for index, node in enumerate(order)}
        pairs = sorted(sorted((place[arrow.tail], place[arrow.head])) for arrow in self._arrows)
        column = [0] * len(order)
        for left, right in pairs:
            column[right] = max(column[right], column[left] + (left != right))
        return sum(column[right] - column[left] for left, right in pairs)
