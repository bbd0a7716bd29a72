"""A reward machine, with or without a world."""

import os
from collections.abc import Iterable
from functools import cache, cached_property, partial
from pathlib import Path
from typing import TYPE_CHECKING

from rmlang.api.model_warning import warn_of
from rmlang.diagnostics import error
from rmlang.files import read_source
from rmlang.ir import machine as ir
from rmlang.ir.world import World

if TYPE_CHECKING:
    from numpy.random import Generator

    from rmlang.verify.difference import Difference
    from rmlang.verify.machine_steps import MachineEdge, MachineStep, NamedSteps, Outcome
    from rmlang.verify.simulation import SimulatedStep
    from rmlang.viz.rendering import Drawing


class Machine:
    """The machine of a spec, or of a task file. Loops, params and goals are resolved."""

    def __init__(self, machine: ir.Machine, world: World | None = None) -> None:
        self._ir = machine
        self._world = world  # of its spec, which its rewards may read

    @classmethod
    def from_task_file(cls, path: str | os.PathLike[str], dialect: str | None = None) -> "Machine":
        """Reads one of Toro Icarte's task files, and warns of what it decided for the file.

        Where no edge matches, the dialects `icarte` and `corazza` end the episode, while `li`,
        `advisorl` and `neary` stay. The default is `icarte`, unless the file's form shows another.
        It also warns where the project's own code would run the file differently.
        """
        from rmlang.interop.icarte import import_task

        imported = import_task(read_source(Path(path)), dialect)
        warn_of(imported.warnings)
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

    @property
    def exclusive(self) -> tuple[tuple[str, ...], ...]:
        """The groups of labels of which at most one holds on any step."""
        return self._ir.exclusive

    @cached_property
    def edges(self) -> "tuple[MachineEdge, ...]":
        """Every way to move or be paid. The guards of a state's edges do not overlap.

        `any`, `otherwise` and `always` are resolved. An edge with chances appears once for each
        outcome. Where no edge matches, the machine stays and pays 0.
        """
        from rmlang.verify.machine_steps import resolved_edges

        return resolved_edges(self._ir)

    def step(
        self, state: str, labels: Iterable[str] | str, rng: "Generator | None" = None
    ) -> "MachineStep":
        """The next state, the reward, and whether that state is final.

        A step with chances or a random reward is drawn with `rng`, and is refused without it.
        """
        return self._steps.step(state, labels, rng)

    def outcomes(self, state: str, labels: Iterable[str] | str) -> "list[Outcome]":
        """All that a step can do, each with its chance and its mean reward."""
        return self._steps.outcomes(state, labels)

    @cached_property
    def _steps(self) -> "NamedSteps":
        from rmlang.verify.machine_steps import NamedSteps

        return NamedSteps(self._ir, self._world)

    def difference(self, other: "Machine") -> "Difference | None":
        """A shortest trace on which the two pay or end differently, or None if there is none."""
        from rmlang.model.explore import build_world
        from rmlang.verify.difference import difference

        if not isinstance(other, Machine):
            message = f"expected a machine to compare with, not {other!r}"
            raise error("bad-option", message, hint="a spec's is `spec.machine`")
        build = cache(build_world)
        one, another = (partial(build, m._world) if m._world else None for m in (self, other))
        return difference(self._ir, other._ir, (one, another))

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

    def draw(self, *, unfolded: bool = False) -> "Drawing":
        """A drawing of the machine as it is written, or `unfolded` with a node for each state."""
        from rmlang.viz.machine_graph import machine_graph

        return machine_graph(self._ir, unfolded)

    def _repr_svg_(self) -> str | None:
        from rmlang.viz.drawing import preview

        return preview(self.draw)

    def __repr__(self) -> str:
        counts = f"{len(self.states)} states, {len(self.finals)} final, {len(self._ir.edges)} edges"
        return f"<Machine {self.name}: {counts}>"
