"""Keeping compiled kernels on disk.

numba's own cache misses changes to callees in other files and to the bounds-check switch. So a
kernel is cached under a digest of its own file and of all that it imports from the package,
directly or not. Two processes that add different entries to one of numba's indexes can cross them,
so each signature and processor has a folder of its own, and the cache needs no lock.
"""

import hashlib
import inspect
import re
import shutil
import sys
import threading
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any, TypeVar

from rmlang.files import cache_folder
from rmlang.version import __version__

R = TypeVar("R")

_ROOT = Path(__file__).parents[1]
_IMPORT = re.compile(r"^from ([\w.]+) import ", re.MULTILINE)
_COMPILING = "Compiling the kernels that this needs. They are kept; `rmlang precompile` does all."
_NOT_KEPT = "Kernels are compiled every time until RMLANG_CACHE names a writable folder with room."
# numba takes the folder from a global setting.
_one_folder_at_a_time = threading.RLock()


def use_cache(dispatcher: Any, uses: Sequence[Any] | None) -> None:
    """Have it compile off the main thread, and cache the code unless `uses` is None."""
    from rmlang.numba_internals import wrap_compiling

    def load_or_compile(compile_plainly: Callable[[Any], Any], signature: Any) -> Any:
        if uses is None:
            return compile_plainly(signature)
        with _one_folder_at_a_time:
            folder = _folder(dispatcher, signature, uses)
            if not _has_code(folder):
                announce(dispatcher.py_func)
            folder = _enable_cache(dispatcher, folder)
            # A damaged file fails to load, and after that a full disk can fail to save. Compiled
            # code stays in memory even so, where the next attempt finds it.
            for _ in range(2 if folder else 0):
                try:
                    return compile_plainly(signature)
                except Exception as fault:
                    if type(fault).__module__.startswith(("numba", "rmlang")):
                        raise  # The code is at fault, and not the cache.
                    shutil.rmtree(str(folder), ignore_errors=True)
                    announce(dispatcher.py_func)
                    if isinstance(fault, OSError):
                        _say_once(_NOT_KEPT)
            return compile_plainly(signature)

    wrap_compiling(dispatcher, lambda *call: off_main_thread(lambda: load_or_compile(*call)))


def is_cached(dispatcher: Any, signature: Any) -> bool:
    """Whether the cache has this code, or has no folder to which it could be added."""
    folder = _folder(dispatcher, signature, ())
    return folder is None or _has_code(folder)


def _has_code(folder: Path | None) -> bool:
    return folder is not None and any(folder.rglob("*.nbc"))


def announce(function: Callable[..., Any]) -> None:
    """Say what is being compiled, a line for each kernel."""
    _say_once(_COMPILING)
    package = function.__module__.removeprefix("rmlang.").partition(".")[0]
    _say_once(f"  {package}: {function.__name__.strip('_').replace('_', ' ')}")


def off_main_thread(work: Callable[[], R]) -> R:
    """Does the work on another thread, since Ctrl-C aborts a main thread that is in LLVM."""
    from concurrent.futures import ThreadPoolExecutor

    if threading.current_thread() is not threading.main_thread():
        return work()
    pool = ThreadPoolExecutor(1)
    future = pool.submit(work)
    pool.shutdown(wait=False)
    return future.result()


def _folder(dispatcher: Any, signature: Any, uses: Sequence[Any]) -> Path | None:
    """The folder for this code and signature on this processor, if one can be written."""
    import numba
    from llvmlite.binding import get_host_cpu_features, get_host_cpu_name

    config, function = numba.config, dispatcher.py_func
    parts = [_digest(Path(inspect.getfile(each))) for each in (function, *uses)]
    parts.append(_digest(Path(__file__).with_name("numba_internals.py")))
    parts += [function.__qualname__, str(signature), __version__, numba.__version__]
    # numba shares no code between two copies of a file.
    parts += [inspect.getfile(function), get_host_cpu_name()]
    switches = (
        bool(config.BOUNDSCHECK),
        config.CPU_NAME,
        config.CPU_FEATURES,
        bool(config.ENABLE_AVX),
    )
    with suppress(RuntimeError):  # LLVM cannot list the features on every platform.
        parts.append(get_host_cpu_features().flatten())
    name = hashlib.sha256(repr([parts, switches]).encode()).hexdigest()[:16]
    return cache_folder(f"kernels/{function.__name__}-{name}")


def _enable_cache(dispatcher: Any, folder: Path | None) -> Path | None:
    from numba import config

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


@cache
def _digest(file: Path) -> str:
    """A digest of a file, and of all that it imports from the package or its own folder."""
    texts, waiting = {}, [file]
    for path in waiting:  # The list grows as imports are found.
        if path not in texts:
            texts[path], imported = _text_and_imports(path)
            waiting += imported
    return hashlib.sha256("".join(texts.values()).encode()).hexdigest()


@cache
def _text_and_imports(path: Path) -> tuple[str, list[Path]]:
    text, found = path.read_text(encoding="utf-8"), []
    for module in _IMPORT.findall(text):
        found += _files_of(_ROOT if module.startswith("rmlang.") else path.parent, module)
    return text, found


@cache
def _files_of(root: Path, module: str) -> list[Path]:
    """The files that an import may read. One from a package may name any of its modules."""
    place = root / module.replace(".", "/")
    files = place.with_suffix(".py"), *sorted(place.glob("*.py"))
    return [file for file in files if file.is_file()]


@cache
def _say_once(message: str) -> None:
    print(message, file=sys.stderr)
