"""Text to tokens, by the terminals of the grammar.

lark's lexer is not used: it is slower, and stops at a stray character, after which this reads on.
"""

import re
from functools import cache
from itertools import islice

from rmlang import limits
from rmlang.diagnostics import Source
from rmlang.syntax.grammar import grammar
from rmlang.syntax.tree import Node

RESERVED = frozenset((
    "and", "or", "not", "if", "else", "in", "true", "false",
    "any", "action", "always", "eventually", "next", "until",
))  # fmt: skip

OPERATORS = frozenset((
    "+", "-", "*", "/", "//", "%", "**", "==", "!=", "<", "<=", ">", ">=", "..",
    "&", "|", "and", "or", "in", "until", "if", "else",
))  # fmt: skip

# Operators of other languages are kept whole, so that a message can quote them.
_FOREIGN = r"&&|\|\||=>|[=!]==|[-+*/:]=|<>|<-?>|\.\.\.|/\*|\"\"\""


@cache
def _pattern() -> re.Pattern[str]:
    terminals = grammar().terminals
    patterns = {t.name: t.pattern.value for t in terminals if t.pattern.type == "re"}
    ignored = [patterns.pop(name) for name in ("COMMENT", "SPACE")]
    literals = [t.pattern.value for t in terminals if t.pattern.type == "str"]
    signs = sorted((sign for sign in literals if not sign.isalpha()), key=len, reverse=True)
    kinds = {
        **patterns,
        "FOREIGN": _FOREIGN,
        "SIGN": "|".join(map(re.escape, signs)),
        "STRAY": ".",
        "EOF": r"\Z",
    }
    token = "|".join(f"(?P<{kind}>{pattern})" for kind, pattern in kinds.items())
    return re.compile(f"(?:{'|'.join(ignored)})*+(?:{token})")


def tokens(source: Source) -> list[Node]:
    """All tokens, the last of kind `$END`. What the grammar has no terminal for is `STRAY`."""
    found = []
    for match in islice(_pattern().finditer(source.text), limits.TOKENS.most + 1):
        kind = str(match.lastgroup)
        text = match[kind]
        start, end = match.span(kind)
        if kind == "SIGN" or text in RESERVED:
            kind = text
        elif kind == "NAME" and not text.isidentifier():
            sound = next(i for i, c in enumerate(text) if not ("_" * bool(i) + c).isidentifier())
            if sound:
                found.append(Node(kind, text[:sound], (), source, start, start + sound))
            kind, text, start, end = "STRAY", text[sound], start + sound, start + sound + 1
        elif kind == "FOREIGN":
            kind = "STRAY"
        elif kind == "EOF":
            break
        found.append(Node(kind, text, (), source, start, end))
    else:
        limits.TOKENS.require(limits.TOKENS.most + 1, source.name)
    end = len(source.text.rstrip())
    return [*found, Node("$END", "", (), source, end, end)]
