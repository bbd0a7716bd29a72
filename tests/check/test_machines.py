import itertools

import pytest

import rmlang
from rmlang.ir.formulas import TRUE, Connective, Holds
from rmlang.ir.machine import Rank
from rmlang.ir.spec import TraceStep
from tests.check.specs import codes, loaded


def guard(text):
    return loaded(f"machine M {{ states s; s -> s on {text} }}").machine.edges[0].guard


def test_edges_have_their_sources_targets_and_ranks():
    machine = loaded("""
        machine M {
          final done
          states hub, s[1..2][0..1]
          exclusive labels a, b
          labels c, a
          any -> done on a reward uniform(0, 2)
          hub, s[2][0..1] -> s[1][1] on b
          hub -> hub otherwise reward -1
          any -> hub otherwise
          always reward -0.5
        }""").machine
    assert machine.states == ("hub", "s[1][0]", "s[1][1]", "s[2][0]", "s[2][1]")
    assert (machine.finals, machine.labels) == (("done",), ("a", "b", "c"))
    assert machine.exclusive == (("a", "b"),)
    assert [(edge.source, edge.target, edge.rank) for edge in machine.edges] == [
        (None, 5, Rank.ANY), (0, 2, Rank.OWN), (3, 2, Rank.OWN), (4, 2, Rank.OWN),
        (0, 0, Rank.OTHERWISE), (None, 0, Rank.ANY_OTHERWISE),
    ]  # fmt: skip
    assert machine.edges[0].reward.distribution == "uniform"
    (cost,) = machine.step_rewards
    assert (cost.guard, cost.reward.arguments[0].value) == (TRUE, -0.5)


def test_guards_are_read_as_written():
    either = Connective("or", (Holds("key"), Holds("keyboard")))
    assert guard("!( key | keyboard )") == Connective("not", (either,))
    assert guard("any(a[1..2], b)") == guard("a[1] or a[2] or b")
    assert guard("all(not a[2 * i] for i in 1..3 if i != 2)") == guard("not a[2] and not a[6]")
    assert len(guard(" or ".join(f"a{i}" for i in range(1500))).operands) == 1500


def test_edges_clash_without_a_world_only_where_exclusive_allows():
    edges = "states s, t; s -> t on a; s -> s on b reward 1"
    assert codes(f"machine M {{ {edges} }}") == ["clashing-edges"]
    assert len(loaded(f"machine M {{ exclusive labels a, b; {edges} }}").machine.edges) == 2


def test_a_sequence_needs_a_step_for_each_label_and_pays_beside_always():
    text = "machine M { labels a[1..2]; goal sequence(a[1..2]); always reward -0.25 }"
    steps = rmlang.loads(text).machine.simulate([["a[2]"], ["a[1]", "a[2]"], [], ["a[2]"]])
    assert [step.reward for step in steps] == [-0.25, -0.25, -0.25, 0.75]


def test_a_reward_reads_the_observation_the_action_and_the_worlds_lets():
    model = rmlang.loads("""
        let cost = 0.5 * index(action)
        world W { var x: 0..1 = 0; actions rest, work; let pay = 3 * x
                  on rest { x' = 0 }; on work { x' = 1 } }
        machine M { states s; always reward normal(pay - cost, 1) }""").compile()
    assert model.gain == pytest.approx(2.5)


def test_tests_belong_to_the_chosen_machine_and_apply_by_their_params():
    text = """
        param N = 2
        machine A { states s[1..N]; labels a[1..2]
          test "own" when N > 1 { for i in 1..2 { on a[i] }; on [a[1..2]] -> s[2] reward 1 / N } }
        machine B { states t; test "other" { on [] } }
        test "shared" { on [] }"""
    own, shared = loaded(text, machine="A").tests
    assert (own.name, own.applies, shared.name) == ("own", True, "shared")
    assert [step.labels for step in own.claims] == [("a[1]",), ("a[2]",), ("a[1]", "a[2]")]
    assert own.claims[2] == TraceStep(("a[1]", "a[2]"), "s[2]", 0.5, own.claims[2].span)
    assert not loaded(text, {"N": 1}, machine="A").tests[0].applies


def claim(text):
    return (
        loaded(f'machine M {{ states s, t; labels a, b; test "t" {{ {text} }} }}')
        .tests[0]
        .claims[0]
    )


@pytest.mark.parametrize(
    ("text", "tolerance"),
    [
        ("0.0500", 5e-5),
        ("-2.50", 0.005),
        ("1.0", 1e-9),
        ("0.05", 1e-9 * 0.05),
        ("1.25e-3", 5e-6),
        ("1/15", 1e-9 / 15),
        ("1", 1e-9),
        ("0.5 within 0.2", 0.2),
    ],
)
def test_a_long_decimal_gain_is_held_to_its_last_digit_and_others_are_exact(text, tolerance):
    assert claim(f"gain {text}").tolerance == pytest.approx(tolerance, abs=2e-12)


def test_comparisons_in_properties():
    assert (
        claim("expect 0 < reward <= 1").formula
        == claim("expect reward > 0 and reward <= 1").formula
    )
    assert (
        claim("never state not in (s, t)").formula
        == claim("never not (s == state or state == t)").formula
    )


def satisfies(formula, trace):
    if isinstance(formula, Holds):
        return formula.label in trace[0]
    first, *rest = formula.operands
    if formula.operator == "not":
        return not satisfies(first, trace)
    if formula.operator == "and":
        return all(satisfies(operand, trace) for operand in formula.operands)
    return any(
        satisfies(rest[0], trace[i:]) and all(satisfies(first, trace[j:]) for j in range(i))
        for i in range(len(trace))
    )


def test_never_before_allows_the_step_of_the_deadline_itself():
    formula = claim("never a before b").formula
    for trace in itertools.product(["", "a", "b", "ab"], repeat=4):
        early = itertools.takewhile(lambda labels: "b" not in labels, trace)
        assert satisfies(formula, trace) == ("a" not in early)


@pytest.mark.parametrize(
    "text",
    [
        "machine Wood { goal eventually tree }\nmachine M { goal sequence(Wood, iron) }",
        "machine Wood { goal eventually tree }\nmachine M { states s; s -> s on Wood }",
        "machine A { states s; final Wood; s -> Wood on tree }\nmachine M { goal eventually Wood }",
        "param Wood = true\nmachine M { goal eventually Wood }",
        "machine M { let Wood = 3; goal eventually Wood }",
        "machine M { states s; for Wood in 1..2 { always on Wood reward 1 } }",
    ],
)
def test_what_names_something_else_is_no_label_unless_declared(text):
    assert codes(text, machine="M") == ["not-a-label"]
    declared = text.replace("machine M {", "machine M { labels Wood, iron;")
    assert "Wood" in loaded(declared, machine="M").machine.labels


def test_a_label_may_share_its_name_with_a_state_or_its_own_machine():
    text = """
        machine A { states start, key; start -> key on key }
        machine door { goal sequence(key, door) }"""
    assert loaded(text, machine="A").machine.labels == ("key",)
    assert loaded(text, machine="door").machine.labels == ("key", "door")
