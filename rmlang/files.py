"""Reading inputs, writing outputs, and finding what is installed with the package."""

import os
import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO, NamedTuple, TextIO

from rmlang import limits
from rmlang.diagnostics import Source, Span, did_you_mean, error


class FileKind(NamedTuple):
    """A kind of output whose name is free, so that a slip could aim it at the user's own work."""

    name: str
    suffixes: tuple[str, ...]
    mark: bytes  # a pattern that tells such a file under any other suffix


NPZ = FileKind("an .npz file", (".npz",), rb"\APK.*format_version")
PRISM = FileKind("a PRISM file", (".prism", ".nm", ".pm"), rb"^// Written by rmlang")
MACHINE = FileKind("a machine alone", (".rm",), rb"^machine ")
# No command writes these statements in a machine's file.
_WRITTEN_BY_HAND = re.compile(
    rb'(^|;|\A\xef\xbb\xbf)[ \t]*(world +\S+\s*{|test +"|param +\S+ *=)', re.M
)


def shipped_folder(name: str) -> Path:
    """`grammars` or `specs`: inside the package in a wheel, and beside it in a checkout."""
    package = Path(__file__).parent
    return package / name if (package / name).is_dir() else package.parent / name


def shipped_specs() -> dict[str, Path]:
    return {path.stem: path for path in sorted(shipped_folder("specs").glob("*.rm"))}


def find_spec(spec: str | os.PathLike[str]) -> Path:
    """The file that a path, or the name of a shipped spec, stands for."""
    path = Path(spec)
    if os.path.exists(path) and not path.is_dir():  # noqa: PTH110 (Path.exists can raise)
        return path
    shipped = shipped_specs()
    if str(spec) in shipped:
        return shipped[str(spec)]
    hint = did_you_mean(path.stem, shipped) or "`rmlang specs` lists the shipped specs"
    if os.path.isfile(f"{spec}.rm"):  # noqa: PTH113
        hint = f"did you mean `{spec}.rm`?"
    raise error("no-such-spec", f"{spec} is neither a file nor a shipped spec", hint=hint)


@contextmanager
def open_text(path: Path, wanted_at: Span | None = None) -> Iterator[TextIO]:
    """A UTF-8 file to read. `wanted_at` is the statement that names it, if one does."""
    try:
        with path.open(encoding="utf-8-sig") as file:
            yield file
    except UnicodeDecodeError:
        hint = "save it as UTF-8"
        raise error("not-utf8", f"{path} is not UTF-8 text", wanted_at, hint=hint) from None
    except OSError as fault:
        raise error("unreadable", f"cannot read {path}: {fault.strerror}", wanted_at) from None


def read_source(path: Path, wanted_at: Span | None = None) -> Source:
    with open_text(path, wanted_at) as file:
        text = file.read(limits.FILE_BYTES.most + 1)
    limits.FILE_BYTES.require(len(text), str(path), wanted_at)
    return Source(str(path), text)


@contextmanager
def write_atomically(
    path: str | os.PathLike[str],
    inputs: Iterable[str | os.PathLike[str]] = (),
    kind: FileKind | None = None,
) -> Iterator[BinaryIO]:
    """A file that appears at `path` whole or not at all, and never in place of an input.

    With a `kind`, it replaces only a file of that kind.
    """
    target = Path(os.path.realpath(path))
    draft = target.parent / f".{os.urandom(6).hex()}.partial"
    try:
        if target.exists() and any(Path(i).exists() and target.samefile(i) for i in inputs):
            raise error("output-is-input", f"{path} is an input, so it is not overwritten")
        if Path(path).exists() and not Path(path).is_file():
            # A device or a pipe cannot be replaced, only written to.
            with Path(path).open("wb") as file:
                yield file
            return
        if kind:
            _require_same_kind(path, target, kind)
        try:
            with draft.open("xb") as file:
                yield file
            draft.replace(target)
        finally:
            draft.unlink(missing_ok=True)
    except OSError as fault:
        raise error("unwritable", f"cannot write {path}: {fault.strerror}") from None


def _require_same_kind(path: str | os.PathLike[str], target: Path, kind: FileKind) -> None:
    suffix = target.suffix.lower()
    if suffix == ".rm" and kind is not MACHINE:
        hint = f"end its name in {kind.suffixes[0]}"
        raise error("output-kind", f"{path} names a spec, and this is {kind.name}", hint=hint)
    if not target.exists():
        return
    with target.open("rb") as file:
        held = file.read(limits.FILE_BYTES.most)
    alike = not held or suffix in kind.suffixes or re.search(kind.mark, held, re.M | re.S)
    if not alike or (kind is MACHINE and _WRITTEN_BY_HAND.search(held)):
        message = f"{path} exists and is not {kind.name}, so it is not overwritten"
        raise error("output-kind", message, hint="choose another name, or delete it first")


def cache_folder(name: str) -> Path | None:
    """A folder of the user's own for what is slow to rebuild, if one can be written."""
    from platformdirs import user_cache_path

    folder = Path(os.environ.get("RMLANG_CACHE") or user_cache_path("rmlang")) / name
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError:
        return None
    return folder if os.access(folder, os.W_OK) else None


@contextmanager
def needs_extra(extra: str) -> Iterator[None]:
    """Turn a failed import of an optional dependency into its install command."""
    try:
        yield
    except ModuleNotFoundError as missing:
        message = f"this needs the `{extra}` extra, and `{missing.name}` is not installed"
        hint = f'in your clone of rmlang, run: pip install ".[{extra}]"'
        raise error("missing-extra", message, hint=hint) from None
