"""From a spec and options to an experiment that is known to be able to run."""

import hashlib
import os
import platform
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

import numpy as np
from attrs import astuple, evolve

from rmlang.api.model import Model
from rmlang.api.spec import Spec, load
from rmlang.diagnostics import Diagnostic, RmlangError, Source, bad_option
from rmlang.experiments.algorithms import (
    Choices,
    plain_options,
    resolve_algorithms,
    with_swept_options,
)
from rmlang.experiments.learnable import require_no_traps
from rmlang.experiments.options import Options
from rmlang.experiments.plan import Plan
from rmlang.experiments.record import (
    Configuration,
    Record,
    Setting,
    SourceFile,
    checkpoints,
    require_room,
    require_room_for_policies,
)
from rmlang.experiments.sweep import Sweep, crossed, split_point
from rmlang.files import shipped_folder
from rmlang.learners.algorithm import Algorithm, Conditions
from rmlang.learners.catalogue import guarantee
from rmlang.learners.ucrl import UCRL
from rmlang.model.task import Task
from rmlang.version import __version__


def plan_experiment(
    subject: Spec | Model | str | os.PathLike[str],
    algorithms: Choices,
    options: Options,
    sweep: Sweep,
    objective: str | None = None,
) -> Plan:
    """Every setting is compiled and checked here, so none fails after hours of other runs."""
    chosen = resolve_algorithms(algorithms)
    points = crossed(sweep)
    steps = checkpoints(options.steps).tolist()
    require_room(len(points), len(chosen), options.runs, len(steps))
    subject = _loaded(subject, split_point(points[0])[0], objective)

    models: dict[str, tuple[Model, Conditions]] = {}
    first_with: dict[tuple[str, int, str], int] = {}
    conditions, settings, configured, runners, repeats = [], [], {}, {}, {}
    warnings: dict[str, Diagnostic] = {}
    for s, point in enumerate(points):
        params, swept_options = split_point(point)
        learners = with_swept_options(chosen, swept_options)
        with _naming(point):
            if repr(params) not in models:
                models[repr(params)] = _compiled(subject, params, options)
            model, shared = models[repr(params)]
            for a, algorithm in enumerate(learners):
                # A learner whose options are not swept would only repeat its runs.
                first = first_with.setdefault((repr(params), a, repr(algorithm.options())), s)
                if first < s:
                    repeats[s, a] = first
                else:
                    configured[s, a], runners[s, a] = algorithm, algorithm.prepare(shared)
        conditions.append(shared)
        settings.append(_setting(model, options, learners, swept_options))
        for warning in model.warnings:
            warnings.setdefault(warning.render(), _named(warning, params))

    specs = [model._spec for model, _ in models.values() if model._spec]
    record = Record(
        world=shared.task.world.name,
        machine=shared.task.machine.name,
        sources=_relative([source for spec in specs for source in spec.sources]),
        model_digest=None if specs else _model_digest(shared.task),
        swept=list(sweep),
        settings=settings,
        algorithms=[each.entrant for each in chosen],
        options=options,
        checkpoints=steps,
        versions=_versions(),
        warnings=[warning.message for warning in warnings.values()],
    )
    _require_distinct(record)
    require_room_for_policies(record)
    return Plan(record, conditions, configured, runners, repeats, list(warnings.values()))


def _loaded(subject: object, params: dict[str, object], objective: str | None) -> Spec | Model:
    if isinstance(subject, str | os.PathLike):
        return load(subject, params, objective=objective)
    if isinstance(subject, Spec):
        return subject.with_params(params, objective=objective) if objective else subject
    if not isinstance(subject, Model):
        raise bad_option(f"expected a spec, a model or a path, not {type(subject).__name__}")
    if params or objective:
        fixed = "params are" if params else "objective is"
        raise bad_option(f"a model's {fixed} fixed, so give the spec instead")
    return subject


def _compiled(
    subject: Spec | Model, params: dict[str, object], options: Options
) -> tuple[Model, Conditions]:
    if isinstance(subject, Spec):
        subject = (subject.with_params(params) if params else subject).compile()
    conditions = Conditions(
        subject._task, subject._objective, subject._optimum, options.steps, options.delta,
        options.unknown_rewards, options.episode_limit, options.evaluate,
    )  # fmt: skip
    require_no_traps(conditions)
    return subject, conditions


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


def _setting(
    model: Model, options: Options, learners: list[Algorithm], swept_options: dict[str, object]
) -> Setting:
    task, is_average = model._task, model._objective.kind == "average"
    connectivity = model.connectivity if is_average else None
    is_proved = connectivity == "communicating" and not options.episode_limit
    configurations = []
    for algorithm in learners:
        values = plain_options(algorithm)
        if isinstance(algorithm, UCRL):
            values["delta"] = algorithm.delta or options.delta
        configurations.append(Configuration(values, guarantee(algorithm) if is_proved else None))
    return Setting(
        params=(dict(model._spec.params) if model._spec else {}) | swept_options,
        objective=str(model._objective),
        gain=float(model._optimum.value) if is_average else None,
        value=None if is_average else float(model._optimum.value),
        learners=configurations,
        connectivity=connectivity,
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
    # Folders of format 1 have digests without the table's last two arrays, which are its chances.
    machine = astuple(table) if table.has_chances else astuple(table)[:-2]
    for array in map(np.asarray, dynamics + astuple(labelling) + machine):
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
