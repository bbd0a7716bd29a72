"""What a learner that plans begins each run with: its knowledge, and empty arrays to fill."""

import numpy as np

from rmlang import limits
from rmlang.arrays import Floats, Int64s
from rmlang.learners.algorithm import Conditions
from rmlang.model.machine import MachineTable, outcomes_of
from rmlang.model.rows import owners
from rmlang.model.task import Task
from rmlang.planning.agent import Agent, Values
from rmlang.planning.backups import Backup
from rmlang.planning.counts import CELL, empty_counts, empty_rows
from rmlang.planning.evaluation import empty_chain
from rmlang.planning.knowledge import BYTES_PER_VIEW_OUTCOME, product_knowledge, shared_knowledge
from rmlang.planning.rewards import reward_range
from rmlang.planning.targets import empty_targets
from rmlang.planning.value_iteration import first_plan
from rmlang.records import indices
from rmlang.simulation.environment import environment_bytes, table_columns
from rmlang.simulation.walk import BYTES_PER_COLUMN

# These are generous, and cover the scratch arrays of setting up too.
_BYTES_PER_STATE, _BYTES_PER_PAIR, _BYTES_PER_PLACE = 160, 150, 28


class AgentFactory:
    """Makes each run's agent. It refuses a run that needs too much memory before taking any."""

    def __init__(
        self, conditions: Conditions, backup: Backup, shared: bool, spare_cells: int
    ) -> None:
        task, world, unknown = conditions.task, conditions.task.world, conditions.unknown_rewards
        self.conditions, self.backup = conditions, backup
        self.states, actions = len(task.machine.states) * len(world.start), len(world.actions)
        self.outcomes = world.observation_count if shared else self.states
        self.layers = self.states // self.outcomes
        is_episodic, offset = conditions.discount is not None, conditions.offset

        self.run_bytes = environment_bytes(task)
        self._require(len(task.machine.states) * table_columns(world) * BYTES_PER_COLUMN)
        self._require(self.states * (_BYTES_PER_STATE + actions * _BYTES_PER_PAIR))
        room = _room_in_rows(task, shared, is_episodic) + spare_cells
        self.rows, self.cells = empty_rows(room), int(room.sum())
        # The system lends memory only for the cells that get used.
        used = min(self.cells, conditions.steps + len(room) * (1 + spare_cells))
        self._require(used * (CELL.itemsize + self.layers * _BYTES_PER_PLACE))

        labelling, table = task.everywhere if shared else (None, task.table)
        if labelling is not None:
            start = world.start * (not is_episodic)
            self.knowledge = shared_knowledge(labelling, table, start, unknown, offset)
            self.rewards = reward_range(table, offset)
        else:
            slots, weights, first = _slots_of_pairs(task)
            means = np.add.reduceat(weights * (table.mean - offset)[slots], first)
            can_end = is_episodic and bool(task.machine.finals)
            self.knowledge = product_knowledge(means.reshape(-1, actions), unknown, can_end)
            self.rewards = reward_range(table, offset, (slots, first))
        self._require(len(self.knowledge.base) * self.outcomes * BYTES_PER_VIEW_OUTCOME)
        self.labelling, self.table = labelling, table
        # The walk has a link for each outcome of a machine state's widest edge.
        self.strides = table.outcomes[table.effect].max(axis=1)
        self._require((self.strides - 1).sum() * table_columns(world) * BYTES_PER_COLUMN)
        self.slots = len(self.knowledge.reward) - 1
        largest = max(np.abs(table.mean).max(), self.rewards.spread) or 1
        subject = f"a reward of machine `{task.machine.name}`"
        limits.LEARNER_REWARD.require(np.log10(largest), subject, task.machine.span)

    def first_values(self, coarseness: float, has_one_gain: bool) -> Values:
        """The values that a run begins with. All states that the start can reach are given."""
        knowledge, states, actions = self.knowledge, self.states, self.knowledge.actions
        given = self.conditions.task.product.states
        means, discount = self.table.mean - self.conditions.offset, self.conditions.discount
        plan = first_plan(means, discount, coarseness, self.backup.is_over_a_set, has_one_gain)
        plan["given"], plan["reference"], plan["is_stale"] = len(given), given[0], True
        reward, value = knowledge.reward.copy(), np.zeros(states + len(knowledge.arrival_class))
        reward[: self.slots * self.conditions.unknown_rewards] = self.rewards.highest
        value[:states], value[given] = -np.inf, 0
        pairs, pending = np.zeros((2, len(knowledge.pairs) + 1), np.uint32)
        listed = (given[:, None] * actions + np.arange(actions)).reshape(-1)
        pairs[: len(listed)] = listed[np.argsort(listed % len(self.rows), kind="stable")]
        # Policy evaluation is quickest if a machine state comes before those that lead to it.
        depth = np.repeat(
            _depths(self.conditions.task.table), len(self.conditions.task.world.start)
        )
        order = indices(np.lexsort((-depth, -value[:states])))
        q, residual = np.zeros(len(knowledge.pairs)), np.zeros(states)
        return Values(plan, reward, value, q, residual, order, pairs, pending)

    def new_agent(self, first_values: Values) -> Agent:
        knowledge, states, outcomes = self.knowledge, self.states, len(self.knowledge.arrival_class)
        slots = self.slots if self.conditions.unknown_rewards else 0
        links = (self.layers * self.cells + states) * knowledge.chance.shape[2]
        return Agent(
            knowledge,
            self.rewards,
            empty_counts(self.rows, self.cells, self.layers, slots),
            Values._make(array.copy() for array in first_values),
            empty_targets(len(knowledge.base), outcomes, self.backup.ranks_outcomes),
            empty_chain(states, links + outcomes),
        )

    def _require(self, more_bytes: int) -> None:
        world = self.conditions.task.world
        self.run_bytes += int(more_bytes)
        limits.LEARNER_BYTES.require(
            self.run_bytes, f"a learner on world `{world.name}`", world.span
        )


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
    """For each (q, o, a): its possible reward slots, their chances, and its first one's index."""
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
