"""Params: their one value across all files, the values given from outside, and `require`."""

import unicodedata
from collections.abc import Iterable, Mapping
from functools import partial
from typing import Any

from rmlang.check import lists
from rmlang.check.dependencies import constant
from rmlang.check.expressions import fixed, value_of
from rmlang.check.imports import Files
from rmlang.check.names import duplicate
from rmlang.check.report import Lazy
from rmlang.check.scope import Binding, Scope
from rmlang.check.values import Items, Range, Value, describe, is_number, mismatch
from rmlang.diagnostics import Diagnostic, Source, did_you_mean, error, spell_names
from rmlang.ir.expressions import Constant, Enum
from rmlang.logic.expression_text import value_text
from rmlang.syntax.parser import canonical, parse
from rmlang.syntax.tree import Node


def declare_params(files: Files, given: Mapping[str, object], scope: Scope) -> None:
    report = scope.report
    given = {unicodedata.normalize("NFC", str(name)): value for name, value in given.items()}
    declarations: dict[str, list[Node]] = {}
    for node in files.definitions("param"):
        name = node.name
        earlier = declarations.setdefault(name.text, [])
        with report:
            if earlier and earlier[-1].source is node.source:
                raise duplicate(f"param `{name.text}`", name, earlier[-1].name)
            earlier.append(node)
    for text, nodes in declarations.items():
        winners = files.not_overridden(nodes)
        compute = partial(_agreed, winners, scope)
        if text in given:
            compute = partial(_overridden, winners[0], given[text], scope)
        scope.declare(Binding("param", winners[0].name, Lazy(report, compute)))
    for text in (text for text in given if text not in declarations):
        known = f"its params are {spell_names(declarations)}" if declarations else None
        hint = did_you_mean(text, declarations) or known
        message = f"{files.root.source.name} has no param `{text}`"
        report.add(Diagnostic("unknown-param", message, hint=hint))


def _agreed(declarations: list[Node], scope: Scope) -> Value:
    first, *others = (node.children[1] for node in declarations)
    value = _evaluated(value_of(first, scope), first, scope)
    for other in others:
        if as_json(_evaluated(value_of(other, scope), other, scope)) != as_json(value):
            name = declarations[0].name.text
            message = f"two imports give param `{name}` different values"
            note = first.span, "the other value"
            hint = f"settle it with `param {name} = ...` in the file that imports both"
            raise error("param-conflict", message, other.span, note=note, hint=hint)
    return value


def _overridden(declaration: Node, given: object, scope: Scope) -> Value:
    name, definition = declaration.children
    default = value_of(definition, scope)
    example = _leaf(default)
    text = _text(given, quoted=getattr(example, "type", None) == "cell")
    node = parse(canonical(Source(f"-p {name.text}", text)), "param_value").first
    value = _evaluated(value_of(node, scope), node, scope)
    kinds = _kind(default), _kind(value)
    if kinds[0] != kinds[1] and "empty" not in kinds:
        raise mismatch(f"{kinds[0]} like the default of `{name.text}`", value, node)
    if isinstance(value, Constant) and is_number(value):
        # `-p N=1e3` is an integer if the default is one, and `-p slip=1` is real if the default is.
        is_whole = value.value == int(value.value) and abs(value.value) < 2**63
        if is_whole and getattr(default, "type", None) == "int":
            return Constant(int(value.value), "int", value.span)
        return Constant(float(value.value), "real", value.span)
    return value


def _leaf(value: Value) -> Value:
    while isinstance(value, Items) and value.values:
        value = value.values[0]
    return value


def _kind(value: Value) -> str:
    leaf = _leaf(value)
    if isinstance(leaf, Items):
        return "empty"
    if isinstance(leaf, Range) or is_number(leaf):
        kind = "number"
    else:
        kind = "name" if isinstance(leaf.type, Enum) else describe(leaf).removeprefix("a ")
    is_list = isinstance(value, Items | Range) and kind != "cell character"
    return f"a list of {kind}s" if is_list else f"a {kind}"


def _text(given: object, quoted: bool) -> str:
    """A Python value as it would be typed after `-p`."""
    if hasattr(given, "tolist"):
        given = given.tolist()
    if isinstance(given, bool):
        return str(given).lower()
    if isinstance(given, list | tuple | range):
        return f"[{', '.join(_text(item, quoted) for item in given)}]"
    text = str(given)
    is_bare = quoted and (len(text) == 1 or not text.startswith(('"', "[", "(")))
    return f'"{text}"' if is_bare else text


def _evaluated(value: Value, node: Node, scope: Scope) -> Value:
    """A constant, or a list of them."""
    if isinstance(value, Items) and value.is_constant:
        return value
    if isinstance(value, Items | Range):
        listed = lists.items(value, node, scope)
        return Items([_evaluated(item, node, scope) for item in listed], node)
    return Constant(constant(value, "a param", node, scope), value.type, value.span)


def as_json(value: Value) -> Any:
    if isinstance(value, Items):
        return [as_json(item) for item in value.values]
    assert isinstance(value, Constant)
    if isinstance(value.type, Enum):
        return value.type.members[int(value.value)]
    return chr(int(value.value)) if value.type == "cell" else value.value


def param_values(scope: Scope) -> dict[str, Any]:
    return {n: as_json(b.get(b.name)) for n, b in scope.bindings.items() if b.kind == "param"}


def param_texts(given: Iterable[str], scope: Scope) -> dict[str, str]:
    """The values of these params as a spec would write them."""
    bindings = (scope.bindings[unicodedata.normalize("NFC", str(name))] for name in given)
    return {binding.name.text: _written(binding.get(binding.name)) for binding in bindings}


def _written(value: Value) -> str:
    if isinstance(value, Items):
        return f"[{', '.join(map(_written, value.values))}]"
    assert isinstance(value, Constant)
    return value_text(value.value, value.type)


def check_requirement(statement: Node, scope: Scope) -> None:
    condition = statement.first
    if not fixed(condition, scope, "bool", "a requirement"):
        bindings = (scope.find(node.text) for node in condition.walk() if node.kind == "NAME")
        values = {b.name.text: as_json(b.get(b.name)) for b in bindings if b and b.kind == "param"}
        witness = ", ".join(f"{n} = {_text(value, False)[:200]}" for n, value in values.items())
        message = "the params do not meet this requirement"
        raise error("requirement", message, condition.span, witness=witness or None)
