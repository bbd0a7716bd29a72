"""The text of a map to a grid."""

import re
from collections.abc import Iterator, Sequence
from textwrap import dedent
from typing import NamedTuple

import numpy as np

from rmlang import limits
from rmlang.arrays import Bools, Int64s
from rmlang.check.report import Report
from rmlang.diagnostics import Diagnostic, Source, Span, error, warning
from rmlang.ir.world import Grid

STEPS = ((-1, 0), (0, 1), (1, 0), (0, -1))  # in the order of DIRECTION
_THIN_WALLS = "|-"
_THIN_GAPS = " .:"
_ROW = re.compile(r"[^+]([^|-][^+-])+")
_TAXI_ROW = re.compile(r"[^+]([^|-][:|])*[^|-][^+]")
_DOTTED_ROW = re.compile(r"[^+](\.[ |])*\.[^+]")
_BORDER = re.compile(r"\+[-+]*-\+")
_FULL_FORM = "draw a line with `+` at its corners, such as `+ + + +`, between every two rows"


class _Row(NamedTuple):
    text: str
    source: Source
    start: int

    def span(self, column: int | None = None) -> Span:
        """The place of one character, or of all."""
        first, length = (0, len(self.text)) if column is None else (column, 1)
        return Span(self.source, self.start + first, self.start + first + length)


def read_map(place: Span, walls: str, is_thin: bool, row_variable: int, report: Report) -> Grid:
    """The grid that a map draws.

    `place` holds the rows and nothing else. `col` is the variable after `row`.
    """
    rows = _rows(place, is_thin)
    if is_thin and _has_one_line_a_row(rows, walls):
        rows = _with_lines_between(rows)
    squares = len(rows) * len(rows[0].text)
    limits.OBSERVATIONS.require(squares / (4 if is_thin else 1), "this map", place)
    encoded = "".join(row.text for row in rows).encode("utf-32-le", "surrogatepass")
    drawn = np.frombuffer(encoded, "<u4").astype(np.int64).reshape(len(rows), -1)
    if is_thin:
        _check_thin(drawn, rows, walls)
    report.add(*_warnings(rows, walls, is_thin))
    cells = drawn[1::2, 1::2].copy() if is_thin else drawn
    is_wall = _among(cells, walls)
    if is_wall.all():
        raise error("map", "this map is all walls", rows[0].span())

    height, width = cells.shape
    fenced = np.pad(is_wall, 1, constant_values=True)
    is_blocked = np.empty((height, width, len(STEPS)), dtype=np.bool_)
    for direction, (down, right) in enumerate(STEPS):
        is_blocked[..., direction] = fenced[1 + down :, 1 + right :][:height, :width]
        if is_thin:
            between = drawn[1 + down :: 2, 1 + right :: 2][:height, :width]
            is_blocked[..., direction] |= _among(between, _THIN_WALLS + walls)
    return Grid(cells, is_wall, is_blocked, row_variable, row_variable + 1)


def _among(codes: Int64s, characters: str) -> Bools:
    return np.isin(codes, list(map(ord, characters)))


def _rows(place: Span, is_thin: bool) -> list[_Row]:
    """Rows of one length, without their indentation, trailing spaces or blank lines around them."""
    lines = place.text.split("\n")
    dedented = dedent("\n".join(line.rstrip() for line in lines)).split("\n")
    rows, start = [], place.start
    for line, text in zip(lines, dedented, strict=True):
        rows.append(_Row(text, place.source, start + len(line.rstrip()) - len(text)))
        start += len(line) + 1
    filled = [number for number, row in enumerate(rows) if row.text]
    if not filled:
        raise error("map", "this map is empty", Span(place.source, place.start, place.start))
    rows = rows[filled[0] : filled[-1] + 1]

    unit = "line" if is_thin else "row"
    for number, row in enumerate(rows):
        if "\t" in row.text:
            message = f"{unit} {number} of the map has a tab"
            hint = "each cell is one character, and all rows are indented alike"
            raise error("map", message, row.span(row.text.index("\t")), hint=hint)
    widths = [len(row.text) for row in rows]
    width = int(np.bincount(widths)[1:].argmax()) + 1
    for number, row in enumerate(rows):
        if len(row.text) != width and (row.text or not is_thin or number % 2):
            message = f"{unit} {number} of the map has {len(row.text)} characters, not {width}"
            note = rows[widths.index(width)].span(), f"this has {width}"
            hint = "spaces that end a line do not count, so write `.` for a free cell there"
            raise error("map", message, row.span(), note=note, hint=hint)
    return [row._replace(text=row.text.ljust(width)) for row in rows]


def _has_one_line_a_row(rows: Sequence[_Row], walls: str) -> bool:
    """Whether a thin map is in Taxi's style, with `:` or `|` between all neighbours in a row.

    The full form has a line between every two rows. It is an error if a map could be either.
    """
    for row in rows[0], rows[-1]:
        if ":" in row.text and _TAXI_ROW.fullmatch(row.text):
            hint = "put a line such as `+-----+` above the first row and below the last"
            raise error("map", "this thin map has no border here", row.span(), hint=hint)
    lines = [row.text for row in rows[1:-1]]
    if len(lines) < 2 or not any(":" in line for line in lines):
        return False
    is_taxi = all(map(_TAXI_ROW.fullmatch, lines))
    # Every second line is either a row, or what lies between two rows.
    seconds = rows[2:-1:2]
    cells = {cell for row in seconds for cell in row.text[1::2]}
    if len(lines) % 2 == 0 or not cells <= set(_THIN_WALLS + _THIN_GAPS + walls):
        return is_taxi
    if ":" in cells or not all(_ROW.fullmatch(row.text) for row in seconds):
        return False
    has_colon = any(":" in row.text for row in seconds)
    # Blanks are unlikely to be cells if no other row has a blank cell.
    has_cells = cells != {" "} or any(" " in line[1::2] for line in lines[::2])
    if is_taxi and has_colon and has_cells:
        return True
    if not has_colon and not (is_taxi and has_cells):
        return False
    message = f"this map can be read both ways: as {len(lines)} rows, or as {len(lines) // 2 + 1}"
    witness = "this line may be a row, or lie between two rows"
    raise error("map", message, seconds[0].span(), witness=witness, hint=_FULL_FORM)


def _with_lines_between(rows: Sequence[_Row]) -> list[_Row]:
    top, first, *others, bottom = rows
    blank = top._replace(text=" " * len(top.text))
    return [top, first, *(line for row in others for line in (blank, row)), bottom]


def _warnings(rows: Sequence[_Row], walls: str, is_thin: bool) -> Iterator[Diagnostic]:
    """Warnings about a sound map that looks like one of another kind."""
    lines, row, message = [row.text for row in rows], rows[0], None
    if is_thin:
        seconds = rows[2:-1:2]
        if seconds and all(_DOTTED_ROW.fullmatch(second.text) for second in seconds):
            row, message = seconds[0], "this line looks like a row, but lies between two rows"
            hint = _FULL_FORM
    elif "-" not in walls and all(_BORDER.fullmatch(line) for line in (lines[0], lines[-1])):
        message = "each character of this map is a cell, its border too"
        hint = "if walls lie between cells, write `grid thin`"
    elif len(gaps := {gap for line in lines for gap in line[1::2]}) == 1 and gaps <= set(" ,;"):
        message = "each character of this map is a cell, and so is what separates them"
        hint = "write the cells side by side, as in `A..#`"
    if message:
        yield warning("doubtful-map", message, row.span(), hint=hint)


def _check_thin(drawn: Int64s, rows: Sequence[_Row], walls: str) -> None:
    lines, characters = drawn.shape
    shape = (
        "a thin map of h by w cells has 2h + 1 lines of 2w + 1 characters, with its border; "
        "h + 2 lines will do if `:` or `|` stands between all neighbours in a row"
    )
    if lines % 2 == 0 or characters % 2 == 0 or min(lines, characters) < 3:
        message = f"this thin map has {lines} lines of {characters} characters"
        raise error("map", message, rows[0].span(), hint=shape)
    is_odd_line = np.arange(lines)[:, None] % 2 == 1
    is_odd_column = np.arange(characters) % 2 == 1
    misplaced = is_odd_line & is_odd_column & _among(drawn, _THIN_WALLS)
    is_between = is_odd_line != is_odd_column
    stray = is_between & ~_among(drawn, _THIN_WALLS + _THIN_GAPS + walls)
    for line, column in np.argwhere((misplaced | stray)[1:-1, 1:-1])[:1] + 1:
        what = "between two cells" if is_between[line, column] else "in the place of a cell"
        message = f"`{chr(drawn[line, column])}` stands {what}, in line {line} of the map"
        hint = "cells are at the odd positions, with a space, `|` or `-` between them"
        raise error("map", message, rows[line].span(int(column)), hint=hint)
