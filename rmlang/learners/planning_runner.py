"""Sets up the runs of a learner that plans, and hands them to the learner's own loop."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from rmlang import limits
from rmlang.analysis.graphs import strong_components
from rmlang.analysis.mdp import product_mdp
from rmlang.arrays import Floats, Int32s, Int64s
from rmlang.jit import inlined
from rmlang.learners.actor import STATUS, Actor, begin_run, play_greedily, time_of
from rmlang.learners.algorithm import Conditions, Runner
from rmlang.model.machine import MachineTable, outcomes_of
from rmlang.model.rows import owners
from rmlang.model.task import Task
from rmlang.planning.agent import Agent, Values
from rmlang.planning.backups import Backup, backup_loop
from rmlang.planning.counts import CELL, empty_counts, empty_rows
from rmlang.planning.evaluation import empty_chain
from rmlang.planning.knowledge import BYTES_PER_VIEW_OUTCOME, product_knowledge, shared_knowledge
from rmlang.planning.rewards import reward_range
from rmlang.planning.targets import empty_targets
from rmlang.planning.value_iteration import extended_value_iteration, first_plan
from rmlang.records import Records, indices
from rmlang.simulation.environment import build_environment, environment_bytes, table_columns
from rmlang.simulation.run import NEVER, STOP, Run
from rmlang.simulation.walk import BYTES_PER_COLUMN, RESTARTING, empty_blocks, new_walk

# These are generous, and cover the scratch arrays of setting up too.
_BYTES_PER_STATE, _BYTES_PER_PAIR, _BYTES_PER_PLACE = 160, 150, 28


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
    """`loop` is the learner. It is called once for each run.

    A plan's tolerance is at most `coarseness` times the gain over √t. `keeps_support` says that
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
        coarseness: float = 30,
        keeps_support: bool = False,
        spare_cells: int = 0,
    ) -> None:
        task, world, unknown = conditions.task, conditions.task.world, conditions.unknown_rewards
        self.loop, self.backup = loop, backup
        self.engine: Engine | None = None
        self.states, actions = len(task.machine.states) * len(world.start), len(world.actions)
        self.outcomes = world.observation_count if shared else self.states
        self.layers = self.states // self.outcomes
        is_episodic, baseline = conditions.discount is not None, conditions.baseline

        self._bytes = environment_bytes(task)
        self._require(len(task.machine.states) * table_columns(world) * BYTES_PER_COLUMN, task)
        self._require(self.states * (_BYTES_PER_STATE + actions * _BYTES_PER_PAIR), task)
        room = _room_in_rows(task, shared, is_episodic) + spare_cells
        self.rows, self.cells = empty_rows(room), int(room.sum())
        # The system lends memory only for the cells that get used.
        used = min(self.cells, conditions.steps + len(room) * (1 + spare_cells))
        self._require(used * (CELL.itemsize + self.layers * _BYTES_PER_PLACE), task)

        labelling, table = task.everywhere if shared else (None, task.table)
        if labelling is not None:
            start = world.start * (not is_episodic)
            self.knowledge = shared_knowledge(labelling, table, start, unknown, baseline)
            self.rewards = reward_range(table, baseline)
        else:
            slots, weights, first = _slots_of_pairs(task)
            means = np.add.reduceat(weights * (table.mean - baseline)[slots], first)
            can_end = is_episodic and bool(task.machine.finals)
            self.knowledge = product_knowledge(means.reshape(-1, actions), unknown, can_end)
            self.rewards = reward_range(table, baseline, (slots, first))
        self._require(len(self.knowledge.base) * self.outcomes * BYTES_PER_VIEW_OUTCOME, task)
        self.slots = len(self.knowledge.reward) - 1
        largest = max(np.abs(table.mean).max(), self.rewards.spread) or 1
        subject = f"a reward of machine `{task.machine.name}`"
        limits.LEARNER_REWARD.require(np.log10(largest), subject, task.machine.span)

        super().__init__(conditions, build_environment(world, labelling, table))
        self.strides = table.outcomes[table.effect].max(axis=1)
        self._require((self.strides - 1).sum() * table_columns(world) * BYTES_PER_COLUMN, task)
        self.blocks, self.run_bytes = empty_blocks(self.environment, self.strides), int(self._bytes)
        self.component = np.zeros(self.states, np.int32)
        if not is_episodic:
            self.component[task.product.states] = _strong_components(task)
        communicates = not self.component.any()
        plan = first_plan(
            table.mean - baseline,
            conditions.discount,
            coarseness,
            backup.is_over_a_set,
            has_one_gain=communicates and keeps_support,
        )
        self.status = np.zeros(1, STATUS)
        restarts_itself = (
            is_episodic or conditions.episode_limit or len(self.environment.starts) > 1
        )
        self.status["sure_start"] = RESTARTING if restarts_itself else self.environment.starts[0]
        self.status["shared"], self.status["limits_payments"] = shared, unknown
        self.status["deadline"], self.status["component"] = NEVER, 0 if communicates else -1
        self.values = self._first_values(plan)

    def play(self, run: Run, rng: np.random.Generator) -> None:
        from rmlang.learners.references import by_reference

        agent = self._new_agent()
        actor = Actor(
            run,
            new_walk(self.environment, self.blocks, self.strides, 1 + len(self.rows) + self.slots),
            self.status.copy(),
            np.zeros(self.states, np.uint32),
            self.component,
            np.zeros(self.states, np.bool_),
        )
        agent, actor = by_reference(agent), by_reference(actor)
        if self.engine is None:
            self.engine = _engine(self.backup, agent, actor, rng)
        self.loop(self.engine, agent, actor, rng)

    def _first_values(self, plan: Records) -> Values:
        """At first, all the states that the start can reach are given."""
        knowledge, states, actions = self.knowledge, self.states, self.knowledge.actions
        given = self.conditions.task.product.states
        plan["given"], plan["reference"], plan["is_stale"] = len(given), given[0], True
        reward, value = knowledge.reward.copy(), np.zeros(states + len(knowledge.arrival_class))
        reward[: self.slots * self.conditions.unknown_rewards] = self.rewards.highest
        value[:states], value[given] = -np.inf, 0
        pairs, pending = np.zeros((2, len(knowledge.pairs) + 1), np.uint32)
        listed = (given[:, None] * actions + np.arange(actions)).reshape(-1)
        pairs[: len(listed)] = listed[np.argsort(listed % len(self.rows), kind="stable")]
        # Policy evaluation is quickest if a machine state comes before those that lead to it.
        depth = np.repeat(_depths(self.conditions.task.table), self.environment.observations)
        order = indices(np.lexsort((-depth, -value[:states])))
        q, residual = np.zeros(len(knowledge.pairs)), np.zeros(states)
        return Values(plan, reward, value, q, residual, order, pairs, pending)

    def _new_agent(self) -> Agent:
        knowledge, states, outcomes = self.knowledge, self.states, len(self.knowledge.arrival_class)
        slots = self.slots if self.conditions.unknown_rewards else 0
        links = (self.layers * self.cells + states) * knowledge.chance.shape[2]
        return Agent(
            knowledge,
            empty_counts(self.rows, self.cells, self.layers, slots),
            Values._make(array.copy() for array in self.values),
            empty_targets(len(knowledge.base), outcomes, self.backup.ranks_outcomes),
            empty_chain(states, links + outcomes),
        )

    def _require(self, more_bytes: int, task: Task) -> None:
        self._bytes += more_bytes
        subject = f"a learner on world `{task.world.name}`"
        limits.LEARNER_BYTES.require(self._bytes, subject, task.world.span)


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


def _room_in_rows(task: Task, shared: bool, is_episodic: bool) -> Int64s:
    """The most outcomes that each row can ever see. This sizes arrays, and no learner reads it."""
    world, product = task.world, task.product
    if shared:
        return np.diff(world.row_start)
    room = np.zeros((len(task.machine.states) * len(world.start), len(world.actions)), np.int64)
    restarts = np.add.reduceat(product.successor == len(product.states), product.row_start[:-1])
    other_starts = 0 if is_episodic else np.count_nonzero(world.start) - 1
    outcomes = np.diff(product.row_start) + restarts * other_starts
    room[product.states] = np.minimum(outcomes, len(room) + 1).reshape(len(product.states), -1)
    return room.reshape(-1)


def _slots_of_pairs(task: Task) -> tuple[Int64s, Floats, Int64s]:
    """The slots that each pair of Q × O × A may pay, their chances, and where each pair's begin."""
    world, table, layers = task.world, task.table, len(task.machine.states)
    effects, step = table.spread(table.effect[:, world.letter].reshape(-1))
    transition = step % len(world.letter)
    observation, action = np.divmod(owners(world.row_start)[transition], len(world.actions))
    first = np.arange(layers)[:, None] * len(world.letter) + world.row_start[:-1]
    chances = world.probability[transition] * table.chance[effects]
    return table.slot(effects, observation, action), chances, step.searchsorted(first.reshape(-1))


def _depths(table: MachineTable) -> Int64s:
    """The fewest edges from the machine's start to each of its states."""
    targets = table.target[outcomes_of(table, table.effect)[0]]
    depth, queue = np.full(len(targets), -1), [0]
    depth[0] = 0
    for state in queue:  # The list grows as states are found.
        for target in np.unique(targets[state]).tolist():
            if target < len(depth) and depth[target] < 0:
                depth[target] = depth[state] + 1
                queue.append(target)
    return depth


def _strong_components(task: Task) -> Int32s:
    mdp = product_mdp(task.product)
    component, _ = strong_components(mdp.rows.by_state(mdp.size), mdp.rows.successor, mdp.work)
    return component[: len(task.product.states)]
