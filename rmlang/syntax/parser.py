"""Feeding tokens to lark's parser: soft keywords, line joining and recovery from errors."""

import unicodedata
from collections.abc import Iterator
from copy import copy
from itertools import chain, islice
from typing import Any, cast

from lark import Token, UnexpectedToken

from rmlang import limits
from rmlang.diagnostics import Diagnostic, RmlangError, Source
from rmlang.syntax.grammar import Start, grammar, terminal_names
from rmlang.syntax.lexer import OPERATORS, tokens
from rmlang.syntax.tree import Node, ParseFailure

_JOINS_LINES = OPERATORS | {",", "=", "->", ":"}


def canonical(source: Source) -> Source:
    """The same text however it was saved: one kind of line end, and composed accents."""
    text = source.text.removeprefix("\ufeff").replace("\r\n", "\n").replace("\r", "\n")
    return Source(source.name, unicodedata.normalize("NFC", text))


def parse(source: Source, start: Start = "spec") -> Node:
    """The tree of a canonical source. Raises with one diagnostic for each faulty statement."""
    return _Parser(source, start).run()


class _Parser:
    def __init__(self, source: Source, start: Start) -> None:
        self.source = source
        self.start = start
        self.tokens = tokens(source)
        self.position = 0
        self.brackets: list[Node] = []  # those open, within which a newline ends nothing
        self.names = terminal_names()
        self.keywords = frozenset(filter(str.islower, self.names))
        self.lark = grammar().parse_interactive(start=start).parser_state
        self.states: list[Any] = self.lark.state_stack
        self.values: list[Any] = self.lark.value_stack
        self.dry_run = copy(self.lark.parse_conf)  # builds no nodes, so it spoils none
        self.dry_run.callbacks = {}

    def run(self) -> Node:
        if not self._advance():
            raise RmlangError(islice(self._errors(), limits.ERRORS_SHOWN))
        return Node(self.start, "", self.values[-1].children, self.source, 0, len(self.source.text))

    def _errors(self) -> Iterator[Diagnostic]:
        from rmlang.syntax import errors

        self.tokens = errors.without_foreign_comments(self.tokens, self.position)
        if unbalanced := errors.unbalanced_brace(self.tokens):
            # Nobody can tell where statements begin, so later errors would be noise.
            diagnostic, shows_at = unbalanced
            yield diagnostic if shows_at <= self.position else errors.explain(self._failure())
            return
        while True:
            yield errors.explain(self._failure())
            resume = errors.end_of_statement(self.tokens, self.position, self.brackets)
            if resume is None or self.start != "spec" or self._advance_from(resume):
                return

    def _advance(self) -> bool:
        """Parse on to the end (True), or to a token that does not fit."""
        for position in range(self.position, len(self.tokens)):
            token = self.tokens[position]
            if token.text in self.keywords and token.kind == "NAME" and self._is_keyword(position):
                token = Node(token.text, token.text, (), self.source, token.start, token.end)
            elif token.text == "\n" and self._joins_lines(position):
                continue
            kind = token.kind
            token.type = self.names.get(kind, kind)
            try:
                self.lark.feed_token(cast("Token", token), kind == "$END")
            except UnexpectedToken:
                self.position = position
                return False
            if kind in ("(", "[") or (kind == "{" and self.tokens[position - 1].kind == ":"):
                self.brackets.append(token)
            elif self.brackets and kind in (")", "]", "}"):
                self.brackets.pop()
        return True

    def _joins_lines(self, position: int) -> bool:
        """Whether a newline is to be skipped."""
        if self.brackets:
            return True
        top = self.values[-1] if self.values else None
        if type(top) is Node and top.kind in _JOINS_LINES:
            return True
        return self.tokens[position + 1].kind == "{"

    def _is_keyword(self, position: int) -> bool:
        """Where a word fits both as a keyword and as a name, the next token decides."""
        word, following = self.tokens[position : position + 2]
        if not self._allows(word.text) or not self._allows("NAME"):
            return self._allows(word.text)
        if following.kind in ("[", "+") and following.start == word.end:
            return False
        return self._fits(word.text, following.kind) or not self._fits("NAME", following.kind)

    def _allows(self, kind: str, depth: int = -1) -> bool:
        """Whether the state above so many values of the stack has a move on this token."""
        return self.names[kind] in self.lark.parse_conf.states[self.states[depth]]

    def _fits(self, *kinds: str) -> bool:
        """Whether these tokens could come next."""
        trial = self.lark.copy(deepcopy_values=False)
        trial.parse_conf = self.dry_run
        try:
            for kind in kinds:
                trial.feed_token(Token(self.names.get(kind, kind), ""), kind == "$END")
        except UnexpectedToken:
            return False
        return True

    def _failure(self) -> ParseFailure:
        depth = self._statement_depth()
        read = chain(*([v] if type(v) is Node else v.children for v in self.values[depth:]))
        return ParseFailure(
            self.tokens,
            self.position,
            statement_start=next(read, self.tokens[self.position]).start,
            expected=set(filter(self._fits, self.names)),
            starters={kind for kind in self.names if self._allows(kind, depth)},
            brackets=self.brackets,
        )

    def _statement_depth(self) -> int:
        """How many values of the stack lie below the statement being read."""
        closed = 0
        for depth in range(len(self.values), 0, -1):
            kind = getattr(self.values[depth - 1], "kind", None)
            if kind == "}":
                closed += 1
            elif kind == "{" and closed:
                closed -= 1
            elif kind in ("_END", "{") and not closed and self._allows("_END", depth):
                return depth
        return 0

    def _advance_from(self, position: int) -> bool:
        """Forget the faulty statement, and parse on."""
        depth = self._statement_depth()
        del self.values[depth:], self.states[depth + 1 :]
        self.brackets.clear()
        self.position = position
        return self._advance()
