"""Parsing: tokens are fed one by one to lark's interactive LALR parser.

This adds what the grammar cannot say: which words are keywords, which newlines end a statement,
and how to read on after an error.
"""

import unicodedata
from collections.abc import Iterator
from itertools import islice
from typing import Any, cast

from lark import Token, UnexpectedToken

from rmlang import limits
from rmlang.diagnostics import Diagnostic, RmlangError, Source
from rmlang.syntax.grammar import Start, grammar, terminal_names
from rmlang.syntax.lexer import OPERATORS, tokens
from rmlang.syntax.tree import Node

_JOINS_LINES = OPERATORS | {",", "=", "->", ":"}
_DELIMITERS = frozenset(("_END", "(", ")", "[", "]", "{", "}"))


def canonical(source: Source) -> Source:
    """The same text however it was saved: one kind of line end, and composed accents."""
    text = source.text.removeprefix("\ufeff").replace("\r\n", "\n").replace("\r", "\n")
    return Source(source.name, unicodedata.normalize("NFC", text))


def parse(source: Source, start: Start = "spec") -> Node:
    """The tree of a canonical source. Raises with one diagnostic for each faulty statement."""
    parser = _Parser(source, start)
    if tree := parser.advance():
        return Node(start, "", tree.children, source, 0, len(source.text))
    raise RmlangError(islice(parser.errors(), limits.ERRORS_SHOWN))


class _Parser:
    def __init__(self, source: Source, start: Start) -> None:
        self.source = source
        self.start = start
        self.tokens = tokens(source)
        self.position = 0
        self.names = terminal_names()
        self.keywords = frozenset(filter(str.islower, self.names))
        self.lark: Any = grammar().parse_interactive(start=start)
        self.brackets: list[Node] = []  # those open, within which a newline ends nothing
        # The tokens of the current statement and of those around it, without the finished ones.
        # They bring a new parser to the same state.
        self.context: list[Node] = []
        self.statement_starts = [0]  # in `context`, from the outermost block to the innermost

    def errors(self) -> Iterator[Diagnostic]:
        """Once `advance` has stopped: the error there, and those of later statements."""
        from rmlang.syntax import errors

        self.tokens = errors.without_foreign_comments(self.tokens, self.position)
        if unbalanced := errors.unbalanced_brace(self.tokens):
            # Nobody can tell where statements begin, so later errors would be noise.
            diagnostic, shows_at = unbalanced
            yield diagnostic if shows_at <= self.position else self._explain()
            return
        while True:
            yield self._explain()
            resume = errors.end_of_statement(self.tokens, self.position, self.brackets)
            if resume is None or self.start != "spec" or self._advance_from(resume):
                return

    def advance(self) -> Node | None:
        """Parse on to the end and return the tree, or stop at a token that does not fit."""
        tree: Node | None = None
        for position in range(self.position, len(self.tokens)):
            token = self.tokens[position]
            if token.text in self.keywords and token.kind == "NAME" and self._is_keyword(position):
                token = Node(token.text, token.text, (), self.source, token.start, token.end)
            elif token.text == "\n" and self._joins_lines(position):
                continue
            token.type = self.names.get(token.kind, token.kind)
            try:
                tree = self.lark.feed_token(cast("Token", token))
            except UnexpectedToken:
                self.position = position
                return None
            self.context.append(token)
            if token.kind in _DELIMITERS:
                self._track(token)
        return tree

    def _track(self, token: Node) -> None:
        """Keep the brackets and the context up to date, after a delimiter has been read."""
        kind = token.kind
        if kind == "_END":
            del self.context[self.statement_starts[-1] :]
        elif kind in ("(", "[") or (kind == "{" and self.context[-2].kind == ":"):
            self.brackets.append(token)
        elif self.brackets:
            self.brackets.pop()
        elif kind == "{":
            self.statement_starts.append(len(self.context))
        else:
            del self.context[self.statement_starts.pop() : -1]

    def _joins_lines(self, position: int) -> bool:
        """Whether a newline is to be skipped."""
        if self.brackets or (self.context and self.context[-1].kind in _JOINS_LINES):
            return True
        return self.tokens[position + 1].kind == "{"

    def _is_keyword(self, position: int) -> bool:
        """Where a word fits both as a keyword and as a name, the next token decides."""
        word, following = self.tokens[position : position + 2]
        keyword, choices = self.names[word.text], self.lark.choices()
        if keyword not in choices or "NAME" not in choices:
            return keyword in choices
        if following.kind in ("[", "+") and following.start == word.end:
            return False
        terminal = self.names.get(following.kind)
        return (
            terminal in self._after(keyword).choices()
            or terminal not in self._after("NAME").accepts()
        )

    def _after(self, terminal: str) -> Any:
        """A copy of the parser that has read one more word.

        The word begins a phrase and completes none, so the nodes that the two share stay intact.
        """
        trial = self.lark.copy(deepcopy_values=False)
        trial.feed_token(Token(terminal, ""))
        return trial

    def _before_statement(self) -> Any:
        """A new parser, in the state in which the current statement began."""
        parser = grammar().parse_interactive(start=self.start)
        for token in self.context[: self.statement_starts[-1]]:
            parser.feed_token(cast("Token", token))
        return parser

    def _explain(self) -> Diagnostic:
        from rmlang.syntax.errors import explain

        statement = [*self.context[self.statement_starts[-1] :], self.tokens[self.position]]
        expected, starters = (
            {kind for kind, terminal in self.names.items() if terminal in terminals}
            for terminals in (self.lark.accepts(), self._before_statement().choices())
        )
        start = statement[0].start
        return explain(self.tokens, self.position, self.brackets, start, expected, starters)

    def _advance_from(self, position: int) -> bool:
        """Forget the faulty statement and parse on. Returns whether the rest has no error."""
        self.lark = self._before_statement()
        del self.context[self.statement_starts[-1] :]
        self.brackets.clear()
        self.position = position
        return self.advance() is not None
