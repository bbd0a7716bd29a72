"""The folder of an experiment.

Every file appears atomically, in this order: the record, a copy of the spec, a part for each batch
of finished runs, the record with its totals, any last policies, and the curves. The curves mark it
as finished, and then the parts go. So whenever a process dies, the folder says what is left to do.

More runs or algorithms for a finished folder are an experiment of their own in a subfolder, the
extension. Once that is finished it is the one that counts, until its files have been copied up.
"""

import errno
import os
import shutil
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from itertools import product
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np

from rmlang import limits
from rmlang.diagnostics import error
from rmlang.experiments.curves import Curves
from rmlang.experiments.record import (
    Record,
    damaged,
    differences,
    parse_record,
    part_of,
    record_json,
)
from rmlang.experiments.runs import Batch
from rmlang.experiments.table import read_csv, write_csv
from rmlang.files import read_source, write_atomically

RECORD = "experiment.json"
CURVES = "curves.csv"
POLICIES = "policies.npz"
SPEC_COPY = "spec"
PLOT_FORMATS = ("png", "pdf")
_EXTENSION = ".rmlang.extension"
_PARTS = "runs"
_PART_NAMES = "from-*-*-*.npz"  # by the setting, algorithm and number of the first run
_LOCK = ".rmlang.lock"
_BUSY = ".rmlang.busy"  # stands in for the lock on a file system that has none
_NO_LOCKS = (errno.ENOSYS, errno.ENOLCK, errno.EOPNOTSUPP)
_DRAFTS = ".????????????.partial"  # what `write_atomically` leaves if it is killed
_CLUTTER = (_LOCK, _BUSY, _DRAFTS, ".DS_Store", ".gitkeep")
_UNREADABLE = (
    OSError,
    EOFError,
    ValueError,
    KeyError,
    RuntimeError,
    zipfile.BadZipFile,
    zlib.error,
)
_ELSEWHERE = "nothing was changed; choose a new or empty folder"


class Folder:
    def __init__(self, path: str | os.PathLike[str], is_extension: bool = False) -> None:
        self.path, self._is_extension = Path(path), is_extension

    @property
    def is_finished(self) -> bool:
        return self._has(RECORD) and self._has(CURVES)

    @property
    def _extension(self) -> "Folder":
        return Folder(self.path / _EXTENSION, is_extension=True)

    @property
    def _is_superseded(self) -> bool:
        return self.is_finished and self._extension.is_finished

    def load(self) -> Curves:
        if self._is_superseded:
            return self._extension.load()
        if not self._has(RECORD):
            cause = f"has no {RECORD}" if os.path.isdir(self.path) else "is not a folder"  # noqa: PTH112
            hint = "`rmlang learn SPEC -o DIR` makes a folder of results"
            raise error("not-results", f"{self.path} {cause}", hint=hint)
        record = self._record()
        if not self._has(CURVES):
            message = f"the experiment in {self.path} is unfinished: it has no {CURVES}"
            raise error("unfinished", message, hint="repeat its `learn` command to finish it")
        curves = read_csv(record, self.path / CURVES)
        if curves.last:
            self._read_policies(curves)
        return curves

    def holds_finished(self, wanted: Record) -> bool:
        """Refuses a folder that holds anything but this experiment, or a finished part of it."""
        if self._is_superseded:
            self._holds_all_of(self._extension._record(), wanted)
            return False
        with self._as_output():
            names = [path.name for path in self.path.iterdir()] if self.path.exists() else []
        if RECORD not in names:
            others = sorted(name for name in names if not any(map(Path(name).match, _CLUTTER)))
            if others:
                message = f"{self.path} holds other files, such as {others[0]}"
                raise error("folder-taken", message, hint=_ELSEWHERE)
            return False
        held = self._record()
        if CURVES in names:
            return self._holds_all_of(held, wanted)
        found = [*differences(self._mended(held, wanted), wanted), *_other_release(held, wanted)]
        hint = f"repeat the command that began it, or delete {self.path} to give up its runs"
        self._refuse(found, hint if self._is_extension else _ELSEWHERE)
        return False

    def _holds_all_of(self, held: Record, wanted: Record) -> bool:
        """`held` is finished. Refuses unless `wanted` is the same, or only adds to it."""
        if not any(differences(held, wanted)):
            return True
        hint = _ELSEWHERE
        if held.options.runs > wanted.options.runs or {*held.names} - {*wanted.names}:
            hint += ", or add to this one by giving all its algorithms and runs too"
        self._refuse([*differences(held, part_of(wanted, held))], hint)
        obstacles = list(_other_release(held, wanted))
        if held.checksum is None:
            obstacles.append("its record has no checksum, so its numbers may have been edited")
        if obstacles:
            message = f"no runs can be added to {self.path}: {'; '.join(obstacles)}"
            raise error("folder-taken", message, hint=_ELSEWHERE)
        return False

    def _refuse(self, found: list[str], hint: str) -> None:
        if found:
            message = f"{self.path} holds a different experiment: {'; '.join(found)}"
            raise error("folder-taken", message, hint=hint)

    def extension_for(self, wanted: Record) -> "Folder":
        """Where to add runs. An earlier attempt that saved none is forgotten."""
        extension = self._extension
        if extension._has(RECORD) and not any(extension.saved_batches()):
            extension._remove()
        extension.holds_finished(wanted)
        return extension

    def adopt_extension(self) -> None:
        """Replace the results by those of a finished extension. It may be begun again and again."""
        if not self._is_superseded:
            return
        extension = self._extension
        with self._as_output():
            # `learn` draws the plots that are missing.
            plots = product(extension._record().default_plots, ("", "-pooled"), PLOT_FORMATS)
            for kind, ending, form in plots:
                (self.path / f"{kind}{ending}.{form}").unlink(missing_ok=True)
            for name in filter(extension._has, (RECORD, POLICIES, CURVES)):
                with (extension.path / name).open("rb") as source, self._durable(name) as copy:
                    shutil.copyfileobj(source, copy)
        extension._remove()

    def _remove(self) -> None:
        """The record goes last, since it says whose the other files are."""
        self.discard_parts()
        with self._as_output():
            for name in CURVES, POLICIES, RECORD:
                (self.path / name).unlink(missing_ok=True)
        with suppress(OSError):
            for draft in self.path.glob(_DRAFTS):
                draft.unlink()
            self.path.rmdir()

    @contextmanager
    def locked(self) -> Iterator[None]:
        """The system drops a lock when its process dies. The file that stands in can go stale."""
        from filelock import FileLock, SoftFileLock, Timeout

        hint = "let it finish, or stop it"
        with ExitStack() as held:
            with self._as_output():
                self.path.mkdir(parents=True, exist_ok=True)
                try:
                    try:
                        held.enter_context(FileLock(self.path / _LOCK, 0, fallback_to_soft=False))
                    except OSError as fault:
                        if fault.errno not in _NO_LOCKS:
                            raise
                        hint += f"; if it was killed, delete {self.path / _BUSY}"
                        held.enter_context(SoftFileLock(self.path / _BUSY, 0))
                except Timeout:
                    message = f"another command is writing to {self.path}"
                    raise error("folder-busy", message, hint=hint) from None
            yield

    def begin(self, wanted: Record) -> Record:
        """The record to go on with: the folder's own, if the experiment was begun before."""
        record = self._mended(self._record(), wanted) if self._has(RECORD) else wanted
        with self._as_output():
            self.path.mkdir(exist_ok=True)
            self._save_record(record)
            (self.path / _PARTS).mkdir(exist_ok=True)
            for draft in self.path.glob(_DRAFTS):
                draft.unlink()
            for name, text in () if self._is_extension else _spec_copies(wanted):
                copy = self.path / SPEC_COPY / name
                copy.parent.mkdir(parents=True, exist_ok=True)
                if not copy.exists():  # it may be the very spec that is being run
                    with write_atomically(copy) as file:
                        file.write(text.encode())
        return record

    def saved_batches(self) -> Iterator[Batch]:
        for path in sorted((self.path / _PARTS).glob(_PART_NAMES)):
            try:
                with path.open("rb") as file, np.load(file) as part:
                    measures = dict(part)
                    batch = Batch(measures.pop("keys"), measures.pop("periods"), measures)
            except _UNREADABLE:
                continue  # A power cut can leave a part empty. Its runs are computed again.
            yield batch

    def save_batch(self, batch: Batch) -> None:
        first = "-".join(map(str, batch.keys[0]))
        with write_atomically(self.path / _PARTS / f"from-{first}.npz") as file:
            arrays = {"keys": batch.keys, "periods": batch.periods, **batch.measures}
            np.savez(file, allow_pickle=False, **arrays)

    def finish(self, curves: Curves) -> None:
        self._save_record(curves.record._replace(checksum=curves.checksum()))
        if curves.last:
            with self._durable(POLICIES) as file:
                np.savez_compressed(file, allow_pickle=False, **_named_policies(curves))
        with self._durable(CURVES) as file:
            write_csv(curves, file)
        self.discard_parts()

    def discard_parts(self) -> None:
        """Only our own, in case the user has put something beside them."""
        parts = self.path / _PARTS
        with suppress(OSError):
            for path in [*parts.glob(_PART_NAMES), *parts.glob(_DRAFTS)]:
                path.unlink()
            parts.rmdir()

    def _mended(self, held: Record, wanted: Record) -> Record:
        """A learner may change while none of its runs is saved, as after a crash in its first."""
        if held.algorithms == wanted.algorithms or held.names != wanted.names:
            return held
        begun = {a for batch in self.saved_batches() for a in batch.keys[:, 1].tolist()}
        pairs = enumerate(zip(held.algorithms, wanted.algorithms, strict=True))
        return held._replace(algorithms=[old if a in begun else new for a, (old, new) in pairs])

    def _read_policies(self, curves: Curves) -> None:
        try:
            with (self.path / POLICIES).open("rb") as file, np.load(file) as saved:
                for name, array in _named_policies(curves).items():
                    array[...] = saved[name].reshape(array.shape)
        except _UNREADABLE as fault:
            hint = f"restore it, or delete {CURVES} and repeat the `learn` command"
            raise damaged(self.path / POLICIES, str(fault), hint) from None

    def _has(self, name: str) -> bool:
        return os.path.exists(self.path / name)  # noqa: PTH110 (Path.exists can raise)

    def _record(self) -> Record:
        return parse_record(read_source(self.path / RECORD))

    def _save_record(self, record: Record) -> None:
        text = record_json(record).encode(errors="backslashreplace")
        limits.FILE_BYTES.require(len(text), str(self.path / RECORD))
        with self._durable(RECORD) as file:
            file.write(text)

    @contextmanager
    def _durable(self, name: str) -> Iterator[BinaryIO]:
        """A file that is on the disk before it appears, since the other copy of its runs may go."""
        with write_atomically(self.path / name) as file:
            yield file
            file.flush()
            os.fsync(file.fileno())

    @contextmanager
    def _as_output(self) -> Iterator[None]:
        try:
            yield
        except OSError as fault:
            raise error("unwritable", f"cannot write to {self.path}: {fault.strerror}") from None


def _other_release(held: Record, wanted: Record) -> Iterator[str]:
    """Runs of two releases in one result could be repeated by neither."""
    old, new = held.versions.get("rmlang"), wanted.versions["rmlang"]
    if (old, held.checkpoints) != (new, wanted.checkpoints):
        yield f"it was begun by rmlang {old} and this is {new}"


def _spec_copies(record: Record) -> Iterator[tuple[str, str]]:
    yield from record.sources
    for number, model in enumerate(record.models or ()):
        yield from ((f"{number}/{name}", text) for name, text in model.sources)


def _named_policies(curves: Curves) -> dict[str, Any]:
    return {
        f"{name}_{setting}": array
        for setting, last in enumerate(curves.last)
        for name, array in last._asdict().items()
    }
