"""Everything that can be found out about a spec before a run."""

from collections.abc import Sequence
from typing import NamedTuple

from rmlang.diagnostics import Diagnostic, RmlangError
from rmlang.ir.spec import Spec
from rmlang.model.compose import build_task
from rmlang.model.explore import build_world
from rmlang.model.world import World
from rmlang.verify.findings import capped_per_kind
from rmlang.verify.machine_warnings import machine_warnings
from rmlang.verify.rewards import require_valid_rewards
from rmlang.verify.solving import Solving
from rmlang.verify.spec_tests import TestResult, run_tests
from rmlang.verify.world_warnings import Siblings, never_holding, rule_warnings, unused_labels

_Worlds = dict[str, tuple[World, list[Diagnostic]]]  # those built so far, with their warnings


class Verdict(NamedTuple):
    """What `check` found for one pairing of a world and a machine."""

    world: str | None
    machine: str | None
    diagnostics: tuple[Diagnostic, ...]  # warnings, then errors and failed tests
    tests: tuple[TestResult, ...]


def check_specs(specs: Sequence[Spec], siblings: Siblings) -> list[Verdict]:
    """Check each pairing. `siblings` gives all those of the file, chosen or not."""
    worlds: _Worlds = {}
    return [_check(spec, worlds, siblings) for spec in specs]


def _objective_faults(solving: Solving, tests: list[TestResult]) -> list[Diagnostic]:
    """The objective's errors that no test has shown. Imprecision is no fault of the spec."""
    try:
        solving.require_defined()
    except RmlangError as fault:
        left_out = {"imprecise", *(failure.code for test in tests for failure in test.failures)}
        return [found for found in fault.diagnostics if found.code not in left_out]
    return []


def _check(spec: Spec, worlds: _Worlds, siblings: Siblings) -> Verdict:
    warnings, errors, tests = list(spec.warnings), list[Diagnostic](), list[TestResult]()
    try:
        task = None
        if spec.world:
            if spec.world.name not in worlds:
                world = build_world(spec.world)
                worlds[spec.world.name] = world, list(rule_warnings(spec.world, world))
            world, about_rules = worlds[spec.world.name]
            warnings += about_rules
            warnings += never_holding(spec, spec.world, world)
            task = build_task(world, spec.machine) if spec.machine else None
        elif spec.machine:
            require_valid_rewards(spec.machine)
        solving = Solving(task, spec.objective) if task else None
        tests += run_tests(spec, solving)
        warnings += dict.fromkeys(warning for test in tests for warning in test.warnings)
        warnings += unused_labels(spec, siblings)
        if spec.machine:
            warnings += machine_warnings(spec.machine, task, spec.is_part)
        if solving and not spec.is_part:  # the objective is about the whole sum
            errors += _objective_faults(solving, tests)
    except RmlangError as fault:
        errors += fault.diagnostics
    errors += (failure for test in tests for failure in test.failures)
    return Verdict(
        spec.world.name if spec.world else None,
        spec.machine.name if spec.machine else None,
        (*capped_per_kind(warnings), *errors),
        tuple(tests),
    )
