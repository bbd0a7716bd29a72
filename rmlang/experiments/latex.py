"""Text and tables in LaTeX."""

import re
import unicodedata
from itertools import groupby

from rmlang.tables import Table

# The signs that mean something to LaTeX, and the Greek letters that pdfLaTeX has only in formulas.
# The other Greek capitals look like Latin ones.
ESCAPES = {
    **{sign: f"\\{sign}" for sign in "#$%&_{}"},
    "^": r"\textasciicircum{}",
    "~": r"\textasciitilde{}",
    "`": r"\textasciigrave{}",
    '"': r"\texttt{\char34}",
    **{
        letter: f"$\\{case(unicodedata.name(letter).split()[-1].replace('LAMDA', 'LAMBDA'))}$"
        for letters, case in (("αβγδεζηθικλμνξπρστυφχψω", str.lower), ("ΓΔΘΛΞΠΣΥΦΨΩ", str.title))
        for letter in letters
    },
}
_IN_A_TABLE = ESCAPES | {
    # At the start of a row, these would be taken for arguments of the last row's end.
    **{sign: f"{{{sign}}}" for sign in "[*"},
    "\\": r"\textbackslash{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    "'": r"\textquotesingle{}",
}
_NUMBER = re.compile(r"(± )?(-?(?:\d[\d,]*(?:\.\d+)?|inf))( in [\d,]+ of [\d,]+)?")


def latex_table(table: Table, comment: str, setting_columns: int) -> str:
    """A booktabs table. The first `setting_columns` cells stand once for all their rows."""
    lines = [f"% {comment}", rf"\begin{{tabular}}{{{table.align}}}", r"\toprule"]
    lines.append(_line([_text(name) for name in table.header]))
    for _, rows in groupby(table.rows, lambda row: row[:setting_columns]):
        lines.append(r"\midrule")
        for number, row in enumerate(rows):
            cells = [_cell(*each) for each in zip(row, table.align, strict=True)]
            if number:
                cells[:setting_columns] = [""] * setting_columns
            lines.append(_line(cells))
    return "\n".join([*lines, r"\bottomrule", r"\end{tabular}", ""])


def _line(cells: list[str]) -> str:
    return " & ".join(cells) + r" \\"


def _cell(text: str, side: str) -> str:
    if side == "r" and (number := _NUMBER.fullmatch(text)):
        digits = number[2].replace(",", "{,}").replace("inf", r"\infty")
        sign = r"\pm " if number[1] else ""
        return f"${sign}{digits}${number[3] or ''}"
    return _text(text)


def _text(text: str) -> str:
    escaped = "".join(_IN_A_TABLE.get(letter, letter) for letter in text)
    # Two hyphens or commas would join into another sign.
    return re.sub(r"([-,])(?=\1)", r"\1{}", escaped)
