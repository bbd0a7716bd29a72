"""A toy-text environment as a model to solve and to learn on."""

from typing import Any

import gymnasium

from rmlang.api.machine import Machine
from rmlang.api.model import Model
from rmlang.api.spec import Spec, load
from rmlang.api.world import World
from rmlang.diagnostics import error
from rmlang.gym.arguments import SpecLike
from rmlang.interop.gym_labels import Labeller, as_labeller
from rmlang.ir.objective import Objective
from rmlang.verify.stepping import Stepper


def compile_env(
    env: gymnasium.Env[Any, Any],
    machine: Machine | SpecLike | None = None,
    labels: Labeller | None = None,
    *,
    objective: Objective | str | None = None,
) -> Model:
    """The environment, restarting when it terminates, with the machine's rewards or its own.

    The objective is by default that of the machine's spec, if it is given as one.
    """
    from rmlang.interop.gym_world import with_own_rewards

    if machine is not None:
        if not isinstance(machine, Machine):
            spec = machine if isinstance(machine, Spec) else load(machine)
            machine = spec.machine
            objective = spec._ir.objective if objective is None else objective
        known = None if labels is None else _known_to(machine, as_labeller(labels))
        return Model(World.from_gymnasium(env, known), machine, objective=objective)
    if labels is not None:
        raise error("no-machine", "`labels` were given, but no machine to read them")
    world, own_rewards = with_own_rewards(env)
    return Model(World(world), Machine(own_rewards), objective=objective)


def _known_to(machine: Machine, labeller: Labeller) -> Labeller:
    """The same labelling function, except that it raises on a name that the machine lacks."""
    stepper = Stepper(machine._ir)
    return lambda step: stepper.read(labeller(step))
