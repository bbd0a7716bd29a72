"""UCRL-RM (Bourel, Jonsson, Maillard and Talebi, 2023), for any shape of confidence set.

`ucrl_rm` is the paper's Algorithm 1. Its radii are in `confidence.py`, Algorithm 2 is
`planning/value_iteration.py`, and Algorithms 3 and 4 are in `planning/backups.py`.
"""

from typing import Annotated, NamedTuple

import numpy as np
from attrs import field, frozen

from rmlang.diagnostics import bad_option
from rmlang.jit import in_place_kernel
from rmlang.learners.actor import Actor, allow_reward_samples, allow_visits, time_of
from rmlang.learners.algorithm import Algorithm, Conditions, Runner
from rmlang.learners.compiling.sets import CompiledSet
from rmlang.learners.confidence import reward_radius
from rmlang.learners.confidence_sets import BoundRow, ConfidenceSet, L1Ball
from rmlang.learners.options import Growth, Shared, number
from rmlang.learners.planning_runner import Engine, PlanningRunner, plan
from rmlang.planning.agent import Agent, set_reward
from rmlang.planning.counts import changed_rows, changed_slots, mark_all_changed
from rmlang.simulation.run import is_over


class Constants(NamedTuple):
    outcomes: int  # O, or Q·O on the product
    row_delta: float  # δ/OA: the chance that one row's set ever fails
    slot_delta: float  # the same for the bound on one slot, which is one mean reward
    growth: float
    scale: float
    depends_on_time: bool


@in_place_kernel
def ucrl_rm(
    engine: Engine,
    agent: Agent,
    actor: Actor,
    rng: np.random.Generator,
    bound_row: BoundRow,
    constants: Constants,
) -> tuple[int, int]:
    """One run. It stops early if a user's function gives some row an empty set.

    Returns that row, or else −1, and the time t that the function was last called with.
    """
    counts, rewards, rounded_time = agent.counts, agent.rewards, 1
    outcomes, row_delta, slot_delta, growth, scale, depends_on_time = constants
    engine.begin_run(actor, agent)
    while not is_over(actor.run):
        while depends_on_time and rounded_time < time_of(actor):
            rounded_time *= 2
            mark_all_changed(counts)

        # The confidence set of each row (o, a), around its estimate p̂.
        for index in changed_rows(counts):
            row = counts.rows[index]
            if row.samples and not bound_row(
                row, counts.cells, outcomes, row_delta, rounded_time, scale
            ):
                return np.int64(index), rounded_time  # type: ignore[return-value]
            # The episode lasts while v_k(o, a) < max(1, N(o, a)), at the paper's growth of 1.
            allow_visits(actor, index, growth * row.samples)

        # Appendix B.2: a mean reward that is unknown is replaced by its upper bound.
        for index in changed_slots(counts):
            slot = counts.slots[index]
            if slot.samples:
                radius = scale * reward_radius(slot.samples, rewards.noise[index], slot_delta)
                upper = min(slot.total / slot.samples + radius, rewards.highest)
                set_reward(agent.values, index, upper)
            allow_reward_samples(actor, agent, index, growth * slot.samples)

        plan(engine, agent, actor)  # π_k = EVI(C, ε), with ε ≤ (range of rewards)/√t_k
        engine.play_greedily(actor, agent, rng)
    return -1, rounded_time


@frozen
class UCRL(Algorithm):
    """Optimism over a confidence set. `UCRL(L1Ball())` is UCRL-RM-L1."""

    confidence_set: ConfidenceSet = field(factory=L1Ball)
    shared: Shared = True
    growth: Growth = 1.0
    scale: Annotated[float, number("Multiplies the radii and the widths", "[0, inf)")] = 1.0
    delta: Annotated[
        float | None,
        number("The chance that a set ever fails; by default, the experiment's", "(0, 1)", True),
    ] = None

    @confidence_set.validator
    def _is_a_set(self, _: object, value: object) -> None:
        if not isinstance(value, ConfidenceSet):
            raise bad_option(
                f"UCRL takes L1Ball(...), Intervals(...) or KLBall(...), not {value!r}"
            )

    def prepare(self, conditions: Conditions) -> Runner:
        sets = CompiledSet(self.confidence_set)
        delta = (self.delta or conditions.delta) / (2 if conditions.unknown_rewards else 1)

        def loop(engine: Engine, agent: Agent, actor: Actor, rng: np.random.Generator) -> None:
            rows, cells = agent.counts.rows, agent.counts.cells
            bound_row = sets.pointer(rows[0], cells)
            failed, t = ucrl_rm(engine, agent, actor, rng, bound_row, constants)
            if failed >= 0:
                raise sets.fault(rows[failed], cells, constants.outcomes, constants.row_delta, t)

        runner = PlanningRunner(
            conditions,
            loop,
            self.confidence_set.backup,
            self.shared,
            estimates_rewards=True,
            keeps_support=sets.is_built_in and self.scale >= 1,
        )
        constants = Constants(
            runner.agents.outcomes,
            delta / len(runner.agents.rows),
            delta / runner.agents.slots,
            float(self.growth),
            float(self.scale),
            sets.depends_on_time,
        )
        sets.try_out(constants.outcomes, constants.row_delta)
        return runner

    def keeps_proof_of(self, original: Algorithm) -> bool:
        """Whether the sets still hold the truth, and no count more than doubles, as proofs need."""
        return (
            isinstance(original, UCRL)
            and (self.confidence_set, self.shared) == (original.confidence_set, original.shared)
            and self.scale >= 1
            and self.growth <= 1
        )
