"""Expressions: from the syntax tree to typed values, with constants folded."""

import math
import re
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from itertools import groupby, product
from typing import Literal, cast

from rmlang import limits
from rmlang.check import lists
from rmlang.check.dependencies import constant, prime, restrict
from rmlang.check.enums import DIRECTION_NAMES, member, positions, unify
from rmlang.check.functions import Call, call_built_in, require_arguments, require_built_in
from rmlang.check.lists import Operand
from rmlang.check.names import Name, Names
from rmlang.check.report import Lazy
from rmlang.check.scope import Binding, Definition, Scope
from rmlang.check.unknown_names import unknown_name
from rmlang.check.values import (
    Items,
    Range,
    Value,
    Wanted,
    apply,
    expect,
    mismatch,
    number_type,
    single,
)
from rmlang.diagnostics import error, warning
from rmlang.ir.evaluate import Number, constant_value
from rmlang.ir.expressions import Action, Apply, Constant, Enum, Expression, Lookup, Operator, Read
from rmlang.ir.walk import reads
from rmlang.syntax.tree import Node

CONNECTIVES: dict[str, Literal["and", "or", "not"]] = {
    "conjunction": "and",
    "disjunction": "or",
    "not": "not",
}
TEMPORAL = ("eventually", "always", "next", "until")
_DECIMAL_COMMAS = re.compile(r".\s*0,\d+(,\s+\d+,\d+)+\s*.")  # as in [0,5, 0,25]


def value_of(node: Node, scope: Scope, among: Enum | None = None) -> Value:
    """What an expression stands for. The members of `among` win over other names."""
    context = scope.context
    context.nesting += 1
    try:
        if context.nesting > limits.NESTING.most:
            limits.NESTING.require(context.nesting, "this expression", node.span)
        return _BY_KIND[node.kind](node, scope, among)
    finally:
        context.nesting -= 1


def typed(node: Node, scope: Scope, wanted: Wanted) -> Expression:
    """An expression of the wanted type."""
    if node.text in scope.context.label_names and not scope.find(node.text):
        raise unknown_name(node, scope, None)  # even if it is a direction too, such as `west`
    return expect(value_of(node, scope), wanted, node)


def reading(node: Node, scope: Scope, wanted: Wanted, allowed: int, place: str) -> Expression:
    """An expression of a type that reads only what is `allowed` in its `place`."""
    return restrict(typed(node, scope, wanted), allowed, place, node, scope)


def evaluated_if_constant(
    node: Node, scope: Scope, wanted: Wanted, allowed: int, place: str
) -> Expression:
    """As `reading`, but what reads nothing becomes a constant, or raises if it has no value."""
    expression = reading(node, scope, wanted, allowed, place)
    if type(expression) is Constant or reads(expression, scope.context.reads):
        return expression
    return Constant(constant_value(expression), expression.type, node.span)


def fixed(node: Node, scope: Scope, wanted: Wanted, place: str) -> Number:
    """The value of an expression that must be constant in its `place`."""
    return constant(typed(node, scope, wanted), place, node, scope)


def iterations(each: Node, scope: Scope, statements: int = 1) -> Iterator[Scope]:
    """A scope for each turn of `for NAME in VALUES [if CONDITION]`."""
    name, node, *condition = each.children
    turns, values = lists.length_and_items(value_of(node, scope), node, scope)
    repeats = _certain_repeats(node, scope)
    scope.expand(turns * statements, each, repeats)
    for value in values:
        inner = scope.inner(each, 1 if condition else repeats * turns)
        inner.declare(Binding("loop index", name, value))
        if not condition or fixed(condition[0], inner, "bool", "the condition of a loop"):
            yield inner


def _certain_repeats(node: Node, scope: Scope) -> int:
    """How many turns of outer loops repeat this range unchanged. A limit can count them ahead."""
    varies = scope.repeats > 1 and any(scope.varies(part.text) for part in node.walk())
    return 1 if varies else scope.repeats


def generated(generator: Node, scope: Scope, clause: int = 1) -> Iterator[Scope]:
    """The scopes of `... for i in A for j in B`, from the given clause on."""
    is_last = clause == len(generator.children) - 1
    for inner in iterations(generator.children[clause], scope):
        yield from (inner,) if is_last else generated(generator, inner, clause + 1)


def one_name(node: Node, scope: Scope) -> Name:
    """A name such as `s[i + 1]`, as a `name` or as an expression."""
    base, *indices = node.children or (node,)
    return Name(base.text, tuple(int(fixed(i, scope, "int", "an index")) for i in indices), node)


def spread_names(node: Node, scope: Scope) -> list[Name]:
    """The names that one with ranges among its indices stands for: `s[1..2][0]`."""
    base, *indices = node.children
    axes: list[Sequence[int]] = []
    size, repeats = 1, scope.repeats
    for index in indices:
        value = value_of(index, scope)
        if isinstance(value, Range):
            axes.append(numbers := lists.integers(value, index, scope))
            size *= max(numbers.stop - numbers.start, 0)
            repeats = min(repeats, _certain_repeats(index, scope))
        else:
            axes.append([int(constant(expect(value, "int", index), "an index", index, scope))])
    if size > 1:
        scope.expand(size, node, repeats)
    return [Name(base.text, key, node) for key in product(*axes)] if size else []


def _name(node: Node, scope: Scope, among: Enum | None) -> Value:
    context, name = scope.context, node.text
    binding = scope.find(name)
    if among and name in positions(among):
        if binding and isinstance(getattr(binding.peek(node), "type", None), Enum):
            message = f"`{name}` could be the {binding.kind}, or the member or action of that name"
            raise error("ambiguous", message, node.span, hint=f"rename the {binding.kind}")
    elif binding:
        value = binding.get(node)
        if (let := binding.definition) and (let.parameters or let.is_formula):
            return _written_out(let, node)
        return _read_at(value, node) if binding.kind == "variable" else value
    elif name in context.action_names and name not in context.members:
        family = _actions(node, scope)[0].families.get(name)
        if family and () not in family:
            scope.expand(len(family), node)
            return Items([member(str(Name(name, key, node)), node) for key in family], node)
    elif name not in context.members and name not in DIRECTION_NAMES:
        raise unknown_name(node, scope, among)
    return member(name, node)


def _written_out(definition: Definition, use: Node) -> Value:
    """A function or a formula, used as a value. Checking a formula so blames its first label."""
    if definition.parameters:
        call = f"{use.text}({', '.join(name.text for name in definition.parameters)})"
        raise error("arguments", f"`{use.text}` is a function, so write `{call}`", use.span)
    with definition.used_at(use):
        return value_of(definition.body, definition.scope)


def call_scope(call: Node, binding: Binding, scope: Scope) -> tuple[Definition, Scope]:
    """A `let` with arguments, and the scope of its body in this call.

    An argument hides any other name. It is checked when it is used, as it may be a formula.
    """
    name, *arguments = call.children
    binding.get(name)
    definition = binding.definition
    assert definition is not None
    require_arguments(call, ", ".join(p.text for p in definition.parameters), len(arguments))
    inner = definition.scope.inner(call)
    for parameter, argument in zip(definition.parameters, arguments, strict=True):
        value = Lazy(scope.report, partial(value_of, argument, scope))
        given = Definition(argument, scope)
        inner.bindings[parameter.text] = Binding("argument", parameter, value, given)
    return definition, inner


def _read_at(value: Value, node: Node) -> Expression:
    """A variable, or `cell`, with the place of this use."""
    if isinstance(value, Lookup):
        return Lookup(value.table, tuple(_read_at(i, node) for i in value.indices), value.type)
    assert isinstance(value, Read)
    return Read(value.variable, False, value.type, node.span, value.of_machine)


def _actions(node: Node, scope: Scope) -> tuple[Names, Enum]:
    if scope.context.actions is None:
        hint = "with no world, a reward is a constant or a distribution of constants"
        raise error("no-world", "there is no action without a world", node.span, hint=hint)
    return scope.context.actions.get(node)


def _number(node: Node, scope: Scope, among: Enum | None) -> Value:
    digits = node.text.replace("_", "")
    if digits.isdigit():
        number = int(digits.lstrip("0")[:30] or 0)
        if number.bit_length() > limits.INTEGER_BITS.most:
            limits.INTEGER_BITS.require(number.bit_length(), "this number", node.span)
        return Constant(number, "int", node.span)
    if math.isinf(float(digits)):
        raise error("not-a-number", "this number is too large to represent", node.span)
    return Constant(float(digits), "real", node.span)


def _string(node: Node, scope: Scope, among: Enum | None) -> Value:
    characters = [Constant(ord(character), "cell", node.span) for character in node.string]
    return characters[0] if len(characters) == 1 else Items(characters, node)


def _list(node: Node, scope: Scope, among: Enum | None) -> Value:
    if _DECIMAL_COMMAS.fullmatch(node.source.text, node.start, node.end):
        message = f"this list has {len(node.children)} integers, as every comma separates two"
        hint = "a decimal number takes a point: `0.7`; if integers are meant, space them evenly"
        scope.report.add(warning("decimal-comma", message, node.span, hint=hint))
    return Items([value_of(child, scope, among) for child in node.children], node)


def _generator(node: Node, scope: Scope, among: Enum | None) -> Value:
    return Items([value_of(node.first, inner, among) for inner in generated(node, scope)], node)


def _range(node: Node, scope: Scope, among: Enum | None) -> Value:
    return Range(*(typed(end, scope, "int") for end in node.children))


def _indexed(node: Node, scope: Scope, among: Enum | None) -> Value:
    base, *places = node.children
    binding = scope.find(base.text)
    if base.text in scope.context.action_names and (among or not binding):
        names, action_type = actions = _actions(base, scope)
        if not binding or among is action_type:
            if any(place.kind == "range" for place in places):
                numbers = map(names.number, spread_names(node, scope))
                return Items([member(action_type.members[n], node) for n in numbers], node)
            indices = [typed(place, scope, "int") for place in places]
            return lists.action_at(base.text, indices, actions, node, scope)
    listed = Operand(value_of(base, scope), base)
    if not isinstance(listed.value, Items | Range):
        raise mismatch("a list", *listed)
    chosen = [Operand(value_of(place, scope), place) for place in places]
    return lists.subscript(listed, [*lists.list_indices(listed, chosen, scope)], node, scope)


def _primed(node: Node, scope: Scope, among: Enum | None) -> Value:
    return prime(single(value_of(node.first, scope), node.first), node, scope)


def _call(node: Node, scope: Scope, among: Enum | None) -> Value:
    name, *arguments = node.children
    if binding := scope.function(name.text):
        definition, inner = call_scope(node, binding, scope)
        for argument in inner.bindings.values():
            argument.get(argument.name)
        with definition.used_at(node):
            return value_of(definition.body, inner, among)
    require_built_in(name, scope)
    operands = [Operand(value_of(argument, scope), argument) for argument in arguments]
    return call_built_in(Call(name.text, operands, node, scope))


def _signed(node: Node, scope: Scope, among: Enum | None) -> Value:
    sign, operand = node.children
    number = typed(operand, scope, "number")
    return number if sign.kind == "+" else apply("negate", [number], number.type, node)


def _power(node: Node, scope: Scope, among: Enum | None) -> Value:
    numbers = [typed(child, scope, "number") for child in node.children]
    exponent = numbers[1]
    is_negative = (isinstance(exponent, Constant) and exponent.value < 0) or (
        isinstance(exponent, Apply) and exponent.operator == "negate"
    )
    return apply("**", numbers, "real" if is_negative else number_type(numbers), node)


def _arithmetic(node: Node, scope: Scope, among: Enum | None) -> Value:
    result = typed(node.first, scope, "number")
    for sign, run in groupby(node.operations, key=lambda step: step[0].kind):
        numbers = [typed(operand, scope, "number") for _, operand in run]
        for rest in [numbers] if sign in "+*" else [[number] for number in numbers]:
            kind = "real" if sign == "/" else number_type([result, *rest])
            result = apply(cast(Operator, sign), [result, *rest], kind, node)
    return result


def _comparison(node: Node, scope: Scope, among: Enum | None) -> Value:
    left = Operand(value_of(node.first, scope), node.first)
    links = []
    for sign, child in node.operations:
        kind = getattr(left.value, "type", None)
        is_varying = isinstance(kind, Enum) and not isinstance(left.value, Constant)
        right = Operand(value_of(child, scope, kind if is_varying else None), child)
        links.append(_compare(sign.kind, left, right, node, scope))
        left = right
    return links[0] if len(links) == 1 else apply("and", links, "bool", node)


def _compare(sign: str, left: Operand, right: Operand, node: Node, scope: Scope) -> Expression:
    if sign in ("in", "not_in"):
        found = lists.membership(left, right, node, scope)
        return found if sign == "in" else apply("not", [found], "bool", node)
    if sign in ("==", "!="):
        return lists.equality(cast(Operator, sign), left, right, node, scope)
    operands = [expect(value, "number", place) for value, place in (left, right)]
    return apply(cast(Operator, sign), operands, "bool", node)


def _logic(node: Node, scope: Scope, among: Enum | None) -> Value:
    conditions = [typed(child, scope, "bool") for child in node.children]
    return apply(CONNECTIVES[node.kind], conditions, "bool", node)


def _conditional(node: Node, scope: Scope, among: Enum | None) -> Value:
    then, test, otherwise = node.children
    condition = typed(test, scope, "bool")
    values = [value_of(branch, scope, among) for branch in (then, otherwise)]
    if isinstance(condition, Constant) and any(isinstance(v, Items | Range) for v in values):
        return values[not condition.value]
    nodes = then, otherwise
    branches, kind = unify(list(map(single, values, nodes)), nodes)
    if isinstance(condition, Constant) and branches[not condition.value].type == kind:
        return branches[not condition.value]
    return apply("if", [condition, *branches], kind, node)


def _temporal(node: Node, scope: Scope, among: Enum | None) -> Value:
    hints = {"next": "the next value of a variable is written with a prime: `x'`"}
    hint = hints.get(node.kind)
    raise error("temporal", f"`{node.kind}` belongs in a goal or a test", node.span, hint=hint)


def _values(node: Node, scope: Scope, among: Enum | None) -> Value:
    message = "only the name of a state holds values of variables"
    raise error("type", message, node.span, hint="a comparison is written `==`")


_BY_KIND: dict[str, Callable[[Node, Scope, Enum | None], Value]] = {
    "NAME": _name,
    "NUMBER": _number,
    "STRING": _string,
    "true": lambda node, scope, among: Constant(True, "bool", node.span),
    "false": lambda node, scope, among: Constant(False, "bool", node.span),
    "action": lambda node, scope, among: Action(_actions(node, scope)[1], node.span),
    "group": lambda node, scope, among: value_of(node.first, scope, among),
    "comprehension": lambda node, scope, among: value_of(node.first, scope, among),
    "list": _list,
    "generator": _generator,
    "range": _range,
    "indexed": _indexed,
    "values": _values,
    "primed": _primed,
    "call": _call,
    "signed": _signed,
    "power": _power,
    "sum": _arithmetic,
    "product": _arithmetic,
    "comparison": _comparison,
    **dict.fromkeys(CONNECTIVES, _logic),
    "conditional": _conditional,
    **dict.fromkeys(TEMPORAL, _temporal),
}
