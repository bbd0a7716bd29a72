"""The reachable product as an MDP in the PRISM language.

States that an action moves alike share a command, so a regular world comes out about as it was
written. Storm tries every command in every state, so an action with too many kinds of move becomes
one command whose probabilities and updates are looked up by the state.
"""

from collections.abc import Iterator
from functools import cached_property
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from rmlang import limits
from rmlang.arrays import Bools, Floats, Int32s, Int64s
from rmlang.interop.prism_cases import Cases
from rmlang.interop.prism_episodes import ENDED, Episodes
from rmlang.interop.prism_names import Names, comment, distribution, number
from rmlang.ir.expressions import Enum
from rmlang.ir.objective import AVERAGE, Objective
from rmlang.ir.state_names import covers
from rmlang.model.classes import classify
from rmlang.model.rows import owners
from rmlang.model.task import Task
from rmlang.version import __version__

_MOST_VARIABLES = 50
_MOST_COMMANDS = 100  # for one action, beyond a few for each of its outcomes
_MOST_NAMED = 100  # machine states that get a label, or an enum's members that get listed

# A probability, and each variable's new value, or None for a restart.
_Outcome: TypeAlias = tuple[str, tuple[str, ...] | None]


class _Moves(NamedTuple):
    """One action's outcomes. Those of state s are the slice `first[s]:first[s + 1]`."""

    first: Int64s
    update: Int32s  # indexes `updates`
    probability: Floats
    updates: list[tuple[str, ...] | None]  # each variable's new value, or None for a restart


def prism_text(task: Task, objective: Objective) -> str:
    """The model, with one reward structure that holds the mean reward of each step."""
    return "".join(f"{line}\n" for line in _Export(task, objective).lines())


class _Export:
    def __init__(self, task: Task, objective: Objective) -> None:
        self._task, world = task, task.world
        self._episodes = None if objective == AVERAGE else Episodes(task, objective)
        state, self._observation = np.divmod(task.product.states, world.observation_count)
        values, wanted = world.valuations, [variable.name for variable in world.variables]
        # PRISM's integers have 32 bits, and its expressions cannot nest very deep.
        self._numbered = len(wanted) > _MOST_VARIABLES or bool((abs(values) >= 2**30).any())
        if self._numbered:
            values, wanted = np.arange(len(values))[:, None], ["o"]
        names = Names()
        self._wanted = [*wanted, "q"]
        self._variables = [names.claim(name) for name in self._wanted]
        self._actions = [names.claim(name) for name in world.actions]
        self._begun, self._shift, self._module = map(names.claim, ("begun", "shift", world.name))
        self._values = np.column_stack([values[self._observation], state])
        self._cases = Cases(self._variables, self._values)
        self._starts = np.flatnonzero(task.product.start)
        self._wide = len(self._starts) > 1
        self._restarts = 0
        # An episode's ends follow the product's states. Only the machine's state tells them apart.
        ends = len(self._episodes.ends) if self._episodes else 0
        self._arrivals = np.vstack([self._values, self._values[[self._starts[0]] * ends]])
        self._arrivals[len(state) :, -1] = len(task.machine.states) + np.arange(ends)
        self._ended = f"{self._variables[-1]}>={len(task.machine.states)}" if ends else None
        self._discount = names.claim("discount") if objective.kind == "discounted" else None

    def lines(self) -> Iterator[str]:
        task = self._task
        yield comment(f"World {task.world.name} with machine {task.machine.name}.")
        yield comment(f"Written by rmlang {__version__}.")
        if self._episodes:
            yield from map(comment, self._episodes.header())
        else:
            yield comment("In Storm, the optimal gain is Rmax=? [ LRA ].")
            yield comment("PRISM's explicit engine has no long-run average for an MDP.")
        if self._wide:
            yield comment("The first step only draws the start. So 100 steps are C<=101, and")
            yield comment("a count of steps from the initial state is 1 too high.")
        yield from ("mdp", "")
        if self._episodes and self._discount:
            yield comment("A step goes on with this chance, and else stops the episode.")
            yield comment("Set it to 1 to ask for chances or times.")
            yield f"const double {self._discount} = {self._episodes.objective.discount!r};"
        yield f"module {self._module}"
        yield from (f"  {line}" for line in self._declarations())
        for action, name in enumerate(self._actions):
            yield ""
            if name != task.world.actions[action]:
                yield "  " + comment(task.world.actions[action])
            yield from (f"  [{name}] {command};" for command in self._commands(action))
        if self._ended:
            yield from ("", f"  [] {self._ended} -> true;")
        yield from ("endmodule", "")
        yield from self._rewards()
        yield from self._labels()

    def _declarations(self) -> Iterator[str]:
        variables = () if self._numbered else self._task.world.variables
        kinds = ["int"] if self._numbered else [variable.type for variable in variables]
        for v, kind in enumerate([*kinds, Enum(self._machine_states)]):
            name, column = self._variables[v], self._arrivals[:, v]
            remarks = [self._wanted[v]] * (name != self._wanted[v])
            remarks += ["the machine's state"] * (v == len(kinds))
            remarks += ["the observation's number"] * (self._numbered and v == 0)
            members = ("false", "true") if kind == "bool" else getattr(kind, "members", ())
            if 0 < len(members) <= _MOST_NAMED:
                remarks.append(", ".join(f"{i} {member}" for i, member in enumerate(members)))
            low, high = column.min(), max(column.max(), column.min() + 1)  # as PRISM wants
            line = f"{name} : [{low}..{high}] init {column[self._starts[0]]};"
            yield f"{line}  {comment(': '.join(remarks))}" if remarks else line
        if self._wide:
            yield f"{self._begun} : bool init false;  {comment('one extra step draws the start')}"
            draws = (f"{mass} : {update} & ({self._begun}'=true)" for mass, update in self._start)
            yield f"[] !{self._begun} -> {_sum(list(draws))};"

    @property
    def _machine_states(self) -> tuple[str, ...]:
        return self._task.machine.states + (self._episodes.ends if self._episodes else ())

    @cached_property
    def _start(self) -> list[tuple[str, str]]:
        masses = distribution(tuple(self._task.product.start[self._starts].tolist()))
        updates = (tuple(map(str, values)) for values in self._values[self._starts].tolist())
        return list(zip(masses, map(self._update, updates), strict=True))

    def _update(self, values: tuple[str, ...]) -> str:
        pairs = zip(self._variables, values, strict=True)
        return " & ".join(f"({name}'={value})" for name, value in pairs if value != name) or "true"

    def _when(self, guard: str) -> str:
        """The guard, among the states in which an episode is running."""
        parts = [self._begun] * self._wide
        if self._ended:
            parts.append(f"{self._variables[-1]}<{len(self._task.machine.states)}")
        return " & ".join(parts + [guard] * (guard != "true")) or "true"

    def _moves(self, action: int) -> _Moves:
        product, count = self._task.product, len(self._values)
        rows = np.arange(count) * len(self._actions) + action
        all_rows = self._episodes.rows if self._episodes else product.all_rows
        first, successor, probability = all_rows.take(rows)
        source, restarts = owners(first), successor == len(self._arrivals)
        before = self._values[source]
        after = self._arrivals[np.where(restarts, source, successor)]
        shifts = np.column_stack([_is_shift(*pair) for pair in zip(before.T, after.T, strict=True)])
        shifts[:, -1] = after[:, -1] == before[:, -1]
        shifts[restarts] = True
        amounts = after - before * shifts
        update, example = classify([*shifts.T, *amounts.T, restarts], source.shape)
        updates = [
            None if restarts[t] else tuple(map(_new_value, self._variables, shifts[t], amounts[t]))
            for t in example.tolist()
        ]
        order = np.lexsort((update, source))
        return _Moves(first, update[order], probability[order], updates)

    def _commands(self, action: int) -> Iterator[str]:
        moves = self._moves(action)
        kinds: dict[tuple[bytes, bytes], int] = {}
        kind_of = np.empty(len(self._values), np.int64)
        outcomes: list[list[_Outcome]] = []
        for state, part in enumerate(map(slice, moves.first[:-1].data, moves.first[1:].data)):
            updates, masses = moves.update[part], moves.probability[part]
            kind = kinds.setdefault((updates.tobytes(), masses.tobytes()), len(kinds))
            if kind == len(outcomes):
                values = [moves.updates[update] for update in updates.tolist()]
                outcomes.append(list(zip(distribution((*masses.tolist(),)), values, strict=True)))
            kind_of[state] = kind
        if len(outcomes) > _MOST_COMMANDS + 10 * max(map(len, outcomes)):
            yield f"{self._when('true')} -> {self._outcomes(self._looked_up(kind_of, outcomes))}"
            return
        for kind, some in enumerate(outcomes):
            yield f"{self._when(self._cases.guard(kind_of == kind))} -> {self._outcomes(some)}"

    def _looked_up(self, kind_of: Int64s, outcomes: list[list[_Outcome]]) -> list[_Outcome]:
        """Outcomes for all states at once. A state with fewer has some of probability 0."""

        def table(texts: list[str]) -> str:
            return self._cases.table(np.array(texts, object)[kind_of])

        moving = [[(mass, values) for mass, values in some if values] for some in outcomes]
        unused = ("0", tuple(self._variables))
        merged: list[_Outcome] = []
        for i in range(max(map(len, moving))):
            masses, values = zip(*(m[i] if i < len(m) else unused for m in moving), strict=True)
            columns = zip(*values, strict=True)
            merged.append((table(list(masses)), tuple(table(list(c)) for c in columns)))
        restart = table([next((m for m, values in some if not values), "0") for some in outcomes])
        return merged if restart == "0" else [*merged, (restart, None)]

    def _outcomes(self, outcomes: list[_Outcome]) -> str:
        terms = []
        if self._discount:
            stop = tuple(map(str, self._arrivals[-1].tolist()))
            outcomes = [(f"{self._discount}*{m}".removesuffix("*1"), v) for m, v in outcomes]
            outcomes.append((f"1-{self._discount}", stop))
        for mass, values in outcomes:
            if values is not None:
                terms.append(f"{mass} : {self._update(values)}")
                continue
            self._restarts += len(self._starts) * (1 + len(mass) // 32)
            limits.EXPORTED_RESTARTS.require(self._restarts, "this export", self._task.machine.span)
            for share, update in self._start:
                product = "*".join(factor for factor in (mass, share) if factor != "1") or "1"
                terms.append(f"{product} : {update}")
        return _sum(terms).removeprefix("1 : ") if len(terms) == 1 else _sum(terms)

    def _rewards(self) -> Iterator[str]:
        as_cost = self._episodes and self._episodes.as_cost
        reward = 0.0 - self._task.product.reward if as_cost else self._task.product.reward
        distinct, position = np.unique(reward, return_inverse=True)
        texts = np.array([number(value) for value in distinct.tolist()], object)
        shift = f" + {self._shift}" if distinct[0] < 0 and not self._episodes else ""
        if shift:
            yield comment("PRISM checks no property over negative rewards, and Storm's")
            yield comment("reachability rewards can be wrong with them. For these, set this to")
            yield comment(f"{int(np.ceil(-distinct[0]))}, which adds as much to the gain.")
            yield f"const double {self._shift} = 0;"
        yield 'rewards "cost"' if as_cost else 'rewards "reward"'
        items = []
        for name, column in zip(self._actions, position.reshape(reward.shape).T, strict=True):
            paid = texts[column]
            amounts = dict.fromkeys(paid.tolist())
            if len(amounts) > _MOST_COMMANDS:
                items.append(f"  [{name}] true : {self._cases.table(paid)}{shift};")
                continue
            for amount in amounts:
                if amount != "0" or shift:
                    guard = self._cases.guard(paid == amount)
                    items.append(f"  [{name}] {guard} : {amount}{shift};")
        yield from items or ["  true : 0;"]
        yield "endrewards"

    def _labels(self) -> Iterator[str]:
        """The machine's states, and those of its labels that depend on one observation."""
        machine, names = self._task.machine, Names()
        yield ""
        if self._episodes:
            yield _label(names, ENDED, self._ended or "false")
        for label, holds in self._observed_labels():
            guard = self._when(self._cases.guard(holds[self._observation]))
            yield _label(names, label, guard)
        for q, state in enumerate(machine.states if len(machine.states) <= _MOST_NAMED else ()):
            yield _label(names, state, self._when(f"{self._variables[-1]}={q}"))
        finals = machine.finals if self._episodes and len(machine.finals) <= _MOST_NAMED else ()
        # As in `best_chance`, a sum's `done` holds in `done+fined` too.
        for state in dict.fromkeys([*finals, *(p for name in finals for p in name.split("+"))]):
            ends = (q for q, name in enumerate(finals, len(machine.states)) if covers(state, name))
            yield _label(names, state, " | ".join(f"{self._variables[-1]}={q}" for q in ends))

    def _observed_labels(self) -> Iterator[tuple[str, Bools]]:
        world = self._task.world
        sides: list[Any] = [owners(world.row_start[:: len(world.actions)])]
        if not self._task.machine.finals:  # a final step's arrival is no state
            sides.append(world.successor)
        read = set(self._task.machine.labels)
        for label, on_letter in zip(world.labels, world.letters.T, strict=True):
            for side in sides if label in read else ():
                on_step, holds = on_letter[world.letter], np.zeros(len(world.start), np.bool_)
                holds[side[on_step]] = True
                if (holds[side] == on_step).all():
                    yield label, holds
                    break


def _is_shift(before: Int64s, after: Int64s) -> Bools:
    """Whether more of the outcomes add the same amount than set the same value."""
    by_amount, by_value = (classify([key], key.shape).number for key in (after - before, after))
    shifts: Bools = np.bincount(by_amount)[by_amount] > np.bincount(by_value)[by_value]
    shifts |= (after == before).all()
    return shifts


def _new_value(name: str, is_shift: bool, amount: int) -> str:
    if not is_shift:
        return str(amount)
    return f"{name}{amount:+}" if amount else name


def _sum(terms: list[str]) -> str:
    return (" + " if sum(map(len, terms)) < 200 else "\n      + ").join(terms)


def _label(names: Names, wanted: str, guard: str) -> str:
    name = names.claim(wanted)
    return f'label "{name}" = {guard};' + ("" if name == wanted else f"  {comment(wanted)}")
