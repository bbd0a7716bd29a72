"""Arrays of records, whose fields kernels read and write as attributes."""

from typing import Any, TypeAlias

import numpy as np

Record: TypeAlias = Any
Records: TypeAlias = np.ndarray[Any, Any]
# Unsigned, so that numba leaves out its test for a negative index.
Indices: TypeAlias = np.ndarray[tuple[Any, ...], np.dtype[np.uint32]]


def record_type(**fields: str) -> np.dtype[Any]:
    """The type of records with these fields, which are attributes in uncompiled code too."""
    return np.dtype((np.record, np.dtype(list(fields.items()), align=True)))


def indices(values: object) -> Indices:
    return np.array(values, dtype=np.uint32, order="C")
