"""The command that repeats an experiment."""

import shlex

from rmlang.experiments.calls import is_called, split_call
from rmlang.experiments.folder import SPEC_COPY
from rmlang.experiments.record import ExperimentRecord
from rmlang.experiments.text import param_text


def repeat_command(record: ExperimentRecord) -> str | None:
    """The command to run in the experiment's folder, or None if a part was made in Python."""
    sweeps = {key: _swept_as(record, key) for key in record.swept}
    is_from_python = any(algorithm.origin.startswith("<") for algorithm in record.algorithms)
    if is_from_python or not record.sources or None in sweeps.values():
        return None
    words = ["rmlang", "learn", f"{SPEC_COPY}/{record.sources[0].name}"]
    words += ["--world", record.world, "--machine", record.machine]
    values = {
        name: list(dict.fromkeys(param_text(s.params.get(name)) for s in record.settings))
        for name in record.settings[0].params
    }
    for name, texts in values.items():
        # A param that varies without being swept is computed from one that is.
        if name not in record.swept and len(texts) == 1:
            words += ["-p", f"{name}={texts[0]}"]
    for name in record.swept:
        words += ["--sweep", f"{sweeps[name]}={','.join(values[name])}"]
    for algorithm in record.algorithms:
        words += ["--algo", algorithm.origin]
    if record.is_episodic and len({setting.objective for setting in record.settings}) == 1:
        words += ["--objective", record.settings[0].objective]
    for name, value in record.options._asdict().items():
        option = f"--{name.replace('_', '-')}"
        if value is not None and value is not False:
            words += [option] if value is True else [option, str(value)]
    return shlex.join(words)


def _swept_as(record: ExperimentRecord, key: str) -> str | None:
    """The command calls each learner by its origin, so a swept option may need another name."""
    name, _, option = key.rpartition(".")
    if not name:
        return key
    meant = [each for each in record.algorithms if is_called(each.name, name)]
    for new in name, *(split_call(each.origin)[0] for each in meant):
        if meant == [each for each in record.algorithms if is_called(each.origin, new)]:
            return None if any(f"{option}=" in each.origin for each in meant) else f"{new}.{option}"
    return None
