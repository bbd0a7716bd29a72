"""What a record says of a learner: where it comes from, its options, and a digest of its code."""

import json
from typing import Any

import numpy as np
from attrs import asdict

from rmlang.experiments.calls import call_text, is_literal, value_text
from rmlang.jit import is_ours
from rmlang.learners.algorithm import Algorithm
from rmlang.learners.catalogue import BUILT_IN
from rmlang.learners.compiling.user_code import code_digest
from rmlang.learners.step_learner import StepLearner


def built_in_text(algorithm: Algorithm) -> str | None:
    """The shortest text such as `l1(scale=0.5)` for the algorithm, if it is a built-in one."""
    calls = []
    for name, entry in BUILT_IN.items():
        other = entry.algorithm
        if _kind(other) is _kind(algorithm):
            usual, options = other.options(), algorithm.options()
            changed = {key: value for key, value in options.items() if usual[key] != value}
            if isinstance(other, StepLearner) or other.with_options(name, changed) == algorithm:
                calls.append((len(changed), call_text(name, changed)))
    return min(calls)[1] if calls else None


def origin_of(algorithm: Algorithm) -> str:
    """The text that `--algo` takes for it; or if there is none, a description within <>."""
    if text := built_in_text(algorithm):
        return text
    if not isinstance(algorithm, StepLearner):
        return f"<{value_text(algorithm)}>"
    kind, given = algorithm.kind, algorithm.given
    text = call_text(f"{kind.__module__}:{kind.__qualname__}", given)
    return text if all(map(is_literal, given.values())) else f"<{text}>"


def plain_options(algorithm: Algorithm) -> dict[str, object]:
    """The algorithm's options, in a form that JSON can hold."""

    def plain(value: Any) -> object:
        value = value.tolist() if isinstance(value, np.ndarray) else value
        if not is_literal(value):
            return value_text(value)
        return json.loads(json.dumps(value, default=np.generic.item))

    return {name: plain(value) for name, value in algorithm.options().items()}


def digest_of(algorithm: Algorithm) -> str | None:
    """A digest of the user's own code in the algorithm, if it has any."""
    if built_in_text(algorithm):
        return None
    kind = _kind(algorithm)
    home = "" if is_ours(kind) else kind.__module__
    if isinstance(algorithm, StepLearner):
        return code_digest((kind, algorithm.given) if algorithm.given else kind, home)
    fields = asdict(algorithm)  # type: ignore[arg-type]
    return code_digest((kind, value_text(algorithm), fields), home)


def _kind(algorithm: Algorithm) -> type:
    return algorithm.kind if isinstance(algorithm, StepLearner) else type(algorithm)
