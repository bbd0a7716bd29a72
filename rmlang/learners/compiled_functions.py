"""Compiling a user's plain Python functions, and saying briefly why one cannot be."""

import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from types import CellType, CodeType, FunctionType, ModuleType
from typing import Any

from rmlang.diagnostics import error
from rmlang.jit import is_ours
from rmlang.learners.user_code import is_users_module, line_span

# An index out of range is an error, as in Python, and a division by zero gives inf, as in NumPy.
USERS_OPTIONS = {"boundscheck": True, "error_model": "numpy"}
_PLACE = re.compile(r'File "(.+)", line (\d+):')
# The first of these that numba's message matches gives the cause.
_CAUSES = {
    r"Untyped global name '(\w+)'": "`{}` is not supported in compiled code",
    r"Unknown attribute '(\w+)' of type Module": "`{}` is not supported in compiled code",
    r"Use of unsupported NumPy function '([\w.]+)'": "`{}` is not supported in compiled code",
    r"(?:Unknown attribute '|Cannot resolve setattr: .*\)\.)(\w+)'? (?:of type|=) rmlang\.": (
        "`{}` is not set by `__init__`, or holds more than numbers, arrays and objects of those"
    ),
    r"Unknown attribute '(\w+)' of type (\w+)": "`{}` of `{}` is not supported in compiled code",
    r"NameError: (name '\w+' is not defined)": "{}",
    r"Cannot unify (.+?) and (.+?) for '(\w+)": "`{2}` is of two types, {0} and {1}",
    r"Can't unify return type": "it returns values of different types",
    r"Cannot cast (\w+).*? to (\w+)": "a value of type {1} is replaced by one of type {0}",
    r">>> (\w+)\((.*)\)": "`{}` does not take ({}) in compiled code",
}


def compile_function(function: Callable[..., Any]) -> Any:
    """Something that kernels can call in place of a user's function, or of a `partial` of one."""
    if isinstance(function, FunctionType) and is_ours(function):
        return function
    return njit(with_compiled_helpers(function, True), True)


def njit(function: FunctionType, allocates: bool) -> Any:
    import numba

    options: Any = USERS_OPTIONS | {"_nrt": allocates}
    return numba.njit(**options)(function)


def with_compiled_helpers(
    function: Any, allocates: bool, done: dict[Any, Any] | None = None
) -> FunctionType:
    """A copy of the function, in which the user's functions that it names are compiled ones."""
    done = {} if done is None else done
    given = function.keywords if isinstance(function, partial) else {}
    function = plain_function(function)
    code, home = function.__code__, function.__module__
    names = set(_names_in(code))

    def replacement(value: Any, within: tuple[ModuleType, ...] = ()) -> Any:
        if isinstance(value, ModuleType) and is_users_module(value.__name__):
            if value in within:
                return value
            module = ModuleType(value.__name__)
            for name in names & vars(value).keys():
                setattr(module, name, replacement(vars(value)[name], (*within, value)))
            return module
        is_helper = isinstance(value, FunctionType) and not is_ours(value)
        if is_helper and (value.__module__ == home or is_users_module(value.__module__)):
            if value not in done:
                with_compiled_helpers(value, allocates, done)
            return done[value]
        return value

    scope = dict(function.__globals__)
    cells = tuple(CellType() for _ in function.__closure__ or ())
    copy = FunctionType(code, scope, function.__name__, _defaults(function, given), cells)
    copy.__kwdefaults__ = {k: given.get(k, v) for k, v in (function.__kwdefaults__ or {}).items()}
    vars(copy)["allocates"] = allocates
    done[function] = njit(copy, allocates)
    scope.update({name: replacement(scope[name]) for name in names & scope.keys()})
    for cell, original in zip(cells, function.__closure__ or (), strict=True):
        cell.cell_contents = replacement(original.cell_contents)
    return copy


def plain_function(function: Any) -> Any:
    """The Python function behind a `partial`, or behind numba's own decorator."""
    function = function.func if isinstance(function, partial) else function
    return getattr(function, "py_func", function)


def _names_in(code: CodeType) -> Iterator[str]:
    yield from code.co_names
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _names_in(constant)


def _defaults(function: FunctionType, given: dict[str, Any]) -> tuple[Any, ...]:
    names = function.__code__.co_varnames[: function.__code__.co_argcount]
    values = dict(zip(names[::-1], (function.__defaults__ or ())[::-1], strict=False)) | given
    return tuple(values[name] for name in names if name in values)


@contextmanager
def short_compile_errors(name: str, code: CodeType, hint: str) -> Iterator[None]:
    """numba's pages become one cause, at the user's innermost line or else at `code`."""
    from numba.core.errors import NumbaError, UnsupportedBytecodeError

    try:
        yield
    except (NumbaError, UnsupportedBytecodeError) as fault:
        text = re.sub(r"\x1b\[\d+m", "", str(fault))
        spans = (line_span(file, int(line)) for file, line in _PLACE.findall(text))
        span = next((s for s in spans if s and not _is_library(s.source.name)), None)
        span = span or line_span(code.co_filename, code.co_firstlineno)
        message = f"{name} cannot be compiled: {_cause(text)}"
        raise error("cannot-compile", message, span, hint=hint) from None


def _is_library(file: str) -> bool:
    return bool(re.search(r"(^|[/\\])(numba|rmlang[/\\](learners|simulation))[/\\]", file))


def _cause(text: str) -> str:
    for pattern, cause in _CAUSES.items():
        if found := re.findall(pattern, text):
            parts = found[-1] if isinstance(found[-1], tuple) else [found[-1]]
            return cause.format(*parts)[:160]
    lines = (line.strip() for line in text.splitlines())
    return next((line for line in lines if line and not line.startswith("Failed in")), "")[:160]
