"""Each `NAME.rm` here stands beside `NAME.expected`, the output of `rmlang check NAME.rm`.

A first line such as `# options: -p N=0` adds options. After a deliberate change, write the
expected files again, and read the difference:

    RMLANG_UPDATE=1 pytest tests/diagnostics [-k NAME]
"""

import ast
import json
import os
import shlex
from pathlib import Path

import pytest
from click.testing import CliRunner, Result

import rmlang
from rmlang.cli import main

FOLDER = Path(__file__).parent
CASES = sorted(FOLDER.glob("*.rm"))
MAKERS = ("Diagnostic", "error", "warning")
NOT_ABOUT_SPECS = (
    "from_arrays",
    "given_labels",
    "given_matrices",
    "plain_mdp",
    "simulation",
    "machine_steps",
    "difference",
)  # modules that take Python data
NEVER_FROM_CHECK = {
    "choice-needed",  # `check` tries every choice
    "traps",  # from `learn`
    "never-finishes",  # from `compile` and `learn`
    "limit-under-average",  # from `learn`
    "foreign-reward",  # needs a machine and a world from different specs
}


def check(case: Path, *more: str) -> Result:
    first_line = case.read_bytes().partition(b"\n")[0].decode(errors="replace")
    options = shlex.split(first_line.partition("# options:")[2])
    return CliRunner().invoke(main, ["check", case.name, *options, *more], catch_exceptions=False)


@pytest.fixture(autouse=True)
def _in_this_folder(monkeypatch):
    monkeypatch.chdir(FOLDER)


@pytest.mark.parametrize("case", CASES, ids=lambda case: case.stem)
def test_output_is_as_expected(case):
    result = check(case)
    output = f"{result.output}exit status {result.exit_code}\n"
    expected = case.with_suffix(".expected")
    if os.environ.get("RMLANG_UPDATE"):
        expected.write_text(output, encoding="utf-8")
    assert output == expected.read_text(encoding="utf-8")


def codes_in_the_source() -> set[str]:
    """The first argument of each call that makes a diagnostic, where `check` can reach it."""
    package = Path(rmlang.__file__).parent
    layers = ("syntax", "check", "ir", "logic", "model", "verify", "analysis")
    paths = [path for layer in layers for path in (package / layer).glob("*.py")]
    calls = [
        node
        for path in paths
        if path.stem not in NOT_ABOUT_SPECS
        for node in ast.walk(ast.parse(path.read_text(encoding="utf-8")))
        if isinstance(node, ast.Call) and getattr(node.func, "id", None) in MAKERS
    ]
    return {call.args[0].value for call in calls if isinstance(call.args[0], ast.Constant)}


def test_every_code_that_a_spec_can_raise_has_a_case():
    reports = [json.loads(check(case, "--json").stdout) for case in CASES]
    shown = {diagnostic["code"] for report in reports for diagnostic in report["diagnostics"]}
    codes = codes_in_the_source()
    assert len(codes) > 50
    assert codes - shown - NEVER_FROM_CHECK == set()
