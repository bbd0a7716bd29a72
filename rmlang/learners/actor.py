"""Following a plan in the true environment, until an episode of the learner ends.

This module passes the learner its samples and the environment its actions. A learner's loop holds
the actor too, but must not read the environment in it. The learner is also told which states can be
reached. They are called the *given* states.
"""

from typing import NamedTuple

import numpy as np

from rmlang.arrays import Bools, Int32s
from rmlang.jit import Callback, inlined, signed
from rmlang.planning.agent import Agent, give_states, greedy_action
from rmlang.planning.counts import count_outcome, count_rewards
from rmlang.records import Indices, Records, record_type
from rmlang.simulation.environment import mark_reachable
from rmlang.simulation.run import (
    STEPS_DONE,
    Run,
    is_over,
    record_checkpoint,
    start_episode,
)
from rmlang.simulation.walk import (
    NO_ACTION,
    RESTARTING,
    Walk,
    fill_block,
    first_column,
    take_steps,
    tally_link,
)

STATUS = record_type(
    shared="?",  # Rows are (o, a), and not (s, a).
    has_reward_budgets="?",  # Samples of a mean reward can end an episode too.
    sure_start="i8",  # where every restart lands, or RESTARTING
    deadline="i8",  # the time at which the learner's episode ends at the latest
    must_plan="?",
    visited="i8",  # how many states have an action in this episode
    component="i8",  # the strong component in which the given states were last worked out
)
# The walk pauses after so many steps, to report them and to hear whether it should stop.
_STEPS_AT_ONCE = 10_000_000


class Actor(NamedTuple):
    run: Run
    # `walk.budgets[NO_ACTION]` is always 0, which stops the walk in a state with no action yet.
    # After it come the visits left to each row in this episode, and the samples left to each slot.
    walk: Walk
    status: Records  # one record
    visited: Indices
    component: Int32s  # [states]: the strong component, whose states all reach the same others
    given: Bools


@Callback
def begin_run(actor: Actor, agent: Agent) -> None:
    start_episode(actor.run)


@inlined
def time_of(actor: Actor) -> int:
    """The number t of the next step, from 1."""
    return signed(actor.run.clock[0].time + 1)


@inlined
def allow_visits(actor: Actor, row: int, visits: float) -> None:
    """End the episode before a step that would use the row more often than this."""
    actor.walk.budgets[1 + row] = max(1, int(visits))


@inlined
def allow_reward_samples(actor: Actor, agent: Agent, slot: int, samples: float) -> None:
    """End the episode after the step on which a mean reward has had so many new samples."""
    actor.walk.budgets[1 + len(agent.counts.rows) + slot] = max(1, int(samples))


@Callback
def play_greedily(actor: Actor, agent: Agent, rng: np.random.Generator) -> None:
    while walk_to_new_state(actor, agent):
        fix_action(actor, agent, greedy_action(agent, actor.run.clock[0].state, rng))


@inlined
def walk_to_new_state(actor: Actor, agent: Agent) -> bool:
    """Walk on by the actions fixed so far. Says whether it has come to a state that has none.

    If not, the learner's episode or the run is over, and the learner has its samples.
    """
    run, walk = actor.run, actor.walk
    clock, status = run.clock[0], actor.status[0]
    means = run.environment.responses.mean
    while not is_over(run):
        checkpoint, began = run.checkpoints[clock.checkpoint], clock.time
        is_new = first_column(walk, clock.state).budget == NO_ACTION
        has_left = is_new and actor.component[clock.state] != status.component
        if began == checkpoint or status.must_plan or has_left:
            _collect(actor, agent, began != checkpoint)
            if began == checkpoint:
                _record(actor, agent)
                continue
            _give_reachable_states(actor, agent)
            status.must_plan = False
            return False
        if is_new:
            return True

        until = min(checkpoint, status.deadline, clock.truncation, began + _STEPS_AT_ONCE)
        last = take_steps(
            clock, walk, until, status.has_reward_budgets,
            means if run.scoring.is_episodic else means[:0], run.scoring.discount,
        )  # fmt: skip
        run.signals[STEPS_DONE], link = clock.time, walk.links[last]
        status.must_plan = clock.time in (began, status.deadline) or (
            status.has_reward_budgets and walk.budgets[link.budget] == 0
        )
        is_final = clock.state == RESTARTING
        if is_final or clock.time == clock.truncation:
            start_episode(run)
        if is_final and not status.shared:
            # For a baseline, the outcome is the next start, or else the end itself.
            outcome = agent.knowledge.states if run.scoring.is_episodic else clock.state
            count_outcome(agent.counts, signed(link.row), outcome, 1)
    return False


@inlined
def fix_action(actor: Actor, agent: Agent, action: int) -> None:
    """Take this action in the current state, for the rest of the learner's episode."""
    walk, status, state = actor.walk, actor.status[0], actor.run.clock[0].state
    block, rows = walk.blocks[state], len(agent.counts.rows)
    row = signed(agent.knowledge.pairs[state * agent.knowledge.actions + action].row)
    if block.links == 0 or block.action != action:
        fill_block(actor.run.environment, walk, state, action, status.sure_start)
        for link in walk.links[block.first_link : block.first_link + block.links]:
            link.row = row
            link.budget = 1 + rows + (signed(link.slot) if status.shared else row)
    first_column(walk, state).budget = 1 + row
    actor.visited[status.visited] = state
    status.visited += 1


@inlined
def _collect(actor: Actor, agent: Agent, ends_episode: bool) -> None:
    """Add up the rewards, and at the episode's end, count its samples and free its actions."""
    walk, status, counts = actor.walk, actor.status[0], agent.counts
    for state in actor.visited[: status.visited]:
        block = walk.blocks[state]
        for index in range(block.first_link, block.first_link + block.links):
            link = walk.links[index]
            new_hits = link.hits - link.tallied
            if new_hits:
                paid, squares = tally_link(actor.run, link, state, block.action)
                if len(counts.slots):
                    slot = signed(link.budget) - 1 - len(counts.rows)
                    count_rewards(counts, slot, paid, squares, new_hits)
            if ends_episode and link.hits:
                outcome = signed(link.outcome) if status.shared else signed(link.state)
                if outcome != RESTARTING:
                    count_outcome(counts, signed(link.row), outcome, link.hits)
                # Unless the learner says otherwise, the next episode may double the count.
                allow_visits(actor, signed(link.row), counts.rows[link.row].samples)
                link.hits = link.tallied = 0
        if ends_episode:
            first_column(walk, state).budget = NO_ACTION
    if ends_episode:
        status.visited = 0


@inlined
def _record(actor: Actor, agent: Agent) -> None:
    run = actor.run
    for state in range(agent.knowledge.states if len(run.policies) else 0):
        run.policies[run.clock[0].checkpoint, state] = greedy_action(agent, state, None)
    record_checkpoint(run)


@inlined
def _give_reachable_states(actor: Actor, agent: Agent) -> None:
    """Gives the learner the states that can still be reached, which on a one-way product shrink."""
    status, state = actor.status[0], actor.run.clock[0].state
    if actor.component[state] != status.component:
        status.component = actor.component[state]
        mark_reachable(actor.run.environment, state, actor.given, actor.visited)
        give_states(agent.knowledge, agent.values, len(agent.counts.rows), actor.given)
