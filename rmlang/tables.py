"""Tables whose cells are text."""

from collections.abc import Sequence
from typing import NamedTuple

_GUTTER = "   "


class Table(NamedTuple):
    header: Sequence[str]
    rows: Sequence[Sequence[str]]
    align: str  # `l` or `r` for each column

    def text(self) -> str:
        """The table in aligned columns. No cell is ever cut short or wrapped."""
        from rich.cells import cell_len

        lines = [self.header, *self.rows]
        widths = [max(map(cell_len, column)) for column in zip(*lines, strict=True)]

        def pad(text: str, width: int, side: str) -> str:
            padding = " " * (width - cell_len(text))
            return padding + text if side == "r" else text + padding

        title, *body = (_GUTTER.join(map(pad, line, widths, self.align)).rstrip() for line in lines)
        rule = "─" * (sum(widths) + len(_GUTTER) * (len(widths) - 1))
        return "\n".join([title, rule, *body])
