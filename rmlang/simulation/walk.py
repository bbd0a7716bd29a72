"""The fast walk on the product under a fixed policy.

Each state has a *block* of alias columns and of *links*, one link for each successor and outcome
of the machine's edge. A block is filled when its state's action is chosen, so a step only draws,
follows a link and counts the hit. Rewards and samples are read off those counts afterwards.

The walk stops when a *budget* runs out. Each block names the budget that a step from it uses up,
and so may each link.
"""

from typing import NamedTuple

import numpy as np

from rmlang.arrays import Floats, Int64s
from rmlang.jit import inlined, routine, signed
from rmlang.records import Indices, Record, Records, record_type
from rmlang.simulation.environment import Environment, step_machine, threshold_of
from rmlang.simulation.randomness import CERTAIN, draw, draw_noise, toss
from rmlang.simulation.run import Run, add_to_return

# An address is a block's first column, shifted up 32 bits, plus the mask that picks a column.
# Block 0 is where a step goes to restart.
COLUMN = record_type(threshold="i8", low="i8", high="i8", budget="u4")
LINK = record_type(
    hits="i8",
    tallied="i8",  # the hits that the run's totals include
    address="i8",
    state="i4",
    outcome="u4",
    slot="u4",
    row="u4",  # the learner's, which its hits are samples of
    budget="u4",
)
BLOCK = record_type(address="i8", action="u4", first_link="u4", links="u4", stride="u4")
BYTES_PER_COLUMN = COLUMN.itemsize + LINK.itemsize + 16
RESTARTING = -1  # the state while the next start is yet to be drawn
NO_ACTION = 0  # the budget, always empty, of a block whose action is yet to be chosen


class Walk(NamedTuple):
    columns: Records
    link_of: Indices  # [columns, 2]
    links: Records
    thresholds: Int64s  # [links], as in `Responses`; none if the machine has no chances
    blocks: Records  # [states]
    budgets: Int64s


def empty_blocks(environment: Environment, strides: Int64s) -> Records:
    """Each state's block, with no action yet.

    A successor's links are as many as its machine state's `stride`, its most outcomes.
    """
    first, width = environment.alias.first, np.diff(environment.alias.first)
    columns = 1 + first[-1] * np.arange(environment.machine_states)[:, None] + first[:-1]
    blocks = np.zeros(columns.size, BLOCK)
    blocks["address"] = ((columns << 32) + width - 1).reshape(-1)
    room = np.outer(strides, width).reshape(-1)
    blocks["first_link"], blocks["stride"] = np.cumsum(room) - room, np.repeat(strides, len(width))
    return blocks


def new_walk(environment: Environment, blocks: Records, strides: Int64s, budgets: int) -> Walk:
    """A walk with empty blocks. Each budget but `NO_ACTION` begins at one step."""
    width = int(environment.alias.first[-1])
    columns, links = 1 + len(strides) * width, int(strides.sum()) * width
    walk = Walk(
        np.zeros(columns, COLUMN),
        np.zeros((columns, 2), np.uint32),
        np.zeros(links, LINK),
        np.zeros(links if links >= columns else 0, np.int64),
        blocks.copy(),
        np.ones(budgets, np.int64),
    )
    walk.budgets[NO_ACTION] = 0
    return walk


@inlined
def first_column(walk: Walk, state: int) -> Record:
    """The column that names the budget of the state's block."""
    return walk.columns[walk.blocks[state].address >> 32]


@routine
def fill_block(
    environment: Environment, walk: Walk, state: int, action: int, sure_start: int
) -> None:
    """Point a state's columns and links at the successors of an action.

    A final step goes on to `sure_start`, which is the one start or else `RESTARTING`.
    """
    alias, actions, responses = environment.alias, environment.actions, environment.responses
    machine_state, observation = divmod(state, environment.observations)
    block, begin = walk.blocks[state], environment.row_start[observation * actions + action]
    successors = environment.row_start[observation * actions + action + 1] - begin
    first_link, stride = signed(block.first_link), signed(block.stride)
    block.action, block.links = action, successors * stride

    for place in range(successors):
        effect = signed(responses.effect[machine_state, environment.letter[begin + place]])
        for index in range(first_link + place * stride, first_link + (place + 1) * stride):
            link = walk.links[index]
            target, link.slot = step_machine(responses, effect, observation, action)
            link.outcome = environment.successor[begin + place]
            link.state = target * environment.observations + link.outcome
            if target >= environment.machine_states:
                link.state = sure_start
            link.address = 0 if link.state == RESTARTING else walk.blocks[link.state].address
            if len(walk.thresholds):
                walk.thresholds[index] = threshold_of(responses, effect)
                effect += walk.thresholds[index] < CERTAIN

    first, width = block.address >> 32, alias.first[observation + 1] - alias.first[observation]
    source = alias.first[observation] * actions + action * width
    for offset in range(width):
        column, choice = walk.columns[first + offset], alias.choice[source + offset]
        low = walk.link_of[first + offset, 0] = first_link + stride * choice[0]
        high = walk.link_of[first + offset, 1] = first_link + stride * choice[1]
        column.threshold = alias.threshold[source + offset]
        column.low, column.high = walk.links[low].address, walk.links[high].address


@routine
def take_steps(
    clock: Record, walk: Walk, until: int, links_have_budgets: bool, means: Floats, discount: float
) -> int:
    """Step until a budget runs out or the time is `until`. Returns the last link followed.

    Unless `means` is empty, each step's mean reward is added to the episode's return.
    """
    columns, link_of, links, budgets = walk.columns, walk.link_of, walk.links, walk.budgets
    key, time, here, link = clock.key, clock.time, walk.blocks[clock.state].address, np.uint32(0)
    is_plain = not links_have_budgets and len(means) == len(walk.thresholds) == 0
    while time < until:
        first = np.uint32(here >> 32)
        budget = columns[first].budget
        if budgets[budget] == 0:
            break
        budgets[budget] -= 1
        bits = draw(key, time)
        time += 1
        index = first + np.uint32(bits & here & 0xFFFFFFFF)
        column = columns[index]
        # This is a mask and not a branch, which would be mispredicted.
        below = (bits - column.threshold) >> 63
        here = column.high ^ ((column.high ^ column.low) & below)
        link = link_of[index, np.uint32(below + 1)]
        if is_plain:
            links[link].hits += 1
            continue
        if len(walk.thresholds) and walk.thresholds[link] < CERTAIN:
            bits = toss(key, time - 1)
            while bits >= walk.thresholds[link]:
                link = np.uint32(link + 1)
            here = links[link].address
        links[link].hits += 1
        if len(means):
            add_to_return(clock, means[links[link].slot], discount)
        if links_have_budgets:
            budgets[links[link].budget] -= 1
            if budgets[links[link].budget] == 0:
                break
    if time > clock.time:
        clock.time, clock.state = time, links[link].state
    return signed(link)


@inlined
def tally_link(run: Run, link: Record, state: int, action: int) -> tuple[float, float]:
    """Add a link's new hits to the run's totals.

    Returns the sum of their rewards and the sum of their squares, measured from the offset.
    """
    environment, clock, slot = run.environment, run.clock[0], signed(link.slot)
    hits, link.tallied = link.hits - link.tallied, link.hits
    mean = environment.responses.mean[slot] - run.scoring.offset
    paid, squares = hits * mean, hits * mean * mean
    if environment.is_noisy[slot]:
        kinds, sizes = environment.noise_kind, environment.noise_size
        for payment in range(run.payments[slot], run.payments[slot] + hits):
            noise = draw_noise(kinds, sizes, clock.key, slot, payment)
            paid += noise
            squares += noise * (2 * mean + noise)
        run.payments[slot] += hits
    clock.reward += paid
    clock.gap_regret += hits * run.scoring.gaps[state, action]
    if len(run.visits):
        run.visits[state, action] += hits
    return paid, squares
