"""The arguments that several commands share."""

from collections.abc import Callable
from functools import wraps
from typing import TYPE_CHECKING, Any

import click

from rmlang.cli.printing import show_diagnostics

if TYPE_CHECKING:
    from rmlang.api.spec import Spec

Command = Callable[..., None]

json_option = click.option("--json", "as_json", is_flag=True, help="Print JSON instead.")


def split_assignments(
    _context: click.Context, _option: click.Parameter, values: tuple[str, ...]
) -> dict[str, str]:
    pairs = [value.partition("=") for value in values]
    for name, sign, _ in pairs:
        if not (name and sign):
            raise click.BadParameter(f"expected NAME=VALUE, not {name + sign!r}")
    return {name.strip(): text for name, _, text in pairs}


def choice_options(command: Command) -> Command:
    """Adds `params`, `world`, `machine` and `objective`."""
    command = click.option(
        "--objective", metavar="TEXT",
        help='Replace the spec\'s objective: average, total or "discounted 0.9".',
    )(command)  # fmt: skip
    command = click.option("--machine", metavar="NAME", help="The machine, if several.")(command)
    command = click.option("--world", metavar="NAME", help="The world, if several.")(command)
    return click.option(
        "-p", "--param", "params", metavar="NAME=VALUE", multiple=True,
        callback=split_assignments, help="Set a param of the spec.",
    )(command)  # fmt: skip


def spec_argument(command: Command) -> Command:
    """Adds SPEC and its options, and passes the loaded spec as the first argument."""

    @click.argument("spec")
    @choice_options
    @wraps(command)
    def with_spec(
        spec: str,
        params: dict[str, str],
        world: str | None,
        machine: str | None,
        objective: str | None,
        **rest: Any,
    ) -> None:
        from rmlang.api.spec import load

        loaded: Spec = load(spec, params, world=world, machine=machine, objective=objective)
        show_diagnostics(loaded.warnings)
        command(loaded, **rest)

    return with_spec
