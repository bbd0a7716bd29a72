"""How names and params are written in an experiment's tables and messages."""

import json
from typing import Any


def param_text(value: object) -> str:
    """A param's value as `-p` takes it."""
    return json.dumps(value, ensure_ascii=False)


def is_plain_name(name: object) -> bool:
    """Whether a name is unchanged in a CSV cell, and is no formula to a spreadsheet."""
    is_text = isinstance(name, str) and name.isprintable() and name == name.strip()
    return is_text and str(name)[:1] not in "=+-@"


def assignments_text(params: dict[str, Any]) -> str:
    return ", ".join(f"{name}={param_text(value)}" for name, value in params.items())
