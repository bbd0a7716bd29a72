"""`rmlang new`"""

import shlex

import click

from rmlang.cli.starter import write_starter


@click.command("new")
@click.argument("name")
def command(name: str) -> None:
    """Write NAME.rm, a small commented spec to start from."""
    path = click.format_filename(write_starter(name))
    click.echo(f"Wrote {path}. Edit it, then try:")
    for step in ("check", "compile", "learn"):
        click.echo(f"  rmlang {step} {shlex.quote(path)}")
