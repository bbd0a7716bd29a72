"""The folder of an experiment.

Every file appears atomically, in this order: the record, a copy of the spec, a file for each batch
of finished runs, the record with its totals, any last policies, and the curves. The curves mark it
as finished, and then the batches go. So whenever a process dies, the folder says what is left.

More runs or algorithms for a finished folder are an experiment of their own in a subfolder, the
extension. Once that is finished it is the one that counts, until its files have been copied up.
"""

import os
import shutil
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from itertools import product
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np

from rmlang import limits
from rmlang.diagnostics import error
from rmlang.experiments.curves import Curves
from rmlang.experiments.curves_csv import read_csv, write_csv
from rmlang.experiments.folder_lock import BUSY, LOCK, acquire_lock
from rmlang.experiments.record import ExperimentRecord
from rmlang.experiments.record_json import damaged, parse_record, record_json
from rmlang.experiments.resuming import (
    CHOOSE_ANOTHER,
    holds_all_of,
    require_resumable,
    with_edited_learners,
)
from rmlang.experiments.saved_runs import DRAFTS, NPZ_ERRORS, SavedRuns
from rmlang.files import read_source, write_atomically

RECORD = "experiment.json"
CURVES = "curves.csv"
POLICIES = "policies.npz"
SPEC_COPY = "spec"
PLOT_FORMATS = ("png", "pdf")
_EXTENSION = ".rmlang.extension"
_IGNORED = (LOCK, BUSY, DRAFTS, ".DS_Store", ".gitkeep")


class Folder:
    """Reads and writes the files of one experiment."""

    def __init__(self, path: str | os.PathLike[str], is_extension: bool = False) -> None:
        self.path, self._is_extension = Path(path), is_extension
        self.saved_runs = SavedRuns(self.path / "runs")

    @property
    def is_finished(self) -> bool:
        return self._has(RECORD) and self._has(CURVES)

    @property
    def _extension(self) -> "Folder":
        return Folder(self.path / _EXTENSION, is_extension=True)

    @property
    def _is_superseded(self) -> bool:
        """Whether a finished extension is waiting to replace these results."""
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

    def holds_finished(self, wanted: ExperimentRecord) -> bool:
        """Whether the wanted experiment is finished here.

        It raises if the folder holds anything but that experiment, or a finished part of it.
        """
        if self._is_superseded:
            holds_all_of(self.path, self._extension._record(), wanted)
            return False
        with self._reporting_write_errors():
            names = [path.name for path in self.path.iterdir()] if self.path.exists() else []
        if RECORD not in names:
            others = sorted(name for name in names if not any(map(Path(name).match, _IGNORED)))
            if others:
                message = f"{self.path} holds other files, such as {others[0]}"
                raise error("folder-taken", message, hint=CHOOSE_ANOTHER)
            return False
        held = self._record()
        if CURVES in names:
            return holds_all_of(self.path, held, wanted)
        held = with_edited_learners(held, wanted, self.saved_runs.batches())
        hint = f"repeat the command that began it, or delete {self.path} to give up its runs"
        require_resumable(self.path, held, wanted, hint if self._is_extension else CHOOSE_ANOTHER)
        return False

    def extension_for(self, wanted: ExperimentRecord) -> "Folder":
        """The subfolder in which to add runs. An earlier attempt that saved none is forgotten."""
        extension = self._extension
        if extension._has(RECORD) and not any(extension.saved_runs.batches()):
            extension._remove()
        extension.holds_finished(wanted)
        return extension

    def adopt_extension(self) -> None:
        """Replaces the results by those of a finished extension. It is safe to interrupt."""
        if not self._is_superseded:
            return
        extension = self._extension
        with self._reporting_write_errors():
            # `learn` draws the plots that are missing.
            plots = product(extension._record().default_plots, ("", "-pooled"), PLOT_FORMATS)
            for kind, ending, form in plots:
                (self.path / f"{kind}{ending}.{form}").unlink(missing_ok=True)
            for name in filter(extension._has, (RECORD, POLICIES, CURVES)):
                with (extension.path / name).open("rb") as source, self._durable(name) as copy:
                    shutil.copyfileobj(source, copy)
        extension._remove()

    def _remove(self) -> None:
        """Deletes an extension. The record goes last, since it says whose the other files are."""
        self.saved_runs.discard()
        with self._reporting_write_errors():
            for name in CURVES, POLICIES, RECORD:
                (self.path / name).unlink(missing_ok=True)
        with suppress(OSError):
            for draft in self.path.glob(DRAFTS):
                draft.unlink()
            self.path.rmdir()

    @contextmanager
    def locked(self) -> Iterator[None]:
        with ExitStack() as held:
            with self._reporting_write_errors():
                self.path.mkdir(parents=True, exist_ok=True)
                held.enter_context(acquire_lock(self.path))
            yield

    def begin(self, wanted: ExperimentRecord) -> ExperimentRecord:
        """Saves the record and the spec, and returns the record: the folder's own if it resumes."""
        record = wanted
        if self._has(RECORD):
            record = with_edited_learners(self._record(), wanted, self.saved_runs.batches())
        with self._reporting_write_errors():
            self.path.mkdir(exist_ok=True)
            self._save_record(record)
            self.saved_runs.path.mkdir(exist_ok=True)
            for draft in self.path.glob(DRAFTS):
                draft.unlink()
            for name, text in () if self._is_extension else _spec_copies(wanted):
                copy = self.path / SPEC_COPY / name
                copy.parent.mkdir(parents=True, exist_ok=True)
                if not copy.exists():  # it may be the very spec that is being run
                    with write_atomically(copy) as file:
                        file.write(text.encode())
        return record

    def finish(self, curves: Curves) -> None:
        self._save_record(curves.record._replace(checksum=curves.checksum()))
        if curves.last:
            with self._durable(POLICIES) as file:
                np.savez_compressed(file, allow_pickle=False, **_named_policies(curves))
        with self._durable(CURVES) as file:
            write_csv(curves, file)
        self.saved_runs.discard()

    def _read_policies(self, curves: Curves) -> None:
        try:
            with (self.path / POLICIES).open("rb") as file, np.load(file) as saved:
                for name, array in _named_policies(curves).items():
                    array[...] = saved[name].reshape(array.shape)
        except NPZ_ERRORS as fault:
            hint = f"restore it, or delete {CURVES} and repeat the `learn` command"
            raise damaged(self.path / POLICIES, str(fault), hint) from None

    def _has(self, name: str) -> bool:
        return os.path.exists(self.path / name)  # noqa: PTH110 (Path.exists can raise)

    def _record(self) -> ExperimentRecord:
        return parse_record(read_source(self.path / RECORD))

    def _save_record(self, record: ExperimentRecord) -> None:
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
    def _reporting_write_errors(self) -> Iterator[None]:
        """Turns a failure to write into an error that names the folder."""
        try:
            yield
        except OSError as fault:
            raise error("unwritable", f"cannot write to {self.path}: {fault.strerror}") from None


def _spec_copies(record: ExperimentRecord) -> Iterator[tuple[str, str]]:
    yield from record.sources
    for number, model in enumerate(record.models or ()):
        yield from ((f"{number}/{name}", text) for name, text in model.sources)


def _named_policies(curves: Curves) -> dict[str, Any]:
    return {
        f"{name}_{setting}": array
        for setting, last in enumerate(curves.last)
        for name, array in last._asdict().items()
    }
