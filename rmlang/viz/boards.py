"""Boards lay observations out on squares: a grid as its map, and any other world as a chart."""

from collections.abc import Iterator
from functools import partial
from itertools import groupby
from math import ceil

import numpy as np

from rmlang import limits
from rmlang.arrays import Bools, Int64s
from rmlang.ir.world import Grid
from rmlang.logic.grouping import grouped
from rmlang.model.world import World, describe_valuation
from rmlang.viz.canvas import Canvas, Point
from rmlang.viz.label_places import label_places
from rmlang.viz.legend import Entry
from rmlang.viz.theme import (
    BLUE,
    FAINT,
    GREY,
    MUTED,
    RULE,
    SHADE,
    WALL,
    WALL_FILL,
    Hue,
    hue,
    text_width,
)

SQUARE = 26
_WALL_WIDTH = 2.2
_SEAM = 0.4  # rows overlap by this, or smoothing would show a line between them
_FLOOR = ". "
_TICK_TEXT = 9
_LONGEST_STRIP, _WRAPPED_STRIP = 40, 25


class Board:
    """A layout in which `square[o]` shows observation o. Squares are numbered row by row."""

    def __init__(self, world: World, rows: int, columns: int, axes: tuple[int, ...]) -> None:
        limits.DRAWN_SQUARES.require(rows * columns, f"the drawing of `{world.name}`", world.span)
        self.rows, self.columns = rows, columns
        self.axes = axes  # the variables that the squares tell apart
        self.square: Int64s
        self.margin: Point = (0, 0)
        self.legend: list[Entry] = []

    @property
    def size(self) -> Point:
        return self.margin[0] + SQUARE * self.columns, self.margin[1] + SQUARE * self.rows

    def centre(self, corner: Point, square: int) -> Point:
        row, column = divmod(square, self.columns)
        return self._point(corner, row + 0.5, column + 0.5)

    def paint(self, canvas: Canvas, corner: Point, shaded: Bools, covered: Bools) -> None:
        """Paints the squares. It greys out `shaded` ones, and leaves room on `covered` ones."""
        self._fill(canvas, corner, shaded.reshape(self.rows, self.columns), SHADE)
        point = partial(self._point, corner)
        for row in range(self.rows + 1):
            canvas.line(point(row, 0), point(row, self.columns), RULE, 0.7)
        for column in range(self.columns + 1):
            canvas.line(point(0, column), point(self.rows, column), RULE, 0.7)

    def _point(self, corner: Point, row: float, column: float) -> Point:
        left, top = corner[0] + self.margin[0], corner[1] + self.margin[1]
        return left + SQUARE * column, top + SQUARE * row

    def _fill(self, canvas: Canvas, corner: Point, squares: Bools, colour: str) -> None:
        for row, first, length in _runs(squares):
            x, y = self._point(corner, row, first)
            canvas.rectangle(x, y - _SEAM, SQUARE * length, SQUARE + 2 * _SEAM, colour)


class Map(Board):
    """A grid with its walls, its start, its letters, and a tile on each cell that has a label."""

    def __init__(self, world: World, grid: Grid) -> None:
        rows, columns = grid.cells.shape
        super().__init__(world, rows, columns, (grid.row, grid.col))
        self.grid = grid
        self.square = world.valuations[:, grid.row] * self.columns + world.valuations[:, grid.col]
        self.letters = [chr(code) for code in grid.cells.ravel().tolist()]
        self.is_open = ~grid.is_wall.ravel()
        self.starts = np.unique(self.square[world.start > 0]).tolist()
        if len(self.starts) == self.is_open.sum() > 1:
            self.starts = []
            self.legend.append(Entry([_paint_start], "start: any cell"))
        else:
            self.legend.append(Entry([_paint_start], "start"))
        self.hues = {
            square: GREY
            for square in np.flatnonzero(self.is_open).tolist()
            if self.letters[square] not in _FLOOR and self.starts != [square]
        }
        self._colour_labels(world)

    def _colour_labels(self, world: World) -> None:
        marks, _, exact = label_places(world, self.square, len(self.letters))
        # A label that can hold on most cells, as the action decides, has no place on the map.
        marks &= exact | (2 * marks.sum(axis=0) <= self.is_open.sum())
        marks &= marks.sum(axis=0) < self.is_open.sum()
        marked = np.flatnonzero(marks.any(axis=1)).tolist()
        kinds = grouped(marked, lambda square: tuple(np.flatnonzero(marks[square]).tolist()))
        by_letter = sorted(kinds.items(), key=lambda kind: self.letters[kind[1][0]])
        for index, (labels, squares) in enumerate(by_letter):
            self.hues |= dict.fromkeys(squares, hue(index))
            letters = list(dict.fromkeys(self.letters[square] for square in squares))
            names = [world.labels[i] + ("" if exact[i] else " (on some steps)") for i in labels]
            tiles = [partial(_paint_tile, letter, hue(index), False) for letter in letters[:8]]
            if explained := [name for name in names if [name] != letters]:
                self.legend.append(Entry(tiles, ", ".join(explained)))

    def paint(self, canvas: Canvas, corner: Point, shaded: Bools, covered: Bools) -> None:
        super().paint(canvas, corner, shaded, covered)
        for square, colour in self.hues.items():
            x, y = self.centre(corner, square)
            _paint_tile(self.letters[square], colour, bool(covered[square]), canvas, x, y)
        self._paint_walls(canvas, corner)

    def paint_starts(self, canvas: Canvas, corner: Point, among: Bools) -> None:
        for square in self.starts:
            if among[square]:
                _paint_start(canvas, *self.centre(corner, square))

    def _paint_walls(self, canvas: Canvas, corner: Point) -> None:
        """Fills in the thick walls, and draws a line on each blocked side of an open cell."""
        up, right, down, left = np.moveaxis(self.grid.is_blocked, 2, 0) & ~self.grid.is_wall
        level = np.pad(up, ((0, 1), (0, 0))) | np.pad(down, ((1, 0), (0, 0)))
        upright = np.pad(left, ((0, 0), (0, 1))) | np.pad(right, ((0, 0), (1, 0)))
        self._fill(canvas, corner, self.grid.is_wall, WALL_FILL)
        reach = _WALL_WIDTH / 2
        for row, first, length in _runs(level):
            x, y = self._point(corner, row, first)
            canvas.rectangle(x - reach, y - reach, SQUARE * length + 2 * reach, 2 * reach, WALL)
        for column, first, length in _runs(upright.T):
            x, y = self._point(corner, first, column)
            canvas.rectangle(x - reach, y - reach, 2 * reach, SQUARE * length + 2 * reach, WALL)


class Chart(Board):
    """A board for a world with no grid.

    The variable with the most values runs across, and the next one down.
    """

    def __init__(self, world: World) -> None:
        values = [np.unique(column) for column in world.valuations.T]
        by_size = sorted(range(len(values)), key=lambda variable: -len(values[variable]))
        axes = tuple(variable for variable in by_size[:2] if len(values[variable]) > 1)
        columns, rows, *_ = *(len(values[axis]) for axis in axes), 1, 1
        wraps = rows == 1 and columns > _LONGEST_STRIP and _is_nearly_a_range(world, axes[0])
        if wraps:
            values[axes[0]] = np.arange(values[axes[0]][0], values[axes[0]][-1] + 1)
            columns, rows = _WRAPPED_STRIP, ceil(len(values[axes[0]]) / _WRAPPED_STRIP)
        super().__init__(world, rows, columns, axes)

        self.square = np.zeros(world.observation_count, dtype=np.int64)
        for axis, stride in zip(axes, (1, columns), strict=False):
            self.square += stride * np.searchsorted(values[axis], world.valuations[:, axis])
        names = [[value_name(world, axis, value) for value in values[axis]] for axis in axes]
        across, down = [*names, [], []][:2]
        self.title = world.variables[axes[0]].name if axes else ""
        self.across, self.down = [name.partition("=")[2] for name in across], down
        if wraps:
            self.across, self.down = [f"+{step}" for step in range(columns)], across[::columns]
        self.is_staggered = any(text_width(name, _TICK_TEXT) > SQUARE for name in self.across)
        left = max(text_width(name, _TICK_TEXT) for name in [self.title, *self.down])
        self.margin = (left + 8, 26 if self.is_staggered else 15)

    def paint(self, canvas: Canvas, corner: Point, shaded: Bools, covered: Bools) -> None:
        super().paint(canvas, corner, shaded, covered)
        top = corner[1] + self.margin[1]
        canvas.caption(corner[0], top - 8, self.title, _TICK_TEXT, MUTED)
        for column, name in enumerate(self.across):
            x, _ = self.centre(corner, column)
            is_raised = self.is_staggered and column % 2 == 1  # long names take turns on two lines
            canvas.text(x, top - (19 if is_raised else 8), name, _TICK_TEXT, MUTED)
            if is_raised:
                canvas.line((x, top - 13), (x, top), FAINT, 0.5)
        for row, name in enumerate(self.down):
            _, y = self.centre(corner, row * self.columns)
            canvas.caption(corner[0], y, name, _TICK_TEXT, MUTED)


def value_name(world: World, variable: int, value: int) -> str:
    """A variable with its value, such as `key=true`."""
    return describe_valuation((world.variables[variable],), np.array([value]))


def _is_nearly_a_range(world: World, variable: int) -> bool:
    values = world.valuations[:, variable]
    span = int(values.max()) - int(values.min())
    return world.variables[variable].type == "int" and span < 4 * len(values)


def _paint_tile(letter: str, colour: Hue, aside: bool, canvas: Canvas, x: float, y: float) -> None:
    side = SQUARE - 4
    if colour != GREY:
        canvas.tile(x, y, side, side, colour.tint)
    if letter in _FLOOR:
        return
    if aside:
        canvas.text(x - side / 2 + 3.6, y - side / 2 + 4.4, letter, 7.5, colour.strong)
    else:
        canvas.text(x, y, letter, 13, colour.strong)


def _paint_start(canvas: Canvas, x: float, y: float) -> None:
    canvas.circle(x, y, SQUARE / 2 - 3.2, outline=BLUE.strong)


def _runs(squares: Bools) -> Iterator[tuple[int, int, int]]:
    """The row, first column and length of each run of true squares."""
    for row, line in enumerate(squares.tolist()):
        column = 0
        for is_set, run in groupby(line):
            length = len(list(run))
            if is_set:
                yield row, column, length
            column += length
