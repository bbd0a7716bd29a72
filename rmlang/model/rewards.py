"""A machine's rewards as tables over observations and actions."""

from collections.abc import Callable, Iterator
from typing import Any, NamedTuple
from unicodedata import normalize

import numpy as np
from attrs import asdict, evolve

from rmlang import limits
from rmlang.arrays import Bools, Floats, Int64s
from rmlang.diagnostics import Diagnostic, error
from rmlang.ir.expressions import Action, Enum, Expression, Lookup, Read
from rmlang.ir.formulas import TRUE
from rmlang.ir.machine import Machine, Reward
from rmlang.ir.vectorised import Evaluator
from rmlang.ir.walk import ACTION, SOURCE, nodes, reads
from rmlang.jit import run_flat
from rmlang.model import kernels
from rmlang.model.faults import Steps, raise_distinct
from rmlang.model.machine import BERNOULLI, NO_NOISE, NORMAL, STAY, UNIFORM, Effects, MachineTable
from rmlang.model.rows import Rows, offsets
from rmlang.model.world import World


class _Distribution(NamedTuple):
    noise: int
    # From its first and last argument: its mean, the size of its noise, and whether they are bad.
    summary: Callable[[Any, Any], tuple[Any, Any, Any]]
    needs: str = ""


_DISTRIBUTIONS = {
    "constant": _Distribution(NO_NOISE, lambda r, _: (r, 0.0, np.False_)),
    "bernoulli": _Distribution(
        BERNOULLI, lambda p, _: (p, p, (p < 0) | (p > 1)), "a probability from 0 to 1"
    ),
    "uniform": _Distribution(
        UNIFORM, lambda a, b: (a / 2 + b / 2, b - a, b < a), "its lower end first"
    ),
    "normal": _Distribution(
        NORMAL, lambda mean, sd: (mean, sd, sd < 0), "a standard deviation of 0 or more"
    ),
}


class Term(NamedTuple):
    """A reward on every (o, a), as arrays that broadcast to [O, A]. It is 0 where it is faulty."""

    reward: Reward
    reads: int
    mean: Any
    noise_size: Any
    faulty: Any
    effects: Int64s  # those that pay it


def tabulate_rewards(
    machine: Machine, steps: Steps, made: Effects, always: Bools
) -> tuple[MachineTable, list[Term]]:
    """The table, and the terms in it that are no plain numbers.

    `always[effect, i]` says whether the effect pays the machine's step reward i.
    """
    of_outcome = [stated.reward.number for stated in machine.outcomes]
    of_step = [s.reward.number for s in machine.step_rewards]
    others = _tabulated_rewards(machine, made.outcome, always)
    terms = [_term(term, steps, effects) for reward, effects in others for term in reward.terms]
    raise_distinct(_explain(t, steps, 0) for t in terms if not t.reads and t.faulty)

    # An effect has a slot for each observation and each action that its terms tell apart.
    read, noises = np.zeros((2, len(made.edge)), np.int64)
    for term in terms:
        read[term.effects] |= term.reads
        noises[term.effects] += term.reward.distribution != "constant"
    height = np.where(read & SOURCE, len(steps.valuations), 1)
    width = np.where(read & ACTION, len(steps.actions), 1)
    first_slot = offsets(height * width)
    shape = (int(first_slot[-1]), int(noises.max()))
    limits.REWARD_TABLE.require(shape[0] * max(1, shape[1]), f"`{machine.name}`", machine.span)

    with np.errstate(all="ignore"):
        plain = np.array([number or 0.0 for number in (*of_outcome, None)])[made.outcome]
        largest = np.abs(plain)
        for pays, number in zip(always.T, of_step, strict=True):
            plain[pays] += number or 0.0
            largest[pays] = np.maximum(largest[pays], abs(number or 0.0))
        table = MachineTable(
            **asdict(made, recurse=False),
            first_slot=first_slot[:-1],
            observation_stride=np.where(read & SOURCE, width, 0),
            action_stride=np.where(read & ACTION, 1, 0),
            mean=np.repeat(plain, height * width),
            noise_kind=np.zeros(shape, np.int32),
            noise_size=np.zeros(shape),
        )
        _add_terms(table, terms, steps, np.repeat(largest, height * width))
    if not (np.isfinite(table.mean).all() and np.isfinite(table.noise_size).all()):
        message = f"the rewards of one step of `{machine.name}` are too large to represent"
        raise error("bad-reward", message, machine.span)
    return table, terms


def unpayable_rewards(
    table: MachineTable, terms: list[Term], steps: Steps, paid: Bools
) -> Iterator[Diagnostic]:
    """The rewards that fault, or have bad arguments, in a slot that is paid."""
    for term in terms:
        if np.count_nonzero(term.faulty):
            for _, slots in _slots(table, term, steps):
                for source, action in np.argwhere(paid[slots].any(axis=0) & term.faulty)[:1]:
                    yield _explain(term, steps, int(source * len(steps.actions) + action))


def mean_rewards(world: World, table: MachineTable, states: Int64s) -> Floats:
    """R(s, a), as [states, A], for these states s = q·O + o."""
    observations, actions = world.observation_count, len(world.actions)
    reward = np.empty((len(states), actions))
    first_slots = table.first_slot[table.effect.min(axis=1)]
    low, high = (end.reduceat(table.mean, first_slots) for end in (np.minimum, np.maximum))
    run_flat(
        kernels.fill_rewards, 2 * len(states) * len(world.successor) // observations,
        world.row_start, world.probability, world.letter, observations, actions,
        table.effect, table.outcomes, table.chance,
        table.first_slot, table.observation_stride, table.action_stride, table.mean,
        table.effect.shape[1], np.where(low == high, low + 0.0, np.nan), states, reward,
    )  # fmt: skip
    return reward


def row_means(rows: Rows, paid: Floats) -> Floats:
    """The mean of each row, given a reward for each transition."""
    count, each = len(rows.start) - 1, np.arange(len(paid), dtype=np.int32)
    means, no_stride = np.empty(count), np.zeros(len(paid), np.int64)
    # This is a product with one action, in which each transition has a letter and slot of its own.
    run_flat(
        kernels.fill_rewards, 2 * len(paid), rows.start, rows.probability, each, count, 1,
        each, np.ones_like(each), np.ones(len(paid)),
        each.astype(np.int64), no_stride, no_stride, paid,
        len(paid), np.full(1, np.nan), np.arange(count), means,
    )  # fmt: skip
    return means


def split_constant(machine: Machine) -> tuple[float, Machine]:
    """The number that `always reward` adds to every step, and the machine without it."""
    constant, others = 0.0, []
    for step in machine.step_rewards:
        if step.guard == TRUE and (number := step.reward.number) is not None:
            constant += number
        else:
            others.append(step)
    return constant, evolve(machine, step_rewards=tuple(others))


def highest_mean(reward: Reward, steps: Steps) -> float:
    """The reward's greatest mean over all observations and actions."""
    if reward.number is not None:
        return reward.number
    means = [_term(term, steps, np.zeros(0, np.int64)).mean for term in reward.terms]
    return float(np.max(sum(means)))


def foreign_reads(machine: Machine, world: World) -> Iterator[Diagnostic]:
    """What the rewards read that this world lacks, when the machine comes from another spec."""
    rewards = [edge.reward for edge in machine.outcomes] + [s.reward for s in machine.step_rewards]
    for node in nodes(argument for reward in rewards for argument in reward.arguments):
        if not _means_the_same(node, world):
            span = node.indices[0].span if isinstance(node, Lookup) else node.span
            name = span.text if span else "a variable"
            message = f"this reward reads `{name}`, which world `{world.name}` does not have alike"
            hint = "put the machine in one spec with this world, or pay by labels alone"
            yield Diagnostic("foreign-reward", message, span, hint=hint)


def _means_the_same(node: Expression, world: World) -> bool:
    """Whether this world has the variable, actions or map that the node was written for."""
    if isinstance(node, Action):
        return node.type == Enum(world.actions)
    if isinstance(node, Lookup) and node.span is None and node.type == "cell":
        return world.grid is not None and np.array_equal(node.table, world.grid.cells)
    if not isinstance(node, Read) or node.span is None:
        return True
    if node.variable >= len(world.variables):
        return False
    variable, written = world.variables[node.variable], normalize("NFKC", node.span.text)
    names = [normalize("NFKC", variable.name)]
    if world.grid is not None and node.variable in (world.grid.row, world.grid.col):
        names += ["cell", "cell_after"]
    return variable.type == node.type and written in names


def _tabulated_rewards(
    machine: Machine, outcome: Int64s, always: Bools
) -> Iterator[tuple[Reward, Int64s]]:
    """Each reward that is no plain number, with the effects that pay it."""
    outcomes, order = machine.outcomes, np.argsort(outcome, kind="stable")
    ends = np.searchsorted(outcome[order], np.arange(STAY, len(outcomes)), side="right").tolist()
    users: dict[Reward, list[Int64s]] = {}
    for number, stated in enumerate(outcomes):
        if stated.reward.number is None:
            users.setdefault(stated.reward, []).append(order[ends[number] : ends[number + 1]])
    yield from ((reward, np.concatenate(effects)) for reward, effects in users.items())
    for pays, step_reward in zip(always.T, machine.step_rewards, strict=True):
        if step_reward.reward.number is None:
            yield step_reward.reward, np.flatnonzero(pays)


def _term(reward: Reward, steps: Steps, effects: Int64s) -> Term:
    evaluate = Evaluator(steps.valuations, (slice(None), None), np.arange(len(steps.actions)))
    values = [evaluate(argument) for argument in reward.arguments]
    first, last = (np.asarray(value.data, np.float64) for value in (values[0], values[-1]))
    with np.errstate(all="ignore"):
        mean, size, faulty = _DISTRIBUTIONS[reward.distribution].summary(first, last)
    read = 0
    for argument, (_, fault) in zip(reward.arguments, values, strict=True):
        read, faulty = read | reads(argument), faulty if fault is None else faulty | fault
    return Term(reward, read, np.where(faulty, 0, mean), np.where(faulty, 0, size), faulty, effects)


def _slots(table: MachineTable, term: Term, steps: Steps) -> Iterator[tuple[Int64s, Int64s]]:
    """The term's effects of each shape, and their slots as [effects, O or 1, A or 1]."""
    shapes = (table.observation_stride[term.effects] > 0) * 2 + table.action_stride[term.effects]
    for shape in set(shapes.tolist()):
        effects = term.effects[shapes == shape]
        height = len(steps.valuations) if shape & 2 else 1
        width = len(steps.actions) if shape & 1 else 1
        within = np.arange(height * width).reshape(height, width)
        yield effects, table.first_slot[effects, None, None] + within


def _add_terms(table: MachineTable, terms: list[Term], steps: Steps, largest: Floats) -> None:
    """Adds the terms to their slots. `largest` is the size of each slot's largest so far."""
    noises = np.zeros(len(table.edge), np.int64)
    for term in terms:
        kind = _DISTRIBUTIONS[term.reward.distribution].noise
        for effects, slots in _slots(table, term, steps):
            table.mean[slots] += term.mean
            largest[slots] = np.maximum(largest[slots], np.abs(term.mean))
            if kind != NO_NOISE:
                place = (slots, noises[effects, None, None])
                table.noise_kind[place], table.noise_size[place] = kind, term.noise_size
                noises[effects] += 1
    # Terms that cancel, such as 0.1 + 0.2 - 0.3, leave only their rounding.
    table.mean[np.abs(table.mean) < 2.0**-51 * largest] = 0.0


def _explain(term: Term, steps: Steps, row: int) -> Diagnostic:
    source, action = divmod(row, len(steps.actions))
    witness = {
        SOURCE: steps.observation(source),
        ACTION: f"action `{steps.actions[action]}`",
        SOURCE | ACTION: steps.witness(row),
    }.get(term.reads)
    for argument in term.reward.arguments:
        if Evaluator(steps.valuations, source, action)(argument).fault is not None:
            return evolve(steps.fault(argument, row), witness=witness)
    values = ", ".join(f"{steps.value(argument, row):.12g}" for argument in term.reward.arguments)
    name = term.reward.distribution
    message = f"`{name}({values})` needs {_DISTRIBUTIONS[name].needs}"
    return Diagnostic("bad-reward", message, term.reward.span, witness=witness)
