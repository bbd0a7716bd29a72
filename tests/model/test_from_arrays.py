"""Worlds from NumPy and SciPy arrays."""

import pickle
from types import MappingProxyType

import numpy as np
import pytest
from scipy import sparse

import rmlang
from rmlang import World
from tests.model.support import dense_p, labels_everywhere, refusal

SWAP = np.array([[[0, 1.0]], [[1, 0]]])


@pytest.fixture(scope="module")
def river():
    return rmlang.load("riverswim")


@pytest.mark.parametrize(
    "form",
    [
        lambda p: p,
        lambda p: p.tolist(),
        np.asfortranarray,
        lambda p: sparse.csr_array(p.reshape(12, 6)),
        lambda p: sparse.coo_matrix(p.reshape(12, 6)),
        lambda p: [sparse.csc_array(p[:, a]) for a in range(2)],
        lambda p: (p[:, 0], sparse.csr_matrix(p[:, 1])),
        lambda p: p.transpose(1, 0, 2).tolist(),
    ],
)
def test_riverswim_in_every_form(river, form):
    p, o = dense_p(river.world._arrays), np.arange(6)
    world = World.from_arrays(form(p), {"west": o == 0, "east": o == 5}, actions=["left", "right"])
    assert (dense_p(world._arrays) == p).all()
    assert rmlang.Model(world, river.machine).gain == pytest.approx(0.050703928, abs=1e-9)


SQUARE = np.random.default_rng(1).dirichlet(np.ones(3), (3, 3))  # as many actions as observations
BY_ACTION = SQUARE.transpose(1, 0, 2)


@pytest.mark.parametrize(
    ("p", "layout"),
    [
        (SQUARE, None),
        (list(BY_ACTION), None),
        (tuple(map(sparse.csr_array, BY_ACTION)), None),
        (np.fromiter(BY_ACTION, object), None),
        (np.fromiter(map(sparse.csr_matrix, BY_ACTION), object), None),
        (np.array(list(BY_ACTION), object), None),
        (list(SQUARE), "state_first"),
        (SQUARE.tolist(), "state_first"),
        (BY_ACTION.tolist(), "action_first"),
        (BY_ACTION, "action_first"),
        (sparse.csr_array(np.vstack(BY_ACTION)), "action_first"),
    ],
)
def test_a_list_has_a_matrix_for_each_action_unless_the_layout_says_otherwise(p, layout):
    assert (dense_p(World.from_arrays(p, layout=layout)._arrays) == SQUARE).all()


def test_each_kind_of_label_reads_its_own_time():
    rng = np.random.default_rng(0)
    p = rng.dirichlet(np.ones(4), (4, 3))
    given = [rng.random(shape) < 0.5 for shape in ((4,), (4, 3), (4, 3, 4), (4,))]
    source, step, triple, arrival = given
    expected = np.stack(
        np.broadcast_arrays(source[:, None, None], step[..., None], triple, arrival), -1
    )

    def function(o, a, after):
        return {"s": source[o], "t": step[o, a], "u": triple[o, a, after]}

    arrays = {"s": source, "t": step.astype(int), "u": triple}
    for labels in (arrays, function):
        for on_arrival in ({"v": arrival}, lambda o: ["v"] if arrival[o] else None):
            world = World.from_arrays(p, labels, on_arrival=on_arrival)._arrays
            assert world.labels == ("s", "t", "u", "v")
            assert (world.letters[world.letter] == expected.reshape(-1, 4)).all()
            assert (labels_everywhere(world) == expected).all()
            assert (labels_everywhere(pickle.loads(pickle.dumps(world))) == expected).all()


def test_a_function_may_fail_on_impossible_steps_and_gets_coarse_classes():
    p = np.roll(np.eye(5), 1, axis=1)[:, None]
    world = World.from_arrays(p, lambda o, a, after: "home" if after == 0 else None)._arrays
    assert world.label_everywhere().letter.shape == (1, 2)
    world = World.from_arrays(
        SWAP, lambda o, a, after: {(0, 1): "up", (1, 0): ""}[o, after]
    )._arrays
    assert labels_everywhere(world).ravel().tolist() == [False, True, False, False]


@pytest.mark.parametrize("labels", [{"on": [0, 1]}, lambda o, a, after: ["on"] * o])
def test_label_names_add_labels_that_never_hold(labels):
    world = World.from_arrays(SWAP, labels, label_names=["never", "on"])._arrays
    assert world.letters[world.letter].tolist() == [[False, False], [False, True]]


def test_unreachable_observations_are_dropped_unchecked():
    p = np.array([[[np.nan, 7, 0]], [[0, 0, 1]], [[0, 1, 0]]])
    world = World.from_arrays(p, {"last": [0, 0, 1]}, start=[0, 0.25, 0.75])
    assert world.observations == ("o=1", "o=2")
    assert world._arrays.start.tolist() == [0.25, 0.75]
    assert labels_everywhere(world._arrays)[:, 0, 0, 0].tolist() == [False, True]


@pytest.mark.parametrize("form", [np.array, lambda p: sparse.csr_array(np.reshape(p, (2, 2)))])
@pytest.mark.parametrize(
    ("row", "code", "shown"),
    [
        ([1 / 3, 1 / 3], "probability-sum", "0.666666666667"),
        ([1, 0.35], "probability-sum", "1.35"),
        ([0, 0], "probability-sum", "to 0,"),
        ([1.5, -0.5], "negative-probability", "-0.5"),
        ([1, np.nan], "not-a-number", "nan"),
        ([np.inf, -np.inf], "not-a-number", "inf"),
    ],
)
def test_bad_rows_name_the_step(form, row, code, shown):
    (told,) = refusal(World.from_arrays, form([[[0, 1]], [row]]), actions=["go"])
    assert (told.code, told.witness) == (code, "action `go` in o=1")
    assert shown in told.message


@pytest.mark.parametrize(
    ("arguments", "shown"),
    [
        ({"p": np.ones((3, 2, 2)) / 2}, "action_first"),
        ({"p": SQUARE.tolist()}, "states or actions"),
        ({"p": list(SWAP)}, "state_first"),
        ({"layout": "sas"}, "no layout"),
        ({"p": np.eye(2)}, "(2, 2)"),
        ({"p": np.zeros((0, 1, 0))}, "(0, 1, 0)"),
        ({"p": [[[1]], [[0, 1]]]}, "differ in length"),
        ({"p": "p.npy"}, "real numbers"),
        ({"p": sparse.csr_array((3, 2))}, "(3, 2)"),
        ({"p": [sparse.eye_array(2), sparse.eye_array(3)]}, "differ in shape"),
        ({"p": sparse.coo_array((10**7, 10**7))}, "limit of 5,000,000 observations"),
        ({"start": 2}, "outside 0..1"),
        ({"start": -1}, "outside 0..1"),
        ({"start": 0.5}, "index"),
        ({"start": [0.5, 0.4]}, "0.9"),
        ({"start": [2, -1]}, "-1"),
        ({"actions": ["a", "b"]}, "1 actions"),
        ({"labels": {"l": [0, 1, 1]}}, "(3,)"),
        ({"labels": {"l": [0, 2]}}, "true and false"),
        ({"labels": ["l"]}, "dictionary"),
        ({"labels": lambda o, a, after: o == 1}, "names no labels"),
        ({"labels": lambda o, a, after: [o]}, "names no labels"),
        ({"on_arrival": {"l": [[0], [1]]}}, "(2, 1)"),
        ({"labels": {"l": [0, 1]}, "on_arrival": {"l": [0, 1]}}, "both"),
        ({"labels": {"gaol": [0, 1]}, "label_names": ["goal"]}, "`goal`"),
    ],
)
def test_bad_arguments(arguments, shown):
    (told,) = refusal(World.from_arrays, **{"p": SWAP, **arguments})
    assert shown in told.render()


def test_a_machine_that_reads_a_missing_label(river):
    world = World.from_arrays(SWAP, {"west": [1, 0], "eats": [0, 1]})
    (told,) = refusal(rmlang.Model, world, river.machine)
    assert (told.code, told.span.text) == ("unknown-label", "east")
    assert "`eats`" in told.hint


def test_any_mapping_from_a_labelling_function_is_read_by_its_values():
    def labels(o, a, arrival):
        return MappingProxyType({"here": True, "elsewhere": False})

    assert rmlang.World.from_arrays(np.ones((1, 1, 1)), labels).labels == ("here",)


@pytest.mark.parametrize("argument", ["labels", "on_arrival"])
def test_a_bare_array_is_no_labelling(argument):
    with pytest.raises(rmlang.RmlangError, match="dictionary of arrays"):
        rmlang.World.from_arrays(np.full((2, 1, 2), 0.5), **{argument: np.array([True, False])})
