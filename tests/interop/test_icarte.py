import random
import re
from itertools import combinations

import pytest
from click.testing import CliRunner

import rmlang
from rmlang.cli import main
from rmlang.diagnostics import RmlangError, Source
from rmlang.files import find_spec
from rmlang.interop.icarte import import_task
from rmlang.interop.icarte_dialects import DIALECTS
from rmlang.verify.stepping import Stepper
from tests.interop.public_files import PUBLIC, needs_public

# Each gives a list of (formula, centre, spread).
REWARDS = {
    "ConstantRewardFunction": lambda c: [("True", c, 0)],
    "NoisyContRewardFunction": lambda c, eps: [("True", c, eps)],
    "LabelRewardFunction": lambda table: [(formula, c, 0) for formula, c in table.items()],
    "NoisyContLabelRewardFunction": lambda table: [(f, *pair) for f, pair in table.items()],
}
DELIVERY = """\
3 # start
[0] # terminal

(3,3,'!k&!t',ConstantRewardFunction(0))
(3,1,'k',ConstantRewardFunction(-0.5))  # also with t
(1,0,'d',NoisyContRewardFunction(0.1, 0.2))
(1,0,'t',ConstantRewardFunction(-1))
(1,1,'True',ConstantRewardFunction(0))"""


class Interpreter:
    """Runs a trusted task file as Python."""

    def __init__(self, text, dialect):
        lines = [line for line in text.splitlines() if line.partition("#")[0].strip()]
        self.start, *rest = (eval(line.strip(), {"__builtins__": {}}, REWARDS) for line in lines)
        self.edges = [line for line in rest if isinstance(line, tuple)]
        self.stays = dialect in ("li", "advisorl", "neary")
        states = {state for edge in self.edges for state in edge[:2]}
        if isinstance(rest[0], list):
            self.terminals = set(rest[0])
        else:
            ends = [["True"]] if self.stays else [["True"], []]
            self.terminals = {u for u in states if [e[2] for e in self.edges if e[0] == u] in ends}
            if dialect in ("advisorl", "neary"):
                idle = {e[0] for e in self.edges if e[0] == e[1] and e[3] == [("True", 0, 0)]}
                self.terminals &= idle
        if dialect in ("advisorl", "neary"):
            self.terminals |= {edge[1] for edge in self.edges if edge[3] == [("True", 1, 0)]}
        formulas = [f for edge in self.edges for f in (edge[2], *(paid[0] for paid in edge[3]))]
        self.labels = sorted(set(re.findall(r"\w+", " ".join(formulas))) - {"True", "False"})

    def step(self, state, labels):
        """The next state (None if no edge matches and that ends it), a centre and a spread."""
        for source, target, formula, payments in self.edges:
            if source == state and matches(formula, labels):
                paid = (amounts for when, *amounts in payments if matches(when, labels))
                return target, *next(paid, (0, 0))
        return state if self.stays else None, 0, 0


def matches(formula, labels):
    return any(
        all((name.lstrip("!") in {*labels, "True"}) != name.startswith("!") for name in term)
        for term in (term.split("&") for term in formula.replace(" ", "").split("|"))
    )


def imported(text, dialect=None):
    return import_task(Source("task.txt", text), dialect)


def assert_same_behaviour(text, dialect):
    original = Interpreter(text, dialect)
    if original.start in original.terminals:
        with pytest.raises(RmlangError, match="is terminal"):
            imported(text, dialect)
        return
    machine = rmlang.loads(imported(text, dialect).text).machine._ir
    stepper, names = Stepper(machine), machine.states + machine.finals
    number = {None: "failed", -1: "u_minus1"}
    assert names[0] == f"u{original.start}"
    for index, name in enumerate(machine.states):
        state = -1 if name == "u_minus1" else int(name[1:])
        for size in range(len(original.labels) + 1):
            for labels in combinations(original.labels, size):
                target, centre, spread = original.step(state, labels)
                renamed = {f"p{label}" if label.isdigit() else label for label in labels}
                move = stepper.step(index, frozenset(renamed.intersection(machine.labels)))
                assert names[move.target] == number.get(target, f"u{target}")
                ends = target is None or target in original.terminals
                assert (move.target >= len(machine.states)) == ends
                assert abs(move.mean - centre) < 1e-12
                assert abs(sum(width for _, width in move.noise) - 2 * spread) < 1e-12


def random_task(rng):
    def formula():
        def term():
            return "&".join(
                rng.choice(("", "!")) + n for n in rng.sample("ab07", rng.randint(1, 3))
            )

        return "True" if rng.random() < 0.15 else "|".join(term() for _ in range(rng.randint(1, 2)))

    def reward():
        c, eps = rng.choice((0, 0, 1, -0.2, 2.5)), rng.choice((0, 0.1))
        return rng.choice((
            f"ConstantRewardFunction({c})",
            f"ConstantRewardFunction({c})",
            f"NoisyContRewardFunction({c}, {eps})",
            f"LabelRewardFunction({{'{formula()}': {c}, '{formula()}': 3}})",
            f"NoisyContLabelRewardFunction({{'{formula()}': ({c}, {eps}), 'a': (4, 1)}})",
        ))  # fmt: skip

    states = [*range(rng.randint(1, 4)), 100, -1]
    lines = [f"{rng.choice(states[:-1])} # start"]
    if rng.random() < 0.6:
        lines.append(str(rng.sample(states, rng.randint(0, 2))))
    for _ in range(rng.randint(1, 9)):
        lines.append(f"({rng.choice(states)},{rng.choice(states)},'{formula()}',{reward()})")
    return "\n".join(lines)


@pytest.mark.parametrize("dialect", DIALECTS)
def test_random_task_files_keep_their_behaviour(dialect):
    rng = random.Random(dialect)
    for _ in range(60):
        assert_same_behaviour(random_task(rng), dialect)


def test_the_command_writes_a_readable_spec_and_says_what_it_decided(tmp_path):
    task, spec = tmp_path / "key door.txt", tmp_path / "out.rm"
    task.write_bytes(DELIVERY.replace(" ", "\xa0").replace("\n", " \t\r\n").encode("utf-8-sig"))
    result = CliRunner().invoke(main, ["import", str(task), "-o", str(spec)])
    assert "state `3` has no edge for some label sets; on those, the episode ends" in result.stderr
    assert "no edge of state 3 matches [t]" in result.stderr
    assert spec.read_text().partition("\nmachine ")[2].splitlines() == [
        "KeyDoor {",
        "  labels d, k, t",
        "  states u3, u1",
        "  final u0, failed",
        "",
        "  u3 -> u1 on k reward -0.5",
        "  u3 -> failed on t and not k",
        "  u1 -> u0 on d reward uniform(-0.1, 0.3)",
        "  u1 -> u0 on t and not d reward -1",
        "}",
    ]
    assert rmlang.load(spec).check() == []
    with pytest.warns(UserWarning, match="state `3` has no edge .* the machine stays"):
        assert rmlang.Machine.from_task_file(task, "li").finals == ("u0",)
    assert CliRunner().invoke(main, ["import", str(task), "-o", str(task)]).exit_code == 1


def test_names_that_a_spec_forbids_are_changed_without_merging():
    text = "0\n[1]\n(0,1,'!(next | next_) & 0 & !p0 & key & !keyboard',ConstantRewardFunction(1/4))"
    result = imported(text, "li")
    assert "`0` is `p0_`, `next` is `next__`" in result.text
    run = rmlang.loads(result.text).machine.simulate([["p0", "key"], ["p0_", "key"]])
    assert [step.reward for step in run] == [0, 0.25]


def test_an_edge_that_never_fires_is_reported():
    text = "0\n[1]\n(0,0,'True',ConstantRewardFunction(0))\n(0,1,'a',ConstantRewardFunction(1))"
    assert [(w.code, w.span.line) for w in imported(text).warnings] == [("idle-edge", 4)]


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("(0,1,'a',RewardControl())", "reward function on line 3 cannot be expressed"),
        ("(0,1,'a',print('run'))", "reward function on line 3 cannot be expressed"),
        ("(0,1,'a',ConstantRewardFunction(len('a')))", "expected a finite number"),
        ("(0,1,'a',ConstantRewardFunction(1/0))", "expected a finite number"),
        ("(0,1,'a',ConstantRewardFunction(1e999))", "expected a finite number"),
        ("(0,1,'a',ConstantRewardFunction(0,5))", "expected ConstantRewardFunction(c)"),
        ("(0,1,'a',NoisyContLabelRewardFunction({'a': 1}))", "expected a pair"),
        ("(0,1,'a',LabelRewardFunction({**other}))", "expected a formula in quotes"),
        ("(0,1,'a b',ConstantRewardFunction(1))", "has `b` in place of `&` or `|`"),
        ("(0,1,'~a',ConstantRewardFunction(1))", "has `~` in place of a name"),
        ("(0,1,'a&',ConstantRewardFunction(1))", "ends too early"),
        ("(0,1,'(a',ConstantRewardFunction(1))", "lacks a `)`"),
        ("(0,1.5,'a',ConstantRewardFunction(1))", "must be a whole number"),
        ("(0,1,'a')", "expected an edge"),
        ("(0,1,('a',2),0)", "a tuple of events in quotes"),
        ("(0,1,'a','1')", "expected a finite number"),
        ("(0,1,'a',0,5)", "expected an edge"),
        ("(0,1,'a',ConstantRewardFunction(1)", "no line of a task file"),
        pytest.param("-" * 100_000 + "1", "nests too deeply", id="deep line"),
        pytest.param(f"(0,1,'{'(' * 5000}',0)", "levels of nesting", id="deep formula"),
    ],
)
def test_a_faulty_line_is_named(line, cause, capsys):
    with pytest.raises(RmlangError) as raised:
        imported(f"0\n[1]\n{line}\n")
    (diagnostic,) = raised.value.diagnostics
    assert cause in diagnostic.message
    assert diagnostic.span.line == 3
    assert capsys.readouterr().out == ""


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "is empty"),
        ("XXX\nX X", "its start state"),
        ("0\n[1]", "no edges"),
        ("'p','q'", "its start state"),
        ("'p','q'\n0", "no edges"),
        ("0, ['i']\n(0, 1, 'ai', 1)", "is a template"),
    ],
)
def test_other_files_are_refused(text, cause):
    with pytest.raises(RmlangError, match=cause):
        imported(text)


@needs_public
@pytest.mark.parametrize("dialect", ["icarte", "li", "advisorl"])
def test_public_task_files_keep_their_behaviour(dialect):
    tasks = [path for path in sorted(PUBLIC.rglob("*.txt")) if "map" not in path.name]
    assert tasks
    for path in tasks:
        assert_same_behaviour(path.read_text(), dialect)


def public_model(world, task):
    machine = imported((PUBLIC / "icarte" / f"{task}.txt").read_text()).text
    return rmlang.loads(f"{world}\n{machine}").compile()


@needs_public
@pytest.mark.parametrize(
    ("task", "steps", "states"), [(1, 15, 201), (2, 29, 202), (3, 29, 401), (4, 30, 404)]
)
def test_public_office_tasks_on_the_shipped_world(task, steps, states):
    model = public_model(f'import "{find_spec("office").as_posix()}"', f"office/t{task}")
    assert model.gain == pytest.approx(1 / steps, abs=1e-12)
    assert len(model._task.product.states) == states


@needs_public
def test_public_craft_tasks_on_their_map():
    labels = "; ".join(f'label {name} = cell\' == "{name}"' for name in "abcdefgh")
    grid = (PUBLIC / "icarte/craft/map_0.txt").as_posix()
    world = f"""world Craft {{
      grid file "{grid}" walls "X"
      actions up, right, down, left
      start cell == "A"
      on any {{ move(action) }}
      {labels}
    }}"""
    steps = [1 / public_model(world, f"craft/t{task}").gain for task in range(1, 6)]
    assert steps == pytest.approx([42, 40, 29, 30, 31])
    assert len(public_model(world, "craft/t10")._task.product.states) == 10_614
