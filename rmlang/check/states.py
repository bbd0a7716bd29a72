"""The names of states, which may hold values and have parts: `picking[n=2] + safe`."""

from collections.abc import Mapping
from typing import NamedTuple

from rmlang.check.dependencies import constant
from rmlang.check.expressions import one_name, spread_names, value_of
from rmlang.check.names import Name, duplicate
from rmlang.check.scope import Scope
from rmlang.check.values import single
from rmlang.check.variables import assigned_value
from rmlang.diagnostics import error
from rmlang.ir.state_names import joined, with_values
from rmlang.ir.world import Variable
from rmlang.logic.expression_text import value_text
from rmlang.syntax.tree import Node

_PLACE = "a value in a state's name"


class Part(NamedTuple):
    """What a name says of one machine: a written state, and values of variables."""

    state: Name
    values: Mapping[str, Node]

    def spelt(self, scope: Scope, variables: Mapping[str, Variable]) -> str:
        """Its spelling. A value is checked against its variable, if that is among `variables`."""
        texts = ((n, _value_text(node, scope, variables.get(n))) for n, node in self.values.items())
        return with_values(str(self.state), texts)


def is_plain(node: Node) -> bool:
    """Whether it is a name with indices at most."""
    if node.kind == "indexed" and node.name.kind != "NAME":
        return False
    return node.kind == "NAME" or (node.kind in ("name", "indexed") and not node.find("values"))


def state_parts(node: Node, scope: Scope) -> list[Part]:
    """The parts of a state's name, from a `state` node or an expression of that shape."""
    pieces = node.children if node.kind in ("state", "sum") else [node]
    return [_part(piece, scope) for piece in pieces if piece.kind != "+"]


def one_state(node: Node, scope: Scope) -> Name:
    if is_plain(node):
        return one_name(node, scope)
    return Name(joined(part.spelt(scope, {}) for part in state_parts(node, scope)), (), node)


def spread_states(node: Node, scope: Scope) -> list[Name]:
    return spread_names(node, scope) if is_plain(node) else [one_state(node, scope)]


def _part(node: Node, scope: Scope) -> Part:
    values: dict[str, Node] = {}
    if listed := node.find("values"):
        for name, value in zip(listed.children[::2], listed.children[1::2], strict=True):
            if (first := values.setdefault(name.text, value)) is not value:
                raise duplicate(f"the value of `{name.text}`", value, first)
        node = Node(node.kind, "", node.children[:-1], node.source, node.start, node.end)
    if not is_plain(node):
        raise error("not-a-formula", "expected the name of a state", node.span)
    return Part(one_name(node, scope), values)


def _value_text(node: Node, scope: Scope, variable: Variable | None) -> str:
    if variable:
        value = assigned_value(node, variable.type, scope, 0, _PLACE)
    elif node.kind == "NAME" and not scope.find(node.text):
        return node.text  # a member of an enum, in a machine that has been unfolded
    else:
        value = single(value_of(node, scope), node)
    number = constant(value, _PLACE, node, scope)
    if variable and not variable.low <= number <= variable.high:
        ends = f"{variable.low}..{variable.high}"
        message = f"`{variable.name}` is never {number}, as its range is {ends}"
        raise error("unknown-state", message, node.span)
    return value_text(number, value.type)
