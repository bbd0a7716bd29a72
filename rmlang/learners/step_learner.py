"""A class with `act` and `observe`, as a learner with options."""

from inspect import Parameter, signature
from typing import Self

from attrs import evolve, field, frozen

from rmlang.diagnostics import bad_option
from rmlang.learners.algorithm import Algorithm, Conditions, Runner
from rmlang.learners.options import checked
from rmlang.learners.step_runner import StepRunner


@frozen
class StepLearner(Algorithm):
    """A class with `act` and `observe`, and the options to make it with."""

    kind: type
    given: dict[str, object] = field(factory=dict, hash=False)

    def __attrs_post_init__(self) -> None:
        for method in ("act", "observe"):
            if not callable(getattr(self.kind, method, None)):
                raise bad_option(f"{self.kind.__name__} is no learner: it has no `{method}` method")

    def parameters(self) -> dict[str, Parameter]:
        """The parameters after `problem` and `rng`; with `**options`, its base class's too."""
        found: dict[str, Parameter] = {}
        for cls in (cls for cls in self.kind.__mro__[:-1] if "__init__" in vars(cls)):
            own = list(signature(vars(cls)["__init__"]).parameters.values())
            fixed = [each for each in own if each.kind <= each.POSITIONAL_OR_KEYWORD][:3]
            found = {name: p for name, p in found.items() if p.kind != p.VAR_KEYWORD}
            found = {
                p.name: p for p in own if p not in fixed and p.kind != p.VAR_POSITIONAL
            } | found
            if own[-1].kind != Parameter.VAR_KEYWORD:
                break
        return found

    def options(self) -> dict[str, object]:
        defaults = {n: p.default for n, p in self.parameters().items() if p.default is not p.empty}
        return defaults | self.given

    def with_options(self, name: str, options: dict[str, object]) -> Self:
        return evolve(self, given=self.given | checked(name, self.parameters(), options))

    def prepare(self, conditions: Conditions) -> Runner:
        _require_usable(self.kind, self.given, conditions.evaluate)
        return StepRunner(conditions, self.kind, self.given)


def _require_usable(kind: type, options: dict[str, object], evaluate: bool) -> None:
    try:
        signature(kind).bind_partial("problem", "rng")
    except TypeError:
        message = f"{kind.__name__} is no learner: it needs `__init__(self, problem, rng)`"
        raise bad_option(message) from None
    try:
        signature(kind).bind("problem", "rng", **options)
    except TypeError as fault:
        raise bad_option(f"{kind.__name__} cannot be made: {fault}") from None
    if evaluate and not callable(getattr(kind, "greedy", None)):
        raise bad_option(
            f"to be evaluated, {kind.__name__} needs a method `greedy(machine_state, observation)`"
        )
