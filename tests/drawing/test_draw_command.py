"""`rmlang draw`"""

import os
import subprocess
import sys
from pathlib import Path

import pygraphviz
import pytest
from click.testing import CliRunner

import rmlang
from rmlang.cli import main
from rmlang.files import shipped_specs
from tests.drawing.reading import texts

MACHINE = "machine M { states a, b;  a -> b on go reward 1 }"
WORLD = "world W { var x: 0..1 = 0;  actions go;  on go { x' = 1 - x } }"


@pytest.fixture(autouse=True)
def in_a_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def draw(*arguments):
    return CliRunner().invoke(main, ["draw", *arguments], catch_exceptions=False)


@pytest.mark.parametrize("view", ["machine", "policy"])
@pytest.mark.parametrize(
    ("suffix", "beginning"), [("svg", b"<?xml"), ("PNG", b"\x89PNG"), ("pdf", b"%PDF")]
)
def test_formats(view, suffix, beginning):
    assert draw("frozenlake", "--view", view, "-o", f"my picture.{suffix}").exit_code == 0
    assert Path(f"my picture.{suffix}").read_bytes().startswith(beginning)


@pytest.mark.parametrize("view", ["machine", "policy"])
def test_dot_renders_with_graphviz_alone(view):
    draw("frozenlake", "--view", view, "-o", "out.dot")
    assert b">skating<" in pygraphviz.AGraph("out.dot").draw(format="svg", prog="dot")


def test_tikz_and_the_unfolded_view():
    assert draw("orchard", "-o", "written.tex").exit_code == 0
    assert draw("orchard", "--view", "unfolded", "-o", "flat.tex").exit_code == 0
    assert "{picking}" in Path("written.tex").read_text()
    assert "{picking[n=3]}" in Path("flat.tex").read_text()


def test_it_needs_no_dot_program_and_says_only_what_it_wrote():
    command = [sys.executable, "-m", "rmlang", "draw", "office"]
    done = subprocess.run(command, env=os.environ | {"PATH": ""}, capture_output=True, text=True)
    assert (done.returncode, done.stdout, done.stderr) == (0, "", "Wrote office-machine.svg\n")
    assert "carrying" in Path("office-machine.svg").read_text()


@pytest.mark.parametrize(
    ("text", "has", "lacks"), [(MACHINE, "machine", "world"), (WORLD, "world", "machine")]
)
def test_half_a_spec_is_drawn(text, has, lacks):
    Path("half.rm").write_text(text)
    assert draw("half.rm").exit_code == 0
    assert Path(f"half-{has}.svg").exists()
    for view in lacks, "product", "policy":
        refused = draw("half.rm", "--view", view)
        assert (refused.exit_code, f"has no {lacks}" in refused.stderr) == (1, True)


@pytest.mark.parametrize(
    ("arguments", "status", "told"),
    [
        (["office", "-o", "out.jpg"], 2, ".svg, .png, .pdf, .dot"),
        (["office", "-o", "missing/out.svg"], 1, "cannot write"),
        (["riverswim", "-p", "N=5000", "--view", "world"], 1, "5,000 nodes"),
        (["office", "--view", "policy", "-o", "out.tex"], 1, "no TikZ form"),
        (["office", "--view", "world", "-o", "out.tex"], 1, "no TikZ form"),
        (["spec.dot", "-o", "spec.dot"], 1, "is an input"),
    ],
)
def test_refusals_write_nothing(arguments, status, told):
    Path("spec.dot").write_text(MACHINE)
    refused = draw(*arguments)
    assert (refused.exit_code, told in refused.stderr) == (status, True)
    assert [path.read_text() for path in Path().iterdir()] == [MACHINE]


@pytest.mark.parametrize("name", shipped_specs())
def test_every_shipped_spec_shows_its_machine_and_policy(name):
    model = rmlang.load(name).compile()
    assert set(model.machine.states) <= set(texts(model.draw("unfolded")))
    assert model.machine.states[0] in texts(model.draw("policy"))
