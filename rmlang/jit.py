"""Kernels: plain Python functions that numba compiles on first use and caches on disk.

numba is imported only when a kernel first runs compiled.
"""

import gc
import os
import pickle
import sys
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import cache
from importlib import import_module
from subprocess import DEVNULL, PIPE, Popen
from types import SimpleNamespace
from typing import Any, Generic, ParamSpec, TypeVar

import numpy as np

from rmlang.kernel_cache import announce, is_cached, off_main_thread, use_cache

P = ParamSpec("P")
R = TypeVar("R")

# Python does about this many inner-loop steps in the time that loading numba takes.
_WORK_WORTH_COMPILING = 500_000
_AS_CALLBACK = {"no_cfunc_wrapper": False, "no_cpython_wrapper": True}
# Each routine that numba has yet to hear of, whether it is inlined, and if it counts references.
_unregistered: list[tuple[Callable[..., Any], bool, bool]] = []
_loading = threading.RLock()


def routine(function: Callable[P, R]) -> Callable[P, R]:
    """Let kernels call this function. From Python it stays an ordinary function.

    It cannot allocate arrays: without reference counts, passing arrays around costs nothing.
    """
    _unregistered.append((function, False, False))
    return function


def inlined(function: Callable[P, R]) -> Callable[P, R]:
    """A routine that is copied into each caller, for the innermost loops."""
    _unregistered.append((function, True, False))
    return function


def returns_a_view(function: Callable[P, R]) -> Callable[P, R]:
    """An inlined routine that returns part of an array, for kernels that allocate nothing."""
    _unregistered.append((function, True, True))
    return function


def signed(number: Any) -> int:
    """A 64-bit signed integer. numba makes a float of a sum that mixes it with an unsigned one."""
    return int(number)


def unsigned(number: Any) -> int:
    """A 64-bit unsigned integer, which wraps around in uncompiled code too."""
    return int(number) & 0xFFFFFFFFFFFFFFFF


class Kernel(Generic[P, R]):
    """An entry point into compiled code. It releases the GIL.

    `uses` are the functions and classes that it reaches other than by imports. If one is a user's,
    the kernel is not cached, since an edit to that could go unnoticed.
    """

    # A process's kernels may run uncompiled for about as long as loading them from the cache takes.
    _seconds_left = 0.25

    def __init__(
        self, function: Callable[P, R], allocates: bool, uses: Sequence[Any] = (), **options: Any
    ) -> None:
        self.interpreted, self._allocates, self._uses = function, allocates, uses
        self._options = options
        self._compiled: Any = None

    def __call__(self, *args: P.args, **kwargs: P.kwargs) -> R:
        result: R = (self._compiled or self._load())(*args, **kwargs)
        return result

    def _load(self) -> Any:
        with _loading:
            self._compiled = self._compiled or off_main_thread(self._dispatcher)
        return self._compiled

    def _dispatcher(self) -> Any:
        import numba
        from numba.extending import register_jitable

        if is_disabled():
            # Compiled code wraps around and divides by zero silently.
            return np.errstate(all="ignore")(self.interpreted)
        _compile_casts()
        while _unregistered:
            helper, is_inlined, counts_references = _unregistered.pop()
            register_jitable(**compile_options(counts_references, forceinline=is_inlined))(helper)
        options = compile_options(self._allocates, nogil=True, **self._options)
        dispatcher = numba.njit(**options)(self.interpreted)
        use_cache(dispatcher, self._uses if all(map(is_ours, self._uses)) else None)
        return dispatcher

    def sized(self, work: float) -> Callable[P, R]:
        """The quicker way to run about `work` inner-loop steps, counting numba's start-up.

        Small jobs add up, as in a sweep, so once they have taken long enough all are compiled.
        """
        small = self._compiled is None and work < _WORK_WORTH_COMPILING
        return self._interpret if small and Kernel._seconds_left > 0 else self

    def _interpret(self, *args: P.args, **kwargs: P.kwargs) -> R:
        began = time.thread_time()
        result = self.interpreted(*args, **kwargs)
        Kernel._seconds_left -= time.thread_time() - began
        return result


class Callback(Kernel[P, R]):
    """A function that kernels take as an argument and call by its address.

    It is compiled once for all of them, and they are compiled once for all such functions.
    """

    def __init__(self, function: Callable[P, R], uses: Sequence[Any] = ()) -> None:
        if uses:
            # Code from the cache is linked by name, so each closure needs a name of its own.
            function.__qualname__ += "".join(f".{getattr(part, '__name__', 0)}" for part in uses)
        super().__init__(function, False, uses, **_AS_CALLBACK)
        self._pointer: Any = None

    def pointer(self, *examples: Any) -> Callable[P, R]:
        """What to pass to a kernel, for arguments of the same types as the examples."""
        import numba

        from rmlang.numba_internals import FunctionPointer

        if self._pointer is None and is_disabled():
            self._pointer = self._load()
        elif self._pointer is None:
            self._pointer = FunctionPointer(self._load(), tuple(map(numba.typeof, examples)))
        found: Callable[P, R] = self._pointer
        return found

    @contextmanager
    def compiling_meanwhile(self, *examples: Any) -> Iterator[None]:
        """If the cache lacks this function, another process adds it on another core.

        Should that fail, `pointer` compiles it here.
        """
        import numba

        if self._pointer or is_disabled() or core_count() == 1:
            yield
            return
        signature = tuple(map(numba.typeof, examples))
        if is_cached(self._load(), signature):
            yield
            return
        announce(self.interpreted)
        order = self.interpreted.__module__, self.interpreted.__name__, signature
        command = [sys.executable, "-P", "-c", f"import {__name__}; {__name__}.compile_order()"]
        environment = os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)}
        with Popen(command, env=environment, stdin=PIPE, stdout=DEVNULL, stderr=DEVNULL) as other:
            with suppress(BrokenPipeError), other.stdin as pipe:  # type: ignore[union-attr]
                pickle.dump(order, pipe)
            yield


def compile_order() -> None:
    """What the other process of `Callback.compiling_meanwhile` does."""
    gc.disable()
    module, name, signature = pickle.load(sys.stdin.buffer)
    getattr(import_module(module), name)._load().compile(signature)
    os._exit(0)  # Nothing is left to save, and the caller is waiting.


def compile_every_kernel() -> None:
    """Runs every kernel compiled from now on, however small its work."""
    Kernel._seconds_left = 0.0


def is_disabled() -> bool:
    """Whether `NUMBA_DISABLE_JIT` is set."""
    import numba

    return bool(numba.config.DISABLE_JIT)


def is_ours(thing: Any) -> bool:
    return str(getattr(thing, "__module__", "")).startswith("rmlang.")


def run_flat(loop: Kernel[..., Any], work: int, *arguments: Any) -> Any:
    """Run a kernel on flattened arrays; uncompiled, it gets views that yield Python numbers."""
    sized = loop.sized(work)
    flat = (a.reshape(-1) if isinstance(a, np.ndarray) else a for a in arguments)
    if sized is not loop:
        return sized(*(a.data if isinstance(a, np.ndarray) else a for a in flat))
    return sized(*flat)


def for_python(value: Any) -> Any:
    """The same memory, read as Python's own numbers, which is several times faster."""
    if isinstance(value, tuple):
        return type(value)(*map(for_python, value))
    if not isinstance(value, np.ndarray):
        return value
    if value.dtype.names:
        return [SimpleNamespace(**dict(zip(value.dtype.names, value[0].item(), strict=True)))]
    return value.data


def core_count() -> int:
    """How many kernels can run at once."""
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def kernel(function: Callable[P, R]) -> Kernel[P, R]:
    return Kernel(function, allocates=True)


def in_place_kernel(function: Callable[P, R]) -> Kernel[P, R]:
    """A kernel that allocates nothing, which compiles sooner if it takes many arrays."""
    return Kernel(function, allocates=False)


def compile_options(allocates: bool, **more: Any) -> dict[str, Any]:
    """numba's options for a kernel. With them, a division by zero gives inf, as in NumPy."""
    from rmlang.numba_internals import reference_counts

    return {"error_model": "numpy", "no_cfunc_wrapper": True} | reference_counts(allocates) | more


@cache
def _compile_casts() -> None:
    from numba import extending, types

    for cast, kind in (signed, types.int64), (unsigned, types.uint64):
        options = compile_options(allocates=False, forceinline=True)
        extending.overload(cast, jit_options=options)(_cast_to(kind))


def _cast_to(kind: Any) -> Any:
    def choose(number):  # type: ignore[no-untyped-def]
        return lambda number: kind(number)

    return choose
