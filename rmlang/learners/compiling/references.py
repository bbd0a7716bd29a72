"""Passing a large tuple of arrays to kernels by its address.

By value, the agent and the actor are some 500 arguments of every call, which is slow to compile.
"""

from typing import Any, NamedTuple, TypeVar, cast

import numba
import numpy as np

from rmlang.jit import in_place_kernel, is_disabled
from rmlang.learners.compiling.object_type import Address, ObjectType, extending, register, types

T = TypeVar("T", bound=NamedTuple)
_WORDS = 1024  # This is room for about 140 arrays.


class Reference(ObjectType):
    pass


register(Reference)
_typeof: Any = numba.typeof
_types: dict[type, Reference] = {}


def by_reference(values: T) -> T:
    """A stand-in that kernels read as they would the named tuple."""
    if is_disabled():
        return values
    if type(values) not in _types:
        fields = tuple((k, _typeof(v)) for k, v in values._asdict().items())
        _types[type(values)] = Reference(type(values).__name__, fields)
    memory = np.empty(_WORDS, np.int64)
    address: Any = Address(_types[type(values)], _pack_arguments(memory, values))
    # Python can read the fields too, and they stay alive for as long as the stand-in does.
    vars(address).update(values._asdict(), _memory=memory)
    return cast(T, address)


@in_place_kernel
def _pack_arguments(memory: Any, values: Any) -> Any:
    _store(memory.ctypes.data, values)
    return memory.ctypes.data


@extending.intrinsic  # type: ignore[untyped-decorator]
def _store(_: Any, address: Any, values: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        layout = context.get_value_type(values)
        assert context.get_abi_sizeof(layout) <= 8 * _WORDS
        builder.store(arguments[1], builder.inttoptr(arguments[0], layout.as_pointer()))
        return context.get_dummy_value()

    return types.none(address, values), generate
