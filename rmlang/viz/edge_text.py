"""What drawings say of a machine's edges: in the language's words, or in a paper's signs."""

import re
from collections.abc import Iterator
from textwrap import wrap

from rmlang.ir.expressions import Apply, Constant, Enum, Expression
from rmlang.ir.formulas import TRUE, Connective, Formula
from rmlang.ir.machine import Edge, Machine, Rank, Reward
from rmlang.logic.expression_text import AND, NOT, OR, Text, expression_text, value_text
from rmlang.logic.guards import fold
from rmlang.logic.printing import guard_text, number_text, reward_text
from rmlang.viz.theme import GREEN, GREY, ORANGE, RED, Hue, Line

_LINE_LENGTH = 40
_NOTE_LENGTH = 60
_RELATIONS = {" <= ": " ≤ ", " >= ": " ≥ ", " != ": " ≠ "}


def reward_hue(reward: Reward) -> Hue:
    """An edge's colour: green for a gain, red for a cost, grey for 0, and orange if it varies."""
    amount = reward.arguments[0]
    if reward.distribution != "constant" or not isinstance(amount, Constant):
        return ORANGE
    return GREEN if amount.value > 0 else RED if amount.value < 0 else GREY


def label_in_words(machine: Machine, edge: Edge, outcome: Edge) -> list[Line]:
    """An edge's label as the language writes it."""
    texts = [_guard(edge), *_clauses(machine, edge, outcome)]
    lines = [Line(part) for text in texts for part in _wrapped(text)]
    if (colour := reward_hue(outcome.reward)) != GREY:
        lines += [Line(part, colour.strong) for part in _wrapped(_payment(outcome.reward))]
    return lines


def label_in_signs(machine: Machine, edge: Edge, outcome: Edge) -> list[Line]:
    """An edge's label as a paper writes it: ⟨guard, reward⟩, above what else the edge has."""
    guard = _guard(edge) if edge.rank >= Rank.OTHERWISE else fold(edge.guard, _in_signs).text
    texts = [f"⟨{guard}, {_amount(outcome.reward)}⟩"]
    for clause in _clauses(machine, edge, outcome):
        texts.append(re.sub("|".join(_RELATIONS), lambda found: _RELATIONS[found[0]], clause))
    return [Line(part) for text in texts for part in _wrapped(text)]


def edge_lines(machine: Machine, state: int) -> list[str]:
    """The edges that a state of a flat machine tries, in that order."""
    edges = [edge for edge in machine.edges if edge.source in (state, None)]
    lines = []
    for edge in sorted(edges, key=lambda edge: edge.rank):
        for outcome in edge.outcomes:
            texts = [f"{_guard(edge)} → {machine.state_name(outcome.target)}"]
            texts += _clauses(machine, edge, outcome)
            texts += [_payment(outcome.reward)] * (reward_hue(outcome.reward) != GREY)
            lines += wrap(", ".join(texts), _NOTE_LENGTH)
    return lines


def statement_lines(machine: Machine, has_variables: bool) -> Iterator[Line]:
    """The lines below a graph: `always` rewards, and the variables if they are not unfolded."""
    for variable in machine.variables if has_variables else ():
        kind = "bool" if variable.type == "bool" else f"{variable.low}..{variable.high}"
        if isinstance(variable.type, Enum):
            kind = _shortened(f"{{{', '.join(variable.type.members)}}}")
        first = value_text(variable.initial or 0, variable.type)
        yield Line(f"var {variable.name}: {kind} = {first}")
    for paid in machine.step_rewards:
        guard = "" if paid.guard == TRUE else f" on {guard_text(paid.guard)}"
        condition = f" when {_expression(paid.condition)}" if paid.condition else ""
        text = f"always{guard}{condition} {_payment(paid.reward)}"
        yield Line(text, reward_hue(paid.reward).strong)


def _clauses(machine: Machine, edge: Edge, outcome: Edge) -> Iterator[str]:
    if edge.condition:
        yield f"when {_expression(edge.condition)}"
    if edge.branches:
        yield f"chance {_chance(edge, outcome, is_unfolded=bool(machine.values))}"
    if updates := [
        f"{machine.variables[update.variable].name}' = {_expression(update.value)}"
        for update in outcome.updates
    ]:
        yield f"with {', '.join(updates)}"


def _chance(edge: Edge, outcome: Edge, is_unfolded: bool) -> str:
    stated = [branch.written_chance for branch in edge.branches if branch.written_chance]
    if is_unfolded or all(isinstance(chance, Constant) for chance in stated):
        return _shortened(number_text(outcome.chance))
    if outcome.written_chance:
        return _expression(outcome.written_chance)
    rest: Expression = Constant(1, "int")
    for chance in stated:
        rest = Apply("-", (rest, chance), "real")
    return _expression(rest)


def _guard(edge: Edge) -> str:
    if edge.rank < Rank.OTHERWISE:
        return guard_text(edge.guard)
    # It has a guard of its own in a world that ends episodes.
    return "otherwise" if edge.guard == TRUE else f"otherwise, on {guard_text(edge.guard)}"


def _in_signs(part: Formula, operands: list[Text]) -> Text:
    if not isinstance(part, Connective):
        return Text(guard_text(part))
    if part.operator == "not":
        return Text(f"¬{operands[0].within(NOT)}", NOT)
    sign, empty, binding = (" ∧ ", "⊤", AND) if part.operator == "and" else (" ∨ ", "⊥", OR)
    if len(operands) < 2:
        return operands[0] if operands else Text(empty)
    return Text(sign.join(operand.within(NOT) for operand in operands), binding)


def _payment(reward: Reward) -> str:
    return f"reward {_amount(reward)}"


def _amount(reward: Reward) -> str:
    return _shortened(reward_text(reward))


def _expression(expression: Expression) -> str:
    return _shortened(expression_text(expression))


def _shortened(text: str) -> str:
    """The text with computed numbers cut to six digits, and without the middle of a table."""

    def rounded(found: re.Match[str]) -> str:
        exact = f"{float(found[0]):.12g}"
        return exact if len(exact) < 13 else f"{float(exact):.6g}"

    text = re.sub(r"\d+\.\d{12,}(e[-+]\d+)?", rounded, text)
    return text if len(text) <= 200 else f"{text[:60]} ... {text[-30:]}"


def _wrapped(text: str) -> list[str]:
    return wrap(text, _LINE_LENGTH, break_long_words=False, break_on_hyphens=False)
