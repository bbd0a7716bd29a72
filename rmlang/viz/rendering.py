"""A picture as DOT, and its rendering by the Graphviz that pygraphviz bundles."""

import json
import os
import sys
import tempfile
import threading
from collections.abc import Callable, Iterable
from functools import cache
from html import escape
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from attrs import field, frozen

from rmlang.diagnostics import bad_option, error
from rmlang.files import write_atomically

FORMATS = ("svg", "png", "pdf", "dot", "tex")
_PNG_DPI = 192
_PNG_INCHES = 30  # a larger picture is scaled down, to bound its memory
_graphviz = threading.Lock()  # it keeps global state


@frozen
class Drawing:
    """A picture. It shows itself in a notebook."""

    dot: str = field(repr=False)  # with every position
    _tikz: Callable[[], str] | None = field(default=None, repr=False, eq=False)

    def save(
        self, path: str | os.PathLike[str], inputs: Iterable[str | os.PathLike[str]] = ()
    ) -> None:
        """Write SVG, PNG, PDF, DOT or TikZ, as the suffix says. None of `inputs` is overwritten."""
        kind = format_of(path)
        if kind in ("dot", "tex"):
            content = (self.dot if kind == "dot" else self.tikz()).encode()
        else:
            content = self.png() if kind == "png" else _render(self.dot, kind)
        with write_atomically(path, inputs) as file:
            file.write(content)

    def svg(self) -> str:
        """One `<svg>` element, which can stand inside a web page."""
        document = _render(self.dot, "svg").decode()
        return document[document.index("<svg") :]

    def png(self, dpi: int = _PNG_DPI) -> bytes:
        return _render(self.dot, "png", dpi=dpi, size=f"{_PNG_INCHES},{_PNG_INCHES}")

    def tikz(self) -> str:
        """One `tikzpicture`, to `\\input` in a paper. Only graphs have one."""
        if self._tikz is None:
            hint = "save it as .pdf, and use \\includegraphics"
            raise error("no-tikz", "maps and charts have no TikZ form; only graphs do", hint=hint)
        return self._tikz()

    def _repr_svg_(self) -> str:
        return self.svg()


def _render(dot: str, kind: str, program: str | None = None, **attributes: object) -> bytes:
    """The graph in a format of Graphviz's. Without a layout `program`, it keeps its positions."""
    from pygraphviz import AGraph

    with _graphviz:
        _load_fonts()
        graph = AGraph(string=dot)
        graph.graph_attr.update(attributes)
        graph.has_layout = program is None
        content: bytes = graph.draw(format=kind, prog=program)
    return content


def graphviz_layout(dot: str) -> dict[str, Any]:
    """Where `dot` puts everything, in Graphviz's JSON form."""
    layout: dict[str, Any] = json.loads(_render(dot, "json", "dot"))
    return layout


def format_of(path: str | os.PathLike[str]) -> str:
    kind = Path(path).suffix.lower().removeprefix(".")
    if kind not in FORMATS:
        endings = ", ".join(f".{known}" for known in FORMATS)
        raise bad_option(f"{path} does not end in one of {endings}")
    return kind


@cache
def _load_fonts() -> None:
    """Start the bundled fontconfig on settings of our own.

    A bare container has no fonts but matplotlib's. Starting also prints complaints about the
    templates of any newer Linux, which it does not even use, so stderr is shut for that moment.
    """
    from pygraphviz import AGraph

    matplotlib = find_spec("matplotlib")
    if sys.platform != "linux" or "FONTCONFIG_FILE" in os.environ or matplotlib is None:
        return
    shipped = Path(str(matplotlib.origin)).parent / "mpl-data" / "fonts" / "ttf"
    with tempfile.NamedTemporaryFile("w", encoding="utf-8") as settings:
        settings.write(_FONT_SETTINGS.format(shipped=escape(str(shipped))))
        settings.flush()
        os.environ["FONTCONFIG_FILE"] = settings.name
        stderr = os.dup(2)
        try:
            with Path(os.devnull).open("wb") as nowhere:
                os.dup2(nowhere.fileno(), 2)
            AGraph(string="graph { a }").draw(format="svg", prog="dot")
        finally:
            os.dup2(stderr, 2)
            os.close(stderr)
            del os.environ["FONTCONFIG_FILE"]


_FONT_SETTINGS = """<fontconfig>
  <dir>/usr/share/fonts</dir> <dir>/usr/local/share/fonts</dir>
  <dir prefix="xdg">fonts</dir> <dir>~/.fonts</dir> <dir>{shipped}</dir>
  <cachedir prefix="xdg">fontconfig</cachedir>
  <config><rescan><int>0</int></rescan></config>
  <match target="font"><edit name="hinting"><bool>false</bool></edit></match>
</fontconfig>"""
