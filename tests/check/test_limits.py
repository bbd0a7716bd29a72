"""Each of these would take hours or gigabytes if it were not refused first."""

import pytest

from rmlang import limits
from tests.check.specs import errors, loaded

EXPANSION, NESTING = limits.LOOP_EXPANSION, limits.NESTING
DOUBLING = "\n".join(f"let l{i + 1} = [l{i}, l{i}]" for i in range(80))
PAST = {
    "empty loop": (EXPANSION, "for i in 0..10**18 { }"),
    "nested empty loops": (EXPANSION, "for i in 0..9999 { for j in 0..9999 { } }"),
    "many short loops": (EXPANSION, "".join(f"for i{k} in 0..1 {{" for k in range(60)) + "}" * 60),
    "triangle": (EXPANSION, "for i in 0..9999 { for j in 0..i { s -> s on a[j] } }"),
    "indexed names": (EXPANSION, "states t[0..99999][0..99999]"),
    "names in a loop": (EXPANSION, "for i in 0..9999 { labels a[i][0..9999] }"),
    "comprehension": (EXPANSION, "let p = [[i * j for j in 0..9999] for i in 0..9999]"),
    "sum of a range": (EXPANSION, "let total = sum(0..10**12)"),
    "doubling lists": (limits.LIST_ITEMS, f"let l0 = [1]\n{DOUBLING}"),
    "parentheses": (NESTING, f"let p = {'(' * 3000}1{')' * 3000}"),
    "negations": (NESTING, f"s -> s on {'not ' * 3000}a"),
    "blocks": (NESTING, "if true {" * 3000 + "}" * 3000),
    "lets ahead": (NESTING, "\n".join(f"let a{i} = a{i + 1}" for i in range(3000))),
    "power": (limits.INTEGER_BITS, "always reward 9 ** 9 ** 9"),
    "digits": (limits.INTEGER_BITS, f"always reward {'9' * 5000}"),
}


@pytest.mark.parametrize("case", PAST)
def test_a_refusal_names_the_file_and_the_limit(case):
    limit, statements = PAST[case]
    (error,) = errors(f"machine M {{ states s\n{statements} }}")
    assert error.message.endswith(f"{limit.most:,} {limit.unit}")
    assert error.render().startswith("spec.rm:")


DOUBLING_LETS = {
    "two calls": ("f0(x) = x + 1", "f{new}(x) = f{old}(x) + f{old}(x)", "always reward ", "f18(1)"),
    "a loop": ("f0(x) = x", "f{new}(x) = sum(f{old}(i) for i in 1..2)", "always reward ", "f18(1)"),
    "a formula": ("f0 = a", "f{new} = f{old} or f{old}", "s -> s on ", "f18"),
    "an argument": ("f0(g) = g and g", "f{new}(g) = f{old}(f{old}(g))", "s -> s on ", "f4(a)"),
}


@pytest.mark.parametrize("case", DOUBLING_LETS)
def test_lets_that_double_at_each_level_are_refused_where_they_are_used(case):
    first, later, statement, use = DOUBLING_LETS[case]
    lets = [first, *(later.format(new=n + 1, old=n) for n in range(18))]
    text = "".join(f"let {let}\n" for let in lets) + f"machine M {{ states s; {statement}{use} }}"
    (error,) = errors(text)
    assert error.message.endswith(f"50,000 {limits.LET_EXPANSION.unit}")
    assert (error.span.line, error.span.text, error.notes) == (20, use, ())


def test_separate_uses_of_a_function_are_counted_apart(monkeypatch):
    monkeypatch.setattr(limits, "LET_EXPANSION", limits.Limit(2, "uses"))
    lets = "let f(x) = x + 1; let g(x) = f(x) + f(x)"
    text = f"{lets}; machine M {{ states s; always reward sum(g(i) for i in 1..10) }}"
    assert loaded(text).machine.step_rewards[0].reward.number == 130


def test_loops_of_outcomes_within_loops_of_rules_are_counted_first():
    rules = "for i in 0..1999 { on go { for j in i..i + 999 { 0.001: stay } } }"
    assert errors(f"world W {{ actions go; {rules} }}")[0].message.endswith(EXPANSION.unit)


def test_nesting_up_to_the_limit_is_accepted():
    deep = f"{'max(0, ' * 98}1{')' * 98}"
    text = f"machine M {{ states s; {'if true {' * 98} always reward {deep} {'}' * 98} }}"
    assert loaded(text).machine.step_rewards[0].reward.arguments[0].value == 1


def test_a_file_is_limited_in_bytes_and_in_words(tmp_path, monkeypatch):
    (tmp_path / "large.rm").write_text("#" * (limits.FILE_BYTES.most + 1))
    (tmp_path / "top.rm").write_text('import "large.rm"')
    assert "large.rm is past the limit" in errors(tmp_path / "top.rm")[0].message
    monkeypatch.setattr(limits, "TOKENS", limits.Limit(6, "words"))
    assert loaded("machine M { states s }").machine
    assert "6 words" in errors("machine M { states s; }")[0].message


def test_imports_are_limited_in_depth_and_each_is_read_once(tmp_path):
    deepest = limits.IMPORT_DEPTH.most + 1
    for depth in range(deepest):
        (tmp_path / f"{depth}.rm").write_text(f'import "{depth + 1}.rm"\n' * 2)
    (tmp_path / f"{deepest}.rm").write_text("machine M { states s }")
    assert len(loaded(tmp_path / "1.rm").sources) == deepest
    assert errors(tmp_path / "0.rm")[0].message.endswith(limits.IMPORT_DEPTH.unit)


def test_errors_stop_after_a_screenful():
    for statement in ("s -> s s", "s -> t on a"):
        text = "machine M { states s\n" + f"{statement}\n" * 100 + "}"
        assert len(errors(text)) == limits.ERRORS_SHOWN
