"""A graph's parts, and their places. Units are points, and y runs up."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import graphviz
import numpy as np

from rmlang.arrays import Floats
from rmlang.viz.arrow_labels import Box, place_labels, points_along
from rmlang.viz.rendering import graphviz_layout
from rmlang.viz.theme import FONT, MUTED, TEXT_COLOUR, Line, markup

_TEXT = {"fontname": FONT, "fontcolor": TEXT_COLOUR}
_SPACINGS = 0.4, 0.7, 1.1, 1.6  # inches between nodes; the next is tried if labels are crowded
_MOST_ARROWS_RETRIED = 50


class Node(NamedTuple):
    name: int | str
    lines: Sequence[Line]
    attributes: dict[str, str]  # These are Graphviz's.


class Arrow(NamedTuple):
    tail: int | str
    head: int | str
    lines: Sequence[Line]
    attributes: dict[str, str]
    in_paper: Sequence[Line] = ()  # This is its label in TikZ, if that is another.


class GraphParts(NamedTuple):
    """A graph before it is laid out."""

    nodes: Sequence[Node]
    arrows: Sequence[Arrow]
    aligned: Sequence[tuple[int, int]]  # nodes that share a column
    caption: Sequence[Line]


class Layout(NamedTuple):
    """The positions of a graph's nodes, arrows and labels."""

    dot: str  # with every position
    nodes: list[Box]
    curves: list[Floats]  # of each arrow: the control points of cubic Béziers, up to its tip
    labels: list[Box | None]


def lay_out(parts: GraphParts) -> Layout:
    """Graphviz places nodes and arrows. Its labels can land by a wrong arrow, so we move them."""
    tries = []
    for spacing in _SPACINGS[: None if len(parts.arrows) <= _MOST_ARROWS_RETRIED else 1]:
        tries.append(_try_spacing(parts, spacing))
        if not tries[-1][0]:
            break
    return min(tries, key=lambda tried: tried[0])[1]


def _try_spacing(parts: GraphParts, spacing: float) -> tuple[int, Layout]:
    """How many labels found no clear place with this spacing between nodes, and the layout."""
    found = graphviz_layout(_dot(parts, spacing).source)
    by_name = {node["name"]: node for node in found["objects"]}
    nodes = [by_name[str(node.name)] for node in parts.nodes]
    edges = sorted(found.get("edges", []), key=lambda edge: int(edge["id"].removeprefix("arrow")))
    boxes = [
        Box(_point(node["pos"]), 36 * np.array([node["width"], node["height"]], float))
        for node in nodes
    ]
    curves, given = [_curve(edge["pos"]) for edge in edges], list(map(_label_box, edges))
    labels, crowded = place_labels(given, list(map(points_along, curves)), boxes)

    nodes_at = [
        node._replace(attributes=node.attributes | {"pos": placed["pos"]})
        for node, placed in zip(parts.nodes, nodes, strict=True)
    ]
    arrows_at = []
    for arrow, edge, before, after in zip(parts.arrows, edges, given, labels, strict=True):
        attributes = arrow.attributes | {"pos": edge["pos"]}
        if before and after:
            x, y = _point(edge["lp"]) + after.centre - before.centre
            attributes["lp"] = f"{x:.2f},{y:.2f}"
        arrows_at.append(arrow._replace(attributes=attributes))
    dot = _dot(parts._replace(nodes=nodes_at, arrows=arrows_at), spacing)
    dot.attr(layout="nop2")
    return crowded, Layout(dot.source, boxes, curves, labels)


def _dot(parts: GraphParts, spacing: float) -> graphviz.Digraph:
    gaps = {"nodesep": f"{spacing}", "ranksep": f"{spacing}", "pad": "0.1"}
    dot = graphviz.Digraph(
        "rmlang",
        graph_attr=_TEXT | gaps | {"rankdir": "LR", "fontsize": "11"},
        node_attr=_TEXT | {"fontsize": "13", "penwidth": "1.3", "margin": "0.14,0.08"},
        edge_attr=_TEXT | {"fontsize": "11", "color": MUTED, "arrowsize": "0.75"},
    )
    if parts.caption:
        dot.attr(label=markup([Line(" ", size=6), *parts.caption]))
    for name, lines, attributes in parts.nodes:
        dot.node(str(name), markup(lines), **attributes)
    dot.body += [f"\t{{rank=same {first} {second}}}\n" for first, second in parts.aligned]
    for number, (tail, head, lines, attributes, _) in enumerate(parts.arrows):
        # Graphviz leaves no room around a label. A tall one needs more, to stand clear of the
        # arrow above.
        padded = [Line(" ", size=24)] * (len(lines) > 2 and tail != head)
        padded += [line._replace(text=f" {line.text} ") for line in lines]
        label = markup([*padded, Line(" ", size=2)]) if lines else None
        dot.edge(str(tail), str(head), label, id=f"arrow{number}", **attributes)
    return dot


def _point(text: str) -> Floats:
    return np.array(text.split(",")[-2:], float)


def _curve(spline: str) -> Floats:
    """An arrow's control points. Graphviz lists the tip first, and ends the curve short of it."""
    tip, *points = map(_point, spline.split())
    if spline.startswith("s"):  # the head is at the curve's start
        points.reverse()
    return np.array([*points, points[-1], tip, tip])


def _label_box(edge: dict[str, Any]) -> Box | None:
    """The box around the letters of an edge's label."""
    size, corners = 0.0, []
    for step in edge.get("_ldraw_", ()):
        if step["op"] == "F":
            size = step["size"]
        elif step["op"] == "T" and step["text"].strip():
            x, y = step["pt"]
            corners += [(x, y - 0.25 * size), (x + step["width"], y + 0.8 * size)]
    if not corners:
        return None
    low, high = np.min(corners, axis=0), np.max(corners, axis=0)
    return Box((low + high) / 2, (high - low) / 2)
