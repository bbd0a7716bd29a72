"""Parts of a machine that can have no effect: in any world, or in the one that it runs in."""

from collections.abc import Iterable, Iterator
from typing import TypeVar

from attrs import evolve

from rmlang.diagnostics import Diagnostic, Span, warning
from rmlang.ir.formulas import FALSE, TRUE
from rmlang.ir.machine import Edge, Machine, Rank, StepReward
from rmlang.logic.diagrams import NOTHING
from rmlang.logic.grouping import grouped
from rmlang.logic.guards import holds_on, labels_read
from rmlang.logic.printing import guard_text, pays_nothing
from rmlang.logic.regions import Regions
from rmlang.model.compose import build_task
from rmlang.model.task import Task
from rmlang.verify.coverage import Coverage
from rmlang.verify.findings import named
from rmlang.verify.rewards import reads_world

_Made = TypeVar("_Made", Edge, StepReward)


def machine_warnings(
    machine: Machine, task: Task | None, is_part: bool = False
) -> Iterator[Diagnostic]:
    """The warnings, one for a written statement however many edges or states it became."""
    if machine.parts:
        yield from _sum_warnings(machine, task)
        return
    coverage = Coverage(task) if task else None
    yield from _step_reward_warnings(machine, coverage)
    if machine.from_goal:
        # It covers every label set, so most worlds leave some of its edges idle.
        paying = [edge for edge in machine.edges if _pays(edge)]
        if coverage and paying and coverage.taken.isdisjoint(paying):
            message = f"this goal's reward cannot be earned in world `{coverage.world_name}`"
            yield warning("unearned-reward", message, machine.span)
        return
    written, copies = machine.written, _copies(machine)
    regions = Regions(written)
    if machine.unfolding:
        possible = {edge for edge in written.edges if edge in copies}
        reached = {0, *(machine.unfolding.states[outcome.target] for outcome in machine.outcomes)}
        yield from _varying_reward_warnings(machine, copies, coverage)
    else:
        reached, possible = _explore(regions)
    found = _state_warnings(written, reached, possible)
    # A part of a sum may well come to rest while the others go on.
    yield from (one for one in found if not is_part or one.code != "dead-end")
    for edges in _by_statement(written.edges).values():
        if possible.isdisjoint(edges):
            yield from _impossible_edge(machine, regions, edges, reached)
        elif coverage:
            flat = [(e, copy) for e in edges if e in possible for copy in copies.get(e, [e])]
            if not any(coverage.fires(copy) for _, copy in flat):
                idle = [_as_written(copy, edge) for edge, copy in flat]
                yield from _idle_edge(machine, idle, coverage)


def _by_statement(made: Iterable[_Made]) -> dict[Span | None, list[_Made]]:
    """A guard that is `false` outright was switched off on purpose, so those are left out."""
    return grouped((one for one in made if one.guard != FALSE), lambda one: one.span)


def _pays(edge: Edge) -> bool:
    return not all(pays_nothing(outcome.reward) for outcome in edge.outcomes)


def _as_written(copy: Edge, edge: Edge) -> Edge:
    """An unfolded edge with the written guard, which pays if the written edge does."""
    reward = next(filter(_pays, edge.outcomes), edge).reward
    return evolve(copy, guard=edge.guard, reward=reward, branches=())


def _copies(machine: Machine) -> dict[Edge | StepReward, list[Edge]]:
    """The unfolded edges that each written statement went into. Some trace takes each of them."""
    copies: dict[Edge | StepReward, list[Edge]] = {}
    for edge in machine.edges:
        for origin in edge.origins:
            copies.setdefault(origin, []).append(edge)
    return copies


def _sum_warnings(machine: Machine, task: Task | None) -> Iterator[Diagnostic]:
    """The warnings of each part alone, and its rewards that the other parts rule out."""
    found: dict[Diagnostic, None] = {}
    for part in dict.fromkeys(machine.parts):
        alone = build_task(task.world, part) if task else None
        found |= dict.fromkeys(machine_warnings(part, alone, is_part=True))
    yield from found
    taken = Coverage(task).taken if task else machine.edges
    edges = (edge for part in machine.parts for edge in part.written.edges)
    paying = _by_statement(filter(_pays, edges))
    earned = {origin.span for edge in taken for origin in edge.origins}
    warned = {one.span for one in found}
    warned |= {p.edges[0].span for p in machine.parts if p.from_goal and p.span in warned}
    for span in (span for span in paying if span not in earned and span not in warned):
        message = f"in `{machine.name}` this reward cannot be earned: another part rules it out"
        yield warning("unearned-reward", message, span, note=(machine.span, "in this sum"))


def _varying_reward_warnings(
    machine: Machine, copies: dict[Edge | StepReward, list[Edge]], coverage: Coverage | None
) -> Iterator[Diagnostic]:
    """Unearned `always` rewards that read variables, and so became a part of edges."""
    varying = (p for p in machine.written.step_rewards if p not in machine.step_rewards)
    for span, rewards in _by_statement(p for p in varying if not pays_nothing(p.reward)).items():
        edges = [edge for paid in rewards for edge in copies.get(paid, ())]
        if not edges or (coverage and not any(map(coverage.fires, edges))):
            where = f" in world `{coverage.world_name}`" if edges and coverage else ""
            message = f"this reward cannot be earned: no step{where} meets its guard and condition"
            yield warning("unearned-reward", message, span)


def _step_reward_warnings(machine: Machine, coverage: Coverage | None) -> Iterator[Diagnostic]:
    diagrams = Regions(evolve(machine, edges=())).diagrams
    paying = (paid for paid in machine.step_rewards if not pays_nothing(paid.reward))
    for span, rewards in _by_statement(paying).items():
        if all(diagrams.of(paid.guard) == NOTHING for paid in rewards):
            cause = "no label set satisfies its guard"
        elif coverage and not any(coverage.meets(paid.guard) for paid in rewards):
            cause = f"its guard never holds in world `{coverage.world_name}`"
        else:
            continue
        yield warning("unearned-reward", f"this reward cannot be earned: {cause}", span)


def _explore(regions: Regions) -> tuple[set[int], set[Edge]]:
    """The states that some trace reaches, and the edges that one matches while they are tried."""
    both, reached, possible = regions.diagrams.both, {0}, set[Edge]()
    pending = [0]
    while pending:
        for edges, left, _ in regions.tried(pending.pop()):
            for edge in edges:
                if edge not in possible and both(regions.guard[edge], left) != NOTHING:
                    possible.add(edge)
                    targets = {outcome.target for outcome in edge.outcomes} - reached
                    pending += (state for state in targets if state < len(regions.machine.states))
                    reached |= targets
    return reached, possible


def _state_warnings(
    machine: Machine, reached: set[int], possible: set[Edge]
) -> Iterator[Diagnostic]:
    names = machine.states + machine.finals
    switched_off = {edge.target for edge in machine.edges if edge.guard == FALSE}
    switched_off.update(target for edge in machine.edges for target in edge.ruled_out)
    entered = {names[edge.target] for edge in machine.outcomes if edge.target != edge.source}
    active = {edge.source for edge in possible if not _is_idle(edge, edge.source)}
    # The same cost on every step is nothing to earn.
    earns_anywhere = any(p.guard != TRUE or reads_world(p.reward) for p in machine.step_rewards)
    shared = [edge for edge in possible if edge.source is None]
    for span, states in grouped(range(len(names)), machine.state_spans.__getitem__).items():
        if lost := [names[s] for s in states if s not in reached and s not in switched_off]:
            witness = f"no edge leads to `{lost[0]}`"
            if lost[0] in entered:
                witness = f"no trace from `{names[0]}` takes an edge that leads to `{lost[0]}`"
            message = named("state", lost, "is", "are") + " never reached"
            yield warning("unreachable-state", message, span, witness=witness)
        stuck = [
            names[state]
            for state in states
            if state in reached and 0 < state < len(machine.states) and state not in active
            and all(_is_idle(edge, state) for edge in shared)
        ]  # fmt: skip
        if stuck and not earns_anywhere:
            message = named("state", stuck, "has", "have") + " no way out, and nothing to earn"
            hint = f"to end the episode there, declare it with `final {stuck[0]}`"
            yield warning("dead-end", message, span, hint=hint)


def _is_idle(edge: Edge, state: int | None) -> bool:
    return all(outcome.target == state for outcome in edge.outcomes) and not _pays(edge)


def _impossible_edge(
    flat: Machine, regions: Regions, edges: list[Edge], reached: set[int]
) -> Iterator[Diagnostic]:
    """Why a statement fires in no world. All arguments but `flat` are of the written machine."""
    machine, diagrams = regions.machine, regions.diagrams
    edge = next((edge for edge in edges if edge.source in reached), edges[0])
    state, note, hint = edge.source or 0, None, None
    if state not in reached:
        cause = f"state `{machine.states[state]}` is never reached"
        if not _pays(edge):
            return  # the state has its own warning
    elif regions.guard[edge] == NOTHING:
        cause = "no label set satisfies its guard"
        read = set(labels_read([edge.guard]))
        if any(len(read.intersection(group)) > 1 for group in machine.exclusive):
            hint = "`exclusive` labels never hold in the same step"
    elif flat.unfolding and edge not in flat.unfolding.enabled:
        cause = "the variables never meet its condition"
    else:
        labels = diagrams.example(regions.guard[edge])
        earlier = (other for others, _, _ in regions.tried(state) for other in others)
        note = next(other.span for other in earlier if holds_on(other.guard, labels))
        cause = "edges that are tried before it match whenever it does"
        if edge.rank == Rank.OWN:
            hint = "`any` edges are tried before a state's own, wherever they stand"
    yield _edge_warning(edge, cause, note, hint)


def _idle_edge(machine: Machine, edges: list[Edge], coverage: Coverage) -> Iterator[Diagnostic]:
    """Why a statement that fires in some world does not fire in this one."""
    edge = next((edge for edge in edges if edge.source in coverage.reached), edges[0])
    unreached = edge.source is not None and edge.source not in coverage.reached
    # An `otherwise` is a safety net, and an unreached state follows from another idle edge.
    if not _pays(edge) and (unreached or edge.rank >= Rank.OTHERWISE):
        return
    source = "a state" if edge.source is None else f"`{machine.states[edge.source]}`"
    in_world = f"in world `{coverage.world_name}`"
    if unreached:
        cause = f"state {source} is never reached {in_world}"
    elif not coverage.emits(edge.guard):
        cause = f"`{guard_text(edge.guard)[:200]}` never holds {in_world}"
    elif coverage.meets(edge.guard, edge.source):
        cause = f"{in_world}, an edge that is tried before it always matches too"
    else:
        cause = f"{in_world}, its guard never holds while the machine is in {source}"
    if not unreached and edge.target not in coverage.reached:
        cause += f", and `{machine.state_name(edge.target)}` is never reached"
    yield _edge_warning(edge, cause)


def _edge_warning(
    edge: Edge, cause: str, winner: Span | None = None, hint: str | None = None
) -> Diagnostic:
    code, message = "idle-edge", f"this edge never fires: {cause}"
    if _pays(edge):
        code = "unearned-reward"
        message = f"this edge never fires, so its reward cannot be earned: {cause}"
    return warning(code, message, edge.span, note=(winner, "this edge is tried first"), hint=hint)
