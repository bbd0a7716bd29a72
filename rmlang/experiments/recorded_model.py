"""A model as an experiment's record holds it, and the model built again from that alone."""

import hashlib
import math
import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from rmlang.check.loader import load, load_objective
from rmlang.diagnostics import Source, Span, bad_option, error
from rmlang.experiments.record import ExperimentRecord, ModelRecord, Setting, SourceFile
from rmlang.files import shipped_folder
from rmlang.model.compose import build_task
from rmlang.model.explore import build_world
from rmlang.model.task import Task
from rmlang.solved_model import SolvedModel


def record_model(name: str, models: list[SolvedModel]) -> ModelRecord:
    """What the record keeps of one spec, given its model at each point of the sweep."""
    task, specs = models[-1].task, [model.spec for model in models if model.spec]
    sources = _relative([source for spec in specs for source in spec.sources])
    digest = None if specs else _digest(task)
    return ModelRecord(name, task.world.name, task.machine.name, sources, digest)


def _relative(sources: Sequence[Source]) -> list[SourceFile]:
    """The files, named from the folder that holds them all, so that copies import each other."""
    texts: dict[Path, str] = {}
    for source in dict.fromkeys(sources):
        # The text given to `loads` is named <text>.
        path = Path(os.path.abspath("spec.rm" if source.name[0] == "<" else source.name))  # noqa: PTH100
        if texts and path.parent == shipped_folder("specs"):
            path = next(iter(texts)).with_name(path.name)
        if path in texts:
            path = path.parent / "imported" / path.name
        texts[path] = source.text
    root = os.path.commonpath([path.parent for path in texts]) if texts else ""
    return [SourceFile(path.relative_to(root).as_posix(), text) for path, text in texts.items()]


def _digest(task: Task) -> str:
    """Folders store this, so the arrays and their order must stay as they are."""
    world, (labelling, table) = task.world, task.everywhere
    arrays: list[Any] = [
        world.start, world.row_start, world.successor, world.probability,
        labelling.source_class, labelling.arrival_class, labelling.letter, labelling.letters,
        table.effect, table.target, table.edge, table.first_slot, table.observation_stride,
        table.action_stride, table.mean, table.noise_kind, table.noise_size,
    ]  # fmt: skip
    digest = hashlib.sha256()
    for array in arrays + [table.outcomes, table.chance] * table.has_chances:
        digest.update(repr(array.shape).encode() + array.tobytes())
    return digest.hexdigest()


def recorded_task(record: ExperimentRecord, setting: Setting, given: Task | None) -> Task:
    """The task of a setting. If the record has no spec, it must be `given`, and is checked."""
    recorded = record.model_of(setting)
    if recorded.sources:
        return rebuild_model(record, setting).task
    if given is None:
        raise bad_option("this model was put together in Python, so give it to `draw` as `model=`")
    if _digest(given) != recorded.model_digest:
        raise bad_option("this is not the model that the runs were made on")
    return given


def rebuild_model(record: ExperimentRecord, setting: Setting) -> SolvedModel:
    """Compiles the record's copy of the spec, and checks that it still has the recorded value."""
    recorded = record.model_of(setting)
    root, *others = (Source(*source) for source in recorded.sources)
    # A shipped spec, or one imported by an absolute path, is known by its last part alone.
    copies = {Path(source.name).name: source for source in others}
    copies |= {os.path.normpath(source.name): source for source in others}

    def read(path: Path, wanted_at: Span | None) -> Source:
        copy = copies.get(os.path.normpath(path)) or copies.get(path.name)
        if copy is None:
            raise error("unreadable", f"the record has no {path.name}", wanted_at)
        return copy

    spec = load(root, setting.spec_params, recorded.world, recorded.machine, read)
    assert spec.world is not None
    assert spec.machine is not None
    task = build_task(build_world(spec.world), spec.machine)
    model = SolvedModel(task, load_objective(setting.objective))
    if not math.isclose(model.optimum.value, setting.optimal_value, rel_tol=1e-6, abs_tol=1e-12):
        raise error("damaged-results", "the spec in the record no longer has the recorded value")
    return model
