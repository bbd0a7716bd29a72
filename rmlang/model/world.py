"""A labelled MDP as sparse arrays. A *letter* is a numbered set of labels."""

from collections.abc import Callable
from typing import Any

from attrs import frozen

from rmlang.arrays import Bools, Floats, Int32s, Int64s
from rmlang.diagnostics import Span
from rmlang.ir.world import Grid, Variable
from rmlang.logic.expression_text import value_text
from rmlang.model.rows import Rows


@frozen(eq=False)
class Labelling:
    """L on every triple: L(o, a, o') = letters[letter[source_class[o, a], arrival_class[o']]].

    Classes are as coarse as the labels allow, so labels that read only o, or only o', cost O(OA).
    """

    source_class: Int32s  # [O, A]
    arrival_class: Int32s  # [O]
    letter: Int32s  # [source classes, arrival classes]
    letters: Bools  # [letters, labels]

    def letter_of(self, observation: Any, action: Any, arrival: Any) -> Any:
        """The letter of L(o, a, o'). The arguments are numbers, or arrays that broadcast."""
        return self.letter[self.source_class[observation, action], self.arrival_class[arrival]]


@frozen(eq=False)
class World:
    """The observations, actions, dynamics p(o' | o, a) and labelling L of a labelled MDP.

    Row o·A + a of p is the slice `row_start[row]:row_start[row + 1]` of the transitions.
    """

    name: str
    actions: tuple[str, ...]
    labels: tuple[str, ...]
    variables: tuple[Variable, ...]
    valuations: Int64s  # [O, variables]
    start: Floats  # [O]
    row_start: Int64s  # [O·A + 1]
    successor: Int32s  # [transitions], rising within a row
    probability: Floats  # [transitions], positive
    letter: Int32s  # [transitions]
    letters: Bools  # [letters, labels]: the sets that the world emits
    label_everywhere: Callable[[], Labelling]  # on demand, as it can be large; it pickles
    grid: Grid | None = None
    span: Span | None = None
    ending: str | None = None  # a label that ends the episode, whatever the machine

    @property
    def rows(self) -> Rows:
        return Rows(self.row_start, self.successor, self.probability)

    @property
    def observation_count(self) -> int:
        return len(self.start)

    def observation_name(self, observation: int) -> str:
        """Such as `x=3, key=true`."""
        return describe_valuation(self.variables, self.valuations[observation])


def describe_valuation(variables: tuple[Variable, ...], values: Int64s) -> str:
    pairs = zip(variables, values.tolist(), strict=True)
    return ", ".join(f"{v.name}={value_text(value, v.type)}" for v, value in pairs)
