"""docs/language.md tells the truth."""

import re
from pathlib import Path

import pytest

import rmlang
from rmlang import limits
from rmlang.check.functions import DISTRIBUTIONS, FUNCTIONS
from rmlang.syntax.lexer import RESERVED
from tests.syntax.sentences import LITERALS

MANUAL = (Path(__file__).parents[2] / "docs" / "language.md").read_text(encoding="utf-8")
EXAMPLES = re.findall(r"```rm\n(.*?)```", MANUAL, re.DOTALL)


@pytest.mark.parametrize("number", range(MANUAL.count("```") // 2))
def test_an_example_passes_its_tests_with_no_warning(number):
    assert [found.render() for found in rmlang.loads(EXAMPLES[number]).check()] == []


def test_every_keyword_and_function_is_described():
    prose = re.sub(r"```.*?```", "", MANUAL, flags=re.DOTALL)
    shown = set(re.findall(r"\w+", " ".join(re.findall("`([^`]*)`", prose))))
    assert {*filter(str.isalpha, LITERALS), *FUNCTIONS, *DISTRIBUTIONS} <= shown
    reserved = re.search(r"cannot be names:(.*?)\.", MANUAL, re.DOTALL)[1]
    assert set(re.findall(r"\w+", reserved)) == RESERVED


def test_the_limits_are_the_real_ones():
    stated = re.findall(r"\d[\d,]*\d", MANUAL.partition("## Limits")[2])
    real = (
        limits.TOKENS, limits.NESTING, limits.LOOP_EXPANSION, limits.LET_EXPANSION,
        limits.LIST_ITEMS, limits.INTEGER_BITS, limits.IMPORT_DEPTH, limits.OBSERVATIONS,
        limits.TRANSITIONS, limits.GOAL_STATES, limits.UNFOLDED_STATES, limits.UNFOLDED_EDGES,
        limits.SUM_PARTS,
    )  # fmt: skip
    assert stated == [str(limits.FILE_BYTES.most // 2**20), *(f"{one.most:,}" for one in real)]
