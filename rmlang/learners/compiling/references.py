"""Passing a large tuple of arrays to kernels by its address.

By value, the agent and the actor are some 500 arguments of every call, which is slow to compile.
"""

from typing import Any, NamedTuple, TypeVar, cast

import numba

from rmlang.jit import in_place_kernel, is_disabled
from rmlang.numba_internals import Object, ObjectType, store

T = TypeVar("T", bound=NamedTuple)


class Reference(ObjectType):
    pass


_types: dict[type, Reference] = {}


def by_reference(values: T) -> T:
    """A stand-in that kernels read as they would the named tuple."""
    if is_disabled():
        return values
    if type(values) not in _types:
        fields = tuple((name, numba.typeof(value)) for name, value in values._asdict().items())
        _types[type(values)] = Reference(type(values).__name__, fields)
    reference = Object(_types[type(values)])
    _pack_arguments(reference, values)
    # Python can read the fields too, and they stay alive for as long as the stand-in does.
    vars(reference).update(values._asdict())
    return cast(T, reference)


@in_place_kernel
def _pack_arguments(reference: Object, values: Any) -> None:
    store(reference, values)
