"""The key under a map: small symbols, each with its meaning."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

from rmlang.viz.canvas import Canvas
from rmlang.viz.theme import text_width

Symbol = Callable[[Canvas, float, float], None]  # paints itself around a centre

_STEP = 23
_TEXT = 11
_LEAST_WIDTH = 260


class Entry(NamedTuple):
    """One or more symbols, and what they mean."""

    symbols: Sequence[Symbol]
    meaning: str

    @property
    def width(self) -> float:
        return _STEP * len(self.symbols) + 3 + text_width(self.meaning, _TEXT)


def paint_legend(
    canvas: Canvas, entries: Sequence[Entry], top: float, width: float
) -> tuple[float, float]:
    """Flow the entries in lines below `top`. Returns the right and bottom edges of the picture."""
    left, bottom, room = 0.0, top, max(width, _LEAST_WIDTH)
    for entry in entries:
        if bottom == top or left + entry.width > room:
            left, bottom = 0.0, bottom + _STEP + (10 if bottom == top else 2)
        y = bottom - _STEP / 2
        for index, symbol in enumerate(entry.symbols):
            symbol(canvas, left + _STEP * (index + 0.5), y)
        canvas.caption(left + _STEP * len(entry.symbols) + 3, y, entry.meaning, _TEXT)
        width = max(width, left + entry.width)
        left += entry.width + 10
    return width, bottom
