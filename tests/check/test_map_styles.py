"""Thin maps in full and in Taxi's style, and maps that look like another kind."""

import random

import numpy as np
import pytest

import rmlang
from tests.check.specs import errors, loaded


def world(lines, kind="thin"):
    drawn = "\n".join(lines)
    return f'''world W {{
      grid {kind} """\n{drawn}\n"""
      actions up, right, down, left;  start cell == "A";  on any {{ move(action) }}
      label there = cell' == "B"
    }}
    machine M {{ goal eventually there }}'''


def bordered(rows):
    rows = rows.split("/")
    border = f"+{'-' * (len(rows[0]) - 2)}+"
    return [border, *rows, border]


@pytest.mark.parametrize(
    ("rows", "cells", "moves"),
    [
        ("|A: | |/| : : |/|B| : |", 9, 2),
        ("|A: | : : |/| : | : : |/| : : : : |/| | : | : |/| | : |B: |", 25, 7),
        ("|A|B|/| : |", 4, 3),
        ("|A:.|/|.:.|/|.:B|", 6, 3),
        ("|A: |/|#: |/|B: |", 5, 4),
        ("|A: |/|c: |/|B: |", 6, 2),
        # The rest have a line between every two rows.
        ("|A:.|/|   |/|B:.|", 4, 1),
        ("|A: |/|-: |/|B: |", 4, 3),
        ("|A: |/| + |/|B: |", 4, 1),
        ("|A: |/+ + +/|B: |", 4, 1),
        ("|A:.|/|:::|/|B:.|", 4, 1),
        ("|A:.|.|/|   | |/|B:.:.|", 6, 1),
        ("|A|.|/| | |/|B:.|", 4, 1),
        ("|A .|/|...|/|B .|", 4, 1),
    ],
)
def test_a_thin_map_has_its_cells_and_distances(rows, cells, moves):
    text = world(bordered(rows))
    assert loaded(text).warnings == ()
    assert (~loaded(text).world.grid.is_wall).sum() == cells
    assert rmlang.loads(text).compile().gain == pytest.approx(1 / moves)


def test_a_map_in_taxis_style_is_its_full_form_or_is_refused():
    rng, read, refusals = random.Random(0), 0, []
    for _ in range(200):
        height, width = rng.randint(2, 6), rng.randint(2, 5)
        rows = [
            "|"
            + "".join(rng.choice("    .B#") + rng.choice("::|") for _ in range(width))[:-1]
            + "|"
            for _ in range(height)
        ]
        rows[0] = "|A:" + rows[0][3:]
        full = loaded(world(bordered(f"/{'+ ' * width}+/".join(rows)))).world.grid
        try:
            short = loaded(world(bordered("/".join(rows)))).world.grid
        except rmlang.RmlangError as fault:
            refusals.append(str(fault))
            continue
        # With only walls in every second line, and no blank cell, it is a full map as it stands.
        if not any(":" in row or row[1::2].strip() for row in rows[1::2]) and height % 2:
            continue
        assert np.array_equal(short.cells, full.cells)
        assert np.array_equal(short.is_blocked, full.is_blocked)
        read += 1
    assert read > 170
    assert all("both ways" in refusal for refusal in refusals)


@pytest.mark.parametrize(
    "rows", ["|A:.|/| : |/|B:.|", "|A: |/| | |/|B: |", "|A:   |/| : : |/|B    |"]
)
def test_a_map_with_two_readings_is_refused(rows):
    (found,) = errors(world(bordered(rows)))
    assert found.message == "this map can be read both ways: as 3 rows, or as 2"


def test_rows_are_not_taken_for_a_border():
    assert "no border" in errors(world(["| : |", "|A:B|", "| : |"]))[0].message


@pytest.mark.parametrize(
    ("lines", "kind"),
    [
        (bordered("|A . .|/|. .|.|/|B . .|"), "thin"),
        (bordered("|A: |/| :B|"), ""),
        (["A . .", ". # B"], ""),
        (["A,.,.", ".,#,B"], ""),
    ],
)
def test_a_map_that_looks_like_another_kind_draws_a_warning(lines, kind):
    assert [found.code for found in loaded(world(lines, kind)).warnings] == ["doubtful-map"]
