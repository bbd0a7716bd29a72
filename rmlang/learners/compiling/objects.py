"""Python objects for compiled code: a copy of an object's attributes, with its class's methods.

`__init__` has run in ordinary Python, so the attributes' types can be read off their values.
"""

import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import cache
from inspect import getattr_static, signature
from types import FunctionType
from typing import Any, ClassVar

import numba
import numba.typed
import numpy as np
from numba import extending

from rmlang.jit import Kernel, compile_options, is_ours
from rmlang.learners.compiling.checks import check_operations
from rmlang.learners.compiling.functions import Compiler, without_keyword_only
from rmlang.learners.compiling.stand_ins import Random
from rmlang.learners.compiling.user_code import code_digest, is_users_module
from rmlang.numba_internals import Object, ObjectType, inspect_typed_code, release, store

_classes: dict[str, "CompiledClass"] = {}
_defining = threading.Lock()
inspect_typed_code(check_operations)


class CompiledClass:
    """One version of a class. Unless it `allocates`, it runs without numba's reference counting."""

    def __init__(self, cls: type, name: str, allocates: bool) -> None:
        self._cls, self._name, self._allocates = cls, name, allocates
        members = {key: getattr_static(cls, key) for key in dir(cls) if not key.startswith("__")}
        kinds = FunctionType, staticmethod, classmethod, property
        self._methods = {key: each for key, each in members.items() if isinstance(each, kinds)}
        self._constants = members.keys() - self._methods.keys()
        self._store = Kernel(_copy_attributes, True, [cls])
        self._release = Kernel(_free_attributes, True, [cls])

        class Type(ObjectType):
            # These attributes begin as integers, and are later given fractions.
            floats: ClassVar[set[str]] = set()

            def __reduce__(self) -> Any:
                # The cache finds a type again by the name of its class.
                return _object_type, (name, tuple(self.fields.items()))

        self.type = Type
        for key, member in self._methods.items():
            self._add_method(key, member)

    def copy_of(self, instance: object, copies: "Copies") -> Object:
        """A copy for compiled code, without the attributes that it cannot hold and may not need."""
        values, fields = [], []
        names = self._constants | getattr(instance, "__dict__", {}).keys()
        for name in sorted(names - self._methods.keys()):
            try:
                value = copies.held(getattr(instance, name))
                value = float(value) if name in self.type.floats else value
                fields.append((name, numba.typeof(value)))
            except (AttributeError, TypeError, ValueError, numba.NumbaError):
                continue
            values.append(value)
        copy = Object(_object_type(self._name, tuple(fields)))
        self._store(copy, *values)
        copies.releases.callback(self._release, copy)
        return copy

    def _add_method(self, name: str, member: Any) -> None:
        function = getattr(member, "fget", None) or getattr(member, "__func__", member)
        options = compile_options(self._allocates, forceinline=True, boundscheck=True)
        if is_ours(self._cls):
            options["boundscheck"] = getattr(self._cls, "checks_bounds", None)

        def choose(*arguments: Any, **keywords: Any) -> Any:
            compiler = Compiler(function.__module__, self._allocates)
            if not isinstance(member, staticmethod):
                # A class method can only read constants, and the instance has those.
                return compiler.copy_of(function)
            compiled = compiler.compiled(function)
            return lambda self, *rest: compiled(*rest)

        is_static = isinstance(member, staticmethod)
        shape = (lambda self, *rest: 0) if is_static else without_keyword_only(function, {})
        vars(choose)["__signature__"] = signature(shape)
        is_property = isinstance(member, property)
        overload = extending.overload_attribute if is_property else extending.overload_method
        overload(self.type, name, strict=False, jit_options=options)(choose)


class Copies:
    """The copies of one run's objects. What is held in two places is still shared."""

    def __init__(self, home: str, allocates: bool, releases: ExitStack) -> None:
        self._home, self._allocates, self.releases = home, allocates, releases
        self._made: dict[int, Any] = {}

    def held(self, value: Any) -> Any:
        """The form in which compiled code holds a value."""
        if isinstance(value, np.ndarray | int | float | tuple):
            return value
        if id(value) not in self._made:
            self._made[id(value)] = NotImplemented  # An object that holds itself has no type.
            self._made[id(value)] = self._converted(value)
        return self._made[id(value)]

    def _converted(self, value: Any) -> Any:
        if isinstance(value, list):
            return numba.typed.List([self.held(item) for item in value])
        if type(value) is dict:  # A defaultdict or a Counter would lose its defaults.
            table = numba.typed.Dict()
            table.update({key: self.held(item) for key, item in value.items()})
            return table
        if isinstance(value, np.character):  # numba takes only Python's own text and bytes.
            return value.item()
        if isinstance(value, np.random.Generator):
            value = Random((value,))
        cls = type(value)
        if not (cls.__module__ == self._home or is_ours(cls) or is_users_module(cls.__module__)):
            return value
        # Of our classes, only the generator ever makes arrays.
        allocates = self._allocates and (cls is Random or not is_ours(cls))
        return compiled_class(cls, allocates).copy_of(value, self)


@contextmanager
def compiled_copy(instance: object, allocates: bool) -> Iterator[Object]:
    with ExitStack() as releases:
        yield Copies(type(instance).__module__, allocates, releases).held(instance)


def compiled_class(cls: type, allocates: bool) -> CompiledClass:
    """The compiled form of a class. A user's class is compiled again after an edit."""
    name = f"{cls.__module__}.{cls.__qualname__}{'+' * allocates}"
    if not is_ours(cls):
        name += code_digest(cls, cls.__module__)[:16]
    with _defining:
        if name not in _classes:
            _classes[name] = CompiledClass(cls, name, allocates)
    return _classes[name]


def promoted_attributes() -> int:
    """How many integer attributes have turned out to need floats, over all classes."""
    return sum(len(each.type.floats) for each in list(_classes.values()))


@cache
def _object_type(name: str, fields: tuple[tuple[str, Any], ...]) -> ObjectType:
    return _classes[name].type(name, fields)


def _copy_attributes(instance: Object, *values: Any) -> None:
    store(instance, values)


def _free_attributes(instance: Object) -> None:
    release(instance)
