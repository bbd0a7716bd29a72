"""Formulas and machines read straight from their definitions, by brute force."""

import operator
import random
from itertools import combinations, product

from rmlang.ir.expressions import Constant
from rmlang.ir.formulas import FALSE, TRUE, Connective, Holds, Pays
from rmlang.ir.machine import Edge, Machine, Rank, Reward, StepReward

BOOLEAN = ("and", "or", "not")
TEMPORAL = (*BOOLEAN, "and", "eventually", "always", "next", "until")
COMPARE = {"==": operator.eq, "!=": operator.ne, "<": operator.lt, ">": operator.gt}


def join(name, *operands):
    return Connective(name, tuple(Holds(o) if isinstance(o, str) else o for o in operands))


def paying(amount):
    return Reward("constant", (Constant(amount, "real"),))


def label_sets(labels, exclusive=()):
    subsets = (frozenset(s) for n in range(len(labels) + 1) for s in combinations(labels, n))
    return [s for s in subsets if all(len(s.intersection(group)) < 2 for group in exclusive)]


def traces(letters, longest):
    return [trace for n in range(1, longest + 1) for trace in product(letters, repeat=n)]


def satisfies(formula, trace, at=0, outcomes=()):
    """LTLf on a non-empty trace. `outcomes` has each step's next state and reward."""
    if isinstance(formula, Holds):
        return formula.label in trace[at]
    if isinstance(formula, Pays):
        return COMPARE[formula.comparison](outcomes[at][1], formula.amount)
    if not isinstance(formula, Connective):
        return outcomes[at][0] == formula.state

    if formula.operator == "sequence":
        first, *rest = formula.operands
        if not rest:
            return satisfies(join("eventually", first), trace, at, outcomes)
        for end in range(at + 1, len(trace)):
            if satisfies(join("eventually", first), trace[:end], at, outcomes):
                return satisfies(join("sequence", *rest), trace, end, outcomes)
        return False

    def holds(operand, step=at):
        return satisfies(formula.operands[operand], trace, step, outcomes)

    later, operands = range(at, len(trace)), range(len(formula.operands))
    return {
        "and": lambda: all(map(holds, operands)),
        "or": lambda: any(map(holds, operands)),
        "not": lambda: not holds(0),
        "next": lambda: at + 1 < len(trace) and holds(0, at + 1),
        "eventually": lambda: any(holds(0, step) for step in later),
        "always": lambda: all(holds(0, step) for step in later),
        "until": lambda: any(holds(1, j) and all(holds(0, i) for i in range(at, j)) for j in later),
    }[formula.operator]()


def random_formula(rng: random.Random, atoms, depth, operators=BOOLEAN):
    if depth == 0 or rng.random() < 0.12:
        atom = rng.choice([TRUE, FALSE]) if rng.random() < 0.03 else rng.choice(atoms)
        return Holds(atom) if isinstance(atom, str) else atom
    name = rng.choice(operators)
    count = (
        rng.choice((2, 2, 3)) if name in ("and", "or", "sequence") else 2 if name == "until" else 1
    )
    return join(name, *(random_formula(rng, atoms, depth - 1, operators) for _ in range(count)))


def random_exclusive(rng, labels):
    shuffled = tuple(rng.sample(labels, len(labels)))
    cut = rng.randint(2, len(labels))
    return rng.choice([(), (shuffled[:cut],), tuple(filter(None, (shuffled[:2], shuffled[2:])))])


def random_machine(rng, labels=("a", "b", "c")):
    """Its edges may clash."""
    count, edges = rng.randint(1, 4), []
    for _ in range(rng.randint(1, 8)):
        rank = rng.choices(list(Rank), (1, 8, 1, 0.5))[0]
        source = rng.randrange(count) if rank in (Rank.OWN, Rank.OTHERWISE) else None
        guard = TRUE if rank >= Rank.OTHERWISE else random_formula(rng, labels, 2)
        reward = paying(rng.choice((0, 0, 1, -0.5)))
        edges.append(Edge(source, rng.randrange(count + 1), rank, guard, reward))
    always = tuple(
        StepReward(random_formula(rng, labels, 1), paying(rng.choice((-0.25, 0.5))))
        for _ in range(rng.choice((0, 0, 1, 2)))
    )
    states = tuple(f"q{n}" for n in range(count))
    exclusive = random_exclusive(rng, labels)
    return Machine("M", states, ("end",), labels, exclusive, tuple(edges), always)


def effects(machine, state, labels):
    """The targets and rewards of the matching edges of the first rank that has any."""
    matching = [
        edge
        for edge in machine.edges
        if edge.source in (state, None) and satisfies(edge.guard, [labels])
    ]
    first = min((edge.rank for edge in matching), default=None)
    return {(e.target, e.reward.arguments[0].value) for e in matching if e.rank == first}


def step(machine, state, labels):
    found = effects(machine, state, labels)
    target, reward = found.pop() if len(found) == 1 else (state, 0)
    for paid in machine.step_rewards:
        reward += paid.reward.arguments[0].value * satisfies(paid.guard, [labels])
    return target, reward
