"""The record of an experiment: what was run, on which models, and with which options."""

from typing import Any, NamedTuple

from rmlang.diagnostics import counted
from rmlang.experiments.options import Options
from rmlang.experiments.text import assignments_text, param_text

_MANY_EPISODES = 50  # From so many in an optimal run, tables lead with the regret per episode.
MODEL = "model"  # Tables give this name to the column that tells several models apart.


class SourceFile(NamedTuple):
    """A spec, or a file that it reads."""

    name: str  # relative to the folder that holds them all
    text: str


class ModelRecord(NamedTuple):
    """Where one model of an experiment comes from."""

    name: str
    world: str
    machine: str
    sources: list[SourceFile]  # The spec comes first. A model made in Python has none.
    model_digest: str | None  # This stands in for the sources if there are none.


class Configuration(NamedTuple):
    """How an algorithm runs in one setting."""

    options: dict[str, Any]
    guarantee: str | None  # the theorem that bounds its regret there


class Setting(NamedTuple):
    """One model at one point of the sweep, with its sizes and its optimum."""

    params: dict[str, Any]  # These include any swept options of learners, such as `l1.scale`.
    gain: float | None  # under average reward only
    connectivity: str | None  # likewise
    observations: int
    actions: int
    machine_states: int
    product_states: int
    # Format version 1 has none of these.
    objective: str = "average"
    value: float | None = None  # under the other objectives
    learners: list[Configuration] | None = None
    given: list[str] | None = None  # the params that the user set
    model: int | None = None  # its index in `ExperimentRecord.models`
    optimal_episodes: float | None = None  # how many a run of an optimal policy has, if episodic

    @property
    def optimal_value(self) -> float:
        return self.value or self.gain or 0.0

    @property
    def spec_params(self) -> dict[str, Any]:
        """The params without the learners' swept options."""
        return {name: value for name, value in self.params.items() if "." not in name}


class AlgorithmRecord(NamedTuple):
    """What one algorithm of an experiment is called, and where it comes from."""

    name: str
    title: str
    origin: str  # It is the text that `--algo` takes, or within <> a value made in Python.
    code_digest: str | None  # of a user's own learner


class ExperimentRecord(NamedTuple):
    """All of an experiment but its curves. The fields are the keys of `experiment.json`."""

    # These four define the only model. They are blank if there are `models`.
    world: str
    machine: str
    sources: list[SourceFile]
    model_digest: str | None
    swept: list[str]
    settings: list[Setting]
    algorithms: list[AlgorithmRecord]
    options: Options
    checkpoints: list[int]
    versions: dict[str, str]
    warnings: list[str]
    # These two are known once every run has ended.
    seconds: list[list[float]] | None = None  # [settings][algorithms]
    checksum: str | None = None
    models: list[ModelRecord] | None = None  # if a list of them was given

    @property
    def shape(self) -> tuple[int, int, int]:
        """The numbers of settings, algorithms and runs."""
        return len(self.settings), len(self.algorithms), self.options.runs

    @property
    def is_episodic(self) -> bool:
        return self.settings[0].objective != "average"

    @property
    def columns(self) -> list[str]:
        """The curves, in the order of their table."""
        per_episode = ["regret_per_episode"] * self.is_episodic
        usual = ["reward", "regret", *per_episode, "gap_regret", "empirical_gain", "episodes"]
        return usual + ["policy_value"] * self.options.evaluate

    @property
    def measures(self) -> list[str]:
        """The curves that are stored. The others follow from the reward."""
        derived = ["empirical_gain"] if self.is_episodic else ["empirical_gain", "regret"]
        return [name for name in self.columns if name not in derived]

    @property
    def main_measure(self) -> str:
        """The curve that tables and plots lead with.

        A sum over episodes favours a learner that finishes few, so it gives way to their mean. But
        if good episodes are few and long, that mean sees only the first failures.
        """
        if all((setting.optimal_episodes or 0) >= _MANY_EPISODES for setting in self.settings):
            return "regret_per_episode"
        return "gap_regret" if self.settings[0].objective.startswith("discounted") else "regret"

    @property
    def default_plots(self) -> list[str]:
        extra = ["policy_value"] * self.options.evaluate + ["sweep"] * bool(self.swept)
        return [self.main_measure, "gain", *extra]

    @property
    def names(self) -> list[str]:
        return [algorithm.name for algorithm in self.algorithms]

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
        """The names of what the settings differ in: the model, and the swept params."""
        return [MODEL, *self.swept] if self.models else self.swept

    def model_of(self, setting: Setting) -> ModelRecord:
        if self.models:
            return self.models[setting.model or 0]
        return ModelRecord("", self.world, self.machine, self.sources, self.model_digest)

    def coordinates(self, setting: Setting) -> dict[str, Any]:
        """The setting's value on each of the `axes`."""
        model = {MODEL: self.model_of(setting).name} if self.models else {}
        return model | {name: setting.params[name] for name in self.swept}

    def coordinate_text(self, axis: str, value: object) -> str:
        return str(value) if self.models and axis == MODEL else param_text(value)

    def place_name(self, coordinates: dict[str, Any]) -> str:
        """The name of some coordinates, such as `N=12, slip=0.1`, after that of any model."""
        return ", ".join(
            value if self.models and axis == MODEL else assignments_text({axis: value})
            for axis, value in coordinates.items()
        )

    def setting_name(self, setting: Setting) -> str:
        return self.place_name(self.coordinates(setting))
