"""Rules and labels that have no effect."""

from collections.abc import Callable, Iterable, Iterator

import numpy as np

from rmlang.diagnostics import Diagnostic, Span, warning
from rmlang.ir import world as ir
from rmlang.ir.expressions import Constant
from rmlang.ir.machine import Machine
from rmlang.ir.spec import Property, Spec, TraceStep
from rmlang.logic.grouping import grouped
from rmlang.logic.guards import labels_read
from rmlang.logic.regions import guards_of
from rmlang.model.rules import rule_use
from rmlang.model.world import World
from rmlang.verify.findings import named

Siblings = Callable[[], Iterable[Spec]]


def rule_warnings(described: ir.World, world: World) -> Iterator[Diagnostic]:
    """Rules that never apply. A constant condition was decided by params, so it draws none."""
    rules, use = described.rules, rule_use(described, world)
    for span, numbers in grouped(range(len(rules)), lambda n: rules[n].span).items():
        if use.applied[numbers].any():
            continue
        hiders = [rules[hider] for hider in use.hidden_by[numbers].tolist() if hider >= 0]
        if hiders and not isinstance(hiders[0].condition, Constant):
            message = "this rule never applies: an earlier one matches wherever it does"
            note = hiders[0].span, "this rule matches first"
            hint = "the first rule that matches applies, so put the more specific one first"
            yield warning("hidden-rule", message, span, note=note, hint=hint)
        elif not hiders and not isinstance(rules[numbers[0]].condition, Constant):
            message = "this rule never applies: no reachable observation meets its condition"
            yield warning("idle-rule", message, span)


def never_holding(spec: Spec, described: ir.World, world: World) -> Iterator[Diagnostic]:
    """Labels that never hold. In an imported world, only those that the machine reads count."""
    holding = dict(zip(world.labels, np.any(world.letters, axis=0), strict=True))
    read = set(_read_by(spec.machine)) if spec.machine else set()
    for span, labels in grouped(described.labels, lambda label: label.span).items():
        never = [label.name for label in labels if not holding[label.name]]
        if len(never) < len(labels) or described.span.source != spec.sources[0]:
            never = [name for name in never if name in read]
        if never:
            message = named("label", never, "never holds", "never hold")
            witness = "its condition is false on every step that the world can take"
            yield warning("label-never-holds", message, span, witness=witness)


def unused_labels(spec: Spec, siblings: Siblings) -> Iterator[Diagnostic]:
    """Labels that nothing reads. `siblings` pairs the file's world with each of its machines."""
    machine, world, own_file = spec.machine, spec.world, spec.sources[0]
    if machine is None:
        return
    spans = {label.name: label.span for label in world.labels} if world else {}
    if machine.label_spans:
        # A machine that states its alphabet means to ignore the world's other labels.
        spans = dict(zip(machine.labels, machine.label_spans, strict=True))
    families = grouped(spans, spans.get)
    unused = {span: names for span, names in families.items() if span and span.source == own_file}
    _remove_used(unused, [spec])
    if unused and not machine.label_spans:
        _remove_used(unused, siblings())
    for span, names in unused.items():
        yield warning("unused-label", named("label", names, "is", "are") + " never used", span)


def _remove_used(families: dict[Span, list[str]], specs: Iterable[Spec]) -> None:
    """Removes the families that are read. It stops once none is left, as guards can be many."""
    span_of = {name: span for span, names in families.items() for name in names}
    for name in _labels_used(specs):
        if not families:
            return
        if name in span_of:
            families.pop(span_of[name], None)


def _read_by(machine: Machine) -> Iterator[str]:
    for part in machine.parts or [machine]:
        for guard in guards_of(part.written):
            yield from labels_read([guard])


def _labels_used(specs: Iterable[Spec]) -> Iterator[str]:
    """Each label that a machine or a test of these specs reads."""
    for spec in specs:
        yield from _read_by(spec.machine) if spec.machine else ()
        for claim in (claim for test in spec.tests for claim in test.claims):
            if isinstance(claim, TraceStep):
                yield from claim.labels
            elif isinstance(claim, Property):
                yield from labels_read([claim.formula])
