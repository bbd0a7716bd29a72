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
    libraries = Path(__file__).parents[1], Path(sysconfig.get_path("stdlib"))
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
            return [value.__code__, value.__defaults__, value.__kwdefaults__, *_named_by(value)]
    if not isinstance(value, type) and is_users_module(type(value).__module__):
        return type(value), getattr(value, "__dict__", None)
    return [getattr(value, "__wrapped__", None)]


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


def line_span(file: str, line: int) -> Span | None:
    """The code on a line of a Python file or a notebook's cell."""
    lines = linecache.getlines(file)
    if not 0 < line <= len(lines):
        return None
    text, start = lines[line - 1], sum(map(len, lines[: line - 1]))
    indent = len(text) - len(text.lstrip())
    return Span(Source(file, "".join(lines)), start + indent, start + len(text.rstrip()))
