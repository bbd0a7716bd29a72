"""Sets up the runs of a learner that plans, and hands them to the learner's own loop."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from rmlang.analysis.graphs import strong_components
from rmlang.analysis.mdp import product_mdp
from rmlang.arrays import Int32s
from rmlang.diagnostics import bad_option
from rmlang.jit import inlined
from rmlang.learners.actor import STATUS, Actor, begin_run, play_greedily, time_of
from rmlang.learners.agent_factory import AgentFactory
from rmlang.learners.algorithm import Conditions, Runner
from rmlang.model.task import Task
from rmlang.planning.agent import Agent
from rmlang.planning.backups import Backup, backup_loop
from rmlang.planning.value_iteration import extended_value_iteration
from rmlang.simulation.environment import build_environment
from rmlang.simulation.run import NEVER, STOP, Run
from rmlang.simulation.walk import RESTARTING, empty_blocks, new_walk


class Engine(NamedTuple):
    """The large compiled parts, which all learners that plan call by their addresses."""

    begin_run: Callable[..., None]
    extended_value_iteration: Callable[..., None]
    back_up: Callable[..., None]
    play_greedily: Callable[..., None]


@inlined
def plan(engine: Engine, agent: Agent, actor: Actor) -> None:
    actor.run.clock[0].plans += 1
    engine.extended_value_iteration(agent, engine.back_up, time_of(actor), actor.run.signals[STOP:])


class PlanningRunner(Runner):
    """The runs of a learner that plans. `loop` is the learner, and is called once a run.

    Only a loop that `estimates_rewards` can run where they are unknown.
    Value iteration's tolerance is at most coarseness · gain / √t. `keeps_support` says that
    every model of the learner allows all the true transitions. A row may use `spare_cells` beyond
    those of its samples.
    """

    def __init__(
        self,
        conditions: Conditions,
        loop: Callable[[Engine, Agent, Actor, np.random.Generator], None],
        backup: Backup,
        shared: bool,
        *,
        estimates_rewards: bool = False,
        coarseness: float = 30,
        keeps_support: bool = False,
        spare_cells: int = 0,
    ) -> None:
        task, is_episodic = conditions.task, conditions.discount is not None
        if conditions.unknown_rewards and not estimates_rewards:
            raise bad_option("this learner does not estimate rewards, so they must be known")
        self.loop, self.backup = loop, backup
        self.engine: Engine | None = None
        self.agents = agents = AgentFactory(conditions, backup, shared, spare_cells)
        self.run_bytes = agents.run_bytes
        super().__init__(conditions, build_environment(task.world, agents.labelling, agents.table))

        self.component = np.zeros(agents.states, np.int32)
        if not is_episodic:
            self.component[task.product.states] = _strong_components(task)
        communicates = not self.component.any()
        self.values = agents.first_values(coarseness, has_one_gain=communicates and keeps_support)
        self.blocks = empty_blocks(self.environment, agents.strides)
        self.status = np.zeros(1, STATUS)
        # The walk must stop at a final step if episodes are scored or cut, or the start is drawn.
        must_stop = is_episodic or conditions.episode_limit or len(self.environment.starts) > 1
        self.status["sure_start"] = RESTARTING if must_stop else self.environment.starts[0]
        self.status["shared"] = shared
        self.status["has_reward_budgets"] = conditions.unknown_rewards
        self.status["deadline"], self.status["component"] = NEVER, 0 if communicates else -1

    def play(self, run: Run, rng: np.random.Generator) -> None:
        from rmlang.learners.compiling.references import by_reference

        agents, agent = self.agents, self.agents.new_agent(self.values)
        actor = Actor(
            run,
            new_walk(
                self.environment, self.blocks, agents.strides, 1 + len(agents.rows) + agents.slots
            ),
            self.status.copy(),
            np.zeros(agents.states, np.uint32),
            self.component,
            np.zeros(agents.states, np.bool_),
        )
        agent, actor = by_reference(agent), by_reference(actor)
        if self.engine is None:
            self.engine = by_reference(_engine(self.backup, agent, actor, rng))
        self.loop(self.engine, agent, actor, rng)


def _engine(backup: Backup, agent: Agent, actor: Actor, rng: np.random.Generator) -> Engine:
    with play_greedily.compiling_meanwhile(actor, agent, rng):
        values = agent.values
        back_up = backup_loop(backup).pointer(
            agent.knowledge.pairs,
            values.pairs,
            agent.counts,
            agent.targets,
            values.reward,
            values.q,
        )
        planner = extended_value_iteration.pointer(agent, back_up, 1, actor.run.signals)
        begin = begin_run.pointer(actor, agent)
    return Engine(begin, planner, back_up, play_greedily.pointer(actor, agent, rng))


def _strong_components(task: Task) -> Int32s:
    mdp = product_mdp(task.product)
    component, _ = strong_components(mdp.state_start(), mdp.rows.successor, mdp.work)
    return component[: len(task.product.states)]
