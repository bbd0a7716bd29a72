"""OfficeWorld and Craft against their descriptions and their published figures."""

import pytest

import rmlang
from tests.interop.public_files import PUBLIC, needs_public

OFFICE_TASKS = [
    ("office", 1, 15, 201),
    ("office_mail", 2, 29, 202),
    ("office_both", 3, 29, 401),
    ("office_patrol", 4, 30, 404),
]
MOVES = {"up": (0, 1), "right": (1, 0), "down": (0, -1), "left": (-1, 0)}
OFFICE_LABELS = {
    (1, 1): {"a"}, (1, 7): {"b"}, (10, 7): {"c"}, (10, 1): {"d"}, (7, 4): {"e", "mail"},
    (8, 2): {"f", "coffee"}, (3, 6): {"f", "coffee"}, (4, 4): {"g", "office"},
} | {
    place: {"n", "plant"} for place in [(4, 1), (7, 1), (4, 7), (7, 7), (1, 4), (10, 4)]
}  # fmt: skip


def office_move(x, y, action):
    """In (x, y) with y up: 3 × 3 rooms, with doors."""
    to_x, to_y = x + MOVES[action][0], y + MOVES[action][1]
    is_open = 0 <= to_x < 12 and 0 <= to_y < 9
    if to_x // 3 != x // 3:
        is_open &= y in (1, 7)
    if to_y // 3 != y // 3:
        is_open &= x in ((1, 4, 7, 10) if max(y, to_y) == 6 else (1, 10))
    return (to_x, to_y) if is_open else (x, y)


def steps_of(world):
    """Each step of a deterministic grid: its cell, action, next cell and labels."""
    arrays, cells = world._arrays, [tuple(cell) for cell in world._arrays.valuations.tolist()]
    assert (arrays.probability == 1).all()
    for row, (arrival, letter) in enumerate(zip(arrays.successor, arrays.letter, strict=True)):
        source, action = divmod(row, len(world.actions))
        labels = {
            name for name, holds in zip(world.labels, arrays.letters[letter], strict=True) if holds
        }
        yield cells[source], world.actions[action], cells[arrival], labels


def test_the_office_has_its_walls_doors_and_labels():
    world = rmlang.load("office").world
    assert len(world.observations) == 12 * 9
    assert world.observations[world._arrays.start.argmax()] == "row=7, col=2"
    for (row, column), action, (to_row, to_column), labels in steps_of(world):
        assert (to_column, 8 - to_row) == office_move(column, 8 - row, action)
        assert labels == OFFICE_LABELS.get((to_column, 8 - to_row), set())


@pytest.mark.parametrize(("name", "_number", "steps", "states"), OFFICE_TASKS)
def test_office_tasks(name, _number, steps, states):
    model = rmlang.load(name).compile()
    assert model.gain == pytest.approx(1 / steps, rel=1e-9)
    assert len(model._task.product.states) == states


@needs_public
@pytest.mark.filterwarnings("ignore:.*no edge for some label sets")
@pytest.mark.parametrize(("_name", "number", "steps", "states"), OFFICE_TASKS)
def test_published_office_tasks_pair_with_the_shipped_world(_name, number, steps, states):
    machine = rmlang.Machine.from_task_file(PUBLIC / "icarte/office" / f"t{number}.txt")
    model = rmlang.Model(rmlang.load("office").world, machine)
    assert model.gain == pytest.approx(1 / steps, rel=1e-9)
    assert len(model._task.product.states) == states


def test_the_gem_takes_as_many_steps_as_a_search_finds():
    spec = rmlang.load("craft")
    needs = {"wood": set(), "iron": set(), "workbench": {"wood"}}
    needs |= {"toolshed": {"workbench", "iron"}, "gem": {"toolshed"}}
    moves = {}
    for cell, _, arrival, labels in steps_of(spec.world):
        moves.setdefault(cell, []).append((arrival, labels & needs.keys()))
    frontier, steps = {((6, 8), frozenset())}, 0
    while not any("gem" in done for _, done in frontier):
        steps += 1
        frontier = {
            (arrival, done | {label for label in labels if needs[label] <= done})
            for cell, done in frontier
            for arrival, labels in moves[cell]
        }
    assert spec.compile().gain == pytest.approx(1 / steps, rel=1e-9)


@needs_public
def test_published_craft_tasks_on_their_own_map():
    labels = "; ".join(f'label {letter} = cell\' == "{letter}"' for letter in "abcdefgh")
    world = rmlang.loads(f"""world Craft {{
        grid file "{(PUBLIC / "icarte/craft" / "map_0.txt").as_posix()}" walls "X"
        actions up, right, down, left;  start cell == "A";  on any {{ move(action) }};  {labels}
    }}""").world

    def task(number, world=world):
        return rmlang.Model(
            world, rmlang.Machine.from_task_file(PUBLIC / f"icarte/craft/t{number}.txt")
        )

    assert [1 / task(n).gain for n in range(1, 6)] == pytest.approx([42, 40, 29, 30, 31])
    assert len(task(10)._task.product.states) == 10_614
    shipped = rmlang.load("craft")
    assert task(10, shipped.world).gain == pytest.approx(shipped.compile().gain)


@pytest.mark.parametrize("name", ["office", "office_patrol", "craft"])
def test_slipping_lowers_the_gain(name):
    assert 0 < rmlang.load(name, {"slip": 0.1}).compile().gain < rmlang.load(name).compile().gain
