"""LTLf by formula progression: what a trace still owes after each step.

An *obligation* is what the rest of the trace must satisfy. It is a diagram, with one variable
owes(f) for each subformula f. Its *step* is a diagram that asks for the labels of one step, and
then whether that step is the last:

    next f       = not last and owes(f)
    eventually f = f or (not last and owes(eventually f))
    always f     = f and (last or owes(always f))
    f until g    = g or (f and not last and owes(f until g))

`f then g` follows the obligation of f. If a trace could end here and satisfy f, the step is
`next g`. Otherwise it is `next (d then g)`, where d is what f still owes. Each d has a variable.
"""

from collections.abc import Callable
from functools import cache

from rmlang.ir.formulas import Connective, Formula, Holds, Observed
from rmlang.logic.diagrams import EVERYTHING, NOTHING, Diagrams
from rmlang.logic.guards import fold

Step = Callable[[int], int]


class Progression:
    def __init__(self, diagrams: Diagrams, formula: Formula) -> None:
        self._diagrams = diagrams
        self._last = diagrams.variable()
        # Equal subformulas share a number. Each is an atom, or an operator on earlier numbers.
        self._numbers: dict[Holds | Observed | tuple[str, tuple[int, ...]], int] = {}
        self._owed: dict[int, int] = {}  # a subformula's variable
        # The variable of two obligations joined by `then`, and the two by that variable's level.
        self._waits: dict[tuple[int, int], int] = {}
        self._waiting: dict[int, tuple[int, int]] = {}
        self.start = self._owes(fold(formula, self._number))

    def _number(self, part: Formula, operands: list[int]) -> int:
        key = (part.operator, tuple(operands)) if isinstance(part, Connective) else part
        number = self._numbers.setdefault(key, len(self._numbers))
        if isinstance(part, Connective) and part.operator not in ("and", "or", "not"):
            self._owes(operands[-1] if part.operator in ("next", "then") else number)
        return number

    def _owes(self, number: int) -> int:
        if number not in self._owed:
            self._owed[number] = self._diagrams.variable()
        return self._owed[number]

    def stepper(self, region: Callable[[Observed], int] | None = None) -> Step:
        """The step of each obligation. `region` says where an atom that is no label holds."""
        diagrams, steps = self._diagrams, list[int]()
        for key, number in self._numbers.items():
            if isinstance(key, tuple):
                steps.append(self._connect(number, *key, steps))
            elif isinstance(key, Holds):
                steps.append(diagrams.literal[key.label])
            else:
                assert region is not None
                steps.append(region(key))
        replacement = {diagrams.level[owed]: steps[n] for n, owed in self._owed.items()}
        image = {NOTHING: NOTHING, EVERYTHING: EVERYTHING}

        @cache
        def step(obligation: int) -> int:
            for node in diagrams.nodes_under([obligation], lambda node: node not in image):
                level = diagrams.level[node]
                if level not in replacement:
                    first, second = self._waiting[level]
                    replacement[level] = self._then(step(first), second)
                low, high = image[diagrams.low[node]], image[diagrams.high[node]]
                image[node] = diagrams.choose(replacement[level], high, low)
            return image[obligation]

        return step

    def _then(self, first: int, second: int) -> int:
        """The step of `f then g`, from the step of f and the obligation of g."""
        diagrams = self._diagrams
        image = {}
        for remainder in diagrams.examples(first):
            satisfied, owed = self.outcome(remainder)
            obligation = second if satisfied else self._waits_for(owed, second)
            image[remainder] = diagrams.both(self._last ^ 1, obligation)
        for node in diagrams.nodes_under([first], diagrams.asks_label):
            low, high = image[diagrams.low[node]], image[diagrams.high[node]]
            image[node] = diagrams.node(diagrams.level[node], low, high)
        diagrams.spend(len(image))
        return image[first]

    def _waits_for(self, first: int, second: int) -> int:
        """The obligation `first then second`."""
        if (first, second) not in self._waits:
            variable = self._waits[first, second] = self._diagrams.variable()
            self._waiting[self._diagrams.level[variable]] = first, second
        return self._waits[first, second]

    def _connect(self, number: int, operator: str, inner: tuple[int, ...], steps: list[int]) -> int:
        both, either = self._diagrams.both, self._diagrams.either
        now = [steps[operand] for operand in inner]
        match operator:
            case "next":
                return both(self._last ^ 1, self._owed[inner[0]])
            case "eventually":
                return either(now[0], both(self._last ^ 1, self._owed[number]))
            case "always":
                return both(now[0], either(self._last, self._owed[number]))
            case "until":
                return either(now[1], both(now[0], both(self._last ^ 1, self._owed[number])))
            case "then":
                return self._then(now[0], self._owed[inner[1]])
        return self._diagrams.connect(operator, now)

    def outcome(self, remainder: int) -> tuple[bool, int]:
        """Once a step's labels are read: whether a trace may end here, and what it still owes."""
        diagrams = self._diagrams
        if diagrams.level[remainder] != diagrams.level[self._last]:
            return remainder == EVERYTHING, remainder
        return diagrams.high[remainder] == EVERYTHING, diagrams.low[remainder]
