"""The file `experiment.json`. A release may add optional fields to it, but changes none."""

import json
import math
from types import NoneType, UnionType
from typing import Any, get_args, get_origin

from rmlang.diagnostics import RmlangError, Source, error
from rmlang.experiments.options import Options
from rmlang.experiments.record import ExperimentRecord, Setting
from rmlang.experiments.sizes import require_room, require_room_for_policies

FORMAT = "rmlang-experiment"
FORMAT_VERSION = 2

# What a record of version 1 means by leaving these out.
_VERSION_1: dict[type, dict[str, object]] = {
    Options: {"evaluate": False},
    Setting: {"objective": "average"},
}


def record_json(record: ExperimentRecord) -> str:
    document = {"format": FORMAT, "format_version": FORMAT_VERSION, **_plain(record)}
    return json.dumps(document, indent=2, ensure_ascii=False) + "\n"


def _plain(value: Any) -> Any:
    if isinstance(value, list):
        return [_plain(item) for item in value]
    if hasattr(value, "_asdict"):
        return {name: _plain(item) for name, item in value._asdict().items()}
    return value


def damaged(place: object, cause: str, hint: str | None = None) -> RmlangError:
    return error("damaged-results", f"{place} is damaged: {cause}", hint=hint)


def parse_record(source: Source) -> ExperimentRecord:
    """The record in a file's text. An error names the field that is damaged."""
    try:
        document = json.loads(source.text)
    except (ValueError, RecursionError) as fault:
        raise damaged(source.name, f"it is not JSON ({fault})") from None
    if not isinstance(document, dict) or document.get("format") != FORMAT:
        raise error("not-results", f"{source.name} is not the record of an rmlang experiment")
    try:
        version = _typed(document.get("format_version"), int, "format_version")
        if version > FORMAT_VERSION:
            message = f"{source.name} has format version {version}, from a later release"
            raise error("later-format", message, hint="upgrade rmlang to open it")
        record: ExperimentRecord = _typed(document, ExperimentRecord, "")
        _require_coherent(record)
    except ValueError as fault:
        raise damaged(source.name, str(fault)) from None
    require_room(*record.shape, len(record.checkpoints))
    require_room_for_policies(record)
    return record


def _typed(value: Any, kind: Any, place: str) -> Any:
    """A JSON value as the type that a field declares."""
    shape, arguments = get_origin(kind) or kind, get_args(kind)
    if kind is Any or (value is None and NoneType in arguments):
        return value
    if shape is UnionType:
        return _typed(value, arguments[0], place)
    if shape is list and isinstance(value, list):
        return [_typed(item, arguments[0], f"{place}[{i}]") for i, item in enumerate(value)]
    if shape is dict and isinstance(value, dict):
        return {key: _typed(item, arguments[1], f"{place}.{key}") for key, item in value.items()}
    if hasattr(kind, "_fields") and isinstance(value, dict):
        fields, value = kind.__annotations__.items(), _VERSION_1.get(kind, {}) | value
        return kind(*(_typed(value.get(n), k, f"{place}.{n}".lstrip(".")) for n, k in fields))
    if kind in (int, float) and type(value) in (int, float) and abs(value) < 1e308:
        if kind is float or value == math.floor(value):
            return kind(value)
    elif kind in (str, bool) and type(value) is kind:
        return value
    raise ValueError(f"`{place}` is {'missing' if value is None else f'not valid: {value!r:.40}'}")


def _require_coherent(record: ExperimentRecord) -> None:
    """Checks the fields against each other."""
    settings, algorithms, runs = record.shape
    steps = [0, *record.checkpoints]
    if min(settings, algorithms, runs, len(record.checkpoints)) < 1:
        raise ValueError("it has no runs")
    if steps != sorted(set(steps)) or not steps[-1] == record.options.steps < 2**63:
        raise ValueError("`checkpoints` do not rise to `options.steps`")
    if any(name not in setting.params for name in record.swept for setting in record.settings):
        raise ValueError("`swept` names a param that a setting lacks")
    optimum = "value" if record.is_episodic else "gain"
    for setting in record.settings:
        if getattr(setting, optimum) is None:
            raise ValueError(f"a setting's `{optimum}` is missing")
        if setting.model not in (range(len(record.models)) if record.models else [None]):
            raise ValueError("a setting's `model` is none of `models`")
        if setting.learners is not None and len(setting.learners) != algorithms:
            raise ValueError("a setting's `learners` are not one for each algorithm")
    if record.seconds is not None and list(map(len, record.seconds)) != [algorithms] * settings:
        raise ValueError("`seconds` does not have one entry for each setting and algorithm")
