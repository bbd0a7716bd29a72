"""The three kinds of product, and what their authors are told."""

import numpy as np
import pytest
from scipy.sparse import csr_array
from scipy.sparse.csgraph import connected_components

import rmlang
from rmlang.analysis.connectivity import require_learnable
from rmlang.analysis.graphs import closed_classes, strong_components
from rmlang.analysis.mdp import product_mdp
from tests.analysis.models import random_product, transition_matrix

CORRIDOR = """
world Corridor {
  var x: 0..29 = 0
  actions ahead, back
  on ahead { x' = min(x + 1, 29) }
  on back { x' = max(x - 1, 0) }
  label end = x' == 29
}
"""
FORK = """
world Fork {
  var x: 0..2
  start START
  actions left, right
  on left when x == 0 { x' = 1 }
  on right when x == 0 { x' = 2 }
  on any { stay }
}
machine Pay { states s;  always reward PAY }
"""


def fork(start, pay):
    return rmlang.loads(FORK.replace("START", start).replace("PAY", pay)).compile()


def corridor(machine):
    return rmlang.loads(f"{CORRIDOR}machine Walk {{ {machine} }}", objective="average").compile()


def refusal(model):
    assert model.connectivity == "traps"
    assert model.diameters() is None
    with pytest.raises(rmlang.RmlangError) as raised:
        require_learnable(model._task, model._solution)
    return raised.value.diagnostics[0]


@pytest.mark.parametrize("seed", range(12))
def test_closed_classes_agree_with_scipy(seed):
    product = random_product(seed, 60, 1, 1 + seed % 3, forward=seed > 3)
    moves, mdp = transition_matrix(product), product_mdp(product)
    _, component = connected_components(moves, connection="strong")
    source, target = (component[side] for side in moves.nonzero())
    closed = ~np.isin(component, source[source != target])
    found = closed_classes(mdp)
    assert ((found >= 0) == closed).all()
    assert len(set(zip(found[closed], component[closed], strict=True))) == found.max() + 1
    assert len(set(component[closed])) == found.max() + 1


def test_a_forgotten_final_is_a_trap_with_a_path_and_a_remedy():
    model = corridor("states going, done;  going -> done on end reward 1")
    told = refusal(model)
    assert model.gain == 0
    assert told.span.text == "done"
    assert "`final done`" in told.hint
    path = told.witness.splitlines()
    assert (path[0], path[-1]) == ("start in (going; x=0)", "  ahead -> (done; x=29)")
    assert "  ... 17 more steps" in path


def test_a_trap_that_can_be_put_off_for_astronomically_long():
    model = rmlang.loads("""
        world Cliff {
          var x: 0..60 = 60;  actions climb
          on climb { 0.9: x' = min(x + 1, 60);  else: x' = max(x - 1, 0) }
          label edge = x == 0
        }
        machine Hike { states up, fallen;  up -> fallen on edge;  up -> up otherwise reward 1 }
    """).compile()
    with pytest.warns(UserWarning, match="the bias is too large"):
        assert model.gain == 0
    assert "`final fallen`" in refusal(model).hint
    assert [warning.code for warning in model.warnings] == ["imprecise"]
    with pytest.raises(rmlang.RmlangError, match="bias could not be computed"):
        _ = model.bias


def test_final_mends_it():
    model = corridor("states going;  final done;  going -> done on end reward 1")
    assert (model.connectivity, model.warnings) == ("communicating", ())
    assert model.gain == pytest.approx(1 / 29)


def test_a_worse_class_is_a_trap():
    model = fork("x == 0", "x")
    told = refusal(model)
    assert model.gain == 2
    assert "(s; x=1), where the optimal gain is 1, against 2" in told.message
    assert told.witness.endswith("left -> (s; x=1)")


def test_a_forgotten_final_is_a_trap_whatever_each_step_costs():
    told = refusal(corridor("states a, done;  a -> done on end reward 1;  always reward -2"))
    assert "from which every step pays -2, whatever is done" in told.message
    assert "`final done`" in told.hint


def test_a_class_with_nothing_to_learn_is_no_trap_beside_one_of_equal_gain():
    model = fork("x == 0", "-1 if x == 2 and action == left else 5 if x == 0 else 0")
    assert model.connectivity == "one_way"


def test_starts_with_different_gains():
    model = fork("x > 0", "x")
    assert refusal(model).witness == "from (s; x=2) it is 2, and from (s; x=1) it is 1"
    assert model.gain == 1.5


@pytest.mark.parametrize("pay", ["1", "0", "-1 if x == 0 else 0"])
def test_classes_of_equal_gain_are_no_traps_but_have_no_diameter(pay):
    model = fork("x == 0", pay)
    require_learnable(model._task, model._solution)
    assert model.connectivity == "one_way"
    assert model.summary()["diameters_absent"] == "several_classes"


@pytest.mark.parametrize("cost", [-1, 0])
def test_a_step_cost_alone_is_no_reason_to_finish(cost):
    model = corridor(f"states going;  final done;  going -> done on end;  always reward {cost}")
    assert [warning.code for warning in model.warnings] == ["never-finishes"]


def test_a_reward_for_finishing_outweighs_any_step_cost():
    model = corridor("states s;  final done;  s -> done on end reward 0.01;  always reward -5")
    assert model.warnings == ()


def test_a_loop_that_pays_better_than_finishing():
    model = corridor(
        "states s;  final done;  s -> done on end reward 5;  s -> s otherwise reward 6"
    )
    with pytest.warns(UserWarning, match="going on for ever earns 6"):
        assert model.gain == 6
    assert model.warnings[0].span.text == "done"


@pytest.mark.parametrize(
    "rewards",
    [
        "s -> s otherwise reward 1;  s -> crashed on end",
        "s -> s otherwise reward 1;  s -> crashed on end reward -10;  always reward -2",
        "s -> crashed on end reward -1 - x;  always reward -1",
    ],
)
def test_a_failure_is_meant_to_be_avoided(rewards):
    model = corridor(f"states s;  final crashed;  {rewards}")
    assert (model.connectivity, model.warnings) == ("communicating", ())


def test_only_the_aim_is_named_beside_a_failure():
    model = corridor("""
        states s, t;  final crashed, done;  always reward -1
        s -> t on end;  t -> crashed on end reward -9;  t -> done otherwise""")
    (warning,) = model.warnings
    assert (warning.span.text, "crashed" in warning.message) == ("done", False)


@pytest.mark.parametrize("seed", range(20))
def test_strong_components_agree_with_scipy(seed):
    edges = np.random.default_rng(seed).random((40, 40)) < 0.04
    graph = csr_array(edges)
    component, is_closed = strong_components(graph.indptr.astype(np.int64), graph.indices, 0)
    count, expected = connected_components(graph, connection="strong")
    together = expected[:, None] == expected
    assert ((component[:, None] == component) == together).all()
    leaving = component[(edges & ~together).any(axis=1)]
    assert is_closed.tolist() == [number not in leaving for number in range(count)]
