"""One moment of an episode, as text or as pixels. All the frames of a task have one size."""

from io import BytesIO

import numpy as np

from rmlang.ir.machine import Machine
from rmlang.ir.world import Grid
from rmlang.model.world import World
from rmlang.viz.boards import Map, value_name
from rmlang.viz.canvas import Canvas
from rmlang.viz.theme import BLUE, MUTED, RULE, TEXT_COLOUR, WHITE, text_width

Pixels = np.ndarray[tuple[int, ...], np.dtype[np.uint8]]

_AGENT = "@"
_DPI = 96
_TEXT = 12
_ROW = 24
_GAUGE = 160


def text_frame(world: World, machine: Machine, observation: int, state: int) -> str:
    status = f"{(machine.states + machine.finals)[state]}; {world.observation_name(observation)}"
    if world.grid is None:
        return f"{status}\n"
    row, column = world.valuations[observation, [world.grid.row, world.grid.col]]
    return "\n".join([*_text_map(world.grid, row, column), status, ""])


def _text_map(grid: Grid, agent_row: int, agent_column: int) -> list[str]:
    cells = [[chr(code) for code in line] for line in grid.cells.tolist()]
    cells[agent_row][agent_column] = _AGENT
    is_open = ~grid.is_wall
    right = grid.is_blocked[:, :-1, 1] & is_open[:, :-1] & is_open[:, 1:]
    below = grid.is_blocked[:-1, :, 2] & is_open[:-1] & is_open[1:]
    if not (right.any() or below.any()):
        return ["".join(line) for line in cells]
    border = f"+{'-' * (2 * len(cells[0]) - 1)}+"
    lines = [border]
    for row, line in enumerate(cells):
        sides = ["|" if is_wall else " " for is_wall in [*right[row], True]]
        lines.append("|" + "".join(cell + side for cell, side in zip(line, sides, strict=True)))
        if row < len(below) and below[row].any():
            floors = ["-" if is_wall else " " for is_wall in below[row]]
            lines.append("|" + "".join(a + b for a, b in zip(floors, sides, strict=True)))
    return [*lines, border]


class PixelFrames:
    """The map, if there is one, above a gauge for the machine's state and each other variable."""

    def __init__(self, world: World, machine: Machine) -> None:
        self._world = world
        self._states = machine.states + machine.finals
        self._map = Map(world, world.grid) if world.grid else None
        shown = self._map.axes if self._map else ()
        self._values = {
            variable: np.unique(column)
            for variable, column in enumerate(world.valuations.T)
            if variable not in shown
        }
        names = [value_name(world, v, x) for v, values in self._values.items() for x in values]
        self._text_room = max(text_width(name, _TEXT) for name in [*self._states, *names]) * 1.5

    def pixels(self, observation: int, state: int) -> Pixels:
        from PIL import Image

        canvas, board = Canvas(), self._map
        width, top = board.size if board else (0.0, 0.0)
        if board:
            nowhere = np.zeros(board.rows * board.columns, dtype=bool)
            square = int(board.square[observation])
            board.paint(canvas, (0, 0), nowhere, np.arange(len(nowhere)) == square)
            canvas.circle(*board.centre((0, 0), square), 7, TEXT_COLOUR, WHITE)
            top += 8

        gauges = [(self._states[state], state, len(self._states))]
        for variable, values in self._values.items():
            value = self._world.valuations[observation, variable]
            position = int(np.searchsorted(values, value))
            gauges.append((value_name(self._world, variable, value), position, len(values)))
        for row, gauge in enumerate(gauges):
            _paint_gauge(canvas, top + _ROW * (row + 0.5), *gauge)

        width = max(width, _GAUGE + self._text_room + 16)
        png = canvas.finish(width, top + _ROW * len(gauges)).png(_DPI)
        return np.array(Image.open(BytesIO(png)).convert("RGB"))


def _paint_gauge(canvas: Canvas, y: float, text: str, position: int, count: int) -> None:
    step = _GAUGE / count
    canvas.line((step / 2, y), (_GAUGE - step / 2, y), RULE, 2)
    if step > 6:
        for index in range(count):
            canvas.circle(step * (index + 0.5), y, 2, MUTED)
    canvas.circle(step * (position + 0.5), y, 6, BLUE.strong)
    canvas.caption(_GAUGE + 10, y, text, _TEXT)
