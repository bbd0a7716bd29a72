"""A world paired with a machine, and its exact figures."""

import os
from collections.abc import Callable, Mapping, Sequence
from copy import deepcopy
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
from attrs import evolve

from rmlang.analysis.connectivity import Connectivity, connectivity
from rmlang.analysis.gain import IMPRECISE, Solution, imprecise, solve_task
from rmlang.api.machine import Machine
from rmlang.api.model_warning import warn_of
from rmlang.api.world import World
from rmlang.arrays import Floats, Int64s
from rmlang.check.loader import load_objective
from rmlang.diagnostics import Diagnostic, RmlangError
from rmlang.experiments.options import DEFAULTS
from rmlang.files import NPZ, write_atomically
from rmlang.ir import spec as ir
from rmlang.ir.objective import AVERAGE, Objective
from rmlang.model.compose import build_task
from rmlang.objectives import Optimum
from rmlang.objectives.stated import solve_as_stated

if TYPE_CHECKING:
    from rmlang.analysis.diameters import Diameters
    from rmlang.analysis.summary import Absence
    from rmlang.analysis.tensors import Arrays
    from rmlang.api.results import Results
    from rmlang.experiments.entrants import Choices
    from rmlang.model.given_matrices import Layout
    from rmlang.verify.simulation import SimulatedStep
    from rmlang.viz.rendering import Drawing

Progress = Callable[[int, int], None]


class Model:
    """The product is built at once. Each figure is computed when first asked for, and kept."""

    def __init__(
        self, world: World, machine: Machine, *, objective: Objective | str | None = None
    ) -> None:
        if not (isinstance(world, World) and isinstance(machine, Machine)):
            given = f"{type(world).__name__} and {type(machine).__name__}"
            raise TypeError(f"a Model takes a World and a Machine, such as a spec's, not {given}")
        self.world, self.machine = world, machine
        self._stated = load_objective(objective)
        self._objective = self._stated or AVERAGE
        self._task = build_task(world._arrays, machine._ir)
        self._spec: ir.Spec | None = None
        self._attempt: Diameters | Absence | None = None
        self._feasible: Int64s | None = None

    @classmethod
    def from_arrays(
        cls,
        p: Any,
        rewards: Any,
        start: Any = None,
        *,
        layout: "Layout | None" = None,
        s_indices: Any = None,
        a_indices: Any = None,
        actions: Sequence[str] | None = None,
        name: str = "MDP",
        objective: Objective | str | None = None,
    ) -> "Model":
        """A plain MDP, from the P and R of MDPtoolbox, or the Q and R of QuantEcon.

        `p` is an array [a, s, s'] or [s, a, s'], or a list with one matrix [s, s'], dense or
        sparse, for each action. An array with S = A needs a `layout`: "action_first" or
        "state_first". `rewards` is over [s] or [s, a], where -inf marks an infeasible action, or is
        laid out as `p` is. With `s_indices` and `a_indices`, both have a row for each pair.

        `start` is a state or a distribution, and is uniform by default. States keep their numbers,
        so the optimal action in state s is `policy[0, s]`.
        """
        from rmlang.model.plain_mdp import plain_mdp

        mdp = plain_mdp(p, rewards, start, layout, (s_indices, a_indices), actions, name)
        model = cls(World(mdp.world), Machine(mdp.machine), objective=objective)
        model._feasible = mdp.feasible
        return model

    @cached_property
    def _optimum(self) -> Optimum:
        found = solve_as_stated(self._task, self._stated)
        return evolve(found, policy=self._made_feasible(found.policy))

    @cached_property
    def _solution(self) -> Solution:
        """Under average reward, whatever the objective."""
        is_average = self._objective == AVERAGE
        found = (is_average and self._optimum.average) or solve_task(self._task)
        return found._replace(policy=self._made_feasible(found.policy))

    def _made_feasible(self, policy: Int64s) -> Int64s:
        """An infeasible action ties with the one that it acts as, which is the one to name."""
        if self._feasible is None:
            return policy
        return self._feasible[self._task.product.states, policy]

    def _shown_solution(self, stacklevel: int = 3) -> Solution:
        """The solution, for a public method that shows it, whose caller gets the warnings."""
        warn_of(self.warnings, stacklevel)
        return self._solution

    @property
    def gain(self) -> float:
        """The optimal reward a step in the long run, averaged over the start."""
        return self._shown_solution().gain

    @property
    def bias(self) -> Floats:
        """An optimal bias [q, o], whose mean over the start is 0. NaN where unreachable."""
        if not self._solution.has_bias:
            raise imprecise("the optimal bias")
        return self._by_state(self._shown_solution().bias, np.nan)

    @property
    def policy(self) -> Int64s:
        """The index of an optimal action [q, o], or -1 where unreachable."""
        return self._by_state(self._shown_solution().policy, -1)

    @cached_property
    def connectivity(self) -> Connectivity:
        """`communicating`, `one_way` or `traps`."""
        return connectivity(self._task, self._solution)

    @cached_property
    def warnings(self) -> tuple[Diagnostic, ...]:
        """Those that solving finds, such as an optimal policy that never finishes."""
        return self._optimum.warnings

    def diameters(self, progress: Progress | None = None) -> "Diameters | None":
        """All diameters and bounds, however long they take; None where they are undefined.

        `progress` is called with the targets solved and the targets in all.
        """
        found = self._diameters(True, progress)
        return None if isinstance(found, str) else deepcopy(found)

    def summary(self, *, diameters: bool | None = None) -> dict[str, Any]:
        """What `rmlang compile --json` prints. Diameters are in it if quick or already known."""
        from rmlang.analysis.summary import summarise

        gain = self._shown_solution().gain
        return summarise(self._task, gain, self.connectivity, self._diameters(diameters))

    def tensors(self, *, sparse: bool = False, diameters: bool | None = None) -> "Arrays":
        """The arrays that `save` writes, by name. They are the caller's own to change."""
        arrays = self._arrays(sparse, diameters)
        warn_of(self.warnings, 2)
        return {name: array.copy() for name, array in arrays.items()}

    def save(
        self, path: str | os.PathLike[str], *, sparse: bool = False, diameters: bool | None = None
    ) -> None:
        """Writes the tensors to an `.npz` file."""
        self._save(path, sparse, diameters, None)
        warn_of(self.warnings, 2)

    def draw(self, view: str = "machine", where: Mapping[str, object] | None = None) -> "Drawing":
        """The `machine`, `world`, `product` or `policy`. `where` keeps some panels of a map."""
        from rmlang.viz.drawing import draw_task

        return draw_task(self._task, view, lambda: self._shown_solution(5).policy, where or {})

    def simulate(
        self,
        steps: int | None = None,
        *,
        policy: str = "optimal",
        actions: Sequence[str] | None = None,
        seed: int = 0,
    ) -> "list[SimulatedStep]":
        """A run under the `optimal` or a `random` policy, or under the given actions."""
        from rmlang.verify.simulation import simulate_task

        return simulate_task(
            self._task, lambda: self._shown_solution(6).policy, steps, policy, actions, seed
        )

    def to_prism(self) -> str:
        """The product in the PRISM language, which Storm reads too."""
        from rmlang.interop.prism import prism_text

        return prism_text(self._task)

    def learn(
        self,
        algorithms: "Choices" = "l1",
        *,
        steps: float = DEFAULTS.steps,
        runs: int = DEFAULTS.runs,
        seed: int = DEFAULTS.seed,
        delta: float = DEFAULTS.delta,
        unknown_rewards: bool = DEFAULTS.unknown_rewards,
        jobs: int | None = None,
        output: str | os.PathLike[str] | None = None,
        client: Any = None,
        progress: bool | Progress = False,
    ) -> "Results":
        """`rmlang.learn` on this model. Its params are fixed, so it takes no sweep."""
        from rmlang.api.results import learn

        return learn(
            self, algorithms, steps=steps, runs=runs, seed=seed, delta=delta,
            unknown_rewards=unknown_rewards, jobs=jobs, output=output, client=client,
            progress=progress,
        )  # fmt: skip

    def _by_state(self, values: Any, elsewhere: float) -> np.ndarray[Any, Any]:
        from rmlang.analysis.tensors import over_all_states

        spread: np.ndarray[Any, Any] = over_all_states(self._task, values, elsewhere)
        return spread.reshape(len(self._task.machine.states), -1)

    def _diameters(
        self, wanted: bool | None, progress: Progress | None = None
    ) -> "Diameters | Absence":
        if self.connectivity == "traps":
            return "traps"
        if wanted is False:
            return "not_asked"
        gave_up = isinstance(self._attempt, str) and self._attempt in ("slow", "imprecise")
        if self._attempt is None or (wanted and gave_up):
            from rmlang.analysis.diameters import diameters
            from rmlang.analysis.farthest import NotQuickError

            try:
                found = diameters(self._task, not wanted, progress or (lambda done, total: None))
                self._attempt = found or "several_classes"
            except NotQuickError:
                self._attempt = "slow"
            except RmlangError as fault:
                if wanted:
                    raise
                self._attempt = "imprecise" if fault.diagnostics[0].code == IMPRECISE else "slow"
        return self._attempt

    def _arrays(
        self, sparse: bool, diameters: bool | None, progress: Progress | None = None
    ) -> "Arrays":
        from rmlang.analysis.tensors import require_dense_room, tensors

        if not sparse:
            require_dense_room(self._task.world, self._task.machine)
        found = self._diameters(diameters, progress)
        return tensors(
            self._task, self._solution, None if isinstance(found, str) else found, sparse
        )

    def _save(
        self,
        path: str | os.PathLike[str],
        sparse: bool,
        diameters: bool | None,
        progress: Progress | None,
    ) -> None:
        inputs = [source.name for source in self._spec.sources] if self._spec else []
        # Opened first, so that a bad path is refused before the slow work.
        with write_atomically(path, inputs, NPZ) as file:
            arrays: dict[str, Any] = self._arrays(sparse, diameters, progress)
            # Dense tensors are nearly all zeros; sparse ones would shrink too little for the time.
            (np.savez if sparse else np.savez_compressed)(file, **arrays)

    def _repr_html_(self) -> str:
        from rmlang.analysis.summary import summary_html

        return summary_html(self.summary())

    def __repr__(self) -> str:
        task = self._task
        states = len(task.product.states)
        return f"<Model {task.world.name} × {task.machine.name}: {states:,} product states>"
