"""Where a move on a grid lands."""

from functools import lru_cache

import numpy as np

from rmlang.arrays import Int64s
from rmlang.check.maps import STEPS
from rmlang.check.scope import Scope
from rmlang.diagnostics import error
from rmlang.ir.expressions import Expression, Lookup, Read
from rmlang.ir.world import Grid
from rmlang.syntax.tree import Node


def landing(direction: Expression, at: Node, scope: Scope) -> tuple[Grid, Lookup, Lookup, Lookup]:
    """The grid, and the `row`, `col` and `cell` after a move in this direction."""
    if scope.context.grid is None:
        raise error("no-grid", "this needs a world with a `grid`", at.span)
    grid, span = scope.context.grid.get(at), at.span
    place = Read(grid.row, False, "int", span), Read(grid.col, False, "int", span), direction
    rows, columns, cells = _tables(grid)
    row, column = Lookup(rows, place, "int", span), Lookup(columns, place, "int", span)
    return grid, row, column, Lookup(cells, place, "cell", span)


@lru_cache(maxsize=1)
def _tables(grid: Grid) -> tuple[Int64s, Int64s, Int64s]:
    """The row, the column and the character after a move, by row, column and direction."""
    row, column, direction = np.ix_(*map(np.arange, grid.is_blocked.shape))
    steps = np.array(STEPS)
    rows = row + steps[direction, 0] * ~grid.is_blocked
    columns = column + steps[direction, 1] * ~grid.is_blocked
    return rows, columns, grid.cells[rows, columns]
