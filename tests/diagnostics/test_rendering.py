import re

import pytest
from rich.cells import cell_len

from rmlang.diagnostics import Diagnostic, Note, Source, Span, did_you_mean


def about(text, word, name="spec.rm"):
    return Span(Source(name, text), text.rindex(word), text.rindex(word) + len(word))


@pytest.mark.parametrize("before", ["", "\t", "a\tbc\t", "位置 = ", "x\u0304 ", "long " * 500])
@pytest.mark.parametrize("word", ["oops", "川岸"])
def test_the_underline_is_under_the_word(before, word):
    span = about(f"first\n{before}{word} {'more ' * 100}\nlast", word)
    _, line, underline = Diagnostic("code", "cause", span).render().split("\n")
    assert underline.index("^") == cell_len(line[: line.index(word)])
    assert underline.count("^") == cell_len(word)
    assert len(line) < 140


def test_colour_adds_nothing_else_and_a_spec_cannot_add_its_own():
    span = about("a \x1b[2J b", "b")
    diagnostic = Diagnostic("code", "\x1b[0m", span, notes=(Note(span, "here"),), hint="try")
    assert "\x1b" not in diagnostic.render()
    assert diagnostic.render(colour=True) != diagnostic.render()
    assert re.sub("\x1b\\[[0-9;]*m", "", diagnostic.render(colour=True)) == diagnostic.render()


def test_json_has_every_part():
    note = Note(about("x", "x", "other.rm"), "here")
    span = about("one\n\ttwo\nthree", "two\nth")
    diagnostic = Diagnostic("code", "cause", span, notes=(note,), witness="w", hint="h")
    assert diagnostic.as_json() == {
        "severity": "error", "code": "code", "message": "cause", "witness": "w", "hint": "h",
        "file": "spec.rm", "line": 2, "column": 2, "end_line": 3, "end_column": 3,
        "notes": [{"message": "here", "file": "other.rm", "line": 1, "column": 1,
                   "end_line": 1, "end_column": 2}],
    }  # fmt: skip
    assert Diagnostic("code", "cause").as_json().keys() == diagnostic.as_json().keys()


def test_the_nearest_name_ignores_case_and_is_never_far():
    assert did_you_mean("n", ["M", "N"]) == "did you mean `N`?"
    assert did_you_mean("keybord", ["key", "keyboard"]) == "did you mean `keyboard`?"
    assert did_you_mean("zebra", ["west"]) is None


def test_a_guess_is_a_slip_of_the_hand_and_not_another_word():
    known = ["floor", "normal", "min", "max", "any", "len", "position", "key", "s1"]
    for word in ("log", "random", "sin", "tanh", "argmax", "mean", "door", "ten"):
        assert did_you_mean(word, known) is None
    slips = {"flor": "floor", "mxa": "max", "maximum": "max", "pos": "position", "kex": "key"}
    for word, meant in slips.items():
        assert did_you_mean(word, known) == f"did you mean `{meant}`?"
