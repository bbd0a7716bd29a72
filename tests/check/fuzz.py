"""Random specs. For a longer search: `python -m tests.check.fuzz SECONDS [SEED]`."""

import random
import sys
import time
import traceback
from collections import Counter
from functools import cache

import rmlang
from rmlang.diagnostics import Source
from rmlang.files import shipped_specs
from rmlang.syntax.parser import parse
from tests.syntax.sentences import LITERALS, WORDS, sentence

PARAMETRIC = """
param N = 3
param p = [0.2, 0.5, 0.9]
param q = [[1, 2], [3, 4]]
world Arms {
  var x: 0..N = 0
  var b: bool = false
  var place: {up, hall} = hall
  actions arm[0..N-1], left
  let a = x in 1..2 and place == hall
  for i in 0..N-1 { on arm[i] { p[i]: x' = min(x + 1, N), place' = up; else: b' = true } }
  on any { for i in 0..N { 1 / (N + 1): x' = i, b' = not b } }
  for i in 0..N-1 { label won[i] = action == arm[i] and x' > x }
  label west = a' and action in arm and index(action) == q[x % 2][0]
}
machine Count {
  states s[0..1]
  final done
  if N > 1 { s[0] -> s[1] on any(won[0..N-1]) reward bernoulli(p[x % 3]) }
  s[1] -> done on west reward sum(p[i] * x for i in 0..2 if i != 1)
  any -> s[0] otherwise
  always on not west reward normal(-1, 2)
  test "t" when N == 3 { on [won[0]] -> s[1]; expect always (state in s[0..1] or west) }
}
"""
SUMMED = """
let risky = a and not b
let twice(g) = sequence(g, g)
let fee(k) = comb(3, k) / exp(k)
machine Count {
  var n: 0..3 = 0
  var mode: {low, high} = low
  let room = n < 3
  states s, t
  final done
  s -> s on risky when room with n' = n + 1, mode' = high reward fee(n)
  s -> t otherwise when mode == high with n' = 0
  any -> done on b when n == 2 reward bernoulli(n / 4) + 1
  always on a when n > 0 reward -sqrt(n)
  test "own" { on a -> s[n=1]; never n == 3 before a; expect always (room or state == s) }
}
machine Twice { goal twice(risky) }
machine Both = Count + Twice
test "sum" { on a -> s[mode=high] + s1; never state == done + done and n > 2 }
"""
SMALL_SPECS = ("riverswim", "two_rooms", "frozenlake", "ring", "multitask", "key_door", "queue")
EXPRESSIONS = {"NAME", "NUMBER", "comparison", "sum", "call", "indexed", "conjunction", "list"}
STATEMENTS = {
    "_world_part": {"var", "rule", "label", "start", "let"},
    "_outcome": {"outcome", "remainder"},
    "_machine_part": {"edge", "states", "step_reward"},
    "_claim": {"step", "never", "expect", "gain"},
}
NOISE = [*"\"'#\t\n\\$“é\0\u0301\u2028", '"""', "//", "&&", "1,5", "\r"]


@cache
def _seeds():
    texts = [PARAMETRIC, SUMMED] * 4 + [
        shipped_specs()[name].read_text("utf-8") for name in SMALL_SPECS
    ]
    return [(text, _parts(text)) for text in texts]


def _parts(text):
    """Every node but the names that are declared, where no expression could stand."""
    declaring = {"name", "var", "enum", "param", "let", "each", "world", "machine", "call"}
    nodes = list(parse(Source("seed", text)).walk())
    declared = {node.children[0] for node in nodes if node.kind in declaring}
    return [node for node in nodes[1:] if node not in declared]


def random_spec(rng: random.Random) -> str:
    """A sentence of the grammar, or a sound spec with one in the place of a part, or with noise."""
    if rng.random() < 0.1:
        return "\n".join(sentence(rng, "_definition") for _ in range(3))
    text, nodes = rng.choice(_seeds())
    names = " ".join([*(node.text for node in nodes if node.kind == "NAME"), WORDS["NAME"]])
    symbol, kinds = rng.choice([*STATEMENTS.items(), *[("expression", EXPRESSIONS)] * 8])
    node = rng.choice([node for node in nodes if node.kind in kinds] or nodes)
    style = rng.random()
    if style < 0.15:
        part = " ".join(rng.choices(NOISE + LITERALS, k=rng.randrange(3)))
    elif style < 0.5:
        part = rng.choice([other for other in nodes if other.kind in kinds] or nodes).span.text
    else:
        part = sentence(rng, symbol, {**WORDS, "NAME": names})
    if symbol != "expression" and rng.random() < 0.5:
        part = f"{node.span.text}\n{part}"
    return text[: node.start] + part + text[node.end :]


def outcome(text: str) -> str:
    """`compiled`, or the code of the first error. Any other exception is a fault of rmlang's."""
    try:
        spec = rmlang.loads(text)
        for diagnostic in spec.check():
            diagnostic.render()
        spec.machine.expand()
        spec.compile()
    except rmlang.RmlangError as fault:
        fault.diagnostics[-1].render()
        return fault.diagnostics[0].as_json()["code"]
    return "compiled"


def main(seconds: float, seed: int = 0) -> None:
    rng, outcomes = random.Random(seed), Counter()
    while time.process_time() < seconds:
        text = random_spec(rng)
        try:
            outcomes[outcome(text)] += 1
        except Exception as crash:
            frame = traceback.extract_tb(crash.__traceback__)[-1]
            place = f"CRASH {frame.filename}:{frame.lineno}"
            outcomes[place] += 1
            if outcomes[place] == 1:
                print(text, traceback.format_exc(-4), sep="\n")
    print(outcomes.total(), "specs:", dict(outcomes.most_common()))


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
