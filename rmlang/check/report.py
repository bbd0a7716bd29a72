"""Collecting diagnostics, so that checking goes on after an error and says each thing once."""

from collections.abc import Callable
from typing import Generic, TypeVar

from rmlang import limits
from rmlang.diagnostics import Diagnostic, RmlangError, Span, error
from rmlang.syntax.tree import Node

T = TypeVar("T")


class AlreadyReported(Exception):
    """What is being checked rests on something whose error is in the report."""


class Abandoned(Exception):
    """Checking cannot go on; the report says why."""


class Report:
    """The diagnostics that checking has found so far.

    `with report:` records the error of its body, if there is one, and carries on after it.
    """

    def __init__(self) -> None:
        # A loop meets one mistake many times, so only the first of each code and place is kept.
        self._found: dict[tuple[str, Span | str], Diagnostic] = {}
        self.failed = False
        self.definitions: dict[object, Node] = {}  # being checked, each with its first use

    def __enter__(self) -> None:
        return None

    def __exit__(self, kind: type | None, fault: BaseException | None, traceback: object) -> bool:
        if isinstance(fault, RmlangError):
            self.add(*fault.diagnostics)
        return isinstance(fault, RmlangError | AlreadyReported)

    def add(self, *diagnostics: Diagnostic) -> None:
        for found in diagnostics:
            self._found.setdefault((found.code, found.span or found.message), found)
            self.failed |= found.severity == "error"
            if found.code == "limit" or (self.failed and len(self._found) >= limits.ERRORS_SHOWN):
                raise Abandoned

    def stop_if_failed(self) -> None:
        if self.failed:
            raise Abandoned

    def diagnostics(self) -> tuple[Diagnostic, ...]:
        """All that was found, in the order of the text, file by file."""
        files: dict[str, int] = {}

        def place(diagnostic: Diagnostic) -> tuple[int, int]:
            span = diagnostic.span
            return (files.setdefault(span.source.name, len(files)), span.start) if span else (-1, 0)

        return tuple(sorted(self._found.values(), key=place))


class Lazy(Generic[T]):
    """A definition that is checked when first used, so that definitions may come in any order."""

    __slots__ = ("_compute", "_report", "_value")

    def __init__(self, report: Report, compute: Callable[[], T]) -> None:
        self._report = report
        self._compute: Callable[[], T] | None = compute  # None once it has run
        self._value: T | None = None

    @property
    def is_running(self) -> bool:
        return self in self._report.definitions

    def get(self, use: Node) -> T:
        running = self._report.definitions
        if self in running:
            since = list(running.values())[list(running).index(self) + 1 :]
            witness = " uses ".join(f"`{name.span.text}`" for name in (use, *since, use))
            message = f"`{use.span.text}` is defined in terms of itself"
            raise error("circular", message, use.span, witness=witness)
        if self._compute:
            running[self] = use
            with self._report:
                self._value = self._compute()
            del running[self]
            self._compute = None
        if self._value is None:
            raise AlreadyReported
        return self._value
