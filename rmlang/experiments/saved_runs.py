"""The runs of an unfinished experiment, as one `.npz` file for each batch that ended together."""

import zipfile
import zlib
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

import numpy as np

from rmlang.experiments.runs import Batch
from rmlang.files import write_atomically

DRAFTS = ".????????????.partial"  # `write_atomically` leaves such a file if it is killed.
# NumPy raises any of these on a damaged `.npz` file.
NPZ_ERRORS = (
    OSError,
    EOFError,
    ValueError,
    KeyError,
    RuntimeError,
    zipfile.BadZipFile,
    zlib.error,
)
_NAMES = "from-*-*-*.npz"  # A file is named by the setting, algorithm and number of its first run.


class SavedRuns:
    def __init__(self, path: Path) -> None:
        self.path = path

    def batches(self) -> Iterator[Batch]:
        for path in sorted(self.path.glob(_NAMES)):
            try:
                with path.open("rb") as file, np.load(file) as saved:
                    measures = dict(saved)
                    batch = Batch(measures.pop("keys"), measures.pop("periods"), measures)
            except NPZ_ERRORS:
                continue  # A power cut can leave a file empty. Its runs are computed again.
            yield batch

    def save(self, batch: Batch) -> None:
        first = "-".join(map(str, batch.keys[0]))
        with write_atomically(self.path / f"from-{first}.npz") as file:
            arrays = {"keys": batch.keys, "periods": batch.periods, **batch.measures}
            np.savez(file, allow_pickle=False, **arrays)

    def discard(self) -> None:
        """Deletes only our own files, in case the user has put something beside them."""
        with suppress(OSError):
            for path in [*self.path.glob(_NAMES), *self.path.glob(DRAFTS)]:
                path.unlink()
            self.path.rmdir()
