"""A machine with variables as a flat one, with a state for each of their reachable values."""

from collections.abc import Callable, Iterable
from functools import cache
from itertools import groupby
from typing import NamedTuple

from attrs import evolve

from rmlang import limits
from rmlang.diagnostics import RmlangError, error
from rmlang.ir.expressions import Constant, Expression
from rmlang.ir.formulas import TRUE, Formula
from rmlang.ir.machine import NO_REWARD, Edge, Machine, Rank, Reward, StepReward, Unfolding
from rmlang.ir.machine_values import Function, Valuation, substituted, variables_read
from rmlang.ir.state_names import with_values
from rmlang.ir.walk import MACHINE, reads
from rmlang.logic.chances import edge_with, merged, possible_branches
from rmlang.logic.diagrams import NOTHING
from rmlang.logic.expression_text import value_text
from rmlang.logic.guards import conjunction, negation
from rmlang.logic.printing import pays_nothing, step_text, trace_text
from rmlang.logic.regions import Regions
from rmlang.logic.reward_sums import added

_State = tuple[int, Valuation]  # a written state, and the values of the variables
_LIMIT_HINT = "narrow the ranges of its variables, or reset those that no longer matter"


class _Choice(NamedTuple):
    """An edge that a state can take, on the label sets that pay the same `always` rewards."""

    edge: Edge
    guard: Formula
    region: int
    paid: tuple[StepReward, ...]


# A written outcome, its chance, and where it leads.
_Outcome = tuple[Edge, float, _State]


def unfold(written: Machine) -> Machine:
    """The flat machine, with each state and values that some trace of label sets leads to."""
    return _Unfolder(written).machine()


class _Unfolder:
    def __init__(self, written: Machine) -> None:
        self._written, self._title = written, f"machine `{written.name}`"
        self._regions = Regions(written)
        self._function = cache(lambda expression: Function(expression, written.variables))
        self._choices_among = cache(self._find_choices)
        self._reward = cache(self._reward_function)
        # A flat machine's `always` rewards are the same in all states, so these go to its edges.
        self._varying = [
            paid
            for paid in written.step_rewards
            if paid.condition or variables_read(paid.reward.arguments)
        ]
        self._tried: list[list[Edge | StepReward]] = [
            [*(edge for edges in ranks for edge in edges), *self._varying]
            for ranks in self._regions.ranked
        ]
        self._enabled: set[Edge | StepReward] = set()
        self._start: _State = 0, tuple(variable.initial or 0 for variable in written.variables)
        self._came_from: dict[_State, tuple[_State, _Choice] | None] = {self._start: None}

    def machine(self) -> Machine:
        written, count = self._written, len(self._written.states)
        moves = self._explore()
        states = sorted(moves, key=lambda state: (state != self._start, state))
        number = {state: index for index, state in enumerate(states)}
        edges = []
        for source, state in enumerate(states):
            for choice, outcomes in moves[state]:
                made = []
                for outcome in outcomes:
                    after = outcome[2]
                    target = number[after] if after[0] < count else after[0] - count + len(states)
                    made.append(self._edge(state, choice, outcome, source, target))
                edges.append(edge_with(merged(made)) if choice.edge.branches else made[0])
        origins = (*(state for state, _ in states), *range(count, count + len(written.finals)))
        return evolve(
            written,
            states=tuple(map(self._name, states)),
            edges=tuple(edges),
            step_rewards=tuple(paid for paid in written.step_rewards if paid not in self._varying),
            state_spans=tuple(written.state_spans[state] for state in origins),
            values=tuple(values for _, values in states),
            unfolding=Unfolding(written, origins, frozenset(self._enabled)),
        )

    def _explore(self) -> dict[_State, list[tuple[_Choice, list[_Outcome]]]]:
        """Each reachable state with its moves. It is breadth first, so witnesses are shortest."""
        moves, queue, tried = {}, [self._start], 0
        span, count = self._written.span, len(self._written.states)
        for state in queue:
            try:
                choices = self._choices(state)
                moves[state] = [(choice, self._outcomes(choice.edge, state)) for choice in choices]
            except RmlangError as fault:
                raise self._with_trace(fault, state) from None
            for choice, outcomes in moves[state]:
                tried += len(outcomes) - 1
                for _, _, after in outcomes:
                    if after[0] < count and after not in self._came_from:
                        self._came_from[after] = state, choice
                        queue.append(after)
            tried += max(len(self._tried[state[0]]), len(choices))
            limits.UNFOLDED_STATES.require(len(queue), self._title, span, _LIMIT_HINT)
            limits.UNFOLDED_EDGES.require(tried, self._title, span, _LIMIT_HINT)
        return moves

    def _choices(self, state: _State) -> list[_Choice]:
        function, (written, values) = self._function, state
        enabled = [
            statement
            for statement in self._tried[written]
            if statement.condition is None or function(statement.condition)(values)
        ]
        return self._choices_among(written, tuple(enabled))

    def _find_choices(self, state: int, enabled: tuple[Edge | StepReward, ...]) -> list[_Choice]:
        """What a state can do by these statements. Edges that clash are kept, to be reported."""
        self._enabled.update(enabled)
        diagrams, left, choices = self._regions.diagrams, self._regions.allowed, []
        edges = (statement for statement in enabled if isinstance(statement, Edge))
        for _, rank in groupby(edges, key=lambda edge: edge.rank):
            tried = left
            for edge in rank:
                matched = self._regions.guard[edge]
                choices.append(_Choice(edge, edge.guard, diagrams.both(tried, matched), ()))
                left = diagrams.both(left, matched ^ 1)
        stay = Edge(state, state, Rank.OTHERWISE, TRUE, NO_REWARD, self._written.span)
        choices.append(_Choice(stay, TRUE, left, ()))
        choices = [choice for choice in choices if choice.region != NOTHING]
        for paid in (statement for statement in enabled if isinstance(statement, StepReward)):
            choices = [part for choice in choices for part in self._split(choice, paid)]
        return [choice for choice in choices if choice.edge is not stay or choice.paid]

    def _split(self, choice: _Choice, paid: StepReward) -> Iterable[_Choice]:
        """Where the reward is paid too, and where it is not."""
        diagrams = self._regions.diagrams
        diagrams.spend(5)  # about the time that it takes
        holding = diagrams.of(paid.guard)
        sides = (holding, paid.guard, (paid,)), (holding ^ 1, negation(paid.guard), ())
        for side, guard, more in sides:
            if (region := diagrams.both(choice.region, side)) != NOTHING:
                narrowed = conjunction([choice.guard, guard])
                yield _Choice(choice.edge, narrowed, region, choice.paid + more)

    def _outcomes(self, edge: Edge, state: _State) -> list[_Outcome]:
        """The outcomes of positive chance. The others make no updates, so leave no range."""
        if not edge.branches:
            return [(edge, 1.0, self._after(edge, edge, state))]
        possible = possible_branches(edge, lambda chance: self._function(chance)(state[1]))
        return [(branch, chance, self._after(edge, branch, state)) for branch, chance in possible]

    def _after(self, edge: Edge, outcome: Edge, state: _State) -> _State:
        if not outcome.updates:
            return outcome.target, state[1]
        values = list(state[1])
        for update in outcome.updates:
            variable = self._written.variables[update.variable]
            value = values[update.variable] = int(self._function(update.value)(state[1]))
            if not variable.low <= value <= variable.high:
                name, ends = variable.name, f"{variable.low}..{variable.high}"
                bound = f"< {variable.high}" if value > variable.high else f"> {variable.low}"
                raise error(
                    "out-of-range",
                    f"`{name}` would become {value}, outside its range {ends}",
                    update.span,
                    witness=self._trace(state, edge, (outcome.target, tuple(values))),
                    hint=f"give the edge a condition such as `when {name} {bound}`, "
                    "or use `min`, `max` or `clamp`",
                )
        return outcome.target, tuple(values)

    def _edge(
        self, state: _State, choice: _Choice, outcome: _Outcome, source: int, target: int
    ) -> Edge:
        edge, (written, chance, (_, values)) = choice.edge, outcome
        try:
            reward = self._reward(written.reward)(state[1])
            if choice.paid:
                reward = added([reward, *(self._reward(p.reward)(state[1]) for p in choice.paid)])
        except RmlangError as fault:
            raise self._with_trace(fault, state) from None
        # An `any ... otherwise` that is left here has no `otherwise` of the state's own before it.
        rank = min(edge.rank, Rank.OTHERWISE)
        origins: tuple[Edge | StepReward, ...] = choice.paid
        if edge in self._enabled:  # and so is no stay
            origins = edge, *origins
        return Edge(
            source, target, rank, choice.guard, reward, origins[0].span,
            origins=origins, values=values, chance=chance,
        )  # fmt: skip

    def _reward_function(self, reward: Reward) -> Callable[[Valuation], Reward]:
        """The reward as a function of the variables, cached by those that it reads."""
        if not (read := variables_read(reward.arguments)):
            return lambda _: reward
        known: dict[Valuation, Reward] = {}
        terms = [(term, list(map(self._argument, term.arguments))) for term in reward.terms]

        def at(values: Valuation) -> Reward:
            if (key := tuple(values[variable] for variable in read)) not in known:
                settled = [
                    Reward(term.distribution, tuple(one(values) for one in arguments), term.span)
                    for term, arguments in terms
                ]
                known[key] = added(settled, reward.span) if settled[1:] else settled[0]
            return NO_REWARD if pays_nothing(known[key]) else known[key]

        return at

    def _argument(self, argument: Expression) -> Callable[[Valuation], Expression]:
        if reads(argument) != MACHINE:
            return lambda values: substituted(argument, values)
        function = self._function(argument)
        return lambda values: Constant(function(values), argument.type, argument.span)

    def _name(self, state: _State) -> str:
        written, (number, values) = self._written, state
        pairs = zip(written.variables, values, strict=True)
        texts = ((variable.name, value_text(value, variable.type)) for variable, value in pairs)
        is_final = number >= len(written.states)
        return with_values(written.state_name(number), () if is_final else texts)

    def _with_trace(self, fault: RmlangError, state: _State) -> RmlangError:
        return fault.amended(witness=fault.diagnostics[0].witness or self._trace(state))

    def _trace(self, state: _State, last: Edge | None = None, after: _State = (0, ())) -> str:
        """A shortest trace to a state, and on by the `last` edge."""
        steps = [(next(c for c in self._choices(state) if c.edge is last), after)] if last else []
        while came := self._came_from[state]:
            steps.append((came[1], state))
            state = came[0]
        if not steps:
            return f"in the first state, `{self._name(state)}`"
        example = cache(self._regions.diagrams.example)
        lines = [step_text(example(choice.region), self._name(to)) for choice, to in steps[::-1]]
        return trace_text("a shortest trace", self._name(state), lines)
