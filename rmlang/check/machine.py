"""A `machine` block to its IR."""

from collections.abc import Sequence
from typing import Literal, cast

from attrs import evolve

from rmlang.check.alphabet import Alphabet, other_names
from rmlang.check.blocks import (
    Statement,
    declare_lets,
    listed_names,
    require_expandable,
    unroll,
)
from rmlang.check.expressions import one_name, reading, spread_names
from rmlang.check.formulas import Formulas
from rmlang.check.functions import DISTRIBUTIONS, require_arguments
from rmlang.check.names import Name, Names, duplicate
from rmlang.check.report import AlreadyReported
from rmlang.check.scope import Scope
from rmlang.check.timing import constant
from rmlang.diagnostics import Diagnostic, Note, RmlangError, error
from rmlang.ir.expressions import Constant, Expression
from rmlang.ir.formulas import TRUE, Formula
from rmlang.ir.machine import NO_REWARD, Edge, Machine, Rank, Reward, StepReward
from rmlang.ir.walk import ACTION, SOURCE, reads
from rmlang.syntax.tree import Node

_GOAL_REWARD = Reward("constant", (Constant(1, "int"),))


class MachineChecker:
    def __init__(
        self, node: Node, outer: Scope, world_labels: Names | None, blocks: Sequence[Node]
    ) -> None:
        """`blocks` are all the worlds and machines of the spec."""
        self._name = node.children[0]
        self._statements = node.children[1].children
        self.scope = outer.inner(self._name)
        self._report = outer.context.report
        self._title = f"machine `{self._name.text}`"
        self.alphabet = Alphabet(self._title, world_labels, outer, other_names(node, blocks))
        self._states = Names("state", self._title, outer.context.doubtful)
        self._running = 0  # how many states are not final
        self._has_lost_states = False  # to an error, so that a test cannot be held to them

    def formulas(self, place: Literal["guard", "goal", "property"]) -> Formulas:
        return Formulas(place, self.alphabet.read, self.state)

    def state(self, name: Name) -> str:
        if self._has_lost_states:
            raise AlreadyReported
        self._states.number(name)
        return str(name)

    def check(self) -> Machine | None:
        """The machine, if the spec has had no error so far."""
        declare_lets(self._statements, self.scope)
        require_expandable(self._statements, self.scope)
        self._declare_names()
        edges: list[Edge] = []
        step_rewards: list[StepReward] = []
        goals: list[Statement] = []
        explicit = [name.node for name in self._states.declared[:1]]
        for node, scope in unroll(self._statements, self.scope):
            with self._report:
                if node.kind == "edge":
                    explicit.append(node)
                    edges += self._edges(node, scope) if self._running else ()
                elif node.kind == "step_reward":
                    guard = self._guard(node, scope)
                    step_rewards.append(StepReward(guard, self._reward(node, scope), node.span))
                elif node.kind == "goal":
                    goals.append(Statement(node, scope))
        machine = None
        with self._report:
            if goals and explicit:
                raise _mixture(goals[0].node, explicit[0])
            machine = self._from_goal(goals) if goals else self._from_edges(edges)
        self.alphabet.close()
        self._has_lost_states = machine is None and (bool(goals) or not self._running)
        spans = self.alphabet.declared_spans()
        return machine and evolve(machine, step_rewards=tuple(step_rewards), label_spans=spans)

    def _declare_names(self) -> None:
        declarations = list(unroll(self._statements, self.scope, ["states", "final", "labels"]))
        for kind in ("states", "final"):
            self._running = len(self._states.declared)
            for node, scope in declarations:
                for name in listed_names(node.children[0], scope) if node.kind == kind else ():
                    with self._report:
                        self._states.declare(name)
        for node, scope in declarations:
            if node.kind == "labels":
                self.alphabet.declare(node, scope)

    def _edges(self, node: Node, scope: Scope) -> list[Edge]:
        origin, destination = node.children[:2]
        sources: list[int | None] = [None] if origin.kind == "any" else []
        target, guard, reward = 0, cast(Formula, TRUE), NO_REWARD
        for name in origin.children:
            with self._report:
                sources += map(self._source, spread_names(name, scope))
        with self._report:
            target = self._states.number(one_name(destination, scope))
        with self._report:
            guard = self._guard(node, scope)
        with self._report:
            reward = self._reward(node, scope)
        if node.find("otherwise"):
            rank = Rank.ANY_OTHERWISE if origin.kind == "any" else Rank.OTHERWISE
        else:
            rank = Rank.ANY if origin.kind == "any" else Rank.OWN
        return [Edge(source, target, rank, guard, reward, node.span) for source in sources]

    def _source(self, name: Name) -> int:
        number = self._states.number(name)
        if number >= self._running:
            hint = "entering it starts a new episode; to go on from it, declare it with `states`"
            message = f"no edge can leave `{name}`, which is final"
            raise error("edge-from-final", message, name.node.span, hint=hint)
        return number

    def _guard(self, statement: Node, scope: Scope) -> Formula:
        node = statement.part("guard")
        return self.formulas("guard").lower(node, scope) if node else TRUE

    def _reward(self, statement: Node, scope: Scope, default: Reward = NO_REWARD) -> Reward:
        node = statement.part("reward")
        if node is None:
            return default
        if node.kind != "call" or node.children[0].text not in DISTRIBUTIONS:
            return Reward("constant", (_amount(node, scope),), node.span)
        name, *arguments = node.children
        require_arguments(node, DISTRIBUTIONS[name.text], len(arguments))
        distribution = cast(Literal["bernoulli", "uniform", "normal"], name.text)
        return Reward(
            distribution, tuple(_amount(argument, scope) for argument in arguments), node.span
        )

    def _from_edges(self, edges: list[Edge]) -> Machine:
        if not self._running and not any(map(self._is_doubtful, self._statements)):
            hint = "declare them as in `states waiting, carrying`, or give it a `goal`"
            raise error("no-states", f"{self._title} has no states", self._name.span, hint=hint)
        if self._report.failed:
            raise AlreadyReported
        names = self._states.spellings()
        return Machine(
            self._name.text, names[: self._running], names[self._running :],
            self.alphabet.spellings(), tuple(self.alphabet.exclusive), tuple(edges), (),
            self._name.span, tuple(name.node.span for name in self._states.declared),
        )  # fmt: skip

    def _is_doubtful(self, statement: Node) -> bool:
        return any(part.text in self.scope.context.doubtful for part in statement.walk())

    def _from_goal(self, goals: list[Statement]) -> Machine:
        from rmlang.logic.early_endings import early_endings
        from rmlang.logic.goals import goal_machine

        node, scope = goals[0]
        if goals[1:]:
            raise duplicate("the goal", goals[1].node, node, "join them with `and` or `or`")
        repeat = bool(node.find("repeat"))
        written_goal = node.children[1 if repeat else 0]
        with self._report:
            goal = self.formulas("goal").lower(written_goal, scope)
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
            self._states.declare(Name(state, (), node))
        return evolve(machine, span=self._name.span)


def _mixture(goal: Node, explicit: Node) -> RmlangError:
    message = "a machine with a goal has no states or edges of its own"
    notes = (Note(explicit.span, "but it has this"),)
    hint = "`rmlang expand` prints a goal as states and edges, which you can then edit"
    return RmlangError([Diagnostic("goal-and-states", message, goal.span, notes=notes, hint=hint)])


def _amount(node: Node, scope: Scope) -> Expression:
    amount = reading(node, scope, "number", SOURCE | ACTION, "a reward")
    if type(amount) is Constant or reads(amount, scope.context.reads):
        return amount
    return Constant(constant(amount, "a reward", node, scope), amount.type, node.span)
