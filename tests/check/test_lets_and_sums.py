import math
import statistics

import pytest

import rmlang
from rmlang import limits
from rmlang.api.spec import check_file
from rmlang.logic.expression_text import expression_text
from tests.check.specs import codes, constant, errors, loaded

WORLD = """world W {
  var x: 0..1 = 0; actions go; on go { x' = 1 - x }
  let near = x == 0
  label near = near'; label west = x == 0
}
"""
PARTS = """
machine Count {
  var n: 0..2 = 0; states s; final full
  s -> s on a when n < 2 with n' = n + 1
  s -> full on a when n == 2 reward 1
  test "its own" { on a -> s[n=1] }
}
machine Watch { states calm, alert; calm -> alert on b reward -1 }
"""


def expanded(text):
    return rmlang.loads(text).machine.expand()


@pytest.mark.parametrize(
    ("lets", "use", "meaning"),
    [
        ("let g = a or b", "eventually (g and c)", "eventually ((a or b) and c)"),
        ("let w = sequence(a, b)", "sequence(w, c, w)", "sequence(a, b, c, a, b)"),
        ("let two(a) = sequence(a, a)", "two(b or c)", "sequence(b or c, b or c)"),
        (
            "let at(i) = eventually s[i + 1]",
            "at(0) and at(1)",
            "all(eventually s[i] for i in 1..2)",
        ),
        ("let tour(p) = sequence(p)", "tour(s[1..2])", "sequence(s[1], s[2])"),
        ("let f(g) = eventually g; let h = f(k); let k = not a", "h", "eventually (not a) "),
    ],
)
def test_a_named_formula_means_what_it_would_in_its_place(lets, use, meaning):
    frame = "machine M {{ labels a, b, c, s[1..2]; {}; goal ({}) and eventually c }}"
    written_out = expanded(frame.format("", meaning))
    assert expanded(frame.format(lets, use)) == written_out
    assert expanded(f"{lets}\n{frame.format('', use)}") == written_out


def test_a_label_wins_in_a_guard_over_a_value_of_its_name():
    text = WORLD + "let ready = near and not west\nlet way = west\n"
    machine = "machine M {{ states s; s -> s on {} reward 1 if near else 2 }}"
    assert expanded(text + machine.format("ready or way")) == expanded(
        WORLD + machine.format("(near and not west) or west")
    )


def test_functions_take_values_and_hide_other_names():
    assert constant("f(f(2, 3), 1); param k = 7; let f(k, j) = 10 * k + j") == 231
    assert constant("total([1, 2]); let total(p) = sum(i * i for i in p)") == 5
    assert constant("max(1, 2); let max(a, b) = 0") == 0
    assert constant("exp(log) + sqrt(comb(9, 1)); let log = 1; let exp = 5") == math.e + 3


@pytest.mark.parametrize("body", ["f{0}(k) + f{0}(k)", "f{0}(f{0}(k))"])
def test_functions_that_double_are_refused(monkeypatch, body):
    monkeypatch.setattr(limits, "LOOP_EXPANSION", limits.Limit(1000, "statements"))
    lets = "".join(f"let f{i + 1}(k) = {body.format(i)}\n" for i in range(40))
    text = f"let f0(k) = k\n{lets}machine M {{ states s; always reward f40(0) }}"
    assert codes(text) == ["limit"]


def test_a_long_chain_of_formulas_is_refused():
    lets = "".join(f"let g{i} = g{i + 1}\n" for i in range(2000))
    assert codes(f"{lets}let g2000 = a\nmachine M {{ goal eventually g0 }}") == ["limit"]


def test_a_sum_is_the_machine_and_its_parts_run_their_own_tests(tmp_path):
    path = tmp_path / "spec.rm"
    path.write_text(
        PARTS + 'machine Both = Count + Watch\ntest "t" { on [a, b] -> s[n=1] + alert }'
    )
    assert loaded(path).machine.name == "Both"
    assert loaded(path, machine="Watch").tests == ()
    verdicts = check_file(str(path), {}, None, None, None)
    assert [(v.machine, [t.name for t in v.tests], v.diagnostics) for v in verdicts] == [
        ("Count", ["its own"], ()),
        ("Both", ["t"], ()),
    ]


def test_a_part_may_be_imported():
    spec = rmlang.loads(
        'import "office"\nmachine Fee { states s; always reward -0.01 }\nmachine M = Coffee + Fee'
    )
    assert spec.compile().gain == pytest.approx(1 / 15 - 0.01)


def test_random_rewards_of_two_parts_are_drawn_independently():
    machine = rmlang.loads(
        "machine A { states s; s -> s on a reward bernoulli(0.5) }\nmachine B = A + A"
    ).machine
    for each in (machine, rmlang.loads(machine.expand()).machine):
        paid = [step.reward for step in each.simulate(["a"] * 2000)]
        assert set(paid) == {0, 1, 2}
        assert statistics.mean(reward == 1 for reward in paid) == pytest.approx(0.5, abs=0.05)


def test_a_sum_keeps_promises_that_overlap():
    text = """
    machine A { exclusive labels a, b; states s; s -> s on a reward 1 }
    machine B { exclusive labels a, c; states t; t -> t on c reward 2 }
    machine C = A + B
    test "t" { never reward == 3; never a and b; on [b, c] reward 2 }"""
    assert rmlang.loads(text).check() == []
    (failure,) = rmlang.loads(text.replace("a and b", "b and c")).check()
    assert "on [b, c] -> s+t reward 2" in failure.witness


def test_flat_machines_remember_how_they_were_written():
    both = loaded(PARTS + "machine Both = Count + Watch").machine
    count, watch = both.parts
    assert both.states == tuple(f"{a}+{b}" for a in count.states for b in watch.states)
    assert (count.written.states, count.unfolding.states) == (("s",), (0, 0, 0, 1))
    assert watch.written is watch
    first = count.written.edges[0]
    assert expression_text(first.condition) == "n < 2"
    assert [update.span.text for update in first.updates] == ["n' = n + 1"]


def test_only_an_edge_that_is_taken_can_leave_a_range():
    text = "machine M {{ var n: 0..2 = 0; states s; s -> s on a with n' = n + 1; {} }}"
    assert len(loaded(text.format("any -> s on a when n == 2")).machine.states) == 3
    assert codes(text.format("any -> s on b when n == 2")) == ["out-of-range"]


def test_values_far_apart_and_at_the_ends_of_the_integers():
    top = 2**63 - 1
    text = f"""machine M {{ var n: -{top}..{top} = {top}; states s
      s -> s on a when n > 0 with n' = n // 2**31 - 1 }}"""
    assert loaded(text).machine.states == tuple(f"s[n={n}]" for n in (top, 0, 2**32 - 2))


@pytest.mark.parametrize(
    "text",
    [
        "machine M { var n: 0..10**12 = 0; states s; s -> s on a with n' = n + 1 }",
        "machine A { labels a[1..40]; goal sequence(a[1..40]) }\n"
        "machine B { labels b[1..40]; goal sequence(b[1..40]) }\nmachine M = A + B",
    ],
)
def test_too_many_unfolded_states_are_refused(monkeypatch, text):
    monkeypatch.setattr(limits, "UNFOLDED_STATES", limits.Limit(1000, "unfolded states"))
    (found,) = errors(text)
    assert (found.code, found.span.text) == ("limit", "M")


def test_a_state_named_as_a_keyword_survives_the_expansion_of_a_sum():
    text = expanded("machine A { states goal, b; goal -> b on a }\nmachine B = A + A")
    assert expanded(text) == text
