"""From what the user calls an algorithm to the learner that runs."""

import re
from collections.abc import Iterable, Mapping
from functools import partial
from typing import Any, NamedTuple, TypeAlias

from rmlang.diagnostics import bad_option, did_you_mean
from rmlang.experiments.calls import call_text, is_called, read_options, split_call, value_text
from rmlang.experiments.importing import import_learner
from rmlang.experiments.origins import built_in_text, digest_of, origin_of
from rmlang.experiments.record import AlgorithmRecord
from rmlang.experiments.text import is_plain_name
from rmlang.learners.algorithm import Algorithm
from rmlang.learners.catalogue import BUILT_IN
from rmlang.learners.protocol import Learner
from rmlang.learners.step_learner import StepLearner

Choice: TypeAlias = str | Algorithm | type[Learner] | partial[Any]
Choices: TypeAlias = Choice | Iterable[Choice] | Mapping[str, Choice]


class Chosen(NamedTuple):
    """An algorithm, with what the experiment's record says of it."""

    record: AlgorithmRecord
    algorithm: Algorithm


def resolve_algorithms(choices: Choices) -> list[Chosen]:
    """The algorithms that the user gave, with their names.

    A mapping gives the names. Otherwise a text is its own name, and a class has its name.
    """
    if isinstance(choices, Mapping):
        every = [_named(name, *_resolved(choice)[1:]) for name, choice in choices.items()]
    elif isinstance(choices, Iterable) and not isinstance(choices, str):
        every = [_named(*_resolved(choice)) for choice in choices]
    else:
        every = [_named(*_resolved(choices))]
    if not every:
        raise bad_option("name at least one algorithm")
    found: dict[str, Chosen] = {}
    for chosen in every:
        name, learner = chosen.record.name, split_call(chosen.record.origin)[0]
        is_misnamed = name in BUILT_IN and learner in BUILT_IN and learner != name
        if is_misnamed or found.setdefault(name, chosen).record != chosen.record:
            raise bad_option(f"two algorithms are called {name}; a dict can give them other names")
    return list(found.values())


def with_swept_options(chosen: list[Chosen], swept: Mapping[str, object]) -> list[Algorithm]:
    """The algorithms, with the values of options that are named as in `l1.scale`."""
    names, algorithms = [each.record.name for each in chosen], [each.algorithm for each in chosen]
    for key, value in swept.items():
        learner, _, option = key.rpartition(".")
        meant = [a for a, name in enumerate(names) if is_called(name, learner)]
        if not meant:
            known = ", ".join(names)
            raise bad_option(f"the sweep of {key} names none of the algorithms, which are {known}")
        for a in meant:
            if re.search(rf"[(, ]{re.escape(option)}\s*=", names[a]):
                raise bad_option(f"{option} is both set in {names[a]} and swept")
            algorithms[a] = algorithms[a].with_options(learner, {option: value})
    return algorithms


def _resolved(choice: object) -> tuple[str, Algorithm, str]:
    """The choice's default name, its algorithm, and its origin."""
    if isinstance(choice, str):
        return choice, *_from_text(choice)
    algorithm = _from_object(choice)
    origin = origin_of(algorithm)
    text = origin[1:-1] if origin.startswith("<") else origin
    without_module = re.sub(r"^[\w.]+:([\w.<>]*\.)?", "", text)
    return without_module, algorithm, origin


def _from_text(text: str) -> tuple[Algorithm, str]:
    """Reads `l1`, `module:Class` or `file.py:value`, each perhaps with `(option=value, ...)`."""
    name, brackets = split_call(text)
    if name not in BUILT_IN and ":" not in name:
        raise _unknown(name)
    options = read_options(name, brackets)
    if name in BUILT_IN:
        return BUILT_IN[name].algorithm.with_options(name, options), call_text(name, options)
    algorithm = _from_object(import_learner(name)).with_options(name, options)
    # The file may move, so it is recorded as a module.
    module_and_name = re.sub(r"(.*[/\\])?(.*)\.py:", r"\2:", name)
    return algorithm, built_in_text(algorithm) or call_text(module_and_name, options)


def _from_object(choice: object) -> Algorithm:
    if isinstance(choice, Algorithm):
        return choice
    kind, arguments, options = choice, (), {}
    if isinstance(choice, partial):
        kind, arguments, options = choice.func, choice.args, choice.keywords
    if isinstance(kind, type) and issubclass(kind, Algorithm):
        return kind(*arguments).with_options(kind.__name__, options)
    if isinstance(kind, type) and not arguments:
        return StepLearner(kind).with_options(kind.__name__, options)
    expected = "a name, a class or a value such as UCRL(L1Ball(radius))"
    raise bad_option(f"an algorithm is {expected}, and {value_text(choice)} is none")


def _unknown(name: str) -> Exception:
    if "," in name:
        return bad_option(f"{name!r} is several algorithms: repeat --algo, or pass a list")
    hint = did_you_mean(name, BUILT_IN)
    known = f"choose from {', '.join(BUILT_IN)}, or give module:Class"
    return bad_option(f"unknown algorithm {name!r}; {hint + ' Or ' if hint else ''}{known}")


def _named(name: object, algorithm: Algorithm, origin: str) -> Chosen:
    if not (isinstance(name, str) and is_plain_name(name)):
        expected = "plain text that starts with none of =+-@"
        raise bad_option(f"an algorithm's name is {expected}, unlike {name!r}")
    if name == origin and name in BUILT_IN:
        title = BUILT_IN[name].title
    else:
        title = re.sub(r"^.*/(?=[^/]*\.py:)", "", name)  # without a file's folder
    return Chosen(AlgorithmRecord(name, title, origin, digest_of(algorithm)), algorithm)
