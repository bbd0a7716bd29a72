"""A `test` block to its IR."""

from rmlang.check.blocks import block_scope, require_expandable, unroll
from rmlang.check.expressions import fixed, spread_names
from rmlang.check.machine_under_test import MachineUnderTest
from rmlang.check.scope import Scope
from rmlang.diagnostics import error
from rmlang.ir.formulas import Connective
from rmlang.ir.spec import Claim, ExpectedFigure, Property, Test, TraceStep
from rmlang.syntax.tree import Node

_EXACT = 1e-9


def check_test(node: Node, outer: Scope, machine: MachineUnderTest | None) -> Test:
    name, block = node.first, node.children[-1]
    if machine is None:
        raise error("no-machine", "a test needs a machine, and this spec has none", node.head)
    if not block.children:
        hint = "add steps such as `on a reward 1`, or `never`, `expect` or `gain`"
        raise error("empty-test", "this test claims nothing", node.head, hint=hint)
    when = node.part("when")
    # The claims of a test that does not apply may name states that these params do not make.
    if when and not fixed(when, outer, "bool", "the condition of a test"):
        return Test(name.string, (), False, name.span)
    scope = block_scope(block, outer)
    require_expandable(block.children, scope)
    claims = []
    for claim, inner in unroll(block.children, scope):
        with scope.report:
            claims.append(_claim(claim, inner, machine))
    return Test(name.string, tuple(claims), bool(claims), name.span)


def _claim(node: Node, scope: Scope, machine: MachineUnderTest) -> Claim:
    if node.kind == "step":
        return _step(node, scope, machine)
    if node.kind in ("gain", "value"):
        return _figure(node, scope)
    formula, *deadline = (machine.formulas.lower(part, scope) for part in node.children)
    if node.kind == "expect":
        return Property(formula, node.span)
    happens = Connective("eventually", (formula,))
    if deadline:
        not_yet = Connective("not", (deadline[0],))
        happens = Connective("until", (not_yet, Connective("and", (formula, not_yet))))
    return Property(Connective("not", (happens,)), node.span)


def _step(node: Node, scope: Scope, machine: MachineUnderTest) -> TraceStep:
    names = [name for part in node.first.children for name in spread_names(part, scope)]
    state, reward = node.part("arrival"), node.part("reward")
    return TraceStep(
        tuple(dict.fromkeys(machine.label(name, scope) for name in names)),
        machine.states(state, scope, several=False)[0] if state else None,
        float(fixed(reward, scope, "number", "an expected reward")) if reward else None,
        node.span,
    )


def _figure(node: Node, scope: Scope) -> ExpectedFigure:
    written, *within = node.children
    amount = float(fixed(written, scope, "number", f"an expected {node.kind}"))
    exact = _EXACT * min(abs(amount), 1)
    rounding = _last_digit(written.children[1] if written.kind == "signed" else written)
    tolerance = rounding + min(exact, 1e-12) if rounding else exact
    for margin in within:
        tolerance = float(fixed(margin, scope, "number", "a tolerance"))
        if tolerance < 0:
            raise error("negative-tolerance", "a tolerance cannot be negative", margin.span)
    return ExpectedFigure(node.kind, amount, tolerance, node.span)


def _last_digit(node: Node) -> float:
    """Half a unit in the last place of a decimal, or 0 if it is too short to be a rounded one."""
    digits, _, exponent = node.text.lower().partition("e")
    decimals = digits.partition(".")[2]
    if node.kind != "NUMBER" or not decimals or len(digits.replace(".", "").lstrip("0")) < 3:
        return 0
    return float(f"0.{'0' * len(decimals)}5e{exponent or 0}")
