"""The Python warnings that tell what was found in reading or solving a model."""

import inspect
import warnings
from collections.abc import Iterable

from rmlang.diagnostics import Diagnostic


class ModelWarning(UserWarning):
    """A warning about a model. Its one argument is a `Diagnostic`, which commands show."""

    def __str__(self) -> str:
        diagnostic: Diagnostic = self.args[0]
        return diagnostic.render()


def warn_of(diagnostics: Iterable[Diagnostic]) -> None:
    """Issues a warning for each, from the user's line that called rmlang."""
    frame, level = inspect.currentframe(), 1
    while frame and frame.f_globals.get("__name__", "").startswith("rmlang."):
        frame, level = frame.f_back, level + 1
    for diagnostic in diagnostics:
        warnings.warn(ModelWarning(diagnostic), stacklevel=level)
