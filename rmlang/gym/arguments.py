"""The forms in which a spec or a machine may be given."""

import os
from typing import TypeAlias

from rmlang.api.machine import Machine
from rmlang.api.spec import Spec, load

SpecLike: TypeAlias = Spec | str | os.PathLike[str]


def as_machine(machine: Machine | SpecLike) -> Machine:
    if isinstance(machine, Machine):
        return machine
    return (machine if isinstance(machine, Spec) else load(machine)).machine
