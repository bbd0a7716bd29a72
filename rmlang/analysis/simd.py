"""Rows of 32 floats held in vector registers, for kernels. Importing this loads numba.

numba's own loops keep a running row in memory, which makes a sweep several times slower. Each
operation is defined in NumPy, which runs when the JIT is disabled, and then as LLVM instructions.
"""

from collections.abc import Callable
from functools import wraps
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.extending import lower_builtin, models, register_model, type_callable

from rmlang.arrays import Floats

LANES = 32
_VECTOR = ir.VectorType(ir.DoubleType(), LANES)
_CACHE_LINE = 64


class _RowType(types.Type):
    pass


class _RowModel(models.PrimitiveModel):
    def __init__(self, manager: Any, row_type: Any) -> None:
        super().__init__(manager, row_type, _VECTOR)  # type: ignore[no-untyped-call]


register_model(_RowType)(_RowModel)
_ROW = _RowType("Row")
_TABLE = types.float64[:, ::1]


def aligned_table(rows: int) -> Floats:
    """An uninitialised [rows, LANES] whose rows begin on cache lines."""
    memory = np.empty(rows * LANES + _CACHE_LINE // 8)
    skipped = -memory.ctypes.data % _CACHE_LINE // 8
    return memory[skipped : skipped + rows * LANES].reshape(rows, LANES)


def filled(value: float) -> Floats:
    """A row with one value in every lane."""
    return np.full(LANES, value)


def plus_scaled(row: Floats, weight: float, table: Floats, index: int) -> Floats:
    total: Floats = row + weight * table[index]
    return total


def least(first: Floats, second: Floats) -> Floats:
    """The minimum, lane by lane."""
    return np.where(first < second, first, second)


def store(table: Floats, index: int, row: Floats) -> None:
    table[index] = row


def _compiles(operation: Callable[..., Any], signature: Any) -> Callable[[Any], Any]:
    """Decorates the function that emits the instructions of `operation`."""
    declare: Any = type_callable
    implement: Callable[..., Callable[[Any], Any]] = lower_builtin
    # The typer has the operation's own parameters, to which numba binds each call.
    declare(operation)(lambda context: wraps(operation)(lambda *given: signature))
    return implement(operation, *signature.args)


def _repeated(builder: Any, value: Any) -> Any:
    index = ir.IntType(32)
    first = builder.insert_element(_VECTOR(None), value, index(0))
    return builder.shuffle_vector(first, first, ir.VectorType(index, LANES)(None))


def _address(context: Any, builder: Any, table: Any, index: Any) -> Any:
    data = context.make_array(_TABLE)(context, builder, table).data
    return builder.gep(builder.bitcast(data, _VECTOR.as_pointer()), [index])


@_compiles(filled, _ROW(types.float64))
def _emit_filled(context: Any, builder: Any, _: Any, given: Any) -> Any:
    return _repeated(builder, given[0])


@_compiles(plus_scaled, _ROW(_ROW, types.float64, _TABLE, types.int64))
def _emit_plus_scaled(context: Any, builder: Any, _: Any, given: Any) -> Any:
    other = builder.load(_address(context, builder, *given[2:]), align=8)
    scaled = builder.fmul(_repeated(builder, given[1]), other, flags=["contract"])
    return builder.fadd(given[0], scaled, flags=["contract"])


@_compiles(least, _ROW(_ROW, _ROW))
def _emit_least(context: Any, builder: Any, _: Any, given: Any) -> Any:
    return builder.select(builder.fcmp_ordered("<", *given), *given)


@_compiles(store, types.none(_TABLE, types.int64, _ROW))
def _emit_store(context: Any, builder: Any, _: Any, given: Any) -> Any:
    builder.store(given[2], _address(context, builder, *given[:2]), align=8)
    return context.get_dummy_value()
