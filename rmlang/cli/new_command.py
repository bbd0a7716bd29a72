"""`rmlang new`"""

import os
import shlex
from pathlib import Path

import click

from rmlang.diagnostics import error
from rmlang.files import write_atomically

STARTER = """\
# A courier fetches a parcel from the far end of a slippery corridor, and brings it home.

# A param is a constant that the command line can change: `-p length=8`.
param length = 4
param slip = 0.2
require length >= 2 and 0 <= slip < 1

# The world is what the agent observes and can do. It knows nothing of rewards.
world Corridor {
  var x: 0..length-1 = 0       # an integer that starts at 0; also `bool` and `{hall, lab}`
  actions back, forward

  # The first rule that matches applies. `x'` is the value of x after the step.
  on back { x' = max(x - 1, 0) }
  on forward {
    slip: stay
    else: x' = min(x + 1, length - 1)
  }

  # Labels are all that the machine sees. With the prime, these hold on arriving.
  label home = x' == 0
  label depot = x' == length - 1
}

# The machine remembers what has happened, and pays. Where no edge matches, it stays and pays 0.
machine Courier {
  states empty, loaded         # the first is the start
  final delivered              # entering it restarts the machine and the world

  empty -> loaded on depot
  loaded -> delivered on home reward 1
  # Instead of these states and edges, one line would do: goal sequence(depot, home) reward 1
}

# `rmlang check` runs the tests: a trace, a property of all traces, and the best average reward.
test "a delivery pays" {
  on home -> empty reward 0
  on depot -> loaded
  on home -> delivered reward 1
}
test "nothing is paid before the depot" { never reward > 0 before depot }
test "optimal gain" { gain 1 / ((length - 1) / (1 - slip) + length - 1) }
"""


@click.command("new")
@click.argument("name")
def command(name: str) -> None:
    """Write NAME.rm, a small commented spec to start from."""
    if not os.path.basename(name).removesuffix(".rm").strip("."):  # noqa: PTH119 (keeps a last /)
        hint = "try `rmlang new maze`"
        raise error("unwritable", f"`{name}` is not a name for a file", hint=hint)
    path = Path(name.removesuffix(".rm") + ".rm")
    if os.path.lexists(path):
        raise error("exists", f"{path} exists already, so it is not overwritten")
    with write_atomically(path) as file:
        file.write(STARTER.encode())
    shown = click.format_filename(path)
    click.echo(f"Wrote {shown}. Edit it, then try:")
    for step in ("check", "compile", "learn"):
        click.echo(f"  rmlang {step} {shlex.quote(shown)}")
