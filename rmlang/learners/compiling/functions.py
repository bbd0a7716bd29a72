"""Compiling a user's plain Python functions, with the helpers that they name."""

from collections.abc import Callable
from enum import Enum
from functools import partial
from types import CellType, FunctionType, ModuleType
from typing import Any

from rmlang.jit import compile_options, is_ours
from rmlang.learners.compiling.user_code import is_users_module, names_in


def compile_function(function: Callable[..., Any]) -> Any:
    """Something that kernels can call in place of a user's function, or of a `partial` of one."""
    return Compiler(plain_function(function).__module__, allocates=True).compiled(function)


def plain_function(function: Any) -> Any:
    """The Python function behind a `partial`, or behind numba's own decorator."""
    function = function.func if isinstance(function, partial) else function
    return getattr(function, "py_func", function)


class Compiler:
    """Compiles a user's functions. The module `home` counts as theirs even if it is installed."""

    def __init__(self, home: str, allocates: bool) -> None:
        self._home, self._allocates = home, allocates
        self._done: dict[Any, Any] = {}

    def compiled(self, function: Any) -> Any:
        if function not in self._done:
            self.copy_of(function)
        inner, first = self._done[function], getattr(function, "args", ())
        return self._njit(lambda *rest: inner(*(first + rest))) if first else inner

    def copy_of(self, given: Any) -> FunctionType:
        """A copy of the function, in which the user's functions that it names are compiled ones."""
        function = plain_function(given)
        plain = without_keyword_only(function, getattr(given, "keywords", {}))
        scope, names = dict(function.__globals__), names_in(function.__code__)
        cells = tuple(CellType() for _ in function.__closure__ or ())
        copy = FunctionType(plain.__code__, scope, function.__name__, plain.__defaults__, cells)
        vars(copy)["allocates"] = self._allocates
        # It is entered before its helpers are looked at, since they may call it.
        self._done[given] = self._njit(copy)
        scope.update({name: self._stand_in(scope[name], names) for name in names & scope.keys()})
        for cell, original in zip(cells, function.__closure__ or (), strict=True):
            cell.cell_contents = self._stand_in(original.cell_contents, names)
        return copy

    def _stand_in(self, value: Any, names: set[str], within: tuple[Any, ...] = ()) -> Any:
        """A value as compiled code sees it. A module or class keeps only its named members."""
        if isinstance(value, ModuleType | type):
            if value in within or not self._is_namespace(value):
                return value
            module = ModuleType(value.__name__)
            for name in names & set(dir(value)):
                setattr(module, name, self._stand_in(getattr(value, name), names, (*within, value)))
            return module
        if not isinstance(value, FunctionType | partial):
            return value
        function = plain_function(value)
        # Our methods are compiled as a user's are, and our functions are known to numba already.
        is_method = within and isinstance(within[-1], type)
        is_helper = isinstance(function, FunctionType) and (
            is_method or (self._is_users(function.__module__) and not is_ours(function))
        )
        return self.compiled(value) if is_helper else value

    def _is_namespace(self, value: ModuleType | type) -> bool:
        if isinstance(value, ModuleType):
            return self._is_users(value.__name__)
        is_known_to_numba = issubclass(value, tuple | Enum | BaseException)
        return not is_known_to_numba and (is_ours(value) or self._is_users(value.__module__))

    def _is_users(self, module: str) -> bool:
        return module == self._home or is_users_module(module)

    def _njit(self, function: Callable[..., Any]) -> Any:
        import numba

        # An index out of range is an error, as in Python.
        options = compile_options(self._allocates, boundscheck=True, no_cfunc_wrapper=False)
        return numba.njit(**options)(function)


def without_keyword_only(function: FunctionType, given: dict[str, Any]) -> FunctionType:
    """A copy with no keyword-only parameters, whose defaults numba ignores.

    The `given` values become defaults too.
    """
    code = function.__code__
    last_first = code.co_varnames[: code.co_argcount][::-1]
    values = dict(zip(last_first, (function.__defaults__ or ())[::-1], strict=False))
    values |= (function.__kwdefaults__ or {}) | given
    code = code.replace(co_argcount=code.co_argcount + code.co_kwonlyargcount, co_kwonlyargcount=0)
    defaults: tuple[Any, ...] = ()
    for name in code.co_varnames[: code.co_argcount]:
        # A parameter that has no default may not follow one that has.
        defaults = (*defaults, values[name]) if name in values else ()
    return FunctionType(code, function.__globals__, None, defaults, function.__closure__)
