"""What a report shows of an experiment's first model: its drawings, figures and warnings."""

from typing import NamedTuple

from rmlang.analysis.summary import Summary
from rmlang.diagnostics import Diagnostic, RmlangError
from rmlang.experiments.record import ExperimentRecord
from rmlang.experiments.recorded_model import rebuild_model
from rmlang.viz.drawing import draw_task

_CAPTIONS = {"machine": "The machine", "world": "The world", "policy": "An optimal policy"}


class ModelSummary(NamedTuple):
    drawings: dict[str, str]  # Each is an SVG, under its caption.
    summary: Summary | None
    notes: list[str]  # These say why something is left out, or warn of what `learn` did not.
    warnings: list[Diagnostic]  # These are the model's own, and any others in the record.


def model_summary(record: ExperimentRecord) -> ModelSummary:
    """Builds and draws the model. The results stand without it, so an error is only a note."""
    if not record.model_of(record.settings[0]).sources:
        note = "This model was put together in Python, so it is not drawn."
        return ModelSummary({}, None, [note], _with_recorded((), record))
    try:
        model = rebuild_model(record, record.settings[0])
    except RmlangError as fault:
        note = f"The model is not drawn: {fault.diagnostics[0].message}."
        return ModelSummary({}, None, [note], _with_recorded((), record))
    warnings = model.optimum.warnings
    # A record keeps only the messages, and that of a sweep begins with its setting.
    notes = [
        f"Warning: {warning.message}."
        for warning in warnings
        if not any(message.endswith(warning.message) for message in record.warnings)
    ]
    drawings = {}
    for view, caption in _CAPTIONS.items():
        try:
            drawings[caption] = draw_task(model.task, view, lambda: model.optimum.policy, {}).svg()
        except RmlangError as fault:
            notes.append(f"{caption} is not drawn: {fault.diagnostics[0].message}.")
    return ModelSummary(drawings, model.summary(), notes, _with_recorded(warnings, record))


def _with_recorded(warnings: tuple[Diagnostic, ...], record: ExperimentRecord) -> list[Diagnostic]:
    known = tuple(warning.message for warning in warnings)
    others = [message for message in record.warnings if not message.endswith(known)]
    return [*warnings, *(Diagnostic("recorded", text, severity="warning") for text in others)]
