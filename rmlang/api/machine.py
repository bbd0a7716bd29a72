"""A reward machine, with or without a world."""

import os
import warnings
from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING

from rmlang.ir import machine as ir

if TYPE_CHECKING:
    from rmlang.verify.simulation import SimulatedStep
    from rmlang.viz.rendering import Drawing


class Machine:
    """The machine of a spec, or of a task file. Loops, params and goals are resolved."""

    def __init__(self, machine: ir.Machine) -> None:
        self._ir = machine

    @classmethod
    def from_task_file(cls, path: str | os.PathLike[str], dialect: str | None = None) -> "Machine":
        """Reads one of Toro Icarte's task files, and warns of what it decided for the file.

        Where no edge matches, the dialects `icarte` and `corazza` end the episode, while `li`,
        `advisorl` and `neary` stay. The default is `icarte`, unless the file's form shows another.
        It also warns where the project's own code would run the file differently.
        """
        from rmlang.files import read_source
        from rmlang.interop.icarte import import_task

        imported = import_task(read_source(Path(path)), dialect)
        for warning in imported.warnings:
            warnings.warn(warning.render(), stacklevel=2)
        return cls(imported.machine)

    @property
    def name(self) -> str:
        return self._ir.name

    @property
    def states(self) -> tuple[str, ...]:
        """The states that are not final. The first is the start."""
        return self._ir.states

    @property
    def finals(self) -> tuple[str, ...]:
        return self._ir.finals

    @property
    def labels(self) -> tuple[str, ...]:
        return self._ir.labels

    def expand(self) -> str:
        """The machine as `.rm` text, with explicit states and edges."""
        from rmlang.logic.expansion import expanded_text

        return expanded_text(self._ir)

    def simulate(
        self, labels: Iterable[Iterable[str] | str], *, seed: int = 0
    ) -> "list[SimulatedStep]":
        """Feeds the machine one label set a step, as in `["a", [], ["a", "b"], {"a": False}]`."""
        from rmlang.verify.simulation import simulate_machine
        from rmlang.verify.stepping import Stepper

        return simulate_machine(Stepper(self._ir), labels, seed)

    def draw(self) -> "Drawing":
        from rmlang.viz.machine_graph import machine_graph

        return machine_graph(self._ir)

    def _repr_svg_(self) -> str | None:
        from rmlang.viz.drawing import preview

        return preview(self.draw)

    def __repr__(self) -> str:
        counts = f"{len(self.states)} states, {len(self.finals)} final, {len(self._ir.edges)} edges"
        return f"<Machine {self.name}: {counts}>"
