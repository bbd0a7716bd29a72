"""Guards, goals and properties: expressions whose names are labels."""

from collections.abc import Callable, Sequence
from typing import Literal, NamedTuple, cast

from rmlang import limits
from rmlang.check.expressions import fixed, generated, one_name, spread_names
from rmlang.check.names import Name
from rmlang.check.scope import Scope
from rmlang.diagnostics import RmlangError, error
from rmlang.ir.formulas import FALSE, TRUE, Connective, Enters, Formula, Holds, Pays
from rmlang.logic.guards import sequence
from rmlang.syntax.tree import Node

_Operator = Literal["and", "or", "not", "eventually", "always", "next", "until"]
_Comparison = Literal["==", "!=", "<", "<=", ">", ">="]

_BOOLEAN: dict[str, _Operator] = {"conjunction": "and", "disjunction": "or", "not": "not"}
_TEMPORAL = ("eventually", "always", "next", "until")
_MIRRORED = {"<": ">", "<=": ">=", ">": "<", ">=": "<=", "==": "==", "!=": "!="}


class Formulas(NamedTuple):
    """`label` and `state` spell a name, or refuse it. Only a property speaks of states."""

    place: Literal["guard", "goal", "property"]
    label: Callable[[Name, Scope], str]
    state: Callable[[Name], str]

    def lower(self, node: Node, scope: Scope, depth: int = 1) -> Formula:
        kind = node.kind
        if kind == "NAME" or (kind == "indexed" and node.children[0].kind == "NAME"):
            return Holds(self.label(one_name(node, scope), scope), node.span)
        limits.NESTING.require(depth, f"this {self.place}", node.span)
        if kind in ("true", "false"):
            return TRUE if kind == "true" else FALSE
        if kind == "group":
            return self.lower(node.children[0], scope, depth + 1)
        if kind in _TEMPORAL:
            self._require_time(kind, node)
        if kind in _BOOLEAN or kind in _TEMPORAL:
            operands = [self.lower(child, scope, depth + 1) for child in node.children]
            return Connective(_BOOLEAN.get(kind, cast(_Operator, kind)), tuple(operands), node.span)
        if kind == "call" and node.children[0].text in ("any", "all", "sequence"):
            return self._call(node, scope, depth)
        if (
            kind == "comparison"
            and self.place == "property"
            and (claim := self._compare(node, scope))
        ):
            return claim
        raise self._not_a_formula(node)

    def _require_time(self, word: str, node: Node) -> None:
        if self.place == "guard":
            hint = "a guard sees one step; use more states, or give the machine a `goal` instead"
            raise error("temporal", f"`{word}` belongs in a goal or a test", node.span, hint=hint)

    def _call(self, node: Node, scope: Scope, depth: int) -> Formula:
        function, *arguments = node.children
        operands = [
            part for argument in arguments for part in self._spread(argument, scope, depth + 1)
        ]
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
            return [self.lower(node.children[0], inner, depth) for inner in generated(node, scope)]
        if node.kind == "indexed" and node.children[0].kind == "NAME":
            return [Holds(self.label(name, scope), node.span) for name in spread_names(node, scope)]
        return [self.lower(node, scope, depth)]

    def _compare(self, node: Node, scope: Scope) -> Formula | None:
        """`reward > 0`, `0 <= reward <= 1`, `state == a` or `state in (a, b)`."""
        links: list[Formula] = []
        for at in range(1, len(node.children), 2):
            left, sign, right = node.children[at - 1 : at + 2]
            comparison = sign.kind
            if right.text in ("reward", "state") and left.text not in ("reward", "state"):
                left, right, comparison = right, left, _MIRRORED.get(comparison, "")
            if left.text == "reward" and comparison in _MIRRORED:
                amount = float(fixed(right, scope, "number", "an expected reward"))
                links.append(Pays(cast(_Comparison, comparison), amount))
            elif left.text == "state" and comparison in ("==", "!=", "in", "not_in"):
                is_there = self._in_states(right, scope, several="in" in comparison)
                links.append(
                    is_there if comparison in ("==", "in") else Connective("not", (is_there,))
                )
            else:
                return None
        return links[0] if len(links) == 1 else Connective("and", tuple(links))

    def _in_states(self, node: Node, scope: Scope, several: bool) -> Formula:
        names: list[Name] = []
        for part in node.children if several and node.kind in ("list", "group") else [node]:
            if part.kind != "NAME" and (part.kind != "indexed" or part.children[0].kind != "NAME"):
                raise error("not-a-formula", "expected the name of a state", part.span)
            names += (
                spread_names(part, scope) if several and part.children else [one_name(part, scope)]
            )
        entered = tuple(Enters(self.state(name), name.node.span) for name in names)
        return entered[0] if len(entered) == 1 else Connective("or", entered)

    def _not_a_formula(self, node: Node) -> RmlangError:
        hint = "give the world a `label NAME = CONDITION`, and use that name here"
        if node.kind == "primed":
            hint = "a label has its timing already: prime the names in its definition"
        elif node.kind == "STRING":
            hint = "a label's name takes no quotes"
        elif node.kind in ("list", "NUMBER", "sum", "product"):
            hint = "join labels with `and`, `or` and `not`; `true` matches every step"
        elif node.kind == "call" and set(node.children[0].text) <= set("FGX"):
            hint = "write `eventually`, `always` or `next`"
        elif node.kind == "call":
            hint = "the functions over labels are `any`, `all` and, in a goal or test, `sequence`"
        elif self.place == "property":
            hint = "a property can also say `reward > 0` or `state == NAME`"
        return error(
            "not-a-formula",
            f"a {self.place} is made of labels, and this is none",
            node.span,
            hint=hint,
        )
