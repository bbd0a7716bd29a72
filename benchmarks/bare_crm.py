"""CRM as one would write it by hand for a single deterministic world, with nothing else in it."""

from collections.abc import Callable

import numba
import numpy as np

from rmlang import Model
from rmlang.model.machine import outcomes_of


def bare_crm(model: Model, steps: int, episode_limit: int) -> Callable[[], float]:
    """A run with the defaults of `crm` at a discount of 0.9, which returns its total reward."""
    world, (labelling, table) = model._task.world, model._task.everywhere
    successor = np.array(world.successor, np.int64).reshape(world.observation_count, -1)
    letter = labelling.letter[labelling.source_class, labelling.arrival_class[successor]]
    effect = outcomes_of(table, table.effect)[0][..., 0]
    target, reward = table.target[effect].astype(np.int64), table.mean[table.first_slot][effect]
    may_follow = np.array([np.isin(range(len(target)), column) for column in target.T])
    tables = successor, letter.astype(np.int64), target, reward, may_follow
    return lambda: _run(*tables, int(world.start.argmax()), steps, episode_limit)


@numba.njit
def _run(successor, letter, target, reward, may_follow, start, steps, episode_limit):
    states, (observations, actions) = len(target), successor.shape
    q = np.full((states, observations, actions), 2.0)
    state, observation, length, last, total = 0, start, 0, 0, 0.0
    for _ in range(steps):
        action = 0
        if np.random.random() < 0.1:  # noqa: NPY002 (numba's own generator is its fastest)
            action = np.random.randint(actions)  # noqa: NPY002
        else:
            best, ties = q[state, observation, 0], 1
            for other in range(1, actions):
                if q[state, observation, other] > best:
                    best, action, ties = q[state, observation, other], other, 1
                elif q[state, observation, other] == best:
                    ties += 1
                    if np.random.random() * ties < 1:  # noqa: NPY002
                        action = other
        arrival, labels = successor[observation, action], letter[observation, action]
        for source in range(states):
            if length == 0 or may_follow[last, source]:
                later, following = 0.0, target[source, labels]
                if following < states:
                    later = q[following, arrival, 0]
                    for other in range(1, actions):
                        later = max(later, q[following, arrival, other])
                error = reward[source, labels] + 0.9 * later - q[source, observation, action]
                q[source, observation, action] += 0.5 * error
        total += reward[state, labels]
        state, observation, length, last = target[state, labels], arrival, length + 1, labels
        if state >= states or length == episode_limit:
            state, observation, length = 0, start, 0
    return total
