"""Each label is nearer to its own arrow than to any other, as measured in the finished picture."""

import json
import random
import re

import numpy as np
import pygraphviz
import pytest

import rmlang
from rmlang.api.machine import Machine
from rmlang.files import shipped_specs
from tests.logic.semantics import random_machine


def along(controls):
    points = np.array(controls, float)
    pieces = np.array([points[i : i + 4] for i in range(0, len(points) - 1, 3)])
    t = np.linspace(0, 1, 150)[:, None, None, None]
    for _ in range(3):  # de Casteljau's construction
        pieces = (1 - t) * pieces[..., :-1, :] + t * pieces[..., 1:, :]
    return pieces.reshape(-1, 2)


def in_graphviz(drawing):
    """Each arrow's points, with the corners of its label. SVG, PNG and PDF are made of these."""
    for edge in json.loads(pygraphviz.AGraph(drawing.dot).draw(None, "json", "dot"))["edges"]:
        (curve,) = (step["points"] for step in edge["_draw_"] if step["op"] == "b")
        lines = [step for step in edge.get("_ldraw_", []) if step.get("text", "").strip()]
        corners = [np.add(s["pt"], end) for s in lines for end in ((0, -2), (s["width"], 8))]
        yield along(curve), corners


def in_tikz(drawing):
    """The same, with letters as wide as Computer Modern's are on average."""
    pattern = r"\\draw(.*)\n(?:  \\node\[rm text, anchor=(.*)\] at \(([-\d.,]+)\) (.*))?"
    for path, anchor, place, text in re.findall(pattern, drawing.tikz()):
        *curve, _ = (point.split(",") for point in re.findall(r"\(([-\d.,]+)\)", path))
        if not text:
            yield along(curve), []
            continue
        plain = re.sub(r"\\textcolor{.*?}|\[3pt\]|[{}$;]", "", re.sub(r"\$\\\w+\$", "x", text))
        lines = plain.split("\\\\")
        half = np.array([4.3 * max(map(len, lines)), 9.5 * len(lines)]) / 0.82 / 2
        side = [(a in anchor) - (b in anchor) for a, b in (("east", "west"), ("north", "south"))]
        centre = np.array(place.split(","), float) - half * side
        yield along(curve), [centre - half, centre + half]


def assert_labels_are_by_their_arrows(drawing, read, centres_too=True):
    curves, labels = zip(*read(drawing), strict=True)
    assert any(labels)
    for own, corners in enumerate(labels):
        if corners:
            low, high = np.min(corners, axis=0), np.max(corners, axis=0)
            gaps = [np.hypot(*(curve - curve.clip(low, high)).T).min() for curve in curves]
            assert gaps[own] < min(10, *gaps[:own], *gaps[own + 1 :])
            from_centre = [np.hypot(*(curve - (low + high) / 2).T).min() for curve in curves]
            assert np.argmin(from_centre) == own or not centres_too


@pytest.mark.parametrize("read", [in_graphviz, in_tikz])
@pytest.mark.parametrize("name", shipped_specs())
def test_shipped_machines(name, read):
    assert_labels_are_by_their_arrows(rmlang.load(name).machine.draw(), read)


@pytest.mark.parametrize("read", [in_graphviz, in_tikz])
def test_other_graphs(read):
    model = rmlang.load("riverswim", {"N": 4}).compile()
    drawings = [model.draw("world"), model.draw("product")]
    drawings += [rmlang.load(n).machine.draw(unfolded=True) for n in ("office_careful", "queue")]
    for drawing in drawings:
        assert_labels_are_by_their_arrows(drawing, read)
    for seed in range(15):  # their long guards can hang past a neighbouring arrow
        drawing = Machine(random_machine(random.Random(seed))).draw()
        assert_labels_are_by_their_arrows(drawing, read, centres_too=False)
