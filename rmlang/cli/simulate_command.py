"""`rmlang simulate`"""

import re
from typing import TYPE_CHECKING

import click

from rmlang.cli.model_warnings import showing_model_warnings
from rmlang.cli.options import json_option, spec_argument
from rmlang.cli.printing import show_json, show_table
from rmlang.limits import SIMULATED_STEPS
from rmlang.tables import Table

if TYPE_CHECKING:
    from rmlang.api.spec import Spec
    from rmlang.verify.simulation import SimulatedStep

_NAME = r"[^\s,\[\]]++(?:\[-?\d+\])*+"
_STEP = rf"{_NAME}|\[(?:[\s,]|{_NAME})*+\]"


def _label_sets(_context: object, _option: object, text: str | None) -> list[list[str]] | None:
    if text is None:
        return None
    if re.sub(rf"{_STEP}|[\s,]", "", text) or not re.search(_STEP, text):
        raise click.BadParameter(f"expected label sets such as a,[],[a,b], not {text!r}")
    return [re.findall(_NAME, step) for step in re.findall(_STEP, text)]


def _step_count(_context: object, _option: object, steps: float | None) -> object:
    if steps is not None and not (steps.is_integer() and 1 <= steps <= SIMULATED_STEPS.most):
        raise click.BadParameter(f"expected a whole number from 1 to {SIMULATED_STEPS.most:,}")
    return steps and int(steps)


@click.command("simulate")
@spec_argument
@click.option(
    "--steps", type=float, callback=_step_count, metavar="N",
    help="How many steps.  [default: 20, or as many as are given]",
)  # fmt: skip
@click.option(
    "--policy", type=click.Choice(["optimal", "random"]), help="Who acts.  [default: optimal]"
)
@click.option("--actions", metavar="A,B,...", help="Take these actions in turn.")
@click.option(
    "--labels", metavar="a,[],[a,b]", callback=_label_sets,
    help="Run the machine alone on these label sets, one a step.",
)  # fmt: skip
@click.option("--seed", type=click.IntRange(min=0), default=0, metavar="N", help="[default: 0]")
@json_option
def command(
    spec: "Spec",
    steps: int | None,
    policy: str | None,
    actions: str | None,
    labels: list[list[str]] | None,
    seed: int,
    as_json: bool,
) -> None:
    """Run a spec and show each step."""
    if sum(choice is not None for choice in (policy, actions, labels)) > 1:
        raise click.BadParameter("give only one of --policy, --actions and --labels")
    if labels is not None:
        from rmlang.api.machine_alone import simulate_labels

        run = simulate_labels(spec, labels, steps, seed)
    elif not spec.has_world:
        raise click.BadParameter("this spec has no world, so give its machine --labels a,[],[a,b]")
    else:
        names = None if actions is None else actions.replace(",", " ").split()
        model = spec.compile()
        with showing_model_warnings():
            run = model.simulate(steps, policy=policy or "optimal", actions=names, seed=seed)
    total = sum(step.reward for step in run)
    if as_json:
        show_json({"seed": seed, "total_reward": total, "steps": [s._asdict() for s in run]})
        return
    in_world = ["observation", "action", "arrival"] if labels is None else []
    header = ["step", *in_world, "labels", "machine state", "reward"]
    show_table(Table(header, [*map(_row, run)], "r" + "l" * (len(header) - 2) + "r"))
    click.echo(f"\nTotal reward {total:.6g}, or {total / len(run):.6g} a step.")


def _row(step: "SimulatedStep") -> list[str]:
    world = (step.observation, step.action, step.next_observation)
    state = step.state if step.next_state == step.state else f"{step.state} -> {step.next_state}"
    return [
        str(step.step),
        *(cell for cell in world if cell is not None),
        ", ".join(step.labels),
        f"{state} (final)" if step.final else state,
        f"{step.reward:.6g}",
    ]
