"""`machine.difference` and `rmlang diff`"""

import json
import random
from pathlib import Path

import pytest
from attrs import evolve
from click.testing import CliRunner

import rmlang
from rmlang.api.machine import Machine
from rmlang.cli import main
from rmlang.ir.machine import Rank
from tests.logic import random_machines
from tests.logic.semantics import label_sets, paying, random_exclusive, random_machine, step

LONGEST = 4


def shortest_by_brute_force(first, second, letters):
    """Every trace is run, and none is merged with another."""
    runs = [(0, 0)]
    for length in range(1, LONGEST + 1):
        steps = {
            (p, q): [(step(first, p, s), step(second, q, s)) for s in letters] for p, q in set(runs)
        }
        after = []
        for pair in runs:
            for (p, one), (q, other) in steps[pair]:
                if (one, p == len(first.states)) != (other, q == len(second.states)):
                    return length
                after += [(p, q)] * (p < len(first.states))
        runs = after
    return None


def mutated(machine, rng):
    """With one edge changed, and with a copy of a state, which changes nothing."""
    count, edges = len(machine.states), list(machine.edges)
    changed, copied = rng.randrange(len(edges)), rng.randrange(count)
    change = rng.choice([{"target": rng.randrange(count + 1)}, {"reward": paying(1)}, {}])
    edges[changed] = evolve(edges[changed], **change)
    edges = [evolve(e, target=e.target + (e.target == count)) for e in edges]
    edges += [evolve(e, source=count) for e in edges if e.source == copied]
    edges = [evolve(e, target=count) if (e.source, e.target) == (0, copied) else e for e in edges]
    exclusive = random_exclusive(rng, machine.labels)
    return evolve(machine, states=(*machine.states, "copy"), edges=(*edges,), exclusive=exclusive)


def test_it_agrees_with_brute_force():
    lengths = []
    for seed in range(500):
        rng = random.Random(seed)
        first = random_machine(rng)
        if seed % 2:  # with few rewards, differences show later
            own = (e for e in first.edges if e.rank == Rank.OWN)
            edges = tuple(evolve(e, reward=paying(0)) for e in own) or first.edges
            first = evolve(first, edges=edges)
        second = mutated(first, rng) if seed % 5 else random_machine(rng, ("b", "c", "d"))
        labels = sorted({*first.labels, *second.labels})
        letters = label_sets(labels, first.exclusive + second.exclusive)
        found = Machine(first).difference(Machine(second))
        lengths.append(found and len(found.trace))
        expected = shortest_by_brute_force(first, second, letters)
        assert expected == (lengths[-1] if found and lengths[-1] <= LONGEST else None), seed
        if found:
            shown = []
            for machine, responses in (first, found.first), (second, found.second):
                state = 0
                for letter, response in zip(map(frozenset, found.trace), responses, strict=True):
                    assert letter in letters
                    state, reward = step(machine, state, letter)
                    assert response.next_state == machine.state_name(state)
                    assert float(response.reward) == reward
                shown.append((reward, response.final))
            assert shown[0] != shown[1]
    assert {None, 1, 2, 3} <= set(lengths)


@pytest.mark.parametrize("seed", range(12))
def test_variables_and_sums_equal_their_expansion(seed):
    machine = rmlang.loads(random_machines.Spec(seed).text()).machine
    assert machine.difference(rmlang.loads(machine.expand()).machine) is None


def machine(body, world=""):
    return rmlang.loads(f"objective average\n{world}\nmachine M {{ {body} }}").machine


@pytest.mark.parametrize(
    ("first", "second", "alike"),
    [
        ("0.3", "0.1; always on a reward 0.2", True),
        ("0", "100.1; always on a reward 0.2; always on a reward -100.3", True),
        ("1e-20", "0", False),
        ("1", "1 + 1e-11", False),
        ("0.5", "bernoulli(0.5)", False),
        ("normal(0, 1)", "normal(0, 2)", False),
        ("normal(1, 5)", "normal(0, 3) + normal(1, 4)", True),
        ("uniform(1, 2)", "1 + uniform(0, 1)", True),
        ("uniform(0, 2)", "uniform(0, 1) + uniform(0, 1)", False),
        ("uniform(0, 2)", "uniform(0, 1) + bernoulli(0.5)", True),
        ("3", "bernoulli(1) + normal(1, 0) + uniform(1, 1)", True),
        ("bernoulli(0.25)", "bernoulli(0.75) - 0.5", False),
    ],
)
def test_rewards_are_compared_as_distributions(first, second, alike):
    one, other = (machine(f"states s; s -> s on a reward {paid}") for paid in (first, second))
    assert (one.difference(other) is None) == (other.difference(one) is None) == alike


def test_rewards_that_read_the_world():
    def paid(reward, top=3):
        world = f"""world W {{ var x: 0..{top} = 0;  actions rest, go;  label a = x > 0
          on rest {{ stay }};  on go {{ x' = min(x + 1, {top}) }} }}"""
        return machine(f"states s; s -> s on a reward {reward}", world)

    assert paid("2 * x").difference(paid("x + x")) is None
    assert paid("x - x").difference(machine("states s")) is None
    found = paid("x").difference(paid("0 if x == 2 and action == go else x"))
    assert (found.trace, found.observation, found.action) == ((("a",),), "x=2", "go")
    with pytest.raises(rmlang.RmlangError, match="worlds differ"):
        paid("x").difference(paid("x", top=4))


def counter(size, reward="0"):
    edge = f"s -> s on a with n' = (n + 1) % {size} reward {reward}"
    return machine(f"var n: 0..{size - 1} = 0; states s; {edge}")


def test_large_machines_do_not_multiply():
    assert counter(3000).difference(counter(2999)) is None
    assert len(counter(3000, "1 if n == 2999 else 0").difference(counter(7)).trace) == 3000


def test_many_always_rewards_do_not_multiply():
    body = "labels a[1..40]; states s; for i in 1..40 { always on a[i] reward 1 / i }"
    other = machine(f"{body}; always on a[3] and a[9] reward 1")
    assert machine(body).difference(other).trace == (("a[3]", "a[9]"),)


PAIR = """param prize = 1
machine Goal { goal sequence(c, o) reward prize }
machine Edges { states p, q;  final served;  p -> q on c;  q -> served on o reward 1 }
"""
TASK = """0 # initial state
[2] # terminal state
(0,0,'!c',ConstantRewardFunction(0))
(0,1,'c',ConstantRewardFunction(0))
(1,1,'!o',ConstantRewardFunction(0))
(1,2,'o',ConstantRewardFunction(1))
"""


@pytest.fixture
def diff(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("pair.rm").write_text(PAIR)
    Path("task.txt").write_text(TASK)
    Path("broken.rm").write_text("machine {")
    return lambda line: CliRunner().invoke(main, ["diff", *line.split()], catch_exceptions=False)


@pytest.mark.parametrize(
    ("line", "status", "told"),
    [
        ("pair.rm:Goal pair.rm:Edges", 0, "alike on every trace."),
        ("task.txt pair.rm:Goal", 0, "alike on every trace."),
        ("office office", 0, "alike on every trace"),
        ("task.txt pair.rm:Goal -p prize=2", 1, "On step 2, the first pays 1 and ends, and the"),
        ("task.txt pair.rm:Goal -p prise=2", 2, "neither spec has a param `prise`"),
        ("pair.rm office", 2, "`pair.rm:Goal`"),
        ("pair.rm:Gaol office", 2, "Gaol"),
        ("office broken.rm", 2, "broken.rm:1"),
        ("office missing.txt", 2, "cannot read"),
        ("riverswim riverswim_deliveries", 2, "machine `Deliveries` has chances"),
        ("office", 2, "Missing argument"),
    ],
)
def test_the_status_tells_a_difference_from_a_fault(diff, line, status, told):
    done = diff(line)
    assert done.exit_code == status
    assert told in (done.stderr if status == 2 else done.stdout)


def test_json(diff):
    assert json.loads(diff("task.txt task.txt --json").stdout)["alike"] is True
    found = json.loads(diff("pair.rm:Edges pair.rm:Goal -p prize=2 --json").stdout)
    assert (found["alike"], found["trace"]) == (False, [["c"], ["o"]])
    assert found["first"][1] == {"state": "q", "next_state": "served", "reward": "1", "final": True}
