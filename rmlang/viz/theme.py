"""The colours and the font of drawings, and text in a form that Graphviz does not interpret."""

from collections.abc import Iterable
from html import escape
from typing import NamedTuple
from unicodedata import east_asian_width

FONT = "Helvetica,Arial,Liberation Sans,DejaVu Sans,sans-serif"
TEXT_COLOUR = "#1f2937"
WALL = "#374151"
WALL_FILL = "#c9cfd9"
MUTED = "#6b7280"
FAINT = "#b6bdc8"
RULE = "#e2e5ea"
SHADE = "#f1f3f5"
WHITE = "#ffffff"


class Hue(NamedTuple):
    """A colour for lines and text, and its tint for the area behind them."""

    strong: str
    tint: str


BLUE = Hue("#1d5fb4", "#dbe9fb")
ORANGE = Hue("#b45309", "#fde5c3")
GREEN = Hue("#15733a", "#d3f0dc")
RED = Hue("#b9282d", "#fbdada")
GREY = Hue(MUTED, SHADE)
_HUES = (
    BLUE,
    ORANGE,
    Hue("#7338b8", "#e9ddf9"),
    Hue("#0e7481", "#cdeff2"),
    Hue("#b02a76", "#fadcec"),
    Hue("#7c6a05", "#f8f1b8"),
    RED,
    GREEN,
)


def hue(index: int) -> Hue:
    return _HUES[index % len(_HUES)]


class Line(NamedTuple):
    """One line of a label."""

    text: str
    colour: str = TEXT_COLOUR
    size: float | None = None


def visible(text: str) -> str:
    """The text with a replacement mark for each character that cannot be printed."""
    return "".join(letter if letter.isprintable() else "\ufffd" for letter in text)


def markup(lines: Iterable[Line]) -> str:
    """A Graphviz label that shows these lines letter for letter."""
    fonts = []
    for text, colour, size in lines:
        literal = escape(visible(text)).replace("\\", "\\\\").replace("]", "&#93;")
        points = f' point-size="{size:g}"' if size else ""
        if text:
            fonts.append(f'<font color="{colour}"{points}>{literal}</font>')
    return f"<{'<br/>'.join(fonts)}>" if fonts else ""


def text_width(text: str, size: float) -> float:
    """An estimate of the text's width in points, on the wide side."""
    return size * sum(1.0 if east_asian_width(letter) in "WF" else 0.58 for letter in text)
