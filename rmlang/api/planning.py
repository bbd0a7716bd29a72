"""From a spec and options to an experiment that is known to be able to run."""

import hashlib
import os
import platform
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path

import numpy as np
from attrs import astuple, evolve

from rmlang import limits
from rmlang.api.model import Model
from rmlang.api.spec import Spec, load
from rmlang.diagnostics import Diagnostic, RmlangError, Source, bad_option
from rmlang.experiments.algorithms import Choices, resolve_algorithms, with_swept_options
from rmlang.experiments.learnable import require_no_traps
from rmlang.experiments.options import Options
from rmlang.experiments.origins import plain_options
from rmlang.experiments.plan import Plan
from rmlang.experiments.record import (
    MODEL,
    Configuration,
    Definition,
    Record,
    Setting,
    SourceFile,
    assignments_text,
    checkpoints,
    is_plain_name,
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

Subject = Spec | Model | str | os.PathLike[str]
Subjects = Subject | Iterable[Subject] | Mapping[str, Subject]


def plan_experiment(
    subjects: Subjects,
    algorithms: Choices,
    options: Options,
    sweep: Sweep,
    objective: str | None = None,
    report: Callable[[int, int], None] = lambda done, total: None,
) -> Plan:
    """Every setting is compiled and checked here, so none fails after hours of other runs.

    `report` is told how many settings are done, and how many there are.
    """
    chosen = resolve_algorithms(algorithms)
    points = crossed(sweep)
    steps = checkpoints(options.steps).tolist()
    named = _by_name(subjects, split_point(points[0])[0], objective)
    is_several = "" not in named
    if is_several and MODEL in sweep:
        raise bad_option(f"with several models, a param called `{MODEL}` cannot be swept")
    limits.SWEEP_SETTINGS.require(len(named) * len(points), "the experiment")
    require_room(len(named) * len(points), len(chosen), options.runs, len(steps))

    definitions, conditions, settings = [], [], list[Setting]()
    configured, runners, repeats, feasible = {}, {}, {}, {}
    warnings: dict[str, Diagnostic] = {}
    for m, (name, subject) in enumerate(named.items()):
        models: dict[str, tuple[Model, Conditions]] = {}
        first_with: dict[tuple[str, int, str], int] = {}
        which: dict[str, object] = {MODEL: name} if is_several else {}
        for s, point in enumerate(points, len(settings)):
            report(s, len(named) * len(points))
            params, swept_options = split_point(point)
            learners = with_swept_options(chosen, swept_options)
            with _naming(which | point):
                if repr(params) not in models:
                    models[repr(params)] = _compiled(subject, params, options, m)
                model, shared = models[repr(params)]
                for a, algorithm in enumerate(learners):
                    # A learner whose options are not swept would only repeat its runs.
                    first = first_with.setdefault((repr(params), a, repr(algorithm.options())), s)
                    if first < s:
                        repeats[s, a] = first
                    else:
                        configured[s, a], runners[s, a] = algorithm, algorithm.prepare(shared)
            conditions.append(shared)
            setting = _setting(model, options, learners, swept_options)
            settings.append(setting._replace(model=m if is_several else None))
            if model._feasible is not None:
                feasible[s] = model._feasible
            for warning in model.warnings:
                warnings.setdefault(f"{m} {warning.render()}", _named(warning, which | params))
        definitions.append(_definition(name, [model for model, _ in models.values()]))

    only = Definition("", "", "", [], None) if is_several else definitions[0]
    record = Record(
        *only[1:],
        swept=list(sweep),
        settings=settings,
        algorithms=[each.entrant for each in chosen],
        options=options,
        checkpoints=steps,
        versions=_versions(),
        warnings=[warning.message for warning in warnings.values()],
        models=definitions if is_several else None,
    )
    _require_distinct(record)
    _require_one_kind_of_objective(record)
    require_room_for_policies(record)
    return Plan(record, conditions, configured, runners, repeats, [*warnings.values()], feasible)


def _by_name(
    subjects: Subjects, params: dict[str, object], objective: str | None
) -> dict[str, Spec | Model]:
    """A spec or model that is given alone has the empty name."""
    if isinstance(subjects, str | bytes) or not isinstance(subjects, Iterable):
        return {"": _loaded(subjects, params, objective)}
    given = subjects.values() if isinstance(subjects, Mapping) else subjects
    loaded = [_loaded(subject, params, objective) for subject in given]
    if not loaded:
        raise bad_option("give at least one spec or model")
    if isinstance(subjects, Mapping):
        names = list(subjects)
    else:
        names = [_usual_name(subject, params) for subject in loaded]
        if len(set(names)) < len(names):
            names = [f"{name} #{number}" for number, name in enumerate(names)]
    for name in names:
        if not is_plain_name(name):
            rule = "a model's name is plain text that starts with none of =+-@"
            raise bad_option(f"{rule}, unlike {name!r}; a dict can give it another")
    return dict(zip(names, loaded, strict=True))


def _usual_name(subject: Spec | Model, swept: dict[str, object]) -> str:
    """Its file's name or else its world's, with the params that were set."""
    spec = subject._ir if isinstance(subject, Spec) else subject._spec
    if spec is None or spec.sources[0].name.startswith("<"):
        name = subject.world._arrays.name
    else:
        name = Path(spec.sources[0].name).stem
    given = {n: spec.params[n] for n in spec.overrides if n not in swept} if spec else {}
    return f"{name}({assignments_text(given)})" if given else name


def _definition(name: str, models: list[Model]) -> Definition:
    """`models` are those of one spec, at each point of the sweep."""
    task, specs = models[-1]._task, [model._spec for model in models if model._spec]
    sources = _relative([source for spec in specs for source in spec.sources])
    digest = None if specs else model_digest(task)
    return Definition(name, task.world.name, task.machine.name, sources, digest)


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
    subject: Spec | Model, params: dict[str, object], options: Options, number: int
) -> tuple[Model, Conditions]:
    if isinstance(subject, Spec):
        subject = (subject.with_params(params) if params else subject).compile()
    conditions = Conditions(
        subject._task, subject._objective, subject._optimum, options.steps, options.delta,
        options.unknown_rewards, options.episode_limit, options.evaluate, number,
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


def _require_one_kind_of_objective(record: Record) -> None:
    """Regret means something else under each."""
    kinds = dict.fromkeys(objective.split()[0] for objective in record.objectives)
    if len(kinds) > 1:
        found = f"the models have different objectives: {', '.join(kinds)}"
        raise bad_option(f"{found}; give them one, or run them apart")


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
        given=list(model._spec.overrides) if model._spec else [],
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


def model_digest(task: Task) -> str:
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
