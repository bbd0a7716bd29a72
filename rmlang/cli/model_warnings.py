"""The API's warnings about a model, shown as a command's diagnostics."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager

from rmlang.api.model_warning import ModelWarning
from rmlang.cli.printing import show_diagnostics


@contextmanager
def showing_model_warnings() -> Iterator[None]:
    """Shows each of the block's model warnings once, when the block ends."""
    with warnings.catch_warnings(record=True, action="always", category=ModelWarning) as caught:
        yield
    found = []
    for warning in caught:
        if isinstance(warning.message, ModelWarning):
            found.append(warning.message.args[0])
        else:
            warnings.showwarning(
                warning.message, warning.category, warning.filename, warning.lineno
            )
    show_diagnostics(dict.fromkeys(found))
