"""Looking in a learner's typed code for what numba would get wrong in silence."""

import operator
from collections.abc import Iterator
from typing import Any

import numba
from numba.core import ir
from numba.core.rewrites.registry import Rewrite

from rmlang.learners.compiling.object_type import ObjectType, types
from rmlang.learners.compiling.stand_ins import refusal

_Rewrite: Any = Rewrite
_ONLY_LOOKS = ("getattr", "cast", "phi", "build_tuple", "pair_first", "exhaust_iter")


class Allocates(numba.TypingError):
    """Code that is compiled without reference counts turned out to need them."""


class Inspection(_Rewrite):  # type: ignore[misc]
    """A pass of numba's that rewrites nothing. It skips all functions but those of learners."""

    def match(self, function: Any, block: Any, type_of: Any, _: Any) -> bool:
        allocates = getattr(function.func_id.func, "allocates", None)
        if allocates is None:
            return False
        for statement in block.find_insts(ir.SetAttr):
            kind = type_of[statement.target.name]
            if isinstance(kind, ObjectType):
                _check_attribute(kind, statement, type_of[statement.value.name], allocates)
        for statement in block.find_insts(ir.Assign):
            if isinstance(value := statement.value, ir.Expr):
                if _is_negative_power(value, function, type_of):
                    raise refusal("a negative power needs a float, as in 2.0**-n", statement.loc)
                is_on_heap = _is_on_heap(type_of[statement.target.name])
                if not allocates and is_on_heap and _is_new(value, type_of):
                    raise Allocates(statement.target.name)
        return False


def _check_attribute(kind: ObjectType, statement: Any, value: Any, allocates: bool) -> None:
    held = kind.fields[statement.attr]
    if any(map(_is_narrower, _leaves(held), _leaves(value))):
        if isinstance(held, types.BaseTuple):
            cause = f"`{statement.attr}` is given fractions, so begin it with floats such as 0.0"
            raise refusal(cause, statement.loc)
        kind.floats.add(statement.attr)
    if not allocates and _is_on_heap(held):
        raise Allocates(statement.attr)


def _is_narrower(held: Any, value: Any) -> bool:
    if isinstance(value, types.Float):
        return isinstance(held, types.Integer | types.Boolean)
    return isinstance(value, types.Integer) and isinstance(held, types.Boolean)


def _is_negative_power(value: Any, function: Any, type_of: Any) -> bool:
    """Such as `n**-1` or `2**-n`, which numba rounds to an integer."""
    if not (value.op == "binop" and value.fn is operator.pow):
        return False
    if not all(isinstance(type_of[each.name], types.Integer) for each in value.list_vars()):
        return False
    try:
        exponent = function.get_definition(value.rhs)
    except KeyError:  # It is set in several places.
        return False
    if isinstance(exponent, ir.Const):
        return bool(exponent.value < 0)
    return getattr(exponent, "fn", None) is operator.neg


def _leaves(kind: Any) -> Iterator[Any]:
    if isinstance(kind, types.BaseTuple):
        for item in kind:
            yield from _leaves(item)
    else:
        yield kind.type if isinstance(kind, types.Optional) else kind


def _is_on_heap(kind: Any) -> bool:
    held = types.Array | types.Container | types.DictType | types.UnicodeType | types.Generator
    return any(isinstance(leaf, held) for leaf in _leaves(kind))


def _is_new(value: Any, type_of: Any) -> bool:
    """Whether an expression may make something, and not only look at what exists."""
    if value.op in ("getitem", "static_getitem"):
        index = value.index if value.op == "getitem" else value.index_var
        is_fancy = index is not None and _is_on_heap(type_of[index.name])
        return is_fancy or not isinstance(type_of[value.value.name], types.Array | types.BaseTuple)
    return value.op not in (*_ONLY_LOOKS, "inplace_binop")
