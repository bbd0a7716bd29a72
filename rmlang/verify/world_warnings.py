"""Rules and labels that have no effect."""

from collections.abc import Callable, Iterable, Iterator

import numpy as np

from rmlang.diagnostics import Diagnostic, Span
from rmlang.ir import world as ir
from rmlang.ir.expressions import Constant
from rmlang.ir.machine import Machine
from rmlang.ir.spec import Property, Spec, TraceStep
from rmlang.logic.guards import labels_read
from rmlang.logic.regions import guards_of
from rmlang.model.rules import rule_use
from rmlang.model.world import World
from rmlang.verify.findings import by_statement, named, warning


def rule_warnings(described: ir.World, world: World) -> Iterator[Diagnostic]:
    """A condition that is constant was decided by params, so it makes no warning."""
    rules, use = described.rules, rule_use(described, world)
    for span, numbers in by_statement(range(len(rules)), lambda n: rules[n].span).items():
        if use.applied[numbers].any():
            continue
        hiders = [rules[hider] for hider in use.hidden_by[numbers].tolist() if hider >= 0]
        if hiders and not isinstance(hiders[0].condition, Constant):
            yield warning(
                "hidden-rule",
                "this rule never applies: an earlier one matches wherever it does",
                span,
                note=(hiders[0].span, "this rule matches first"),
                hint="the first rule that matches applies, so put the more specific one first",
            )
        elif not hiders and not isinstance(rules[numbers[0]].condition, Constant):
            message = "this rule never applies: no reachable observation meets its condition"
            yield warning("idle-rule", message, span)


def never_holding(spec: Spec, described: ir.World, world: World) -> Iterator[Diagnostic]:
    """Of an imported world, only the labels that the machine reads."""
    holding = dict(zip(world.labels, np.any(world.letters, axis=0), strict=True))
    read = set(_read_by(spec.machine)) if spec.machine else set()
    for span, labels in by_statement(described.labels, lambda label: label.span).items():
        never = [label.name for label in labels if not holding[label.name]]
        if len(never) < len(labels) or described.span.source != spec.sources[0]:
            never = [name for name in never if name in read]
        if never:
            message = named("label", never, "never holds", "never hold")
            witness = "its condition is false on every step that the world can take"
            yield warning("label-never-holds", message, span, witness=witness)


def unused_labels(spec: Spec, siblings: Callable[[], Iterable[Spec]]) -> Iterator[Diagnostic]:
    """`siblings` pairs the file's world with each of its machines."""
    machine, world, own_file = spec.machine, spec.world, spec.sources[0]
    if machine is None:
        return
    declared: list[tuple[str, Span | None]]
    if machine.label_spans:
        # A machine that states its alphabet means to ignore the world's other labels.
        declared = list(zip(machine.labels, machine.label_spans, strict=True))
    else:
        declared = [(label.name, label.span) for label in world.labels] if world else []
    families = by_statement(declared, lambda label: label[1])
    unused = {
        span: [name for name, _ in labels]
        for span, labels in families.items()
        if span and span.source == own_file
    }
    used = _used_in([spec])
    if not machine.label_spans and any(map(used.isdisjoint, unused.values())):
        used |= _used_in(siblings())
    for span, names in unused.items():
        if used.isdisjoint(names):
            yield warning("unused-label", named("label", names, "is", "are") + " never used", span)


def _read_by(machine: Machine) -> Iterable[str]:
    parts = machine.parts or [machine]
    return labels_read(guard for part in parts for guard in guards_of(part.written))


def _used_in(specs: Iterable[Spec]) -> set[str]:
    used: set[str] = set()
    for spec in specs:
        used.update(_read_by(spec.machine) if spec.machine else ())
        for claim in (claim for test in spec.tests for claim in test.claims):
            if isinstance(claim, TraceStep):
                used.update(claim.labels)
            elif isinstance(claim, Property):
                used.update(labels_read([claim.formula]))
    return used
