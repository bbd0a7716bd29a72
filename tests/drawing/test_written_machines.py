"""Machines with variables, chances and sums, as they are written."""

import pytest

import rmlang
from tests.drawing.reading import arrows, texts

APPLES = """machine Apples {
  exclusive labels apple, door
  var n: 0..500 = 0;  var mood: {calm, glad} = calm
  states picking;  final home
  picking -> picking on apple when n < 500 with n' = n + 1
  picking -> home on door when n > 0 with mood' = glad reward n
  always when n == 0 reward -1 / 3
}
"""
WORLD = """world W { var x: 0..1 = 0;  actions go;  on go { x' = 1 - x }
  label apple = x == 0;  label door = x == 1 }"""


def test_variables_are_not_unfolded():
    machine = rmlang.loads(APPLES).machine
    assert arrows(machine.draw()) == [
        ("", "picking", ""),
        ("picking", "home", "door/when n > 0/with mood' = glad/reward n"),
        ("picking", "picking", "apple/when n < 500/with n' = n + 1"),
    ]
    below = "var n: 0..500 = 0", "var mood: {calm, glad} = calm"
    assert {*below, "always when n == 0 reward -0.333333"} <= set(texts(machine.draw()))
    with pytest.raises(rmlang.RmlangError, match="502 nodes"):
        machine.draw(unfolded=True)


def test_the_unfolded_machine_has_a_node_for_each_state():
    drawn = arrows(rmlang.load("orchard").machine.draw(unfolded=True))
    assert ("picking[n=1]", "picking[n=2]", "apple") in drawn
    assert ("picking[n=2]", "home", "door/reward 2") in drawn


def test_an_edge_with_chances_has_an_arrow_for_each_outcome():
    machine = rmlang.loads("""machine M { var n: 1..2 = 1;  states p, q;  final end
      p -> { 0.9: q with n' = 2;  else: p reward -1 } on a
      q -> { 1 / (n + 2): end reward 1;  0.25: p;  else: q } on b }""").machine
    assert arrows(machine.draw())[1:] == [
        ("p", "p", "a/chance 0.1/reward -1"),
        ("p", "q", "a/chance 0.9/with n' = 2"),
        ("q", "end", "b/chance 1 / (n + 2)/reward 1"),
        ("q", "p", "b/chance 0.25"),
        ("q", "q", "b/chance 1 - 1 / (n + 2) - 0.25"),
    ]
    assert ("q[n=2]", "q[n=2]", "b/chance 0.5") in arrows(machine.draw(unfolded=True))


def test_a_sum_is_drawn_as_its_parts():
    drawing = rmlang.loads("""
    machine A { states p;  final end;  any -> end on a reward 1 }
    machine B { states p, q;  p -> q on b;  any -> p on a and not b;  always reward -1 }
    machine Both = A + B""").machine.draw()
    assert arrows(drawing) == [
        ("A", "p", ""),
        ("B", "p", ""),
        ("any state", "end", "a/reward 1"),
        ("any state", "p", "a and not b"),
        ("p", "q", "b"),
    ]
    assert {"Both = A + B", "B: always reward -1"} <= set(texts(drawing))


@pytest.mark.parametrize(
    ("where", "count"), [({"n": 1}, 1), ({"state": "picking"}, 2), ({"state": "picking[n=0]"}, 1)]
)
def test_panels_are_chosen_by_a_machines_variable_or_written_state(where, count):
    drawing = rmlang.loads(APPLES + WORLD).compile().draw("policy", where)
    panels = [text for text in texts(drawing) if text.startswith("picking[")]
    assert len(panels) == count
    assert ("picking[n=1, mood=calm]" in panels) == (where != {"state": "picking[n=0]"})
