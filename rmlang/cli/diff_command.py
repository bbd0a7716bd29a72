"""`rmlang diff`"""

import re
import sys
from typing import TYPE_CHECKING, Any

import click
from attrs import evolve

from rmlang.cli.model_warnings import showing_model_warnings
from rmlang.cli.options import assignments_option, json_option
from rmlang.cli.printing import show_diagnostics, show_json, show_table
from rmlang.diagnostics import Diagnostic, RmlangError, error, without_middle
from rmlang.interop.icarte_dialects import DIALECTS
from rmlang.tables import Table

if TYPE_CHECKING:
    from rmlang.api.machine import Machine
    from rmlang.verify.difference import Difference

_MOST_STEPS_SHOWN = 30


@click.command("diff")
@click.argument("first", metavar="A")
@click.argument("second", metavar="B")
@assignments_option("-p", "--param", "params", help="Set a param in each spec that has it.")
@click.option("--world", metavar="NAME", help="The world of both specs, if they have several.")
@click.option("--dialect", type=click.Choice(list(DIALECTS)), help="How to read a task file.")
@json_option
def command(first: str, second: str, params: dict[str, str], as_json: bool, **how: Any) -> None:
    """Say whether two machines pay and end alike on every trace.

    A and B are each a spec, SPEC:MACHINE, or a task file (.txt). The status is 0 if they are
    alike, 1 if they differ, and 2 for a faulty input.
    """
    unused = set(params)
    one, other = (_machine(name, params, unused, **how) for name in (first, second))
    if unused:
        raise error("unknown-param", f"neither spec has a param `{min(unused)}`")
    found = one.difference(other)
    if as_json:
        show_json(_as_json(found))
    elif found:
        _show(found, first, second)
    else:
        promised = " that `exclusive` allows" if one.exclusive or other.exclusive else ""
        click.echo(f"{first} and {second} pay and end alike on every trace{promised}.")
    sys.exit(1 if found else 0)


def _machine(
    name: str, params: dict[str, str], unused: set[str], world: str | None, dialect: str | None
) -> "Machine":
    """The machine that an argument names. The params of its spec are taken out of `unused`."""
    from rmlang.api.machine import Machine
    from rmlang.api.machine_alone import checked_machine
    from rmlang.api.spec import load

    if name.lower().endswith(".txt"):
        with showing_model_warnings():
            return Machine.from_task_file(name, dialect)
    chosen = re.fullmatch(r"(.+):(\w+)", name)
    path, machine = chosen.groups() if chosen else (name, None)
    try:
        spec = load(path, world=world, machine=machine)
    except RmlangError as fault:
        raise RmlangError([_with_own_hint(found, path) for found in fault.diagnostics]) from None
    if own := {key: value for key, value in params.items() if key in spec.params}:
        spec = spec.with_params(own)
        unused.difference_update(own)
    show_diagnostics(spec.warnings)
    return checked_machine(spec)


def _with_own_hint(diagnostic: Diagnostic, path: str) -> Diagnostic:
    """Rewrites a hint about `--machine`, which this command lacks as it has two to choose."""
    hint = diagnostic.hint and diagnostic.hint.replace("--machine ", f"{path}:")
    return evolve(diagnostic, hint=hint)


def _as_json(found: "Difference | None") -> dict[str, object]:
    return {
        "alike": found is None,
        "trace": found and found.trace,
        "first": found and [step._asdict() for step in found.first],
        "second": found and [step._asdict() for step in found.second],
        "observation": found and found.observation,
        "action": found and found.action,
    }


def _show(found: "Difference", first: str, second: str) -> None:
    from rmlang.logic.printing import label_set_text

    rows = [[str(number), label_set_text(labels)] for number, labels in enumerate(found.trace, 1)]
    for steps in found.first, found.second:
        for row, step in zip(rows, steps, strict=True):
            row += step.next_state + " (final)" * step.final, step.reward
    rows = without_middle(rows, _MOST_STEPS_SHOWN, lambda _: ["...", "", "", "", "", ""])
    click.echo(f"{first} and {second} differ. A shortest trace:\n")
    show_table(Table(["step", "labels", first, "reward", second, "reward"], rows, "rllrlr"))
    click.echo(f"\n{found}")
