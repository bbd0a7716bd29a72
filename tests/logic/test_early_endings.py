import pytest

from tests.check.specs import codes, loaded


def warnings(statement):
    return loaded(f"machine M {{ {statement} }}").warnings


@pytest.mark.parametrize(
    ("goal", "part"),
    [
        ("always eventually a", "always eventually a"),
        ("always (eventually a or eventually b)", "always (eventually a or eventually b)"),
        ("always (eventually a and not c)", "always (eventually a and not c)"),
        ("always (a until b)", "always (a until b)"),
        ("eventually b and always eventually a", "always eventually a"),
        ("not eventually always not a", "eventually always not a"),
        ("eventually always a", "always a"),
        ("eventually b and eventually always a", "always a"),
        ("always a", "always a"),
        ("a and not eventually b", "eventually b"),
        ("a until always b", "always b"),
        ("eventually (a and always not c)", "always not c"),
        ("eventually (a and not next b)", "next b"),
        ("sequence(a, always b)", "always b"),
        ("sequence(a and always not c, b)", "always not c"),
        ("sequence(eventually a and always not c, b)", "always not c"),
    ],
)
def test_a_part_that_is_cut_short_is_named(goal, part):
    (found,) = warnings(f"goal {goal}")
    assert (found.code, found.span.text) == ("ends-early", part)
    assert "`repeat goal" in found.hint


@pytest.mark.parametrize("goal", ["sequence(not c until a, b)", "eventually (not c until a)"])
def test_an_until_that_may_begin_anywhere_is_named(goal):
    assert [found.span.text for found in warnings(f"goal {goal}")] == ["not c until a"]


@pytest.mark.parametrize(
    "goal",
    [
        "eventually a and always not c",
        "sequence(a, b) and not eventually c",
        "not c until a",
        "sequence(a, b) and (not c until a)",
        "eventually a and always (not b or eventually c)",
        "eventually a and always (not b or next c)",
        "eventually a and always (not b or always not c)",
        "eventually b and eventually (a and always not c)",
        "eventually (a and (not c until b))",
        "eventually (a and eventually b and always not c)",
        "sequence(eventually a and eventually b and always not c, c)",
        "eventually a and not sequence(b, c)",
        "eventually a and all(always not c[i] for i in 1..3)",
    ],
)
def test_a_goal_that_means_what_it_says_draws_no_warning(goal):
    assert warnings(f"goal {goal}") == ()


def test_repeat_mends_one_event_but_not_two():
    assert warnings("repeat goal always eventually a") == ()
    assert len(warnings("repeat goal always eventually a and always eventually b")) == 2


def test_the_warning_explains_an_impossible_goal():
    assert sorted(codes("machine M { goal always sequence(a, b) }")) == [
        "ends-early",
        "impossible-goal",
    ]
