"""Planning an experiment: from models, algorithms and options to settings that can all run."""

import math
import platform
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager

import numpy as np
from attrs import evolve

from rmlang import limits
from rmlang.diagnostics import Diagnostic, RmlangError, bad_option
from rmlang.experiments.algorithms import Choices, resolve_algorithms, with_swept_options
from rmlang.experiments.options import Options
from rmlang.experiments.origins import plain_options
from rmlang.experiments.plan import Plan
from rmlang.experiments.record import MODEL, Configuration, ExperimentRecord, ModelRecord, Setting
from rmlang.experiments.recorded_model import record_model
from rmlang.experiments.sizes import checkpoints, require_room, require_room_for_policies
from rmlang.experiments.sweep import Point, split_point
from rmlang.experiments.traps import require_no_traps
from rmlang.learners.algorithm import Algorithm, Conditions
from rmlang.learners.catalogue import guarantee
from rmlang.learners.ucrl import UCRL
from rmlang.solved_model import Progress, SolvedModel, no_progress
from rmlang.version import __version__

# A function that gives a model for some values of its params.
ModelBuilder = Callable[[dict[str, object]], SolvedModel]


def fixed_model(model: SolvedModel) -> ModelBuilder:
    """The builder of a model that is already built, and so has no params to sweep."""

    def build(params: dict[str, object]) -> SolvedModel:
        if params:
            raise bad_option("a model's params are fixed, so give the spec instead")
        return model

    return build


def plan_experiment(
    named: Mapping[str, ModelBuilder],
    algorithms: Choices,
    options: Options,
    points: list[Point],
    report: Progress = no_progress,
) -> Plan:
    """Builds, solves and checks every setting, so that none fails after hours of other runs.

    A model that is given alone has the empty name. `report` counts the settings that are done.
    """
    chosen = resolve_algorithms(algorithms)
    steps = checkpoints(options.steps).tolist()
    is_several = "" not in named
    if is_several and MODEL in points[0]:
        raise bad_option(f"with several models, a param called `{MODEL}` cannot be swept")
    limits.SWEEP_SETTINGS.require(len(named) * len(points), "the experiment")
    require_room(len(named) * len(points), len(chosen), options.runs, len(steps))

    model_records, conditions, settings = [], [], list[Setting]()
    configured, runners, repeats, feasible = {}, {}, {}, {}
    warnings: dict[tuple[int, str], Diagnostic] = {}
    for m, (name, build) in enumerate(named.items()):
        models: dict[str, tuple[SolvedModel, Conditions]] = {}
        first_with: dict[tuple[str, int, str], int] = {}
        of_model: dict[str, object] = {MODEL: name} if is_several else {}
        for s, point in enumerate(points, len(settings)):
            report(s, len(named) * len(points))
            params, swept_options = split_point(point)
            learners = with_swept_options(chosen, swept_options)
            with _naming_setting(of_model | point):
                if repr(params) not in models:
                    model = build(params)
                    models[repr(params)] = model, _conditions(model, options, m)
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
            if model.feasible is not None:
                feasible[s] = model.feasible
            for warning in _warnings(model, options):
                named_warning = _with_setting(warning, of_model | params)
                warnings.setdefault((m, warning.render()), named_warning)
        model_records.append(record_model(name, [model for model, _ in models.values()]))

    only = ModelRecord("", "", "", [], None) if is_several else model_records[0]
    record = ExperimentRecord(
        *only[1:],
        swept=list(points[0]),
        settings=settings,
        algorithms=[each.record for each in chosen],
        options=options,
        checkpoints=steps,
        versions=_versions(),
        warnings=[warning.message for warning in warnings.values()],
        models=model_records if is_several else None,
    )
    _require_distinct(record)
    _require_one_kind_of_objective(record)
    require_room_for_policies(record)
    return Plan(record, conditions, configured, runners, repeats, [*warnings.values()], feasible)


def _conditions(model: SolvedModel, options: Options, number: int) -> Conditions:
    """What all learners are given on the experiment's model with this number."""
    conditions = Conditions(
        model.task, model.objective, model.optimum, options.steps, options.delta,
        options.unknown_rewards, options.episode_limit, options.evaluate, number,
    )  # fmt: skip
    require_no_traps(conditions)
    return conditions


def _warnings(model: SolvedModel, options: Options) -> Iterator[Diagnostic]:
    yield from model.optimum.warnings
    if options.episode_limit is not None and model.objective.kind == "average":
        yield Diagnostic(
            "limit-under-average",
            "the optimal gain ignores the episode limit, so even an optimal policy's regret"
            " may rise or fall in proportion to the steps",
            hint="compare learners by `--evaluate`, or choose `discounted` or `total`",
            severity="warning",
        )


@contextmanager
def _naming_setting(point: dict[str, object]) -> Iterator[None]:
    """Begins the message of any error with the setting that it is about."""
    try:
        yield
    except RmlangError as fault:
        raise RmlangError(_with_setting(found, point) for found in fault.diagnostics) from None


def _with_setting(diagnostic: Diagnostic, point: dict[str, object]) -> Diagnostic:
    setting = ", ".join(f"{name}={value}" for name, value in point.items())
    message = f"with {setting}: {diagnostic.message}"
    return evolve(diagnostic, message=message) if point else diagnostic


def _require_distinct(record: ExperimentRecord) -> None:
    seen = set()
    for name in map(record.setting_name, record.settings):
        if name in seen:
            raise bad_option(f"the sweep has {name} twice")
        seen.add(name)


def _require_one_kind_of_objective(record: ExperimentRecord) -> None:
    """Refuses several kinds of objective, since regret means something else under each."""
    kinds = dict.fromkeys(objective.split()[0] for objective in record.objectives)
    if len(kinds) > 1:
        found = f"the models have different objectives: {', '.join(kinds)}"
        raise bad_option(f"{found}; give them one, or run them apart")


def _setting(
    model: SolvedModel, options: Options, learners: list[Algorithm], swept: dict[str, object]
) -> Setting:
    task, is_average = model.task, model.objective.kind == "average"
    connectivity = model.connectivity if is_average else None
    is_proved = connectivity == "communicating" and not options.episode_limit
    configurations = []
    for algorithm in learners:
        values = plain_options(algorithm)
        if isinstance(algorithm, UCRL):
            values["delta"] = algorithm.delta or options.delta
        configurations.append(Configuration(values, guarantee(algorithm) if is_proved else None))
    return Setting(
        params=(dict(model.spec.params) if model.spec else {}) | swept,
        objective=str(model.objective),
        gain=float(model.optimum.value) if is_average else None,
        value=None if is_average else float(model.optimum.value),
        learners=configurations,
        given=list(model.spec.overrides) if model.spec else [],
        connectivity=connectivity,
        optimal_episodes=None if is_average else _optimal_episodes(model, options),
        observations=task.world.observation_count,
        actions=len(task.world.actions),
        machine_states=len(task.machine.states),
        product_states=len(task.product.states),
    )


def _optimal_episodes(model: SolvedModel, options: Options) -> float:
    """About how many episodes a run of an optimal policy ends."""
    return options.steps / min(model.episode_length, options.episode_limit or math.inf)


def _versions() -> dict[str, str]:
    import numba

    return {
        "rmlang": __version__,
        "python": platform.python_version(),
        "numpy": np.__version__,
        "numba": numba.__version__,
        "platform": f"{platform.system()} {platform.machine()}",
    }
