"""From a task file, whose first matching edge wins, to a machine whose edges are disjoint."""

import re
import textwrap
import unicodedata
from collections.abc import Iterator
from decimal import Decimal
from pathlib import Path
from typing import NamedTuple

from rmlang.diagnostics import Diagnostic, Source, error, warning
from rmlang.interop.icarte_dialects import Dialect, dialect_of, edges_by_source, terminal_states
from rmlang.interop.icarte_files import Payment, TaskFile, read_task_file
from rmlang.interop.icarte_matching import NO_PAYMENT, Matching
from rmlang.interop.icarte_originals import OriginalCode
from rmlang.ir.expressions import Constant
from rmlang.ir.formulas import Connective, Formula, Holds
from rmlang.ir.machine import Edge, Machine, Rank, Reward
from rmlang.logic.diagrams import NOTHING, Diagrams, label_groups
from rmlang.logic.guard_writer import GuardWriter
from rmlang.logic.guards import fold, labels_read
from rmlang.logic.printing import label_set_text, machine_text
from rmlang.syntax.lexer import RESERVED
from rmlang.verify.findings import capped_per_kind, named


class Imported(NamedTuple):
    """A task file as a machine, and as the text of a spec."""

    machine: Machine
    text: str
    warnings: list[Diagnostic]  # what was decided on the file's behalf


def import_task(source: Source, dialect: str | None = None) -> Imported:
    """Converts a task file. Without a dialect, the file's form chooses one."""
    task = read_task_file(source)
    chosen = dialect_of(task, dialect)
    conversion = _Conversion(task, chosen)
    machine = conversion.machine(_machine_name(source))
    decisions = capped_per_kind(conversion.decisions())
    comments = [f"Imported from {Path(source.name).name!r}, in the dialect {chosen.name}."]
    if conversion.overlaps:
        comments.append("Where its edges overlap, these guards let the first one win.")
    comments += (f"{found.message[0].upper()}{found.message[1:]}." for found in decisions)
    lines = (line for comment in comments for line in textwrap.wrap(comment, 96))
    text = "".join(f"# {line}\n" for line in lines) + machine_text(machine)
    return Imported(machine, text, capped_per_kind([*decisions, *conversion.idle_edges()]))


class _Conversion:
    def __init__(self, task: TaskFile, dialect: Dialect) -> None:
        self._dialect, self._stays = dialect.name, dialect.stays
        terminals = terminal_states(task, dialect)
        if task.start in terminals:
            message = f"the start state, {task.start}, is terminal, so no episode has a step"
            raise error("bad-task-file", message, task.start_span)
        live = [edge for edge in task.edges if edge.source not in terminals]
        named_states = {state for edge in live for state in (edge.source, edge.target)}
        self._states = [task.start, *sorted(named_states - terminals - {task.start})]
        self._finals = sorted(named_states & terminals)

        formulas = [f for edge in live for f in (edge.formula, *(f for f, _ in edge.payments))]
        self._label = _label_names(sorted({*labels_read(formulas), *(task.header or ())}))
        self._span = task.start_span
        self._diagrams = Diagrams(label_groups(formulas, ()), "this task file", self._span)
        self._leaving = edges_by_source(live)
        self._matchings = {
            state: Matching(self._diagrams, self._leaving.get(state, ())) for state in self._states
        }
        self._original = OriginalCode(task, dialect, terminals, self._diagrams)
        self.overlaps = any(matching.overlaps for matching in self._matchings.values())

    def idle_edges(self) -> Iterator[Diagnostic]:
        for edge in (edge for matching in self._matchings.values() for edge in matching.idle):
            satisfiable = self._diagrams.of(edge.formula) != NOTHING
            cause = "earlier edges match first" if satisfiable else "no label set satisfies it"
            message = f"this edge never fires, so it is left out: {cause}"
            yield warning("idle-edge", message, edge.span)

    def machine(self, name: str) -> Machine:
        writer, edges = GuardWriter(self._diagrams, self._label), []
        number = {state: index for index, state in enumerate(self._states + self._finals)}
        for state, matching in self._matchings.items():
            branches = [
                (number[target], payment, region)
                for (target, payment), region in matching.effects.items()
                if (target, payment) != (state, NO_PAYMENT)
            ]
            if not self._stays and matching.unmatched != NOTHING:
                branches.append((len(number), NO_PAYMENT, matching.unmatched))
            for target, payment, region in branches:
                guard = fold(writer.guard(region), self._renamed)
                edges.append(Edge(number[state], target, Rank.OWN, guard, _reward(payment)))
        fails = any(edge.target == len(number) for edge in edges)
        return Machine(
            name,
            states=tuple(map(_state_name, self._states)),
            finals=(*map(_state_name, self._finals), *(["failed"] if fails else [])),
            labels=tuple(self._label.values()),
            exclusive=(),
            edges=tuple(edges),
            step_rewards=(),
        )

    def _renamed(self, part: Formula, operands: list[Formula]) -> Formula:
        if isinstance(part, Connective):
            return Connective(part.operator, tuple(operands))
        assert isinstance(part, Holds)
        return Holds(self._label[part.label])

    def decisions(self) -> Iterator[Diagnostic]:
        unmatched = {state: matching.unmatched for state, matching in self._matchings.items()}
        if gaps := [state for state, region in unmatched.items() if region != NOTHING]:
            subject = named("state", list(map(str, gaps)), "has", "have")
            done = "the machine stays" if self._stays else "the episode ends in `failed`"
            other = "icarte, the episode would end" if self._stays else "li, the machine would stay"
            example = label_set_text(sorted(self._diagrams.example(unmatched[gaps[0]])))
            yield warning(
                "unmatched-labels",
                f"{subject} no edge for some label sets; on those, {done} and the reward is 0",
                self._leaving[gaps[0]][0].span if gaps[0] in self._leaving else self._span,
                witness=f"no edge of state {gaps[0]} matches {example}",
                hint=f"that is the dialect {self._dialect}; in the dialect {other}",
            )
        if changes := [f"`{old}` is `{new}`" for old, new in self._label.items() if old != new]:
            message = f"some labels have new names, which a spec allows: {', '.join(changes)}"
            yield warning("renamed-labels", message, self._span)
        yield from self._original.differences(self._matchings)


def _reward(payment: Payment) -> Reward:
    if not payment.spread:
        return Reward("constant", (Constant(payment.centre, "real"),))
    # In decimals, 0.1 + 0.2 is 0.3.
    centre, spread = Decimal(repr(payment.centre)), abs(Decimal(repr(payment.spread)))
    ends = centre - spread, centre + spread
    return Reward("uniform", tuple(Constant(float(end), "real") for end in ends))


def _state_name(state: int) -> str:
    return f"u{state}" if state >= 0 else f"u_minus{-state}"


def _label_names(written: list[str]) -> dict[str, str]:
    """A name that a spec allows for each: `0` becomes `p0`, ` 1` `p_1`, and `next` `next_`."""
    names, taken = {}, {*written, *RESERVED}
    for label in written:
        name = "".join(c if f"p{c}".isidentifier() else "_" for c in label)
        name = unicodedata.normalize("NFC", label if label.isidentifier() else f"p{name}")
        while name in RESERVED or (name != label and name in taken):
            name += "_"
        names[label] = name
        taken.add(name)
    return names


def _machine_name(source: Source) -> str:
    """The machine's name from its file's: `office_t1.txt` gives `OfficeT1`."""
    words = re.findall(r"[^\W_]+", unicodedata.normalize("NFC", Path(source.name).stem))
    name = "".join(word[0].upper() + word[1:] for word in words)
    return next(choice for choice in (name, f"Task{name}", "Task") if choice.isidentifier())
