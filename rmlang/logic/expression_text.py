"""Typed expressions as `.rm` text, with every `let` and param written out."""

from typing import Any, NamedTuple

from rmlang import limits
from rmlang.ir import walk
from rmlang.ir.evaluate import COMPARISONS
from rmlang.ir.expressions import DIRECTION, Action, Constant, Enum, Expression, Lookup, Read, Type
from rmlang.ir.state_names import indices_of

# How tightly each kind of expression binds.
IF, OR, AND, NOT, COMPARISON, SUM, PRODUCT, SIGN, POWER, ATOM = range(10)
_INFIX = {"or": OR, "and": AND, "+": SUM, "-": SUM} | dict.fromkeys(("*", "/", "//", "%"), PRODUCT)
_TURNS = {1: "clockwise", 2: "opposite", 3: "counterclockwise"}


class Text(NamedTuple):
    text: str
    binding: int = ATOM

    def within(self, binding: int) -> str:
        return self.text if self.binding >= binding else f"({self.text})"


def expression_text(expression: Expression) -> str:
    def visit(node: Expression) -> walk.Visit[Text]:
        operands: list[Text] = yield from walk.visit_operands(node)
        # A `let` that is used twice can double the text at every level.
        length = sum(len(operand.text) for operand in operands)
        limits.FILE_BYTES.require(length, "this expression, written out,", expression.span)
        return _node_text(node, operands)

    return walk.fold(expression, visit, {}).text


def _node_text(node: Expression, operands: list[Text]) -> Text:
    match node:
        case Constant(value, kind):
            text = value_text(value, kind)
            return Text(text, SIGN if text.startswith("-") else ATOM)
        case Read(variable, _, _, span):
            return Text(span.text if span else f"variable{variable}")
        case Action():
            return Text("action")
        case Lookup():
            return _lookup_text(node, operands)
    return _operation_text(node.operator, operands)


def value_text(value: Any, kind: Type) -> str:
    """A constant of this type, or a list of them."""
    if isinstance(value, list):
        return f"[{', '.join(value_text(item, kind) for item in value)}]"
    if isinstance(kind, Enum):
        return kind.members[int(value)]
    if kind == "cell":
        return f'"{chr(value)}"'
    if kind == "bool":
        return "true" if value else "false"
    return repr(value)


def _lookup_text(lookup: Lookup, indices: list[Text]) -> Text:
    index, table = lookup.indices[0], lookup.table
    if lookup.type == "cell":
        return Text(f"cell_after({indices[2].text})" if indices[2:] else "cell")
    if lookup.type == index.type == DIRECTION:
        return Text(f"{_TURNS[table[0]]}({indices[0].text})")
    if isinstance(index.type, Enum):
        # Between enums, members match by name unasked. `missing` marks half of an `index`.
        is_implicit = isinstance(lookup.type, Enum) or lookup.missing or _has_brackets(index)
        return indices[0] if is_implicit else Text(f"index({indices[0].text})")
    if isinstance(index, Lookup) and index.missing and isinstance(index.indices[0].type, Enum):
        written = list(map(indices_of, index.indices[0].type.members))
        axes = [[at[n] for at in written if n < len(at)] for n in range(max(map(len, written)))]
        axis = axes.index(table.tolist())
        return Text(f"index({indices[0].text}{f', {axis}' if axis else ''})")
    return Text(value_text(table.tolist(), lookup.type) + "".join(f"[{i.text}]" for i in indices))


def _has_brackets(member: Expression) -> bool:
    """Whether its enum has indexed names. Then `index` would give the index and not the place."""
    if isinstance(member, Lookup) and isinstance(member.indices[0].type, Enum):
        member = member.indices[0]  # as it was before it met the declared enum
    return isinstance(member.type, Enum) and any(map(indices_of, member.type.members))


def _operation_text(operator: str, operands: list[Text]) -> Text:
    first, *others = operands
    listed = ", ".join(operand.text for operand in others)
    if operator in _INFIX:
        binding = _INFIX[operator]
        texts = [first.within(binding), *(operand.within(binding + 1) for operand in others)]
        return Text(f" {operator} ".join(texts), binding)
    if operator in COMPARISONS:
        return Text(f"{first.within(SUM)} {operator} {others[0].within(SUM)}", COMPARISON)
    match operator:
        case "min" | "max" if not others:
            return first
        case "**":
            return Text(f"{first.within(ATOM)} ** {others[0].within(SIGN)}", POWER)
        case "negate":
            return Text(f"-{first.within(POWER)}", SIGN)
        case "not":
            return Text(f"not {first.within(NOT)}", NOT)
        case "if":
            then, otherwise = others
            return Text(f"{then.within(OR)} if {first.within(OR)} else {otherwise.text}", IF)
        case "in":
            return Text(f"{first.within(SUM)} in [{listed}]", COMPARISON)
        case "select":
            return Text(f"[{listed}][{first.text}]")
    return Text(f"{operator}({', '.join(operand.text for operand in operands)})")
