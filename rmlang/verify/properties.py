"""Properties of all traces of a machine, with a shortest counterexample.

The search is breadth first, over pairs of a machine state and what the negated property still
asks for. Each step covers all label sets at once.
"""

import operator
from collections.abc import Iterator
from functools import cache, reduce

from rmlang.diagnostics import RmlangError
from rmlang.ir.formulas import Enters, Formula, Observed, Pays, Satisfies
from rmlang.ir.machine import NO_REWARD, Machine, Reward
from rmlang.ir.machine_values import Function
from rmlang.ir.state_names import covers
from rmlang.logic.diagrams import NOTHING
from rmlang.logic.guards import holds_on, negation, parts
from rmlang.logic.printing import label_set_text
from rmlang.logic.progression import Progression, Step
from rmlang.logic.regions import Regions
from rmlang.model.world import World
from rmlang.verify.rewards import (
    MeanRange,
    mean_range,
    needs_world,
    reads_world,
    reward_range,
    same_reward,
    step_reward_regions,
)

Trace = list[tuple[str, ...]]

_COMPARE = {
    "==": operator.eq, "!=": operator.ne, "<": operator.lt,
    "<=": operator.le, ">": operator.gt, ">=": operator.ge,
}  # fmt: skip


def counterexample(machine: Machine, claim: Formula, world: World | None = None) -> Trace | None:
    """A shortest trace that does not satisfy the claim. `world` bounds the rewards that read it."""
    regions = Regions(machine, [claim])
    diagrams = regions.diagrams
    atoms = list(dict.fromkeys(p for p in parts(claim) if isinstance(p, Pays | Enters | Satisfies)))
    function = cache(lambda atom: Function(atom.condition, machine.variables))
    progression = Progression(diagrams, negation(claim))
    taken = cache(regions.taken)
    means = cache(lambda reward: mean_range(reward, world))
    scale = cache(lambda: reward_range(machine, world))

    @cache
    def targets(state: int) -> dict[int, int]:
        found: dict[int, list[int]] = {}
        for edge, region in taken(state).items():
            found.setdefault(edge.target if edge else state, []).append(region)
        return {target: diagrams.any_of(listed) for target, listed in found.items()}

    @cache
    def verdicts(mean: MeanRange, atom: Pays) -> tuple[int, int]:
        """With `always` rewards on top of `mean`: where the atom holds, and where it is open."""

        def judge(extra: MeanRange) -> bool | None:
            return _compares(mean.plus(extra), atom, scale())

        sums = step_reward_regions(regions, means, lambda extra: judge(extra) is not None)
        judged = [(judge(extra), region) for extra, region in sums.items()]
        return (
            diagrams.any_of(region for verdict, region in judged if verdict),
            diagrams.any_of(region for verdict, region in judged if verdict is None),
        )

    def paying(state: int, atom: Pays) -> Iterator[int]:
        for edge, region in taken(state).items():
            reward = edge.reward if edge else NO_REWARD
            holding, undecided = verdicts(means(reward), atom)
            if (doubtful := diagrams.both(region, undecided)) != NOTHING:
                raise _undecided(machine, state, reward, diagrams.example(doubtful), world)
            yield diagrams.both(region, holding)

    def holding(state: int, atom: Observed) -> Iterator[int]:
        if isinstance(atom, Pays):
            yield from paying(state, atom)
        elif isinstance(atom, Enters):
            for target, region in targets(state).items():
                if covers(atom.state, machine.state_name(target)):
                    yield region
        else:
            for edge, region in taken(state).items():
                if function(atom)(edge.values if edge else machine.values_in(state)):
                    yield region

    @cache
    def stepper(state: int) -> Step:
        return shared_stepper(tuple(diagrams.any_of(holding(state, atom)) for atom in atoms))

    @cache
    def shared_stepper(atom_regions: tuple[int, ...]) -> Step:
        """For all the states in which the atoms hold on the same label sets."""
        return progression.stepper(dict(zip(atoms, atom_regions, strict=True)).__getitem__)

    examples = cache(diagrams.examples)

    start = 0, progression.start
    came_from: dict[tuple[int, int], tuple[tuple[int, int], tuple[str, ...]]] = {start: (start, ())}
    queue = [start]
    for pair in queue:
        state, debt = pair
        for target, region in targets(state).items():
            diagrams.spend(3)  # about the time that it takes
            remainders = examples(diagrams.both(region, stepper(state)(debt)))
            for remainder, labels in remainders.items():
                violated, owed = progression.outcome(remainder)
                if violated:
                    trace = [labels]
                    while pair != start:
                        pair, labels = came_from[pair]
                        trace.append(labels)
                    return trace[::-1]
                goes_on = owed != NOTHING and target < len(machine.states)
                if goes_on and (target, owed) not in came_from:
                    came_from[target, owed] = pair, labels
                    queue.append((target, owed))
    return None


def _compares(mean: MeanRange, atom: Pays, rewards: MeanRange) -> bool | None:
    """None if it depends on the observation or the action."""
    low, high = (atom.amount if same_reward(end, atom.amount, rewards) else end for end in mean)
    nearest = min(max(atom.amount, low), high)
    verdicts = {_COMPARE[atom.comparison](value, atom.amount) for value in (low, nearest, high)}
    return verdicts.pop() if len(verdicts) == 1 else None


def _undecided(
    machine: Machine, state: int, reward: Reward, labels: tuple[str, ...], world: World | None
) -> RmlangError:
    rewards = [reward, *(p.reward for p in machine.step_rewards if holds_on(p.guard, labels))]
    mean = reduce(MeanRange.plus, (mean_range(paid, world) for paid in rewards))
    step = f"in `{machine.states[state]}` on {label_set_text(labels)}"
    witness = f"{step}, the mean reward lies between {mean.low:.6g} and {mean.high:.6g}"
    return needs_world(next(filter(reads_world, rewards)).span, witness)
