"""The Python warnings that tell what solving a model found."""

import warnings
from collections.abc import Iterable

from rmlang.diagnostics import Diagnostic


class ModelWarning(UserWarning):
    """Its one argument is a `Diagnostic`, which a command can show in its own way."""

    def __str__(self) -> str:
        diagnostic: Diagnostic = self.args[0]
        return diagnostic.render()


def warn_of(diagnostics: Iterable[Diagnostic], stacklevel: int) -> None:
    """Issues a warning for each. `stacklevel` counts from the caller, as in `warnings.warn`."""
    for diagnostic in diagnostics:
        warnings.warn(ModelWarning(diagnostic), stacklevel=stacklevel + 1)
