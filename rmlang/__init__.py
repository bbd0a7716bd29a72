"""A language and compiler for reward machines, with fast regret-minimising learners."""

from importlib import import_module
from typing import TYPE_CHECKING

from rmlang.version import __version__

if TYPE_CHECKING:
    from rmlang.api.learning import learn
    from rmlang.api.machine import Machine
    from rmlang.api.model import Model
    from rmlang.api.policies import Evaluation
    from rmlang.api.results import Results
    from rmlang.api.spec import Spec, load, loads
    from rmlang.api.world import World
    from rmlang.diagnostics import Diagnostic, RmlangError
    from rmlang.learners.protocol import Learner, Problem, Step, compiled

__all__ = [
    "Diagnostic",
    "Evaluation",
    "Learner",
    "Machine",
    "Model",
    "Problem",
    "Results",
    "RmlangError",
    "Spec",
    "Step",
    "World",
    "__version__",
    "compiled",
    "learn",
    "load",
    "loads",
]

# Names load on first use, so that each command imports only what it needs.
_HOMES = {
    "api.learning": ("learn",),
    "api.machine": ("Machine",),
    "api.model": ("Model",),
    "api.policies": ("Evaluation",),
    "api.results": ("Results",),
    "api.spec": ("Spec", "load", "loads"),
    "api.world": ("World",),
    "diagnostics": ("Diagnostic", "RmlangError"),
    "learners.protocol": ("Learner", "Problem", "Step", "compiled"),
}

if not TYPE_CHECKING:

    def __getattr__(name):
        for home, names in _HOMES.items():
            if name in names:
                return getattr(import_module(f"rmlang.{home}"), name)
        raise AttributeError(f"module 'rmlang' has no attribute {name!r}")

    def __dir__():
        return __all__
