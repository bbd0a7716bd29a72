"""Places in source text, and messages about them as data."""

import unicodedata
from collections.abc import Callable, Iterable, Sequence
from typing import Any, Literal, TypeVar

from attrs import evolve, field, frozen

T = TypeVar("T")

BAD_OPTION = "bad-option"
_LINE_WIDTH = 120
_STYLES = {"error": "1;31", "warning": "1;33", "note": "36", "cause": "1", "margin": "2"}
_UNSEEN = ("Cc", "Cf", "Cs", "Zl", "Zp")


@frozen
class Source:
    """A named text. Its line ends are `\\n`."""

    name: str
    text: str = field(repr=False)


@frozen
class Span:
    """The characters `start` to `end` (exclusive) of a source."""

    source: Source
    start: int
    end: int

    @property
    def line(self) -> int:
        return self.source.text.count("\n", 0, self.start) + 1

    @property
    def column(self) -> int:
        return self.start - self.source.text.rfind("\n", 0, self.start)

    @property
    def place(self) -> str:
        return f"{self.source.name}:{self.line}:{self.column}"

    @property
    def text(self) -> str:
        return self.source.text[self.start : self.end]


@frozen
class Note:
    """A second place that bears on a diagnostic."""

    span: Span
    message: str


@frozen
class Diagnostic:
    """One mistake. `code` names its kind in kebab case, and `message` gives its cause."""

    code: str
    message: str
    span: Span | None = None
    notes: tuple[Note, ...] = field(default=(), kw_only=True)
    witness: str | None = field(default=None, kw_only=True)
    hint: str | None = field(default=None, kw_only=True)
    severity: Literal["error", "warning"] = field(default="error", kw_only=True)

    def render(self, colour: bool = False) -> str:
        """The place and the cause, the source underlined, then the witness and the hint."""

        def paint(text: str, style: str) -> str:
            return f"\x1b[{_STYLES[style]}m{text}\x1b[0m" if colour else text

        marks: list[tuple[Span, str, str, str]]
        marks = [(self.span, "^", "", self.severity)] if self.span else []
        marks += [(note.span, "-", note.message, "note") for note in self.notes]
        home = self.span and self.span.source
        marks.sort(key=lambda mark: (mark[0].source != home, mark[0].start))
        margin = " " * max((len(str(span.line)) for span, *_ in marks), default=0)
        place = _visible(f"{self.span.place}: ") if self.span else ""
        cause = paint(_visible(self.message), "cause")
        lines = [f"{place}{paint(self.severity, self.severity)}: {cause}"]
        shown = (home, "")
        for span, sign, message, style in marks:
            if span.source != shown[0]:
                lines.append(paint(f"{margin} in {_visible(span.place)}", "margin"))
            text, column, width = _excerpt(span)
            numbered = f"{paint(f'{span.line:>{len(margin) + 1}} |', 'margin')} {text}".rstrip()
            if shown != (span.source, numbered):
                lines.append(numbered)
            shown = (span.source, numbered)
            underline = paint(f"{sign * width} {_visible(message)}".rstrip(), style)
            lines.append(f"{paint(f' {margin} |', 'margin')} {' ' * column}{underline}")
        for title, advice in (("witness", self.witness), ("hint", self.hint)):
            if advice:
                indented = _visible(advice).replace("\n", "\n    ")
                lines.append(f"  {paint(title, 'note')}: {indented}")
        return "\n".join(lines)

    def as_json(self) -> dict[str, Any]:
        """Its fields. Lines and columns count characters from 1, and the end is exclusive."""
        return {
            "severity": self.severity,
            "code": self.code,
            "message": self.message,
            **_place_as_json(self.span),
            "notes": [{"message": n.message, **_place_as_json(n.span)} for n in self.notes],
            "witness": self.witness,
            "hint": self.hint,
        }


def _place_as_json(span: Span | None) -> dict[str, Any]:
    keys = ("file", "line", "column", "end_line", "end_column")
    if span is None:
        return dict.fromkeys(keys)
    end = Span(span.source, span.end, span.end)
    values = span.source.name, span.line, span.column, end.line, end.column
    return dict(zip(keys, values, strict=True))


def _visible(text: str) -> str:
    """Text that cannot steer a terminal."""
    return "".join(
        c if c in "\n\t" or unicodedata.category(c) not in _UNSEEN else "\ufffd" for c in text
    )


def _excerpt(span: Span) -> tuple[str, int, int]:
    """The first line of a span, cut if long, with the column and the width to underline."""
    from rich.cells import cell_len

    text = span.source.text
    line_start = span.start - span.column + 1
    line_end = text.find("\n", span.start)
    line_end = len(text) if line_end < 0 else line_end
    start = line_start if span.start - line_start <= _LINE_WIDTH - 20 else span.start - 40
    end = min(line_end, start + _LINE_WIDTH)

    def up_to(position: int) -> str:
        return ("..." * (start > line_start) + _visible(text[start:position])).expandtabs(4)

    column = cell_len(up_to(span.start))
    width = cell_len(up_to(min(span.end, end))) - column
    return up_to(end) + "..." * (end < line_end), column, max(width, 1)


class RmlangError(Exception):
    """A faulty input, with every diagnostic found."""

    def __init__(self, diagnostics: Iterable[Diagnostic]) -> None:
        self.diagnostics = tuple(diagnostics)
        super().__init__(self.diagnostics)

    def __str__(self) -> str:
        return "\n\n".join(diagnostic.render() for diagnostic in self.diagnostics)

    def amended(self, **changes: Any) -> "RmlangError":
        """The same error, with other fields in its first diagnostic."""
        return RmlangError([evolve(self.diagnostics[0], **changes), *self.diagnostics[1:]])


def error(
    code: str,
    message: str,
    span: Span | None = None,
    *,
    note: tuple[Span | None, str] = (None, ""),
    witness: str | None = None,
    hint: str | None = None,
) -> RmlangError:
    """An exception that holds one diagnostic. A `note` is shown if it has a place of its own."""
    notes = (Note(note[0], note[1]),) if note[0] and note[0] != span else ()
    return RmlangError([Diagnostic(code, message, span, notes=notes, witness=witness, hint=hint)])


def warning(code: str, message: str, span: Span | None, **details: Any) -> Diagnostic:
    """A warning, with the details that `error` takes."""
    return evolve(error(code, message, span, **details).diagnostics[0], severity="warning")


def bad_option(message: str) -> RmlangError:
    """A fault in the arguments of a call, which the commands show as one line."""
    return error(BAD_OPTION, message)


def did_you_mean(name: str, known: Iterable[str]) -> str | None:
    """A hint with the known name nearest to a mistyped one, if any is near enough."""
    from difflib import SequenceMatcher, get_close_matches

    typed = name.casefold()[:100]
    spellings = {other.casefold(): other for other in known if other != name}
    for guess in get_close_matches(typed, spellings, n=5, cutoff=0.5):
        shorter, longer = sorted((typed, guess), key=len)
        is_abbreviation = len(shorter) > 2 and longer.startswith(shorter)
        # Unrelated words often share half their letters, but a slip seldom changes the first.
        is_like = typed[:1] == guess[:1] and len(longer) - len(shorter) < 2
        least = 0.75 if not is_like else 0.6 if len(longer) > 2 else 0.5
        if is_abbreviation or SequenceMatcher(None, guess, typed).ratio() >= least:
            return f"did you mean `{spellings[guess]}`?"
    return None


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"


def without_middle(steps: Sequence[T], most: int, gap: Callable[[int], T]) -> list[T]:
    """The two ends of a long path or trace, around `gap(how many are left out)`."""
    half, hidden = most // 2, len(steps) - most
    return [*steps[:half], gap(hidden), *steps[-half:]] if hidden > 1 else list(steps)


def spell_list(items: Sequence[str], conjunction: str = "and", most: int = 8) -> str:
    """Such as "a, b and c"."""
    if len(items) > most:
        return f"{', '.join(items[:most])} {conjunction} more"
    return f" {conjunction} ".join(filter(None, (", ".join(items[:-1]), *items[-1:])))


def spell_names(names: Iterable[str], conjunction: str = "and", most: int = 8) -> str:
    """Such as "`a`, `b` and `c`"."""
    return spell_list([f"`{name}`" for name in names], conjunction, most)
