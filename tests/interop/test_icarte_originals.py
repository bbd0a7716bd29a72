"""Warnings where a project's own code departs from its task file."""

import random
import re
from itertools import combinations

import pytest
from click.testing import CliRunner

import rmlang
from rmlang.cli import main
from rmlang.interop.icarte_dialects import DIALECTS
from tests.interop.public_files import PUBLIC, needs_public
from tests.interop.test_icarte import (
    Interpreter,
    imported,
    matches,
    random_task,
)

TWO_TERMINALS = """0
[1, 2]
(0, 1, 'x', ConstantRewardFunction(0))
(0, 0, '!x&!y', ConstantRewardFunction(0))
(0, 2, '!x&y', ConstantRewardFunction(1))
"""


def differences(text, dialect=None):
    return [w for w in imported(text, dialect).warnings if w.code == "original-differs"]


def original_step(task, listed, dialect, state, labels):
    """Runs one label set through tables that are keyed as the project's are."""
    ends, edges = task.terminals, [edge[1:] for edge in task.edges if edge[0] == state]
    if dialect in ("advisorl", "neary"):
        paid = {edge[:2]: edge[3] for edge in task.edges}
        ends = {target for (_, target), pays in paid.items() if pays == [("True", 1, 0)]}
        tried = [to for to, formula, _ in edges if matches(formula, labels)]
        target = next((to for to, _, _ in edges if to in tried), state)
        payments = paid.get((state, target), [])
    else:
        if listed:
            ends = ends | {-1}
            edges = [(-1 if to in ends else to, *rest) for to, *rest in edges]
        table = {edge[1 if dialect == "li" else 0]: edge for edge in edges}
        fallback = state if dialect == "li" else None, "", []
        if listed and dialect != "li":
            fallback = table.get(-1, fallback)
        target, _, payments = next((e for e in table.values() if matches(e[1], labels)), fallback)
    amounts = next((amounts for when, *amounts in payments if matches(when, labels)), (0, 0))
    return None if target in ends else target, *amounts


@pytest.mark.parametrize("dialect", [name for name in DIALECTS if name != "neary"])
def test_a_state_is_warned_of_exactly_when_the_original_code_differs_there(dialect):
    rng, seen = random.Random(dialect), set()
    for text in (random_task(rng) for _ in range(150)):
        task, listed = Interpreter(text, dialect), "\n[" in text
        if task.start in task.terminals:
            continue
        sets = [some for size in range(5) for some in combinations(task.labels, size)]
        told = [
            re.match(r"in state `(.*)` on \[(.*)\]", w.message) for w in differences(text, dialect)
        ]
        told = {(int(found[1]), tuple(re.findall(r"\w+", found[2]))) for found in told}
        differing = set()
        for state in {edge[0] for edge in task.edges} - task.terminals:
            if state == -1 and listed and dialect != "advisorl":
                continue  # the original code never takes a step from there
            for labels in sets:
                target, *amounts = task.step(state, labels)
                ours = None if target in task.terminals else target, *amounts
                if ours != original_step(task, listed, dialect, state, labels):
                    differing.add((state, labels))
        assert told <= differing, text
        assert {state for state, _ in told} == {state for state, _ in differing}, text
        seen.add(bool(told))
    assert seen == {False, True}


def test_the_warning_reaches_the_command_its_spec_and_the_method(tmp_path):
    task = tmp_path / "task.txt"
    task.write_text(TWO_TERMINALS)
    told = "on [x], this machine ends the episode and pays 0, but the original code"
    result = CliRunner().invoke(main, ["import", str(task)])
    assert (
        f"task.txt:3:1: warning: in state `0` {told} ends the episode and pays 1" in result.stderr
    )
    assert told in result.stdout
    with pytest.warns(UserWarning, match=re.escape(told)):
        machine = rmlang.Machine.from_task_file(task)
    assert [step.reward for step in machine.simulate(["x", "y"])] == [0, 1]


@pytest.mark.parametrize(
    ("text", "told"),
    [
        (
            "0\n(0,1,('a',),0.5)\n(0,1,('b',),2)",
            "on [a], this machine goes to state 1 and pays 0.5",
        ),
        ("0\n(0,0,'a',-1)", "on [], this machine goes to state 0 and pays 0, but"),
        ("0\n(0,1,'!a',1)", "but the original code goes to state 0 and pays 0"),
        (
            "0\n(0,1,'a',0)\n(1,1,'True',0)",
            "ends the episode and pays 0, but the original code goes",
        ),
        ("0\n(0,1,'a',0)\n(1,2,'b',1)", "takes an edge for each event in turn"),
        ("0\n[1]\n(0,1,'a & b',0)", "spaces and brackets"),
        ("0\n[1]\n(0,1,'!(a|b)',0)", "spaces and brackets"),
        ("0\n[1]\n(0,1,'key&!keyboard',0)", "finds `key` in `keyboard`"),
    ],
)
def test_other_differences(text, told):
    (found,) = differences(text)
    assert told in found.message


@pytest.mark.parametrize(
    "text",
    [
        "0\n(0,1,('a',),0)\n(0,1,('a','b'),0)\n(1,2,'b',1)\n(2,2,'True',0)",
        "'key','keyboard'\n0\n[1]\n(0,1,'key',1)\n(0,1,'keyboard',-1)",
    ],
)
def test_no_warning_where_the_two_agree(text):
    assert differences(text) == []


@needs_public
@pytest.mark.parametrize("task", [1, 2, 3, 4])
def test_the_original_code_pays_for_a_plant_in_each_office_task(task):
    (found,) = differences((PUBLIC / f"icarte/office/t{task}.txt").read_text())
    assert re.search(r"on \[n\], .* pays 0, but .* pays 1", found.message)
