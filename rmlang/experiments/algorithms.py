"""From what the user calls an algorithm to the learner that runs."""

import ast
import math
import re
from collections.abc import Iterable, Mapping
from functools import partial
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from attrs import asdict, has

from rmlang.diagnostics import bad_option, did_you_mean
from rmlang.experiments.importing import import_learner
from rmlang.experiments.record import Entrant
from rmlang.jit import is_ours
from rmlang.learners.algorithm import Algorithm
from rmlang.learners.catalogue import BUILT_IN, guarantee
from rmlang.learners.compiled_functions import plain_function
from rmlang.learners.options import described
from rmlang.learners.protocol import Learner
from rmlang.learners.step_runner import StepLearner
from rmlang.learners.user_code import code_digest

Choice: TypeAlias = str | Algorithm | type[Learner] | partial[Any]
Choices: TypeAlias = Choice | Iterable[Choice] | Mapping[str, Choice]

_CALL = re.compile(r"\s*(\w+|.+?:[\w.]+)\s*(\(.*)?", re.DOTALL)
_WORDS = {"true": True, "false": False, "null": None}


class Chosen(NamedTuple):
    entrant: Entrant
    algorithm: Algorithm

    def answers_to(self, name: str) -> bool:
        """Whether a sweep of `name.option` means this. `l1` means `l1(growth=0.5)` too."""
        call = _CALL.fullmatch(self.entrant.name)
        plain = call[1] if call else ""
        return name in (self.entrant.name, plain, plain.rpartition(":")[2])


def resolve_algorithms(choices: Choices) -> list[Chosen]:
    """A mapping gives the names. Otherwise a text is its own name, and a class has its name."""
    named: list[tuple[object, object]]
    if isinstance(choices, Mapping):
        named = list(choices.items())
    else:
        several = isinstance(choices, Iterable) and not isinstance(choices, str)
        named = [(..., choice) for choice in (choices if several else [choices])]  # type: ignore[union-attr]
    if not named:
        raise bad_option("name at least one algorithm")
    found: dict[str, Chosen] = {}
    for name, choice in named:
        algorithm, origin = _parsed(choice) if isinstance(choice, str) else _given(choice)
        if name is ...:
            name = choice if isinstance(choice, str) else _short(origin)
        if not (isinstance(name, str) and _is_plain(name)):
            raise bad_option(
                f"an algorithm's name is plain text that starts with none of =+-@, unlike {name!r}"
            )
        chosen = Chosen(Entrant(name, _title(name, origin), origin, _digest(algorithm)), algorithm)
        is_misnamed = name in BUILT_IN and origin.partition("(")[0] in BUILT_IN.keys() - {name}
        if is_misnamed or found.setdefault(name, chosen).entrant != chosen.entrant:
            raise bad_option(f"two algorithms are called {name}; a dict can give them other names")
    return list(found.values())


def with_swept_options(chosen: list[Chosen], swept: Mapping[str, object]) -> list[Algorithm]:
    """The algorithms, with the values of options that are named as in `l1.scale`."""
    algorithms = [each.algorithm for each in chosen]
    for key, value in swept.items():
        name, _, option = key.rpartition(".")
        meant = [a for a, each in enumerate(chosen) if each.answers_to(name)]
        if not meant:
            names = ", ".join(each.entrant.name for each in chosen)
            raise bad_option(f"the sweep of {key} names none of the algorithms, which are {names}")
        for a in meant:
            algorithms[a] = algorithms[a].with_options(name, {option: value})
    return algorithms


def descriptions(names: Iterable[str]) -> list[dict[str, Any]]:
    """What `rmlang learners` shows of these, or else of all the built-in learners."""
    found = []
    for entrant, algorithm in resolve_algorithms([*names] or [*BUILT_IN]):
        entry = BUILT_IN.get(entrant.origin.partition("(")[0])
        options = {}
        for name, value in plain_options(algorithm).items():
            parameter = algorithm.parameters().get(name)
            meaning, values, _ = (parameter and described(parameter)) or (None, None, None)
            options[name] = {"default": value, "meaning": meaning, "values": values}
        found.append({
            "name": entrant.name,
            "title": entry.title if entry else "",
            "source": entry and entry.source,
            "guarantee": guarantee(algorithm),
            "options": options,
        })  # fmt: skip
    return found


def plain_options(algorithm: Algorithm) -> dict[str, object]:
    """Its options, in a form that JSON can hold."""

    def plain(value: Any) -> object:
        value = value.tolist() if isinstance(value, np.ndarray | np.generic) else value
        if isinstance(value, list | tuple):
            return [plain(item) for item in value]
        is_finite = isinstance(value, float) and math.isfinite(value)
        is_plain = is_finite or value is None or isinstance(value, int | str)
        return value if is_plain else _constructor_text(value)

    return {name: plain(value) for name, value in algorithm.options().items()}


def literal(text: str) -> object:
    """An option's value. It is never evaluated."""
    try:
        return _literal(ast.parse(text.strip(), mode="eval").body)
    except (SyntaxError, ValueError, TypeError, RecursionError, MemoryError):
        raise bad_option(
            f"an option's value is a number, True, False or quoted, not {text}"
        ) from None


def _literal(node: ast.expr) -> object:
    if isinstance(node, ast.Name) and node.id in _WORDS:
        return _WORDS[node.id]
    return ast.literal_eval(node)


def _parsed(text: str) -> tuple[Algorithm, str]:
    """`l1`, `module:Class` or `file.py:value`, each perhaps with `(option=value, ...)`."""
    call = _CALL.fullmatch(text.rstrip())
    name = call[1] if call else text
    if name in BUILT_IN:
        algorithm, origin = BUILT_IN[name].algorithm, name
    elif ":" in name:
        algorithm, origin = _given(import_learner(name))
        if _is_value(origin) or "(" in origin:
            origin = re.sub(r"(.*[/\\])?(.*)\.py:", r"\2:", name)
    elif "," in name:
        raise bad_option(f"{text!r} is several algorithms: repeat --algo, or pass a list")
    else:
        hint = did_you_mean(name, BUILT_IN)
        known = f"choose from {', '.join(BUILT_IN)}, or give module:Class"
        raise bad_option(f"unknown algorithm {name!r}; {hint + ' Or ' if hint else ''}{known}")
    options = _options(name, call[2]) if call and call[2] else {}
    return algorithm.with_options(name, options), _call_text(origin, options)


def _options(name: str, brackets: str) -> dict[str, object]:
    try:
        call = ast.parse(f"f{brackets}", mode="eval").body
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        call = ast.Constant(None)
    if isinstance(call, ast.Call) and isinstance(call.func, ast.Name) and not call.args:
        options = {str(each.arg): literal(ast.unparse(each.value)) for each in call.keywords}
        if len(options) == len(call.keywords) and all(each.arg for each in call.keywords):
            return options
    raise bad_option(
        f"expected {name}(option=value, ...) with each option once, not {name}{brackets}"
    )


def _given(choice: object) -> tuple[Algorithm, str]:
    """The learner of a Python object, and the text that `--algo` would take for it, if any does."""
    options: dict[str, object] = {}
    if isinstance(choice, partial) and not choice.args:
        options, choice = choice.keywords, choice.func
    if isinstance(choice, Algorithm):
        return choice, _described(choice)
    if not isinstance(choice, type):
        raise bad_option(
            f"an algorithm is a name, a class or a value such as UCRL(...), and {choice!r} is none"
        )
    if issubclass(choice, Algorithm):
        return _given(choice(**options))
    algorithm = StepLearner(choice).with_options(choice.__name__, options)
    if is_ours(choice):
        return _given(algorithm)
    return algorithm, _call_text(f"{choice.__module__}:{choice.__qualname__}", options)


def _described(algorithm: Algorithm) -> str:
    """As the built-in learner from which the fewest options differ, if one is of its kind."""
    options, calls = algorithm.options(), []
    for name, (other, *_) in BUILT_IN.items():
        if other.parameters().keys() == options.keys():
            changed = {
                key: value for key, value in options.items() if other.options()[key] != value
            }
            same = other.with_options(name, changed)
            if _parts(same) == _parts(algorithm):
                calls.append((len(changed), _call_text(name, changed)))
    return min(calls)[1] if calls else f"<{_constructor_text(algorithm)}>"


def _parts(algorithm: Algorithm) -> object:
    return (algorithm.kind,) if isinstance(algorithm, StepLearner) else algorithm


def _constructor_text(value: Any) -> str:
    """Such as `UCRL(L1Ball(radius), growth=0.5)`, without the defaults."""
    if isinstance(value, partial):
        return _call_text(plain_function(value).__name__, value.keywords)
    if not has(type(value)):
        return str(getattr(value, "__name__", None) or repr(value))
    words = []
    for number, field in enumerate(type(value).__attrs_attrs__):
        part = getattr(value, field.name)
        if part != field.default:
            is_first = number == 0 and not isinstance(part, int | float)
            words.append(f"{field.name}=" * (not is_first) + _constructor_text(part))
    return f"{type(value).__name__}({', '.join(words)})"


def _call_text(name: str, options: Mapping[str, object]) -> str:
    texts = (f"{key}={' '.join(repr(value).split())}" for key, value in options.items())
    return f"{name}({', '.join(texts)})" if options else name


def _is_value(origin: str) -> bool:
    return ":" not in origin.partition("(")[0]


def _short(origin: str) -> str:
    """Without a class's module, or the brackets round a value that has no name."""
    return origin[1:-1] if origin.startswith("<") else re.sub(r"^[\w.]+:([\w.<>]*\.)?", "", origin)


def _title(name: str, origin: str) -> str:
    if name == origin and name in BUILT_IN:
        return BUILT_IN[name].title
    return re.sub(r"^.*/(?=[^/]*\.py:)", "", name)


def _is_plain(name: str) -> bool:
    """Whether it stays itself in a CSV cell, and is no formula to a spreadsheet."""
    return name.isprintable() and name == name.strip() and name[:1] not in "=+-@"


def _digest(algorithm: Algorithm) -> str | None:
    """Of the user's own code in it, if it has any."""
    if isinstance(algorithm, StepLearner):
        kind, given = algorithm.kind, algorithm.given
        code = (kind, given) if given else kind
        return None if is_ours(kind) else code_digest(code, kind.__module__)
    if not _described(algorithm).startswith("<"):
        return None
    fields = asdict(algorithm)  # type: ignore[arg-type]
    parts = type(algorithm), _constructor_text(algorithm), fields
    return code_digest(parts, "" if is_ours(type(algorithm)) else type(algorithm).__module__)
