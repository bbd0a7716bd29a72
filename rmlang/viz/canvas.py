"""Shapes and text at fixed places, as DOT, so that maps render just as graphs do.

Units are points, and y runs down. Shapes are xdot operations in the graph's `_background`.
"""

from collections.abc import Iterable, Sequence

import graphviz

from rmlang.viz.rendering import Drawing
from rmlang.viz.theme import FONT, TEXT_COLOUR, Line, markup, text_width

Point = tuple[float, float]

_CLEAR = "#00000000"
_CORNERS = ((1, -1), (1, 1), (-1, 1), (-1, -1))  # clockwise from the top right


class Canvas:
    """A picture that is painted shape by shape."""

    def __init__(self) -> None:
        self._graph = graphviz.Graph(
            "map", node_attr={"shape": "plain", "fontname": FONT}, graph_attr={"layout": "nop2"}
        )
        self._operations: list[str] = []
        self._pen: tuple[str, str, float] | None = None

    def polygon(self, points: Sequence[Point], fill: str) -> None:
        self._draw(f"P {_path(points)}", fill)

    def rectangle(self, left: float, top: float, width: float, height: float, fill: str) -> None:
        right, bottom = left + width, top + height
        self.polygon([(left, top), (right, top), (right, bottom), (left, bottom)], fill)

    def tile(self, x: float, y: float, width: float, height: float, fill: str) -> None:
        """A rounded rectangle around a centre."""
        radius = min(width, height) / 5
        curve: list[Point] = []
        for across, down in _CORNERS:
            tip = (x + across * width / 2, y + down * height / 2)
            ends = [(tip[0] - across * radius, tip[1]), (tip[0], tip[1] - down * radius)]
            before, after = ends if across != down else ends[::-1]
            curve += [curve[-1], before, before] if curve else [before]
            curve += [tip, tip, after]
        self._draw(f"b {_path(curve)}", fill)

    def circle(
        self, x: float, y: float, radius: float, fill: str = _CLEAR, outline: str = _CLEAR
    ) -> None:
        self._draw(f"E {x:g} {-y:g} {radius:g} {radius:g}", fill, outline, 1.3)

    def line(self, start: Point, end: Point, colour: str, width: float) -> None:
        self._draw(f"L {_path([start, end])}", _CLEAR, colour, width)

    def text(self, x: float, y: float, text: str, size: float, colour: str = TEXT_COLOUR) -> None:
        """One line around a centre."""
        self._place(x, y, markup([Line(text, colour, size)]))

    def caption(
        self, left: float, y: float, text: str, size: float, colour: str = TEXT_COLOUR
    ) -> None:
        """One line that begins at `left`."""
        width = round(text_width(text, size)) + 2
        cell = f'<td align="left" width="{width}">{markup([Line(text, colour, size)])[1:-1]}</td>'
        table = f'<<table border="0" cellpadding="0" cellspacing="0"><tr>{cell}</tr></table>>'
        self._place(left + width / 2, y, table)

    def finish(self, width: float, height: float) -> Drawing:
        self.rectangle(0, 0, width, height, _CLEAR)  # Graphviz crops to what is drawn
        self._graph.attr(notranslate="true", pad="0.1", _background="\n".join(self._operations))
        return Drawing(self._graph.source)

    def _place(self, x: float, y: float, label: str) -> None:
        self._graph.node(f"t{len(self._graph.body)}", label, pos=f"{x:g},{-y:g}")

    def _draw(self, shape: str, fill: str, outline: str = _CLEAR, width: float = 1) -> None:
        if self._pen != (fill, outline, width):
            self._pen = (fill, outline, width)
            settings = {"C": fill, "c": outline, "S": f"setlinewidth({width:g})"}
            self._operations += [f"{key} {len(text)} -{text}" for key, text in settings.items()]
        self._operations.append(shape)


def _path(points: Iterable[Point]) -> str:
    pairs = [f"{x:.2f} {-y:.2f}" for x, y in points]
    return f"{len(pairs)} {' '.join(pairs)}"
