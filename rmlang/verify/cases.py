"""What a machine does on every label set, as cases that do not overlap."""

from collections.abc import Iterable

from rmlang.ir.machine import Edge, Reward, StepReward
from rmlang.logic.diagrams import EVERYTHING, NOTHING, Diagrams
from rmlang.logic.printing import reward_text
from rmlang.logic.regions import Regions
from rmlang.logic.reward_sums import added

Paid = tuple[Reward, ...]  # rewards that one step pays together


def edge_cases(regions: Regions, state: int) -> dict[int, Edge | None]:
    """The edge that the state takes in each region. None stands for staying."""
    diagrams, left, cases = regions.diagrams, EVERYTHING, {}
    for edge, region in regions.taken(state).items():  # those with one effect may overlap
        if (own := diagrams.both(region, left)) != NOTHING:
            cases[own] = edge
            left = diagrams.both(left, region ^ 1)
    return cases


def always_cases(diagrams: Diagrams, step_rewards: Iterable[StepReward]) -> dict[int, Paid]:
    """What `always` statements pay in each region. Regions that pay the same sum are one."""
    cases: dict[int, Paid] = {EVERYTHING: ()}
    for statement in step_rewards:
        guard, merged = diagrams.of(statement.guard), dict[str, tuple[int, Paid]]()
        diagrams.spend(20 * len(cases))  # about the time that it takes
        for region, paid in cases.items():
            for side, total in (guard ^ 1, paid), (guard, (*paid, statement.reward)):
                if (part := diagrams.both(region, side)) != NOTHING:
                    text = reward_text(added(total))
                    earlier, _ = merged.get(text, (NOTHING, ()))
                    merged[text] = diagrams.either(earlier, part), total
        cases = dict(merged.values())
    return cases
