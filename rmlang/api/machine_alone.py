"""A spec's machine apart from its world, as `expand`, `diff` and `simulate --labels` use it."""

import os
from itertools import cycle, islice
from pathlib import Path
from typing import TYPE_CHECKING

from rmlang.api.machine import Machine
from rmlang.api.spec import Spec
from rmlang.files import shipped_specs
from rmlang.logic.clashes import clashes

if TYPE_CHECKING:
    from rmlang.verify.simulation import SimulatedStep


def checked_machine(spec: Spec) -> Machine:
    """The spec's machine, unless its edges clash on a label set that its world can produce."""
    if spec.has_world and clashes(spec.machine._ir):
        spec.compile()  # Building the product reports such a clash.
    return spec.machine


def expanded_spec(spec: Spec, folder: Path | None) -> str:
    """The text of a spec with the explicit machine, to be saved in `folder`, or anywhere."""
    from rmlang.verify.rewards import reads_world, rewards_of

    machine = checked_machine(spec)
    text = machine.expand()
    if spec._ir.objective:
        text = f"objective {spec._ir.objective}\n\n{text}"
    if not any(map(reads_world, rewards_of(machine._ir))):
        return text
    path = spec.inputs[0].resolve()
    if path in map(Path.resolve, shipped_specs().values()):
        path = Path(path.stem)  # By its name, it is found wherever rmlang is installed.
    elif folder:
        path = Path(os.path.relpath(path, folder.resolve()))
    lines = ["# The rewards read the world, so it is imported.", f'import "{path.as_posix()}"']
    lines += [f"param {name} = {value}" for name, value in spec._ir.overrides.items()]
    return "\n".join([*lines, "", text])


def simulate_labels(
    spec: Spec, labels: list[list[str]], steps: int | None, seed: int
) -> "list[SimulatedStep]":
    """The machine's steps on label sets, which repeat up to `steps`.

    The sets may also hold labels of the world that the machine does not read.
    """
    from rmlang.verify.simulation import simulate_machine
    from rmlang.verify.stepping import Stepper

    stepper = Stepper(checked_machine(spec)._ir, spec._ir.world)
    return simulate_machine(stepper, islice(cycle(labels), steps or len(labels)), seed)
