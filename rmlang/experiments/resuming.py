"""Whether the experiment that is `wanted` may resume, or add to, the one that a folder `held`."""

from collections.abc import Iterable, Iterator
from pathlib import Path

from rmlang.diagnostics import error
from rmlang.experiments.options import Options
from rmlang.experiments.record import ExperimentRecord
from rmlang.experiments.runs import Batch
from rmlang.experiments.text import assignments_text

CHOOSE_ANOTHER = "nothing was changed; choose a new or empty folder"


def require_resumable(
    folder: Path, held: ExperimentRecord, wanted: ExperimentRecord, hint: str
) -> None:
    """Refuses to go on with an experiment that has changed, or that another release began."""
    _refuse(folder, [*_differences(held, wanted), *_other_release(held, wanted)], hint)


def holds_all_of(folder: Path, held: ExperimentRecord, wanted: ExperimentRecord) -> bool:
    """Whether a finished experiment is the wanted one. If not, `wanted` must only add to it."""
    if not any(_differences(held, wanted)):
        return True
    hint = CHOOSE_ANOTHER
    if held.options.runs > wanted.options.runs or {*held.names} - {*wanted.names}:
        hint += ", or add to this one by giving all its algorithms and runs too"
    _refuse(folder, [*_differences(held, _without_additions(wanted, held))], hint)
    obstacles = list(_other_release(held, wanted))
    if held.checksum is None:
        obstacles.append("its record has no checksum, so its numbers may have been edited")
    if obstacles:
        message = f"no runs can be added to {folder}: {'; '.join(obstacles)}"
        raise error("folder-taken", message, hint=CHOOSE_ANOTHER)
    return False


def with_edited_learners(
    held: ExperimentRecord, wanted: ExperimentRecord, saved: Iterable[Batch]
) -> ExperimentRecord:
    """`held`, with the wanted code for each learner of which no run is saved.

    So a learner that crashed in its first run can be mended without giving up the others' runs.
    """
    if held.algorithms == wanted.algorithms or held.names != wanted.names:
        return held
    begun = {a for batch in saved for a in batch.keys[:, 1].tolist()}
    pairs = enumerate(zip(held.algorithms, wanted.algorithms, strict=True))
    return held._replace(algorithms=[old if a in begun else new for a, (old, new) in pairs])


def _refuse(folder: Path, found: list[str], hint: str) -> None:
    if found:
        message = f"{folder} holds a different experiment: {'; '.join(found)}"
        raise error("folder-taken", message, hint=hint)


def _other_release(held: ExperimentRecord, wanted: ExperimentRecord) -> Iterator[str]:
    """Runs of two releases in one result could be repeated by neither."""
    old, new = held.versions.get("rmlang"), wanted.versions["rmlang"]
    if (old, held.checkpoints) != (new, wanted.checkpoints):
        yield f"it was begun by rmlang {old} and this is {new}"


def _differences(held: ExperimentRecord, wanted: ExperimentRecord) -> Iterator[str]:
    """Each way in which the two experiments would give different results."""
    for name, there, here in zip(Options._fields, held.options, wanted.options, strict=True):
        if there != here:
            yield f"{name} is {there} there and {here} here"
    old, new = ", ".join(held.names), ", ".join(wanted.names)
    if old != new:
        yield f"the algorithms are {old} there and {new} here"
    else:
        for before, now in zip(held.algorithms, wanted.algorithms, strict=False):
            if (before.code_digest or before.origin) != (now.code_digest or now.origin):
                if before.origin == now.origin:
                    yield f"the code of {now.name} has changed, or a value that it uses"
                else:
                    yield f"{now.name} is {before.origin} there and {now.origin} here"
    if held.subject != wanted.subject:
        yield f"the model is {held.subject} there and {wanted.subject} here"
    elif held.models != wanted.models:
        pairs = zip(held.models or (), wanted.models or (), strict=True)
        yield f"the model {next(new.name for old, new in pairs if old != new)} differs"
    elif _model_text(held) != _model_text(wanted):
        yield "the text of the spec differs" if wanted.sources else "the model differs"
    elif _params(held) != _params(wanted):
        yield f"the params are {_params(held)} there and {_params(wanted)} here"
    elif (old := ", ".join(held.objectives)) != (new := ", ".join(wanted.objectives)):
        yield f"the objective is {old} there and {new} here"


def _without_additions(wanted: ExperimentRecord, held: ExperimentRecord) -> ExperimentRecord:
    """`wanted` without the runs and algorithms that it adds to those of `held`."""
    by_name = dict(zip(wanted.names, wanted.algorithms, strict=True))
    if all(name in by_name for name in held.names):
        wanted = wanted._replace(algorithms=[by_name[name] for name in held.names])
    runs = min(held.options.runs, wanted.options.runs)
    return wanted._replace(options=wanted.options._replace(runs=runs))


def _model_text(record: ExperimentRecord) -> object:
    return [source.text for source in record.sources], record.model_digest


def _params(record: ExperimentRecord) -> str:
    sweep = f" (sweeping {', '.join(record.swept)})" if record.swept else ""
    params = (dict(sorted(setting.params.items())) for setting in record.settings)
    return "; ".join(map(assignments_text, params)) + sweep
