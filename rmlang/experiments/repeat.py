"""The command that repeats an experiment."""

import shlex

from rmlang.experiments.folder import SPEC_COPY
from rmlang.experiments.record import Record, param_text


def repeat_command(record: Record) -> str | None:
    """To be run in its folder. A model or a learner that was put together in Python has none."""
    is_renamed = any(entrant.name != entrant.origin for entrant in record.algorithms)
    if (
        not record.sources
        or any(entrant.origin.startswith("<") for entrant in record.algorithms)
        or (is_renamed and any("." in name for name in record.swept))
    ):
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
        words += ["--sweep", f"{name}={','.join(values[name])}"]
    for entrant in record.algorithms:
        words += ["--algo", entrant.origin]
    if record.is_episodic and len({setting.objective for setting in record.settings}) == 1:
        words += ["--objective", record.settings[0].objective]
    for name, value in record.options._asdict().items():
        option = f"--{name.replace('_', '-')}"
        if value is not None and value is not False:
            words += [option] if value is True else [option, str(value)]
    return shlex.join(words)
