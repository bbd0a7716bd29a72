"""From the text of a spec to its typed IR."""

import gc
import unicodedata
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress

from rmlang.check.blocks import check_definition
from rmlang.check.claims import check_test
from rmlang.check.imports import Files, Reader
from rmlang.check.lets import declare_lets
from rmlang.check.machine import MachineChecker
from rmlang.check.machine_under_test import MachineUnderTest
from rmlang.check.names import Names, require_distinct
from rmlang.check.objective import check_objective, parse_objective
from rmlang.check.params import check_requirement, declare_params, param_texts, param_values
from rmlang.check.report import Abandoned, Report
from rmlang.check.scope import Context, Scope
from rmlang.check.sums import parts_of, summed
from rmlang.check.world import WorldChecker
from rmlang.diagnostics import Diagnostic, RmlangError, Source, did_you_mean, error, spell_names
from rmlang.files import read_source
from rmlang.ir.machine import Machine
from rmlang.ir.objective import Objective
from rmlang.ir.spec import Spec
from rmlang.syntax.tree import Node


def load(
    source: Source,
    params: Mapping[str, object],
    world: str | None,
    machine: str | None,
    read: Reader = read_source,
    *,
    objective: Objective | str | None = None,
) -> Spec:
    """The spec with its one world and machine, or those named. Raises with every error found.

    An `objective`, or its text such as "discounted 0.9", replaces the spec's own.
    """
    with _reporting() as report:
        files, worlds, machines = _open(source, world, machine, read, report)
        machines = _without(summed(files), machines)
        for kind, candidates in (("world", worlds), ("machine", machines)):
            names = [node.name for node in candidates if node]
            if names[1:]:
                message = f"this spec has the {kind}s {spell_names(name.text for name in names)}"
                hint = f"choose one, as in `--{kind} {names[0].text}`"
                report.add(Diagnostic("choice-needed", message, names[1].span, hint=hint))
    return _check(files, params, objective, worlds[0], machines[0])


def load_each(
    source: Source,
    params: Mapping[str, object],
    world: str | None,
    machine: str | None,
    *,
    objective: Objective | str | None = None,
) -> list[Spec]:
    """A spec for each pairing of a world and a machine that is left unchosen.

    A world that lacks a machine's labels is no partner for it, provided that both have another.
    """
    with _reporting() as report:
        files, worlds, machines = _open(source, world, machine, read_source, report)
        # A sum is checked with its parts, so they need a turn only for their own tests.
        machines = _without({m for m in summed(files) if not _own_tests(m, files)}, machines)
        specs, failed = [], []
        paired: set[Node | None] = set()
        for pair in ((w, m) for w in worlds for m in machines):
            try:
                specs.append(_check(files, params, objective, *pair))
                paired.update(pair)
            except RmlangError as fault:
                failed.append((pair, fault.diagnostics))
        for pair, diagnostics in failed:
            if not paired.issuperset(pair) or all(d.code != "unknown-label" for d in diagnostics):
                report.add(*diagnostics)
    return specs


def load_objective(given: Objective | str | None) -> Objective | None:
    """The objective in a text such as "discounted 0.9", which can read no params."""
    if given is None or isinstance(given, Objective):
        return given
    with _reporting() as report:
        return parse_objective(str(given), Scope(Context(report)))


@contextmanager
def _reporting() -> Iterator[Report]:
    report = Report()
    was_collecting = gc.isenabled()
    gc.disable()  # a large spec is millions of live objects, which it would search again and again
    try:
        with suppress(Abandoned), report:
            yield report
    finally:
        if was_collecting:
            gc.enable()
    if report.failed:
        raise RmlangError(report.diagnostics())


def _open(
    source: Source, world: str | None, machine: str | None, read: Reader, report: Report
) -> tuple[Files, list[Node | None], list[Node | None]]:
    files = Files(source, read, report)
    report.stop_if_failed()
    if not files.definitions("world", "machine"):
        hint = "`rmlang new NAME` writes a spec to start from"
        raise error("empty-spec", f"{source.name} has no world and no machine", hint=hint)
    return files, _candidates(files, "world", world), _candidates(files, "machine", machine)


def _without(parts: set[Node], machines: list[Node | None]) -> list[Node | None]:
    """The machines that are no parts of a sum. A part stays if it was chosen by name."""
    return [machine for machine in machines if machine not in parts] or machines


def _candidates(files: Files, kind: str, choice: str | None) -> list[Node | None]:
    definitions = files.definitions(kind)
    if choice is not None:
        choice = unicodedata.normalize("NFC", choice)
        names = [node.name.text for node in definitions]
        if choice not in names:
            known = f"it has {spell_names(names)}" if names else None
            message = f"{files.root.source.name} has no {kind} `{choice}`"
            raise error("no-such-choice", message, hint=did_you_mean(choice, names) or known)
        definitions = [node for node in definitions if node.name.text == choice]
    definitions = files.not_overridden(definitions)
    require_distinct(kind, (node.name for node in definitions))
    return [*definitions] or [None]


def _check(
    files: Files,
    params: Mapping[str, object],
    given_objective: Objective | str | None,
    world: Node | None,
    machine: Node | None,
) -> Spec:
    with _reporting() as report:
        scope = Scope(Context(report))
        declare_params(files, params, scope)
        declare_lets(files.definitions("let"), scope)
        world_checker = WorldChecker(world, scope, files.read_beside) if world else None
        _check_top_level(files, scope)
        objective = None
        with report:
            objective = check_objective(files, given_objective, scope)

        world_ir = world_checker.check() if world_checker else None
        subject = machine_ir = None
        tests = [(node, scope) for node in files.root.children if node.kind == "test"]
        is_part = machine in summed(files)
        if machine:
            labels = world_checker.labels if world_checker else None
            machine_ir, checkers = _check_machine(machine, files, scope, labels)
            subject = MachineUnderTest(machine.name.text, checkers)
            # The tests at the top level are about a sum, and would not hold of its parts.
            outer = subject.scope(scope)
            tests = [] if is_part else [(node, outer) for node, _ in tests]
            tests += [(node, checkers[0].scope) for node in _own_tests(machine, files)]
        checked_tests = []
        for node, outer in sorted(tests, key=lambda test: test[0].start):
            with report:
                checked_tests.append(check_test(node, outer, subject))
        if machine_ir and not world:
            from rmlang.logic.clashes import clashes

            report.add(*clashes(machine_ir))
        report.stop_if_failed()
        values, overrides = param_values(scope), param_texts(params, scope)
    return Spec(
        world_ir, machine_ir, tuple(checked_tests), values, overrides, files.sources,
        report.diagnostics(), objective, is_part,
    )  # fmt: skip


def _check_machine(
    node: Node, files: Files, scope: Scope, labels: Names | None
) -> tuple[Machine | None, list[MachineChecker]]:
    """The flat machine, if it has no error, and the checker of each of its parts."""
    parts, blocks = parts_of(node, files), files.definitions("world", "machine")
    checkers = {part: MachineChecker(part, scope, labels, blocks) for part in parts}
    flat = {part: checker.check() for part, checker in checkers.items()}
    machine, name = flat.get(node), node.name
    if machine is None and not scope.report.failed:
        from rmlang.logic.sums import machine_sum

        machine = machine_sum(name.text, [*filter(None, map(flat.get, parts))], name.span)
    return machine, [checkers[part] for part in parts]


def _own_tests(machine: Node, files: Files) -> list[Node]:
    statements = machine.statements if machine.source is files.root.source else ()
    return [node for node in statements if node.kind == "test"]


def _check_top_level(files: Files, scope: Scope) -> None:
    # Among several worlds, a top-level `let` may be meant for another, so it waits to be used.
    lets = ["let"] if len(files.definitions("world")) <= 1 else []
    for node in files.definitions("param", "require", *lets):
        check = check_requirement if node.kind == "require" else check_definition
        with scope.report:
            check(node, scope)
    # All that follows from unfit params would only repeat the same mistake.
    if any(diagnostic.code == "requirement" for diagnostic in scope.report.diagnostics()):
        raise Abandoned
