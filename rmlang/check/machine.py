"""A `machine` block to its IR."""

from collections.abc import Sequence
from typing import Literal, cast

from attrs import evolve

from rmlang.check.alphabet import Alphabet, other_names
from rmlang.check.blocks import Statement, listed_names, require_expandable, unroll
from rmlang.check.branches import with_branches
from rmlang.check.conditions import check_condition, with_when_hint
from rmlang.check.formulas import Formulas
from rmlang.check.lets import declare_lets
from rmlang.check.names import Name, Names, duplicate
from rmlang.check.report import AlreadyReported
from rmlang.check.rewards import check_reward
from rmlang.check.rules import check_updates
from rmlang.check.scope import Scope
from rmlang.check.states import one_state, spread_states
from rmlang.check.variables import Variables
from rmlang.diagnostics import RmlangError, error
from rmlang.ir.expressions import Constant, Expression
from rmlang.ir.formulas import FALSE, TRUE, Formula
from rmlang.ir.machine import NO_REWARD, Edge, Machine, Rank, Reward, StepReward
from rmlang.ir.walk import MACHINE
from rmlang.ir.world import Variable
from rmlang.syntax.tree import Node

_GOAL_REWARD = Reward("constant", (Constant(1, "int"),))


class MachineChecker:
    """Checks one machine, and keeps its names for the tests that are about it."""

    def __init__(
        self, node: Node, outer: Scope, world_labels: Names | None, blocks: Sequence[Node]
    ) -> None:
        """`blocks` are all the worlds and machines of the spec."""
        self._name = node.name
        self._statements = node.statements
        self.scope = outer.inner(self._name)
        self._report = outer.report
        self._title = f"machine `{self._name.text}`"
        self.alphabet = Alphabet(self._title, world_labels, outer, other_names(node, blocks))
        self.states = Names("state", self._title, outer.context.doubtful)
        self.variables: dict[str, Variable] = {}
        self.has_lost_states = False  # to an error, so that a test cannot be held to them
        self._non_final = 0  # how many states are not final; they are numbered first

    def is_final(self, state: Name) -> bool:
        return self.states.number(state) >= self._non_final

    def _formulas(self, place: Literal["guard", "goal"]) -> Formulas:
        return Formulas(place, self.alphabet.read, self.alphabet.knows)

    def check(self) -> Machine | None:
        """The flat machine, if the spec has had no error so far."""
        variables = Variables(self._statements, self.scope, None)
        declare_lets(self._statements, self.scope)
        self.variables = {variable.name: variable for variable in variables.check()}
        require_expandable(self._statements, self.scope)
        self._declare_names()
        edges: list[Edge] = []
        step_rewards: list[StepReward] = []
        goals: list[Statement] = []
        explicit = [name.node for name in self.states.declared[:1]]
        for node, scope in unroll(self._statements, self.scope):
            with self._report:
                if node.kind == "var":
                    explicit.append(node)
                elif node.kind == "edge":
                    explicit.append(node)
                    edges += self._edges(node, scope) if self._non_final else ()
                elif node.kind == "step_reward":
                    guard, condition = self._condition(self._guard(node, scope), node, scope)
                    reward = self._reward(node, scope)
                    step_rewards.append(StepReward(guard, reward, node.span, condition))
                elif node.kind == "goal":
                    goals.append((node, scope))
        machine = None
        with self._report:
            if goals and explicit:
                raise _mixture(goals[0][0], explicit[0])
            machine = self._from_goal(goals) if goals else self._from_edges(edges)
        self.alphabet.close()
        self.has_lost_states = machine is None and (
            bool(goals) or not self._non_final or len(self.variables) < variables.count
        )
        if machine is None:
            return None
        spans = self.alphabet.declared_spans()
        machine = evolve(machine, step_rewards=tuple(step_rewards), label_spans=spans)
        if not self.variables:
            return machine
        from rmlang.logic.unfolding import unfold

        with self._report:
            return unfold(evolve(machine, variables=tuple(self.variables.values())))
        return None

    def _declare_names(self) -> None:
        declarations = list(unroll(self._statements, self.scope, ["states", "final", "labels"]))
        for kind in ("states", "final"):
            self._non_final = len(self.states.declared)
            for node, scope in declarations:
                listed = listed_names(node.first, scope, self._spread_states)
                for name in listed if node.kind == kind else ():
                    with self._report:
                        self.states.declare(name)
        for node, scope in declarations:
            if node.kind == "labels":
                self.alphabet.declare(node, scope)

    def _spread_states(self, node: Node, scope: Scope) -> list[Name]:
        return spread_states(self._without_values(node), scope)

    def _without_values(self, node: Node) -> Node:
        parts = node.walk() if self.variables else ()
        if values := next((part for part in parts if part.kind == "values"), None):
            message = "a machine with variables names its states without their values"
            hint = "an edge reads them after `when`, and sets them after `with`"
            raise error("unknown-state", message, values.span, hint=hint)
        return node

    def _edges(self, node: Node, scope: Scope) -> list[Edge]:
        origin, destination = node.children[:2]
        sources: list[int | None] = [None] if origin.kind == "any" else []
        target, guard, reward = 0, cast(Formula, TRUE), NO_REWARD
        condition = None
        for name in origin.children:
            with self._report:
                sources += map(self._source, self._spread_states(name, scope))
        if destination.kind != "block":
            with self._report:
                target = self._state(destination, scope)
        with self._report:
            guard = self._guard(node, scope)
        with self._report:
            guard, condition = self._condition(guard, node, scope)
        changes = node.find("with")
        updates = check_updates(changes, scope, MACHINE) if changes else ()
        with self._report:
            reward = self._reward(node, scope)
        if node.find("otherwise") and guard is not FALSE:
            rank = Rank.ANY_OTHERWISE if origin.kind == "any" else Rank.OTHERWISE
        else:
            rank = Rank.ANY if origin.kind == "any" else Rank.OWN
        span = node.span
        edges = [Edge(s, target, rank, guard, reward, span, condition, updates) for s in sources]
        if destination.kind == "block":
            return with_branches(edges, node, scope, self._state_or_stay, not self.variables)
        return edges

    def _state(self, node: Node, scope: Scope) -> int:
        return self.states.number(one_state(self._without_values(node), scope))

    def _state_or_stay(self, node: Node, scope: Scope) -> int | None:
        is_stay = node.span.text == "stay" and "stay" not in self.states.families
        return None if is_stay else self._state(node, scope)

    def _source(self, name: Name) -> int:
        number = self.states.number(name)
        if number >= self._non_final:
            hint = "entering it starts a new episode; to go on from it, declare it with `states`"
            message = f"no edge can leave `{name}`, which is final"
            raise error("edge-from-final", message, name.node.span, hint=hint)
        return number

    def _guard(self, statement: Node, scope: Scope) -> Formula:
        node = statement.part("guard")
        if node is None:
            return TRUE
        try:
            return self._formulas("guard").lower(node, scope)
        except RmlangError as fault:
            raise with_when_hint(fault, node, scope) from None

    def _condition(
        self, guard: Formula, statement: Node, scope: Scope
    ) -> tuple[Formula, Expression | None]:
        """A condition that params decide switches the guard off, or leaves it as it is."""
        node = statement.part("when")
        condition = check_condition(node, scope, self.alphabet) if node else True
        if isinstance(condition, bool):
            return guard if condition else FALSE, None
        return guard, condition

    def _reward(self, statement: Node, scope: Scope, default: Reward = NO_REWARD) -> Reward:
        node = statement.part("reward")
        return check_reward(node, scope) if node else default

    def _from_edges(self, edges: list[Edge]) -> Machine:
        words = (part.text for statement in self._statements for part in statement.walk())
        if not self._non_final and self.scope.context.doubtful.isdisjoint(words):
            hint = "declare them as in `states waiting, carrying`, or give it a `goal`"
            raise error("no-states", f"{self._title} has no states", self._name.span, hint=hint)
        if self._report.failed:
            raise AlreadyReported
        names = self.states.spellings()
        return Machine(
            self._name.text, names[: self._non_final], names[self._non_final :],
            self.alphabet.spellings(), tuple(self.alphabet.exclusive), tuple(edges), (),
            self._name.span, tuple(name.node.span for name in self.states.declared),
        )  # fmt: skip

    def _from_goal(self, goals: list[Statement]) -> Machine:
        from rmlang.logic.early_endings import early_endings
        from rmlang.logic.goals import goal_machine

        node, scope = goals[0]
        if goals[1:]:
            raise duplicate("the goal", goals[1][0], node, "join them with `and` or `or`")
        repeat = bool(node.find("repeat"))
        written_goal = node.children[1 if repeat else 0]
        with self._report:
            goal = self._formulas("goal").lower(written_goal, scope)
        reward = self._reward(node, scope, _GOAL_REWARD)
        if self._report.failed:
            raise AlreadyReported
        warnings = early_endings(goal, repeat, written_goal.span)
        try:
            machine = goal_machine(
                self._name.text, goal, repeat, reward, self.alphabet.spellings(),
                self.alphabet.exclusive, written_goal.span,
            )  # fmt: skip
        except RmlangError as fault:
            if fault.diagnostics[0].code == "impossible-goal":
                self._report.add(*warnings)  # they are the likely cause
            raise
        self._report.add(*warnings)
        for state in machine.states + machine.finals:
            self.states.declare(Name(state, (), node))
        self._non_final = len(machine.states)
        return evolve(machine, span=self._name.span)


def _mixture(goal: Node, explicit: Node) -> RmlangError:
    what = "variables" if explicit.kind == "var" else "states or edges"
    message = f"a machine with a goal has no {what} of its own"
    note = explicit.span, "but it has this"
    hint = "`rmlang expand` prints a goal as states and edges, which you can then edit"
    return error("goal-and-states", message, goal.span, note=note, hint=hint)
