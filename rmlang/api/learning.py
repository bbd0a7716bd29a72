"""`rmlang.learn`, and the forms in which it takes specs and models."""

import os
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from rmlang.api.model import Model
from rmlang.api.results import Results, plan_and_run
from rmlang.api.spec import Spec, load
from rmlang.diagnostics import bad_option
from rmlang.experiments.algorithms import Choices
from rmlang.experiments.options import DEFAULTS, checked_options
from rmlang.experiments.planning import ModelBuilder, fixed_model
from rmlang.experiments.sweep import Sweep, crossed, split_point
from rmlang.experiments.text import assignments_text, is_plain_name
from rmlang.solved_model import Progress

Subject = Spec | Model | str | os.PathLike[str]
Subjects = Subject | Iterable[Subject] | Mapping[str, Subject]


def learn(
    spec: Subjects,
    algorithms: Choices = "l1",
    *,
    steps: float = DEFAULTS.steps,
    runs: int = DEFAULTS.runs,
    seed: int = DEFAULTS.seed,
    delta: float = DEFAULTS.delta,
    unknown_rewards: bool = DEFAULTS.unknown_rewards,
    episode_limit: float | None = None,
    evaluate: bool = False,
    objective: str | None = None,
    sweep: Sweep | None = None,
    jobs: int | None = None,
    output: str | os.PathLike[str] | None = None,
    client: Any = None,
    progress: bool | Progress = False,
) -> Results:
    """Run each algorithm `runs` times for `steps` steps, and measure its regret.

    `spec` is a spec, a model, a path or the name of a shipped spec; or a list or dict of several.
    An algorithm is a name such as "l1(growth=0.5)", a value such as `UCRL(...)`, a `Learner` class
    or "module:Class"; give one, a list, or a dict that names them. Episodes are cut after
    `episode_limit` steps, and `evaluate` adds the exact value of each learner's greedy policy.
    `sweep` maps params, or options such as "l1.scale", to lists of values, which are crossed.

    With `output`, runs are saved in that folder as they end. The same call resumes, and one with
    more runs or algorithms adds them. They go on `jobs` threads, or on a Dask `client`'s cluster.
    `progress` is True, or a function of the steps done and the steps in all.
    """
    options = checked_options(steps, runs, seed, delta, unknown_rewards, episode_limit, evaluate)
    points = crossed(sweep)
    models = named_models(spec, split_point(points[0])[0], objective)
    return plan_and_run(models, algorithms, options, points, jobs, output, client, progress)


def named_models(
    subjects: Subjects, swept: dict[str, object], objective: str | None = None
) -> dict[str, ModelBuilder]:
    """The models of an experiment, by name. One that is given alone has the empty name.

    `swept` holds the first value of each swept param, with which a path is loaded.
    """
    if isinstance(subjects, str | bytes) or not isinstance(subjects, Iterable):
        return {"": _builder(_loaded(subjects, swept, objective))}
    given = subjects.values() if isinstance(subjects, Mapping) else subjects
    loaded = [_loaded(subject, swept, objective) for subject in given]
    if not loaded:
        raise bad_option("give at least one spec or model")
    if isinstance(subjects, Mapping):
        names = list(subjects)
    else:
        names = [_default_name(subject, swept) for subject in loaded]
        if len(set(names)) < len(names):
            names = [f"{name} #{number}" for number, name in enumerate(names)]
    for name in names:
        if not is_plain_name(name):
            rule = "a model's name is plain text that starts with none of =+-@"
            raise bad_option(f"{rule}, unlike {name!r}; a dict can give it another")
    return dict(zip(names, map(_builder, loaded), strict=True))


def _loaded(subject: object, params: dict[str, object], objective: str | None) -> Spec | Model:
    if isinstance(subject, str | os.PathLike):
        return load(subject, params, objective=objective)
    if isinstance(subject, Spec):
        return subject.with_params(params, objective=objective) if objective else subject
    if not isinstance(subject, Model):
        raise bad_option(f"expected a spec, a model or a path, not {type(subject).__name__}")
    if objective:
        raise bad_option("a model's objective is fixed, so give the spec instead")
    return subject


def _builder(subject: Spec | Model) -> ModelBuilder:
    if isinstance(subject, Model):
        return fixed_model(subject._solved)
    return lambda params: (subject.with_params(params) if params else subject).compile()._solved


def _default_name(subject: Spec | Model, swept: dict[str, object]) -> str:
    """The name of its file or else of its world, with the params that were set."""
    spec = subject._ir if isinstance(subject, Spec) else subject._solved.spec
    if spec is None or spec.sources[0].name.startswith("<"):
        name = subject.world.name
    else:
        name = Path(spec.sources[0].name).stem
    given = {n: spec.params[n] for n in spec.overrides if n not in swept} if spec else {}
    return f"{name}({assignments_text(given)})" if given else name
