"""The variables of a world or of a machine, and the start of a world."""

from collections.abc import Callable, Sequence
from functools import partial

from rmlang.check.dependencies import restrict
from rmlang.check.enums import convert
from rmlang.check.expressions import reading, value_of
from rmlang.check.lists import integers
from rmlang.check.maps import read_map
from rmlang.check.names import duplicate
from rmlang.check.report import Lazy, Report
from rmlang.check.scope import Binding, Scope
from rmlang.check.values import Range, Value, mismatch, single
from rmlang.diagnostics import Diagnostic, Source, Span, error, spell_names, warning
from rmlang.ir.evaluate import constant_value
from rmlang.ir.expressions import Enum, Expression, Lookup, Read, Type
from rmlang.ir.walk import SOURCE, nodes
from rmlang.ir.world import Grid, Variable
from rmlang.logic.expression_text import value_text
from rmlang.syntax.tree import Node

ReadFile = Callable[[Node], Source]  # of the STRING that names it


class Variables:
    """The variables of a block, with `row` and `col` if it has a grid.

    Their names are in scope at once. Their ranges may use any `let`, and so wait for `check`.
    `read` opens a map's file, and is None for a machine.
    """

    def __init__(self, statements: Sequence[Node], scope: Scope, read: ReadFile | None) -> None:
        self._scope, self._of_machine = scope, read is None
        self._pending: list[Callable[[], Variable]] = []
        self._grid_node: Node | None = None
        for statement in statements:
            with scope.report:
                if statement.kind == "var":
                    self._declare(statement)
                elif statement.kind == "grid" and read:
                    self._declare_grid(statement, read)

    @property
    def count(self) -> int:
        return len(self._pending)

    def check(self) -> list[Variable]:
        variables = []
        for build in self._pending:
            with self._scope.report:
                variables.append(build())
        return variables

    def _add(self, name: Node, kind: Type, build: Callable[[], Variable]) -> Read:
        read = Read(len(self._pending), False, kind, of_machine=self._of_machine)
        self._scope.declare(Binding("variable", name, read))
        self._pending.append(build)
        return read

    def _declare(self, statement: Node) -> None:
        name, domain = statement.children[:2]
        kind: Type = "bool" if domain.text == "bool" else "int"
        if domain.kind == "enum":
            kind = self._enum(domain)
        self._add(name, kind, lambda: self._variable(statement, kind))

    def _enum(self, domain: Node) -> Enum:
        context = self._scope.context
        members: dict[str, Node] = {}
        for member in domain.children:
            if (first := members.setdefault(member.text, member)) is not member:
                context.report.add(*duplicate(f"member `{member.text}`", member, first).diagnostics)
        context.members.update(members)
        context.enums.append(Enum(tuple(members)))
        return context.enums[-1]

    def _variable(self, statement: Node, kind: Type) -> Variable:
        name, domain, *given = statement.children
        low, high = 0, len(kind.members) - 1 if isinstance(kind, Enum) else 1
        if kind == "int":
            low, high = self._range(domain)
        if self._of_machine and not given:
            hint = f"write `{statement.span.text} = {value_text(low, kind)}`"
            raise error("initial-value", f"`{name.text}` needs a first value", name.span, hint=hint)
        initial = None
        for node in given:
            value = assigned_value(node, kind, self._scope, 0, "a variable's first value")
            initial = int(constant_value(value))
            if not low <= initial <= high:
                message = f"`{name.text}` starts at {initial}, outside its range {low}..{high}"
                raise error("initial-value", message, node.span)
        return Variable(name.text, kind, low, high, initial, name.span)

    def _range(self, domain: Node) -> tuple[int, int]:
        forms = "a variable ranges over `0..9`, `bool` or `{hall, lab}`"
        if domain.kind == "NAME" and not self._scope.find(domain.text):
            raise error("type", f"there is no type `{domain.text}`", domain.span, hint=forms)
        value = value_of(domain, self._scope)
        if not isinstance(value, Range):
            raise mismatch("a range", value, domain, forms)
        numbers = integers(value, domain, self._scope)
        low, high = numbers.start, numbers.stop - 1
        if low > high:
            raise error("empty-range", f"the range {low}..{high} holds no value", domain.span)
        return low, high

    def _declare_grid(self, statement: Node, read: ReadFile) -> None:
        word, report = _keyword(statement, "grid"), self._scope.report
        if self._grid_node:
            raise duplicate("the grid", word, self._grid_node)
        grid = Lazy(report, partial(_grid, statement, self.count, read, report))
        self._grid_node, self._scope.context.grid = word, grid

        def coordinate(name: str, axis: int) -> Variable:
            return Variable(name, "int", 0, grid.get(word).cells.shape[axis] - 1, None, word.span)

        row = self._add(_keyword(statement, "row"), "int", partial(coordinate, "row", 0))
        column = self._add(_keyword(statement, "col"), "int", partial(coordinate, "col", 1))
        cell: Lazy[Value] = Lazy(
            report, lambda: Lookup(grid.get(word).cells, (row, column), "cell")
        )
        self._scope.declare(Binding("variable", _keyword(statement, "cell"), cell))


def _keyword(grid: Node, text: str) -> Node:
    """A name that the word `grid` declares."""
    return Node("NAME", text, (), grid.source, grid.start, grid.start + len("grid"))


def _grid(statement: Node, row_variable: int, read: ReadFile, report: Report) -> Grid:
    if file := statement.part("map_file"):
        source = read(file)
        place = Span(source, 0, len(source.text))
    else:
        drawn = next(child for child in statement.children if child.kind == "MAP")
        place = Span(drawn.source, drawn.start + 3, drawn.end - 3)
    walls = statement.part("walls")
    is_thin = bool(statement.find("thin"))
    return read_map(place, walls.string if walls else "#", is_thin, row_variable, report)


def assigned_value(node: Node, kind: Type, scope: Scope, allowed: int, place: str) -> Expression:
    """A value for a variable of this type. It may read only what is `allowed` in its `place`."""
    value = single(value_of(node, scope, kind if isinstance(kind, Enum) else None), node)
    return restrict(convert(value, kind, node), allowed, place, node, scope)


def check_start(world: Node, variables: Sequence[Variable], scope: Scope) -> Expression | None:
    starts = [node for node in world.statements if node.kind == "start"]
    if starts[1:]:
        raise duplicate("the start", starts[1], starts[0], "join the conditions with `and` or `or`")
    free = {n: variable for n, variable in enumerate(variables) if variable.initial is None}
    if not starts:
        if free:
            names = spell_names(variable.name for variable in free.values())
            message = f"world `{world.name.text}` gives no start for {names}"
            example = '`start cell == "A"`' if scope.find("cell") else "`start CONDITION`"
            hint = f"add {example}, or values as in `var x: 0..9 = 0`; `start true` is anywhere"
            raise error("no-start", message, world.name.span, hint=hint)
        return None
    node = starts[0].first
    condition = reading(node, scope, "bool", SOURCE, "the start")
    mentioned = {part.variable for part in nodes([condition]) if isinstance(part, Read)}
    if node.kind != "true" and not scope.report.failed:
        scope.report.add(*(_free_start(free[n]) for n in free if n not in mentioned))
    return condition


def _free_start(variable: Variable) -> Diagnostic:
    name, kind = variable.name, variable.type
    values = "(false, true)" if kind == "bool" else f"{variable.low}..{variable.high}"
    if isinstance(kind, Enum):
        values = f"({', '.join(kind.members)})"
    message = f"`{name}` starts at any of its values, since `start` does not mention it"
    hint = f"give it one value, or say that this is meant with `and {name} in {values}`"
    return warning("free-start", message, variable.span, hint=hint)
