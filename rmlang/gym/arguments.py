"""The forms in which a spec or a machine may be given."""

import os
from collections.abc import Mapping
from typing import TypeAlias

from rmlang.api.machine import Machine
from rmlang.api.model import Model
from rmlang.api.spec import Spec, load
from rmlang.diagnostics import error

SpecLike: TypeAlias = Spec | str | os.PathLike[str]


def as_machine(machine: Machine | SpecLike) -> Machine:
    if isinstance(machine, Machine):
        return machine
    return (machine if isinstance(machine, Spec) else load(machine)).machine


def as_model(
    spec: SpecLike | Model, params: Mapping[str, object] | None, objective: str | None
) -> Model:
    if isinstance(spec, Model):
        if params or objective is not None:
            fixed = "params" if params else "objective"
            raise error("bad-option", f"a compiled model has no {fixed} to set: pass its spec")
        return spec
    if isinstance(spec, Spec):
        return (spec.with_params(params) if params else spec).compile(objective=objective)
    return load(spec, params, objective=objective).compile()
