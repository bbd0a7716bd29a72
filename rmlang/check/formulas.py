"""Guards, goals and properties: expressions whose names are labels."""

from collections.abc import Callable, Sequence
from typing import Literal, NamedTuple, cast

from rmlang import limits
from rmlang.check.expressions import (
    CONNECTIVES,
    TEMPORAL,
    call_scope,
    evaluated_if_constant,
    fixed,
    generated,
    one_name,
    spread_names,
)
from rmlang.check.names import Name
from rmlang.check.scope import Definition, Scope
from rmlang.check.values import Items, Range
from rmlang.diagnostics import RmlangError, error
from rmlang.ir.evaluate import MIRRORED
from rmlang.ir.expressions import Constant
from rmlang.ir.formulas import FALSE, TRUE, Connective, Enters, Formula, Holds, Pays, Satisfies
from rmlang.ir.walk import MACHINE, reads
from rmlang.logic.guards import conjunction, disjunction, negation, sequence
from rmlang.syntax.tree import Node

_Operator = Literal["and", "or", "not", "eventually", "always", "next", "until"]
_Comparison = Literal["==", "!=", "<", "<=", ">", ">="]


class Formulas(NamedTuple):
    """Turns guards, goals or properties into their IR. Only a property may speak of states.

    `label` and `states` return how a name is spelt in the IR, or raise if it is unknown.
    """

    place: Literal["guard", "goal", "property"]
    label: Callable[[Name, Scope], str]
    is_label: Callable[[str], bool]
    states: Callable[[Node, Scope, bool], list[str]] | None = None

    def lower(self, node: Node, scope: Scope, depth: int = 1) -> Formula:
        kind = node.kind
        if self._is_condition(node, scope):
            return self._condition(node, scope)
        named = self._named(node, scope)
        if not named and _is_name(node):
            return Holds(self.label(one_name(node, scope), scope), node.span)
        limits.NESTING.require(depth, f"this {self.place}", node.span)
        if named:
            definition, inner = named
            with definition.used_at(node):
                return self.lower(definition.body, inner, depth + 1)
        if kind in ("true", "false"):
            return TRUE if kind == "true" else FALSE
        if kind == "group":
            return self.lower(node.first, scope, depth + 1)
        if kind in TEMPORAL:
            self._require_time(kind, node)
        if kind in CONNECTIVES or kind in TEMPORAL:
            operands = [self.lower(child, scope, depth + 1) for child in node.children]
            operator = cast(_Operator, CONNECTIVES.get(kind, kind))
            return Connective(operator, tuple(operands), node.span)
        if kind == "call" and node.name.text in ("any", "all", "sequence"):
            return self._call(node, scope, depth)
        if self.place == "property":
            if kind == "comparison" and (claim := self._compare(node, scope)):
                return claim
            if _mentions_variable(node, scope):
                return self._condition(node, scope)
        raise self._not_a_formula(node)

    def _named(self, node: Node, scope: Scope) -> tuple[Definition, Scope] | None:
        """What a `let` or an argument stands for, with its scope. A label wins over a value."""
        if node.kind == "call":
            binding = scope.function(node.name.text)
            return call_scope(node, binding, scope) if binding else None
        binding = scope.find(node.text) if node.kind == "NAME" else None
        if not binding or not (definition := binding.definition) or definition.parameters:
            return None
        if binding.kind == "let":
            if not definition.may_read_labels:
                return None
            binding.get(node)
            if self.is_label(node.text) and definition.is_formula:
                message = f"`{node.text}` could be the label, or the `let` of that name"
                raise error("ambiguous", message, node.span, hint="rename the `let`")
            if self.is_label(node.text) or not _is_logical(definition):
                return None
        return definition, definition.scope

    def _is_condition(self, node: Node, scope: Scope) -> bool:
        """Whether it is a name, in a property, for something that the variables decide."""
        if self.place != "property" or node.kind != "NAME" or self.is_label(node.text):
            return False
        binding = scope.find(node.text)
        if not binding or binding.kind not in ("variable", "let"):
            return False
        value = binding.get(node)
        return not isinstance(value, Items | Range) and reads(value, scope.context.reads) == MACHINE

    def _condition(self, node: Node, scope: Scope) -> Formula:
        condition = evaluated_if_constant(node, scope, "bool", MACHINE, "a property")
        if isinstance(condition, Constant):
            return TRUE if condition.value else FALSE
        return Satisfies(condition)

    def _require_time(self, word: str, node: Node) -> None:
        if self.place == "guard":
            hint = "a guard sees one step; use more states, or give the machine a `goal` instead"
            raise error("temporal", f"`{word}` belongs in a goal or a test", node.span, hint=hint)

    def _call(self, node: Node, scope: Scope, depth: int) -> Formula:
        function, *arguments = node.children
        operands = [part for one in arguments for part in self._spread(one, scope, depth + 1)]
        if function.text != "sequence":
            return Connective("and" if function.text == "all" else "or", tuple(operands))
        self._require_time("sequence", node)
        if not operands:
            raise error("arguments", "a `sequence` needs at least one step", node.span)
        limits.GOAL_STATES.require(len(operands), "this sequence", node.span)
        return sequence(operands)

    def _spread(self, node: Node, scope: Scope, depth: int) -> Sequence[Formula]:
        """An argument that may stand for many: `a[1..3]`, or `a[i] for i in 1..3`."""
        if node.kind == "generator":
            return [self.lower(node.first, inner, depth) for inner in generated(node, scope)]
        if node.kind == "NAME" and (named := self._named(node, scope)):
            limits.NESTING.require(depth, f"this {self.place}", node.span)
            with named[0].used_at(node):
                return self._spread(named[0].body, named[1], depth + 1)
        if node.kind == "indexed" and _is_name(node):
            return [Holds(self.label(name, scope), node.span) for name in spread_names(node, scope)]
        return [self.lower(node, scope, depth)]

    def _compare(self, node: Node, scope: Scope) -> Formula | None:
        """A claim such as `0 <= reward <= 1` or `state in (a, b)`, or None if it is another."""
        links: list[Formula] = []
        for at in range(1, len(node.children), 2):
            left, sign, right = node.children[at - 1 : at + 2]
            comparison = sign.kind
            if right.text in ("reward", "state") and left.text not in ("reward", "state"):
                left, right, comparison = right, left, MIRRORED.get(comparison, "")
            if left.text == "reward" and comparison in MIRRORED:
                amount = float(fixed(right, scope, "number", "an expected reward"))
                links.append(Pays(cast(_Comparison, comparison), amount))
            elif left.text == "state" and comparison in ("==", "!=", "in", "not_in"):
                is_there = self._in_states(right, scope, several="in" in comparison)
                links.append(is_there if comparison in ("==", "in") else negation(is_there))
            else:
                return None
        return conjunction(links)

    def _in_states(self, node: Node, scope: Scope, several: bool) -> Formula:
        assert self.states is not None
        parts = node.children if several and node.kind in ("list", "group") else [node]
        return disjunction(Enters(n) for part in parts for n in self.states(part, scope, several))

    def _not_a_formula(self, node: Node) -> RmlangError:
        hint = "give the world a `label NAME = CONDITION`, and use that name here"
        if node.kind == "primed":
            hint = "a label has its timing already: prime the names in its definition"
        elif node.kind == "STRING":
            hint = "a label's name takes no quotes"
        elif node.kind in ("list", "NUMBER", "sum", "product"):
            hint = "join labels with `and`, `or` and `not`; `true` matches every step"
        elif node.kind == "call" and set(node.name.text) <= set("FGX"):
            hint = "write `eventually`, `always` or `next`"
        elif node.kind == "call":
            hint = "the functions over labels are `any`, `all` and, in a goal or test, `sequence`"
        elif self.place == "property":
            hint = "a property can also say `reward > 0` or `state == NAME`"
        message = f"a {self.place} is made of labels, and this is none"
        return error("not-a-formula", message, node.span, hint=hint)


def _is_name(node: Node) -> bool:
    return node.kind == "NAME" or (node.kind == "indexed" and node.name.kind == "NAME")


def _is_logical(definition: Definition) -> bool:
    """Whether a `let` can be a formula. One such as `let ready = west` has a value too."""
    kinds = ("NAME", "indexed", "group", "call", "true", "false", *CONNECTIVES)
    return definition.is_formula or definition.body.kind in kinds


def _mentions_variable(node: Node, scope: Scope) -> bool:
    """Whether it names a variable, or a `let` or an argument that may read one."""
    bindings = (scope.find(part.text) for part in node.walk())
    return any(binding and binding.kind in ("variable", "let", "argument") for binding in bindings)
