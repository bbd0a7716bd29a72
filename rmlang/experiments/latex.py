"""A table of results for LaTeX's booktabs."""

import re
import unicodedata
from itertools import groupby

from rmlang.experiments.curves import Curves
from rmlang.experiments.results_table import Table, headline, results_table

_ESCAPES = {
    **{character: f"\\{character}" for character in "#$%&_{}"},
    # At the start of a row, these would be taken for arguments of the last row's end.
    **{character: f"{{{character}}}" for character in "[*"},
    "\\": r"\textbackslash{}",
    "^": r"\textasciicircum{}",
    "~": r"\textasciitilde{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    "`": r"\textasciigrave{}",
    "'": r"\textquotesingle{}",
    '"': r"\texttt{\char34}",
}
_GREEK = "αβγδεζηθικλμνξπρστυφχψωΓΔΘΛΞΠΣΦΨΩ"
_NUMBER = re.compile(r"(± )?(-?(?:\d[\d,]*(?:\.\d+)?|inf))( in [\d,]+ of [\d,]+)?")


def results_latex(curves: Curves) -> str:
    """The table of results. A setting's coordinates and its optimum stand once for all its rows."""
    setting_columns = len(curves.axes) + bool(curves.axes)
    return latex_table(results_table(curves, for_paper=True), headline(curves), setting_columns)


def latex_table(table: Table, comment: str, setting_columns: int) -> str:
    """The first `setting_columns` cells are written once for all the rows that share them."""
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
    escaped = "".join(_ESCAPES.get(letter) or _greek(letter) for letter in text)
    # Two hyphens or commas would join into another sign.
    return re.sub(r"([-,])(?=\1)", r"\1{}", escaped)


def _greek(letter: str) -> str:
    """pdfLaTeX has these letters only in formulas."""
    if letter not in _GREEK:
        return letter
    name = unicodedata.name(letter).split()[-1].replace("LAMDA", "LAMBDA")
    return f"$\\{name.capitalize() if letter.isupper() else name.lower()}$"
