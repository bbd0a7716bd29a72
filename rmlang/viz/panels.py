"""Views made of boards: a world's map, and the product or a policy with a panel for each state.

Variables that a board does not show split a machine state's panel into one for each valuation.
"""

import re
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from math import ceil
from typing import NamedTuple

import numpy as np

from rmlang import limits
from rmlang.analysis.mdp import product_mdp
from rmlang.arrays import Bools, Int64s
from rmlang.diagnostics import did_you_mean, error, spell_list
from rmlang.ir.state_names import covers
from rmlang.ir.world import Grid
from rmlang.logic.expression_text import value_text
from rmlang.model.rows import reachable
from rmlang.model.task import Task
from rmlang.model.world import World
from rmlang.viz.boards import Board, Chart, Map, value_name
from rmlang.viz.canvas import Canvas, Point
from rmlang.viz.edge_text import edge_lines
from rmlang.viz.heatmap import Heatmap
from rmlang.viz.legend import Entry, Symbol, paint_legend
from rmlang.viz.rendering import Drawing
from rmlang.viz.theme import (
    FAINT,
    GREY,
    MUTED,
    RULE,
    SHADE,
    TEXT_COLOUR,
    WHITE,
    Line,
    hue,
    text_width,
)

Where = Mapping[str, object]

_ANY = "? (any action)"
_GAP = 20
_PAGE_WIDTH = 700
_TITLE, _SUBTITLE, _NOTE = 13.0, 10.0, 10.0
_HEADINGS = {
    "up": (0, -1), "right": (1, 0), "down": (0, 1), "left": (-1, 0),
    "north": (0, -1), "east": (1, 0), "south": (0, 1), "west": (-1, 0),
}  # fmt: skip
_ARROW = ((-7, -0.9), (1, -0.9), (0.2, -4), (7.5, 0), (0.2, 4), (1, 0.9), (-7, 0.9))


class _Panel(NamedTuple):
    machine_state: int
    heading: list[Line]
    states: Int64s  # of the product
    squares: Int64s  # of each of those


def world_map(world: World, grid: Grid) -> Drawing:
    board, canvas = Map(world, grid), Canvas()
    reached = _mask(board, board.square)
    board.paint(canvas, (0, 0), ~reached, np.zeros_like(reached))
    board.paint_starts(canvas, (0, 0), reached)
    width, height = board.size
    legend = board.legend + _unreached_entry(board, [reached])
    return canvas.finish(*paint_legend(canvas, legend, height, width))


def product_maps(task: Task, grid: Grid, where: Where) -> Drawing:
    """The cells that each machine state can be in, above the edges that leave it."""
    board = Map(task.world, grid)
    panels = _panels(task, board, where)
    notes = [edge_lines(task.machine, panel.machine_state) for panel in panels]
    return _draw_panels(task, board, panels, notes, None, [])


def policy_panels(
    task: Task, policy: Int64s, where: Where, visits: Int64s | None = None
) -> Drawing:
    """A board for each machine state, with the policy's actions over any visit counts.

    `policy` and `visits` are over the product's states. A negative action is any of them.
    """
    world = task.world
    board = Map(world, world.grid) if world.grid else Chart(world)
    panels = _panels(task, board, where)
    shown = np.concatenate([panel.states for panel in panels])
    visited = _visited(task, policy)
    names = dict(enumerate(world.actions)) | dict.fromkeys(policy[policy < 0].tolist(), _ANY)
    symbols, legend = _action_symbols(names, np.unique(policy[shown]).tolist())
    if not visited[shown].all():
        sample = next(iter(symbols.values()))
        legend.append(Entry([partial(sample, False)], "not visited under this policy"))

    def symbol_of(state: int) -> Symbol:
        return partial(symbols[int(policy[state])], bool(visited[state]))

    machine = task.machine  # the names of a goal's states say nothing, but their edges do
    has_goal = any(part.from_goal for part in machine.parts or (machine,))
    notes = [edge_lines(machine, p.machine_state) if has_goal else [] for p in panels]
    if visits is None:
        return _draw_panels(task, board, panels, notes, symbol_of, legend)
    heat = Heatmap(visits)
    return _draw_panels(task, board, panels, notes, symbol_of, legend + heat.legend(), heat)


def _panels(task: Task, board: Board, where: Where) -> list[_Panel]:
    world = task.world
    machine_state, observation = np.divmod(task.product.states, world.observation_count)
    rest = [variable for variable in range(len(world.variables)) if variable not in board.axes]
    keys = np.column_stack([machine_state, world.valuations[:, rest][observation]])
    chosen = np.flatnonzero(_matching(task, rest, keys, where))
    kinds, kind = np.unique(keys[chosen], axis=0, return_inverse=True)

    subject = f"the drawing of `{task.machine.name}` in `{world.name}`"
    splits = list(_where_names(task, rest))
    hint = f"draw fewer panels with --where NAME=VALUE, where NAME is {spell_list(splits, 'or')}"
    limits.DRAWN_PANELS.require(len(kinds), subject, hint=hint)
    limits.DRAWN_SQUARES.require(len(kinds) * board.rows * board.columns, subject, hint=hint)

    panels = []
    for index, (q, *values) in enumerate(kinds.tolist()):
        heading = [Line(task.machine.states[q], TEXT_COLOUR, _TITLE)]
        for name in map(partial(value_name, world), rest, values):
            heading.append(Line(name, MUTED, _SUBTITLE))
        states = chosen[kind.ravel() == index]
        squares = board.square[observation[states]]
        panels.append(_Panel(q, heading, states, squares))
    return panels


def _where_names(task: Task, rest: list[int]) -> dict[str, tuple[int, Callable[[int], str]]]:
    """Each name that `where` takes, with its column of the keys and the text of a value there."""
    machine, world = task.machine, task.world

    def of_machine(variable: int, state: int) -> str:
        return value_text(machine.values[state][variable], machine.variables[variable].type)

    def of_world(variable: int, value: int) -> str:
        return value_text(value, world.variables[variable].type)

    names: dict[str, tuple[int, Callable[[int], str]]] = {"state": (0, machine.state_name)}
    for number, variable in enumerate(machine.variables):
        names.setdefault(variable.name, (0, partial(of_machine, number)))
    for column, number in enumerate(rest, 1):
        names[world.variables[number].name] = column, partial(of_world, number)
    return names


def _matching(task: Task, rest: list[int], keys: Int64s, where: Where) -> Bools:
    """Which rows of `keys`, a machine state and the values of `rest`, agree with `where`."""
    columns, chosen = _where_names(task, rest), np.ones(len(keys), dtype=bool)
    for name, wanted in where.items():
        if name not in columns:
            hint = did_you_mean(name, columns) or f"they differ in: {', '.join(columns)}"
            raise error("no-such-panel", f"the panels do not differ in `{name}`", hint=hint)
        column, spell = columns[name]
        texts = {value: spell(value) for value in np.unique(keys[chosen, column]).tolist()}
        text = str(wanted).lower() if isinstance(wanted, bool | np.bool_) else str(wanted).strip()
        # As in a test, a state's name may leave out values and parts.
        matches = covers if name == "state" else str.__eq__
        if not (values := [value for value, spelt in texts.items() if matches(text, spelt)]):
            known = list(dict.fromkeys(texts.values()))
            hint = f"`{name}` can be {', '.join(known[:12])}{', …' * (len(known) > 12)}"
            raise error("no-such-panel", f"no panel has {name}={text}", hint=hint)
        chosen &= np.isin(keys[:, column], values)
    return chosen


def _draw_panels(
    task: Task,
    board: Board,
    panels: list[_Panel],
    notes: Sequence[list[str]],
    symbol_of: Callable[[int], Symbol] | None,
    legend: list[Entry],
    heat: Heatmap | None = None,
) -> Drawing:
    """The panels in rows above a legend. Each is a heading, the board, and its notes."""
    canvas = Canvas()
    widths = [text_width(line.text, line.size or 0) for panel in panels for line in panel.heading]
    widths += [text_width(note, _NOTE) for lines in notes for note in lines]
    above = 8 + 13 * len(panels[0].heading)
    width = max(board.size[0], *widths) + _GAP
    height = above + board.size[1] + 14 * max(map(len, notes)) + _GAP
    across = _panels_across(len(panels), width, height)

    reached = [_mask(board, panel.squares) for panel in panels]
    for index, panel in enumerate(panels):
        left, top = index % across * width, index // across * height
        corner: Point = (left, top + above)
        for row, line in enumerate(panel.heading):
            canvas.caption(left, top + 8 + 13 * row, line.text, line.size or 0, line.colour)
        if heat:
            for state, square in zip(panel.states.tolist(), panel.squares.tolist(), strict=True):
                heat.paint(state, canvas, *board.centre(corner, square))
        board.paint(canvas, corner, ~reached[index], reached[index] & (symbol_of is not None))
        if isinstance(board, Map):
            starts = panel.squares[task.product.start[panel.states] > 0]
            board.paint_starts(canvas, corner, _mask(board, starts))
        if symbol_of:
            for state, square in zip(panel.states.tolist(), panel.squares.tolist(), strict=True):
                symbol_of(state)(canvas, *board.centre(corner, square))
        for row, note in enumerate(notes[index]):
            canvas.caption(left, corner[1] + board.size[1] + 13 + 14 * row, note, _NOTE)

    bottom = ceil(len(panels) / across) * height - _GAP + 4 * any(notes)
    legend = board.legend + legend + _unreached_entry(board, reached)
    return canvas.finish(*paint_legend(canvas, legend, bottom, across * width - _GAP))


def _panels_across(count: int, width: float, height: float) -> int:
    """How many panels go in a row, for a picture about twice as wide as tall and with few gaps."""

    def cost(across: int) -> float:
        down = ceil(count / across)
        shape = across * width / (down * height) / 2
        overhang = max(1, across * width / _PAGE_WIDTH)
        return max(shape, 1 / shape) * overhang * (across * down / count) ** 4

    return min(range(1, count + 1), key=cost)


def _visited(task: Task, policy: Int64s) -> Bools:
    """The states that the policy can reach from the start."""
    mdp = product_mdp(task.product)
    chosen = np.resize(policy, mdp.size)[:, None]  # All actions of the restart are alike.
    rows = mdp.with_rows(mdp.row_of(np.where(chosen < 0, np.arange(mdp.actions), chosen))).rows
    return reachable(rows, mdp.actions, np.flatnonzero(task.product.start))[: len(policy)]


def _action_symbols(
    actions: dict[int, str], used: list[int]
) -> tuple[dict[int, Callable[[bool, Canvas, float, float], None]], list[Entry]]:
    """An arrow for each action that is named as a direction, and a badge for any other."""
    badged = [action for action in used if actions[action] not in _HEADINGS]
    marks = [_mark(actions[action]) for action in badged]
    if len(set(marks)) < len(marks):
        marks = [str(action) for action in badged]
    symbols: dict[int, Callable[[bool, Canvas, float, float], None]] = {
        action: partial(_paint_arrow, _HEADINGS[actions[action]])
        for action in used
        if action not in badged
    }
    for index, (action, mark) in enumerate(zip(badged, marks, strict=True)):
        symbols[action] = partial(_paint_badge, mark, index)
    unnamed = [
        action for action, mark in zip(badged, marks, strict=True) if mark != actions[action]
    ]
    return symbols, [Entry([partial(symbols[action], True)], actions[action]) for action in unnamed]


def _mark(action: str) -> str:
    """The text of an action's badge: `P` for `pickup`, and `12` for `arm[12]`."""
    return ",".join(re.findall(r"\d+", action)) or action[:1].upper()


def _paint_arrow(heading: Point, strong: bool, canvas: Canvas, x: float, y: float) -> None:
    dx, dy = heading
    points = [(x + along * dx - side * dy, y + along * dy + side * dx) for along, side in _ARROW]
    canvas.polygon(points, TEXT_COLOUR if strong else FAINT)


def _paint_badge(mark: str, index: int, strong: bool, canvas: Canvas, x: float, y: float) -> None:
    colour = hue(index)
    canvas.circle(x, y, 7.2, colour.strong if strong else colour.tint)
    canvas.text(x, y, mark, 9.5 if len(mark) < 3 else 7, WHITE if strong else colour.strong)


def _unreached_entry(board: Board, reached: Sequence[Bools]) -> list[Entry]:
    def paint(canvas: Canvas, x: float, y: float) -> None:
        canvas.rectangle(x - 10, y - 10, 20, 20, RULE)
        canvas.rectangle(x - 9.3, y - 9.3, 18.6, 18.6, SHADE)

    is_seen = np.logical_and.reduce(reached)
    if isinstance(board, Map):
        # Tiles and walls hide the shade.
        is_seen[[square for square, colour in board.hues.items() if colour != GREY]] = True
        is_seen |= ~board.is_open
    return [] if is_seen.all() else [Entry([paint], "never reached")]


def _mask(board: Board, squares: Int64s) -> Bools:
    mask = np.zeros(board.rows * board.columns, dtype=bool)
    mask[squares] = True
    return mask
