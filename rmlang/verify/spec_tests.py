"""Running the tests that a spec carries."""

from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import Literal, NamedTuple

from attrs import evolve

from rmlang.diagnostics import (
    Diagnostic,
    Note,
    RmlangError,
    Span,
    counted,
    error,
    spell_list,
    spell_names,
)
from rmlang.ir.machine import Edge
from rmlang.ir.spec import ExpectedFigure, Property, Spec, Test, TraceStep
from rmlang.ir.state_names import covers
from rmlang.logic.printing import step_text, trace_text
from rmlang.verify.properties import TraceItem, counterexample
from rmlang.verify.rewards import MeanRange, reward_range, same_reward
from rmlang.verify.solving import Solving
from rmlang.verify.stepping import Stepper


class TestResult(NamedTuple):
    name: str
    status: Literal["passed", "failed", "skipped"]
    failures: tuple[Diagnostic, ...] = ()
    warnings: tuple[Diagnostic, ...] = ()  # about the optimal policy, once a test has scored it


def run_tests(spec: Spec, solving: Solving | None) -> list[TestResult]:
    if spec.machine is None or not spec.tests:
        return []
    return list(map(_Tester(Stepper(spec.machine, spec.world), solving).run, spec.tests))


class _Tester:
    def __init__(self, stepper: Stepper, solving: Solving | None) -> None:
        self._stepper, self._machine, self._solving = stepper, stepper.machine, solving
        self._world = solving.task.world if solving else None
        self._warnings: tuple[Diagnostic, ...] = ()

    def run(self, test: Test) -> TestResult:
        if not test.applies:
            return TestResult(test.name, "skipped")
        failures, title = [], f'test "{test.name}"'
        try:
            for found in self._failures(test):
                failures.append(evolve(found, message=f"{title} fails: {found.message}"))
        except RmlangError as fault:
            notes = (Note(test.span, "in this test"),)
            for cause in fault.diagnostics:
                message = f"{title} cannot run: {cause.message}"
                failures.append(evolve(cause, message=message, notes=notes))
        status: Literal["failed", "passed"] = "failed" if failures else "passed"
        return TestResult(test.name, status, tuple(failures), self._warnings)

    def _failures(self, test: Test) -> Iterator[Diagnostic]:
        yield from self._trace([claim for claim in test.claims if isinstance(claim, TraceStep)])
        shown: set[Span] = set()  # a loop's claims share a place, and one failure tells enough
        for claim in test.claims:
            if isinstance(claim, TraceStep) or claim.span in shown:
                continue
            failure = self._property(claim) if isinstance(claim, Property) else self._figure(claim)
            if failure:
                shown.add(claim.span)
                yield failure

    def _trace(self, steps: list[TraceStep]) -> Iterator[Diagnostic]:
        """The trace's first failure, if any. The steps after it would start in the wrong state."""
        state, trace = 0, list[TraceItem]()
        for count, step in enumerate(steps, 1):
            labels = frozenset(step.labels)
            self._stepper.require_allowed(labels, step.span)
            edge = self._stepper.edge(state, labels)
            outcomes, cause = self._fitting(step, state, edge)
            trace.append(TraceItem(step.labels, outcomes[0]))
            if cause:
                notes = tuple(Note(span, "the step takes this edge") for span in self._places(edge))
                witness, cause = self._trace_text(trace, "the trace"), f"step {count} {cause}"
                yield Diagnostic("failed-test", cause, step.span, notes=notes, witness=witness)
                return
            targets = [outcome.target if outcome else state for outcome in outcomes]
            state, *others = {self._resumed(target) for target in targets}
            if others and count < len(steps):
                names = [self._machine.state_name(target) for target in dict.fromkeys(targets)]
                message = f"step {count} may leave the machine in {spell_names(names, 'or')}"
                hint = f"say which outcome the trace takes: `{step_text(labels, names[0])}`"
                raise error("open-outcome", message, step.span, hint=hint)

    def _fitting(
        self, step: TraceStep, state: int, edge: Edge | None
    ) -> tuple[Sequence[Edge | None], str | None]:
        """The outcomes that fit a step's state and reward. If none does, the nearest, and why."""
        outcomes: Sequence[Edge | None] = edge.outcomes if edge else [None]
        if step.state:
            names = {o: self._machine.state_name(o.target if o else state) for o in outcomes}
            if not (fitting := [o for o in outcomes if covers(step.state, names[o])]):
                found = spell_names(dict.fromkeys(names.values()), "or")
                return outcomes, f"leaves the machine in {found}, not `{step.state}`"
            outcomes = fitting
        if step.reward is not None:
            paid = {o: self._stepper.move(state, frozenset(step.labels), o).mean for o in outcomes}
            fitting = [o for o in outcomes if same_reward(paid[o], step.reward, self._rewards)]
            if not fitting:
                found = spell_list([*dict.fromkeys(f"{mean:.13g}" for mean in paid.values())], "or")
                return outcomes, f"pays {found}, not {step.reward:.13g}"
            outcomes = fitting
        return outcomes, None

    def _resumed(self, target: int) -> int:
        """The state that a trace goes on from, which after a final state is the first."""
        return target if target < len(self._machine.states) else 0

    def _places(self, edge: Edge | None) -> list[Span]:
        """Where an edge is written. An edge of a sum is made of those of its parts."""
        machine = self._machine
        if edge is None or machine.from_goal:
            return []
        generated = {made for part in machine.parts if part.from_goal for made in part.edges}
        written = (e for e in edge.origins or (edge,) if isinstance(e, Edge) and e not in generated)
        return list(dict.fromkeys(edge.span for edge in written if edge.span))

    def _property(self, claim: Property) -> Diagnostic | None:
        trace = counterexample(self._machine, claim.formula, self._world)
        if trace is None:
            return None
        pair = next((spell_names(sorted(labels)[:2]) for labels, _ in trace if labels[1:]), None)
        hint = pair and f"if {pair} never hold together, declare them as `exclusive labels`"
        witness = self._trace_text(trace, "a shortest counterexample")
        cause = f"a trace of {counted(len(trace), 'step')} breaks this property"
        return Diagnostic("failed-test", cause, claim.span, witness=witness, hint=hint)

    def _figure(self, claim: ExpectedFigure) -> Diagnostic | None:
        name, is_gain, solving = claim.kind, claim.kind == "gain", self._solving
        if solving is None:
            cause = f"a {name} needs a world, and there is none"
            return Diagnostic("failed-test", cause, claim.span)
        found = solving.average.gain if is_gain else solving.optimum.value
        is_average = solving.objective.kind == "average"
        if is_average:
            self._warnings = solving.optimum.warnings
        gap = abs(found - claim.amount)
        if gap <= claim.tolerance + self._rounding(found, is_sum=not (is_gain or is_average)):
            return None
        name += "" if is_gain else f" under `{solving.objective}`"
        cause = f"the optimal {name} is {found:.10g}, not {claim.amount:.10g}"
        witness = f"they differ by {gap:.3g}, and the test allows {claim.tolerance:.3g}"
        is_near = gap < 0.1 * abs(found)
        hint = "if it is rounded, add a tolerance, as in `within 1e-3`" if is_near else None
        return Diagnostic("failed-test", cause, claim.span, witness=witness, hint=hint)

    def _rounding(self, found: float, is_sum: bool) -> float:
        """How far floating point may move a figure. Where rewards and costs cancel, that is more.

        The sum over an episode gathers the rounding of many steps.
        """
        cancelling = min(-self._rewards.low, self._rewards.high)
        return (1e-12 * abs(found) + min(1e-15 * cancelling, 1e-9)) * (1000 if is_sum else 1)

    @cached_property
    def _rewards(self) -> MeanRange:
        return reward_range(self._machine, self._world)

    def _trace_text(self, trace: Sequence[TraceItem], title: str) -> str:
        """What the machine does on a trace, in lines that can be pasted into a test."""
        state, lines = 0, []
        for item in trace:
            labels = frozenset(item.labels)
            outcome = item.branch or self._stepper.edge(state, labels)
            target = outcome.target if outcome else state
            try:
                paid = f" reward {self._stepper.move(state, labels, outcome).mean:.13g}"
            except RmlangError:  # the reward reads the world
                paid = ""
            lines.append(step_text(labels, self._machine.state_name(target)) + paid)
            state = self._resumed(target)
        return trace_text(title, self._machine.states[0], lines)
