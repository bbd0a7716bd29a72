"""An edge reads labels after `on`, and the machine's variables after `when`."""

from rmlang.check.alphabet import Alphabet
from rmlang.check.expressions import evaluated_if_constant
from rmlang.check.scope import Scope
from rmlang.diagnostics import RmlangError
from rmlang.ir.expressions import Apply, Constant, Expression, Read
from rmlang.ir.walk import MACHINE, reads
from rmlang.syntax.tree import Node


def check_condition(node: Node, scope: Scope, alphabet: Alphabet) -> Expression | bool:
    """An edge's condition, or its truth if it reads no variable."""
    try:
        condition = evaluated_if_constant(node, scope, "bool", MACHINE, "an edge's condition")
    except RmlangError as fault:
        first = fault.diagnostics[0]
        if first.code != "unknown-name" or not first.span or not alphabet.knows(first.span.text):
            raise
        message = f"`{first.span.text}` is a label, and `when` reads only the machine's variables"
        hint = "labels go after `on`, as in `on apple and not door when n < 3`"
        raise fault.amended(message=message, hint=hint) from None
    return bool(condition.value) if isinstance(condition, Constant) else condition


def with_when_hint(fault: RmlangError, guard: Node, scope: Scope) -> RmlangError:
    """If a faulty guard reads variables, as `on apple and n < 3` does, shows the right form."""
    first, labels, conditions = fault.diagnostics[0], [], []
    is_the_cause = False
    for part in guard.children if guard.kind == "conjunction" else [guard]:
        is_faulty = first.span is not None and part.start <= first.span.start < part.end
        if _reads_variable(part, scope) and (is_faulty or part.kind == "comparison"):
            conditions.append(part)
            is_the_cause |= is_faulty
        else:
            labels.append(part)
    if not is_the_cause:
        return fault
    on, when = (" and ".join(part.span.text for part in parts) for parts in (labels, conditions))
    hint = f"variables go after `when`: `on {on or 'true'} when {when}`"
    if any(node.kind == "disjunction" for part in conditions for node in part.walk()):
        hint = "variables go after `when`, as in `on apple when n < 3`; for `or`, write two edges"
    if first.code == "not-a-label":
        hint += f"; {first.hint}"
    return fault.amended(hint=hint)


def _reads_variable(node: Node, scope: Scope) -> bool:
    for name in node.walk():
        value = binding.peek(name) if (binding := scope.find(name.text)) else None
        if isinstance(value, Read | Apply) and reads(value, scope.context.reads) == MACHINE:
            return True
    return False
