"""The only code that reaches below numba's public interface. Importing this loads numba.

docs/architecture.md says what each part gains. tests/test_numba_internals.py tries each part alone,
so that a change in numba shows there first.
"""
# This part of numba has no annotations.
# mypy: allow-subclassing-any, allow-untyped-decorators

import operator
from collections.abc import Callable, Iterator
from functools import wraps
from typing import Any, NamedTuple, TypeVar

import numpy as np
from llvmlite import ir as llvm
from numba import extending, types
from numba.core import cgutils, ir, rewrites
from numba.core.typing.templates import AttributeTemplate

F = TypeVar("F", bound=Callable[..., Any])


# Compiling.


def reference_counts(are_kept: bool) -> dict[str, Any]:
    """The option for reference counting. With it off, arrays cannot be made, but pass for free."""
    return {"_nrt": are_kept}


def wrap_compiling(dispatcher: Any, wrapper: Callable[[Callable[[Any], Any], Any], Any]) -> None:
    """For each new signature, call `wrapper(compile, signature)` in place of `compile`."""
    compile_plainly = dispatcher.compile
    dispatcher.compile = lambda signature: wrapper(compile_plainly, signature)


class FunctionPointer:
    """A compiled function that kernels take as an argument, and call by its address."""

    def __init__(self, dispatcher: Any, signature: tuple[Any, ...]) -> None:
        dispatcher.compile(signature)
        compiled = dispatcher.overloads[signature]
        self._numba_type_ = types.FunctionType(compiled.signature)
        self.__wrapper_address__ = types.CompileResultWAP(compiled).__wrapper_address__


# Objects. numba's own classes cannot be cached, and its structs count references at every access.


class _Fields(NamedTuple):
    pass


class ObjectType(types.Type):
    """A plain pointer to a tuple of attributes. Methods can be attached to a subclass."""

    def __init__(self, name: str, fields: tuple[tuple[str, Any], ...]) -> None:
        self.fields = dict(fields)
        # The tuple is named, or numba would try to unify the functions in it.
        self.values = types.NamedTuple(list(self.fields.values()), _Fields)
        self.room = _room_for(self.values)
        super().__init__(f"rmlang.{name}{fields}")

    def __init_subclass__(cls) -> None:
        extending.register_model(cls)(extending.models.OpaqueModel)


class Object:
    """How Python holds such an object. It is empty until a kernel has called `store`."""

    def __init__(self, kind: ObjectType) -> None:
        self._numba_type_, self._memory = kind, np.empty(kind.room, np.uint8)
        self._address = self._memory.ctypes.data


def _room_for(kind: Any) -> int:
    """Bytes enough for a value of this type. Its exact size is known only to the compiler."""
    return sum(map(_room_for, kind)) if isinstance(kind, types.BaseTuple) else 1024


def _address(context: Any, builder: Any, kind: ObjectType, pointer: Any, name: str = "") -> Any:
    """The address of the attribute with this name, or else of the whole tuple."""
    values = builder.bitcast(pointer, context.get_value_type(kind.values).as_pointer())
    return cgutils.gep_inbounds(builder, values, 0, [*kind.fields].index(name)) if name else values


@extending.unbox(ObjectType)
def _unbox(kind: ObjectType, instance: Any, c: Any) -> Any:
    address = c.pyapi.object_getattr_string(instance, "_address")
    pointer = c.pyapi.long_as_voidptr(address)
    c.pyapi.decref(address)
    return extending.NativeValue(pointer)


@extending.infer_getattr
class _Attributes(AttributeTemplate):
    key = ObjectType

    def generic_resolve(self, kind: ObjectType, name: str) -> Any:
        return kind.fields.get(name)


@extending.lower_getattr_generic(ObjectType)
def _get(context: Any, builder: Any, kind: ObjectType, pointer: Any, name: str) -> Any:
    value = builder.load(_address(context, builder, kind, pointer, name))
    if context.enable_nrt:
        context.nrt.incref(builder, kind.fields[name], value)
    return value


@extending.lower_setattr_generic(ObjectType)
def _set(context: Any, builder: Any, signature: Any, arguments: Any, name: str) -> None:
    (kind, held), (pointer, value) = signature.args, arguments
    field = _address(context, builder, kind, pointer, name)
    if context.enable_nrt:
        context.nrt.incref(builder, held, value)
        context.nrt.decref(builder, held, builder.load(field))
    builder.store(value, field)


@extending.intrinsic
def store(_: Any, kind: ObjectType, values: Any) -> Any:
    """Fill an object from a tuple. A kernel that counts references must `release` it later."""

    def emit(context: Any, builder: Any, _: Any, given: Any) -> None:
        assert context.get_abi_sizeof(given[1].type) <= kind.room
        if context.enable_nrt:
            context.nrt.incref(builder, values, given[1])
        builder.store(given[1], builder.bitcast(given[0], given[1].type.as_pointer()))

    return types.none(kind, values), emit


@extending.intrinsic
def release(_: Any, kind: ObjectType) -> Any:
    def emit(context: Any, builder: Any, _: Any, given: Any) -> None:
        values = builder.load(_address(context, builder, kind, given[0]))
        context.nrt.decref(builder, kind.values, values)

    return types.none(kind), emit


# Reading typed code.


class Operation(NamedTuple):
    name: str  # numba's, such as `getitem`, or else `setattr` or `negative_power`
    operands: list[Any]  # their types
    result: Any  # its type
    place: Any
    attribute: str = ""  # the one that `setattr` sets


def inspect_typed_code(inspect: Callable[[Callable[..., Any], Iterator[Operation]], None]) -> None:
    """From now on, `inspect` is shown each block of each function that numba compiles."""

    @rewrites.register_rewrite("after-inference")
    class Inspection(rewrites.Rewrite):
        def match(self, function: Any, block: Any, type_of: Any, _: Any) -> bool:
            inspect(function.func_id.func, _operations(function, block, type_of))
            return False


def _operations(function: Any, block: Any, type_of: Any) -> Iterator[Operation]:
    for statement in block.find_insts(ir.SetAttr):
        operands = [type_of[statement.target.name], type_of[statement.value.name]]
        yield Operation("setattr", operands, types.none, statement.loc, statement.attr)
    for statement in block.find_insts(ir.Assign):
        if isinstance(value := statement.value, ir.Expr):
            name = "negative_power" if _is_negative_power(value, function) else value.op
            operands = [type_of[each.name] for each in value.list_vars()]
            yield Operation(name, operands, type_of[statement.target.name], statement.loc)


def _is_negative_power(value: Any, function: Any) -> bool:
    if not (value.op == "binop" and value.fn is operator.pow):
        return False
    try:
        exponent = function.get_definition(value.rhs)
    except KeyError:  # It is set in several places.
        return False
    if isinstance(exponent, ir.Const):
        return bool(exponent.value.real < 0)
    return getattr(exponent, "fn", None) is operator.neg


# Rows of floats in vector registers. Each `vector_` decorator has its function compiled as these
# instructions.

LANES = 32
_VECTOR = llvm.VectorType(llvm.DoubleType(), LANES)


class _RowType(types.Type):
    pass


extending.register_model(_RowType)(lambda *of: extending.models.PrimitiveModel(*of, _VECTOR))
_ROW, _TABLE = _RowType("Row"), types.float64[:, ::1]


def _instructions(signature: Any) -> Callable[[Callable[..., Any]], Callable[[F], F]]:
    def compile_as(emit: Callable[..., Any], operation: F) -> F:
        # The typer has the operation's own parameters, to which numba binds each call.
        extending.type_callable(operation)(lambda _: wraps(operation)(lambda *given: signature))
        extending.lower_builtin(operation, *signature.args)(emit)
        return operation

    return lambda emit: lambda operation: compile_as(emit, operation)


def _repeated(builder: Any, value: Any) -> Any:
    index = llvm.IntType(32)
    first = builder.insert_element(_VECTOR(None), value, index(0))
    return builder.shuffle_vector(first, first, llvm.VectorType(index, LANES)(None))


def _row_address(context: Any, builder: Any, table: Any, index: Any) -> Any:
    data = context.make_array(_TABLE)(context, builder, table).data
    return builder.gep(builder.bitcast(data, _VECTOR.as_pointer()), [index])


@_instructions(_ROW(types.float64))
def vector_fill(context: Any, builder: Any, _: Any, given: Any) -> Any:
    return _repeated(builder, given[0])


@_instructions(_ROW(_ROW, types.float64, _TABLE, types.int64))
def vector_multiply_add(context: Any, builder: Any, _: Any, given: Any) -> Any:
    other = builder.load(_row_address(context, builder, *given[2:]), align=8)
    scaled = builder.fmul(_repeated(builder, given[1]), other, flags=["contract"])
    return builder.fadd(given[0], scaled, flags=["contract"])


@_instructions(_ROW(_ROW, _ROW))
def vector_minimum(context: Any, builder: Any, _: Any, given: Any) -> Any:
    return builder.select(builder.fcmp_ordered("<", *given), *given)


@_instructions(types.none(_TABLE, types.int64, _ROW))
def vector_store(context: Any, builder: Any, _: Any, given: Any) -> None:
    builder.store(given[2], _row_address(context, builder, *given[:2]), align=8)
