"""From an LTLf goal to its minimal machine.

Progression gives the states. Those from which nothing pays become the failure, and Moore's
refinement merges the rest. All states share one diagram, whose leaves are their targets.
"""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from rmlang import limits
from rmlang.diagnostics import Span, error
from rmlang.ir.formulas import Formula
from rmlang.ir.machine import NO_REWARD, Edge, Machine, Rank, Reward
from rmlang.logic.diagrams import EVERYTHING, NOTHING, Diagrams, label_groups
from rmlang.logic.grouping import grouped
from rmlang.logic.guard_writer import GuardWriter
from rmlang.logic.guards import labels_read
from rmlang.logic.progression import Progression

_DONE, _FAILED = -1, -2
_LIMIT_HINT = "declare `exclusive labels` that never hold together, or simplify the goal"


class _Automaton(NamedTuple):
    """A DFA that starts in state 0. A state's step is a diagram from labels to a leaf."""

    diagrams: Diagrams
    steps: dict[int, int]
    nodes: list[int]  # of all steps, without their leaves; children first
    target: dict[int, int]  # of each leaf: a state, _DONE or _FAILED


def goal_machine(
    name: str,
    goal: Formula,
    repeat: bool,
    reward: Reward,
    labels: Sequence[str],
    exclusive: Sequence[Sequence[str]],
    span: Span | None,
) -> Machine:
    diagrams = Diagrams(label_groups([goal], exclusive), f"the goal of `{name}`", span)
    automaton = _progress(diagrams, goal)
    _refuse_idle_goal(automaton)
    live = _distances(automaton)
    if 0 not in live:
        hint = "`exclusive` labels never hold in the same step" if exclusive else None
        raise error("impossible-goal", "no sequence of labels satisfies this goal", span, hint=hint)
    for leaf, target in automaton.target.items():
        if target != _DONE and target not in live:
            automaton.target[leaf] = 0 if repeat else _FAILED
    minimal = _minimise(automaton._replace(steps={s: automaton.steps[s] for s in live}))
    regions = _regions(minimal)

    count = len(regions)
    fails = any(_FAILED in targets for targets in regions)
    number = {_DONE: 0 if repeat else count, _FAILED: count + 1}
    labels = tuple(labels or labels_read([goal]))
    guard = GuardWriter(minimal.diagrams, labels).guard
    edges = tuple(
        Edge(
            state, number.get(target, target), Rank.OWN, guard(region),
            reward if target == _DONE else NO_REWARD, span,
        )
        for state, targets in enumerate(regions)
        for target, region in sorted(targets.items(), key=lambda to: (to[0] < 0, abs(to[0])))
        if target != state
    )  # fmt: skip
    return Machine(
        name,
        states=tuple(f"s{state}" for state in range(count)),
        finals=() if repeat else ("done", "failed")[: 1 + fails],
        labels=labels,
        exclusive=tuple(map(tuple, exclusive)),
        edges=edges,
        step_rewards=(),
        span=span,
        from_goal=True,
    )


def _progress(diagrams: Diagrams, goal: Formula) -> _Automaton:
    """The automaton with a state for each obligation that progression reaches."""
    progression = Progression(diagrams, goal)
    step = progression.stepper()
    obligations, state_of = [progression.start], {progression.start: 0, NOTHING: _FAILED}
    steps, target, seen = list[int](), dict[int, int](), set[int]()
    for obligation in obligations:
        steps.append(step(obligation))
        nodes = diagrams.nodes_under(steps[-1:], lambda n: n not in seen and diagrams.asks_label(n))
        seen.update(nodes)
        for leaf in [steps[-1], *_children(diagrams, nodes)]:
            if leaf not in seen and leaf not in target:
                satisfied, owed = progression.outcome(leaf)
                if not satisfied and owed not in state_of:
                    state_of[owed] = len(obligations)
                    obligations.append(owed)
                target[leaf] = _DONE if satisfied else state_of[owed]
        limits.GOAL_STATES.require(len(obligations), diagrams.subject, diagrams.span, _LIMIT_HINT)
    return _Automaton(diagrams, dict(enumerate(steps)), sorted(seen), target)


def _children(diagrams: Diagrams, nodes: Iterable[int]) -> list[int]:
    return [child for node in nodes for child in (diagrams.low[node], diagrams.high[node])]


def _refuse_idle_goal(automaton: _Automaton) -> None:
    diagrams, node = automaton.diagrams, automaton.steps[0]
    while node not in automaton.target:
        node = diagrams.low[node]
    if automaton.target[node] == _DONE:
        message = "one step without labels satisfies this goal, so it would pay at once"
        hint = "add something to achieve, as in `eventually office and always not plant`"
        raise error("idle-goal", message, diagrams.span, hint=hint)


def _distances(automaton: _Automaton) -> dict[int, int]:
    """The fewest steps to success, from each state that can succeed."""
    diagrams, parents = automaton.diagrams, defaultdict[int, list[int]](list)
    for node in automaton.nodes:
        for child in diagrams.low[node], diagrams.high[node]:
            parents[child].append(node)
    leaves = grouped(automaton.target, automaton.target.__getitem__)
    owners = grouped(automaton.steps, automaton.steps.__getitem__)
    distance, queue = {_DONE: 0}, [_DONE]
    for target in queue:
        pending = leaves.get(target, [])
        while pending:
            node = pending.pop()
            pending += parents.pop(node, ())
            for state in owners.pop(node, ()):
                distance[state] = distance[target] + 1
                queue.append(state)
    del distance[_DONE]
    return distance


def _minimise(automaton: _Automaton) -> _Automaton:
    """Moore's algorithm: split blocks of states until those in each have the same step."""
    old = automaton.diagrams
    # States that differ in their distance to success differ, which saves a round for each step.
    distance = _distances(automaton)
    block = _numbered({state: distance[state] for state in sorted(distance)})
    while True:
        diagrams = Diagrams(old.groups, old.subject, old.span)
        count = len(set(block.values()))
        leaf_of = {target: diagrams.variable() for target in range(_FAILED, count)}
        image = {
            leaf: leaf_of[block.get(target, min(target, 0))]
            for leaf, target in automaton.target.items()
        }
        for node in automaton.nodes:
            low, high = image[old.low[node]], image[old.high[node]]
            image[node] = diagrams.node(old.level[node], low, high)
        old.spend(len(image) // 4)
        finer = _numbered({state: (block[state], image[automaton.steps[state]]) for state in block})
        if finer == block:
            steps = {block[state]: image[automaton.steps[state]] for state in block}
            nodes = diagrams.nodes_under(steps.values(), diagrams.asks_label)
            return _Automaton(diagrams, steps, nodes, {leaf: to for to, leaf in leaf_of.items()})
        block = finer


def _numbered(kinds: dict[int, object]) -> dict[int, int]:
    """Each kind replaced by the order of its first appearance."""
    numbers: dict[object, int] = {}
    return {state: numbers.setdefault(kind, len(numbers)) for state, kind in kinds.items()}


def _regions(automaton: _Automaton) -> list[dict[int, int]]:
    """For each state, the label sets that lead to each of its targets."""
    diagrams = automaton.diagrams
    edges = 0
    for step in automaton.steps.values():
        children = _children(diagrams, diagrams.nodes_under([step], diagrams.asks_label))
        edges += len(automaton.target.keys() & children)
        limits.GOAL_EDGES.require(edges, diagrams.subject, diagrams.span, _LIMIT_HINT)
    split = {leaf: {target: EVERYTHING} for leaf, target in automaton.target.items()}
    for node in automaton.nodes:
        level = diagrams.level[node]
        low, high = split[diagrams.low[node]], split[diagrams.high[node]]
        split[node] = {
            target: diagrams.node(level, low.get(target, NOTHING), high.get(target, NOTHING))
            for target in low | high
        }
        diagrams.spend(len(split[node]))
    return [split[step] for step in automaton.steps.values()]
