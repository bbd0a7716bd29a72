"""A numba type for a learner's `self`: a plain pointer to a tuple of its attributes.

numba's own classes cannot be cached, and its structs count references at every access, which makes
a step of CRM several times slower. So this builds on numba's low-level extension API.
"""

from typing import Any, ClassVar, NamedTuple

import numba
from numba.core import cgutils
from numba.core.typing.templates import AttributeTemplate

# That API has no annotations.
extending: Any = numba.extending
types: Any = numba.types
_Template: Any = AttributeTemplate


class Attributes(NamedTuple):
    pass


class ObjectType(types.Type):  # type: ignore[misc]
    """Each compiled class has a subclass, to which its methods are attached."""

    floats: ClassVar[set[str]]  # attributes that begin as integers, and are later given fractions

    def __init__(self, name: str, fields: tuple[tuple[str, Any], ...]) -> None:
        self.fields = dict(fields)
        super().__init__(f"rmlang.{name}{fields}")

    @property
    def values(self) -> Any:
        """The tuple's type. It is named, or numba would try to unify the functions in it."""
        return types.NamedTuple(list(self.fields.values()), Attributes)


class Address:
    """How Python holds such an object."""

    def __init__(self, kind: ObjectType, address: int) -> None:
        self._numba_type_, self.address = kind, address


def register(subclass: type[ObjectType]) -> None:
    extending.register_model(subclass)(extending.models.OpaqueModel)


def _values(context: Any, builder: Any, kind: ObjectType, pointer: Any) -> Any:
    return builder.bitcast(pointer, context.get_value_type(kind.values).as_pointer())


def _field(context: Any, builder: Any, kind: ObjectType, pointer: Any, name: str) -> Any:
    values = _values(context, builder, kind, pointer)
    return cgutils.gep_inbounds(builder, values, 0, list(kind.fields).index(name))  # type: ignore[no-untyped-call]


@extending.unbox(ObjectType)  # type: ignore[untyped-decorator]
def _unbox(kind: ObjectType, instance: Any, c: Any) -> Any:
    address = c.pyapi.object_getattr_string(instance, "address")
    pointer = c.pyapi.long_as_voidptr(address)
    c.pyapi.decref(address)
    return extending.NativeValue(pointer)


@extending.infer_getattr
class _Attributes(_Template):  # type: ignore[misc]
    key = ObjectType

    def generic_resolve(self, kind: ObjectType, name: str) -> Any:
        return kind.fields.get(name)


@extending.lower_getattr_generic(ObjectType)  # type: ignore[untyped-decorator]
def _get(context: Any, builder: Any, kind: ObjectType, pointer: Any, name: str) -> Any:
    value = builder.load(_field(context, builder, kind, pointer, name))
    if context.enable_nrt:
        context.nrt.incref(builder, kind.fields[name], value)
    return value


@extending.lower_setattr_generic(ObjectType)  # type: ignore[untyped-decorator]
def _set(context: Any, builder: Any, signature: Any, arguments: Any, name: str) -> None:
    (kind, held), (pointer, value) = signature.args, arguments
    field = _field(context, builder, kind, pointer, name)
    if context.enable_nrt:
        context.nrt.incref(builder, held, value)
        context.nrt.decref(builder, held, builder.load(field))
    builder.store(value, field)


@extending.intrinsic  # type: ignore[untyped-decorator]
def stored(_: Any, values: Any) -> Any:
    """The address of a new copy of a tuple."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        layout = context.get_value_type(values)
        size = context.get_constant(types.intp, 8 + context.get_abi_sizeof(layout))
        pointer = context.nrt.allocate(builder, size)
        context.nrt.incref(builder, values, arguments[0])
        builder.store(arguments[0], builder.bitcast(pointer, layout.as_pointer()))
        return builder.ptrtoint(pointer, context.get_value_type(types.intp))

    return types.intp(values), generate


@extending.intrinsic  # type: ignore[untyped-decorator]
def release(_: Any, kind: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        values = builder.load(_values(context, builder, kind, arguments[0]))
        context.nrt.decref(builder, kind.values, values)
        context.nrt.free(builder, arguments[0])
        return context.get_dummy_value()

    return types.none(kind), generate
