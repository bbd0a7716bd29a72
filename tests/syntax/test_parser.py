import random

import pytest
from lark import Lark

from rmlang.diagnostics import RmlangError, Source
from rmlang.syntax import parser
from rmlang.syntax.grammar import grammar, grammar_text
from rmlang.syntax.lexer import RESERVED
from rmlang.syntax.parser import parse
from tests.syntax.sentences import LITERALS, sentence

SOFT_KEYWORDS = sorted(set(filter(str.isalpha, LITERALS)) - RESERVED)


def shape(node):
    return node.text or (node.kind, *map(shape, node.children))


def parsed(text):
    return shape(parse(Source("spec", text)))


def test_the_grammar_has_no_conflict():
    strict = Lark(grammar_text(), parser="lalr", lexer="basic", start="spec", strict=True)
    assert strict.parse("param N = 6").data == "spec"


def test_every_sentence_of_the_grammar_parses_and_each_node_spans_whole_brackets():
    rng = random.Random(0)
    symbols = ("_definition", "_world_part", "_outcome", "_machine_part", "_claim")
    frame = '{}\nworld W {{ {}; on a {{ {} }} }}\nmachine M {{ {}; test "t" {{ {} }} }}'
    for _ in range(200):
        text = frame.format(*(sentence(rng, symbol) for symbol in symbols))
        for node in parse(Source("spec", text)).walk():
            written = node.span.text
            assert [*map(written.count, "([{")] == [*map(written.count, ")]}")], written


@pytest.mark.parametrize("word", [*SOFT_KEYWORDS, "order", "online", "next_room", "ifx", "état"])
def test_any_word_that_is_not_reserved_is_a_name(word):
    text = """
    param @ = 1
    machine @ = @ + @
    objective @ @
    world @ {
      var @: {@} = @
      actions @, @[1]
      start @
      on @ when @ { @: @' = @, @' = 1; @ * 2: stay; @[0]: move(@) }
      on @, @ { @' = 1 }
      label @ = @
    }
    machine @ {
      states @
      @ -> @ on @ reward @
      @[1] -> @ otherwise
      var @: 0..@ = @
      let @(@) = @(@)
      @+@[@=@] -> @ + @ on @ when @ with @' = @, @' = @ reward @
      always on @ when @ reward @
      @, @ -> @ on not @
      goal @ reward @
      test "t" when @ { on @ -> @ reward @; never @ before @; gain @ within @; value @ }
    }"""
    plain = repr(parsed(text.replace("@", "zzz")))
    assert repr(parsed(text.replace("@", word))) == plain.replace("zzz", word)


@pytest.mark.parametrize(
    "text",
    [
        "machine M { states a, b; a -> b on c and (d or e) reward max(1, 2) }",
        "machine M\n{\n states a,\n b # why\n a ->\n b on c and\n\n (d\n or e) reward max(1,2,)}",
        "machine M { ;states a, b;; a->b on c&(d|e) reward max(1,2); }\n\n",
    ],
)
def test_lines_join_inside_brackets_and_after_commas_and_operators(text):
    plain = "machine M {\nstates a, b\na -> b on c and (d or e) reward max(1, 2)\n}"
    assert parsed(text) == parsed(plain)


def test_an_enum_may_span_lines():
    assert parsed("world W { var v: {\n a,\n b\n } }") == parsed("world W { var v: {a, b} }")


def test_temporal_operators_bind_like_not_and_until_binds_to_the_right():
    goal = parsed("machine M { goal not a until b until eventually c and always d }")[1][2][1][1]
    waiting = ("until", ("not", "a"), ("until", "b", ("eventually", "c")))
    assert goal == ("conjunction", waiting, ("always", "d"))


def test_each_faulty_statement_is_reported_once():
    lines = ["a -> a on b", "a -> ", "a -> a on (b", "a -> a on b b { c }", "a -> a on b &&\n c"]
    for faulty in lines[2:]:
        text = "machine M {\n" + f"{lines[0]}\n{faulty}\n" * 3 + "}"
        with pytest.raises(RmlangError) as raised:
            parsed(text)
        assert len(raised.value.diagnostics) == 3, faulty


@pytest.fixture
def parsed_afresh(tmp_path, monkeypatch):
    """Parses as a new process would, with a cache of its own."""
    monkeypatch.setenv("RMLANG_CACHE", str(tmp_path))
    monkeypatch.setattr(parser, "grammar", grammar.__wrapped__)
    return lambda: parsed("param N = 6") == ("spec", ("param", "N", "6"))


def test_the_tables_are_saved_once_and_again_if_damaged(parsed_afresh, tmp_path):
    assert parsed_afresh()
    (path,) = tmp_path.glob("parser/*")
    saved_at = path.stat().st_mtime_ns
    assert parsed_afresh()
    assert path.stat().st_mtime_ns == saved_at
    path.write_bytes(path.read_bytes()[:5000])
    assert parsed_afresh()
    assert path.stat().st_size > 5000


def test_parsing_needs_no_writable_cache(parsed_afresh, tmp_path):
    (tmp_path / "parser").write_text("a file stands where the folder would")
    assert parsed_afresh()
