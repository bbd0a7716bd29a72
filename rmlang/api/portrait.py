"""The model of a saved experiment, built again from its record alone."""

import math
import os
import warnings
from pathlib import Path

from rmlang.api.machine import Machine
from rmlang.api.model import Model
from rmlang.api.model_warning import ModelWarning, warn_of
from rmlang.api.planning import model_digest
from rmlang.api.world import World
from rmlang.check.loader import load
from rmlang.diagnostics import Diagnostic, RmlangError, Source, Span, bad_option, error
from rmlang.experiments.record import Record, Setting
from rmlang.model.explore import build_world
from rmlang.model.task import Task
from rmlang.viz.report import Portrait

_CAPTIONS = {"machine": "The machine", "world": "The world", "policy": "An optimal policy"}


def portrait(record: Record) -> Portrait:
    """Of the first setting. It warns again of what `learn` did, and of what that overlooked."""
    with warnings.catch_warnings(action="ignore", category=ModelWarning):
        found, solved = _portrait(record)
    # A folder keeps only the messages, and that of a sweep begins with its setting.
    said = tuple(warning.message for warning in solved)
    recorded = [message for message in record.warnings if not message.endswith(said)]
    others = [Diagnostic("recorded", message, severity="warning") for message in recorded]
    warn_of([*solved, *others], stacklevel=3)
    new = [message for message in said if not any(m.endswith(message) for m in record.warnings)]
    return found._replace(notes=[*(f"Warning: {message}." for message in new), *found.notes])


def _portrait(record: Record) -> tuple[Portrait, tuple[Diagnostic, ...]]:
    """With the model's warnings. The results stand without it, so a fault here is only a note."""
    if not record.definition(record.settings[0]).sources:
        note = "This model was put together in Python, so it is not drawn."
        return Portrait({}, None, [note]), ()
    try:
        model = _rebuilt(record, record.settings[0])
    except RmlangError as fault:
        return Portrait({}, None, [f"The model is not drawn: {fault.diagnostics[0].message}."]), ()
    drawings, notes = {}, []
    for view, caption in _CAPTIONS.items():
        try:
            drawings[caption] = model.draw(view).svg()
        except RmlangError as fault:
            notes.append(f"{caption} is not drawn: {fault.diagnostics[0].message}.")
    return Portrait(drawings, model.summary(), notes), model.warnings


def recorded_task(record: Record, number: int, model: Model | None) -> Task:
    """That of a setting. If the record has no spec, `model` must be the one that was run."""
    setting = record.settings[number]
    definition = record.definition(setting)
    if definition.sources:
        return _rebuilt(record, setting)._task
    if not isinstance(model, Model):
        raise bad_option("this model was put together in Python, so give it to `draw` as `model=`")
    if model_digest(model._task) != definition.model_digest:
        raise bad_option("this is not the model that the runs were made on")
    return model._task


def _rebuilt(record: Record, setting: Setting) -> Model:
    definition = record.definition(setting)
    root, *others = (Source(*source) for source in definition.sources)
    # A shipped spec, or one imported by an absolute path, is known by its last part alone.
    copies = {Path(source.name).name: source for source in others}
    copies |= {os.path.normpath(source.name): source for source in others}

    def read(path: Path, wanted_at: Span | None) -> Source:
        copy = copies.get(os.path.normpath(path)) or copies.get(path.name)
        if copy is None:
            raise error("unreadable", f"the record has no {path.name}", wanted_at)
        return copy

    spec = load(root, setting.spec_params, definition.world, definition.machine, read)
    assert spec.world is not None
    assert spec.machine is not None
    model = Model(
        World(build_world(spec.world)), Machine(spec.machine), objective=setting.objective
    )
    if not math.isclose(model.value, setting.optimal_value, rel_tol=1e-6, abs_tol=1e-12):
        raise error("damaged-results", "the spec in the record no longer has the recorded value")
    return model
