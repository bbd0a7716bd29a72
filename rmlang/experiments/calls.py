"""The text of a learner with options, such as `l1(growth=0.5)`. It is never evaluated."""

import ast
import re
from collections.abc import Mapping
from functools import partial
from typing import Any

import numpy as np
from attrs import fields, has

from rmlang.diagnostics import bad_option

# A path before the colon may have brackets of its own.
_CALL = re.compile(r"\s*(\w+|.+?:[\w.]+)\s*(\(.*)?", re.DOTALL)
_JSON_WORDS = {"true": True, "false": False, "null": None}
_UNREADABLE = SyntaxError, ValueError, TypeError, RecursionError, MemoryError


def split_call(text: str) -> tuple[str, str]:
    """The learner's name, and its brackets if it has any."""
    call = _CALL.fullmatch(text.rstrip())
    return (call[1], call[2] or "") if call else (text, "")


def is_called(text: str, name: str) -> bool:
    """Whether a learner's text goes by this name, as `mine.py:Mine(rate=0.5)` does by `Mine`."""
    learner = split_call(text)[0]
    return name in (text, learner, learner.rpartition(":")[2])


def read_options(name: str, brackets: str) -> dict[str, object]:
    try:
        call = ast.parse(f"f{brackets or '()'}", mode="eval").body
    except _UNREADABLE:
        call = ast.Constant(None)
    if isinstance(call, ast.Call) and isinstance(call.func, ast.Name) and not call.args:
        texts = {each.arg: ast.unparse(each.value) for each in call.keywords if each.arg}
        if len(texts) == len(call.keywords):
            return {option: literal(text) for option, text in texts.items()}
    expected = f"{name}(option=value, ...) with each option once"
    raise bad_option(f"expected {expected}, not {name}{brackets}")


def literal(text: str) -> object:
    """The value that an option's text stands for."""
    text = text.strip()
    try:
        return _JSON_WORDS[text] if text in _JSON_WORDS else ast.literal_eval(text)
    except _UNREADABLE:
        message = f"an option's value is a number, True, False or quoted, not {text}"
        raise bad_option(message) from None


def is_literal(value: object) -> bool:
    """Whether both a command line and JSON can hold the value."""
    if isinstance(value, list | tuple):
        return all(map(is_literal, value))
    if isinstance(value, float | np.floating):
        return bool(np.isfinite(value))
    return value is None or isinstance(value, int | str | np.integer | np.bool_)


def call_text(name: str, options: Mapping[str, object]) -> str:
    texts = (f"{option}={value_text(value)}" for option, value in options.items())
    return f"{name}({', '.join(texts)})" if options else name


def value_text(value: Any) -> str:
    """A value as text, such as `UCRL(L1Ball(radius), growth=0.5)`, with no memory address."""
    if isinstance(value, partial):
        words = [*map(value_text, value.args)]
        words += [f"{name}={value_text(each)}" for name, each in value.keywords.items()]
        return f"{value_text(value.func)}({', '.join(words)})"
    if has(type(value)):
        return f"{type(value).__name__}({', '.join(_changed_fields(value))})"
    if hasattr(value, "__name__"):
        return str(value.__name__)
    if isinstance(value, np.generic | np.ndarray):
        return f"array{[*value.shape]}" if value.ndim else repr(value.item())
    return repr(value) if is_literal(value) else re.sub(r" at 0x\w+|\n\s*", "", repr(value))


def _changed_fields(value: Any) -> list[str]:
    """The fields that differ from their defaults. The first has no name, unless it is a number."""
    words = []
    for number, field in enumerate(fields(type(value))):
        part = getattr(value, field.name)
        if value_text(part) != value_text(field.default):
            is_named = number > 0 or isinstance(part, int | float)
            words.append(f"{field.name}=" * is_named + value_text(part))
    return words
