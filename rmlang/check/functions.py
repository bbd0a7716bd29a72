"""The built-in functions."""

import math
import re
from collections.abc import Callable, Sequence
from functools import lru_cache
from typing import NamedTuple, cast

import numpy as np

from rmlang.arrays import Int64s
from rmlang.check.dependencies import constant
from rmlang.check.enums import convert
from rmlang.check.lists import Operand, items, length_and_items, place_in_enum
from rmlang.check.moves import landing
from rmlang.check.scope import Scope
from rmlang.check.values import (
    Items,
    Range,
    Wanted,
    apply,
    expect,
    look_up,
    mismatch,
    number_type,
    single,
)
from rmlang.diagnostics import counted, did_you_mean, error, spell_names
from rmlang.ir.expressions import DIRECTION, Constant, Enum, Expression, Operator, Type
from rmlang.ir.state_names import indices_of
from rmlang.syntax.tree import Node

DISTRIBUTIONS = {"bernoulli": "p", "uniform": "a, b", "normal": "mean, sd"}
# The result of any other operator is real just if an argument is.
_RESULT_TYPES: dict[str, Type] = {
    "floor": "int",
    "ceil": "int",
    "exp": "real",
    "log": "real",
    "sqrt": "real",
}


class Call(NamedTuple):
    name: str
    arguments: Sequence[Operand]
    node: Node
    scope: Scope

    def typed(self, wanted: Wanted) -> list[Expression]:
        return [expect(value, wanted, node) for value, node in self.arguments]

    def direction(self) -> Expression:
        return convert(single(*self.arguments[0]), DIRECTION, self.arguments[0].node)


def _operator(call: Call) -> Expression:
    """A function that is an operator of the IR."""
    numbers = call.typed("int" if call.name == "comb" else "number")
    if not numbers:
        raise error("arguments", f"`{call.name}` of nothing has no value", call.node.span)
    kind = _RESULT_TYPES.get(call.name) or number_type(numbers)
    return apply(cast(Operator, call.name), numbers, kind, call.node)


def _sum(call: Call) -> Expression:
    numbers = [Constant(0, "int"), *call.typed("number")]
    total = apply("+", numbers, number_type(numbers), call.node)
    if isinstance(total, Constant) and total.type == "real":
        # Rounded only once, so that many chances that add up to 1 leave nothing for an `else`.
        exact = math.fsum(number.value for number in numbers if isinstance(number, Constant))
        return Constant(exact, "real", total.span)
    return total


def _quantifier(call: Call) -> Expression:
    neutral = Constant(call.name == "all", "bool")
    return apply(
        "and" if neutral.value else "or", [neutral, *call.typed("bool")], "bool", call.node
    )


def _clamp(call: Call) -> Expression:
    value, low, high = numbers = call.typed("number")
    raised = apply("max", [value, low], number_type(numbers), call.node)
    return apply("min", [raised, high], number_type(numbers), call.node)


def _length(call: Call) -> Expression:
    return Constant(length_and_items(*call.arguments[0], call.scope)[0], "int", call.node.span)


def _turn(call: Call) -> Expression:
    quarters = {"clockwise": 1, "opposite": 2, "counterclockwise": 3}[call.name]
    return look_up((np.arange(4) + quarters) % 4, [call.direction()], DIRECTION, call.node)


def _cell_after(call: Call) -> Expression:
    *_, cell = landing(call.direction(), call.node.name, call.scope)
    return cell


def _index(call: Call) -> Expression:
    """The index in an action's brackets, or else a member's place in its declaration."""
    value = single(*call.arguments[0])
    node = call.arguments[0].node
    if not isinstance(value.type, Enum):
        raise mismatch("an action or a member of an enum", value, node)
    axis = 0
    for chosen, place in call.arguments[1:]:
        axis = int(constant(expect(chosen, "int", place), "the choice of index", place, call.scope))
    ranks, indices = _written_indices(value.type, axis)
    if len(indices):
        rank = look_up(ranks, [value], "int", call.node, "this action has no index")
        return look_up(indices, [rank], "int", call.node)
    if call.arguments[1:]:
        hint = "`index(a, 0)` is the first index of `a`, and `index(a, 1)` the second"
        raise error("arguments", "this has no such index", call.node.span, hint=hint)
    return place_in_enum(value, node, call.scope)[0]


@lru_cache(maxsize=16)
def _written_indices(actions: Enum, axis: int) -> tuple[Int64s, Int64s]:
    """Each action's rank among those with such an index (or -1), and the indices by rank."""
    written = map(indices_of, actions.members)
    found = {n: indices[axis] for n, indices in enumerate(written) if 0 <= axis < len(indices)}
    ranks = np.full(len(actions.members), -1)
    ranks[list(found)] = np.arange(len(found))
    return ranks, np.array(list(found.values()), dtype=np.int64)


# With their parameters: those in brackets may be left out, and `...` is any number.
FUNCTIONS: dict[str, tuple[str, Callable[[Call], Expression]]] = {
    **dict.fromkeys(("min", "max"), ("...", _operator)),
    "sum": ("...", _sum),
    **dict.fromkeys(("any", "all"), ("...", _quantifier)),
    **dict.fromkeys(("abs", "floor", "ceil", "exp", "log", "sqrt"), ("x", _operator)),
    "comb": ("n, k", _operator),
    "clamp": ("x, low, high", _clamp),
    "len": ("list", _length),
    "index": ("action[, which]", _index),
    **dict.fromkeys(("clockwise", "counterclockwise", "opposite"), ("direction", _turn)),
    "cell_after": ("direction", _cell_after),
}

_ELSEWHERE = {
    **dict.fromkeys(DISTRIBUTIONS, "a distribution follows `reward`, alone or added by `+`"),
    **dict.fromkeys(
        ("random", "rand", "randint", "choice", "sample"),
        "chance is written as a rule's outcomes, `0.3: x' = 1;  else: stay`, "
        "or as a reward's distribution, `reward uniform(0, 1)`",
    ),
    "move": "`move` is an update, and stands alone or after a probability: `0.7: move(action)`",
    "cell": "`cell_after(direction)` is the character on which a move would land",
    "sequence": "`sequence` belongs in a goal or a test",
    "range": "a range includes both ends: `0..N-1`",
    "pow": "a power is written `a ** b`",
    "ln": "`log` is the natural logarithm",
    "log2": "write `log(x) / log(2)`",
    "log10": "write `log(x) / log(10)`",
    **dict.fromkeys(("binomial", "choose"), "`comb(n, k)` counts the ways to choose k of n"),
    "mod": "write `a % b`",
    "int": "write `floor(x)`, or `(1 if condition else 0)`",
    "round": "write `floor(x + 0.5)`",
}  # fmt: skip


def require_built_in(name: Node, scope: Scope) -> None:
    if name.text not in FUNCTIONS:
        known = [*FUNCTIONS, *DISTRIBUTIONS, "move", *filter(scope.function, scope.names())]
        listed = f"the functions are {spell_names(FUNCTIONS, most=len(FUNCTIONS))}"
        hint = _ELSEWHERE.get(name.text) or did_you_mean(name.text, known) or listed
        message = f"there is no function `{name.text}` here"
        raise error("unknown-function", message, name.span, hint=hint)


def call_built_in(call: Call) -> Expression:
    parameters, build = FUNCTIONS[call.name]
    if parameters != "...":
        require_arguments(call.node, parameters, len(call.arguments))
    elif len(call.arguments) == 1 and isinstance(call.arguments[0].value, Items | Range):
        # `max(p)` is `max(p[0], p[1], ...)`.
        value, node = call.arguments[0]
        listed = items(value, node, call.scope)
        if node.kind != "generator":
            call.scope.expand(len(listed), node)
        call = call._replace(arguments=[Operand(item, node) for item in listed])
    return build(call)


def require_arguments(call: Node, parameters: str, given: int) -> None:
    most = parameters.count(",") + 1
    if not most - parameters.count("[") <= given <= most:
        has_comma = re.search(r"\d,\d", call.span.text)
        hint = "a decimal number takes a point: `0.7`" if has_comma else None
        message = f"`{call.name.text}({parameters})` cannot take {counted(given, 'argument')}"
        raise error("arguments", message, call.span, hint=hint)
