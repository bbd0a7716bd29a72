"""Random specs with variables, lets, sums and chances, and what they mean when read directly.

Expressions are written so that Python can evaluate the same text.
"""

import itertools
import math
import random
from typing import NamedTuple

LABELS = ("a", "b", "c")
LETS = """
objective average
param luck = 0.7
let calm = not a and not b
let either(p, q) = p or q
let half(k) = k / 2
"""
NAMES = {
    "luck": 0.7,
    "true": True, "false": False, "low": "low", "mid": "mid", "high": "high", "top": "top",
    "comb": math.comb, "sqrt": math.sqrt, "exp": math.exp, "log": math.log,
    "half": lambda k: k / 2, "either": lambda p, q: p or q,
    "bernoulli": lambda p: p, "normal": lambda mean, sd: mean,
}  # fmt: skip
GUARDS = (
    "a", "b", "c", "a and not b", "b and not a", "calm", "calm and c", "either(a, c)",
    "not either(b, c)", "a and b", "true",
)  # fmt: skip
# Every label set but [a, b, c] comes up, and the rewards can read `x`, `gear` and the action.
WORLD = """
world W {
  var x: 0..6 = 0
  var gear: {low, top} = low
  actions slow, fast
  on slow { 0.5: x' = (x + 1) % 7, gear' = low;  else: x' = (x + 3) % 7 }
  on fast { 0.25: x' = 0, gear' = top;  else: x' = (2 * x + 1) % 7 }
  label a = x' % 2 == 1
  label b = x' // 2 % 2 == 1
  label c = x' >= 4
}
"""


def world_step(x, gear, action):
    """Each chance, next observation and label set."""
    slow = [(0.5, (x + 1) % 7, "low"), (0.5, (x + 3) % 7, gear)]
    fast = [(0.25, 0, "top"), (0.75, (2 * x + 1) % 7, gear)]
    for chance, after, changed in fast if action == "fast" else slow:
        yield chance, (after, changed), {n for bit, n in enumerate(LABELS) if after >> bit & 1}


class Fault(Exception):
    """Its argument is the code of the error that rmlang should give."""


class Edge(NamedTuple):
    source: str
    target: str
    guard: str | None  # None for `otherwise`
    condition: str
    updates: dict[str, str]
    reward: str
    branches: tuple = ()  # pairs of a chance, or `else`, and an outcome as an `Edge`

    def effects(self):
        updates = ", ".join(f"{name}' = {text}" for name, text in self.updates.items())
        return f"{'with' * bool(updates)} {updates} reward {self.reward}"

    def destination(self):
        listed = [f"{chance}: {one.target} {one.effects()}" for chance, one in self.branches]
        return f"{{ {'; '.join(listed)} }}" if listed else self.target


class Part:
    def __init__(self, rng, number, in_world, chances=False):
        self.name = f"M{number}"
        n, flag, mode = (f"{word}{number}" for word in ("n", "flag", "mode"))
        self.counter = n
        self.first = {n: rng.randrange(3), flag: False, mode: "mid"}
        conditions = [f"{n} < 2", f"{n} != 1", flag, f"not {flag}", f"{mode} == high or {n} > 1"]
        updates = {
            n: [f"min({n} + 1, 2)", f"({n} + 2) % 3", f"comb(2, {n})", "0", f"{n} + 1"],
            flag: [f"not {flag}", f"{n} == 1"],
            mode: ["low", f"high if {flag} else {mode}"],
        }
        rewards = [
            "0", "1", n, f"half({n}) - 3", f"sqrt({n}) + log({n} + 1)",
            f"bernoulli(half({n}))", f"normal({n}, 1) + bernoulli(0.25) - 1",
            f"exp(-{n}) if {flag} else 2",
        ]  # fmt: skip
        if in_world:
            rewards += [
                f"x * {n}", f"x if {flag} else 0.5", f"normal([1, 2, 4][{n}] + x, 1)",
                f"2 if gear == {mode} else 3", f"5 if {mode} != gear and action == fast else 1",
            ]  # fmt: skip
        if rng.random() < 0.2:
            self.first, conditions, updates, rewards = {}, ["false"], {}, ["1", "bernoulli(0.5)"]

        def condition():
            return rng.choice(conditions) if rng.random() < 0.6 else "true"

        self.exclusive = rng.sample(LABELS, 2) if not in_world and rng.random() < 0.5 else []
        self.finals = ["won", f"lost{number}"]
        self.edges = [
            Edge(
                rng.choice(["p", "p", "q", "q", "any"]),
                rng.choice(["p", "q"] * 4 + self.finals),
                rng.choice(GUARDS) if rng.random() < 0.75 else None,
                condition(),
                {name: rng.choice(texts) for name, texts in updates.items() if rng.random() < 0.5},
                rng.choice(rewards),
            )
            for _ in range(rng.randint(2, 5))
        ]
        splits = [("luck", "else"), ("1/3", "else", "1/6"), ("0.25", "0.75"), ("0", "1"), ("else",)]
        if self.first:
            splits += [
                (f"half({n})", "else"),
                (f"luck if {flag} else 0", "0.3", "else"),
                (f"{n} / 4", f"1 - {n} / 4"),
                (f"{n} / 2 + 0.25", "0.5", "else"),
            ]

        def branch(edge):
            free = {name: texts for name, texts in updates.items() if name not in edge.updates}
            return edge._replace(
                target=rng.choice(["p", "q"] * 3 + self.finals + ["stay"] * (edge.source != "any")),
                updates={v: rng.choice(texts) for v, texts in free.items() if rng.random() < 0.5},
                reward=rng.choice(rewards + ["0"] * 6),
            )

        for place, edge in enumerate(self.edges if chances else ()):
            if rng.random() < 0.6:
                branches = tuple((chance, branch(edge)) for chance in rng.choice(splits))
                self.edges[place] = edge._replace(branches=branches)
        self.always = [
            (rng.choice(GUARDS), condition(), rng.choice(rewards)) for _ in range(rng.randrange(3))
        ]
        self.start = "p", tuple(self.first.items())

    def text(self):
        kinds = zip(self.first.items(), ("0..2", "bool", "{low, mid, high}"), strict=False)
        lines = [f"var {name}: {kind} = {str(first).lower()}" for (name, first), kind in kinds]
        lines += ["labels a, b, c", "states p, q", f"final {', '.join(self.finals)}"]
        lines += [f"exclusive labels {', '.join(self.exclusive)}"] * bool(self.exclusive)
        for edge in self.edges:
            guard = f"on {edge.guard}" if edge.guard else "otherwise"
            lines.append(
                f"{edge.source} -> {edge.destination()} {guard}"
                f" when {edge.condition} {edge.effects()}"
            )
        lines += [f"always on {on} when {when} reward {paid}" for on, when, paid in self.always]
        return f"machine {self.name} {{\n  " + "\n  ".join(lines) + "\n}\n"

    def outcomes(self, state, labels, world):
        """Each positive chance, with its next state and mean reward."""
        name, values = state
        truths = {label: label in labels for label in LABELS}
        names = {**NAMES, **truths, **dict(values), **world, "calm": not {"a", "b"} & set(labels)}

        def effect(edge):
            if not edge.branches:
                return [(1, *land(edge))]
            stated = [None if text == "else" else eval(text, names) for text, _ in edge.branches]
            if (rest := 1 - sum(filter(None, stated))) < -1e-9:
                raise Fault("probability-sum")
            found = []
            for chance, (_, one) in zip(stated, edge.branches, strict=True):
                if (chance := rest if chance is None else chance) > 1e-12:
                    whole = one._replace(
                        target=one.target.replace("stay", name),
                        updates=one.updates | edge.updates,
                        reward=f"({one.reward}) + ({edge.reward})",
                    )
                    found.append((chance, *land(whole)))
            return found

        def land(edge):
            after = dict(values) | {v: eval(text, names) for v, text in edge.updates.items()}
            if after.get(self.counter, 0) > 2:
                raise Fault("out-of-range")
            return (edge.target, tuple(after.items())), eval(edge.reward, names)

        always = sum(
            eval(paid, names)
            for on, when, paid in self.always
            if eval(f"({on}) and ({when})", names)
        )
        for source, is_otherwise in ("any", False), (name, False), (name, True), ("any", True):
            if effects := [
                effect(edge)
                for edge in self.edges
                if (edge.source, not edge.guard) == (source, is_otherwise)
                and eval(f"({edge.guard or True}) and ({edge.condition})", names)
            ]:
                if len(effects) > 1:
                    ends = {frozenset(self.spelt(to) for _, to, _ in one) for one in effects}
                    raise Fault("overlap" if len(ends) == 1 else "clash")
                return [(chance, after, paid + always) for chance, after, paid in effects[0]]
        return [(1, state, always)]

    def spelt(self, state):
        name, values = state
        listed = ", ".join(f"{variable}={str(value).lower()}" for variable, value in values)
        return f"{name}[{listed}]" if listed and name not in self.finals else name


class Spec:
    """The sum of some parts. Each has no edges that overlap, unless it is `careless`."""

    def __init__(self, seed, in_world=False, careless=False, chances=False):
        rng, self.in_world, self.parts = random.Random(seed), in_world, []
        for number in range(1 if careless else rng.randint(1, 3)):
            part = Part(rng, number, in_world, chances)
            while not careless and Spec.of(part).fault():
                part = Part(rng, number, in_world, chances)
            self.parts.append(part)

    @classmethod
    def of(cls, part):
        spec = cls.__new__(cls)
        spec.parts = [part]
        return spec

    def text(self):
        text = LETS + WORLD * self.in_world + "".join(part.text() for part in self.parts)
        names = [part.name for part in self.parts]
        if len(names) == 3:
            return f"{text}machine Inner = M1 + M2\nmachine Whole = M0 + Inner\n"
        return text + f"machine Whole = {' + '.join(names)}\n" * (len(names) > 1)

    @property
    def start(self):
        return tuple(part.start for part in self.parts)

    def label_sets(self):
        sets = (s for size in range(4) for s in itertools.combinations(LABELS, size))
        return [s for s in sets if all(len({*s} & {*p.exclusive}) < 2 for p in self.parts)]

    def step(self, state, labels):
        """Of a spec without chances."""
        ((_, after, paid),) = self.outcomes(state, labels)
        return after, paid

    def outcomes(self, state, labels, x=0, gear="low", action="slow"):
        world = {"x": x, "gear": gear, "action": action, "fast": "fast"}
        each = [p.outcomes(at, labels, world) for p, at in zip(self.parts, state, strict=True)]
        together = (zip(*outcomes, strict=True) for outcomes in itertools.product(*each))
        return [(math.prod(chances), after, sum(paid)) for chances, after, paid in together]

    def endings(self, state):
        return [
            name for part, (name, _) in zip(self.parts, state, strict=True) if name in part.finals
        ]

    def spelt(self, state):
        return "+".join(self.endings(state) or map(Part.spelt, self.parts, state))

    def steps(self):
        """Every step from a reachable state, breadth first, with the length of its trace."""
        queue, depth = [self.start], {self.start: 0}
        for state in queue:
            for labels in self.label_sets():
                for _, after, paid in self.outcomes(state, labels):
                    yield depth[state] + 1, state, labels, after, paid
                    if after not in depth and not self.endings(after):
                        depth[after] = depth[state] + 1
                        queue.append(after)

    def fault(self):
        try:
            list(self.steps())
            # With no variables, edges must agree in a state that is never reached too.
            for labels in self.label_sets() if not self.parts[0].first else ():
                self.outcomes((("q", ()),), labels)
        except Fault as fault:
            return fault.args[0]
        return None
