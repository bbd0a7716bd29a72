"""The README, the tutorial and the examples, run as a new user would."""

import os
import re
import shlex
import subprocess
import sys
from pathlib import Path

import pytest

from rmlang.cli import main

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
FOLLOWED = ["tutorial", "api", "own-learners", "architecture"]


def run(folder, *arguments):
    merged = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
    return subprocess.run([sys.executable, *arguments], cwd=folder, **merged)


def rmlang(folder, line):
    return run(folder, "-m", *shlex.split(line, comments=True))


@pytest.mark.parametrize("page", ["README.md", *(f"docs/{name}.md" for name in FOLLOWED)])
def test_a_page_can_be_followed(page, tmp_path):
    blocks = re.findall(r"```(\w+)\n(.*?)```", (ROOT / page).read_text(), re.DOTALL)
    assert blocks
    for language, text in blocks:
        first, _, rest = text.partition("\n")
        finished = []
        if language == "rm" or re.fullmatch(r"# \w+\.py", first):
            (tmp_path / first.removeprefix("# ")).write_text(text)
        elif language == "python":
            finished = [run(tmp_path, "-c", text)]
        elif language == "sh":
            finished = [rmlang(tmp_path, line) for line in text.splitlines()]
        elif first.startswith("$ rmlang"):
            assert rmlang(tmp_path, first[2:]).stdout == rest
        for process in finished:
            assert process.returncode == 0, process.stdout


@pytest.mark.parametrize("name", sorted(path.name for path in (ROOT / "examples").glob("*.py")))
def test_an_example_runs(name, tmp_path):
    options = ["--quick"] if name.startswith("reproduce_") else []
    finished = run(tmp_path, ROOT / "examples" / name, *options)
    assert finished.returncode == 0, finished.stdout
    assert finished.stdout


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for link in re.findall(r'(?:\]\(|src=")(?!http)([^)"\s]+)', page.read_text()):
        file, _, anchor = link.partition("#")
        target = page.parent / file if file else page
        assert target.exists(), link
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(), re.MULTILINE)
            slugs = [re.sub(r"[^\w\- ]", "", text.lower()).replace(" ", "-") for text in headings]
            assert anchor in slugs, link


def test_every_command_has_a_section():
    sections = re.findall(r"^## rmlang (\w+)", (ROOT / "docs/commands.md").read_text(), re.M)
    assert sorted(sections) == sorted(main.list_commands(None))


@pytest.mark.skipif(not os.access("/dev/full", os.W_OK), reason="needs a device that is full")
def test_a_full_output_gets_one_line():
    with Path("/dev/full").open("w") as full:
        command = [sys.executable, "-m", "rmlang", "compile", "riverswim"]
        finished = subprocess.run(command, stdout=full, stderr=subprocess.PIPE, text=True)
    assert finished.returncode == 1
    assert finished.stderr == "Error: cannot write the output: No space left on device\n"
