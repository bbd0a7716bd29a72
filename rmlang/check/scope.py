"""What names mean at a place: params, lets, variables and loop indices share one name space."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Literal, NamedTuple

from attrs import define

from rmlang import limits
from rmlang.check.names import Names
from rmlang.check.report import AlreadyReported, Lazy, Report
from rmlang.check.values import Value
from rmlang.diagnostics import Note, RmlangError, error
from rmlang.ir.expressions import Enum, Expression
from rmlang.ir.world import Grid
from rmlang.syntax.tree import Node


@define(eq=False)
class Definition:
    """What a `let` or an argument stands for, as it is written."""

    body: Node
    scope: "Scope"
    parameters: tuple[Node, ...] = ()
    may_read_labels: bool = True
    is_formula: bool = False  # whether it has no value; known once its binding has been got

    @contextmanager
    def used_at(self, use: Node) -> Iterator[None]:
        """Counts one more copy of the body, and says of a mistake in it where it was used."""
        self.scope.expand(1 + (self.body.end - self.body.start) // 20, use)
        context = self.scope.context
        # Definitions that each use the one before twice double the work at every level.
        context.inner_uses = context.inner_uses + 1 if context.open_uses else 0
        if context.inner_uses > limits.LET_EXPANSION.most:
            with context.report:  # at once, so that the uses around this one add no note
                span = context.open_uses[0].span
                limits.LET_EXPANSION.require(context.inner_uses, "this, written out,", span)
        context.open_uses.append(use)
        try:
            yield
        except RmlangError as fault:
            if fault.diagnostics[0].notes or use.encloses(fault.diagnostics[0].span):
                raise
            raise fault.amended(notes=(Note(use.span, "it is used here"),)) from None
        finally:
            context.open_uses.pop()


class Binding(NamedTuple):
    kind: Literal["param", "let", "variable", "loop index", "argument"]
    name: Node
    value: Value | Lazy[Value]
    definition: Definition | None = None  # of a let or an argument

    def get(self, use: Node) -> Value:
        return self.value.get(use) if isinstance(self.value, Lazy) else self.value

    def peek(self, use: Node) -> Value | None:
        """Its value, unless `use` is a part of its own definition."""
        return None if isinstance(self.value, Lazy) and self.value.is_running else self.get(use)


def _declared_twice() -> Value:
    """The value of a name that is declared twice, which has been reported."""
    raise AlreadyReported


class Context:
    """What all scopes share while one world and one machine are checked."""

    def __init__(self, report: Report) -> None:
        self.report = report
        self.actions: Lazy[tuple[Names, Enum]] | None = None  # None without a world
        self.grid: Lazy[Grid] | None = None
        self.action_names: set[str] = set()  # without their indices
        self.enums: list[Enum] = []  # of the variables
        self.members: set[str] = set()  # of those
        self.label_names: set[str] = set()  # for hints
        self.doubtful: set[str] = set()  # names whose declaration may have been lost to an error
        self.reads: dict[Expression, int] = {}  # the results of `walk.reads` so far
        self.primed: dict[Expression, Expression] = {}  # likewise of `dependencies.prime`
        self.nesting = 0  # the depth of the expression that is being checked
        self.expansion = 0  # how many statements and items the loops have made
        self.open_uses: list[Node] = []  # of the definitions being written out, outermost first
        self.inner_uses = 0  # how many the outermost has led to


class Scope:
    """The names that one block declares, within those of the blocks around it."""

    __slots__ = ("bindings", "context", "depth", "parent", "repeats", "report")

    def __init__(self, context: Context, parent: "Scope | None" = None, repeats: int = 1) -> None:
        self.context, self.report = context, context.report
        self.parent = parent
        self.depth: int = parent.depth + 1 if parent else 0
        self.repeats = repeats  # its statements are sure to be met at least so many times
        self.bindings: dict[str, Binding] = {}

    def inner(self, at: Node, repeats: int = 1) -> "Scope":
        if self.depth >= limits.NESTING.most:
            limits.NESTING.require(self.depth + 1, "this block", at.span)
        return Scope(self.context, self, repeats)

    def find(self, name: str) -> Binding | None:
        scope: Scope | None = self
        while scope:
            if binding := scope.bindings.get(name):
                return binding
            scope = scope.parent
        return None

    def function(self, name: str) -> Binding | None:
        """The `let` with arguments of this name. It wins over a built-in function."""
        binding = self.find(name)
        return binding if binding and binding.definition and binding.definition.parameters else None

    def varies(self, name: str) -> bool:
        """Whether a name is declared in an inner block, and so may differ from turn to turn."""
        return self.parent is not None and (name in self.bindings or self.parent.varies(name))

    def names(self) -> list[str]:
        return [*self.bindings, *(self.parent.names() if self.parent else ())]

    def declare(self, binding: Binding) -> None:
        name = binding.name
        if earlier := self.find(name.text):
            self.bindings[name.text] = binding._replace(value=Lazy(self.report, _declared_twice))
            message = f"`{name.text}` is already the name of a {earlier.kind}"
            note = earlier.name.span, "declared here"
            hint = "params, lets, variables and loop indices all need different names"
            raise error("duplicate", message, name.span, note=note, hint=hint)
        self.bindings[name.text] = binding

    def expand(self, count: int, at: Node, repeats: int = 1) -> None:
        """Count what a loop or a range is about to make, here and in `repeats - 1` later turns."""
        self.context.expansion += count
        certain = max(self.context.expansion, count * repeats)
        if certain > limits.LOOP_EXPANSION.most:
            limits.LOOP_EXPANSION.require(certain, "this spec", at.span)
