"""The name spaces of actions, labels and states, whose names may carry indices."""

from collections.abc import Collection, Iterable
from typing import NamedTuple

from rmlang.check.report import AlreadyReported
from rmlang.diagnostics import RmlangError, did_you_mean, error, spell_list
from rmlang.syntax.tree import Node


class Name(NamedTuple):
    base: str
    indices: tuple[int, ...]
    node: Node

    def __str__(self) -> str:
        return self.base + "".join(f"[{index}]" for index in self.indices)


class Names:
    """One name space. For messages, `kind` is such as "label" and `owner` "world `River`"."""

    def __init__(self, kind: str, owner: str, doubtful: Collection[str]) -> None:
        self.kind = kind
        self.owner = owner
        self.declared: list[Name] = []
        self.families: dict[str, dict[tuple[int, ...], int]] = {}
        self._doubtful = doubtful

    def spellings(self) -> tuple[str, ...]:
        return tuple(map(str, self.declared))

    def __contains__(self, name: Name) -> bool:
        return name.indices in self.families.get(name.base, ())

    def declare(self, name: Name) -> None:
        family = self.families.setdefault(name.base, {})
        if name.indices in family:
            first = self.declared[family[name.indices]]
            raise duplicate(f"{self.kind} `{name}`", name.node, first.node)
        family[name.indices] = len(self.declared)
        self.declared.append(name)

    def number(self, name: Name, hint: str | None = None) -> int:
        """The place of a name in the order of declaration. `hint` is for a name that is unknown."""
        if name in self:
            return self.families[name.base][name.indices]
        if name.base in self._doubtful:
            raise AlreadyReported
        message = f"{self.owner} has no {self.kind} `{name}`"
        hint = hint or self.hint(name.base)
        raise error(f"unknown-{self.kind}", message, name.node.span, hint=hint)

    def hint(self, base: str) -> str | None:
        if base in self.families:
            return f"there is {self._family_text(base)}"
        if nearest := did_you_mean(base, self.families):
            return nearest
        known = [self._family_text(other) for other in list(self.families)[:20]]
        return f"its {self.kind}s are {spell_list(known)}" if known else None

    def _family_text(self, base: str) -> str:
        family = self.families[base]
        first, last = (self.declared[family[pick(family)]] for pick in (min, max))
        return f"`{first}`" if len(family) == 1 else f"`{first}` to `{last}`"


def duplicate(what: str, second: Node, first: Node, hint: str | None = None) -> RmlangError:
    in_loop = "each turn of the loop meets this again: give it an index, or move it out of the loop"
    hint, note = in_loop if first is second else hint, (first.span, "first here")
    return error("duplicate", f"{what} is given twice", second.span, note=note, hint=hint)


def require_distinct(kind: str, names: Iterable[Node]) -> None:
    first: dict[str, Node] = {}
    for name in names:
        if first.setdefault(name.text, name) is not name:
            raise duplicate(f"{kind} `{name.text}`", name, first[name.text])
