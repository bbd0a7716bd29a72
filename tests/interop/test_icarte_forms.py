"""The forms that forks give their task files."""

import pytest
from click.testing import CliRunner

import rmlang
from rmlang.cli import main
from tests.interop.test_icarte import imported


def run(text, label_sets, dialect=None):
    """The next state and the reward of each step, in the spec that the import writes."""
    steps = rmlang.loads(imported(text, dialect).text).machine.simulate(label_sets)
    return [(step.next_state + "." * step.final, step.reward) for step in steps]


def test_rewards_may_be_numbers():
    text = "0\n(0, 1, 'lever', 0)\n(1, 2, 'gate', 1)\n"
    assert run(text, ["gate", "lever", [], "gate"]) == [("u0", 0), ("u1", 0), ("u1", 0), ("u2.", 1)]
    assert run(text, ["gate"], "icarte") == [("failed.", 0)]


def test_only_a_reward_of_1_ends_an_episode_of_events():
    text = "0\n(0, 1, 'a', 1/2)\n(1, 0, 'b', -1)\n(1, 2, 'c', 1.0)\n(2, 2, 'True', 0)"
    assert run(text, list("abac")) == [("u1", 0.5), ("u0", -1), ("u1", 0.5), ("u2.", 1)]


def test_numbers_beside_a_list_of_terminal_states_change_no_dialect():
    text = "0\n[2]\n(0, 1, 'a&!b', 1)\n(1, 2, 'b', ConstantRewardFunction(3))"
    assert run(text, list("abb")) == [("u1", 1), ("u2.", 3), ("failed.", 0)]


def test_a_tuple_is_the_exact_set_of_events():
    text = "0\n(0, 1, ('left', 'right'), 0)\n(1, 2, ('gate',), 1)\n"
    misses = ["left", ["left", "right", "gate"]]
    assert run(text, [*misses, ["right", "left"], ["gate", "left"], "gate"]) == [
        ("u0", 0), ("u0", 0), ("u1", 0), ("u1", 0), ("u2.", 1),
    ]  # fmt: skip


def test_beside_tuples_a_name_is_exact_and_the_empty_tuple_is_no_event():
    text = "0\n(0, 1, 'a', 0)\n(1, 0, (), -1)\n(1, 2, ['b', 'a'], 1)"
    assert run(text, [["a", "b"], "a", "b", [], "a", ["a", "b"]]) == [
        ("u0", 0), ("u1", 0), ("u1", 0), ("u0", -1), ("u1", 0), ("u2.", 1),
    ]  # fmt: skip


@pytest.mark.parametrize("event", ["' 1'", "(' 1',)"])
def test_an_event_keeps_its_spaces(event):
    text = f"0\n(0, 0, {event}, -1)\n(0, 1, '1', 1)"
    assert run(text, ["p_1", "p1"]) == [("u0", -1), ("u1.", 1)]


def test_an_event_may_have_any_name():
    text = "0\n(0, 1, 'go left', 0)\n(1, 2, 'door-2', 1)"
    assert run(text, ["pgo_left", "pdoor_2"]) == [("u1", 0), ("u2.", 1)]


@pytest.mark.parametrize("terminals", ["[2]\n", ""])
@pytest.mark.parametrize("empty", ["''", '" "'])
def test_an_empty_formula_always_holds(terminals, empty):
    edges = f"(0, 1, 'p', ConstantRewardFunction(1))\n(1, 2, {empty}, ConstantRewardFunction(2))"
    assert run(f"0\n{terminals}{edges}", ["p", [], "p", "p"]) == [("u1", 1), ("u2.", 2)] * 2


@pytest.mark.parametrize("dialect", ["advisorl", "neary"])
def test_a_lone_true_edge_that_pays_is_kept_where_only_reward_1_ends(dialect):
    text = "0\n(0,1,'a',ConstantRewardFunction(0))\n(1,2,'True',ConstantRewardFunction(1))"
    assert run(text, ["a", []], dialect) == [("u1", 0), ("u2.", 1)]


@pytest.mark.parametrize(
    "header", ["'p','q','r'\n'p&!q'", "['p', 'q', 'r'] # names\n[]", "'r','q','p',\n\n'p&q','q&r'"]
)
def test_names_may_be_listed_before_the_start_state(header):
    text = f"{header}\n0\n[1]\n(0, 1, 'p&!q', ConstantRewardFunction(1))"
    assert run(text, [["p", "q"], "r", "p"]) == [("u0", 0), ("u0", 0), ("u1.", 1)]


def test_the_command_and_the_method_choose_the_dialect_by_the_form(tmp_path):
    task = tmp_path / "task.txt"
    task.write_text("0\n(0, 1, 'gate', 1)\n")
    assert "in the dialect neary" in CliRunner().invoke(main, ["import", str(task)]).stdout
    with pytest.warns(UserWarning, match="the machine stays"):
        assert rmlang.Machine.from_task_file(task).finals == ("u1",)
