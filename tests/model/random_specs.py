"""Random specs, and what they mean according to Python's own `eval`, one step at a time."""

import math
import random
import re
from collections import defaultdict
from functools import cache
from itertools import product
from typing import NamedTuple

RANGES = {"x": range(4), "y": range(-2, 2), "b": (False, True)}
ACTIONS = ("stay", "go", "hop")
LABELS = ("p", "q", "r")
STATES, FINALS = ("s0", "s1", "s2"), ("done",)


class Faulty(Exception):
    """The spec must be refused."""


def _checked(value):
    if isinstance(value, complex) or not math.isfinite(value):
        raise ArithmeticError
    return value


def _item(items, index):
    if index < 0:
        raise IndexError
    return items[index] if index else items[0]()  # an item that is not chosen may fault


_GLOBALS = {
    "true": True, "false": False, "floor": math.floor, "ceil": math.ceil, "item": _item,
    **{action: action for action in ACTIONS},
}  # fmt: skip


@cache
def _compiled(text):
    python = re.sub(r"(\w)'", r"\1_next", text).replace("⟦", "item([lambda: ").replace("⟧[", "], ")
    return compile(python.replace("⟧", ")"), "<spec>", "eval")


def python_value(text, before, action="stay", after=(0, 0, False)):
    names = _GLOBALS | dict(zip(RANGES, before, strict=True))
    names |= {f"{name}_next": value for name, value in zip(RANGES, after, strict=True)}
    return _checked(eval(_compiled(text), names | {"action": action}))


def spelt(text):
    return text.replace("⟦", "[").replace("⟧", "]")


class Expressions:
    """Texts in the subset that the language shares with Python. `⟦…⟧[…⟧` indexes a list."""

    def __init__(self, rng, primes=False, risk=0.03):
        self.rng, self.primes, self.risk = rng, primes, risk

    def variable(self, names):
        return self.rng.choice(names) + "'" * (self.primes and self.rng.random() < 0.5)

    def divisor(self, depth):
        risky = self.rng.random() < self.risk
        return f"({self.variable('xy')} - 1)" if risky else f"(abs({self.integer(depth)}) + 1)"

    def integer(self, depth):
        rng, deeper = self.rng, depth - 1
        if depth <= 0:
            return self.variable("xy") if rng.random() < 0.7 else str(rng.randint(0, 3))
        a, b = self.integer(deeper), self.integer(deeper)
        index = self.variable("xy") if rng.random() < self.risk else f"{b} % 3"
        return rng.choice([
            f"({a} + {b})", f"({a} - {b})", f"({a} * {b})", f"(-{a})", f"({a} ** 2)",
            f"({a} // {self.divisor(deeper)})", f"({a} % {self.divisor(deeper)})",
            f"min({a}, {b})", f"max({a}, {b}, 1)", f"({a} if {self.condition(deeper)} else {b})",
            f"floor({self.real(deeper)})", f"ceil({self.real(deeper)})",
            f"⟦2, 0, -1⟧[{index}⟧", f"⟦{a}, 1, x⟧[{index}⟧",
        ])  # fmt: skip

    def real(self, depth):
        a = self.integer(depth - 1)
        if depth <= 0:
            return f"({a} / 4)"
        r = self.real(depth - 1)
        return self.rng.choice([
            f"({a} / {self.divisor(depth - 1)})", f"({r} * 0.5 - {a})", f"({r} // 0.5)",
            f"({r} % 1.5)", f"abs({r})", f"(-{r})", f"max({r}, {a})",
            f"(0.5 ** {self.variable('xy')})",
            f"({r} if {self.variable('b')} else {a})", f"⟦0.5, 2, -1.25⟧[{a} % 3⟧",
        ])  # fmt: skip

    def condition(self, depth):
        rng = self.rng
        sign = rng.choice(["==", "!=", "<", "<=", ">", ">="])
        if depth <= 0:
            pin = f"{self.variable('xy')} == {rng.randint(0, 1)}"
            atoms = [self.variable("b"), f"action == {rng.choice(ACTIONS)}", pin, pin]
            return rng.choice([*atoms, f"{self.variable('xy')} {sign} {self.integer(0)}"])
        c, d, a = self.condition(depth - 1), self.condition(depth - 1), self.integer(depth - 1)
        return rng.choice([
            f"({c} and {d})", f"({c} and {d})", f"({c} or {d})", f"(not {c})",
            f"({a} {sign} {self.integer(depth - 1)})", f"({self.real(depth - 1)} {sign} {a})",
            f"({a} in (0, 2, y))", f"(0 <= {a} < 2)",
        ])  # fmt: skip


class RandomSpec(NamedTuple):
    start: str
    rules: list  # (actions, condition, [(probability, {variable: value})])
    labels: list
    edges: list  # (source, target, guard, reward)
    always: list  # (guard, reward)

    def text(self):
        lines = ["world W {", "var x: 0..3", "var y: -2..1", "var b: bool"]
        lines += [f"actions {', '.join(ACTIONS)}", f"start {self.start}"]
        for actions, condition, outcomes in self.rules:
            lines.append(f"on {', '.join(actions)} when {condition} {{")
            for mass, updates in outcomes:
                changes = ", ".join(f"{name}' = {value}" for name, value in updates.items())
                lines.append(f"{mass}: {changes or 'stay'}")
            lines.append("}")
        lines += [f"label {n} = {c}" for n, c in zip(LABELS, self.labels, strict=True)]
        lines += ["}", "machine M {", f"states {', '.join(STATES)}", "final done"]
        for source, target, guard, reward in self.edges:
            when = guard if guard == "otherwise" else f"on {guard}"
            lines.append(f"{source} -> {target} {when} reward {reward}")
        lines += [f"always on {guard} reward {reward}" for guard, reward in self.always]
        return spelt("\n".join([*lines, "}"]))


def random_spec(seed):
    rng = random.Random(seed)
    make, primed = Expressions(rng), Expressions(rng, primes=True)

    def updates():
        wild = rng.random() < 0.01
        values = {
            "x": make.integer(rng.randint(0, 2)) + ("" if wild else " % 4"),
            "y": f"max(-2, min(1, {make.integer(1)}))",
            "b": make.condition(1),
        }
        return {name: values[name] for name in rng.sample("xyb", rng.randint(0, 2))}

    def outcomes():
        masses = ["0.25", "0.1", "0", "x / 12", "(0.3 if b else 0)", "(y + 2) / 10"]
        stated = rng.choices(masses + ["y / 9"] * (rng.random() < 0.02), k=rng.randint(0, 3))
        rest = "else" if rng.random() < 0.7 else " - ".join(["1", *stated])
        rest = "0.5" if rng.random() < 0.005 else rest
        return [(mass, updates()) for mass in (*stated, rest)]

    def reward():
        return rng.choice(["1", "-2.5", "0", make.integer(1), make.real(1), "bernoulli(x / 4)"])

    rules = [
        (rng.sample(ACTIONS, rng.randint(1, 2)), make.condition(rng.randint(0, 1)), outcomes())
        for _ in range(rng.choice([1, 2, 3, 18]))
    ]
    rules.append((ACTIONS, "true" if rng.random() < 0.95 else "x < 3", outcomes()))
    edges = []
    for source in (*STATES, "any"):
        first, second = rng.sample(LABELS, 2)
        guards = [f"{first} and {second}", "otherwise"] if source == "any" else [first, "otherwise"]
        guards.append(f"not {first}" if rng.random() < 0.9 else f"not {second}")
        for guard in rng.sample(guards, rng.randint(0, 1) if source == "any" else 2):
            edges.append((source, rng.choice(STATES * 2 + FINALS), guard, reward()))
    start = rng.choice(
        ["x == 0 and y == 0 and not b", "x == y and b", "true", "x in (1, 3) and y < 0"]
    )
    labels = [rng.choice([make, primed]).condition(rng.randint(0, 2)) for _ in LABELS]
    always = [(rng.choice(["true", *LABELS]), reward()) for _ in range(rng.randint(0, 2))]
    return RandomSpec(start, rules, labels, edges, always)


def _value(*arguments):
    try:
        return python_value(*arguments)
    except (ArithmeticError, IndexError):
        raise Faulty from None


def _successors(spec, o, action):
    matching = (r for r in spec.rules if action in r[0] and _value(r[1], o, action))
    rule = next(matching, None)
    if rule is None:
        raise Faulty
    masses = [None if mass == "else" else _value(mass, o, action) for mass, _ in rule[2]]
    rest = 1 - sum(mass for mass in masses if mass is not None)
    masses = [(rest if rest > 1e-15 else 0) if mass is None else mass for mass in masses]
    if min(masses) < -1e-12 or abs(sum(masses) - 1) > 1e-9:
        raise Faulty
    successors = defaultdict(float)
    for mass, (_, updates) in zip(masses, rule[2], strict=True):
        if mass > 0:
            values = dict(zip(RANGES, o, strict=True))
            values |= {name: _value(text, o, action) for name, text in updates.items()}
            if any(value not in RANGES[name] for name, value in values.items()):
                raise Faulty
            successors[tuple(values.values())] += mass
    return successors


def label_set(spec, o, action, arrival):
    """On any triple: a fault makes a label false."""

    def holds(condition):
        try:
            return _value(condition, o, action, arrival)
        except Faulty:
            return False

    return tuple(map(holds, spec.labels))


def _edge(spec, state, truths):
    """The target and the rewards of a step."""
    names = dict(zip(LABELS, truths, strict=True), true=True, otherwise=True)
    paid = [reward for guard, reward in spec.always if eval(guard, {}, names)]
    for source, is_otherwise in (("any", False), (state, False), (state, True), ("any", True)):
        effects = {
            (target, reward)
            for origin, target, guard, reward in spec.edges
            if origin == source
            and (guard == "otherwise") == is_otherwise
            and eval(guard, {}, names)
        }
        if len(effects) > 1:
            raise Faulty
        for target, reward in effects:
            return target, [*paid, reward]
    return state, paid


def interpret(spec):
    """The observations, the starts, and for each (q, o, a) its successors and mean reward."""
    starts = [o for o in product(*RANGES.values()) if _value(spec.start, o)]
    steps, observations = {}, list(starts)
    for o in observations:
        for action in ACTIONS:
            steps[o, action] = []
            for arrival, mass in _successors(spec, o, action).items():
                truths = tuple(_value(label, o, action, arrival) for label in spec.labels)
                effects = {state: _edge(spec, state, truths) for state in STATES}
                steps[o, action].append((arrival, mass, effects))
                if arrival not in observations:
                    observations.append(arrival)
    rows, pairs = {}, [(STATES[0], o) for o in starts]
    for state, o in pairs:
        for action in ACTIONS:
            successors, mean = defaultdict(float), 0.0
            for arrival, mass, effects in steps[o, action]:
                target, rewards = effects[state]
                mean += mass * sum(_value(r.removeprefix("bernoulli"), o, action) for r in rewards)
                successors["restart" if target in FINALS else (target, arrival)] += mass
            pairs += [pair for pair in successors if pair != "restart" and pair not in pairs]
            rows[state, o, action] = (dict(successors), mean)
    return sorted(observations), starts, rows
