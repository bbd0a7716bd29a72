"""What a learner knows of the machine and the labels. Nothing here is given p.

A learner counts the *outcomes* of its *rows*. With shared counts a row is an (o, a), its outcomes
are the observations, and each machine state is a *layer* that uses the same rows. A baseline has
one layer, a row for each (s, a), and the product's states as outcomes. State `layer·outcomes + o`
is then q·O + o for both, and one more layer stands for the restart after a final state.

A *view* gives each outcome its next state and its reward. Most *pairs* (s, a) share one.
"""

from typing import NamedTuple

import numpy as np

from rmlang import limits
from rmlang.arrays import Floats, Int64s
from rmlang.model.machine import MachineTable, outcomes_of
from rmlang.model.world import Labelling
from rmlang.records import Indices, Records, indices, record_type

BYTES_PER_VIEW_OUTCOME = 64
PAIR = record_type(state="u4", layer="u4", row="u4", view_id="u4", own_slot="u4")


class Knowledge(NamedTuple):
    """Outcome o' of a pair leads to `base[view, c, k] + o'` with `chance[view, c, k]`.

    It then pays `reward[own_slot] + reward[slot[view, c, k]]`. Here c is `arrival_class[o']`, and k
    numbers the outcomes of the machine's edge.
    """

    states: int
    actions: int
    pairs: Records  # [states·A]
    base: Indices  # [views, classes, most outcomes of an edge]
    slot: Indices
    chance: Floats
    arrival_class: Indices  # [outcomes]
    reward: Floats  # [slots]; the last is always 0, and so are all if rewards are unknown
    starts: Indices  # the states that a restart can land in; none if nothing follows a final step
    start_mass: Floats


def shared_knowledge(
    labelling: Labelling, table: MachineTable, start: Floats, unknown_rewards: bool, offset: float
) -> Knowledge:
    """The knowledge of a learner that counts on (o, a), for all machine states at once.

    Rewards are measured from `offset`. A `start` of zeros makes a final step the last.
    """
    layers, (outcomes, actions) = len(table.effect), labelling.source_class.shape
    responses, response_of = _distinct_responses(labelling, table)
    classes = responses.shape[1]
    _require_room(responses.size * int(table.outcomes.max()))
    responses, chances = outcomes_of(table, responses)
    responses, chances = responses.reshape(len(chances), -1), chances.reshape(len(chances), -1)
    response = response_of[:, labelling.source_class].reshape(-1)
    observation = np.tile(np.repeat(np.arange(outcomes), actions), layers)
    action = np.tile(np.arange(actions), layers * outcomes)

    # Pairs with one response have one view, unless its rewards read o or the action.
    # A response is `mixed` if the outcome matters. If it is not, the pair's own slot pays it all.
    mixed = (responses != responses[:, :1]).any(axis=1)
    by_observation = mixed & (table.observation_stride[responses] > 0).any(axis=1)
    by_action = mixed & (table.action_stride[responses] > 0).any(axis=1)
    code = response * outcomes + observation * by_observation[response]
    code = code * actions + action * by_action[response]
    _, sample, kind = np.unique(code, return_index=True, return_inverse=True)
    _require_room(len(sample) * responses.shape[1])

    effects = responses[response[sample]]
    base = np.minimum(table.target[effects], layers).astype(np.int64) * outcomes
    slot = table.slot(effects, observation[sample, None], action[sample, None])
    own_slot = table.slot(responses[response, 0], observation, action)
    if unknown_rewards:
        reward = np.zeros(len(table.mean) + 1)
        slot[~mixed[response[sample]]] = own_slot[mixed[response]] = len(table.mean)
    else:
        # Views that differ by a constant are the same view: `own_slot` carries the constant.
        extra = table.mean[slot] - table.mean[slot[:, :1]]
        unit = np.abs(extra).max() * 1e-14 or 1.0
        _, example, slot = np.unique(np.round(extra / unit), return_index=True, return_inverse=True)
        slot = slot.reshape(extra.shape) + len(table.mean)
        reward = np.concatenate([table.mean - offset, extra.reshape(-1)[example], [0.0]])

    chance = chances[response[sample]]
    kept, view = _distinct_rows(np.hstack([base, slot, chance.view(np.int64)]))
    _require_room(len(kept) * outcomes)
    shape = len(kept), classes, -1
    starts = np.flatnonzero(start * (table.target >= layers).any())
    return Knowledge(
        layers * outcomes,
        actions,
        _pairs(view[kind], own_slot, outcomes, actions),
        indices(base[kept].reshape(shape)),
        indices(slot[kept].reshape(shape)),
        chance[kept].reshape(shape),
        indices(labelling.arrival_class),
        reward,
        indices(starts),
        np.array(start[starts]),
    )


def product_knowledge(mean_reward: Floats, unknown_rewards: bool, can_end: bool) -> Knowledge:
    """The knowledge of a baseline, which is told R(s, a) and nothing of the machine.

    Where a final step is the last, ending is one more outcome.
    """
    states, actions = mean_reward.shape
    reward = np.zeros(mean_reward.size + 1)
    if not unknown_rewards:
        reward[:-1] = mean_reward.reshape(-1)
    return Knowledge(
        states=states,
        actions=actions,
        pairs=_pairs(
            np.zeros(mean_reward.size, np.int64), np.arange(mean_reward.size), states, actions
        ),
        base=indices([[[0]]]),
        slot=indices([[[mean_reward.size]]]),
        chance=np.ones((1, 1, 1)),
        arrival_class=np.zeros(states + can_end, np.uint32),
        reward=reward,
        starts=indices([]),
        start_mass=np.zeros(0),
    )


def _pairs(view: Int64s, own_slot: Int64s, outcomes: int, actions: int) -> Records:
    pairs, number = np.zeros(len(view), PAIR), np.arange(len(view))
    pairs["state"], pairs["view_id"], pairs["own_slot"] = number // actions, view, own_slot
    pairs["layer"], pairs["row"] = np.divmod(number, outcomes * actions)
    return pairs


def _distinct_responses(labelling: Labelling, table: MachineTable) -> tuple[Int64s, Int64s]:
    """Each distinct row of effects by arrival class, and the row of each (q, source class)."""
    responses: list[Int64s] = []
    response_of = []
    count = 0
    for effect in table.effect:
        _require_room(count * labelling.letter.shape[1] + labelling.letter.size)
        effects = effect[labelling.letter].astype(np.int64)
        kept, number = _distinct_rows(effects)
        response_of.append(number + count)
        responses.append(effects[kept])
        count += len(kept)
    return np.concatenate(responses), np.array(response_of)


def _distinct_rows(matrix: Int64s) -> tuple[Int64s, Int64s]:
    """One index for each distinct row, and the number of every row among those."""
    packed = np.ascontiguousarray(matrix).view(f"V{matrix.shape[1] * matrix.itemsize}")
    _, kept, number = np.unique(packed.reshape(-1), return_index=True, return_inverse=True)
    return kept, number


def _require_room(view_outcomes: int) -> None:
    hint = "labels that read both o and o' cost most; the baselines do not tabulate them"
    subject = "the table of what each outcome does to the machine"
    limits.LEARNER_BYTES.require(view_outcomes * BYTES_PER_VIEW_OUTCOME, subject, hint=hint)
