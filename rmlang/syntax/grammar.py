"""lark's LALR parser for grammars/rmlang.lark, set to build a tree of `Node`s."""

from functools import cache
from typing import Any, Literal, get_args

from lark import Lark, Tree

from rmlang.files import cache_folder, shipped_folder
from rmlang.syntax.tree import Node

Start = Literal["spec", "param_value", "objective_value"]

# The tokens that stay in the tree. The rule that holds any other one already says what it is.
_MEANINGFUL = frozenset((
    "NAME", "NUMBER", "STRING", "MAP", "true", "false", "action", "any",
    "==", "!=", "<", "<=", ">", ">=", "+", "-", "*", "/", "//", "%",
))  # fmt: skip


def grammar_text() -> str:
    return (shipped_folder("grammars") / "rmlang.lark").read_text(encoding="utf-8")


@cache
def grammar() -> Lark:
    folder = cache_folder("parser")  # building the tables takes longer than a whole check
    return Lark(
        grammar_text(), parser="lalr", lexer="basic", start=list(get_args(Start)),
        keep_all_tokens=True, maybe_placeholders=False, transformer=_Builder(),
        cache=str(folder / "grammar") if folder else False,
    )  # fmt: skip


@cache
def terminal_names() -> dict[str, str]:
    """lark's name for each kind of token."""
    named = {t.pattern.value if t.pattern.type == "str" else t.name: t for t in grammar().terminals}
    return {"$END": "$END"} | {kind: str(terminal.name) for kind, terminal in named.items()}


class _Builder:
    """Makes a `Node` of each rule as lark completes it, so that no second tree is built."""

    def __default__(self, rule: str, parts: list[Any], _meta: None) -> "Node | Tree[Any]":
        if rule[0] == "_" or not parts:  # to be spliced into its parent, or an empty file
            return Tree(rule, parts)
        children = [part for part in parts if not part.text or part.kind in _MEANINGFUL]
        return Node(str(rule), "", children, parts[0].source, parts[0].start, parts[-1].end)
