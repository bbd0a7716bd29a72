"""A spec's files: the one that was named, those that it imports, and its maps."""

import os
from collections.abc import Callable, Sequence
from functools import lru_cache
from pathlib import Path

from rmlang import limits
from rmlang.check.report import Report
from rmlang.diagnostics import Source, Span, error
from rmlang.files import shipped_specs
from rmlang.syntax.parser import canonical, parse
from rmlang.syntax.tree import Node

Reader = Callable[[Path, Span | None], Source]
# A sweep loads the same files for each setting. The trees of long ones would be too large to keep.
_SHORT, _parse_once = 50_000, lru_cache(8)(parse)


class Files:
    """The syntax trees of a spec and its imports. Each file is read once."""

    def __init__(self, source: Source, read: Reader, report: Report) -> None:
        self._read = read
        self._report = report
        self._sources = {os.path.realpath(source.name): canonical(source)}
        self._trees: list[Node] = []  # a file comes after all that it imports
        self._imported: dict[str, set[str]] = {}  # by the name of a file: all that it brings in
        self._visit(self.sources[0], [])
        self.root = self._trees[-1]

    @property
    def sources(self) -> tuple[Source, ...]:
        return tuple(self._sources.values())

    def definitions(self, *kinds: str) -> list[Node]:
        return [node for tree in self._trees for node in tree.children if node.kind in kinds]

    def visible_in(self, source: Source, kind: str) -> list[Node]:
        """The definitions of one file, and of all that it imports."""
        files = {source.name, *self._imported[source.name]}
        return [node for node in self.definitions(kind) if node.source.name in files]

    def not_overridden(self, definitions: Sequence[Node]) -> list[Node]:
        """The definitions that count: one in an importing file overrides those of its imports."""
        files = {node.source.name for node in definitions}
        overridden = set().union(*(self._imported[name] for name in files))
        return [node for node in definitions if node.source.name not in overridden]

    def read_beside(self, string: Node) -> Source:
        """The file that a STRING names, relative to the file in which it stands."""
        return self._source(_beside(string), string)

    def _source(self, path: Path, string: Node) -> Source:
        identity = os.path.realpath(path)
        if identity not in self._sources:
            self._sources[identity] = canonical(self._read(path, string.span))
        return self._sources[identity]

    def _visit(self, source: Source, importers: list[Source]) -> None:
        imported = self._imported[source.name] = set()
        tree = (_parse_once if len(source.text) <= _SHORT else parse)(source)
        chain = [*importers, source]
        for string in (node.first for node in tree.children if node.kind == "import"):
            with self._report:
                other = self._source(_import_path(string), string)
                if other in chain:
                    cycle = [file.name for file in (*chain[chain.index(other) :], other)]
                    message = "these imports go round in a circle"
                    witness, hint = " imports ".join(cycle), "move what both need to a third file"
                    raise error("import-cycle", message, string.span, witness=witness, hint=hint)
                if other.name not in self._imported:
                    limits.IMPORT_DEPTH.require(len(chain), "this import", string.span)
                    self._visit(other, chain)
                imported |= {other.name, *self._imported[other.name]}
        self._trees.append(tree)


def _beside(string: Node) -> Path:
    if not string.string.isprintable() or not string.string:
        raise error("unreadable", "this is not the name of a file", string.span)
    return Path(string.source.name).parent / string.string


def _import_path(string: Node) -> Path:
    """The file to import: the one beside the importer, or else the shipped spec of its name."""
    path = _beside(string)
    is_importer = os.path.realpath(path) == os.path.realpath(string.source.name)
    if os.path.isfile(path) and not is_importer:  # noqa: PTH113 (Path.is_file can raise)
        return path
    return shipped_specs().get(string.string.removesuffix(".rm"), path)
