"""A toy-text environment as a world. Its label `terminated` ends the episode."""

from collections.abc import Callable
from typing import Any

import numpy as np
from attrs import evolve
from scipy.sparse import coo_array

from rmlang.arrays import Bools
from rmlang.diagnostics import error
from rmlang.interop.gym_labels import TERMINATED, Labeller, Transition, as_labeller
from rmlang.interop.gym_table import ARRIVAL, SOURCE, WHOLE, Table, describe
from rmlang.ir.expressions import Constant
from rmlang.ir.formulas import Holds
from rmlang.ir.machine import Edge, Machine, Rank, Reward
from rmlang.model.from_arrays import world_from_arrays
from rmlang.model.given_labels import label_arrays, label_set
from rmlang.model.world import World


def world_from_gymnasium(env: Any, labels: Labeller | None = None) -> World:
    table = Table(env)
    labeller = (lambda step: None) if labels is None else as_labeller(labels)
    fields = _fields_read(table, labeller)
    if "reward" in fields and table.varying_reward:
        message = f"the labels read the reward, but {describe(table.varying_reward)} has several"
        hint = "a label must follow from the observation, the action and the next observation"
        raise error("bad-labelling", message, hint=hint)
    return _world(table, labeller, _part_read(table, fields))


def with_own_rewards(env: Any) -> tuple[World, Machine]:
    """The world with a label for each amount that it pays, and a machine that pays them."""
    table = Table(env)
    amounts = sorted({outcome.reward for outcome in table.possible.values()})
    label = {amount: f"pays[{index}]" for index, amount in enumerate(amounts)}
    world = _world(table, lambda step: label.get(step.reward), table.decided_by)
    paid = {name: amount for amount, name in label.items() if amount and name in world.labels}
    edges = tuple(
        Edge(0, 0, Rank.OWN, Holds(name), Reward("constant", (Constant(amount, "real"),)))
        for name, amount in paid.items()
    )
    return world, Machine("Rewards", ("running",), (), tuple(paid), (tuple(paid),), edges, ())


def _world(table: Table, labeller: Labeller, part: slice) -> World:
    """The world of a table, with its labels.

    `part` is what the labeller reads of a triple. The less, the fewer calls label them all.
    """

    def ending(step: Transition) -> str | None:
        return TERMINATED if step.terminated else None

    def all_labels(*triple: int) -> frozenset[str]:
        step = table.transition(*triple)
        return label_set(labeller(step)) | label_set(ending(step))

    labels: dict[str, Bools] | Callable[..., frozenset[str]] = all_labels
    on_arrival: dict[str, Bools] = {}
    if WHOLE not in (part, table.decided_by):
        labels = {}
        for function, side in (labeller, part), (ending, table.decided_by):
            (on_arrival if side == ARRIVAL else labels).update(_tabulated(table, function, side))

    triples, masses, _ = zip(*table.entries, strict=True)
    source, action, arrival = np.array(triples).T
    shape = table.count * table.width, table.count
    p = coo_array((np.array(masses), (source * table.width + action, arrival)), shape=shape)
    actions = [str(action) for action in range(table.width)]
    world = world_from_arrays(
        p, labels, table.start, on_arrival=on_arrival, actions=actions, name=table.name
    )
    return evolve(world, ending=TERMINATED if TERMINATED in world.labels else None)


def _tabulated(table: Table, labeller: Labeller, side: slice) -> dict[str, Bools]:
    """The labels of a function that reads only (o, a), or only o', as arrays over that."""
    examples = {triple[side]: triple for triple in table.possible}
    returned = (labeller(table.transition(*triple)) for triple in examples.values())
    return label_arrays(examples, returned, (table.count, table.width, table.count)[side])


def _fields_read(table: Table, labeller: Labeller) -> set[str]:
    """The fields of a step that the labelling function reads. Its results are checked too."""
    fields: set[str] = set()

    class Watched(Transition):
        def __getattribute__(self, name: str) -> Any:
            fields.add(name)
            return super().__getattribute__(name)

    for triple in table.possible:
        names = label_set(labeller(table.transition(*triple, kind=Watched)))
        if others := [name for name in names if not isinstance(name, str)]:
            message = f"the labelling function returned {others!r}, which names no labels"
            raise error("bad-labelling", message, hint="a label's name is a string")
        if TERMINATED in names:
            message = f"the label `{TERMINATED}` is the environment's own: choose another name"
            raise error("bad-labelling", message)
    return fields


def _part_read(table: Table, fields: set[str]) -> slice:
    parts = [table.decided_by] if fields & {"reward", "terminated"} else []
    parts += [SOURCE] if fields & {"observation", "action"} else []
    parts += [ARRIVAL] if fields & {"next_observation", "env"} else []
    if not parts:
        return ARRIVAL
    return parts[0] if all(part == parts[0] for part in parts) else WHOLE
