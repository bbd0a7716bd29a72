"""The arguments that several commands share."""

from collections.abc import Callable
from functools import wraps
from pathlib import Path
from typing import Any

import click

from rmlang.cli.printing import show_diagnostics

Command = Callable[..., None]
Decorator = Callable[[Command], Command]

json_option = click.option("--json", "as_json", is_flag=True, help="Print JSON instead.")


def output_option(metavar: str, help: str = "Write it there instead of printing it.") -> Decorator:
    path = click.Path(dir_okay=False, readable=False, path_type=Path)
    return click.option("-o", "--output", metavar=metavar, type=path, help=help)


def assignments_option(*names: str, help: str) -> Decorator:
    """An option that may be repeated, and gives a dict."""
    return click.option(
        *names, metavar="NAME=VALUE", multiple=True, callback=split_assignments, help=help
    )


def split_assignments(_context: object, _option: object, values: tuple[str, ...]) -> dict[str, str]:
    pairs = [value.partition("=") for value in values]
    for name, sign, _ in pairs:
        if not (name and sign):
            raise click.BadParameter(f"expected NAME=VALUE, not {name + sign!r}")
    return {name.strip(): text for name, _, text in pairs}


def loading_options(command: Command) -> Command:
    """Adds the options that say how to load a spec, and passes them in the dict `loading`."""

    @assignments_option("-p", "--param", "params", help="Set a param of the spec.")
    @click.option("--world", metavar="NAME", help="The world, if several.")
    @click.option("--machine", metavar="NAME", help="The machine, if several.")
    @click.option(
        "--objective", metavar="TEXT",
        help='Replace the spec\'s objective: average, total or "discounted 0.9".',
    )  # fmt: skip
    @wraps(command)
    def gathered(**rest: Any) -> None:
        loading = {name: rest.pop(name) for name in ("params", "world", "machine", "objective")}
        command(loading=loading, **rest)

    return gathered


def spec_argument(command: Command) -> Command:
    """Adds SPEC and its options, and passes the loaded spec as the first argument."""

    @click.argument("spec")
    @loading_options
    @wraps(command)
    def with_spec(spec: str, loading: dict[str, Any], **rest: Any) -> None:
        from rmlang.api.spec import load

        loaded = load(spec, **loading)
        show_diagnostics(loaded.warnings)
        command(loaded, **rest)

    return with_spec
