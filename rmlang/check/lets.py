"""What a `let` names: a value, a formula over labels, or a function.

A value is checked once. A formula or a function is checked at each use, as if it stood there.
"""

from collections.abc import Iterable, Iterator
from functools import partial

from rmlang import limits
from rmlang.check.enums import DIRECTION_NAMES
from rmlang.check.expressions import CONNECTIVES, TEMPORAL, value_of
from rmlang.check.names import require_distinct
from rmlang.check.report import Lazy
from rmlang.check.scope import Binding, Definition, Scope
from rmlang.check.unknown_names import CONSTANT_HINTS
from rmlang.check.values import Items, Value
from rmlang.syntax.tree import Node


def declare_lets(statements: Iterable[Node], scope: Scope, in_world: bool = False) -> None:
    """Put a block's lets in scope. Those of a world never read labels."""
    for let in statements:
        if let.kind == "let":
            name, *parameters, body = let.children
            definition = Definition(body, scope, tuple(parameters), may_read_labels=not in_world)
            value = Lazy(scope.report, partial(_check, definition))
            with scope.report:
                scope.declare(Binding("let", name, value, definition))


def _check(definition: Definition) -> Value:
    """The value of a `let`. A function or a formula has none, and must only not be recursive."""
    context, body = definition.scope.context, definition.body
    context.nesting += 1
    try:
        limits.NESTING.require(context.nesting, "this expression", body.span)
        if not definition.parameters and definition.may_read_labels:
            definition.is_formula = any(_reads_labels(body, definition.scope))
        if definition.parameters or definition.is_formula:
            _check_lets_used(definition)
            return Items([], body)
    finally:
        context.nesting -= 1
    return value_of(body, definition.scope)


def _check_lets_used(definition: Definition) -> None:
    require_distinct("argument", definition.parameters)
    scope, own = definition.scope, {parameter.text for parameter in definition.parameters}
    called = {node.name for node in definition.body.walk() if node.kind == "call"}
    for node in definition.body.walk():
        binding = scope.find(node.text) if node.kind == "NAME" and node.text not in own else None
        if not binding or not binding.definition:
            continue
        # Only a function is called. Any other name may be that of a label too.
        is_other = node not in called and node.text not in scope.context.label_names
        if node in called if binding.definition.parameters else is_other:
            binding.get(node)


def _reads_labels(root: Node, scope: Scope) -> Iterator[bool]:
    """For each operand of `and`, `or` and `not`, whether it makes this a formula and no value."""
    context, pending, functions = scope.context, [(root, scope, False)], set[Definition]()
    while pending:
        node, scope, is_condition = pending.pop()
        head = node.name if node.kind in ("call", "indexed") else node
        binding = scope.find(head.text)
        let = binding.definition if binding else None
        if node.kind in TEMPORAL:
            yield True
        elif node.kind in ("group", *CONNECTIVES):
            is_condition |= node.kind != "group"
            pending += ((part, scope, is_condition) for part in node.children)
        elif node.kind == "generator":
            pending.append((node.first, _shadowing(node.children[1:], scope), True))
        elif node.kind == "comparison":
            words = (part.text for part in node.children if part.text in ("reward", "state"))
            yield not all(map(scope.find, words))
        elif node.kind == "call" and binding and let and let.parameters:
            binding.get(head)
            pending += ((argument, scope, False) for argument in node.arguments)
            if let not in functions:
                functions.add(let)
                pending.append((let.body, _shadowing(let.parameters, let.scope), is_condition))
        elif node.kind == "call":
            yield head.text == "sequence"
            if head.text in ("any", "all"):
                pending += ((argument, scope, True) for argument in node.arguments)
        elif binding and let and head.text not in context.label_names:
            binding.get(head)
            yield let.is_formula
        elif head.kind == "NAME" and not binding:
            yield _is_label(head.text, scope, is_condition)


def _is_label(name: str, scope: Scope, is_condition: bool) -> bool:
    """Whether an undeclared name is a label. With no world, any such name may be one."""
    context = scope.context
    others = context.members, context.action_names, DIRECTION_NAMES
    if not is_condition and any(name in names for names in others):
        return False
    return name in context.label_names or (context.actions is None and name not in CONSTANT_HINTS)


def _shadowing(declarations: Iterable[Node], outer: Scope) -> Scope:
    """A scope in which these arguments, or the indices of these loops, are no labels."""
    scope = Scope(outer.context, outer)
    for node in declarations:
        name = node.name if node.children else node
        scope.bindings[name.text] = Binding("argument", name, Items([], name))
    return scope
