"""A machine's steps and edges with the names of its states, for programs that use it directly."""

from functools import cache
from typing import Any, NamedTuple

import numpy as np

from rmlang.diagnostics import did_you_mean, error
from rmlang.ir.formulas import TRUE
from rmlang.ir.machine import NO_REWARD, Edge, Machine, Rank
from rmlang.ir.state_names import covers
from rmlang.ir.world import World
from rmlang.logic.diagrams import NOTHING
from rmlang.logic.guard_writer import GuardWriter
from rmlang.logic.printing import guard_text, pays_nothing, reward_text
from rmlang.logic.regions import Regions
from rmlang.logic.reward_sums import added
from rmlang.model.machine import NO_NOISE
from rmlang.simulation.step import new_key
from rmlang.verify.cases import always_cases, edge_cases
from rmlang.verify.rewards import fixed_reward, reads_world
from rmlang.verify.stepping import Move, Stepper, draw_reward


class MachineStep(NamedTuple):
    next_state: str
    reward: float
    final: bool


class Outcome(NamedTuple):
    chance: float
    next_state: str
    reward: float  # its mean
    final: bool


class MachineEdge(NamedTuple):
    source: str
    target: str
    guard: str
    chance: float
    reward: float | None  # its mean, or None if it reads the world
    reward_text: str


class NamedSteps:
    def __init__(self, machine: Machine, world: World | None) -> None:
        self._machine, self._stepper = machine, Stepper(machine, world)
        self._number = {name: number for number, name in enumerate(machine.states)}

    def outcomes(self, state: str, labels: Any) -> list[Outcome]:
        moves = self._stepper.outcomes(self._state(state), self._stepper.read(labels))
        return [Outcome(move.chance, *self._named(move, move.mean)) for move in moves]

    def step(self, state: str, labels: Any, rng: np.random.Generator | None) -> MachineStep:
        given = self._state(state), self._stepper.read(labels)
        move, *others = self._stepper.outcomes(*given)
        if not others and all(kind == NO_NOISE for kind, _ in move.noise):
            return self._named(move, move.mean)
        if not isinstance(rng, np.random.Generator):
            message = f"this step from `{state}` is random, so it needs a NumPy generator"
            hint = "pass `rng=numpy.random.default_rng(seed)`, or list them all with `outcomes`"
            raise error("bad-option", message, hint=hint)
        key = new_key(rng)
        move = self._stepper.step(*given, key)
        return self._named(move, draw_reward(move.mean, move.noise, key, 0))

    def _named(self, move: Move, reward: float) -> MachineStep:
        is_final = move.target >= len(self._machine.states)
        return MachineStep(self._machine.state_name(move.target), reward, is_final)

    def _state(self, name: str) -> int:
        if name in self._number:
            return self._number[name]
        machine = self._machine
        if name in machine.finals:
            hint = f"the next episode begins in `{machine.states[0]}`"
            raise error("unknown-state", f"`{name}` is final, so no step leaves it", hint=hint)
        meant = [state for state in machine.states if covers(str(name), state)]
        example = f"give a name from `machine.states`, such as `{(meant or machine.states)[0]}`"
        hint = did_you_mean(str(name), meant[:1] or machine.states) or example
        raise error("unknown-state", f"machine `{machine.name}` has no state `{name}`", hint=hint)


def resolved_edges(machine: Machine) -> tuple[MachineEdge, ...]:
    """Disjoint edges with the `always` rewards added in. Stays that pay nothing are left out."""
    regions, found = Regions(machine), []
    always = always_cases(regions.diagrams, machine.step_rewards)
    writer = GuardWriter(regions.diagrams, machine.labels)
    guard = cache(lambda region: guard_text(writer.guard(region)))
    for state, name in enumerate(machine.states):
        stay = Edge(state, state, Rank.OTHERWISE, TRUE, NO_REWARD)
        for region, edge in edge_cases(regions, state).items():
            for paying, paid in always.items():
                if (part := regions.diagrams.both(region, paying)) == NOTHING:
                    continue
                for way in edge.outcomes if edge else (stay,):
                    reward = added([way.reward, *paid])
                    if edge or not pays_nothing(reward):
                        mean = None if reads_world(reward) else fixed_reward(reward)[0]
                        fields = machine.state_name(way.target), guard(part), way.chance, mean
                        found.append(MachineEdge(name, *fields, reward_text(reward)))
    return tuple(found)
