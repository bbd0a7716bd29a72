"""Kernels: plain Python functions that numba compiles on first use and caches on disk.

numba is imported only when a kernel first runs compiled. Its own cache misses changes to callees
in other files and to the bounds-check switch, so each kernel is cached under a digest of its own
file and of all that it imports from the package, directly or not.

Two processes that add different entries to one of numba's cache indexes can cross them. So each
signature and processor has a folder of its own, and the cache needs no lock.
"""

import hashlib
import inspect
import os
import re
import shutil
import sys
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import cache
from pathlib import Path
from types import SimpleNamespace
from typing import Any, Generic, ParamSpec, TypeVar

import numpy as np

from rmlang.files import cache_folder

P = ParamSpec("P")
R = TypeVar("R")

# Python does about this many inner-loop steps in the time that loading numba takes.
_WORK_WORTH_COMPILING = 500_000
_OPTIONS: dict[str, Any] = {"error_model": "numpy", "no_cfunc_wrapper": True, "_nrt": False}
_IMPORT = re.compile(r"^from ([\w.]+) import ", re.MULTILINE)
_COMPILING = "Compiling kernels, which takes some seconds and happens once."
_NOT_KEPT = "Kernels are compiled every time until RMLANG_CACHE names a writable folder with room."
_AS_CALLBACK = {"no_cfunc_wrapper": False, "no_cpython_wrapper": True}
_unregistered: list[tuple[Callable[..., Any], dict[str, Any]]] = []
_loading = threading.RLock()


def routine(function: Callable[P, R]) -> Callable[P, R]:
    """Let kernels call this function. From Python it stays an ordinary function.

    It cannot allocate arrays: without reference counts, passing arrays around costs nothing.
    """
    _unregistered.append((function, {"forceinline": False}))
    return function


def inlined(function: Callable[P, R]) -> Callable[P, R]:
    """A routine that is copied into each caller, for the innermost loops."""
    _unregistered.append((function, {"forceinline": True}))
    return function


def view(function: Callable[P, R]) -> Callable[P, R]:
    """An inlined routine that returns part of an array, for kernels that allocate nothing."""
    _unregistered.append((function, {"forceinline": True, "_nrt": True}))
    return function


def stay_separate() -> None:
    """Keep the calling routine a function of its own, so that its loops get the registers."""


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

    def __init__(
        self, function: Callable[P, R], allocates: bool, uses: Sequence[Any] = (), **options: Any
    ) -> None:
        self.interpreted, self._uses = function, uses
        self._options = _OPTIONS | {"nogil": True, "_nrt": allocates} | options
        self._compiled: Any = None

    def __call__(self, *args: P.args, **kwargs: P.kwargs) -> R:
        result: R = (self._compiled or self._load())(*args, **kwargs)
        return result

    def _load(self) -> Any:
        with _loading:
            self._compiled = self._compiled or off_main_thread(
                lambda: _dispatcher(self.interpreted, self._options, self._uses)
            )
        return self._compiled

    def sized(self, work: float) -> Callable[P, R]:
        """The quicker way to run about `work` inner-loop steps, counting numba's start-up."""
        small = self._compiled is None and work < _WORK_WORTH_COMPILING
        return self.interpreted if small else self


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

        if self._pointer is None:
            pointer = dispatcher = self._load()
            if not is_disabled():
                signature = tuple(map(numba.typeof, examples))
                dispatcher.compile(signature)
                pointer = _Pointer(dispatcher.overloads[signature])
            self._pointer = pointer
        found: Callable[P, R] = self._pointer
        return found


class _Pointer:
    """A compiled function by numba's wrapper address protocol, whose type is worked out once."""

    def __init__(self, compiled: Any) -> None:
        import numba

        types: Any = numba.types
        self._numba_type_ = types.FunctionType(compiled.signature)
        self.__wrapper_address__ = types.CompileResultWAP(compiled).__wrapper_address__


def is_disabled() -> bool:
    """Whether `NUMBA_DISABLE_JIT` is set."""
    import numba

    config: Any = numba.config
    return bool(config.DISABLE_JIT)


def is_ours(thing: Any) -> bool:
    return str(getattr(thing, "__module__", "")).startswith("rmlang.")


def run_flat(loop: Kernel[..., Any], work: int, *arguments: Any) -> Any:
    """Run a kernel on flattened arrays; uncompiled, it gets views that yield Python numbers."""
    sized = loop.sized(work)
    flat = (a.reshape(-1) if isinstance(a, np.ndarray) else a for a in arguments)
    if sized is loop.interpreted:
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


def off_main_thread(work: Callable[[], R]) -> R:
    """Ctrl-C is raised on the main thread, and aborts the process if that is inside LLVM."""
    from concurrent.futures import ThreadPoolExecutor

    if threading.current_thread() is not threading.main_thread():
        return work()
    pool = ThreadPoolExecutor(1)
    future = pool.submit(work)
    pool.shutdown(wait=False)
    return future.result()


def _dispatcher(
    function: Callable[P, R], options: dict[str, Any], uses: Sequence[Any]
) -> Callable[P, R]:
    import numba
    from numba.extending import register_jitable

    dispatcher: Any = numba.njit(**options)(function)
    if is_disabled():
        # Compiled code wraps around and divides by zero silently.
        silent: Callable[P, R] = np.errstate(all="ignore")(function)
        return silent

    _teach_numba()
    while _unregistered:
        helper, inlining = _unregistered.pop()
        register_jitable(**_OPTIONS | inlining)(helper)

    compile_plainly = dispatcher.compile

    def load_or_compile(signature: Any) -> Any:
        if not all(map(is_ours, uses)):
            return compile_plainly(signature)
        files = function.__code__.co_filename, *map(inspect.getfile, uses)
        sources = [function.__qualname__, *(_digest(Path(file)) for file in files)]
        with _quick_loading(dispatcher.targetctx):
            folder = _enable_cache(dispatcher, f"{sources} {signature}")
            # A damaged file fails to load, and after that a full disk can fail to save. Compiled
            # code stays in memory even so, where the next attempt finds it.
            for _ in range(2 if folder else 0):
                try:
                    return compile_plainly(signature)
                except numba.NumbaError:
                    raise
                except Exception as fault:
                    shutil.rmtree(str(folder), ignore_errors=True)
                    if isinstance(fault, OSError):
                        _say_once(_NOT_KEPT)
            return compile_plainly(signature)

    dispatcher.compile = lambda signature: off_main_thread(lambda: load_or_compile(signature))
    compiled: Callable[P, R] = dispatcher
    return compiled


def _enable_cache(dispatcher: Any, key: str) -> Path | None:
    """Cache the dispatcher in the folder for `key` on this processor, if that can be written."""
    import numba
    from llvmlite.binding import get_host_cpu_features, get_host_cpu_name

    config: Any = numba.config
    parts = [key, numba.__version__, bool(config.BOUNDSCHECK), get_host_cpu_name()]
    parts += [config.CPU_NAME, config.CPU_FEATURES, bool(config.ENABLE_AVX)]
    with suppress(RuntimeError):  # LLVM cannot list the features on every platform.
        parts.append(get_host_cpu_features().flatten())
    name = hashlib.sha256(repr(parts).encode()).hexdigest()[:16]
    folder = cache_folder(f"kernels/{dispatcher.__name__}-{name}")

    users_choice = config.CACHE_DIR, config.CACHE_LOCATOR_CLASSES
    # With its other locators, numba would fall back on writing beside the package.
    config.CACHE_DIR, config.CACHE_LOCATOR_CLASSES = str(folder or ""), "UserProvidedCacheLocator"
    try:
        dispatcher.enable_caching()
    except RuntimeError:
        _say_once(_NOT_KEPT)
        return None
    finally:
        config.CACHE_DIR, config.CACHE_LOCATOR_CLASSES = users_choice
    return folder


@contextmanager
def _quick_loading(context: Any) -> Iterator[None]:
    """Load from the cache without importing numba's compiler, and say so if it must compile."""
    from numba.core import compiler_lock, event
    from numba.core.runtime.nrt import rtsys

    class OnCompiling(event.Listener):
        def on_start(self, event: Any) -> None:
            vars(context).pop("refresh", None)
            _say_once(_COMPILING)

        def on_end(self, event: Any) -> None:
            pass

    with compiler_lock.global_compiler_lock, event.install_listener("numba:compile", OnCompiling()):
        context.refresh = lambda: rtsys.initialize(context)
        try:
            yield
        finally:
            vars(context).pop("refresh", None)


@cache
def _teach_numba() -> None:
    from numba import extending, types

    def mark(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        builder.function.attributes.add("noinline")
        return context.get_dummy_value()

    numba: Any = extending
    numba.type_callable(stay_separate)(lambda context: lambda: types.none)
    numba.lower_builtin(stay_separate)(mark)
    for cast, kind in (signed, types.int64), (unsigned, types.uint64):
        numba.overload(cast, jit_options=_OPTIONS | {"forceinline": True})(_cast_to(kind))


def _cast_to(kind: Any) -> Any:
    def choose(number):  # type: ignore[no-untyped-def]
        return lambda number: kind(number)

    return choose


@cache
def _digest(file: Path) -> str:
    files, digest = [file], hashlib.sha256()
    for path in files:  # The list grows as imports are found.
        text = path.read_text(encoding="utf-8")
        digest.update(text.encode())
        for module in _IMPORT.findall(text):
            root = Path(__file__).parents[1] if module.startswith("rmlang.") else path.parent
            place = root / module.replace(".", "/")
            # An import from a package may name any of its modules.
            found = [place.with_suffix(".py"), *sorted(place.glob("*.py"))]
            files += [new for new in found if new not in files and new.is_file()]
    return digest.hexdigest()[:16]


@cache
def _say_once(message: str) -> None:
    print(message, file=sys.stderr)
