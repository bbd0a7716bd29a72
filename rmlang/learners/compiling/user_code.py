"""Telling a user's code from a library's, and whether it has changed."""

import dis
import hashlib
import linecache
import sys
import sysconfig
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import partial
from importlib.machinery import PathFinder
from pathlib import Path
from types import CodeType, FunctionType, ModuleType

import numpy as np

from rmlang.diagnostics import Source, Span

_NOT_BEHAVIOUR = ("__module__", "__doc__", "__firstlineno__", "__slotnames__")


def is_users_file(file: str) -> bool:
    """Whether it is neither a library's nor generated."""
    path = Path(file)
    libraries = Path(__file__).parents[2], Path(sysconfig.get_path("stdlib"))
    installed = {"site-packages", "dist-packages"} & set(path.parts)
    return path.suffix == ".py" and not (installed or any(map(path.is_relative_to, libraries)))


def is_users_module(name: str) -> bool:
    file = getattr(sys.modules.get(name), "__file__", None)
    return is_users_file(file) if file else name == "__main__"


def code_digest(code: object, home: str) -> str:
    """Changes with a class or function, and with the user's functions and constants that it names.

    So neither saved runs nor compiled code are taken for those of an edited learner, in a notebook
    either. The module `home` counts as the user's even if it is installed.
    """
    parts = _parts(code, home, {})
    return hashlib.sha256("\0".join(parts).encode(errors="replace")).hexdigest()


def _parts(value: object, home: str, seen: dict[int, object]) -> Iterator[str]:
    if value is None or isinstance(value, int | float | str | bytes | np.generic):
        yield repr(value)
    elif isinstance(value, set | frozenset):
        yield from sorted("".join(_parts(item, home, {})) for item in value)
    elif isinstance(value, tuple) or id(value) not in seen:
        seen[id(value)] = value  # held, so that its id is not used again
        for member in _members(value, home):
            yield from _parts(member, home, seen)


def _members(value: object, home: str) -> Iterable[object]:
    def is_followed(module: str) -> bool:
        return module == home or is_users_module(module)

    match value:
        case tuple() | list():
            return value
        case dict():
            return value.items()
        case np.ndarray():
            return value.flat if value.dtype.hasobject else [value.shape, value.tobytes()]
        case partial():
            return value.func, value.args, value.keywords
        case CodeType():
            return value.co_code, value.co_names, value.co_consts
        case property():
            return [value.fget]
        case ModuleType() if is_followed(value.__name__) and hasattr(value, "__file__"):
            return [Path(str(value.__file__)).read_bytes()]
        case type() if is_followed(value.__module__):
            own = [item for item in vars(value).items() if item[0] not in _NOT_BEHAVIOUR]
            return [*value.__bases__, *own]
        case FunctionType() if is_followed(value.__module__):
            return _behaviour_of(value)
    if not isinstance(value, type) and is_users_module(type(value).__module__):
        return type(value), getattr(value, "__dict__", None)
    if hasattr(value, "__wrapped__"):
        return [value.__wrapped__]
    # A library's function is known by its name.
    is_named = callable(value) and value is not object
    return [getattr(value, "__name__", None) if is_named else None]


def names_in(code: CodeType) -> set[str]:
    """The globals and attributes that it or a function within it names."""
    inner = (names_in(each) for each in code.co_consts if isinstance(each, CodeType))
    return set(code.co_names).union(*inner)


def _behaviour_of(function: FunctionType) -> list[object]:
    named, names = list(_named_by(function)), sorted(names_in(function.__code__))
    # In a notebook, a module's members may have been changed since its file was read.
    for module in named:  # The list grows as members are found.
        if isinstance(module, ModuleType) and is_users_module(module.__name__):
            members = [vars(module)[name] for name in names if name in vars(module)]
            named += [m for m in members if not any(m is known for known in named)]
            named.append(members)
    return [function.__code__, function.__defaults__, function.__kwdefaults__, *named]


def _named_by(function: FunctionType) -> Iterator[object]:
    codes = [function.__code__]
    for code in codes:
        codes += [constant for constant in code.co_consts if isinstance(constant, CodeType)]
    for code in codes:
        for instruction in dis.get_instructions(code):
            if instruction.opname == "LOAD_GLOBAL":
                yield function.__globals__.get(instruction.argval)
            elif instruction.opname == "IMPORT_NAME":
                yield from _users_sources(instruction.argval, function.__code__.co_filename)
    for cell in function.__closure__ or ():
        with suppress(ValueError):  # not yet assigned
            yield cell.cell_contents


def _users_sources(module: str, importer: str) -> Iterator[bytes]:
    """The files of a module or package that a function imports only when it runs."""
    folders = [str(Path(importer).parent), *sys.path]
    found = PathFinder.find_spec(module.partition(".")[0], folders)
    if found and found.origin and is_users_file(found.origin):
        file = Path(found.origin)
        for path in sorted(file.parent.rglob("*.py")) if file.stem == "__init__" else [file]:
            yield path.read_bytes()


def definition_span(function: object) -> Span | None:
    code = getattr(function, "__code__", None)
    return line_span(code.co_filename, code.co_firstlineno) if code else None


def line_span(file: str, line: int) -> Span | None:
    """The code on a line of a Python file or a notebook's cell."""
    lines = linecache.getlines(file)
    if not 0 < line <= len(lines):
        return None
    text, start = lines[line - 1], sum(map(len, lines[: line - 1]))
    indent = len(text) - len(text.lstrip())
    return Span(Source(file, "".join(lines)), start + indent, start + len(text.rstrip()))
