"""The syntax tree. A node's kind is its rule or terminal in grammars/rmlang.lark."""

from collections.abc import Iterator, Sequence

from rmlang.diagnostics import Source, Span


class Node:
    """A rule with its children, or a token with its text. A keyword or sign is its own kind."""

    __slots__ = ("children", "end", "kind", "source", "start", "text", "type")
    type: str  # of a token that has been fed to lark: its terminal there

    def __init__(
        self, kind: str, text: str, children: Sequence["Node"], source: Source, start: int, end: int
    ) -> None:
        self.kind = kind
        self.text = text
        self.children = children
        self.source = source
        self.start = start
        self.end = end

    @property
    def span(self) -> Span:
        return Span(self.source, self.start, self.end)

    @property
    def head(self) -> Span:
        """A statement without the block that ends it."""
        return Span(self.source, self.start, self.children[-2].end)

    @property
    def first(self) -> "Node":
        """The first child. Many rules have no other, such as `group` and `require`."""
        return self.children[0]

    @property
    def name(self) -> "Node":
        """The word that a definition declares, that a call calls, or that indices follow."""
        return self.children[0]

    @property
    def arguments(self) -> Sequence["Node"]:
        """What stands between the parentheses of a call."""
        return self.children[1:]

    @property
    def operations(self) -> Iterator[tuple["Node", "Node"]]:
        """Each sign with the operand after it, in a chain such as `a + b - c` or `a < b < c`."""
        return zip(self.children[1::2], self.children[2::2], strict=True)

    @property
    def statements(self) -> Sequence["Node"]:
        """What stands in the block of a world or a machine."""
        return self.children[1].children

    @property
    def string(self) -> str:
        """What stands between the quotes of a STRING."""
        return self.text[1:-1]

    def encloses(self, span: Span | None) -> bool:
        return bool(span and span.source is self.source and self.start <= span.start < self.end)

    def find(self, kind: str) -> "Node | None":
        """The first child of a kind."""
        for child in self.children:
            if child.kind == kind:
                return child
        return None

    def part(self, kind: str) -> "Node | None":
        """The content of an optional part, such as the condition in `when`."""
        wrapper = self.find(kind)
        return wrapper.first if wrapper else None

    def walk(self) -> Iterator["Node"]:
        """This node and all below it, in the order of the text."""
        pending = [self]
        while pending:
            node = pending.pop()
            yield node
            pending.extend(reversed(node.children))
