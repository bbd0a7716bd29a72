"""Grids as maps, and policies as panels."""

import numpy as np
import pytest

import rmlang
from rmlang.viz.boards import SQUARE
from rmlang.viz.theme import FAINT, SHADE, TEXT_COLOUR, WALL, WALL_FILL
from tests.drawing.reading import polygons, texts

MOVES = {"up": (0, -1), "right": (1, 0), "down": (0, 1), "left": (-1, 0)}


def covers(shapes, x, y):
    """Whether one of some rectangles lies on a point, which is counted in squares."""
    point = np.array([x, y]) * SQUARE
    return any(((s.min(axis=0) <= point) & (point <= s.max(axis=0))).all() for s in shapes)


def arrows_on_the_map(drawing, *fills):
    """The direction of the arrow on each (row, col) of a single panel."""
    corner = np.min([wall.min(axis=0) for wall in polygons(drawing, WALL)], axis=0)
    found = {}
    for arrow in polygons(drawing, *fills):
        column, row = ((arrow.mean(axis=0) - corner) // SQUARE).astype(int).tolist()
        tip, tail = arrow[3], (arrow[0] + arrow[6]) / 2
        heading = tuple(np.sign((tip - tail).round()))
        if row < 9:  # the rest is the legend
            found[row, column] = next(name for name, move in MOVES.items() if move == heading)
    return found


@pytest.mark.parametrize("name", ["office", "taxi", "four_rooms"])
def test_walls_are_drawn_where_moves_are_blocked(name):
    world = rmlang.load(name).world
    drawing, grid = world.draw(), world._arrays.grid
    lines, blocks = polygons(drawing, WALL), polygons(drawing, WALL_FILL)
    for row, column in np.ndindex(grid.cells.shape):
        x, y = column + 0.5, row + 0.5
        assert covers(blocks, x, y) == grid.is_wall[row, column]
        if not grid.is_wall[row, column]:
            drawn = [covers(lines, x + dx / 2, y + dy / 2) for dx, dy in MOVES.values()]
            assert drawn == grid.is_blocked[row, column].tolist()


def test_a_map_names_its_labels_and_its_start():
    shown = texts(rmlang.load("frozenlake").world.draw())
    assert sorted(shown) == ["G"] * 2 + ["H"] * 5 + ["goal", "hole", "start"]
    assert {"start: any cell", "delivered (on some steps)"} < set(
        texts(rmlang.load("taxi").world.draw())
    )


def test_map_characters_show_as_they_are_and_unreached_cells_are_shaded():
    drawing = rmlang.loads(r'''world W {
      grid """
        S:<\&$"]>é語#.
      """
      actions left, right;  start cell == "S";  on any { move(action) }
      label 目標 = cell == "<"
    }''').world.draw()
    assert set(texts(drawing)) == {*':<\\&$"]>é語', "目標", "start", "never reached"}
    assert [covers(polygons(drawing, SHADE), x, 0.5) for x in (0.5, 12.5)] == [False, True]


@pytest.mark.parametrize("state", [0, 1])
def test_the_arrows_are_the_policy(state):
    model = rmlang.load("office").compile()
    drawing = model.draw("policy", {"state": model.machine.states[state]})
    cells = map(tuple, model.world._arrays.valuations.tolist())
    actions = zip(cells, model.policy[state], strict=True)
    assert arrows_on_the_map(drawing, TEXT_COLOUR, FAINT) == {
        cell: model.world.actions[action] for cell, action in actions if action >= 0
    }
    way = [step for step in model.simulate(15) if step.state == model.machine.states[state]]
    dark = {f"row={row}, col={column}" for row, column in arrows_on_the_map(drawing, TEXT_COLOUR)}
    assert dark == {step.observation for step in way}


def test_further_variables_split_panels_and_other_actions_get_badges():
    model = rmlang.load("taxi").compile()
    shown = texts(model.draw("policy"))
    assert (shown.count("driving"), shown.count("passenger=aboard")) == (16, 4)
    assert (shown.count("P"), shown.count("D")) == (12 + 1, 4 + 1)  # each once in the legend
    shown = texts(model.draw("policy", {"passenger": "aboard", "destination": "G"}))
    assert (shown.count("driving"), "dropoff" in shown, "pickup" in shown) == (1, True, False)


@pytest.mark.parametrize(
    ("view", "where", "told"),
    [
        ("policy", {"pasenger": "R"}, "did you mean `passenger`"),
        ("policy", {"passenger": "R", "destination": "R"}, "can be G, Y, B"),
        ("policy", {"state": "done"}, "can be driving"),
        ("world", {"passenger": "R"}, "no panels"),
        (3, None, "the views are"),
        ("polcy", None, "did you mean `policy`"),
    ],
)
def test_a_bad_choice_is_explained(view, where, told):
    with pytest.raises(rmlang.RmlangError, match=told):
        rmlang.load("taxi").compile().draw(view, where)


def test_the_product_of_a_grid_lists_the_edges_of_each_state():
    shown = texts(rmlang.load("office").compile().draw("product", {"state": "carrying"}))
    assert [line for line in shown if "→" in line] == [
        "plant → failed",
        "office → delivered, reward 1",
    ]


@pytest.mark.parametrize("width", [6, 60])
def test_the_policy_of_another_world_is_a_chart(width):
    model = rmlang.load("riverswim", {"N": width}).compile()
    drawn = polygons(model.draw("policy", {"state": "homeward"}), TEXT_COLOUR, FAINT)
    rightwards = [arrow[3, 0] > arrow[0, 0] for arrow in drawn[:width]]
    assert rightwards == (model.policy[1] == model.world.actions.index("right")).tolist()


def test_too_many_panels_point_to_where():
    model = rmlang.loads('''
    world W {
      grid """
        S.
      """
      var clock: 0..99 = 0;  actions left, right;  start cell == "S"
      on any { move(action), clock' = (clock + 1) % 100 }
    }
    machine M { states s;  always reward col }
    ''').compile()
    with pytest.raises(rmlang.RmlangError, match=r"--where.*clock"):
        model.draw("policy")
    assert "clock=7" in texts(model.draw("policy", {"clock": 7}))


def test_a_wrapped_chart_keeps_the_place_of_values_that_never_occur():
    model = rmlang.loads("""
    world W { var x: 0..98 = 0;  actions right;  on right { x' = (x + 2) % 100 } }
    machine M { states s;  always reward 1 }
    """).compile()
    drawing = model.draw("policy")
    assert [line for line in texts(drawing) if "=" in line] == ["x=0", "x=25", "x=50", "x=75"]
    centres = np.array([arrow.mean(axis=0) for arrow in polygons(drawing, TEXT_COLOUR)])
    places = ((centres - centres[0]) / SQUARE).round() @ [1, 25]
    assert places.tolist() == list(range(0, 100, 2))
