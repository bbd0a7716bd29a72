"""What a task file leaves unsaid, and each project settles in its own way."""

from typing import NamedTuple

from rmlang.diagnostics import error
from rmlang.interop.icarte_files import Payment, TaskEdge, TaskFile
from rmlang.ir.formulas import TRUE
from rmlang.logic.grouping import grouped


class Dialect(NamedTuple):
    """One project's way of reading a task file."""

    name: str
    stays: bool  # if no edge matches; else the episode ends
    reward_1_ends: bool = False  # whether a state that is entered with reward 1 is terminal


DIALECTS = {
    dialect.name: dialect
    for dialect in (
        Dialect("icarte", stays=False),
        Dialect("corazza", stays=False),
        Dialect("li", stays=True),
        Dialect("advisorl", stays=True, reward_1_ends=True),
        Dialect("neary", stays=True, reward_1_ends=True),
    )
}


def dialect_of(task: TaskFile, name: str | None) -> Dialect:
    """The named dialect, or else the one that the file's form shows."""
    if name is None:
        name = "neary" if task.of_events else "icarte" if task.header is None else "li"
    if name not in DIALECTS:
        hint = f"the dialects are {', '.join(DIALECTS)}"
        raise error("bad-option", f"there is no dialect `{name}`", hint=hint)
    return DIALECTS[name]


def edges_by_source(edges: list[TaskEdge]) -> dict[int, list[TaskEdge]]:
    return grouped(edges, lambda edge: edge.source)


def entered_with_reward_1(edges: list[TaskEdge]) -> set[int]:
    return {edge.target for edge in edges if _pays(edge, 1)}


def terminal_states(task: TaskFile, dialect: Dialect) -> set[int]:
    """The states that the file lists as terminal, and those that the dialect makes so."""
    terminals = task.terminals
    if terminals is None:
        leaving = edges_by_source(task.edges)
        lone = [e for e, *others in leaving.values() if not others and _is_written_true(e)]
        if dialect.reward_1_ends:  # these projects take such an edge, so only an idle one may go
            lone = [edge for edge in lone if edge.target == edge.source and _pays(edge, 0)]
        terminals = {edge.source for edge in lone}
        if not dialect.stays:
            terminals |= {edge.target for edge in task.edges} - leaving.keys()
    return terminals | entered_with_reward_1(task.edges) if dialect.reward_1_ends else terminals


def _is_written_true(edge: TaskEdge) -> bool:
    return isinstance(edge.written, str) and edge.written.strip() == "True"


def _pays(edge: TaskEdge, amount: float) -> bool:
    return edge.payments == [(TRUE, Payment(amount))]
