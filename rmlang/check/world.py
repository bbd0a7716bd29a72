"""A `world` block to its IR."""

from rmlang.check.blocks import listed_names, require_expandable, unroll, written
from rmlang.check.expressions import one_name, typed
from rmlang.check.lets import declare_lets
from rmlang.check.names import Names
from rmlang.check.report import AlreadyReported, Lazy
from rmlang.check.rules import check_rule
from rmlang.check.scope import Scope
from rmlang.check.variables import ReadFile, Variables, check_start
from rmlang.diagnostics import error
from rmlang.ir.expressions import Enum
from rmlang.ir.world import Label, Rule, World
from rmlang.syntax.tree import Node


class WorldChecker:
    """Declares the world's names in the spec's own scope, where top-level lets can read them."""

    def __init__(self, node: Node, scope: Scope, read: ReadFile) -> None:
        self._node = node
        self._name = node.name
        self._statements = node.statements
        self._scope = scope
        context = scope.context
        self._title = f"world `{self._name.text}`"
        self.labels = Names("label", self._title, context.doubtful)
        self._variables = Variables(self._statements, scope, read)
        declare_lets(self._statements, scope, in_world=True)
        self._actions = context.actions = Lazy(context.report, self._declare_actions)
        for statement in written(self._statements):
            if statement.kind == "actions":
                context.action_names.update(n.name.text for n in statement.first.children)
            elif statement.kind == "label":
                context.label_names.add(statement.first.name.text)

    def _declare_actions(self) -> tuple[Names, Enum]:
        context = self._scope.context
        names = Names("action", self._title, context.doubtful)
        for node, scope in unroll(self._statements, self._scope, ["actions"]):
            for name in listed_names(node.first, scope):
                with context.report:
                    names.declare(name)
        if context.action_names & context.doubtful:
            raise AlreadyReported
        if not names.declared:
            hint = "declare them as in `actions left, right`"
            raise error("no-actions", f"{self._title} has no actions", self._name.span, hint=hint)
        return names, Enum(names.spellings())

    def check(self) -> World | None:
        """The world, if it has no error."""
        report = self._scope.report
        require_expandable(self._statements, self._scope)
        rules: list[Rule] = []
        labels: list[Label] = []
        for node, scope in unroll(self._statements, self._scope):
            with report:
                if node.kind == "rule":
                    rules.append(check_rule(node, scope, self._actions.get(node)))
                elif node.kind == "label":
                    labels.append(self._label(node, scope))
        variables = self._variables.check()
        with report:
            start = check_start(self._node, variables, self._scope)
        with report:
            actions = self._actions.get(self._name)[1].members
        if report.failed:
            return None
        grid = self._scope.context.grid
        return World(
            self._name.text, tuple(variables), actions, start, tuple(rules), tuple(labels),
            grid.get(self._name) if grid else None, self._name.span,
        )  # fmt: skip

    def _label(self, node: Node, scope: Scope) -> Label:
        written_name, condition = node.children
        try:
            name = one_name(written_name, scope)
        except Exception:
            scope.context.doubtful.add(written_name.name.text)
            raise
        self.labels.declare(name)
        return Label(str(name), typed(condition, scope, "bool"), written_name.span)
