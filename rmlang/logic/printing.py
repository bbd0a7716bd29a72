"""Guards, rewards and machines as `.rm` text that reads back to the same thing."""

import math
from collections.abc import Iterable, Sequence
from itertools import groupby

from rmlang.diagnostics import without_middle
from rmlang.ir.expressions import Constant
from rmlang.ir.formulas import TRUE, Connective, Formula, Holds
from rmlang.ir.machine import Edge, Machine, Rank, Reward
from rmlang.ir.state_names import indices_of, is_plain
from rmlang.logic.diagrams import disjoint_groups
from rmlang.logic.expression_text import AND, NOT, OR, Text, expression_text
from rmlang.logic.guards import fold

_LINE_WIDTH = 96
_MOST_STEPS_SHOWN = 30
_MOST_OUTCOMES_SHOWN = 6


def number_text(number: float) -> str:
    return repr(number + 0).removesuffix(".0")


def label_set_text(labels: Iterable[str]) -> str:
    """A label set as a test spells it: `[]`, `[a]` or `[a, b]`."""
    return f"[{', '.join(labels)}]"


def step_text(labels: Iterable[str], target: str) -> str:
    """A step of a trace, as a test spells it."""
    listed = sorted(labels)
    return f"on {listed[0] if len(listed) == 1 else label_set_text(listed)} -> {target}"


def trace_text(title: str, start: str, steps: Sequence[str]) -> str:
    """A witness, without the middle of a long trace."""
    lines = without_middle(steps, _MOST_STEPS_SHOWN, "# {:,} more steps".format)
    return "\n".join([f"{title}, from `{start}`:", *lines])


def guard_text(guard: Formula) -> str:
    return fold(guard, _part_text).text


def _part_text(part: Formula, operands: list[Text]) -> Text:
    if isinstance(part, Holds):
        return Text(part.label)
    assert isinstance(part, Connective)
    if part.operator == "not":
        return Text(f"not {operands[0].within(NOT)}", NOT)
    if len(operands) < 2:
        return operands[0] if operands else Text("true" if part.operator == "and" else "false")
    # `or` needs no brackets around `and`, but reads better with them.
    texts = (operand.within(NOT) for operand in operands)
    return Text(f" {part.operator} ".join(texts), AND if part.operator == "and" else OR)


def reward_text(reward: Reward) -> str:
    if reward.summands:
        return " + ".join(map(_summand_text, reward.summands))
    arguments = ", ".join(
        number_text(argument.value) if isinstance(argument, Constant) else expression_text(argument)
        for argument in reward.arguments
    )
    return arguments if reward.distribution == "constant" else f"{reward.distribution}({arguments})"


def _summand_text(term: Reward) -> str:
    is_whole = term.distribution != "constant" or term.number is not None
    return reward_text(term) if is_whole else f"({reward_text(term)})"


def pays_nothing(reward: Reward) -> bool:
    return reward.number == 0


def effect_text(machine: Machine, edge: Edge) -> str:
    """Such as "goes to `done` and pays 1"."""
    if edge.branches:
        return f"goes by chance to `{_target_text(machine, edge, _MOST_OUTCOMES_SHOWN)}`"
    return f"goes to `{machine.state_name(edge.target)}` and pays {reward_text(edge.reward)}"


def _target_text(machine: Machine, edge: Edge, most: int | None = None) -> str:
    """What follows the arrow of a flat machine's edge."""
    if not edge.branches:
        return machine.state_name(edge.target)
    listed = [
        f"{branch.chance:.15g}: {machine.state_name(branch.target)}{_paid_text(branch)}"
        for branch in edge.branches[:most]
    ]
    return f"{{ {';  '.join(listed + ['...'] * (len(listed) < len(edge.branches)))} }}"


def _paid_text(outcome: Edge) -> str:
    return "" if pays_nothing(outcome.reward) else f" reward {reward_text(outcome.reward)}"


def machine_text(machine: Machine) -> str:
    lines = []
    grouped = {label for group in machine.exclusive for label in group}
    for group in disjoint_groups(machine.exclusive):
        lines += _declaration("exclusive labels", group)
    lines += _declaration("labels", [label for label in machine.labels if label not in grouped])
    lines += _declaration("states", machine.states) + _declaration("final", machine.finals)
    if machine.edges or machine.step_rewards:
        lines.append("")
    names = machine.states + machine.finals
    for edge in machine.edges:
        source = "any" if edge.source is None else names[edge.source]
        when = "otherwise" if edge.rank >= Rank.OTHERWISE else f"on {guard_text(edge.guard)}"
        paid = "" if edge.branches else _paid_text(edge)
        lines.append(f"{source} -> {_target_text(machine, edge)} {when}{paid}")
    for step in machine.step_rewards:
        when = "" if step.guard == TRUE else f" on {guard_text(step.guard)}"
        lines.append(f"always{when} reward {reward_text(step.reward)}")
    body = "".join(f"  {line}\n" if line else "\n" for line in lines)
    return f"machine {machine.name} {{\n{body}}}\n"


def _declaration(keyword: str, names: Sequence[str]) -> list[str]:
    """One statement, broken after commas if it is long."""
    items = [
        item
        for _, family in groupby(names, key=lambda name: name.partition("[")[0])
        for item in _ranges(list(family))
    ]
    lines = [f"{keyword} {item}" for item in items[:1]]
    for item in items[1:]:
        if len(lines[-1]) + len(item) + 2 < _LINE_WIDTH:
            lines[-1] += f", {item}"
        else:
            lines[-1] += ","
            lines.append(f"  {item}")
    return lines


def _ranges(family: list[str]) -> list[str]:
    """`s[1], s[2], s[3]` as `s[1..3]`, if the names fill their ranges in order."""
    indices = list(map(indices_of, family))
    is_alike = len(set(map(len, indices))) == 1 and all(map(is_plain, family))
    if len(family) == 1 or not is_alike:
        return family
    ends = [(min(axis), max(axis)) for axis in zip(*indices, strict=True)]
    if math.prod(high - low + 1 for low, high in ends) != len(family) or indices != sorted(indices):
        return family
    return [family[0].partition("[")[0] + "".join(f"[{low}..{high}]" for low, high in ends)]
