"""Results as a tidy table, one row for each run and checkpoint, and its CSV."""

import csv
import io
import math
from collections.abc import Iterator
from itertools import islice
from operator import itemgetter
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np

from rmlang.experiments.curves import Curves
from rmlang.experiments.record import ExperimentRecord
from rmlang.experiments.record_json import damaged
from rmlang.experiments.text import param_text
from rmlang.files import open_text

_KEYS = ("setting", "algorithm", "run", "step")
_ROWS_AT_ONCE = 4096
_RECOMPUTE = "restore it, or delete it and repeat the `learn` command to compute it again"

Column = np.ndarray[tuple[Any, ...], np.dtype[Any]]


def tidy_table(curves: Curves, final: bool = False) -> dict[str, Column]:
    """The table's columns, by name. With `final`, each run has its last checkpoint only."""
    record = curves.record
    at = slice(-1 if final else 0, None)
    measures = [curves.curve(name, at) for name in record.columns]
    setting, algorithm, run, point = np.indices(measures[0].shape).reshape(4, -1)
    swept = [np.array(values) for values in zip(*_swept_cells(record), strict=True)]
    columns = [
        setting,
        *(values[setting] for values in swept),
        np.array(record.names, object)[algorithm],
        run,
        np.array(record.checkpoints[at])[point],
        *(values.flatten() for values in measures),
    ]
    found = dict(zip(_header(record), columns, strict=True))
    if not np.isnan(found["episodes"]).any():
        found["episodes"] = found["episodes"].astype(np.int64)
    return found


def _header(record: ExperimentRecord) -> list[str]:
    taken = [*_KEYS, *record.columns]
    swept = [f"param:{name}" if name in taken else name for name in record.axes]
    return [_KEYS[0], *swept, *_KEYS[1:], *record.columns]


def _swept_cells(record: ExperimentRecord) -> list[list[object]]:
    values = (record.coordinates(setting).values() for setting in record.settings)
    return [[param_text(v) if isinstance(v, list) else v for v in row] for row in values]


def write_csv(curves: Curves, file: BinaryIO) -> None:
    record = curves.record
    swept, measures = _swept_cells(record), [curves.curve(name) for name in record.columns]
    file.write(f"{_csv_line(_header(record))}\n".encode())
    for s, a, run in np.ndindex(record.shape):
        keys = _csv_line([s, *swept[s], record.algorithms[a].name, run])
        cells = [
            map(_count_text if name == "episodes" else repr, values[s, a, run].tolist())
            for name, values in zip(record.columns, measures, strict=True)
        ]
        points = zip(map(str, record.checkpoints), *cells, strict=True)
        file.write("".join(f"{keys},{','.join(point)}\n" for point in points).encode())


def _count_text(count: float) -> str:
    return "" if math.isnan(count) else str(int(count))


def _csv_line(cells: list[Any]) -> str:
    line = io.StringIO()
    csv.writer(line, lineterminator="").writerow(cells)
    return line.getvalue()


def read_csv(record: ExperimentRecord, path: Path) -> Curves:
    """Reads the curves. Rows and columns may be in any order, but no value may have changed."""
    curves = Curves.blank(record)
    seen = np.zeros(curves.measures["reward"].shape, bool)
    rows = 0
    try:
        with open_text(path) as file:
            numbers = _numbers(record, csv.reader(file, skipinitialspace=True))
            while block := list(islice(numbers, _ROWS_AT_ONCE)):
                keys, measures = np.split(np.array(block).T, [len(_KEYS)])
                index = tuple(keys.astype(np.int64))
                for values, column in zip(curves.measures.values(), measures, strict=True):
                    values[index] = column
                seen[index] = True
                rows += len(block)
    except (ValueError, csv.Error) as fault:
        raise damaged(path, str(fault), _RECOMPUTE) from None
    if not seen.all():
        _, a, run, point = np.unravel_index(seen.argmin(), seen.shape)
        missing = f"run {run} of {record.algorithms[a].name} at step {record.checkpoints[point]}"
        raise damaged(path, f"it has no row for {missing}", _RECOMPUTE)
    if rows > seen.size:
        raise damaged(path, "it has a row twice", _RECOMPUTE)
    if record.checksum not in (None, curves.checksum()):
        cause = "its numbers are not those that were written (spreadsheets round them)"
        hint = f"{_RECOMPUTE}; to use it as it is, remove `checksum` from the record"
        raise damaged(path, cause, hint)
    return curves


def _numbers(record: ExperimentRecord, reader: Any) -> Iterator[tuple[float, ...]]:
    """Yields each row's four indices, followed by its stored measures."""
    filled = (row for row in reader if any(row))
    header = [name.strip() for name in next(filled, [])]
    for name in (read := [*_KEYS, *record.measures]):
        if name not in header:
            raise ValueError(f"its first line does not name `{name}` among comma-separated columns")
    pick = itemgetter(*map(header.index, read))
    settings, _, runs = record.shape
    algorithms = {name: a for a, name in enumerate(record.names)}
    points: dict[float, int] = {step: point for point, step in enumerate(record.checkpoints)}
    finite = record.measures.index("episodes")
    for row in filled:
        try:
            setting, algorithm, run, step, *cells = pick(row)
            key = float(setting), algorithms[algorithm.strip()], float(run), points[float(step)]
            # Only `episodes` may be blank, and only a policy's value may be infinite.
            values = [float(cell.strip() or "nan") for cell in cells]
            is_known = 0 <= key[0] < settings and 0 <= key[2] < runs
            if not (is_known and math.isfinite(sum(values[:finite]))):
                raise ValueError
        except (LookupError, ValueError):
            text = _csv_line(row)[:120]
            cause = f"line {reader.line_num} is no row of this experiment: {text!r}"
            raise ValueError(cause) from None
        yield *key, *values
