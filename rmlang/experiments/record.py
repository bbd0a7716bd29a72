"""What an experiment is, and its JSON. Optional fields may be added, and none is changed."""

import json
import math
from collections.abc import Iterator
from types import NoneType, UnionType
from typing import Any, NamedTuple, get_args, get_origin

import numpy as np

from rmlang import limits
from rmlang.arrays import Int64s
from rmlang.diagnostics import RmlangError, Source, error
from rmlang.experiments.options import Options

FORMAT = "rmlang-experiment"
FORMAT_VERSION = 2
MODEL = "model"  # what tables call the column that tells several models apart


class SourceFile(NamedTuple):
    name: str  # relative to the folder that holds them all
    text: str


class Definition(NamedTuple):
    """A model of an experiment."""

    name: str
    world: str
    machine: str
    sources: list[SourceFile]  # the spec first; none for a model that was put together in Python
    model_digest: str | None  # stands in for the sources where there are none


class Configuration(NamedTuple):
    """How an algorithm runs in one setting."""

    options: dict[str, Any]
    guarantee: str | None  # the theorem that bounds its regret there


class Setting(NamedTuple):
    """One model at one point of a sweep, or the only one."""

    params: dict[str, Any]  # the spec's, and any swept options of learners, such as `l1.scale`
    gain: float | None  # under average reward only
    connectivity: str | None  # likewise
    observations: int
    actions: int
    machine_states: int
    product_states: int
    # Version 1 has none of these.
    objective: str = "average"
    value: float | None = None  # under the other objectives
    learners: list[Configuration] | None = None
    given: list[str] | None = None  # the params that the user set
    model: int | None = None  # its index in `Record.models`

    @property
    def optimal_value(self) -> float:
        return self.value or self.gain or 0.0

    @property
    def spec_params(self) -> dict[str, Any]:
        return {name: value for name, value in self.params.items() if "." not in name}


class Entrant(NamedTuple):
    """An algorithm in an experiment."""

    name: str
    title: str
    origin: str  # what `--algo` takes; or in <>, a value that was made in Python
    code_digest: str | None  # of a user's own learner


class Record(NamedTuple):
    # These four define the only model. They are blank if there are `models`.
    world: str
    machine: str
    sources: list[SourceFile]
    model_digest: str | None
    swept: list[str]
    settings: list[Setting]
    algorithms: list[Entrant]
    options: Options
    checkpoints: list[int]
    versions: dict[str, str]
    warnings: list[str]
    # These two are known once every run has ended.
    seconds: list[list[float]] | None = None  # [settings][algorithms]
    checksum: str | None = None
    models: list[Definition] | None = None  # if a list of them was given

    @property
    def shape(self) -> tuple[int, int, int]:
        return len(self.settings), len(self.algorithms), self.options.runs

    @property
    def is_episodic(self) -> bool:
        return self.settings[0].objective != "average"

    @property
    def columns(self) -> list[str]:
        """The curves, in the order of their table."""
        usual = ["reward", "regret", "gap_regret", "empirical_gain", "episodes"]
        return usual + ["policy_value"] * self.options.evaluate

    @property
    def measures(self) -> list[str]:
        """The curves that are stored. The others follow from the reward."""
        derived = ["empirical_gain"] if self.is_episodic else ["empirical_gain", "regret"]
        return [name for name in self.columns if name not in derived]

    @property
    def default_plots(self) -> list[str]:
        extra = ["policy_value"] * self.options.evaluate + ["sweep"] * bool(self.swept)
        return ["regret", "gain", *extra]

    @property
    def names(self) -> list[str]:
        return [entrant.name for entrant in self.algorithms]

    @property
    def objectives(self) -> list[str]:
        return list(dict.fromkeys(setting.objective for setting in self.settings))

    @property
    def subject(self) -> str:
        if self.models:
            return counted(len(self.models), "model")
        return f"{self.world} with {self.machine}"

    @property
    def title(self) -> str:
        """The subject, with the params that the user set for all settings alike."""
        first = self.settings[0]
        common = {
            name: value
            for name, value in first.params.items()
            if name in (first.given or ())
            and name not in self.swept
            and all(setting.params.get(name) == value for setting in self.settings)
        }
        return ", ".join(filter(None, [self.subject, assignments_text(common)]))

    @property
    def axes(self) -> list[str]:
        """What the settings differ in."""
        return [MODEL, *self.swept] if self.models else self.swept

    def definition(self, setting: Setting) -> Definition:
        if self.models:
            return self.models[setting.model or 0]
        return Definition("", self.world, self.machine, self.sources, self.model_digest)

    def coordinates(self, setting: Setting) -> dict[str, Any]:
        """Its value on each of the `axes`."""
        model = {MODEL: self.definition(setting).name} if self.models else {}
        return model | {name: setting.params[name] for name in self.swept}

    def coordinate_text(self, axis: str, value: object) -> str:
        return str(value) if self.models and axis == MODEL else param_text(value)

    def place_name(self, coordinates: dict[str, Any]) -> str:
        """Such as `N=12, slip=0.1`, after the model's name if there are several."""
        return ", ".join(
            value if self.models and axis == MODEL else assignments_text({axis: value})
            for axis, value in coordinates.items()
        )

    def setting_name(self, setting: Setting) -> str:
        return self.place_name(self.coordinates(setting))


# What a record of version 1 means by leaving these out.
_ADDED: dict[type, dict[str, object]] = {
    Options: {"evaluate": False},
    Setting: {"objective": "average"},
}


def param_text(value: object) -> str:
    """A param's value as `-p` takes it."""
    return json.dumps(value, ensure_ascii=False)


def is_plain_name(name: object) -> bool:
    """Whether it stays itself in a CSV cell, and is no formula to a spreadsheet."""
    is_text = isinstance(name, str) and name.isprintable() and name == name.strip()
    return is_text and str(name)[:1] not in "=+-@"


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"


def assignments_text(params: dict[str, Any]) -> str:
    return ", ".join(f"{name}={param_text(value)}" for name, value in params.items())


def checkpoints(steps: int) -> Int64s:
    """Every hundredth of the horizon, and 1 to 9 times each power of ten for log axes."""
    even = {-(-steps * part // 100) for part in range(1, 101)}
    round_numbers = {digit * 10**power for digit in range(1, 10) for power in range(16)}
    return np.array(sorted(even | {step for step in round_numbers if step < steps}), np.int64)


def require_room(settings: int, algorithms: int, runs: int, points: int) -> None:
    subject = f"an experiment of {settings * algorithms * runs:,} runs"
    hint = "split it into several, with different seeds or params"
    limits.RUNS.require(settings * algorithms * runs, subject, hint=hint)
    limits.CURVE_POINTS.require(settings * algorithms * runs * points, subject, hint=hint)


def require_room_for_policies(record: Record) -> None:
    pairs = sum(s.machine_states * s.observations * (s.actions + 1) for s in record.settings)
    needed = 8 * pairs * math.prod(record.shape[1:]) * record.options.evaluate
    hint = "evaluate fewer runs at a time"
    limits.DENSE_BYTES.require(needed, "keeping each run's policy and visits", hint=hint)


def differences(held: Record, wanted: Record) -> Iterator[str]:
    """Each way in which the two would give different results."""
    for name, there, here in zip(Options._fields, held.options, wanted.options, strict=True):
        if there != here:
            yield f"{name} is {there} there and {here} here"
    old, new = (", ".join(entrant.name for entrant in r.algorithms) for r in (held, wanted))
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
    elif _definition(held) != _definition(wanted):
        yield "the text of the spec differs" if wanted.sources else "the model differs"
    elif _params(held) != _params(wanted):
        yield f"the params are {_params(held)} there and {_params(wanted)} here"
    elif (old := ", ".join(held.objectives)) != (new := ", ".join(wanted.objectives)):
        yield f"the objective is {old} there and {new} here"


def part_of(wanted: Record, held: Record) -> Record:
    """`wanted` without the runs and algorithms that it adds to those of `held`."""
    by_name = {entrant.name: entrant for entrant in wanted.algorithms}
    if all(entrant.name in by_name for entrant in held.algorithms):
        wanted = wanted._replace(algorithms=[by_name[entrant.name] for entrant in held.algorithms])
    runs = min(held.options.runs, wanted.options.runs)
    return wanted._replace(options=wanted.options._replace(runs=runs))


def _definition(record: Record) -> object:
    return [source.text for source in record.sources], record.model_digest


def _params(record: Record) -> str:
    sweep = f" (sweeping {', '.join(record.swept)})" if record.swept else ""
    params = (dict(sorted(setting.params.items())) for setting in record.settings)
    return "; ".join(map(assignments_text, params)) + sweep


def record_json(record: Record) -> str:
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


def parse_record(source: Source) -> Record:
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
        record: Record = _typed(document, Record, "")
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
        fields, value = kind.__annotations__.items(), _ADDED.get(kind, {}) | value
        return kind(*(_typed(value.get(n), k, f"{place}.{n}".lstrip(".")) for n, k in fields))
    if kind in (int, float) and type(value) in (int, float) and abs(value) < 1e308:
        if kind is float or value == math.floor(value):
            return kind(value)
    elif kind in (str, bool) and type(value) is kind:
        return value
    raise ValueError(f"`{place}` is {'missing' if value is None else f'not valid: {value!r:.40}'}")


def _require_coherent(record: Record) -> None:
    settings, algorithms, runs = record.shape
    steps = [0, *record.checkpoints]
    if min(settings, algorithms, runs, len(record.checkpoints)) < 1:
        raise ValueError("it has no runs")
    if steps != sorted(set(steps)) or not steps[-1] == record.options.steps < 2**63:
        raise ValueError("`checkpoints` do not rise to `options.steps`")
    if any(name not in setting.params for name in record.swept for setting in record.settings):
        raise ValueError("`swept` names a param that a setting lacks")
    for setting in record.settings:
        if (setting.value if record.is_episodic else setting.gain) is None:
            raise ValueError(
                f"a setting's `{'value' if record.is_episodic else 'gain'}` is missing"
            )
        if setting.model not in (range(len(record.models)) if record.models else [None]):
            raise ValueError("a setting's `model` is none of `models`")
        if setting.learners is not None and len(setting.learners) != algorithms:
            raise ValueError("a setting's `learners` are not one for each algorithm")
    if record.seconds is not None and list(map(len, record.seconds)) != [algorithms] * settings:
        raise ValueError("`seconds` does not have one entry for each setting and algorithm")
