"""Looking in a learner's typed code for what numba would get wrong in silence."""

from collections.abc import Callable, Iterator
from typing import Any

from numba import TypingError, types

from rmlang.learners.compiling.stand_ins import refusal
from rmlang.numba_internals import ObjectType, Operation

_ONLY_LOOKS = ("getattr", "cast", "phi", "build_tuple", "pair_first", "exhaust_iter")


class Allocates(TypingError):  # type: ignore[misc]
    """Code that is compiled without reference counts turned out to need them."""


def check_operations(function: Callable[..., Any], operations: Iterator[Operation]) -> None:
    """Refuses what numba would get wrong in a learner's function. It skips all others."""
    allocates = getattr(function, "allocates", None)
    for name, operands, result, place, attribute in () if allocates is None else operations:
        if name == "setattr":
            if isinstance(operands[0], ObjectType):
                _check_attribute(operands[0], attribute, operands[1], place)
                if not allocates and _is_on_heap(operands[0].fields[attribute]):
                    raise Allocates(attribute)
        elif name == "negative_power" and all(isinstance(x, types.Integer) for x in operands):
            # numba would round `n**-1` or `2**-n` to an integer.
            raise refusal("a negative power needs a float, as in 2.0**-n", place)
        elif not allocates and _is_on_heap(result) and _makes_something(name, operands):
            raise Allocates(name)


def _check_attribute(kind: ObjectType, name: str, value: Any, place: Any) -> None:
    held = kind.fields[name]
    if any(map(_is_narrower, _leaves(held), _leaves(value))):
        if isinstance(held, types.BaseTuple):
            cause = f"`{name}` is given fractions, so begin it with floats such as 0.0"
            raise refusal(cause, place)
        kind.floats.add(name)


def _is_narrower(held: Any, value: Any) -> bool:
    if isinstance(value, types.Float):
        return isinstance(held, types.Integer | types.Boolean)
    return isinstance(value, types.Integer) and isinstance(held, types.Boolean)


def _leaves(kind: Any) -> Iterator[Any]:
    if isinstance(kind, types.BaseTuple):
        for item in kind:
            yield from _leaves(item)
    else:
        yield kind.type if isinstance(kind, types.Optional) else kind


def _is_on_heap(kind: Any) -> bool:
    held = types.Array | types.Container | types.DictType | types.UnicodeType | types.Generator
    return any(isinstance(leaf, held) for leaf in _leaves(kind))


def _makes_something(operation: str, operands: list[Any]) -> bool:
    """Whether it may, rather than only look at what exists."""
    if operation in ("getitem", "static_getitem"):
        is_fancy = any(map(_is_on_heap, operands[1:]))
        return is_fancy or not isinstance(operands[0], types.Array | types.BaseTuple)
    return operation not in (*_ONLY_LOOKS, "inplace_binop")
