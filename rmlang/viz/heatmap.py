"""Visit counts as shades under a board, one for each power of ten."""

from functools import partial

from rmlang.arrays import Int64s
from rmlang.viz.boards import SQUARE
from rmlang.viz.canvas import Canvas
from rmlang.viz.legend import Entry

# From few visits to many. Dark arrows stay readable on all of them.
_SHADES = ("#fffbd6", "#feefa6", "#fed976", "#fdb35a", "#f98b4b", "#ef6548")


class Heatmap:
    """Shades each state's square by the number of digits in its visit count."""

    def __init__(self, visits: Int64s) -> None:
        self._digits = [len(str(count)) if count else 0 for count in visits.tolist()]
        # In a long run, the palest shade covers several powers.
        self._palest = max(1, max(self._digits) - len(_SHADES) + 1)

    def paint(self, state: int, canvas: Canvas, x: float, y: float) -> None:
        if digits := self._digits[state]:
            _paint_square(_SHADES[max(0, digits - self._palest)], SQUARE, canvas, x, y)

    def legend(self) -> list[Entry]:
        shades = _SHADES[: max(self._digits) - self._palest + 1]
        least = [1, *(10 ** (self._palest + step) for step in range(len(shades) - 1))]
        squares = [partial(_paint_square, shade, 20) for shade in shades]
        return [Entry(squares, f"visits from {'; '.join(f'{count:,}' for count in least)}")]


def _paint_square(shade: str, side: float, canvas: Canvas, x: float, y: float) -> None:
    canvas.rectangle(x - side / 2, y - side / 2, side, side, shade)
