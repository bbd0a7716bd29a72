"""A loaded spec."""

import os
from collections.abc import Mapping
from functools import cache, cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from rmlang.api.machine import Machine
from rmlang.check import loader
from rmlang.diagnostics import Diagnostic, RmlangError, Source, error
from rmlang.files import find_spec, read_source
from rmlang.ir import spec as ir
from rmlang.ir.objective import Objective

if TYPE_CHECKING:
    from rmlang.api.model import Model
    from rmlang.api.world import World
    from rmlang.verify.checking import Verdict


class _Request(NamedTuple):
    """The arguments with which a spec is loaded."""

    source: Source
    params: Mapping[str, object]
    world: str | None
    machine: str | None
    objective: Objective | str | None


class Spec:
    """A spec whose names and types are checked. Get one from `load` or `loads`."""

    def __init__(self, request: _Request) -> None:
        self._request = request
        self._ir = loader.load(**request._asdict())

    @property
    def params(self) -> dict[str, Any]:
        """Every param with its value."""
        return dict(self._ir.params)

    @property
    def warnings(self) -> tuple[Diagnostic, ...]:
        """The warnings that reading the text found. `check` finds more."""
        return self._ir.warnings

    @property
    def inputs(self) -> tuple[Path, ...]:
        """The spec's own file, then its imports and maps."""
        return tuple(Path(source.name) for source in self._ir.sources)

    @property
    def has_world(self) -> bool:
        return self._ir.world is not None

    @property
    def has_machine(self) -> bool:
        return self._ir.machine is not None

    @cached_property
    def world(self) -> "World":
        from rmlang.api.world import World
        from rmlang.model.explore import build_world

        if self._ir.world is None:
            hint = 'add a `world`, or import one, as in `import "office.rm"`'
            raise error("no-world", f"{self._request.source.name} has no world", hint=hint)
        return World(build_world(self._ir.world))

    @cached_property
    def machine(self) -> Machine:
        if self._ir.machine is None:
            hint = "add a `machine`, which gives the rewards"
            raise error("no-machine", f"{self._request.source.name} has no machine", hint=hint)
        return Machine(self._ir.machine, self._ir.world)

    def compile(self, *, objective: Objective | str | None = None) -> "Model":
        """The product of the world and the machine, built once unless an `objective` is given."""
        if objective is None:
            return self._model
        changed = self.with_params({}, objective=objective)
        changed.world = self.world
        return changed._model

    @cached_property
    def _model(self) -> "Model":
        from rmlang.api.model import Model

        machine = self.machine
        model = Model(self.world, machine, objective=self._ir.objective)
        model._solved.spec = self._ir
        return model

    def check(self) -> list[Diagnostic]:
        """What `rmlang check` finds: warnings, errors and failed tests. It raises none of them."""
        return list(_verdicts(self._request, [self._ir])[0].diagnostics)

    def with_params(
        self, params: Mapping[str, object], *, objective: Objective | str | None = None
    ) -> "Spec":
        """The same spec, with these params changed, and the objective too if one is given."""
        request = self._request._replace(params={**self._request.params, **params})
        return Spec(request if objective is None else request._replace(objective=objective))

    def __repr__(self) -> str:
        parts = {"world": self._ir.world, "machine": self._ir.machine}
        held = ", ".join(f"{kind} {part.name}" for kind, part in parts.items() if part)
        return f"<Spec {self._request.source.name}: {held}>"


def load(
    spec: str | os.PathLike[str],
    params: Mapping[str, object] | None = None,
    *,
    world: str | None = None,
    machine: str | None = None,
    objective: Objective | str | None = None,
) -> Spec:
    """Reads a spec by its path, or a shipped one by its name.

    An `objective`, such as "discounted 0.9" or "total", replaces the spec's own.
    """
    source = read_source(find_spec(spec))
    return Spec(_Request(source, dict(params or {}), world, machine, objective))


def loads(
    text: str,
    params: Mapping[str, object] | None = None,
    *,
    world: str | None = None,
    machine: str | None = None,
    objective: Objective | str | None = None,
) -> Spec:
    """Reads a spec from its text. Imports and maps are found from the working directory."""
    return Spec(_Request(Source("<text>", text), dict(params or {}), world, machine, objective))


def check_file(
    spec: str,
    params: Mapping[str, object],
    world: str | None,
    machine: str | None,
    objective: str | None,
) -> "list[Verdict]":
    """A verdict on each pairing of a world and a machine that is left unchosen."""
    from rmlang.verify.checking import Verdict

    try:
        request = _Request(read_source(find_spec(spec)), params, world, machine, objective)
        return _verdicts(request, loader.load_each(**request._asdict()))
    except RmlangError as fault:
        return [Verdict(None, None, fault.diagnostics, ())]


def _verdicts(request: _Request, specs: list[ir.Spec]) -> "list[Verdict]":
    from rmlang.verify.checking import check_specs

    @cache
    def siblings() -> list[ir.Spec]:
        """The file's pairings with every machine, and not only with the chosen one."""
        unchosen = request._replace(machine=None)
        try:
            return loader.load_each(**unchosen._asdict()) if request.machine else specs
        except RmlangError:  # a machine that was not chosen need not suit the world
            return specs

    return check_specs(specs, siblings)
