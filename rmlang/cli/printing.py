"""Printing: results go to stdout, and progress and diagnostics to stderr."""

import json
import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

import click

from rmlang.diagnostics import Diagnostic
from rmlang.files import MACHINE, FileKind, write_atomically
from rmlang.tables import Table


def show_diagnostics(diagnostics: Iterable[Diagnostic]) -> None:
    rendered = [diagnostic.render(colour=sys.stderr.isatty()) for diagnostic in diagnostics]
    if rendered:
        click.echo("\n\n".join(rendered), err=True)


def show_json(value: object) -> None:
    """Prints JSON in ASCII, with escapes, so that it reads the same in any encoding."""
    click.echo(json.dumps(value, indent=2, allow_nan=False))


def show_table(table: Table) -> None:
    title, _, body = table.text().partition("\n")
    click.echo(f"{click.style(title, bold=True)}\n{body}")


def show_or_save(
    text: str, output: Path | None, inputs: Iterable[str | Path], kind: FileKind = MACHINE
) -> None:
    if output is None:
        click.echo(text, nl=False)
        return
    with write_atomically(output, inputs, kind) as file:
        file.write(text.encode())
    click.echo(f"Wrote {output}", err=True)


@contextmanager
def progress_bar(title: str) -> Iterator[Callable[[int, int], None]]:
    """Yields `report(done, total)`. The bar shows only on a terminal, and leaves no trace."""
    if not sys.stderr.isatty():
        yield lambda done, total: None
        return
    from rich.console import Console
    from rich.progress import Progress

    with Progress(console=Console(stderr=True), transient=True) as progress:
        bar = progress.add_task(title, total=None)
        yield lambda done, total: progress.update(bar, completed=done, total=total)
