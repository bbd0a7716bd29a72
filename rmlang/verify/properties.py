"""Properties of all traces of a machine, with a shortest counterexample.

The search is breadth first, over pairs of a machine state and what the negated property still
asks for. Each step covers all label sets at once, and every outcome of positive chance.
"""

from collections.abc import Iterator
from functools import cache, reduce
from typing import NamedTuple

from attrs import frozen

from rmlang.diagnostics import RmlangError
from rmlang.ir.evaluate import COMPARISONS
from rmlang.ir.formulas import Enters, Formula, Observed, Pays, Satisfies
from rmlang.ir.machine import NO_REWARD, Edge, Machine, Reward
from rmlang.ir.machine_values import Function
from rmlang.ir.state_names import covers
from rmlang.logic.diagrams import NOTHING
from rmlang.logic.grouping import grouped
from rmlang.logic.guards import negation, parts
from rmlang.logic.printing import label_set_text
from rmlang.logic.progression import Progression, Step
from rmlang.logic.regions import Regions
from rmlang.model.world import World
from rmlang.verify.rewards import (
    MeanRange,
    always_paid,
    mean_range,
    needs_world,
    reads_world,
    reward_range,
    same_reward,
    step_reward_regions,
)


class TraceItem(NamedTuple):
    labels: tuple[str, ...]
    branch: Edge | None  # the outcome that comes about, if the step's edge has chances


@frozen(eq=False)
class _Draw:
    """Steps that the label set alone decides: a state's sure ones, or one branch of an edge."""

    state: int
    branch: Edge | None
    regions: dict[Edge | None, int]  # of each outcome; None stands for staying

    def target(self, outcome: Edge | None) -> int:
        return outcome.target if outcome else self.state


def counterexample(
    machine: Machine, claim: Formula, world: World | None = None
) -> list[TraceItem] | None:
    """A shortest trace that does not satisfy the claim. `world` bounds the rewards that read it."""
    regions = Regions(machine, [claim])
    diagrams = regions.diagrams
    atoms = list(dict.fromkeys(p for p in parts(claim) if isinstance(p, Pays | Enters | Satisfies)))
    function = cache(lambda atom: Function(atom.condition, machine.variables))
    progression = Progression(diagrams, negation(claim))
    means = cache(lambda reward: mean_range(reward, world))
    scale = cache(lambda: reward_range(machine, world))

    @cache
    def ways(state: int) -> list[tuple[_Draw, int, int]]:
        """Each draw with each of its next states, and the region that leads there."""
        taken = regions.taken(state)
        draws = [_Draw(state, None, {e: r for e, r in taken.items() if not (e and e.branches)})]
        for edge in filter(None, taken):
            draws += (_Draw(state, branch, {branch: taken[edge]}) for branch in edge.branches)
        return [
            (draw, target, diagrams.any_of(draw.regions[outcome] for outcome in outcomes))
            for draw in draws
            for target, outcomes in grouped(draw.regions, draw.target).items()
        ]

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

    def holding(draw: _Draw, atom: Observed) -> Iterator[int]:
        """The regions in which an atom about the machine holds."""
        for edge, region in draw.regions.items():
            if isinstance(atom, Pays):
                reward = edge.reward if edge else NO_REWARD
                paying, undecided = verdicts(means(reward), atom)
                if (doubtful := diagrams.both(region, undecided)) != NOTHING:
                    raise _undecided(machine, draw.state, reward, diagrams.example(doubtful), world)
                yield diagrams.both(region, paying)
            elif isinstance(atom, Enters):
                if covers(atom.state, machine.state_name(draw.target(edge))):
                    yield region
            elif function(atom)(edge.values if edge else machine.values_in(draw.state)):
                yield region

    @cache
    def stepper(draw: _Draw) -> Step:
        return shared_stepper(tuple(diagrams.any_of(holding(draw, atom)) for atom in atoms))

    @cache
    def shared_stepper(atom_regions: tuple[int, ...]) -> Step:
        """States in which the atoms hold on the same label sets share one progression."""
        return progression.stepper(dict(zip(atoms, atom_regions, strict=True)).__getitem__)

    examples = cache(diagrams.examples)

    start = 0, progression.start
    came_from = {start: (start, TraceItem((), None))}
    queue = [start]
    for pair in queue:
        state, obligation = pair
        for draw, target, region in ways(state):
            diagrams.spend(3)  # about the time that it takes
            remainders = examples(diagrams.both(region, stepper(draw)(obligation)))
            for remainder, labels in remainders.items():
                violated, owed = progression.outcome(remainder)
                if violated:
                    trace = [TraceItem(labels, draw.branch)]
                    while pair != start:
                        pair, item = came_from[pair]
                        trace.append(item)
                    return trace[::-1]
                goes_on = owed != NOTHING and target < len(machine.states)
                if goes_on and (target, owed) not in came_from:
                    came_from[target, owed] = pair, TraceItem(labels, draw.branch)
                    queue.append((target, owed))
    return None


def _compares(mean: MeanRange, atom: Pays, rewards: MeanRange) -> bool | None:
    """Whether the mean meets the atom, or None if the observation or the action decides that."""
    low, high = (atom.amount if same_reward(end, atom.amount, rewards) else end for end in mean)
    nearest = min(max(atom.amount, low), high)
    verdicts = {COMPARISONS[atom.comparison](value, atom.amount) for value in (low, nearest, high)}
    return verdicts.pop() if len(verdicts) == 1 else None


def _undecided(
    machine: Machine, state: int, reward: Reward, labels: tuple[str, ...], world: World | None
) -> RmlangError:
    rewards = [reward, *always_paid(machine, labels)]
    mean = reduce(MeanRange.plus, (mean_range(paid, world) for paid in rewards))
    step = f"in `{machine.states[state]}` on {label_set_text(labels)}"
    witness = f"{step}, the mean reward lies between {mean.low:.6g} and {mean.high:.6g}"
    return needs_world(next(filter(reads_world, rewards)).span, witness)
