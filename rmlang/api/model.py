"""A world paired with a machine, and its exact figures."""

import os
from collections.abc import Mapping, Sequence
from copy import deepcopy
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike

from rmlang.analysis.connectivity import Connectivity
from rmlang.analysis.gain import Solution, imprecise
from rmlang.api.machine import Machine
from rmlang.api.model_warning import warn_of
from rmlang.api.policies import Evaluation, read_policy
from rmlang.api.tensors import Arrays, by_pair, require_dense_room, tensors
from rmlang.api.world import World
from rmlang.arrays import Floats, Int64s
from rmlang.check.loader import load_objective
from rmlang.diagnostics import Diagnostic
from rmlang.experiments.options import DEFAULTS, checked_options
from rmlang.files import NPZ, write_atomically
from rmlang.ir.objective import AVERAGE, Objective
from rmlang.model.compose import build_task
from rmlang.objectives import Optimum, best_chance, evaluate
from rmlang.solved_model import Progress, SolvedModel

if TYPE_CHECKING:
    from rmlang.analysis.diameters import Diameters
    from rmlang.api.results import Results
    from rmlang.experiments.algorithms import Choices
    from rmlang.experiments.sweep import Sweep
    from rmlang.model.given_matrices import Layout
    from rmlang.verify.simulation import SimulatedStep
    from rmlang.viz.rendering import Drawing


class Model:
    """The product of a world and a machine, with its optimal values, policy and diameters.

    The product is built at once. Each figure is computed when it is first asked for, and kept.
    """

    def __init__(
        self, world: World, machine: Machine, *, objective: Objective | str | None = None
    ) -> None:
        if not (isinstance(world, World) and isinstance(machine, Machine)):
            given = f"{type(world).__name__} and {type(machine).__name__}"
            raise TypeError(f"a Model takes a World and a Machine, such as a spec's, not {given}")
        self.world, self.machine = world, machine
        stated = load_objective(objective)
        self._task = build_task(world._arrays, machine._ir)
        self._solved = SolvedModel(self._task, stated)
        self._objective = self._solved.objective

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
        model._solved.feasible = mdp.feasible
        return model

    @property
    def _optimum(self) -> Optimum:
        return self._solved.optimum

    @property
    def _solution(self) -> Solution:
        """The solution under average reward, whatever the objective."""
        return self._solved.solving.average

    def _shown_optimum(self) -> Optimum:
        """The optimum, for a public method that shows it, and so issues its warnings."""
        warn_of(self.warnings)
        return self._optimum

    def _shown_solution(self) -> Solution:
        if self._objective == AVERAGE:
            warn_of(self.warnings)
        return self._solution

    @property
    def objective(self) -> str:
        """What is maximised, as `objective=` takes it: "average", "discounted 0.9" or "total"."""
        return str(self._objective)

    @property
    def value(self) -> float:
        """The optimal value under the objective, averaged over the start."""
        return self._shown_optimum().value

    @property
    def values(self) -> Floats:
        """V* [q, o], with NaN where unreachable. Under `average` it is the bias."""
        self._require_values()
        return by_pair(self._task, self._shown_optimum().values, np.nan)

    @property
    def q_values(self) -> Floats:
        """Q* [q, o, a], with NaN where unreachable."""
        self._require_values()
        return by_pair(self._task, self._shown_optimum().q_values, np.nan)

    def _require_values(self) -> None:
        if self._objective == AVERAGE and not self._solution.has_bias:
            raise imprecise("the optimal bias")

    @property
    def policy(self) -> Int64s:
        """The index of an optimal action [q, o] under the objective, or -1 where unreachable."""
        return by_pair(self._task, self._shown_optimum().policy, -1)

    def evaluate(self, policy: ArrayLike) -> Evaluation:
        """The exact figures of actions [q, o] or probabilities [q, o, a], under the objective.

        Entries of unreachable states are ignored.
        """
        chances = read_policy(self._task, policy, self._solved.feasible)
        self._solved.solving.require_no_guess()
        return Evaluation(self._task, evaluate(self._task, self._objective, chances))

    def best_chance(self, final: str) -> float:
        """The greatest chance, under any policy, that an episode ends in this final state."""
        return best_chance(self._task, final)

    @property
    def gain(self) -> float:
        """The optimal reward a step in the long run, from the start, under any objective."""
        return self._shown_solution().gain

    @property
    def bias(self) -> Floats:
        """An optimal bias [q, o], whose mean over the start is 0. NaN where unreachable."""
        if not self._solution.has_bias:
            raise imprecise("the optimal bias")
        return by_pair(self._task, self._shown_solution().bias, np.nan)

    @property
    def connectivity(self) -> Connectivity:
        """How the product's states reach each other: `communicating`, `one_way` or `traps`."""
        return self._solved.connectivity

    @property
    def warnings(self) -> tuple[Diagnostic, ...]:
        """The warnings that solving finds, such as of an optimal policy that never finishes."""
        return self._optimum.warnings

    def diameters(self, progress: Progress | None = None) -> "Diameters | None":
        """All diameters and bounds, however long they take; None where they are undefined.

        `progress` is called with the targets solved and the targets in all.
        """
        found = self._solved.diameters(True, progress)
        return None if isinstance(found, str) else deepcopy(found)

    def summary(
        self, *, diameters: bool | None = None, progress: Progress | None = None
    ) -> dict[str, Any]:
        """What `rmlang compile --json` prints. Diameters are in it if quick or already known.

        Under another objective than `average`, they and the gain need `diameters=True`.
        """
        warn_of(self.warnings)
        return self._solved.summary(diameters, progress)

    def tensors(self, *, sparse: bool = False, diameters: bool | None = None) -> Arrays:
        """The arrays that `save` writes, by name. They are the caller's own to change."""
        return {name: array.copy() for name, array in self._arrays(sparse, diameters).items()}

    def save(
        self,
        path: str | os.PathLike[str],
        *,
        sparse: bool = False,
        diameters: bool | None = None,
        progress: Progress | None = None,
    ) -> None:
        """Writes the tensors to an `.npz` file."""
        spec = self._solved.spec
        inputs = [source.name for source in spec.sources] if spec else []
        # The file is opened first, so that a bad path is refused before the slow work.
        with write_atomically(path, inputs, NPZ) as file:
            arrays: dict[str, Any] = self._arrays(sparse, diameters, progress)
            # Dense tensors are nearly all zeros; sparse ones would shrink too little for the time.
            (np.savez if sparse else np.savez_compressed)(file, **arrays)

    def draw(self, view: str = "machine", where: Mapping[str, object] | None = None) -> "Drawing":
        """A drawing of one view: `machine`, `unfolded`, `world`, `product` or `policy`.

        `where` keeps only the panels in which some variables have given values.
        """
        from rmlang.viz.drawing import draw_task

        return draw_task(self._task, view, lambda: self._shown_optimum().policy, where or {})

    def simulate(
        self,
        steps: int | None = None,
        *,
        policy: str | ArrayLike = "optimal",
        actions: Sequence[str] | None = None,
        seed: int = 0,
    ) -> "list[SimulatedStep]":
        """A run under a policy (`optimal`, `random`, or as for `evaluate`), or given actions."""
        from rmlang.verify.simulation import simulate_task

        if not isinstance(policy, str):
            policy = read_policy(self._task, policy, self._solved.feasible)
        return simulate_task(
            self._task, lambda: self._shown_optimum().policy, steps, policy, actions, seed
        )

    def to_prism(self) -> str:
        """The product in the PRISM language, which Storm reads too."""
        from rmlang.interop.prism import prism_text

        return prism_text(self._task, self._objective)

    def learn(
        self,
        algorithms: "Choices" = "l1",
        *,
        steps: float = DEFAULTS.steps,
        runs: int = DEFAULTS.runs,
        seed: int = DEFAULTS.seed,
        delta: float = DEFAULTS.delta,
        unknown_rewards: bool = DEFAULTS.unknown_rewards,
        episode_limit: float | None = None,
        evaluate: bool = False,
        sweep: "Sweep | None" = None,
        jobs: int | None = None,
        output: str | os.PathLike[str] | None = None,
        client: Any = None,
        progress: bool | Progress = False,
    ) -> "Results":
        """`rmlang.learn` on this model. Its params are fixed, so only options are swept."""
        from rmlang.api.results import plan_and_run
        from rmlang.experiments.planning import fixed_model
        from rmlang.experiments.sweep import crossed

        options = checked_options(
            steps, runs, seed, delta, unknown_rewards, episode_limit, evaluate
        )
        models, points = {"": fixed_model(self._solved)}, crossed(sweep)
        return plan_and_run(models, algorithms, options, points, jobs, output, client, progress)

    def _arrays(
        self, sparse: bool, diameters: bool | None, progress: Progress | None = None
    ) -> Arrays:
        if not sparse:
            require_dense_room(self.world, self.machine)
        found = self._solved.diameters(diameters, progress)
        known = None if isinstance(found, str) else found
        return tensors(self._task, self._objective, self._shown_optimum(), known, sparse)

    def _repr_html_(self) -> str:
        from rmlang.analysis.summary import summary_html

        return summary_html(self.summary())

    def __repr__(self) -> str:
        task = self._task
        states = len(task.product.states)
        return f"<Model {task.world.name} × {task.machine.name}: {states:,} product states>"
