"""A graph as a TikZ picture that needs no library of TikZ's."""

import re
from collections.abc import Iterable, Sequence

import numpy as np

from rmlang import limits
from rmlang.arrays import Floats
from rmlang.experiments.latex import ESCAPES
from rmlang.viz import theme
from rmlang.viz.arrow_labels import Box, nearest, points_along
from rmlang.viz.layout import Arrow, GraphParts, Node, lay_out
from rmlang.viz.theme import Line, visible

_SCALE = 0.82  # from the layout's type of 13 and 11 points to a paper's 10 and 9
_HEADER = r"""% Written by rmlang. It needs \usepackage{tikz}, and is placed with \input{FILE}.
% To fit it to the page, write \resizebox{\linewidth}{!}{\input{FILE}}.
"""
_OTHER_LETTERS = r"""% Some names are not ASCII. pdfLaTeX sets Latin letters, with
% \usepackage[T1]{fontenc}. Other scripts need LuaLaTeX or XeLaTeX, and a font that has them.
"""
_STYLES = r"""  rm text/.style={align=center, inner sep=0pt, font=\fontsize{9}{9.5}\selectfont},
  rm name/.style={rm text, font=\fontsize{10}{10.5}\selectfont},
  rm state/.style={rm name, draw, line width=0.7pt},
  rm final/.style={double, double distance=1.6pt},
  rm edge/.style={-latex, line width=0.6pt},"""
_COLOURS = {
    theme.TEXT_COLOUR: "black",
    theme.WHITE: "white",
    theme.MUTED: "black!65",
    theme.SHADE: "black!5",
}
_SIGNS = {
    "<": "<", ">": ">", "|": "|", "{": r"\{", "}": r"\}", "\\": r"\backslash", "*": "*", "-": "-",
    "'": "'", "⟨": r"\langle", "⟩": r"\rangle", "∧": r"\wedge", "∨": r"\vee", "¬": r"\neg",
    "⊤": r"\top", "⊥": r"\bot", "≤": r"\leq", "≥": r"\geq", "≠": r"\neq", "\ufffd": "?",
}  # fmt: skip
_ESCAPES = str.maketrans(ESCAPES | {sign: f"${command}$" for sign, command in _SIGNS.items()})


def tikz_picture(parts: GraphParts) -> str:
    arrows = [arrow._replace(lines=arrow.in_paper or arrow.lines) for arrow in parts.arrows]
    layout = lay_out(parts._replace(arrows=arrows))
    farthest = max(np.max(box.centre + box.half) for box in layout.nodes)
    hint = "TeX has no longer lengths, so save it as .pdf"
    limits.TIKZ_POINTS.require(farthest, "this graph", hint=hint)
    body = list(map(_node, parts.nodes, layout.nodes))
    for arrow, curve, label in zip(arrows, layout.curves, layout.labels, strict=True):
        body.append(_arrow(arrow, curve))
        if label:
            body.append(_label(arrow.lines, label, curve))
    if parts.caption:
        place = "([yshift=-12pt]current bounding box.south)"
        body.append(rf"\node[rm text, anchor=north] at {place} {{{_text(parts.caption)}}};")
    drawn = "".join(f"  {line}\n" for line in body)
    codes = dict.fromkeys(re.findall(r"(?:(?:draw|fill)=|\\textcolor{)rm([0-9A-F]{6})", drawn))
    colours = "".join(f"  \\definecolor{{rm{code}}}{{HTML}}{{{code}}}%\n" for code in codes)
    return (
        f"{_HEADER}{'' if drawn.isascii() else _OTHER_LETTERS}"
        f"\\begin{{tikzpicture}}[x={_SCALE}pt, y={_SCALE}pt,\n{_STYLES}\n]\n"
        f"{colours}{drawn}\\end{{tikzpicture}}%\n"
    )


def _node(node: Node, box: Box) -> str:
    attributes, size = node.attributes, 2 * _SCALE * box.half
    if attributes["shape"] == "point":
        return rf"\fill {_point(box.centre)} circle[radius=2pt];"
    options = ["rm name"]
    if attributes["shape"] != "none":
        outline = "circle" if attributes["shape"] == "circle" else "rounded corners=7pt"
        options = ["rm state", outline]
        if "peripheries" in attributes:
            options.append("rm final")
            size -= 2.3  # the outer line is where the layout has the outline
        if len(node.lines) > 1:
            options.append("rm text")
        if "dashed" in attributes["style"]:
            options.append("dashed")
        options.append(f"draw={_colour(attributes['color'])}")
        options.append(f"fill={_colour(attributes['fillcolor'])}")
        options += f"minimum width={size[0]:.1f}pt", f"minimum height={size[1]:.1f}pt"
    return rf"\node[{', '.join(options)}] at {_point(box.centre)} {{{_text(node.lines)}}};"


def _arrow(arrow: Arrow, curve: Floats) -> str:
    start, *points = map(_point, curve[:-3])
    bends = zip(points[::3], points[1::3], points[2::3], strict=True)
    path = "".join(f" .. controls {one} and {two} .. {end}" for one, two, end in bends)
    colour = _colour(arrow.attributes.get("color", theme.MUTED))
    return rf"\draw[rm edge, draw={colour}] {start}{path} -- {_point(curve[-1])};"


def _label(lines: Sequence[Line], box: Box, curve: Floats) -> str:
    """An arrow's label, anchored at the side that faces the arrow, for fonts of any width."""
    points = points_along(curve)
    (closest,), _ = nearest(box.centre[None], box.half, points)
    offset = points[closest] - box.centre
    is_beside = np.abs(offset) >= box.half - 2
    if is_beside[1]:  # above or below an arrow that is nearly level, it is centred
        under = points[np.abs(points[:, 0] - box.centre[0]).argmin()]
        is_beside[0] &= abs(under[1] - box.centre[1] - offset[1]) > 4
    x, y = side = (np.sign(offset) * is_beside).astype(int)
    anchor = f"{('', 'north', 'south')[y]} {('', 'east', 'west')[x]}".strip() or "center"
    place = _point(box.centre + side * (box.half - 1))
    return rf"\node[rm text, anchor={anchor}] at {place} {{{_text(lines)}}};"


def _text(lines: Iterable[Line]) -> str:
    """The lines of a label. Braces keep a `[` or `*` from being read as an option of `\\\\`."""
    text = ""
    for line in lines:
        if not line.text.strip():
            text += "[3pt]" * text.endswith("\\\\")
        elif line.colour == theme.TEXT_COLOUR:
            text += f"{{{_escaped(line.text)}}}\\\\"
        else:
            text += rf"\textcolor{{{_colour(line.colour)}}}{{{_escaped(line.text)}}}\\"
    return text.removesuffix("\\\\")


def _escaped(text: str) -> str:
    return visible(text).translate(_ESCAPES)


def _colour(code: str) -> str:
    return _COLOURS.get(code, f"rm{code[1:].upper()}")


def _point(point: Floats) -> str:
    return f"({point[0]:.1f},{point[1]:.1f})"
