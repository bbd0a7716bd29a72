"""What a learner that acts and observes at every step is given, and what it must do."""

from copy import copy
from functools import cache, lru_cache, partial
from typing import NamedTuple, Protocol, Self, TypeVar

import numpy as np

from rmlang.arrays import Floats
from rmlang.diagnostics import bad_option
from rmlang.jit import signed
from rmlang.learners.algorithm import Conditions
from rmlang.model.machine import MachineTable, outcomes_of
from rmlang.objectives.shaping import machine_potentials
from rmlang.records import indices
from rmlang.simulation.environment import draw_effect, responses_of, step_machine

COMPILED = "_rmlang_compiled"
_Class = TypeVar("_Class", bound=type)


class Step(NamedTuple):
    """One step. The `next_` fields say where the next begins, after any restart."""

    machine_state: int
    observation: int
    action: int
    reward: float
    next_machine_state: int
    next_observation: int
    outcome: int  # the world's o' before any restart
    labels: frozenset[str]
    finished: bool  # whether the step entered a final state
    truncated: bool  # whether the episode was cut short here instead
    machine_outcome: int  # the machine's next state before any restart; final ones come last


class Response(NamedTuple):
    """What the machine does on one step."""

    next_machine_state: int  # the start state, 0, if `finished`
    reward: float | None  # the mean; None if rewards are unknown
    finished: bool


class Problem:
    """All that a learner may know beforehand. Everything is numbered from 0."""

    checks_bounds = True

    def __init__(self, conditions: Conditions) -> None:
        task, world = conditions.task, conditions.task.world
        labelling, table = task.everywhere
        self.observations, self.actions = world.observation_count, len(world.actions)
        self.machine_states = len(task.machine.states)
        self.delta, self.unknown_rewards = conditions.delta, conditions.unknown_rewards
        self.reward_range = float(table.mean.min()), float(table.mean.max())
        self.objective, self.discount = conditions.objective.kind, conditions.objective.discount
        self.start = world.start.copy()
        self.reachable = np.zeros((self.machine_states, self.observations), np.bool_)
        self.reachable.flat[task.product.states] = True

        # The machine's tables are over its states, the label sets of all steps, and the outcomes of
        # an edge.
        self.labels, self.label_sets = world.labels, np.array(labelling.letters)
        effect, self.chance = outcomes_of(table, table.effect)
        self.next_state = np.array(table.target[effect], np.int64)
        is_known = (table.observation_stride == 0) & (table.action_stride == 0)
        is_known &= not self.unknown_rewards
        self.reward = np.where(is_known, table.mean[table.first_slot], np.nan)[effect]
        for array in vars(self).values():
            if isinstance(array, np.ndarray):
                array.flags.writeable = False

        self._source_class = indices(labelling.source_class)
        self._arrival_class = indices(labelling.arrival_class)
        self._letter, self._responses = indices(labelling.letter), responses_of(table)
        self._key = self._tosses = 0
        self._potentials = cache(partial(_potentials, table))
        if not table.has_chances:
            vars(self)["respond"] = lru_cache(maxsize=2**20)(self.respond)

    def for_run(self, key: int) -> Self:
        """A copy whose `respond` tosses its own coins."""
        own = copy(self)
        own._key = key ^ 1
        return own

    def potentials(self) -> Floats:
        """Φ of each machine state, for shaping. A compiled class calls this in `__init__`."""
        if self.unknown_rewards:
            raise bad_option("shaping needs the machine's rewards, and they are unknown")
        return self._potentials().copy()

    def label_set(self, observation: int, action: int, outcome: int) -> int:
        """The number of the set of labels that hold on a step, whether or not it can happen."""
        source = self._source_class[observation, action]
        return signed(self._letter[source, self._arrival_class[outcome]])

    def machine_step(
        self, machine_state: int, observation: int, action: int, outcome: int
    ) -> tuple[int, float | None]:
        """The machine's next state before any restart, and the mean reward, on any step.

        On an edge with chances, each call draws an outcome.
        """
        letter = self.label_set(observation, action, outcome)
        if not 0 <= machine_state < self.machine_states:
            raise IndexError("there is no such machine state")
        self._tosses += 1
        effect = draw_effect(self._responses, self._key, self._tosses, machine_state, letter)
        target, slot = step_machine(self._responses, effect, observation, action)
        return int(target), None if self.unknown_rewards else float(self._responses.mean[slot])

    def respond(self, machine_state: int, observation: int, action: int, outcome: int) -> Response:
        """The same step, after which a final state has given way to the start state."""
        target, reward = self.machine_step(machine_state, observation, action, outcome)
        finished = target >= self.machine_states
        return Response(0 if finished else target, reward, finished)


def _potentials(table: MachineTable) -> Floats:
    """A reward that reads the observation or the action counts at its mean over them."""
    slots = np.diff(table.first_slot, append=len(table.mean))
    means = np.add.reduceat(table.mean, table.first_slot) / slots
    effect, chance = outcomes_of(table, table.effect)
    return machine_potentials(table.target[effect], (chance * means[effect]).sum(-1), chance=chance)


class Learner(Protocol):
    """A learner that acts and observes at every step.

    A new instance is made for each run. It should draw only from `rng`.
    Further parameters of `__init__` are its options. For its policy to be evaluated, it also needs
    `greedy(machine_state, observation)`, which gives its best action and changes nothing.
    """

    def __init__(self, problem: Problem, rng: np.random.Generator) -> None: ...

    def act(self, machine_state: int, observation: int) -> int: ...

    def observe(self, step: Step) -> None: ...


def as_action(action: int) -> int:
    """The action as it is. In compiled code, this refuses any type but a whole number."""
    return action


def compiled(learner: _Class) -> _Class:
    """Have a learner's methods compiled, and its runs spread over all cores.

    `__init__` stays ordinary Python, and so does the class when it is used directly. A subclass is
    compiled only if it asks too.
    """
    setattr(learner, COMPILED, True)
    return learner
