"""The names that a test can use: the labels, states and variables of a machine, or of a sum."""

from collections.abc import Sequence
from functools import partial

from rmlang.check.formulas import Formulas
from rmlang.check.machine import MachineChecker
from rmlang.check.names import Name
from rmlang.check.report import AlreadyReported, Lazy
from rmlang.check.scope import Binding, Scope
from rmlang.check.states import Part, is_plain, one_state, spread_states, state_parts
from rmlang.check.values import Value
from rmlang.diagnostics import did_you_mean, error, spell_names
from rmlang.ir.expressions import Read
from rmlang.ir.state_names import covers, joined
from rmlang.syntax.tree import Node


class MachineUnderTest:
    """The machine that a test is about, as its parts. One that is no sum is its own one part."""

    def __init__(self, name: str, parts: Sequence[MachineChecker]) -> None:
        self._title, self._parts = f"machine `{name}`", parts
        self.formulas = Formulas("property", self.label, self._knows_label, self.states)

    def scope(self, outer: Scope) -> Scope:
        """The scope of a test at the top level, which reads the variables of all parts."""
        variables = [(part, v) for part in self._parts for v in part.variables.values()]
        if not variables:
            return outer
        scope = Scope(outer.context, outer)
        for number, (part, variable) in enumerate(variables):
            name = part.scope.bindings[variable.name].name
            value: Value | Lazy[Value] = Read(number, False, variable.type, of_machine=True)
            if name.text in scope.bindings:
                value = Lazy(outer.report, partial(self._refuse_shared, name))
            scope.bindings[name.text] = Binding("variable", name, value)
        return scope

    def _refuse_shared(self, name: Node) -> Value:
        message = f"a test reads `{name.text}`, and two parts of {self._title} have such a variable"
        hint = f"rename one, or name the state with it: `state == STATE[{name.text}=...]`"
        raise error("ambiguous", message, name.span, hint=hint)

    def label(self, name: Name, scope: Scope) -> str:
        alphabets = [part.alphabet for part in self._parts]
        return next((a for a in alphabets if a.allows(name)), alphabets[0]).read(name, scope)

    def _knows_label(self, base: str) -> bool:
        return any(part.alphabet.knows(base) for part in self._parts)

    def states(self, node: Node, scope: Scope, several: bool) -> list[str]:
        """Names that each cover some states. If `several` are allowed, an index may be a range."""
        if any(part.has_lost_states for part in self._parts):
            raise AlreadyReported
        if not is_plain(node):
            return [self._state(state_parts(node, scope), node, scope)]
        may_spread = several and node.children
        names = spread_states(node, scope) if may_spread else [one_state(node, scope)]
        return [self._state([Part(name, {})], node, scope) for name in names]

    def _state(self, parts: list[Part], node: Node, scope: Scope) -> str:
        """Spells a state's name, each part of which belongs to a machine, in the sum's order."""
        machines, spellings = iter(self._parts), []
        for part in parts:
            if owner := next((machine for machine in machines if _has(machine, part)), None):
                spellings.append(part.spelt(scope, owner.variables))
        if len(spellings) == len(parts):
            return joined(spellings)
        # A machine that `expand` printed declares such names itself.
        pattern = joined(part.spelt(scope, {}) for part in parts)
        if any(covers(pattern, name) for m in self._parts for name in m.states.spellings()):
            return pattern
        hint: str | None = "a name has at most one part for each machine, in the order of the sum"
        if unknown := [part for part in parts if not any(_has(m, part) for m in self._parts)]:
            if unknown[0].state.base in scope.context.doubtful:
                raise AlreadyReported
            hint = self._hint(unknown[0].state)
        message = f"{self._title} has no state `{pattern}`"
        raise error("unknown-state", message, node.span, hint=hint)

    def _hint(self, state: Name) -> str | None:
        """The hint for a state that no part has, or none with the values that were given."""
        base, owner = state.base, next((m for m in self._parts if state in m.states), None)
        if owner is None:
            bases = [other for machine in self._parts for other in machine.states.families]
            near = next((m for m in self._parts if base in m.states.families), self._parts[0])
            return (base not in bases and did_you_mean(base, bases)) or near.states.hint(base)
        if owner.is_final(state):
            return f"a final state's name holds no values; write `state == {base} and ...`"
        known = spell_names(owner.variables)
        return f"its variables are {known}" if known else "it has no variables"


def _has(machine: MachineChecker, part: Part) -> bool:
    if part.state not in machine.states:
        return False
    return not part.values or (
        not machine.is_final(part.state) and part.values.keys() <= machine.variables.keys()
    )
