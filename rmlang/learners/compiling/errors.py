"""Saying briefly why a user's code cannot be compiled."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from types import CodeType

from rmlang.diagnostics import error
from rmlang.learners.compiling.user_code import line_span

_PLACE = re.compile(r'(?:File "|Raised from )(.+?)(?:", line | \()(\d+)[:)]')
_UNSUPPORTED = "`{}` is not supported in compiled code"
_NOT_HELD = (
    "`__init__` must set `{}` to a number, text, array or object, "
    "or to a tuple, or a list or plain dict that is not empty and has items of one type"
)
# The first of these that numba's message matches gives the cause.
_CAUSES = {
    r"Refused: (.+)": "{}",
    r"(?:>>> \w+\(|parameters \(|of type )Record\(label_count": (
        "of `step.labels`, compiled code has only `name in step.labels` and `len`"
    ),
    r"Untyped global name 'super'|LOAD_SUPER_ATTR": (
        "in place of `super().method(...)`, write `Base.method(self, ...)`"
    ),
    r"Untyped global name '(\w+)': .* <class 'dict'>|variable '(\w+)' in globals": (
        "the global `{}{}` must be a number, a tuple or an array"
    ),
    r"IMPORT_NAME": "an `import` must be outside the function",
    r"Untyped global name '(\w+)'": _UNSUPPORTED,
    r"Unknown attribute '(\w+)' of type Module": _UNSUPPORTED,
    r"Use of unsupported NumPy function '([\w.]+)'": _UNSUPPORTED,
    r"Unknown attribute '(\w+)' of type rmlang\.[\w.]+stand_ins": _UNSUPPORTED,
    r"Unknown attribute '(\w+)' of type rmlang\.": _NOT_HELD,
    r"Cannot resolve setattr: \(rmlang\..*\)\.(\w+) =": _NOT_HELD,
    r"Unknown attribute '(\w+)' of type (\w+)": "`{}` of `{}` is not supported in compiled code",
    r"NameError: (name '\w+' is not defined)": "{}",
    r"Cannot unify (.+?) and (.+?) for '(\w+)": "`{2}` is of two types, {0} and {1}",
    r"Can't unify return type": "it returns values of different types",
    r">>> _cast\(float64, class\(int64\)\)": (
        "a list or dict of integers is given a fraction, so begin it with floats such as 0.0"
    ),
    r">>> \w+\((?!rmlang\.).*\bnone[,)]|Cannot cast \S+ to none": (
        "a value is None here, and an attribute keeps the type that `__init__` gave it"
    ),
    r"Cannot cast (\w+).*? to (\w+)": "a value of type {1} is replaced by one of type {0}",
    r">>> (\w+)\((?!rmlang\.)(.*)\)": "`{}` does not take ({}) in compiled code",
}


@contextmanager
def short_compile_errors(name: str, code: CodeType, hint: str) -> Iterator[None]:
    """Turns numba's long errors into one cause, at the user's innermost line or at `code`."""
    from numba.core.errors import NumbaError, UnsupportedBytecodeError

    try:
        yield
    except (NumbaError, UnsupportedBytecodeError) as fault:
        text = re.sub(r"\x1b\[\d+m", "", str(fault))
        spans = (line_span(file, int(line)) for file, line in _PLACE.findall(text))
        span = next((s for s in spans if s and not _is_library(s.source.name)), None)
        span = span or line_span(code.co_filename, code.co_firstlineno)
        message = f"{name} cannot be compiled: {_cause(text)[:200]}"
        raise error("cannot-compile", message, span, hint=hint) from None


def _is_library(file: str) -> bool:
    return bool(re.search(r"(^|[/\\])(numba|rmlang[/\\](learners|simulation))[/\\]", file))


def _cause(text: str) -> str:
    for pattern, cause in _CAUSES.items():
        if found := re.findall(pattern, text):
            return cause.format(*found[-1] if isinstance(found[-1], tuple) else [found[-1]])
    lines = (line.strip() for line in text.splitlines())
    return next((line for line in lines if line and not line.startswith("Failed in")), "")
