"""The labels that a machine may read: those that it declares, and those of its world."""

from collections.abc import Mapping, Sequence

from rmlang.check.blocks import listed_names
from rmlang.check.names import Name, Names
from rmlang.check.scope import Scope
from rmlang.check.unknown_names import CONSTANT_HINTS
from rmlang.diagnostics import Span, error
from rmlang.syntax.tree import Node


def other_names(machine: Node, blocks: Sequence[Node]) -> dict[str, str]:
    """What the spec's other worlds and machines name, as in {"Wood": "a machine"}."""
    others = [block for block in blocks if block.name.text != machine.name.text]
    meanings = {}
    # States and labels often share a name, so only a goal, which has no states, is held to them.
    if others and any(node.kind == "goal" for node in machine.walk()):
        for other in others:
            labels = _words(other, "labels", "guard")
            for state in _words(other, "states", "final") - labels:
                meanings[state] = f"a state of `{other.name.text}`"
    return meanings | {other.name.text: f"a {other.kind}" for other in others}


def _words(block: Node, *kinds: str) -> set[str]:
    statements = (node for node in block.walk() if node.kind in kinds)
    return {word.text for node in statements for word in node.walk() if word.kind == "NAME"}


class Alphabet:
    """A machine's labels. With no `labels` and no world, any name that is not taken is one."""

    def __init__(
        self, owner: str, world: Names | None, scope: Scope, others: Mapping[str, str]
    ) -> None:
        self._world = world
        self._others = others
        self._report = scope.report
        self._declared, self._read, self._plain, self._grouped = (
            Names("label", owner, scope.context.doubtful) for _ in range(4)
        )
        self._is_declared = False
        self._is_open = True
        self.exclusive: list[tuple[str, ...]] = []

    def declare(self, statement: Node, scope: Scope) -> None:
        """Declares labels. Each may stand once under `labels` and once under `exclusive labels`."""
        self._is_declared = True
        listing = self._grouped if statement.find("exclusive") else self._plain
        before = len(listing.declared)
        for name in listed_names(statement.children[-1], scope):
            with self._report:
                listing.declare(name)
            if name not in self._declared:
                self._declared.declare(name)
        if listing is self._grouped and listing.declared[before:]:
            self.exclusive.append(tuple(map(str, listing.declared[before:])))

    def close(self) -> None:
        """End the machine's own statements. A label that a test reads later is not added."""
        self._is_open = self._report.failed  # a faulty guard may have held any label

    def spellings(self) -> tuple[str, ...]:
        return (self._declared if self._is_declared else self._read).spellings()

    def declared_spans(self) -> tuple[Span, ...]:
        return tuple(name.node.span for name in self._declared.declared)

    def knows(self, base: str) -> bool:
        """Whether some label has this name, without its indices."""
        sources = (self._declared, self._read, self._world)
        return any(names and base in names.families for names in sources)

    def allows(self, name: Name) -> bool:
        """Whether a test may read this label."""
        return name in (self._declared if self._is_declared else self._world or self._read)

    def read(self, name: Name, scope: Scope) -> str:
        """Record that a formula reads this label, and return its spelling. It must be allowed."""
        if name in self._read:
            return str(name)
        if self._is_declared and name not in self._declared:
            self._declared.number(name, self._hint(name, scope))
        if self._world:
            self._world.number(name, self._hint(name, scope))
        elif not self._is_declared and (not self._is_open or name.base in CONSTANT_HINTS):
            self._read.number(name, self._hint(name, scope))
        elif not self._is_declared and (message := self._other_meaning(name, scope)):
            hint = f"if there is a label of that name too, declare the labels: `labels {name}, ...`"
            raise error("not-a-label", message, name.node.span, hint=hint)
        if self._is_open:
            self._read.declare(name)
        return str(name)

    def _other_meaning(self, name: Name, scope: Scope) -> str | None:
        binding = scope.find(name.base)
        meaning = f"a {binding.kind}" if binding else self._others.get(name.base)
        return meaning and f"`{name.base}` is {meaning}, and a machine sees only labels"

    def _hint(self, name: Name, scope: Scope) -> str | None:
        if self._world and name.base in self._world.families:
            is_known = name in self._world
            return "the world has it, so add it to the machine's `labels`" if is_known else None
        if meaning := self._other_meaning(name, scope):
            return meaning
        if name.base in scope.context.action_names:
            return f"to see an action, give the world a label: `label did = action == {name}`"
        return CONSTANT_HINTS.get(name.base)
