"""Syntax errors: the message for a token that does not fit, and where parsing goes on."""

import re
from collections.abc import Sequence

from rmlang.diagnostics import Diagnostic, Note, Span, spell_list
from rmlang.syntax.lexer import OPERATORS, RESERVED
from rmlang.syntax.syntax_hints import COMMENT_HINT, is_within_edge, statement_hint, token_hint
from rmlang.syntax.tree import Node

_CLOSERS = {"(": ")", "[": "]", "{": "}"}
_DESCRIPTIONS = {
    "NAME": "a name",
    "STRING": "text in double quotes",
    "MAP": 'a map between `"""`',
    "_END": "the end of the line",
    "$END": "the end of the text",
}
_GOES_ON = ("and", "or", ",", "&", "|", "&&", "||", "+")
_CONTINUATIONS = OPERATORS | {"not", "[", "(", "'"}


def explain(
    tokens: Sequence[Node], position: int, brackets: Sequence[Node],
    statement_start: int, expected: set[str], starters: set[str],
) -> Diagnostic:  # fmt: skip
    """The error for the token at `position`, where the `expected` kinds would have fitted.

    `brackets` are open, and `starters` are the kinds that can begin a statement of this block.
    """
    token = tokens[position]
    text = token.source.text
    if bracket := _left_open(tokens, position, brackets):
        hint: str | None = f"close it with `{_CLOSERS[bracket.kind]}`"
        message = f"this `{bracket.kind}` is never closed"
        return Diagnostic("unclosed", message, bracket.span, hint=hint)
    if token.text in ('"', '"""'):
        what = "this text has no closing quote" if token.text == '"' else "this map never ends"
        return Diagnostic("unclosed", what, token.span, hint=f"close it with `{token.text}`")

    line_end = text.find("\n", token.start)
    before = text[max(statement_start, token.start - 200) : token.start]
    after = text[token.start : line_end if line_end >= 0 else None][:200]
    hint = token_hint(before, after, expected, starters) or statement_hint(before + after, starters)
    if not hint and (slashes := re.search(r"\s(//) *[^\W\d].*\Z", before)):
        start = token.start - len(before) + slashes.start(1)
        span = Span(token.source, start, start + 2)
        return Diagnostic("syntax", "`//` divides integers", span, hint=COMMENT_HINT)
    if not hint and (word := _reserved_name(tokens, position, statement_start, expected)):
        message = f"`{word.text}` is a reserved word, so it cannot be a name"
        hint = f"choose another name, such as `{word.text}_`"
        return Diagnostic("reserved-word", message, word.span, hint=hint)

    found = _DESCRIPTIONS.get(token.kind, "") if token.text in ("\n", "") else _quoted(token)
    if token.kind == "STRAY":
        return Diagnostic("syntax", f"{found} has no meaning in a spec", token.span, hint=hint)
    if token.start == statement_start and "_END" in starters:
        message = f"a statement {_place(starters)} cannot start with {found}"
    else:
        message = f"expected {_describe(expected)}, but found {found}"
    return Diagnostic("syntax", message, token.span, hint=hint)


def _reserved_name(
    tokens: Sequence[Node], position: int, statement_start: int, expected: set[str]
) -> Node | None:
    """A reserved word at or just before the faulty token that was meant as a name."""
    previous, token = tokens[position - 1], tokens[position]
    if token.text not in RESERVED:
        is_source = token.kind == "->" and previous.start == statement_start
        return previous if is_source and previous.text in RESERVED else None
    if token.start == statement_start:
        return token if tokens[position + 1].kind == "->" else None
    return token if "NAME" in expected and "NUMBER" not in expected else None


def _quoted(token: Node) -> str:
    if token.kind == "MAP":
        return "a map"
    return f"`{token.text[:40]}`" if token.text.isprintable() else f"U+{ord(token.text[0]):04X}"


def _place(starters: set[str]) -> str:
    if is_within_edge(starters):
        return "among an edge's outcomes"
    places = {"world": "outside a world or machine", "label": "in a world", "stay": "in a rule",
              "states": "in a machine", "expect": "in a test"}  # fmt: skip
    return next(place for keyword, place in places.items() if keyword in starters)


def _describe(expected: set[str]) -> str:
    if "NUMBER" in expected:
        return "an expression"
    is_in_expression = bool(expected & {"until", "**"})
    if is_in_expression:
        expected = expected - (_CONTINUATIONS - {"else"})
    elif len(expected) > 1 and "NAME" not in expected:
        expected = expected - {"[", "+"}
    if "_END" in expected:
        expected = expected - {"}", "$END"}
    order = sorted(expected, key=lambda kind: (kind in _DESCRIPTIONS, kind))
    described = [_DESCRIPTIONS.get(kind, f"`{kind}`") for kind in order]
    return spell_list(["an operator"] * is_in_expression + described, "or")


def _left_open(tokens: Sequence[Node], position: int, brackets: Sequence[Node]) -> Node | None:
    """The innermost open bracket, if the error comes from reading on past its last line."""
    token = tokens[position]
    if not brackets:
        return None
    if token.kind == "$END":
        return brackets[-1]
    if "\n" not in token.source.text[brackets[-1].start : token.start]:
        return None
    return None if _closing(tokens, position, brackets[-1:]) else brackets[-1]


def _closing(tokens: Sequence[Node], position: int, brackets: Sequence[Node]) -> int | None:
    """The position after the token that closes all these brackets, if one does."""
    wanted = [_CLOSERS[bracket.kind] for bracket in brackets]
    for index in range(position, len(tokens)):
        kind = tokens[index].kind
        if kind in _CLOSERS:
            wanted.append(_CLOSERS[kind])
        elif kind in _CLOSERS.values():
            if kind != wanted.pop():
                return None
            if not wanted:
                return index + 1
    return None


def end_of_statement(tokens: Sequence[Node], position: int, brackets: Sequence[Node]) -> int | None:
    """The position of the token that ends a faulty statement, or None if reading must stop."""
    if tokens[position].text == '"""':
        return None
    if _left_open(tokens, position, brackets) and tokens[position - 1].text == "\n":
        return position - 1
    if brackets:
        position = _closing(tokens, position, brackets) or position
    depth = 0
    for index in range(position, len(tokens)):
        token = tokens[index]
        ends_line = token.text == "\n" and tokens[index - 1].text not in _GOES_ON
        if token.kind == "{":
            depth += 1
        elif token.kind == "}" and depth:
            depth -= 1
        elif not depth and (token.kind == "}" or ends_line):
            return index
    return None


def without_foreign_comments(tokens: Sequence[Node], position: int) -> list[Node]:
    """Drops the rest of each line that starts with `//`, from a position on: it is only prose."""
    kept, is_prose = list(tokens[:position]), False
    for token in tokens[position:]:
        is_prose &= token.text != "\n" and token.kind != "$END"
        if not is_prose:
            is_prose = token.kind == "//" and (not kept or kept[-1].text == "\n")
            kept.append(token)
    return kept


def unbalanced_brace(tokens: Sequence[Node]) -> tuple[Diagnostic, int] | None:
    """The error for braces that do not balance, and the position at which it shows."""
    opened: list[tuple[Node, int]] = []
    suspect: tuple[Node, int] | None = None
    indent = 0
    for index, token in enumerate(tokens):
        if token.text != "\n" and (index == 0 or tokens[index - 1].text == "\n"):
            line_start = tokens[index - 1].end if index else 0
            last_indent = indent
            indent = len(token.source.text[line_start : token.start].expandtabs(4))
            # A block has most likely ended where the indentation falls back to that of its head.
            has_ended = opened and indent + (token.kind == "}") <= opened[-1][1]
            if has_ended and not suspect and last_indent:
                suspect = (opened[-1][0], index)
        if token.kind == "{":
            opened.append((token, indent))
        elif token.kind == "}" and opened:
            opened.pop()
        elif token.kind == "}":
            return Diagnostic("unclosed", "this `}` closes nothing", token.span), index
    if not opened:
        return None
    brace, index = suspect or (opened[-1][0], len(tokens) - 1)
    end = tokens[index].span
    notes = (Note(end, "a `}` seems to be missing before this"),) if end.text else ()
    return Diagnostic("unclosed", "this `{` is never closed", brace.span, notes=notes), index
