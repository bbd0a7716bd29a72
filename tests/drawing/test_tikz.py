"""Graphs as TikZ."""

import re
import shutil
import subprocess

import numpy as np
import pytest

import rmlang

NAMES = {
    "a_b % #1 & $x$": r"a\_b \% \#1 \& \$x\$",
    "\\input{x}": r"$\backslash$input$\{$x$\}$",
    "[1] ~^": r"[1] \textasciitilde{}\textasciicircum{}",
    "<a--b|>": "$<$a$-$$-$b$|$$>$",
    "café λΩ": r"café $\lambda$$\Omega$",
    "a\x00b": "a$?$b",
}
MACHINE = """machine M {
  var n: 0..2 = 0
  states first, to_b;  final done
  first -> to_b on a and not (b or c) when n <= 1 with n' = n + 1 reward -0.5
  to_b -> first otherwise
  to_b -> done on true when n == 2 reward bernoulli(0.3)
}"""


def world_with(name):
    return rmlang.World.from_arrays(np.ones((1, 1, 1)), {name: [True]}, actions=[name])


def test_edges_are_pairs_of_a_guard_and_a_reward():
    text = rmlang.loads(MACHINE).machine.draw().tikz()
    assert re.findall(r"\\node\[rm text.*?\) {(.*)};", text) == [
        r"{$\langle$a $\wedge$ $\neg$(b $\vee$ c), $-$0.5$\rangle$}\\"
        r"{when n $\leq$ 1}\\{with n$'$ = n + 1}",
        r"{$\langle$otherwise, 0$\rangle$}",
        r"{$\langle$$\top$, bernoulli(0.3)$\rangle$}\\{when n == 2}",
        "{var n: 0..2 = 0}",
    ]
    assert re.findall(r"rm final,.* {{(.*)}};", text) == ["done"]
    assert r"\usepackage{tikz}" in text.splitlines()[0]


def test_arrows_run_from_source_to_target():
    text = rmlang.load("riverswim").machine.draw().tikz()
    x = {name: float(at) for at, name in re.findall(r"at \(([\d.]+),.*\) {{(\w+)}};", text)}
    for start, end, label in re.findall(r"\] \(([\d.]+),.* -- \(([\d.]+),.*\n.*(east|west),", text):
        assert (
            (float(start) < float(end))
            == (label == "east")
            == (x.pop("outbound" if label == "east" else "homeward") < float(end))
        )
    assert not x


@pytest.mark.parametrize(("name", "escaped"), NAMES.items())
def test_names_stay_text(name, escaped):
    text = world_with(name).draw().tikz()
    assert text.count(f"{{{escaped}}}") == 2
    assert ("fontenc" in text) == (not escaped.isascii())


def test_a_picture_too_wide_for_tex_is_refused():
    name = "long" * 10
    machine = f"states {name}[0..60];  for i in 0..59 {{ {name}[i] -> {name}[i + 1] on a }}"
    with pytest.raises(rmlang.RmlangError, match="points across"):
        rmlang.loads(f"machine M {{ {machine} }}").machine.draw().tikz()


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="needs LaTeX")
def test_latex_accepts_it(tmp_path):
    drawings = [world_with(name).draw() for name in NAMES] + [rmlang.loads(MACHINE).machine.draw()]
    for number, drawing in enumerate(drawings):
        drawing.save(tmp_path / f"{number}.tex")
    body = "".join(rf"\resizebox{{5cm}}{{!}}{{\input{{{n}}}}}\par" for n in range(len(drawings)))
    paper = rf"\documentclass{{article}}\usepackage{{tikz}}\begin{{document}}{body}\end{{document}}"
    (tmp_path / "paper.tex").write_text(paper)
    command = ["pdflatex", "-interaction=nonstopmode", "paper.tex"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, timeout=120)
    assert done.returncode == 0, done.stdout
