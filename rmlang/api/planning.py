"""From a spec and options to an experiment that is known to be able to run."""

import hashlib
import os
import platform
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

import numpy as np
from attrs import astuple, evolve

from rmlang.analysis.connectivity import require_learnable, solution_warnings
from rmlang.api.model import Model
from rmlang.api.spec import Spec, load
from rmlang.diagnostics import Diagnostic, RmlangError, Source
from rmlang.experiments.entrants import Choices, resolve_algorithms
from rmlang.experiments.options import Options, bad_option
from rmlang.experiments.plan import Plan
from rmlang.experiments.record import (
    Record,
    Setting,
    SourceFile,
    checkpoints,
    require_room,
)
from rmlang.experiments.sweep import Sweep, crossed
from rmlang.files import shipped_folder
from rmlang.learners.runner import Runner
from rmlang.model.task import Task
from rmlang.version import __version__


def plan_experiment(
    subject: Spec | Model | str | os.PathLike[str],
    algorithms: Choices,
    options: Options,
    sweep: Sweep,
) -> Plan:
    """Every setting is compiled and checked here, so none fails after hours of other runs."""
    learners = resolve_algorithms(algorithms)
    points = crossed(sweep)
    steps = checkpoints(options.steps).tolist()
    require_room(len(points), len(learners), options.runs, len(steps))
    if isinstance(subject, str | os.PathLike):
        subject = load(subject, points[0])
    if not isinstance(subject, Spec | Model):
        raise bad_option(f"expected a spec, a model or a path, not {type(subject).__name__}")
    if sweep and isinstance(subject, Model):
        raise bad_option("a model's params are fixed, so give a sweep the spec instead")

    models, runners = [], {}
    warnings: dict[str, Diagnostic] = {}
    for s, point in enumerate(points):
        with _naming(point):
            model = _compiled(subject, point)
            task, solution = model._task, model._solution
            require_learnable(task, solution)
            for a, learner in enumerate(learners.values()):
                runners[s, a] = Runner(
                    task, solution.gaps, learner, options.delta, options.unknown_rewards
                )
        models.append(model)
        for warning in solution_warnings(task, solution):
            warnings.setdefault(warning.render(), _named(warning, point))

    first = models[0]
    record = Record(
        world=first._task.world.name,
        machine=first._task.machine.name,
        sources=_relative([s for model in models if model._spec for s in model._spec.sources]),
        model_digest=None if first._spec else _model_digest(first._task),
        swept=list(sweep),
        settings=[_setting(model) for model in models],
        algorithms=list(learners),
        options=options,
        checkpoints=steps,
        versions=_versions(),
        warnings=[warning.message for warning in warnings.values()],
    )
    _require_distinct(record)
    problems = [(model._task, model._solution.gaps) for model in models]
    return Plan(record, problems, list(learners.values()), runners, list(warnings.values()))


def _compiled(subject: Spec | Model, point: dict[str, object]) -> Model:
    if isinstance(subject, Model):
        return subject
    return (subject.with_params(point) if point else subject).compile()


@contextmanager
def _naming(point: dict[str, object]) -> Iterator[None]:
    try:
        yield
    except RmlangError as fault:
        raise RmlangError(_named(found, point) for found in fault.diagnostics) from None


def _named(diagnostic: Diagnostic, point: dict[str, object]) -> Diagnostic:
    setting = ", ".join(f"{name}={value}" for name, value in point.items())
    return (
        evolve(diagnostic, message=f"with {setting}: {diagnostic.message}") if point else diagnostic
    )


def _require_distinct(record: Record) -> None:
    seen = set()
    for name in map(record.setting_name, record.settings):
        if name in seen:
            raise bad_option(f"the sweep has {name} twice")
        seen.add(name)


def _setting(model: Model) -> Setting:
    task = model._task
    return Setting(
        params=dict(model._spec.params) if model._spec else {},
        gain=model._solution.gain,
        connectivity=model.connectivity,
        observations=task.world.observation_count,
        actions=len(task.world.actions),
        machine_states=len(task.machine.states),
        product_states=len(task.product.states),
    )


def _relative(sources: Sequence[Source]) -> list[SourceFile]:
    """Named from the folder that holds them all, so that imports between copies still work."""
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


def _model_digest(task: Task) -> str:
    world, (labelling, table) = task.world, task.everywhere
    digest = hashlib.sha256()
    dynamics = world.start, world.row_start, world.successor, world.probability
    for array in map(np.asarray, dynamics + astuple(labelling) + astuple(table)):
        digest.update(repr(array.shape).encode() + array.tobytes())
    return digest.hexdigest()


def _versions() -> dict[str, str]:
    import numba

    return {
        "rmlang": __version__,
        "python": platform.python_version(),
        "numpy": np.__version__,
        "numba": numba.__version__,
        "platform": f"{platform.system()} {platform.machine()}",
    }
